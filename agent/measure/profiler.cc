#include "agent/measure/profiler.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "agent/measure/artifacts.h"
#include "agent/measure/perf.h"
#include "common/base/status.h"
#include "common/profile/callers.h"
#include "common/profile/difference.h"
#include "common/profile/flamegraph.h"
#include "common/stats/units.h"

namespace samerig::measure {
namespace {

constexpr double kWantedSamples = 4000;
// With fewer samples in a launch, they would fall on the same few moments of
// every launch.
constexpr double kLeastSamplesOfLaunch = 30;
constexpr double kShortestPeriod = 0.000'05;
// With a shorter period, perf cannot write the stack copies out fast enough.
constexpr double kShortestUnwoundPeriod = 0.000'45;
constexpr int kMostLaunches = 4000;
// Each start of perf costs about a tenth of a second.
constexpr int kMostRecordings = 30;
constexpr int kTurns = 4;
constexpr int kTimedLaunches = 5;

constexpr char kRepeat[] =
    R"(n=$1; shift; while [ $n -gt 0 ]; do "$@" || exit; n=$((n - 1)); done)";

struct Schedule {
  Sampling sampling;
  // For each side.
  int recordings = 1;
  int launches_each = 1;
};

struct ProfiledSide {
  Side side;
  // The shortest times among the side's launches without perf.
  double wall_seconds = INFINITY;
  double cpu_seconds = INFINITY;
  profile::Stacks stacks = {};
};

// The share of samples for which perf could not even name the file.
double UnknownShare(const profile::Stacks& stacks) {
  double blind = 0;
  for (const auto& [stack, count] : stacks.samples) {
    if (stack.size() == 1 || stack.back() == "[unknown]") blind += count;
  }
  return blind / std::max<double>(stacks.Total(), 1);
}

void AddWarnings(v1::Profile& profile) {
  const double slowdown = profile.candidate_wall() - profile.base_wall();
  if (slowdown > 0.1 * profile.base_wall() &&
      profile.candidate() - profile.base() < slowdown / 4) {
    profile.add_warnings(absl::StrCat(
        "a launch took ", stats::FormatValue(slowdown, "s"),
        " longer, and these functions account for little of that; the rest is "
        "in the kernel, on a GPU or spent waiting, which a tracer given as "
        "--profile can show"));
  }
  if (profile.functions().empty()) return;
  const v1::Profile::Function& first = profile.functions(0);
  if (!profile::ExceedsSamplingNoise(profile, first)) {
    profile.add_warnings(
        "no function gained more than sampling alone could explain; --time "
        "samples for longer");
  } else if (first.name() == absl::StrCat("[", first.file(), "]")) {
    profile.add_warnings(absl::StrCat(
        first.file(),
        " has no symbols there; build it unstripped, or install its debug "
        "symbols on the machine"));
  }
}

class Profiler {
 public:
  Profiler(const Context& context, v1::AttemptOutcome& outcome)
      : context_(context),
        job_(context.job),
        outcome_(outcome),
        artifacts_(context),
        subjects_{{{Side(context, 0)}, {Side(context, 1)}}} {}

  absl::Status Run() {
    for (ProfiledSide& subject : subjects_) {
      if (!Failed()) RETURN_IF_ERROR(Prepare(subject.side));
    }
    RETURN_IF_ERROR(WarmUp());
    if (Failed()) return absl::OkStatus();
    // The job's own profiler runs first, so that a machine without perf still
    // gives its traces.
    for (ProfiledSide& subject : subjects_) {
      if (!HasOwnProfiler(job_)) break;
      RETURN_IF_ERROR(
          Note(artifacts_.Profile(subject.side, Announce(subject, "trace"))));
    }
    if (!Failed()) RETURN_IF_ERROR(Note(CheckPerf(subjects_[0].side)));
    if (!Failed()) RETURN_IF_ERROR(Sample());
    for (ProfiledSide& subject : subjects_)
      RETURN_IF_ERROR(subject.side.StopService().status());
    artifacts_.Store(outcome_);
    return absl::OkStatus();
  }

