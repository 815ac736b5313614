#include "coordinator/client/submit/profiling.h"

#include <absl/strings/str_cat.h>

#include "common/base/ids.h"
#include "common/base/text.h"
#include "coordinator/client/connection/lab_client.h"
#include "coordinator/client/submit/draft.h"
#include "coordinator/client/submit/follow_up.h"
#include "coordinator/fit/fit.h"
#include "samerig/v1/lab.grpc.pb.h"

namespace samerig::cli {
namespace {

// The timeout is raised because perf slows a launch, and then needs time to
// write its samples.
constexpr double kTimeoutFactor = 3;
constexpr double kTimeoutSlackSeconds = 60;

absl::StatusOr<bool> IsInService(LabClient& lab, const std::string& name) {
  if (lab.local() != nullptr) return true;
  ASSIGN_OR_RETURN(
      const v1::ListMachinesResponse listed,
      lab.Call(&v1::LabService::Stub::ListMachines, v1::ListMachinesRequest()));
  return std::ranges::any_of(
      listed.machines(), [&](const v1::Machine& machine) {
        return machine.name() == name &&
               (machine.state() == v1::Machine::STATE_IDLE ||
                machine.state() == v1::Machine::STATE_BUSY);
      });
}

void KeepToDevices(const v1::Job& first, v1::JobSpec& job) {
  v1::Need& machine = *job.add_needs();
  machine.set_key("machine");
  machine.add_any_of(first.machine());
  if (first.devices().empty() || first.devices(0) == schedule::kCpuDevice)
    return;
  v1::Need& devices = *job.add_needs();
  devices.set_key("gpu.id");
  *devices.mutable_any_of() = first.devices();
}

}  // namespace

absl::StatusOr<Profiling> PlanProfile(LabClient& lab, const v1::Report& first,
                                      const ProfileFlags& flags) {
  const v1::Batch& batch = first.batch();
  if (batch.spec().purpose() == v1::BatchSpec::PURPOSE_PROFILE) {
    return absl::FailedPreconditionError(
        absl::StrCat(BatchName(batch.id()), " is itself a profile; name ",
                     BatchName(batch.spec().rerun_of())));
  }
  ASSIGN_OR_RETURN(const auto jobs,
                   JobsNamed(first, flags.benchmark, flags.target));
  const auto [old, result] =
      WorstResultOf(jobs, flags.benchmark, flags.variant);
  Profiling profiling = {old, flags.variant};
  if (flags.variant.empty()) {
    profiling.variant = result != nullptr ? result->variant()
                                          : old->spec().candidate().variant();
  }
  ASSIGN_OR_RETURN(v1::JobSpec job,
                   AsPair(WithBase({old, result}), profiling.variant));
  job.mutable_candidate()->set_variant(profiling.variant);
  if (!job.has_base()) {
    return absl::FailedPreconditionError(absl::StrCat(
        Quote(job.name()), " has no base in ", BatchName(batch.id()),
        ", and a profile compares two sides; for one side's flame graph, run "
        "it with --profile flamegraph"));
  }
  RETURN_IF_ERROR(SetVariables(batch, flags.env, job));
  if (!flags.profiler.empty()) {
    ASSIGN_OR_RETURN(const auto words, SplitProfile(flags.profiler));
    job.mutable_profile()->Assign(words.begin(), words.end());
  }
  job.set_profile_of(old->id());
  job.set_profile_seconds(absl::ToDoubleSeconds(flags.time));
  job.clear_budget_seconds();
  if (job.timeout_seconds() > 0) {
    job.set_timeout_seconds(kTimeoutFactor * job.timeout_seconds() +
                            job.profile_seconds() + kTimeoutSlackSeconds);
  }
  if (!old->machine().empty()) {
    ASSIGN_OR_RETURN(const bool in_service, IsInService(lab, old->machine()));
    if (in_service) {
      KeepToDevices(*old, job);
    } else {
      Note(absl::StrCat(old->machine(),
                        " is out of service, so both sides run on another "
                        "device of the target."));
    }
  }
  profiling.spec = FollowUp(std::move(job), v1::BatchSpec::PURPOSE_PROFILE);
  profiling.spec.set_rerun_of(batch.id());
  return profiling;
}

}  // namespace samerig::cli
