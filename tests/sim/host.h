// A machine: the real agent core, on a fake disk and fake devices.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "agent/core/agent.h"
#include "tests/sim/coordinator.h"

namespace samerig::sim {

class FakeSpool : public core::Spool {
 public:
  explicit FakeSpool(Checker& checker) : checker_(checker) {}

  absl::Status Begin(const v1::AttemptId& id) override;
  absl::Status Append(const v1::AttemptId& id,
                      const v1::AttemptEvent& event) override;
  void Sync(const v1::AttemptId& id) override;
  void Forget(const v1::AttemptId& id) override;

  std::vector<core::SpooledAttempt> Recover() const;
  // Drops some of what was not synced.
  void LosePower(World& world);

  bool full = false;

 private:
  struct File {
    core::SpooledAttempt attempt;
    // How many events would survive a power cut, or -1 if even the file might
    // not.
    int synced = -1;
  };

  Checker& checker_;
  std::map<std::string, File> files_;
};

class Host : private core::Executor {
 public:
  Host(World& world, Coordinator& coordinator, std::string name,
       v1::MachineInfo info)
      : world_(world),
        coordinator_(coordinator),
        name_(std::move(name)),
        info_(std::move(info)),
        spool_(coordinator.checker()) {}

  // Starts the agent, unless it is running. If the host is `supervised`, an
  // agent that dies, stops or is refused is started again.
  void Boot();
  void Kill();
  void LosePower();
  void Terminate();
  // The network drops everything for a while, and the stream may outlive that.
  void Partition(absl::Duration time);
  void SetDiskFull(bool full) { spool_.full = full; }
  // Sets the health of the machine's last device.
  void SetHealth(v1::Device::Health health);

  const std::string& name() const { return name_; }
  const v1::MachineInfo& info() const { return info_; }
  bool idle() const { return agent_ == nullptr || agent_->idle(); }

  bool supervised = true;

 private:
  struct Process {
    v1::Assignment assignment;
    uint32_t events = 0;
    bool stopping = false;
  };

  void Start(const v1::Assignment& assignment) override;
  void Stop(const v1::AttemptId& id) override;
  void Resume(uint64_t /*count*/) override {}

  // Runs `action`, and then SendRequests(), unless the agent has died by then.
  void Later(absl::Duration delay, std::function<void()> action);
  void Step(const std::string& mark);
  v1::AttemptOutcome OutcomeOf(const Process& process);
  void Connect();
  void Drop();
  void HangUp();
  void SendRequests();

  World& world_;
  Coordinator& coordinator_;
  const std::string name_;
  v1::MachineInfo info_;
  FakeSpool spool_;
  std::unique_ptr<core::Agent> agent_;
  // Rises each time the agent dies, which cancels its pending Later() actions.
  uint64_t generation_ = 0;
  std::map<std::string, Process> processes_;
  std::shared_ptr<Stream> stream_;
  absl::Duration cut_off_until_;
  absl::Duration next_heartbeat_;
};

}  // namespace samerig::sim
