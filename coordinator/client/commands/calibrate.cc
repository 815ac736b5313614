// samerig calibrate
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <map>
#include <numeric>

#include "common/base/ids.h"
#include "common/base/quantity.h"
#include "common/judge/planning.h"
#include "common/stats/summary.h"
#include "coordinator/client/connection/lab_client.h"
#include "coordinator/client/console/command.h"
#include "coordinator/client/console/interrupt.h"
#include "coordinator/client/submit/draft.h"
#include "coordinator/client/submit/waiting.h"
#include "coordinator/fit/fit.h"
#include "coordinator/report/model.h"
#include "samerig/v1/batch.grpc.pb.h"
#include "samerig/v1/lab.grpc.pb.h"

namespace samerig::cli {
namespace {

// The command used when no suite is given. Any machine can run it, in some tens
// of milliseconds.
constexpr char kProcessorWork[] = "head -c 16777216 /dev/zero | md5sum";

// Two pairs can be enough for a verdict, but are too few to measure noise.
constexpr uint32_t kNoisePairs = 8;

// The calibration of one device. Each is a batch of its own, so that its jobs
// get the same share of the false alarm rate as in a normal run of the suite.
struct DeviceCalibration {
  std::string machine;
  v1::Device device;
  v1::BatchSpec spec;
  uint64_t batch = 0;
};

struct Figures {
  // These two are of the gating result with the median noise. `detectable` is
  // absent if the job's settings could never flag a change.
  double noise = 0;
  std::optional<double> detectable;
  // The machine time that the suite takes when nothing has changed.
  double seconds = 0;
  std::string noisiest;
  double worst_noise = -1;
  size_t results = 0;
  size_t inconclusive = 0;
  size_t alarms = 0;
};

void Pin(v1::JobSpec& job, const std::string& key, const std::string& value) {
  v1::Need& need = *job.add_needs();
  need.set_key(key);
  need.add_any_of(value);
}

// Adds a calibration for each device of `machine` that is in service and can
// run jobs of `spec`. A job that takes several devices cannot be pinned to one,
// so it is counted under the first that matches.
void AddCalibrations(const v1::Machine& machine, const v1::BatchSpec& spec,
                     std::vector<DeviceCalibration>& calibrations) {
  const schedule::Host host = {
      machine.name(),
      machine.info(),
      {machine.admin_labels().begin(), machine.admin_labels().end()}};
  v1::BatchSpec empty = spec;
  empty.clear_jobs();
  empty.clear_targets();
  empty.clear_skipped();
  std::map<int, v1::BatchSpec> by_device;
  for (const v1::JobSpec& wanted : spec.jobs()) {
    const schedule::Demand demand = schedule::Demand::Of(wanted);
    for (const int index : schedule::MatchDevices(demand, host)) {
      v1::BatchSpec& own = by_device.try_emplace(index, empty).first->second;
      v1::JobSpec& job = *own.add_jobs() = wanted;
      if (std::ranges::count(own.targets(), job.target()) == 0)
        own.add_targets(job.target());
      Pin(job, "machine", machine.name());
      if (demand.devices > 1) break;
      if (demand.gpu) Pin(job, "gpu.id", host.info.devices(index).id());
    }
  }
  for (auto& [index, own] : by_device) {
    const v1::Device& device = host.info.devices(index);
    const bool in_service = machine.state() == v1::Machine::STATE_IDLE ||
                            machine.state() == v1::Machine::STATE_BUSY;
    if (in_service && device.health() == v1::Device::HEALTH_UNSPECIFIED &&
        host.info.blocked().empty()) {
      calibrations.push_back({machine.name(), device, std::move(own)});
    } else {
      Note(absl::StrCat("Leaving out ", device.id(), " of ", machine.name(),
                        ", which takes no work now."));
    }
  }
}

// Waits a little for a local lab's agent, which has only just been started.
absl::StatusOr<v1::ListMachinesResponse> ListMachines(LabClient& lab) {
  const absl::Time deadline = absl::Now() + kShortPatience;
  while (true) {
    ASSIGN_OR_RETURN(auto listed, lab.Call(&v1::LabService::Stub::ListMachines,
                                           v1::ListMachinesRequest()));
    const bool joined =
        !listed.machines().empty() &&
        listed.machines(0).state() != v1::Machine::STATE_OFFLINE;
    if (lab.local() == nullptr || joined || absl::Now() > deadline)
      return listed;
    absl::SleepFor(absl::Milliseconds(50));
  }
}

absl::Status RunAll(LabClient& lab,
                    std::vector<DeviceCalibration>& calibrations) {
  const CatchInterrupts catching;
  const auto run = [&]() -> absl::Status {
    for (DeviceCalibration& calibration : calibrations) {
      ASSIGN_OR_RETURN(const v1::SubmitResponse submitted,
                       Submit(lab, calibration.spec));
      calibration.batch = submitted.batch().id();
    }
    for (const DeviceCalibration& calibration : calibrations)
      RETURN_IF_ERROR(
          Wait(lab, calibration.batch, OnInterrupt::kCancel).status());
    return absl::OkStatus();
  };
  absl::Status status = run();
  for (const DeviceCalibration& calibration : calibrations) {
    if (!absl::IsCancelled(status) || calibration.batch == 0) continue;
    v1::CancelRequest request;
    request.set_batch(calibration.batch);
    lab.connection()
        .Call(&v1::BatchService::Stub::Cancel, request, absl::Seconds(5))
        .IgnoreError();
  }
  return status;
}

Figures Summarize(const report::Model& model) {
  Figures figures;
  std::vector<judge::NoiseScenario> settings;
  std::map<const v1::Job*, double> seconds;
  for (const auto& [job, result, severity] : model.rows) {
    if (!result->gates() || result->base().values().empty()) continue;
    ++figures.results;
    if (result->verdict() == v1::VERDICT_INCONCLUSIVE) ++figures.inconclusive;
    if (severity == judge::Severity::kRegressed ||
        severity == judge::Severity::kImproved)
      ++figures.alarms;
    const double noise = std::midpoint(
        stats::RobustNoise(stats::Span(result->base().values())),
        stats::RobustNoise(stats::Span(result->candidate().values())));
    if (noise > figures.worst_noise) {
      figures.worst_noise = noise;
      figures.noisiest = result->benchmark();
    }
    const v1::AttemptOutcome& outcome = job->outcome();
    const v1::Method& method = outcome.method();
    settings.push_back({noise, result->margin(),
                        method.alpha() / std::max(1U, method.gating_metrics()),
                        judge::BlockLimit(method.block_limit())});
    // Calibration forces kNoisePairs pairs. A normal run of a slow job would
    // stop sooner, so scale its time down.
    const bool held = result->pairs() == kNoisePairs &&
                      outcome.seconds() > judge::kCheapSeconds;
    const double share =
        held
            ? std::min(judge::ExpectedPairs(settings.back()) / kNoisePairs, 1.0)
            : 1;
    seconds[job] = std::max(seconds[job], share * outcome.seconds());
  }
  for (const v1::Job& job : model.report.jobs()) {
    figures.seconds +=
        seconds.contains(&job) ? seconds[&job] : job.outcome().seconds();
  }
  if (settings.empty()) return figures;
  const auto typical = settings.begin() + std::ssize(settings) / 2;
  std::ranges::nth_element(settings, typical, {}, &judge::NoiseScenario::noise);
  figures.noise = typical->noise;
  figures.detectable = judge::SmallestDetectableChange(*typical);
  return figures;
}

absl::StatusOr<int> ShowFigures(
    const Context& context, LabClient& lab,
    const std::vector<DeviceCalibration>& calibrations) {
  const auto percent = [](std::optional<double> share) {
    return share ? absl::StrFormat("%.2f%%", 100 * *share) : "-";
  };
  TextTable table({"machine", "device", "model", ">noise", ">detects",
                   ">suite takes", ">inconclusive", ">false alarms", "noisiest",
                   "batch"});
  Json devices = Json::List();
  int exit_code = 0;
  for (const DeviceCalibration& calibration : calibrations) {
    ASSIGN_OR_RETURN(const v1::Report fetched,
                     FetchReport(lab, calibration.batch));
    const report::Model model(fetched);
    const Figures figures = Summarize(model);
    const bool measured = figures.results != 0;
    const bool complete = judge::ExitCode(model.batch.outcome()) != kDidNotRun;
    const std::string batch = BatchName(calibration.batch);
    if (!complete) {
      exit_code = kDidNotRun;
      Note(absl::StrCat("Not everything ran on ", calibration.machine, ": ",
                        report::Tally(model), "; see `samerig report ", batch,
                        "`."));
    }
    table.Add(
        {calibration.machine, calibration.device.id(),
         calibration.device.model(), measured ? percent(figures.noise) : "-",
         percent(figures.detectable),
         HumanDuration(absl::Seconds(figures.seconds)),
         absl::StrCat(figures.inconclusive, " of ", figures.results),
         absl::StrCat(figures.alarms),
         figures.results > 1 ? absl::StrCat(figures.noisiest, " (",
                                            percent(figures.worst_noise), ")")
                             : "",
         batch},
        complete ? Tone::kPlain : Tone::kBad);
    devices.Add(Json::Object({{"machine", calibration.machine},
                              {"device", calibration.device.id()},
                              {"model", calibration.device.model()},
                              {"batch", batch},
                              {"complete", complete},
                              {"noise", Json::If(measured, figures.noise)},
                              {"detectable", figures.detectable},
                              {"seconds", figures.seconds},
                              {"results", figures.results},
                              {"inconclusive", figures.inconclusive},
                              {"false_alarms", figures.alarms}}));
  }
  Show(context, Json::Object({{"devices", std::move(devices)}}), table, "");
  return exit_code;
}

absl::StatusOr<int> Calibrate(Context& context, BatchFlags flags) {
  if (flags.suites.empty() && flags.command.empty()) {
    Note(
        "With no suite, this measures the processors only; give a suite to "
        "calibrate GPUs.");
    flags.command = {kProcessorWork};
  }
  flags.base = flags.candidate;
  ASSIGN_OR_RETURN(Draft draft, DraftBatch(flags, context.words()));
  draft.spec.set_purpose(v1::BatchSpec::PURPOSE_CALIBRATION);
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect(LabUse::kMeasure));
  ASSIGN_OR_RETURN(v1::BatchSpec spec, UploadDraft(*lab, std::move(draft)));
  for (v1::JobSpec& job : *spec.mutable_jobs()) {
    *job.mutable_base() = job.candidate();
    job.set_least_pairs(kNoisePairs);
  }

  ASSIGN_OR_RETURN(const v1::ListMachinesResponse listed, ListMachines(*lab));
  std::vector<DeviceCalibration> calibrations;
  for (const v1::Machine& machine : listed.machines())
    AddCalibrations(machine, spec, calibrations);
  if (calibrations.empty())
    return absl::UnavailableError(
        "no device in service can run these jobs; `samerig machines` lists "
        "what there is");
  RETURN_IF_ERROR(RunAll(*lab, calibrations));
  return ShowFigures(context, *lab, calibrations);
}

}  // namespace

Action DefineCalibrate(flags::Command& command) {
  auto flags = std::make_shared<BatchFlags>();
  command.details =
      "For each device it reports the noise between launches, the smallest "
      "change that it would flag 9 times in 10, and "
      "the machine time of the suite. `samerig machines` keeps the noise. "
      "Exits 3 if something did not run.";
  DefineWork(command, flags.get());
  command.Texts("--candidate", "BUILD",
                "The build to run against itself, as for `run`.",
                &flags->candidate);
  command.Example("samerig calibrate kernels.yaml --candidate build");
  command.Example("samerig calibrate --on machine=rack1");
  return [flags](Context& context) { return Calibrate(context, *flags); };
}

}  // namespace samerig::cli
