// samerig explain and rerun
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <set>

#include "common/base/ids.h"
#include "common/base/text.h"
#include "common/judge/planning.h"
#include "coordinator/client/connection/lab_client.h"
#include "coordinator/client/console/command.h"
#include "coordinator/client/submit/follow_up.h"
#include "coordinator/client/submit/output.h"
#include "coordinator/client/submit/variables.h"
#include "coordinator/client/submit/waiting.h"
#include "coordinator/report/display.h"
#include "coordinator/report/explanation.h"
#include "samerig/v1/batch.grpc.pb.h"

namespace samerig::cli {
namespace {

// The factor by which `rerun --inconclusive` raises a job's block limit and
// time budget.
constexpr int kLargerBy = 4;
constexpr size_t kMostExplained = 2000;
constexpr size_t kMostExplainedValues = 500'000;

struct ExplainFlags {
  uint64_t batch = 0;
  std::string benchmark;
  std::string metric;
  std::string target;
};

struct RerunFlags {
  uint64_t batch = 0;
  bool inconclusive = false;
  bool failed = false;
  std::string benchmark;
  std::string target;
  std::vector<std::string> env;
  int64_t max_blocks = 0;
  OutputFlags output;
};

// Returns the batch's label that is most like the typed one, or the typed one
// if none is close. It streams the report, which may be too large to hold.
absl::StatusOr<std::string> NearestLabel(LabClient& lab,
                                         const ExplainFlags& flags) {
  v1::GetReportRequest request;
  request.set_batch(flags.batch);
  std::vector<std::string> close;
  RETURN_IF_ERROR(
      lab.Stream(&v1::BatchService::Stub::GetReport, request,
                 [&](const v1::GetReportResponse& part) {
                   std::vector<std::string> labels = std::exchange(close, {});
                   for (const v1::Job& job : part.report().jobs()) {
                     for (const v1::Result& result : job.outcome().results())
                       labels.push_back(result.benchmark());
                   }
                   if (const auto nearest = Nearest(flags.benchmark, labels))
                     close = {*nearest};
                   return absl::OkStatus();
                 }));
  return close.empty() ? flags.benchmark : close.front();
}

absl::Status NothingToExplain(LabClient& lab, const ExplainFlags& flags) {
  ASSIGN_OR_RETURN(const std::string nearest, NearestLabel(lab, flags));
  return absl::NotFoundError(absl::StrCat(
      BatchName(flags.batch), " has no result for ", Quote(flags.benchmark),
      flags.metric.empty() ? "" : " with that metric",
      flags.target.empty() ? "" : " on that target",
      nearest == flags.benchmark ? ""
                                 : "; did you mean " + Quote(nearest) + "?",
      nearest == flags.benchmark
          ? absl::StrCat("; `samerig report ", BatchName(flags.batch),
                         " --all` lists them")
          : ""));
}

// Refuses a request that is too large to explain. A job's name selects all of
// its results, each with all of its launches.
absl::Status CheckSize(LabClient& lab, const ExplainFlags& flags) {
  ASSIGN_OR_RETURN(
      const v1::Report named,
      FetchReport(lab, flags.batch, /*with_blocks=*/false, flags.benchmark));
  size_t results = 0;
  size_t values = 0;
  for (const v1::Job& job : named.jobs()) {
    for (const v1::Result& result : job.outcome().results()) {
      if (job.spec().name() != flags.benchmark &&
          result.benchmark() != flags.benchmark)
        continue;
      ++results;
      values += job.outcome().launches();
    }
  }
  if (results <= kMostExplained && values <= kMostExplainedValues)
    return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      Quote(flags.benchmark), " stands for ", Count(results, "result"),
      " with ", Count(values, "value"), ", and the limit is ", kMostExplained,
      " with ", kMostExplainedValues,
      "; give the label of one, which `samerig report ", BatchName(flags.batch),
      " --all` lists"));
}

absl::StatusOr<int> Explain(Context& context, const ExplainFlags& flags) {
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect());
  if (flags.benchmark.empty()) return NothingToExplain(*lab, flags);
  RETURN_IF_ERROR(CheckSize(*lab, flags));
  ASSIGN_OR_RETURN(
      const v1::Report fetched,
      FetchReport(*lab, flags.batch, /*with_blocks=*/true, flags.benchmark));
  const report::Model model(fetched);
  const auto chosen = [&](const v1::Job& job, const std::string& label) {
    return (label == flags.benchmark || job.spec().name() == flags.benchmark) &&
           (flags.target.empty() || job.spec().target() == flags.target);
  };
  std::vector<report::Row> rows = model.rows;
  std::erase_if(rows, [&](const report::Row& row) {
    return !chosen(*row.job, row.result->benchmark()) ||
           (flags.metric.empty() ? report::IsIncidental(row)
                                 : row.result->metric() != flags.metric);
  });
  std::vector<std::string> failures;
  for (const report::FailureRow& row : model.failures) {
    if (!chosen(*row.job, row.benchmark())) continue;
    failures.push_back(absl::StrCat(row.benchmark(), " failed (",
                                    report::KindText(*row.failure),
                                    "): ", row.failure->detail()));
  }
  if (rows.empty() && failures.empty()) return NothingToExplain(*lab, flags);
  if (context.json()) {
    PrintJson(
        Json::Object({{"batch", BatchName(flags.batch)},
                      {"results", Json::List(rows, report::ExplainResultJson)},
                      {"failed", Json::List(failures)}}));
    return 0;
  }
  std::vector<std::string> parts;
  parts.reserve(failures.size() + rows.size());
  for (const std::string& failure : failures)
    parts.push_back(report::Indent(failure, ""));
  for (const report::Row& row : rows)
    parts.push_back(report::ExplainResult(row, model.batch, UseColor()));
  Print(absl::StrJoin(parts, "\n"));
  return 0;
}

