#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>
#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/isolation/cgroup.h"
#include "agent/isolation/user.h"
#include "agent/launcher/wire.h"
#include "common/base/file.h"

namespace samerig::isolation {

// How this machine keeps jobs apart.
struct IsolationSetup {
  Path launcher;
  // An empty folder, on which the launcher builds its own root.
  Path stage;
  // Holds a folder for each running job.
  Path scratch;
  // What jobs must not read, with no link in any path.
  std::vector<Path> hidden;
  bool namespaces = false;
  // Without namespaces: whether Launcher::HideWithLandlock keeps jobs from
  // reading `hidden`.
  bool landlock = false;
  bool overlays = false;
  // Whether a view can have a network of its own.
  bool networks = false;
  // Absent when jobs run as the agent's user.
  std::optional<User> user;
  CgroupFolders cgroups;
};

// Whether `status` says that the launcher is gone, and not that it refused.
bool IsBroken(const absl::Status& status);

// The descriptor that an answer carries.
absl::StatusOr<Fd> TakeDescriptor(launcher::Message& answer);

// A running samerig-launcher, and its cgroups. It serves one job after another.
// Only Interrupt and Owns are thread-safe.
class Launcher {
 public:
  static absl::StatusOr<std::unique_ptr<Launcher>> Start(
      const IsolationSetup& isolation_setup, const std::string& name,
      const Limits& limits);
  // Ends the job's processes, and waits a while for them to be gone.
  ~Launcher();

  // Whether it can serve a job with these limits as well as a new one could.
  bool CanServe(const Limits& limits);
  // Readies the launcher for a job with these limits. Each of `overlays` drops
  // its cached lookups, and so releases the files that it held.
  absl::Status BeginJob(const Limits& limits,
                        const std::vector<Path>& overlays = {});
  // Between jobs: does the work of a BeginJob with these limits ahead of time.
  absl::Status PrepareNextJob(const Limits& limits,
                              const std::vector<Path>& overlays);

  // Keeps all later launches from reading `hidden`, except beneath `open`. Only
  // the first call counts, and the launcher then serves no other job.
  absl::Status HideWithLandlock(const std::vector<Path>& hidden,
                                const std::vector<Path>& open);

  // Sends a request and waits for the answer. The answer's leading errno value
  // becomes the status, and the rest is returned.
  absl::StatusOr<launcher::Message> Call(const launcher::Message& request);
  absl::Status Send(const launcher::Message& request);
  absl::StatusOr<launcher::Message> Receive(absl::Duration patience);
  bool broken() const { return broken_; }
  // Readable when Receive would not wait.
  int socket() const { return socket_.get(); }

  // Ends any launch, and the launcher with it.
  void Interrupt();
  // Readable after Interrupt.
  int interrupted() const { return interrupted_.get(); }
  // Whether a living process descends from the launcher.
  bool Owns(pid_t pid) const;
  // The pids of the launcher and of all its descendants.
  std::vector<pid_t> Processes() const;
  // How often limits were enforced since the last call.
  LimitCounts TakeLimitCounts();
  std::optional<uint64_t> ReadMemory() { return cgroup_.ReadMemory(); }
  // Whether a signal has stopped the launcher.
  bool IsStopped() const;
  // With namespaces: why jobs can write to the host, if they can.
  const std::string& unsealed() const { return unsealed_; }

 private:
  Launcher(const IsolationSetup& isolation_setup, const std::string& name);
  absl::Status Spawn(const Path& program);
  absl::Status Break(absl::string_view how);

  Cgroup cgroup_;
  std::vector<Path> denied_nodes_;
  std::optional<Limits> prepared_for_;
  LimitCounts counts_;
  Fd socket_;
  Fd interrupted_;
  pid_t pid_ = -1;
  bool broken_ = false;
  bool landlocked_ = false;
  std::string unsealed_;
  // To notice that the host's root is no longer the one that jobs see.
  Fd mounts_;
  std::filesystem::file_time_type root_changed_;
};

}  // namespace samerig::isolation
