#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/isolation/disk_watch.h"
#include "agent/isolation/launcher.h"
#include "agent/isolation/read_watch.h"
#include "common/base/file.h"

namespace samerig::isolation {

// Files in View::root() whose names have this prefix are the agent's, and do
// not count as state that a job left.
inline constexpr const char* kAgentFilePrefix = ".samerig-";

struct Launch {
  std::vector<std::string> argv;
  std::map<std::string, std::string> env;
  Path folder;
  absl::Duration timeout;
  // Peak memory decides a verdict, so it is sampled more often.
  bool memory_gates = false;
};

// How a launch ended, and what it used.
struct Ending {
  // Why the program could not be started, or 0.
  int start_errno = 0;
  // As from waitpid.
  int wait_status = 0;
  bool timed_out = false;
  bool out_of_memory = false;
  bool out_of_processes = false;
  // Its side has written too much, and it was killed if it still ran.
  std::optional<DiskExcess> out_of_disk = std::nullopt;
  // How many processes were still there a moment after its program ended, not
  // counting their descendants, and whether any was at work all that time.
  int left_running = 0;
  bool left_working = false;
  // The launcher or the agent was stopped or frozen during the launch. Its
  // times are then unreliable, and a timeout or failure may be the lab's fault.
  bool paused = false;
  // From the start to the end of the last process that ended by itself.
  double wall_seconds = 0;
  // The CPU time of all of the launch's processes.
  double cpu_seconds = 0;
  // The peak memory of the largest process.
  uint64_t largest_bytes = 0;
  // If `total_memory` is set, the peak memory of all processes together.
  // Otherwise the same as `largest_bytes`.
  uint64_t peak_bytes = 0;
  bool total_memory = false;
};

struct ServiceState {
  // The service's program has ended, or one of its orphaned processes has
  // crashed. Its other processes may still run.
  bool ended = false;
  bool crashed = false;
  // How it ended, the CPU time of all its processes since the start, and the
  // sum of the peak memory of those that are alive.
  Ending ending;
  int processes = 0;
};

// Receives a launch's output, on the thread that waits for the launch.
class Listener {
 public:
  virtual ~Listener() = default;
  // False kills the launch.
  virtual bool OnOutput(bool is_stderr, absl::string_view bytes) = 0;
  // Called a second after the start and after new output, if the launch is
  // still running. False kills it.
  virtual bool Flush() = 0;
};

// Lets launches notice that the agent was stopped by a signal. Call it before
// starting any thread.
void NoticeStops();

// The machine as one side of a job sees it. Every path is as the job would
// write it, and is reached with the job's rights. IsBroken tells a failure of
// the lab from one of the job. Not thread-safe.
class View {
 public:
  View(Launcher& launcher, const IsolationSetup& isolation_setup,
       const Limits& limits, DiskWatch& disk, int number, Path root)
      : launcher_(launcher),
        isolation_setup_(isolation_setup),
        limits_(limits),
        disk_(disk),
        number_(number),
        root_(std::move(root)) {}

  // No character of these paths means anything to a shell.
  const Path& root() const { return root_; }
  Path build() const { return root_ / "build"; }
  Path home() const { return root_ / "home"; }
  Path tmp() const { return root_ / "tmp"; }

  // False once the launcher is gone.
  bool usable() const { return !launcher_.broken(); }

  // Also makes any missing parent folders.
  absl::Status MakeFolder(const Path& path);
  // Replaces a file or link.
  absl::Status Link(const Path& path, const Path& target);
  // OK if absent.
  absl::Status Remove(const Path& path);
  // Opens a plain file for reading.
  absl::StatusOr<Fd> Open(const Path& path);
  // Up to `limit` plain files that match, or lie in a folder that does. `**` in
  // `glob` matches any depth. None is
  // a link, or is reached by one that leads out of root().
  absl::StatusOr<std::vector<std::string>> Find(const Path& glob, size_t limit);
  // Watches which files are opened in the build, which the job also finds at
  // the paths `also_at`. `twins` are folders that may hold another copy of the
  // build; their subfolders with the same names as the build's are watched too.
  // Where each folder needs its own watch, only the `most_folders` nearest to
  // the top get one.
  absl::StatusOr<ReadWatch> WatchBuild(const std::vector<Path>& also_at,
                                       int most_folders,
                                       const std::vector<Twin>& twins = {});
  // Counts the view's System V IPC objects. Returns 0 without namespaces, since
  // the view then has none of its own.
  absl::StatusOr<int> CountIpcObjects();

  // Returns once every process of the launch is gone.
  absl::StatusOr<Ending> Run(const Launch& launch, Listener& listener);

  // Starts the view's one service, which outlasts launches. The result is the
  // pipe of its stdout and stderr, which never blocks and must be drained.
  absl::StatusOr<Fd> StartService(const Launch& launch);
  // Signals each of its processes, or none for 0. SIGSTOP returns once they
  // stand still. SIGKILL returns once they are gone, and must come before the
  // view ends.
  absl::StatusOr<ServiceState> SignalService(int signal);

 private:
  launcher::Message Request(launcher::Verb verb, const Path& path) const;
  launcher::Message Request(launcher::Verb verb, const Launch& launch) const;

  Launcher& launcher_;
  const IsolationSetup& isolation_setup_;
  const Limits& limits_;
  DiskWatch& disk_;
  int number_;
  Path root_;
};

}  // namespace samerig::isolation
