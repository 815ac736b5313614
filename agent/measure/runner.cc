#include "agent/measure/runner.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "agent/isolation/isolator.h"
#include "agent/measure/attempt.h"
#include "agent/measure/message_limit.h"
#include "agent/measure/profiler.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/judge/baseline_rounds.h"
#include "common/secrets/job_secrets.h"
#include "common/secrets/results.h"

namespace samerig::measure {
namespace {

// The most files that one side of a job may write.
constexpr uint64_t kMaxFiles = 5'000'000;

uint64_t MostOfTheMemory() {
  return static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) / 10 * 9 *
         sysconf(_SC_PAGESIZE);
}

class RealRunner : public Runner {
 public:
  RealRunner(Options options, devices::Machine& machine,
             std::unique_ptr<isolation::Isolator> isolator,
             std::unique_ptr<SetupCache> setup_cache)
      : options_(std::move(options)),
        machine_(machine),
        isolator_(std::move(isolator)),
        setup_cache_(std::move(setup_cache)) {}

  void Describe(v1::Fingerprint& fingerprint) const override {
    fingerprint.set_isolation(isolator_->level());
    fingerprint.mutable_isolation_gaps()->Assign(isolator_->gaps().begin(),
                                                 isolator_->gaps().end());
    fingerprint.set_limits(isolator_->low_limits());
  }

  std::optional<isolation::User> job_user() const override {
    return isolator_->user();
  }

  v1::AttemptOutcome Run(const v1::Assignment& assignment, Host& host,
                         std::stop_token stop) override {
    const absl::Duration start = ReadClock().steady;
    JobLog log(host, options_.log_bytes, secrets::RedactorOf(assignment.job()));
    const auto elapsed = [&] {
      return absl::ToDoubleSeconds(ReadClock().steady - start);
    };
    judge::BaselineRounds rounds(assignment);
    absl::Status status;
    for (const v1::Assignment* round = nullptr;
         status.ok() && (round = rounds.Next(elapsed())) != nullptr;) {
      if (round != &assignment) {
        log.Note("pairs against " + round->job().base().build().description());
      }
      v1::AttemptOutcome part;
      part.set_launches(rounds.launches());
      status = Measure(*round, host, log, stop, part);
      rounds.Add(std::move(part));
    }
    v1::AttemptOutcome outcome = rounds.Finish();
    if (stop.stop_requested()) {
      status = absl::CancelledError("the attempt was stopped");
    }
    if (!status.ok()) log.Note(status.message());
    status.Update(log.Close());
    if (!status.ok()) {
      outcome.clear_results();
      outcome.clear_failures();
      v1::Failure& fault = *outcome.mutable_lab_fault();
      fault = MakeFailure(v1::Failure::KIND_LOST, status.message());
      fault.set_benchmark(assignment.job().name());
    }
    secrets::RedactOutcome(log.redactor(), outcome);
    FitOutcome(assignment.job(), outcome);
    Describe(*outcome.mutable_fingerprint());
    outcome.set_seconds(elapsed());
    return outcome;
  }

  void Clear() override {
    const std::lock_guard lock(mutex_);
    const bool pinned = !ended_pins_.empty();
    ended_.clear();
    ended_pins_.clear();
    if (pinned) setup_cache_->Trim();
  }

  void ShrinkUntil(const std::function<bool()>& enough) override {
    if (enough()) return;
    Clear();
    setup_cache_->ShrinkUntil(enough);
  }