 private:
  bool Failed() const { return !outcome_.failures().empty(); }

  absl::Status Note(const absl::StatusOr<JobFailure>& job_failure) {
    if (job_failure.ok() && job_failure->has_value())
      *outcome_.add_failures() = job_failure->value_or(v1::Failure());
    return job_failure.status();
  }

  Environment Announce(const ProfiledSide& subject, absl::string_view purpose,
                       int launches = 1) {
    const uint32_t index = outcome_.launches();
    outcome_.set_launches(index + launches);
    context_.log.Note(absl::StrCat(subject.side.name(), ", launch ", index,
                                   " (", purpose, ")"));
    return {{"SAMERIG_LAUNCH", absl::StrCat(index)}};
  }

  absl::StatusOr<Process> Launch(Side& side, LaunchAdditions additions) {
    additions.service_prefix = PidFilePrefix(side);
    // From 3.12 on, Python then tells perf the names of its own functions.
    additions.env["PYTHONPERFSUPPORT"] = "1";
    RETURN_IF_ERROR(context_.log.FlushIfDue());
    if (!job_.output().empty()) {
      absl::Status removed =
          side.view().Remove(side.workdir() / side.Fill(job_.output()));
      if (isolation::IsBroken(removed)) return removed;
    }
    ASSIGN_OR_RETURN(Process process, side.RunCommand(additions));
    RETURN_IF_ERROR(Note(ProfileFailure(side, process)));
    return process;
  }

  absl::Status Prepare(Side& side) {
    const absl::StatusOr<JobFailure> job_failure = side.Prepare();
    if (!absl::IsInvalidArgument(job_failure.status()))
      return Note(job_failure);
    return Note(JobFailure(side.Blame(
        MakeFailure(v1::Failure::KIND_SETUP, job_failure.status().message()))));
  }

  // Quick launches are repeated, as their times plan the sampling.
  absl::Status WarmUp() {
    double spent = 0;
    for (uint32_t count = 0; count < std::max(job_.warmup(), 1U) ||
                             (count < kTimedLaunches && spent < 2);
         ++count) {
      for (ProfiledSide& subject : subjects_) {
        if (Failed()) return absl::OkStatus();
        ASSIGN_OR_RETURN(
            const Process process,
            Launch(subject.side, {.env = Announce(subject, "warm-up")}));
        const isolation::Ending& ending = process.ending;
        spent += ending.wall_seconds;
        subject.wall_seconds =
            std::min(subject.wall_seconds, ending.wall_seconds);
        subject.cpu_seconds = std::min(subject.cpu_seconds, ending.cpu_seconds);
      }
    }
    return absl::OkStatus();
  }

  Schedule Plan() const {
    const auto& [base, candidate] = subjects_;
    const double wall = std::max(base.wall_seconds, candidate.wall_seconds);
    const double cpu = std::max(base.cpu_seconds, candidate.cpu_seconds);
    const int launches = std::clamp<double>(
        std::ceil(job_.profile_seconds() / std::max(wall, 1e-6)), 1,
        kMostLaunches);
    // One perf can watch many launches, if nothing must happen between them.
    const bool repeats = !job_.has_prepare() && !job_.service().restart() &&
                         job_.output().empty();
    Schedule schedule;
    schedule.recordings =
        std::min(launches, repeats ? kTurns : kMostRecordings);
    schedule.launches_each = repeats ? launches / schedule.recordings : 1;
    const double total = cpu * schedule.recordings * schedule.launches_each;
    const double period =
        std::max({std::min(total / kWantedSamples, cpu / kLeastSamplesOfLaunch),
                  kShortestPeriod, ShortestPeriod()});
    const bool unwinds = cpu / kLeastSamplesOfLaunch >= kShortestUnwoundPeriod;
    schedule.sampling = {
        unwinds ? std::max(period, kShortestUnwoundPeriod) : period, unwinds};
    return schedule;
  }

