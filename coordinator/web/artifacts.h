// The profiles and kept files of a batch's jobs. `tree` is a job's `artifacts`;
// any other digest, such as a build's, is NotFound.
#pragma once

#include "common/json/json.h"
#include "coordinator/web/http/http.h"
#include "coordinator/web/source.h"

namespace samerig::web {

absl::StatusOr<Json> ArtifactsJson(Source& source, uint64_t batch,
                                   const std::string& tree);

// Serves one artifact. A benchmark wrote the file, so the response forbids
// scripts and further loads, and keeps it out of the dashboard's origin.
absl::StatusOr<http::Response> ServeArtifact(Source& source, uint64_t batch,
                                             const std::string& tree,
                                             const std::string& path);

// The differential flame graph that the batch `profile` took of a job of
// `batch`.
absl::StatusOr<http::Response> ServeFlamegraph(Source& source, uint64_t batch,
                                               uint64_t profile);

}  // namespace samerig::web