 private:
  absl::Status Measure(const v1::Assignment& assignment, Host& host,
                       JobLog& log, const std::stop_token& stop,
                       v1::AttemptOutcome& outcome) {
    const v1::JobSpec& job = assignment.job();
    if (job.isolation() > isolator_->level()) {
      return absl::FailedPreconditionError(
          "this machine lacks the `isolation` that the job asks for");
    }
    const auto refuse = [&](absl::string_view why) {
      v1::Failure& failure = *outcome.add_failures() =
          MakeFailure(v1::Failure::KIND_SETUP, why);
      failure.set_benchmark(job.name());
      failure.set_allowed(job.allow_failure());
      return absl::OkStatus();
    };
    if (!job.lost_secrets().empty()) return refuse(secrets::DescribeLost(job));
    auto acquired = machine_.Acquire(
        {assignment.devices().begin(), assignment.devices().end()},
        job.cores());
    if (absl::IsInvalidArgument(acquired.status()))
      return refuse(acquired.status().message());
    ASSIGN_OR_RETURN(const auto lease, std::move(acquired));
    *outcome.mutable_fingerprint() = lease->fingerprint();
    const devices::Placement& placement = lease->placement();
    isolation::MoveAgentTo(placement.agent_cpus);
    const isolation::Limits limits = {
        .cpus = placement.cpus,
        .numa_nodes = placement.numa_nodes,
        .memory_bytes = job.memory_bytes() != 0 ? job.memory_bytes()
                                                : options_.memory_bytes,
        .processes = options_.max_processes,
        .denied_nodes = placement.denied_nodes};

    Clear();
    ASSIGN_OR_RETURN(auto sandbox, isolator_->Begin(limits, stop));
    sandbox->LimitDisk({.most = {job.disk_bytes() != 0 ? job.disk_bytes()
                                                       : options_.disk_bytes,
                                 kMaxFiles},
                        .beside_others = options_.jobs_overlap,
                        .make_room = std::bind_front(&Host::MakeRoom, &host)});
    std::vector<SetupCache::Pin> pins;
    const absl::Cleanup clear = [&] {
      sandbox->EndProcesses();
      const std::lock_guard lock(mutex_);
      ended_.push_back(std::move(sandbox));
      std::ranges::move(pins, std::back_inserter(ended_pins_));
    };
    const auto monitor =
        lease->Watch([&](pid_t pid) { return sandbox->Owns(pid); });
    Environment device_env;
    if (sandbox->BarsDevices()) device_env = placement.env_if_denied;
    device_env.insert(placement.env.begin(), placement.env.end());
    const Context context = {.job = job,
                             .options = options_,
                             .host = host,
                             .log = log,
                             .sandbox = *sandbox,
                             .setup_cache = *setup_cache_,
                             .indexes = indexes_,
                             .device_env = device_env,
                             .memory_bytes = limits.memory_bytes,
                             .pins = pins,
                             .flat_tiles = sandbox->BarsDevices()
                                               ? placement.flat_if_denied
                                               : placement.flat};
    if (job.profile_of() != 0) return ProfileSides(context, outcome);
    return Attempt(context, assignment, *monitor, outcome).Run();
  }

  const Options options_;
  devices::Machine& machine_;
  const std::unique_ptr<isolation::Isolator> isolator_;
  const std::unique_ptr<SetupCache> setup_cache_;
  BuildIndexes indexes_;
  std::mutex mutex_;
  // `ended_` is declared last so that it is destroyed first, since its
  // sandboxes mount the pinned folders.
  std::vector<SetupCache::Pin> ended_pins_;
  std::vector<std::unique_ptr<isolation::Sandbox>> ended_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Runner>> Runner::Open(
    Options options, devices::Machine& machine) {
  if (options.disk_bytes == 0) options.disk_bytes = UINT64_MAX;
  if (options.memory_bytes == 0) options.memory_bytes = MostOfTheMemory();
  ASSIGN_OR_RETURN(auto isolator, isolation::Isolator::Open(
                                      {.launcher = options.launcher,
                                       .work_folder = options.work_folder,
                                       .job_user = options.job_user,
                                       .hidden = options.hidden,
                                       .max_level = options.max_isolation}));
  ASSIGN_OR_RETURN(
      auto setup_cache,
      SetupCache::Open(std::filesystem::absolute(options.work_folder) / "setup",
                       options.setup_cache_bytes));
  return std::make_unique<RealRunner>(
      std::move(options), machine, std::move(isolator), std::move(setup_cache));
}

}  // namespace samerig::measure
