// The client's side of FileService. Each call is one try, and keeps what it has
// moved so far: repeat it while rpc::IsTransient says so.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <span>
#include <stop_token>
#include <string>

#include "common/base/file.h"
#include "common/files/older_version.h"
#include "common/files/scan.h"

namespace samerig::rpc {
class Connection;
}  // namespace samerig::rpc

namespace samerig::transfer {

// What the coordinator lacked, and how much of it has been sent. Sizes are
// before compression.
struct UploadTotals {
  uint64_t files = 0;
  uint64_t bytes = 0;
  uint64_t bytes_done = 0;
};

using Progress = std::function<void(const UploadTotals&)>;
// Other builds on this machine, the likeliest first.
using SimilarBuilds = std::span<const files::LocalTree* const>;

// Sends the files that the coordinator lacks, and the tree itself. A file goes
// as a delta if the coordinator has what a relative holds at the same path.
// `progress` is called for each chunk. InvalidArgument: a file changed after
// the scan.
absl::StatusOr<UploadTotals> UploadTree(rpc::Connection& lab,
                                        const files::LocalTree& local,
                                        const std::stop_token& stop = {},
                                        const Progress& progress = nullptr,
                                        SimilarBuilds similar_builds = {});

// One blob of `tree`, of up to files::kMaxTreeBytes.
absl::StatusOr<std::string> DownloadBytes(rpc::Connection& lab,
                                          const std::string& tree,
                                          const std::string& digest,
                                          const std::stop_token& stop = {});

// The tree of that digest, validated.
absl::StatusOr<v1::Tree> DownloadListing(rpc::Connection& lab,
                                         const std::string& tree,
                                         const std::stop_token& stop = {});

// Writes each blob to `scratch`, checks it against its digest, and calls
// `arrived`, which should move the file away. A blob with an `older` version
// comes as a delta, or whole if that fails. DataLoss: a blob is damaged.
using Arrived = std::function<absl::Status(const std::string& digest)>;
absl::Status DownloadBlobs(rpc::Connection& lab, const std::string& tree,
                           std::span<const std::string> digests,
                           const Path& scratch, const Arrived& arrived,
                           const std::stop_token& stop = {},
                           const files::OlderVersions& older = {});

// Writes the whole tree under `folder`, replacing files of the same names.
// It refuses a tree with a link that leads out of it.
absl::StatusOr<v1::Tree> DownloadTree(rpc::Connection& lab,
                                      const std::string& tree,
                                      const Path& folder);

}  // namespace samerig::transfer
