// One tree as a folder of links to the cache's files.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <stop_token>

#include "agent/cache/blob_folder.h"

namespace samerig::cache {

// A checksum over the Stamps of a tree's folder and of everything in it. Adding
// or removing a file changes it too, through the Stamp of the file's folder.
using Seal = uint64_t;

// Makes the new folder `root`. `blobs` must have all that `plan` lacked.
absl::StatusOr<Seal> LayOut(const v1::Tree& tree, const BlobFolder::Plan& plan,
                            BlobFolder& blobs, const Path& root,
                            const std::optional<Owner>& owner,
                            const std::stop_token& stop);

// Computes the Seal from the disk. It equals what LayOut returned if nothing
// has changed since. Absent if an entry cannot be examined.
std::optional<Seal> ReadSeal(const v1::Tree& tree, const Path& root);

}  // namespace samerig::cache
