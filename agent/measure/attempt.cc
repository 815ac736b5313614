#include "agent/measure/attempt.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "agent/measure/artifacts.h"
#include "agent/measure/message_limit.h"
#include "agent/measure/start_failure.h"
#include "common/base/clock.h"
#include "common/base/quantity.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/secrets/results.h"

namespace samerig::measure {
namespace {

double SecondsSince(absl::Duration start) {
  return absl::ToDoubleSeconds(ReadClock().steady - start);
}

void AddBuiltIns(const v1::JobSpec& job, const isolation::Ending& ending,
                 v1::Launch& launch) {
  const auto add = [&](const char* metric, double value, const char* unit) {
    v1::Sample& sample = *launch.add_samples();
    sample.set_benchmark(parsers::BuiltInLabel(job, metric));
    sample.set_metric(metric);
    sample.set_value(value);
    sample.set_unit(unit);
    sample.set_better(v1::BETTER_LOWER);
  };
  add("wall_time", ending.wall_seconds, "s");
  add("cpu_time", ending.cpu_seconds, "s");
  add("peak_memory", ending.peak_bytes, "B");
  launch.set_total_memory(ending.total_memory);
}

Path OutputFile(const v1::JobSpec& job, const Side& side) {
  return side.workdir() / side.Fill(job.output());
}

v1::Failure BadOutputFile(const absl::Status& status) {
  return MakeFailure(v1::Failure::KIND_OUTPUT,
                     absl::StrCat("the `output` file: ", status.message()));
}

}  // namespace

Attempt::Attempt(const Context& context, const v1::Assignment& assignment,
                 devices::Monitor& monitor, v1::AttemptOutcome& outcome)
    : context_(context),
      job_(context.job),
      monitor_(monitor),
      outcome_(outcome),
      start_(ReadClock().steady),
      comparison_(assignment),
      code_check_(context) {
  for (int i = 0; i < SideCount(job_); ++i) sides_.emplace_back(context, i);
}

absl::Status Attempt::Run() {
  RETURN_IF_ERROR(Measure());
  if (outcome_.has_lab_fault()) return absl::OkStatus();
  comparison_.Finish(outcome_);
  RETURN_IF_ERROR(code_check_.Finish(outcome_));
  return KeepFiles();
}

absl::Status Attempt::Measure() {
  while (!outcome_.has_lab_fault()) {
    const judge::Step step = comparison_.Next(SecondsSince(start_));
    if (step.action == judge::Step::Action::kStop) break;
    if (step.action == judge::Step::Action::kFetchBaselines) {
      ASSIGN_OR_RETURN(const auto baselines,
                       context_.host.GetBaselines(step.wanted));
      comparison_.SetBaselines(baselines);
      continue;
    }
    if (step.wait_seconds > 0) {
      const absl::Duration wait = absl::Seconds(step.wait_seconds);
      context_.log.Note(absl::StrCat("waiting ", HumanDuration(wait),
                                     " for the disturbance to pass"));
      RETURN_IF_ERROR(context_.log.Flush());
      RETURN_IF_ERROR(context_.host.Wait(wait));
    }
    ASSIGN_OR_RETURN(const std::optional<SideFailure> side_failure,
                     Prepare(step));
    if (side_failure) {
      Fail(*side_failure, {});
    } else {
      RETURN_IF_ERROR(RunBlock(step));
    }
    for (Side& side : sides_) RETURN_IF_ERROR(side.DiscardIfOverfilled());
  }
  return absl::OkStatus();
}

Attempt::MaybeSideFailure Attempt::Prepare(const judge::Step& step) {
  for (const size_t index : std::set(step.sides.begin(), step.sides.end())) {
    Side& side = sides_[index];
    const bool first = !side.ready();
    if (!first && !step.refresh) continue;
    if (!first)
      context_.log.Note(absl::StrCat(side.name(), ": back to what setup left"));
    absl::StatusOr<JobFailure> job_failure =
        first ? side.Prepare() : side.Refresh();
    if (absl::IsInvalidArgument(job_failure.status())) {
      return SideFailure{
          &side,
          side.Blame(MakeFailure(v1::Failure::KIND_SETUP,
                                 job_failure.status().message())),
          /*unfit=*/true};
    }
    RETURN_IF_ERROR(job_failure.status());
    if (job_failure->has_value())
      return SideFailure{&side, **std::move(job_failure)};
    if (!first) continue;
    outcome_.mutable_warnings()->Add(side.warnings().begin(),
                                     side.warnings().end());
    for (const std::string& variable : side.overridden()) {
      const std::string ignored =
          absl::StrCat("the ", side.name(), "'s ", variable,
                       " was ignored, as the agent sets it for the job's "
                       "device; choose a device with `needs` or --on");
      // Ignoring a variable that was set for this side alone is a failure,
      // since the sides would not differ as the user asked.
      if (side.spec().env().contains(variable)) {
        return SideFailure{
            &side, side.Blame(MakeFailure(v1::Failure::KIND_SETUP, ignored)),
            /*unfit=*/true};
      }
      outcome_.add_warnings(ignored);
    }
  }
  return std::nullopt;
}

absl::Status Attempt::RunBlock(const judge::Step& step) {
  v1::Block block;
  block.set_kind(step.kind);
  const absl::Duration start = ReadClock().steady;
  monitor_.BeginBlock();
  MaybeSideFailure ran = std::optional<SideFailure>();
  for (const size_t index : step.sides) {
    if (block.launches_size() > 0) monitor_.BetweenLaunches();
    ran = RunLaunch(sides_[index], block);
    if (!ran.ok() || ran->has_value() || !block.disturbed().empty()) break;
  }
  devices::BlockReport report = monitor_.EndBlock();
  ASSIGN_OR_RETURN(std::optional<SideFailure> side_failure, std::move(ran));
  block.set_seconds(SecondsSince(start));

  if (!report.fault.empty()) {
    FailDevice(report.fault, side_failure);
    return absl::OkStatus();
  }
  if (const JobFailure large = CheckBlockSize(block); large && !side_failure) {
    Side& last = sides_[std::ranges::max(step.sides)];
    side_failure = {&last, last.Blame(*large), /*unfit=*/true};
  }
  if (side_failure) {
    Fail(*side_failure, block);
    return absl::OkStatus();
  }

  *block.mutable_telemetry() = std::move(report.telemetry);
  if (!report.disturbance.empty() && step.judged) {
    block.set_disturbed(ValidUtf8(report.disturbance));
  }
  if (!block.disturbed().empty()) {
    context_.log.Note(
        absl::StrCat("this block does not count: ", block.disturbed()));
  }
  RETURN_IF_ERROR(NoteState(step, block));
  comparison_.Add(block);
  RETURN_IF_ERROR(context_.log.Flush());
  secrets::RedactBlock(context_.log.redactor(), block);
  return context_.host.Emit(block);
}

absl::Status Attempt::NoteState(const judge::Step& step, v1::Block& block) {
  for (int i = 0; step.check_state && i < block.launches_size(); ++i) {
    ASSIGN_OR_RETURN(const bool left, sides_[step.sides[i]].LeftState());
    block.mutable_launches(i)->set_left_state(left);
  }
  return absl::OkStatus();
}

Environment Attempt::Announce(const Side& side, absl::string_view purpose) {
  const uint32_t index = outcome_.launches();
  outcome_.set_launches(index + 1);
  context_.log.Note(absl::StrCat(side.name(), ", launch ", index, purpose));
  return {{"SAMERIG_LAUNCH", absl::StrCat(index)}};
}

Attempt::MaybeSideFailure Attempt::RunLaunch(Side& side, v1::Block& block) {
  RETURN_IF_ERROR(context_.log.FlushIfDue());
  const bool warm_up = block.kind() == v1::Block::KIND_WARMUP;
  v1::Launch launch;
  launch.set_index(outcome_.launches());
  launch.set_side(side.which());
  launch.set_variant(side.spec().variant());
  LaunchAdditions additions = {
      .env = Announce(side, warm_up ? " (warm-up)" : ""),
      .keep_output = parsers::ReadsOutput(job_)};
  if (!job_.output().empty()) {
    absl::Status removed = side.view().Remove(OutputFile(job_, side));
    if (isolation::IsBroken(removed)) return removed;
    if (!removed.ok())
      return SideFailure{&side, side.Blame(BadOutputFile(removed))};
  }

  if (warm_up) RETURN_IF_ERROR(code_check_.Before(side, additions.env));
  ASSIGN_OR_RETURN(const Process process, side.RunCommand(additions));
  ASSIGN_OR_RETURN(JobFailure wrong_code, code_check_.After(side, process));
  if (wrong_code)
    return SideFailure{&side, *std::move(wrong_code), /*unfit=*/true};
  if (process.ending.paused) {
    block.set_disturbed("the agent or its launcher was paused during a launch");
    return std::nullopt;
  }
  if (process.failure)
    return SideFailure{&side, side.Blame(*process.failure, process.tail)};

  absl::StatusOr<parsers::Readings> readings = Read(side, process);
  if (isolation::IsBroken(readings.status())) return readings.status();
  if (!readings.ok()) {
    return SideFailure{
        &side, side.Blame(BadOutputFile(readings.status()), process.tail)};
  }
  Record(side, process, *std::move(readings), launch);
  *block.add_launches() = std::move(launch);
  return std::nullopt;
}

absl::StatusOr<parsers::Readings> Attempt::Read(Side& side,
                                                const Process& process) {
  if (!parsers::ReadsOutput(job_)) return parsers::Readings();
  parsers::LaunchOutput output = {process.out.view(), process.err.view()};
  Bytes bytes;
  if (!job_.output().empty()) {
    const absl::StatusOr<Fd> file = side.view().Open(OutputFile(job_, side));
    if (file.ok()) {
      ASSIGN_OR_RETURN(
          bytes, Bytes::OfFile(file->get(), context_.options.output_bytes));
      output.file = bytes.view();
    } else if (!absl::IsNotFound(file.status())) {
      return file.status();
    }
  }
  return parsers::ReadLaunch(job_, output);
}

void Attempt::Record(const Side& side, const Process& process,
                     parsers::Readings readings, v1::Launch& launch) {
  for (v1::Sample& sample : readings.samples) {
    secrets::RedactSample(context_.log.redactor(), sample);
    *launch.add_samples() = std::move(sample);
  }
  AddBuiltIns(job_, process.ending, launch);
  launch.set_left_running(process.ending.left_running > 0);
  comparison_.LeftBehind(side.index(), process.ending.left_running,
                         process.ending.left_working);
  launch.set_build_type(std::move(readings.build_type));
  launch.mutable_answers()->Add(readings.answers.begin(),
                                readings.answers.end());
  for (v1::Failure& failure : readings.failures) {
    secrets::RedactFailure(context_.log.redactor(), failure);
    comparison_.ResultFailed(side.Blame(std::move(failure), process.tail));
  }
  // Only a candidate's skips are reported. A benchmark that only the base skips
  // gets the verdict `new`.
  if (side.which() == v1::SIDE_BASE) return;
  for (v1::Skip& skip : readings.skipped) {
    if (skip.benchmark().empty()) skip.set_benchmark(job_.name());
    skip.set_target(job_.target());
    if (skipped_.size() < judge::kMaxResults &&
        skipped_.insert(skip.benchmark()).second) {
      *outcome_.add_skipped() = std::move(skip);
    }
  }
}

void Attempt::FailDevice(const std::string& fault,
                         const std::optional<SideFailure>& side_failure) {
  context_.log.Note(absl::StrCat("device fault: ", fault));
  v1::Failure& failure = *outcome_.mutable_lab_fault();
  if (side_failure) failure = side_failure->failure;
  failure.set_benchmark(job_.name());
  failure.set_kind(v1::Failure::KIND_DEVICE);
  failure.set_detail(ValidUtf8(fault));
}

void Attempt::Fail(const SideFailure& side_failure,
                   const v1::Block& abandoned) {
  const Side& side = *side_failure.side;
  context_.log.Note(
      absl::StrCat(side.name(), " failed: ", side_failure.failure.detail()));
  failed_.insert(&side);
  if (side_failure.unfit || CouldNotStart(side, side_failure.failure)) {
    comparison_.SideUnusable(side_failure.failure);
  } else {
    comparison_.LaunchFailed(side_failure.failure, abandoned);
  }
}

absl::Status Attempt::KeepFiles() {
  Artifacts artifacts(context_);
  for (Side& side : sides_) {
    if (!side.ready() || !side.view().usable()) continue;
    // A service may write its files as it stops.
    ASSIGN_OR_RETURN(JobFailure job_failure, side.StopService());
    RETURN_IF_ERROR(artifacts.Collect(side));
    if (failed_.contains(&side)) continue;
    if (!job_failure && !job_.profile().empty()) {
      ASSIGN_OR_RETURN(job_failure,
                       artifacts.Profile(side, Announce(side, " (profile)")));
    }
    if (!job_failure) continue;
    job_failure->set_allowed(job_.allow_failure());
    *outcome_.add_failures() = *std::move(job_failure);
  }
  artifacts.Store(outcome_);
  return absl::OkStatus();
}

}  // namespace samerig::measure