  // Returns whether perf lost samples.
  absl::StatusOr<bool> Record(const Schedule& schedule) {
    bool lost = false;
    for (ProfiledSide& subject : subjects_) subject.stacks = {};
    // Base, candidate, candidate, base, so that a drift falls on both.
    for (int turn = 0; turn < 2 * schedule.recordings && !Failed(); ++turn) {
      ProfiledSide& subject = subjects_[(turn + 1) / 2 % 2];
      LaunchAdditions additions = {
          PerfPrefix(subject.side, schedule.sampling),
          Announce(subject, "profile", schedule.launches_each)};
      std::vector<Recorded> parts = {Recorded::kCommand};
      if (job_.has_service()) {
        parts.push_back(Recorded::kService);
        const auto outer = ServicePerfPrefix(subject.side, schedule.sampling);
        additions.prefix.insert(additions.prefix.begin(), outer.begin(),
                                outer.end());
      }
      if (schedule.launches_each > 1) {
        additions.prefix.insert(additions.prefix.end(),
                                {"/bin/sh", "-c", kRepeat, "sh",
                                 absl::StrCat(schedule.launches_each)});
      }
      RETURN_IF_ERROR(Launch(subject.side, additions).status());
      for (const Recorded part : parts) {
        if (Failed()) break;
        ASSIGN_OR_RETURN(const Recording recording,
                         ReadRecording(subject.side, part, subject.stacks));
        RETURN_IF_ERROR(Note(recording.job_failure));
        lost |= recording.lost_samples;
      }
    }
    return lost;
  }

  absl::Status Sample() {
    auto& [base, candidate] = subjects_;
    Schedule schedule = Plan();
    ASSIGN_OR_RETURN(bool lost, Record(schedule));
    // If unwinding lost samples or left many unnamed, record again without it.
    // Correct functions matter more than their callers.
    if (schedule.sampling.unwinds && !Failed() &&
        (lost ||
         UnknownShare(base.stacks) + UnknownShare(candidate.stacks) > 0.1)) {
      schedule.sampling.unwinds = false;
      ASSIGN_OR_RETURN(lost, Record(schedule));
    }
    if (Failed()) return absl::OkStatus();
    if (schedule.sampling.unwinds) {
      profile::Stacks mended =
          CompleteTruncatedStacks(base.stacks, candidate.stacks);
      candidate.stacks = CompleteTruncatedStacks(candidate.stacks, base.stacks);
      base.stacks = std::move(mended);
    }
    const int launches = schedule.recordings * schedule.launches_each;
    v1::Profile& profile = *outcome_.mutable_profile();
    profile =
        profile::CompareStacks(base.stacks, candidate.stacks,
                               schedule.sampling.period_seconds / launches);
    profile.set_launches(launches);
    profile.set_base_wall(base.wall_seconds);
    profile.set_candidate_wall(candidate.wall_seconds);
    if (lost) {
      profile.add_warnings(
          "perf lost samples, so these times are too low; try again on a "
          "quieter machine");
    }
    AddWarnings(profile);
    for (const ProfiledSide& subject : subjects_)
      RETURN_IF_ERROR(artifacts_.KeepStacks(subject.side, subject.stacks));
    return artifacts_.Keep("difference.svg",
                           profile::DrawDifference(profile, job_.name()));
  }

  const Context& context_;
  const v1::JobSpec& job_;
  v1::AttemptOutcome& outcome_;
  Artifacts artifacts_;
  // The base, then the candidate.
  std::array<ProfiledSide, 2> subjects_;
};

}  // namespace

absl::Status ProfileSides(const Context& context, v1::AttemptOutcome& outcome) {
  return Profiler(context, outcome).Run();
}

}  // namespace samerig::measure
