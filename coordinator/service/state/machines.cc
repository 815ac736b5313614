// The register of machines, as admins and the scheduler see it.
#include "coordinator/service/state/machines.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "common/base/ids.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/labels/labels.h"

namespace samerig::state {
namespace {

constexpr size_t kMaxAdminLabels = 256;
constexpr size_t kMaxReasonBytes = 1024;

std::string WhyClosed(const Machine& machine) {
  const v1::Machine& record = machine.record;
  if (record.has_drain_reason()) {
    return record.drain_reason().empty()
               ? "is drained"
               : absl::StrCat("is drained: ", record.drain_reason());
  }
  if (machine.session == 0) return "is offline";
  if (machine.quiet) return "has stopped reporting";
  if (machine.leaving) return "is leaving";
  if (record.info().blocked().empty()) return "";
  return absl::StrCat("takes no work: ", record.info().blocked());
}

}  // namespace

Machines::Machines(Context& context, Jobs& jobs,
                   std::vector<v1::Machine> stored)
    : context_(context),
      jobs_(jobs),
      listening_since_(context.now.steady),
      // A lab that has never had a machine is not restarting.
      grace_ends_(context.now.steady + (stored.empty()
                                            ? absl::ZeroDuration()
                                            : context.options.restart_grace)) {
  for (v1::Machine& record : stored) {
    Machine& machine = machines_[record.name()];
    machine.record = std::move(record);
    machine.last_heard = listening_since_;
    Publish(machine);
  }
}

void Machines::Publish(const Machine& machine) {
  const v1::Machine& record = machine.record;
  schedule::Host host;
  host.name = record.name();
  host.info = record.info();
  host.admin_labels.insert(record.admin_labels().begin(),
                           record.admin_labels().end());
  host.pool = record.pool();
  host.closed = WhyClosed(machine);
  context_.scheduler.fleet().SetHost(std::move(host));
}

void Machines::PublishOccupancy(const Machine& machine) {
  schedule::Occupancy occupancy;
  for (const std::string& device : machine.stopping) {
    occupancy[device] = "a job that is ending";
  }
  for (const auto& [id, job] : jobs_.HeldBy(machine.record.name())) {
    for (const std::string& device : job->attempt_state->record.devices()) {
      occupancy[device] = absl::StrCat(BatchName(job->batch->record.id()), " ",
                                       job->attempt_state->names.name());
    }
  }
  context_.scheduler.fleet().SetOccupancy(machine.record.name(),
                                          std::move(occupancy));
}

void Machines::Save(Machine& machine) {
  unsaved_.insert(machine.record.name());
  Publish(machine);
}

void Machines::Dispatch() {
  while (true) {
    for (const std::string& name : jobs_.TakeTouched()) {
      const auto machine = machines_.find(name);
      if (machine == machines_.end()) continue;
      PublishOccupancy(machine->second);
      unanswered_.insert(name);
    }
    const std::optional<schedule::Placement> placement =
        context_.scheduler.Next(context_.now.steady);
    if (!placement) return;
    const Machine& machine = machines_.at(placement->machine);
    jobs_.Start(*placement, machine.hello.instance());
    if (schedule::Pool* pool = PoolOf(machine)) {
      pool->Worked(machine.hello.allocation());
    }
  }
}

void Machines::Flush() {
  ++flushes_;
  maybe_repeated_.clear();
  for (const std::string& name : std::exchange(unsaved_, {})) {
    context_.effects.changes.machines.push_back(machines_.at(name).record);
  }
  for (const std::string& name : std::exchange(unanswered_, {})) {
    Machine& machine = machines_.at(name);
    if (machine.session == 0) continue;
    machine.sent = StateToSend(machine);
    machine.sent_in_flush = flushes_;
    context_.effects.messages.push_back({machine.session, Respond(machine)});
  }
}

void Machines::LoseAll(const Machine& machine, const std::string& why) {
  const std::string& name = machine.record.name();
  while (!jobs_.HeldBy(name).empty()) {
    jobs_.Lose(*jobs_.HeldBy(name).begin()->second, why);
  }
}

absl::Status Machines::Unknown(const std::string& name) const {
  std::vector<std::string> names;
  names.reserve(machines_.size());
  for (const auto& [known, machine] : machines_) names.push_back(known);
  const std::optional<std::string> nearest = Nearest(name, names);
  return absl::NotFoundError(
      absl::StrFormat("no machine is named %s; %s", Quote(name),
                      nearest ? absl::StrCat("did you mean ", *nearest, "?")
                              : "`samerig machines` lists them"));
}

absl::StatusOr<Machine*> Machines::Find(const std::string& name) {
  const auto machine = machines_.find(name);
  if (machine == machines_.end()) return Unknown(name);
  return &machine->second;
}

absl::Status Machines::Label(const v1::LabelMachineRequest& request) {
  ASSIGN_OR_RETURN(Machine * machine, Find(request.name()));
  auto changed = machine->record.admin_labels();
  for (const std::string& key : request.unset()) changed.erase(key);
  for (const auto& [key, value] : request.set()) {
    RETURN_IF_ERROR(labels::ValidateLabel(key, value));
    if (key == "machine") {
      return absl::InvalidArgumentError(
          "the label `machine` is the machine's name, which only the agent's "
          "--name sets");
    }
    changed[key] = value;
  }
  if (changed.size() > kMaxAdminLabels) {
    return absl::InvalidArgumentError(
        absl::StrFormat("%s would have %d labels, and the limit is %d",
                        request.name(), changed.size(), kMaxAdminLabels));
  }
  machine->record.mutable_admin_labels()->swap(changed);
  Save(*machine);
  return absl::OkStatus();
}

absl::Status Machines::Drain(const std::string& name,
                             const std::string& reason) {
  ASSIGN_OR_RETURN(Machine * machine, Find(name));
  if (reason.size() > kMaxReasonBytes) {
    return absl::InvalidArgumentError(
        absl::StrFormat("the reason has %d bytes, and the limit is %d",
                        reason.size(), kMaxReasonBytes));
  }
  // Draining again with no reason, as when waiting for the drain to end, keeps
  // the earlier reason.
  if (!reason.empty() || !machine->record.has_drain_reason()) {
    machine->record.set_drain_reason(reason);
  }
  Save(*machine);
  return absl::OkStatus();
}

absl::Status Machines::Resume(const std::string& name) {
  ASSIGN_OR_RETURN(Machine * machine, Find(name));
  machine->record.clear_drain_reason();
  machine->record.set_resume_count(machine->record.resume_count() + 1);
  Save(*machine);
  unanswered_.insert(name);
  return absl::OkStatus();
}

absl::Status Machines::Remove(const std::string& name) {
  ASSIGN_OR_RETURN(Machine * machine, Find(name));
  Forget(*machine, "an admin removed the machine");
  return absl::OkStatus();
}

void Machines::EndAllocation(const std::string& pool,
                             const std::string& allocation) {
  for (auto& [name, machine] : machines_) {
    if (machine.hello.pool() == pool &&
        machine.hello.allocation() == allocation) {
      return Forget(machine, absl::StrCat("allocation ", allocation, " ended"));
    }
  }
}

void Machines::Forget(Machine& machine, const std::string& why) {
  const std::string name = machine.record.name();
  const absl::Status removed = absl::UnauthenticatedError(
      absl::StrCat("the machine ", name, " was removed from the lab: ", why));
  Close(machine.session, removed);
  if (machine.second_session) Close(machine.second_session->session, removed);
  context_.scheduler.fleet().RemoveHost(name);
  LoseAll(machine, why);
  context_.effects.changes.removed_machines.push_back(name);
  unsaved_.erase(name);
  unanswered_.erase(name);
  machines_.erase(name);
}

schedule::Pool* Machines::PoolOf(const Machine& machine) {
  const auto pool = context_.pools.find(machine.record.pool());
  return pool == context_.pools.end() ? nullptr : &pool->second;
}

v1::Machine::State Machines::StateOf(const Machine& machine) const {
  const bool holds = !jobs_.HeldBy(machine.record.name()).empty();
  const bool online = machine.session != 0;
  const bool busy = holds || (online && !machine.stopping.empty());
  if (machine.record.has_drain_reason()) {
    return busy ? v1::Machine::STATE_DRAINING : v1::Machine::STATE_DRAINED;
  }
  if (!online) return v1::Machine::STATE_OFFLINE;
  return busy ? v1::Machine::STATE_BUSY : v1::Machine::STATE_IDLE;
}

v1::Machine Machines::Describe(const Machine& machine) const {
  v1::Machine described = machine.record;
  described.set_state(StateOf(machine));
  for (const auto& [id, job] : jobs_.HeldBy(machine.record.name())) {
    v1::Machine::Work& work = *described.add_work();
    work.set_batch(job->batch->record.id());
    work.set_job(id);
    work.set_name(job->attempt_state->names.name());
    *work.mutable_devices() = job->attempt_state->record.devices();
  }
  return described;
}

absl::StatusOr<std::vector<v1::Machine>> Machines::List(
    const std::string& name) const {
  if (!name.empty()) {
    const auto machine = machines_.find(name);
    if (machine == machines_.end()) return Unknown(name);
    return std::vector{Describe(machine->second)};
  }
  std::vector<v1::Machine> listed;
  listed.reserve(machines_.size());
  for (const auto& [key, machine] : machines_) {
    listed.push_back(Describe(machine));
  }
  return listed;
}

void Machines::ReadGauges(Gauges& gauges) const {
  for (const auto& [name, machine] : machines_) {
    ++gauges.machines[StateOf(machine)];
    if (machine.session == 0) continue;
    const v1::MachineInfo& info = machine.record.info();
    const schedule::Occupancy& occupancy =
        context_.scheduler.fleet().nodes().at(name).occupancy;
    const bool all_busy = occupancy.contains(schedule::kCpuDevice) ||
                          (!info.job_per_gpu() && !occupancy.empty());
    for (const v1::Device& device : info.devices()) {
      if (device.id() == schedule::kCpuDevice && info.devices_size() > 1) {
        continue;
      }
      ++gauges.devices;
      if (all_busy || occupancy.contains(device.id())) ++gauges.busy_devices;
      if (device.health() == v1::Device::HEALTH_QUARANTINED) {
        ++gauges.quarantined_devices;
      }
    }
  }
}

}  // namespace samerig::state
