#include "tests/sim/scenario.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include <deque>

#include "tests/sim/host.h"

namespace samerig::sim {
namespace {

constexpr absl::Duration kFaultPeriod = absl::Seconds(60);
// The longest that one fault lasts, and the time that the lab has to finish.
constexpr absl::Duration kLongestFault = absl::Seconds(25);
constexpr absl::Duration kRecoveryPeriod = absl::Minutes(15);

// The time limits are short, so that many of them expire in each run.
const state::LabOptions kOptions = {.heartbeat = absl::Seconds(2),
                                    .lease = absl::Seconds(8),
                                    .restart_grace = absl::Seconds(15),
                                    .unschedulable_wait = absl::Seconds(75),
                                    .ageing = absl::Seconds(5),
                                    .max_attempts = 3};

v1::MachineInfo MakeMachine(int gpus, const std::string& model, bool shared) {
  v1::MachineInfo info;
  info.set_job_per_gpu(shared);
  info.add_devices()->set_id("cpu");
  for (int i = 0; i < gpus; ++i) {
    v1::Device& gpu = *info.add_devices();
    gpu.set_id(absl::StrCat("gpu", i));
    gpu.set_model(model);
    (*gpu.mutable_labels())["gpu.vendor"] = "any";
  }
  return info;
}

class Scenario {
 public:
  Scenario(uint64_t seed, std::function<void(v1::SessionRequest&)> shim)
      : world_(seed), coordinator_(world_, kOptions) {
    coordinator_.shim = std::move(shim);
  }

  Run Play() {
    Plan();
    world_.RunUntil(kFaultPeriod);
    while (!AllWorkEnded() && world_.now() < kFaultPeriod + kRecoveryPeriod) {
      world_.RunUntil(world_.now() + absl::Seconds(5));
    }
    coordinator_.checker().Finished(kOptions.max_attempts);
    world_.Check(AllWorkEnded(), "work was left after the faults had stopped");
    return {world_.violation(), world_.counts};
  }

 private:
  void Plan() {
    coordinator_.Start();
    machines_ = 2 + world_.Below(2);
    for (size_t i = 0; i < machines_; ++i) {
      const std::string name = absl::StrCat("m", i);
      const int gpus = name == kFullMachine ? 2 : world_.Below(4);
      const std::string model = world_.OneIn(2) ? "A" : "B";
      hosts_
          .emplace_back(world_, coordinator_, name,
                        MakeMachine(gpus, model, world_.OneIn(2)))
          .Boot();
    }
    for (int batches = 2 + world_.Below(4); batches > 0; --batches) {
      const v1::BatchSpec spec = MakeBatch(absl::StrCat("key", batches));
      const std::string owner = world_.OneIn(2) ? "ann" : "bob";
      unacknowledged_.insert(spec.key());
      world_.At(world_.Upto(kFaultPeriod * 0.75),
                [this, owner, spec] { Submit(owner, spec); });
    }
    for (int faults = world_.Below(20); faults > 0; --faults) {
      world_.At(world_.Upto(kFaultPeriod), [this] { InjectFault(); });
    }
  }

  v1::BatchSpec MakeBatch(const std::string& key) {
    v1::BatchSpec spec;
    spec.set_key(key);
    spec.set_priority(world_.Below(3));
    if (world_.OneIn(4)) spec.set_supersede("pull request");
    if (world_.OneIn(4)) spec.set_budget_seconds(1 + world_.Below(100));
    for (int jobs = 1 + world_.Below(8); jobs > 0; --jobs) {
      v1::JobSpec& job = *spec.add_jobs();
      job.set_name(absl::StrCat("job", jobs));
      job.set_target(world_.OneIn(100) ? "nowhere"
                     : world_.OneIn(4) ? "cpu"
                                       : "gpu");
      if (job.target() == "cpu") continue;
      job.set_devices(world_.OneIn(5) ? 2 : 1);
      v1::Need& need = *job.add_needs();
      need.set_key("gpu.vendor");
      need.add_any_of(job.target() == "gpu" ? "any" : "none");
    }
    return spec;
  }

  // Submits again and again until an answer arrives, as a client does.
  void Submit(const std::string& owner, const v1::BatchSpec& spec) {
    if (!unacknowledged_.contains(spec.key())) return;
    coordinator_.Run([this, owner, spec](state::Lab& lab, Now now) {
      state::PreparedBatch prepared(spec);
      const uint64_t batch = lab.Submit(owner, prepared, now)->batch().id();
      return [this, key = spec.key(), batch] {
        coordinator_.checker().Acknowledged(key, batch);
        if (!world_.OneIn(5)) unacknowledged_.erase(key);
      };
    });
    world_.After(absl::Seconds(3),
                 [this, owner, spec] { Submit(owner, spec); });
  }

