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

// Files in View::root() whose names start so are no part of a job's state.
inline constexpr const char* kAgentsOwn = ".samerig-";

struct Launch {
  std::vector<std::string> argv;
  std::map<std::string, std::string> env;
  Path folder;
  absl::Duration timeout;
  // Its memory decides a verdict, and is worth looking at more often.
  bool memory_gates = false;
};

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
  // The launcher or the agent stood still meanwhile, so its times, its timeout
  // and perhaps its failure are the lab's doing.
  bool paused = false;
  // Until the last process that ended by itself.
  double wall_seconds = 0;
  // Of all of its processes.
  double cpu_seconds = 0;
  // The peak of the largest.
  uint64_t largest_bytes = 0;
  // That of all of them together with `total_memory`, else the same.
  uint64_t peak_bytes = 0;
  bool total_memory = false;
};

struct ServiceState {
  // Its program has ended, or an orphan of it has crashed. Others of its
  // processes may go on.
  bool ended = false;
  bool crashed = false;
  // How, and what all of them have used: CPU time since the start, and the sum
  // of the peaks of those that live.
  Ending ending;
  int processes = 0;
};

// Hears a launch, on the thread that waits for it.
class Listener {
 public:
  virtual ~Listener() = default;
  // False kills the launch.
  virtual bool Hear(bool is_stderr, absl::string_view bytes) = 0;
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
  View(Launcher& launcher, const Arrangement& arrangement, const Limits& limits,
       DiskWatch& disk, int number, Path root)
      : launcher_(launcher),
        arrangement_(arrangement),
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

  // With its parents.
  absl::Status MakeFolder(const Path& path);
  // Replaces a file or link.
  absl::Status Link(const Path& path, const Path& target);
  // OK if absent.
  absl::Status Remove(const Path& path);
  // A plain file, for reading.
  absl::StatusOr<Fd> Open(const Path& path);
  // Up to `limit` plain files that match, or lie in a folder that does. None is
  // a link, or is reached by one that leads out of root().
  absl::StatusOr<std::vector<std::string>> Find(const Path& glob, size_t limit);
  // Watches the build, which the job finds `also_at` other paths, and the
  // folders of the same names beneath `twins`. Where each folder takes a watch,
  // only the `most_folders` nearest to the top get one.
  absl::StatusOr<ReadWatch> WatchBuild(const std::vector<Path>& also_at,
                                       int most_folders,
                                       const std::vector<Twin>& twins = {});
  // Those of System V. Without namespaces they are not the view's, and it is 0.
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
  const Arrangement& arrangement_;
  const Limits& limits_;
  DiskWatch& disk_;
  int number_;
  Path root_;
};

}  // namespace samerig::isolation
