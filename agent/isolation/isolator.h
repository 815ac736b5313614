#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "agent/isolation/launcher.h"
#include "agent/isolation/sandbox.h"
#include "samerig/v1/job.pb.h"

namespace samerig::isolation {

struct Settings {
  Path launcher;
  // A folder for the isolator alone. Jobs cannot read it.
  Path work_folder;
  // As FindJobUser takes it. Only a root agent changes user.
  std::string job_user;
  std::vector<Path> hidden;
  v1::Isolation max_level = v1::ISOLATION_FULL;
};

// Makes sandboxes, as tight as the kernel and the agent's rights allow. It must
// outlive them. Thread-safe.
class Isolator {
 public:
  // Clears what a killed agent left, and tries each means of isolation.
  static absl::StatusOr<std::unique_ptr<Isolator>> Open(
      const Settings& settings);
  ~Isolator();

  v1::Isolation level() const;
  // What a higher level would add, and why it is not in force.
  const std::vector<std::string>& gaps() const { return gaps_; }
  // The resource limits that are lower than jobs should get, for
  // Fingerprint.limits.
  const std::string& low_limits() const { return low_limits_; }
  const std::optional<User>& user() const { return isolation_setup_.user; }

  absl::StatusOr<std::unique_ptr<Sandbox>> Begin(const Limits& limits,
                                                 std::stop_token stop);

 private:
  Isolator() = default;
  absl::Status ChooseUser(const Settings& settings);
  void ChooseLandlock(const Settings& settings);
  void ChooseCgroups();
  void ChooseMounts();
  absl::Status Try(const Contents& contents);
  absl::Status MakeScratchReachable();
  LauncherSlot TakeSlot(const Limits& limits);

  IsolationSetup isolation_setup_;
  std::vector<std::string> gaps_;
  std::string low_limits_;
  // Tells this agent's cgroups and folders from those of others on the host.
  std::string prefix_;

  std::mutex mutex_;
  std::vector<LauncherSlot> idle_;
  int slots_ = 0;
};

// Keeps every thread of this process, and those it starts, on these cores.
void MoveAgentTo(const std::vector<int>& cpus);

}  // namespace samerig::isolation