  // Repeats an admin's `command` until its effect is committed. Callers ignore
  // its errors, since it may name a machine that is not registered.
  void RunUntilCommitted(const std::function<void(state::Lab&, Now)>& command) {
    const auto done = std::make_shared<bool>(false);
    coordinator_.Run([command, done](state::Lab& lab, Now now) {
      command(lab, now);
      return [done] { *done = true; };
    });
    world_.After(absl::Seconds(3), [this, command, done] {
      if (!*done) RunUntilCommitted(command);
    });
  }

  void Drain(const std::string& name, absl::Duration time) {
    coordinator_.Run([name](state::Lab& lab, Now now) {
      lab.Drain(name, "", now).IgnoreError();
      return nullptr;
    });
    world_.After(time, [this, name] {
      RunUntilCommitted([name](state::Lab& lab, Now now) {
        lab.Resume(name, now).IgnoreError();
      });
    });
  }

  void StartTwin(const Host& host, absl::Duration time) {
    v1::MachineInfo info = host.info();
    info.mutable_devices()->rbegin()->clear_health();
    Host& twin = hosts_.emplace_back(world_, coordinator_, host.name(), info);
    twin.supervised = false;
    twin.Boot();
    world_.After(time, [&twin] { twin.Kill(); });
  }

  void InjectFault() {
    Host& host = hosts_[world_.Below(machines_)];
    const absl::Duration time = world_.Upto(kLongestFault);
    const auto undo = [&](std::function<void()> action) {
      world_.After(time, std::move(action));
    };
    const std::pair<const char*, std::function<void()>> faults[] = {
        {"agent kills", [&] { host.Kill(); }},
        {"power cuts", [&] { host.LosePower(); }},
        {"agent stops", [&] { host.Terminate(); }},
        {"partitions", [&] { host.Partition(time); }},
        {"partitions", [&] { host.Partition(kLongestFault - time / 2); }},
        {"twins", [&] { StartTwin(host, time); }},
        {"drains", [&] { Drain(host.name(), time); }},
        {"full disks",
         [&] {
           host.SetDiskFull(true);
           undo([&host] { host.SetDiskFull(false); });
         }},
        {"quarantines",
         [&] {
           host.SetHealth(v1::Device::HEALTH_QUARANTINED);
           undo([&host] { host.SetHealth(v1::Device::HEALTH_UNSPECIFIED); });
         }},
        {"coordinator kills",
         [&] {
           coordinator_.Crash();
           world_.After(time / 4, [this] { coordinator_.Start(); });
         }},
        {"coordinator pauses", [&] { coordinator_.Pause(time); }},
        {"clock jumps",
         [&] { coordinator_.StepWallClock((time - kLongestFault / 2) * 1e4); }},
        {"removals",
         [&] {
           RunUntilCommitted([name = host.name()](state::Lab& lab, Now now) {
             lab.Remove(name, now).IgnoreError();
           });
         }},
        {"cancels",
         [&] {
           RunUntilCommitted(
               [batch = 1 + world_.Below(8)](state::Lab& lab, Now now) {
                 lab.Cancel(batch, "cancelled", now);
               });
         }},
    };
    const auto& [name, inject] = faults[world_.Below(std::size(faults))];
    ++world_.counts[name];
    inject();
  }

  bool AllWorkEnded() const {
    return unacknowledged_.empty() &&
           absl::c_all_of(hosts_,
                          [](const Host& host) { return host.idle(); }) &&
           absl::c_none_of(
               coordinator_.store().batches, [](const auto& stored) {
                 return stored.second.batch.outcome() == v1::OUTCOME_RUNNING;
               });
  }

  World world_;
  Coordinator coordinator_;
  // The first `machines_` are the lab's machines. The rest are twins: second
  // agents that use the name of one of those.
  std::deque<Host> hosts_;
  size_t machines_ = 0;
  std::set<std::string> unacknowledged_;
};

}  // namespace

Run Simulate(uint64_t seed, std::function<void(v1::SessionRequest&)> shim) {
  return Scenario(seed, std::move(shim)).Play();
}

}  // namespace samerig::sim
