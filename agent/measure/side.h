#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/devices/job_env.h"
#include "agent/isolation/sandbox.h"
#include "agent/measure/build_indexes.h"
#include "agent/measure/host.h"
#include "agent/measure/job_log.h"
#include "agent/measure/process.h"
#include "agent/measure/runner.h"
#include "agent/measure/service.h"
#include "agent/measure/setup_cache.h"
#include "common/base/substitute.h"
#include "samerig/v1/job.pb.h"

namespace samerig::measure {

using Environment = std::map<std::string, std::string>;

// A failure of the job, if there was one. Beside it, an error status is always
// a fault of the lab.
using JobFailure = std::optional<v1::Failure>;

// What the parts of one attempt share.
struct Context {
  const v1::JobSpec& job;
  const Options& options;
  Host& host;
  JobLog& log;
  isolation::Sandbox& sandbox;
  SetupCache& setup_cache;
  BuildIndexes& indexes;
  // The devices' selectors, which a suite cannot override.
  const Environment& device_env;
  uint64_t memory_bytes;
  // Keeps the setup cache's entries until the sandbox no longer mounts them.
  std::vector<SetupCache::Pin>& pins;
  devices::FlatTiles flat_tiles = {};
};

// How one run differs from a plain launch of the job's command.
struct LaunchAdditions {
  // Goes before the job's wrapper.
  std::vector<std::string> prefix;
  Environment env;
  bool keep_output = false;
  // Goes before the service's command, if this launch starts it.
  std::vector<std::string> service_prefix = {};
};

// The number of side indexes. Index 0 is the base, whether or not the job has
// one, 1 is the candidate, and the rest are its other candidates.
int SideCount(const v1::JobSpec& job);
const v1::SideSpec& SpecOf(const v1::JobSpec& job, int index);

// Where the agent finds a folder, which it fetches if need be.
absl::StatusOr<isolation::Source> Locate(const v1::Source& source, Host& host);

// The base or a candidate of one attempt: its files and its environment.
class Side {
 public:
  Side(const Context& context, int index);

  // Fetches the folders, makes the links and the workdir, and runs `setup` or
  // finds what it wrote. InvalidArgument: a path of the host cannot be used.
  absl::StatusOr<JobFailure> Prepare();
  bool ready() const { return ready_; }

  int index() const { return index_; }
  v1::Side which() const {
    return index_ == 0 ? v1::SIDE_BASE : v1::SIDE_CANDIDATE;
  }
  // "base", "candidate" or "variant NAME".
  std::string name() const;
  const v1::SideSpec& spec() const { return SpecOf(job_, index_); }
  // Marks `failure` as this side's, and fills in the job's name and command.
  v1::Failure Blame(v1::Failure failure, const std::string& tail = "") const;

  // The rest need ready().
  isolation::View& view() const { return *view_; }
  // Where the agent finds the build as it was stored. Empty for none.
  const Path& stored_build() const { return contents_.build.path; }
  // The paths that the job's builds were submitted from, and whether this side
  // finds its own at one of them.
  const std::vector<Path>& submitted_paths() const { return submitted_; }
  bool SeesBuildAt(const Path& submitted) const;
  // Whether `setup` may have read the build. False if there was no setup, or if
  // it is known to have opened no file of the build.
  bool SetupUsedBuild() const;
  const Path& workdir() const { return workdir_; }
  const Environment& env() const { return env_; }
  // The job's own variables that gave way to its device's selectors.
  const std::vector<std::string>& overridden() const { return overridden_; }
  // One warning for each rule of the sandbox that could not be kept for this
  // side.
  const std::vector<std::string>& warnings() const { return warnings_; }
  // Expands variables such as ${build} in `text`.
  std::string Fill(absl::string_view text) const;

  // Whether launches have left anything since `setup` that a later launch would
  // find, other than the job's `output` file. Always true for a job with a
  // service. Call this and Refresh only for a job with a base.
  absl::StatusOr<bool> LeftState();
  // Puts the side back to what Prepare left.
  absl::StatusOr<JobFailure> Refresh();

  // After a failure: if the side has written too much, removes its files, so
  // that the other sides have room. It is then as before Prepare.
  absl::Status DiscardIfOverfilled();

  // One launch, after `prepare`. The first starts the service, which is frozen
  // between launches. A failure of either is the launch's.
  absl::StatusOr<Process> RunCommand(const LaunchAdditions& additions);
  // Stops the service, if one runs. Without this it is only killed.
  absl::StatusOr<JobFailure> StopService();
  // Runs a program of the agent's choosing, and keeps its stdout from the log.
  absl::StatusOr<Process> RunTool(std::vector<std::string> argv);

 private:
  absl::Status Fetch();
  absl::Status Describe();
  absl::StatusOr<JobFailure> SetUp(const std::string& key,
                                   SetupCache::Pin& saved);
  void WarnOfIsolationGaps();
  absl::StatusOr<JobFailure> MakeLinksAndWorkdir();
  absl::StatusOr<JobFailure> RunSetup();
  std::vector<std::string> Words(const v1::Command& command) const;
  std::vector<std::string> FillList(const v1::Command& command) const;
  std::string Show(const v1::Command& command) const;
  absl::StatusOr<Process> WakeService(const LaunchAdditions& additions,
                                      const Environment& env);
  absl::StatusOr<Process> RunPrepare(const Environment& env);
  absl::StatusOr<Process> RunLaunch(const LaunchAdditions& additions,
                                    Environment env);
  absl::Duration Timeout() const;
  absl::StatusOr<Process> Run(
      std::vector<std::string> argv, Environment env, ProcessOptions options,
      absl::Duration at_most = absl::InfiniteDuration());

  const Context& context_;
  const v1::JobSpec& job_;
  int index_;
  isolation::Contents contents_;
  std::vector<Path> submitted_;
  Variables variables_;
  Environment env_;
  std::vector<std::string> overridden_;
  std::vector<std::string> warnings_;
  Path workdir_;
  isolation::View* view_ = nullptr;
  std::unique_ptr<Service> service_;
  bool ready_ = false;
};

}  // namespace samerig::measure
