// samerig profile
#include <absl/strings/str_cat.h>

#include "common/base/ids.h"
#include "common/base/text.h"
#include "common/profile/flamegraph.h"
#include "coordinator/client/submit/follow_up.h"
#include "coordinator/client/submit/profiling.h"
#include "coordinator/client/submit/variables.h"
#include "coordinator/client/submit/waiting.h"
#include "coordinator/report/profile_formats.h"

namespace samerig::cli {
namespace {

struct Flags {
  uint64_t batch = 0;
  ProfileFlags profile;
  int64_t top = 10;
  std::string flamegraph;
};

absl::Status NoProfileError(const v1::Job& job) {
  const std::string batch = BatchName(job.batch());
  if (job.outcome().failures().empty())
    return absl::AbortedError(batch + " ended with no profile");
  const v1::Failure& failure = job.outcome().failures(0);
  return absl::AbortedError(absl::StrCat(
      batch, job.machine().empty() ? "" : " on " + job.machine(), ": ",
      failure.detail(),
      job.outcome().artifacts().empty()
          ? ""
          : absl::StrCat("; `samerig artifacts ", batch, "` has the traces"),
      failure.output_tail().empty() ? "" : "\n",
      report::Indent(failure.output_tail(), "  | ")));
}

absl::StatusOr<int> Profile(Context& context, const Flags& flags) {
  if (flags.profile.time <= absl::ZeroDuration() ||
      flags.profile.time > absl::Hours(1))
    return absl::InvalidArgumentError("--time must be above 0, and up to 1h");
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect(LabUse::kMeasure));
  ASSIGN_OR_RETURN(const v1::Report first, FetchEndedReport(*lab, flags.batch));
  ASSIGN_OR_RETURN(const Profiling plan,
                   PlanProfile(*lab, first, flags.profile));
  ASSIGN_OR_RETURN(const v1::Batch batch, SubmitAndWait(*lab, plan.spec));
  ASSIGN_OR_RETURN(const v1::Report taken, FetchReport(*lab, batch.id()));
  const v1::Job& job = taken.jobs(0);
  if (!job.outcome().has_profile()) return NoProfileError(job);
  v1::Profile profile = job.outcome().profile();
  profile.set_batch(batch.id());
  profile.set_variant(plan.variant);
  const std::string title = report::ProfileTitle(job, profile);
  if (context.json()) {
    Json json = report::ProfileJson(job, profile);
    json.Set("profile_of", BatchName(flags.batch));
    json.Set("machine", job.machine());
    json.Set("devices", Json::List(job.devices()));
    PrintJson(json);
  } else {
    Print(absl::StrCat(
        Printable(title), ", profiled on ", Printable(job.machine()), ".\n",
        report::ProfileText(profile, flags.top, UseColor()),
        "\nFlame graph: samerig report ", BatchName(flags.batch),
        " --output html=report.html\nStacks and traces: samerig artifacts ",
        BatchName(batch.id()), "\n"));
  }
  if (!flags.flamegraph.empty()) {
    RETURN_IF_ERROR(
        WriteFile(flags.flamegraph, profile::DrawDifference(profile, title)));
  }
  return 0;
}

}  // namespace

Action DefineProfile(flags::Command& command) {
  auto flags = std::make_shared<Flags>();
  ProfileFlags& profile = flags->profile;
  command.details =
      "It samples both sides of a finished job with perf, on the device that "
      "measured it, as a new batch that is not judged. The first batch's HTML "
      "report and dashboard page then show the differential flame graph. Exits "
      "3 if no profile could be taken.";
  DefineBatchName(command, &flags->batch).Required();
  command.Positional(
      "BENCHMARK",
      "A result's label, or a job's name. The default is the one "
      "that got worst.",
      &profile.benchmark);
  command.Text("--target", "NAME", "The job of this target.", &profile.target);
  command.Text("--variant", "NAME", "This variant.", &profile.variant);
  command.Duration("--time", "For how long to sample each side.",
                   &profile.time);
  command.Text("--profile", "COMMAND",
               "Also run each side under this tracer, in place of the job's.",
               &profile.profiler);
  command.Integer("--top", "The most functions to print.", &flags->top, 1, 50);
  DefineEnv(command, "Set a variable.", &profile.env);
  command.Text("--flamegraph", "FILE", "Also write the flame graph, as SVG.",
               &flags->flamegraph);
  command.Example("samerig profile b17 gemm/1024");
  return [flags](Context& context) { return Profile(context, *flags); };
}

}  // namespace samerig::cli
