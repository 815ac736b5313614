// Uploads a large tree as a patch, so that the cost depends only on what
// changed.
#pragma once

#include <absl/status/statusor.h>

#include <functional>

#include "common/files/scan.h"

namespace samerig::rpc {
class Connection;
}  // namespace samerig::rpc

namespace samerig::transfer {

// Sends those files of the entries that the coordinator lacks.
using SendFiles = std::function<absl::Status(const v1::Tree& entries)>;

// Returns true if the coordinator now has the tree and all its files: either it
// already did, or it could patch the tree last sent from that folder. After
// false, the caller must ask about each file.
absl::StatusOr<bool> SendChanges(rpc::Connection& lab,
                                 const files::LocalTree& local,
                                 const SendFiles& send);

// Remembers `local` as the base for the next patch. Call it after uploading the
// tree without SendChanges.
void NoteSent(const files::LocalTree& local);

}  // namespace samerig::transfer
