// Checks that each side ran its own code. A path that was baked into a build
// can lead to another's, and the loader ignores an LD_PRELOAD that it cannot
// find.
#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/measure/build_index.h"
#include "agent/measure/launch_observer.h"
#include "agent/measure/process.h"
#include "agent/measure/side.h"

namespace samerig::measure {

// One for each attempt. The sides must outlive it.
class CodeCheck {
 public:
  explicit CodeCheck(const Context& context);

  // When the builds differ, each side needs an unmeasured launch to observe.
  bool builds_differ() const { return builds_differ_; }
  // Whether it has observed a whole launch of the side.
  bool Saw(const Side& side) const { return seen_.contains(side.index()); }

  // Call it before each launch that is not measured, with the variables that
  // the launch is to get. It does nothing once Saw(side).
  absl::Status Before(Side& side, Environment& env);
  // Call it after every launch, however that ended. A failure from here fails
  // the job even in the base, whose other failures can make a benchmark `new`.
  absl::StatusOr<JobFailure> After(Side& side, const Process& process);

  // Sets the warnings, what the sides loaded, and `builds_unused`.
  absl::Status Finish(v1::AttemptOutcome& outcome);

 private:
  struct Seen {
    const Side* side;
    UsedFiles loaded;
  };
  // A file from outside the build, and the one in the build that it stands for.
  struct OutsideCopy {
    Path used;
    Path own;
    // For a file in site-packages: the folder that Python should import from.
    std::optional<Path> python_path = {};
  };

  // For a side that has not run, this fetches its build.
  absl::StatusOr<const BuildIndex*> IndexOf(int side);
  absl::StatusOr<bool> DiffersBetweenBuilds(int side, const Path& path);
  absl::StatusOr<std::vector<isolation::Twin>> TwinsOf(const Side& side);
  absl::StatusOr<std::vector<OutsideCopy>> LoadedFromOutside(const Side& side,
                                                             UsedFiles& loaded);
  absl::StatusOr<std::vector<OutsideCopy>> OpenedOutside(
      const Side& side, const UsedFiles& loaded);
  absl::StatusOr<JobFailure> FindWrongCode(const Side& side, UsedFiles& loaded);
  absl::StatusOr<bool> UsedADifference(const Side& side,
                                       const UsedFiles& loaded);
  absl::Status FindSharedSources();
  absl::StatusOr<bool> NoneUsedItsBuild();
  absl::StatusOr<bool> RanTheSameCode();
  std::string Remedy(const Side& side, const OutsideCopy& copy) const;

  const Context& context_;
  const v1::JobSpec& job_;
  bool builds_differ_ = false;
  // The builds are Python environments, with an editable install of one folder
  // that is in neither.
  bool sources_are_outside_ = false;
  std::optional<LaunchObserver> observer_;
  // The builds of the sides that have run.
  std::map<int, Path> builds_;
  std::map<int, std::shared_ptr<const BuildIndex>> indexes_;
  std::map<int, Seen> seen_;
  std::set<std::string> warnings_;
};

}  // namespace samerig::measure
