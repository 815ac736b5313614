#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>

#include "common/files/scan.h"
#include "coordinator/client/bisect/journal.h"
#include "coordinator/client/git/builder.h"
#include "samerig/v1/job.pb.h"

namespace samerig::cli {

class LabClient;

// The builds of a repository's commits: stored ones, or else made here.
class CommitBuilds {
 public:
  // If `builder` is null, only stored builds are used. `scratch` is a folder to
  // build in.
  CommitBuilds(LabClient& lab, std::string target, const Builder* builder,
               Path scratch, bisect::Journal& journal)
      : lab_(lab),
        target_(std::move(target)),
        builder_(builder),
        scratch_(std::move(scratch)),
        journal_(journal) {}

  // Makes Get return `build`, which the lab already stores, for its commit.
  absl::Status Use(const v1::Source& build);

  // Nothing if the commit has no stored build and cannot be built.
  absl::StatusOr<std::optional<v1::Source>> Get(const std::string& commit);

 private:
  // These two return a source with no tree if the commit has no build.
  absl::StatusOr<v1::Source> Stored(const std::string& commit);
  absl::StatusOr<v1::Source> Build(const std::string& commit);
  void KeepLargeFiles(const files::LocalTree& build);

  LabClient& lab_;
  const std::string target_;
  const Builder* builder_;
  const Path scratch_;
  bisect::Journal& journal_;
  // Copies of the last build's large files. The next build overwrites the
  // originals, and is uploaded as deltas against these.
  files::LocalTree kept_;
};

}  // namespace samerig::cli
