#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/isolation/sandbox.h"
#include "agent/measure/host.h"
#include "agent/measure/job_log.h"
#include "agent/measure/process.h"
#include "agent/measure/runner.h"
#include "agent/measure/setup_cache.h"
#include "common/base/substitute.h"
#include "samerig/v1/job.pb.h"

namespace samerig::measure {

using Environment = std::map<std::string, std::string>;

// A failure of the job, if there was one. Beside it, an error status is always
// a fault of the lab.
using Trouble = std::optional<v1::Failure>;

// What the parts of one attempt share.
struct Context {
  const v1::JobSpec& job;
  const Options& options;
  Host& host;
  JobLog& log;
  isolation::Sandbox& sandbox;
  SetupCache& setup_cache;
  // The devices' selectors, which a suite cannot override.
  const Environment& device_env;
  uint64_t memory_bytes;
  // Keeps the setup cache's entries until the sandbox no longer mounts them.
  std::vector<SetupCache::Pin>& pins;
};

// How one run differs from a plain launch of the job's command.
struct Extras {
  // Goes before the job's wrapper.
  std::vector<std::string> prefix;
  Environment env;
  bool keep_output = false;
};

// The base or the candidate of one attempt: its files and its environment.
class Side {
 public:
  Side(const Context& context, v1::Side which);

  // Fetches the folders, makes the links and the workdir, and runs `setup` or
  // finds what it wrote. InvalidArgument: a `host:` folder cannot be used.
  absl::StatusOr<Trouble> Prepare();
  bool ready() const { return ready_; }

  v1::Side which() const { return which_; }
  // "base" or "candidate".
  std::string name() const;
  const v1::SideSpec& spec() const;
  // A failure of this side, with the job's name and its command.
  v1::Failure Blame(v1::Failure failure, const std::string& tail = "") const;

  // The rest need ready().
  isolation::View& view() const { return *view_; }
  // Where the agent finds the build as it was stored. Empty for none.
  const Path& stored_build() const { return contents_.build.path; }
  const Path& workdir() const { return workdir_; }
  const Environment& env() const { return env_; }
  // The job's own variables that gave way to its device's selectors.
  const std::vector<std::string>& overridden() const { return overridden_; }
  std::string Fill(absl::string_view text) const;

  absl::StatusOr<Process> RunCommand(const Extras& extras);
  // Runs a program of the agent's choosing, and keeps its stdout from the log.
  absl::StatusOr<Process> RunTool(std::vector<std::string> argv);

 private:
  int number() const { return which_ == v1::SIDE_BASE ? 0 : 1; }
  absl::Status Fetch();
  void Describe();
  std::string SetupKey() const;
  absl::StatusOr<Trouble> Furnish();
  absl::StatusOr<Trouble> RunSetup();
  std::vector<std::string> Words(const v1::Command& command) const;
  std::string Show(const v1::Command& command) const;
  absl::StatusOr<Process> Run(std::vector<std::string> argv, Environment env,
                              ProcessOptions options);

  const Context& context_;
  const v1::JobSpec& job_;
  v1::Side which_;
  isolation::Contents contents_;
  Variables variables_;
  Environment env_;
  std::vector<std::string> overridden_;
  Path workdir_;
  isolation::View* view_ = nullptr;
  bool ready_ = false;
};

}  // namespace samerig::measure
