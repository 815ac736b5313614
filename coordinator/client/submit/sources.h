// Turns the folders that the user named for a batch into v1::Sources, and
// uploads them.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/files/scan.h"
#include "common/suite/plan.h"
#include "common/transfer/transfer.h"
#include "coordinator/client/console/command.h"

namespace samerig::cli {

// A side's builds by target; "" is for every other target.
using BuildsByTarget = std::map<std::string, std::string>;

// Reads each `[TARGET=]BUILD` that `flag` was given. Every job must get one,
// unless `typed` is empty.
absl::StatusOr<BuildsByTarget> AssignBuilds(const std::string& flag,
                                            std::span<const std::string> typed,
                                            const suite::Plan& plan);
// Null if there is none.
const std::string* BuildFor(const BuildsByTarget& builds,
                            const suite::PlannedJob& job);

// Adds the folders of --built-at, which need not exist, to a build's paths.
absl::Status AddBuiltAt(std::span<const std::string> typed, v1::Source& build);

// Uploads the files of `tree` that the lab lacks. It shows progress, and
// retries through outages.
absl::Status Upload(LabClient& lab, const files::LocalTree& tree,
                    const std::string& description,
                    transfer::SimilarBuilds similar_builds = {});

// Scans each folder once, with no lab, and later sends them all.
class Sources {
 public:
  // `typed` is DIR, host:/PATH or @REF. For @REF the source has only that text
  // as its description, to be resolved later. `description`, if given, is shown
  // in place of `typed`.
  absl::StatusOr<v1::Source> Add(const std::string& typed,
                                 const std::string& description = "");
  // One suite's `files`.
  absl::StatusOr<v1::Source> Add(std::span<const suite::ShippedFile> shipped);

  // Uploads every scanned folder. A changed file is sent as a delta against its
  // version in another of the folders, or in `also`.
  absl::Status UploadAll(LabClient& lab,
                         const files::LocalTree* also = nullptr) const;
  // The DIR that was added last.
  const files::LocalTree& last() const { return scanned_.front().tree; }

 private:
  struct Scanned {
    std::string description;
    files::LocalTree tree;
  };
  std::vector<Scanned> scanned_;
  std::map<std::string, v1::Source> by_text_;
};

}  // namespace samerig::cli