bool IsUndecided(const v1::Job& job) {
  return std::ranges::any_of(job.outcome().results(), judge::IsUndecided);
}

bool DidNotRun(const v1::Job& job) {
  return job.state() != v1::JOB_STATE_DONE || judge::HasFailed(job);
}

v1::BatchSpec RerunSpec(const v1::Report& first,
                        std::span<const v1::Job* const> jobs,
                        const RerunFlags& flags) {
  v1::BatchSpec spec = first.batch().spec();
  spec.clear_key();
  spec.clear_supersede();
  spec.clear_skipped();
  spec.clear_targets();
  spec.set_purpose(v1::BatchSpec::PURPOSE_SECOND_LOOK);
  spec.set_rerun_of(flags.batch);
  if (flags.inconclusive)
    spec.set_budget_seconds(kLargerBy * spec.budget_seconds());
  if (flags.max_blocks != 0) spec.clear_budget_seconds();
  std::set<std::string> targets;
  for (const v1::Job* chosen : jobs) {
    const v1::Job& old = *chosen;
    const bool undecided = flags.inconclusive && IsUndecided(old);
    if ((flags.inconclusive || flags.failed) && !undecided &&
        !(flags.failed && DidNotRun(old)))
      continue;
    v1::JobSpec& job = *spec.add_jobs() =
        WithBase(WorstResultOf({&chosen, 1}, flags.benchmark));
    // Rerun a named benchmark in pairs. History has changed since the first
    // batch, so screening would not repeat the same comparison.
    if (job.has_base() && !flags.benchmark.empty()) job.clear_against();
    if (targets.insert(job.target()).second) spec.add_targets(job.target());
    if (undecided) {
      job.set_max_blocks(std::min(
          judge::kMaxBlocks, kLargerBy * judge::BlockLimit(job.max_blocks())));
      job.set_budget_seconds(kLargerBy * job.budget_seconds());
      // Screening has already failed to clear it, so go straight to pairs.
      if (job.has_base()) job.clear_against();
    }
    if (flags.max_blocks != 0) {
      job.set_max_blocks(flags.max_blocks);
      job.clear_budget_seconds();
    }
  }
  return spec;
}

absl::StatusOr<int> Rerun(Context& context, const RerunFlags& flags) {
  RETURN_IF_ERROR(CheckOutput(context, flags.output));
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect(LabUse::kMeasure));
  ASSIGN_OR_RETURN(const v1::Report first, FetchEndedReport(*lab, flags.batch));
  const std::string name = BatchName(flags.batch);
  if (first.batch().spec().purpose() == v1::BatchSpec::PURPOSE_PROFILE) {
    return absl::FailedPreconditionError(
        absl::StrCat(name, " is a profile; take another with `samerig profile ",
                     BatchName(first.batch().spec().rerun_of()), "`"));
  }
  ASSIGN_OR_RETURN(const auto jobs,
                   JobsNamed(first, flags.benchmark, flags.target));
  v1::BatchSpec spec = RerunSpec(first, jobs, flags);
  if (spec.jobs().empty()) {
    return absl::FailedPreconditionError(absl::StrCat(
        name, " has no ", flags.inconclusive ? "inconclusive " : "",
        flags.inconclusive && flags.failed ? "or " : "",
        flags.failed ? "failed " : "",
        "job, so there is nothing to run again"));
  }
  for (v1::JobSpec& job : *spec.mutable_jobs())
    RETURN_IF_ERROR(SetVariables(first.batch(), flags.env, job));
  ASSIGN_OR_RETURN(const v1::Batch batch, SubmitAndWait(*lab, std::move(spec)));
  return OutputReport(context, *lab, batch.id(), flags.output);
}

}  // namespace

Action DefineExplain(flags::Command& command) {
  auto flags = std::make_shared<ExplainFlags>();
  DefineBatchName(command, &flags->batch).Required();
  command
      .Positional("BENCHMARK", "A result's label, or a job's name.",
                  &flags->benchmark)
      .Required();
  command.Text("--metric", "NAME", "Only this metric, which need not gate.",
               &flags->metric);
  command.Text("--target", "NAME", "Only this target.", &flags->target);
  command.Example("samerig explain b17 gemm/1024");
  return [flags](Context& context) { return Explain(context, *flags); };
}

Action DefineRerun(flags::Command& command) {
  auto flags = std::make_shared<RerunFlags>();
  command.details =
      "The new batch is labelled as a second look and stays out of history. "
      "The first one's verdicts stand, and each "
      "look adds a chance of a false alarm. It exits as `run` does.";
  DefineBatchName(command, &flags->batch).Required();
  command.Switch(
      "--inconclusive",
      "Only the undecided jobs, with four times the blocks and budget.",
      &flags->inconclusive);
  command.Text("--benchmark", "NAME", "Only the job of this name or label.",
               &flags->benchmark);
  command.Text("--target", "NAME", "Only this target's jobs.", &flags->target);
  DefineEnv(command, "Set a variable.", &flags->env);
  command.Switch("--failed", "Only the jobs that failed or did not finish.",
                 &flags->failed);
  command
      .Integer("--max-blocks", "This many blocks at most, with no time budget.",
               &flags->max_blocks, judge::kMinBlocks, judge::kMaxBlocks)
      .Default("");
  DefineOutput(command, &flags->output);
  command.Example("samerig rerun b17 --inconclusive");
  return [flags](Context& context) { return Rerun(context, *flags); };
}

}  // namespace samerig::cli
