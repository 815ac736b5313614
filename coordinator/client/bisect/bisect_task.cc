#include "coordinator/client/bisect/bisect_task.h"

#include <absl/strings/str_cat.h>
#include <re2/re2.h>

#include "common/base/ids.h"
#include "common/base/regression_name.h"
#include "common/base/text.h"
#include "coordinator/client/connection/lab_client.h"
#include "coordinator/client/git/git.h"
#include "coordinator/client/git/revisions.h"
#include "coordinator/client/submit/draft.h"
#include "coordinator/client/submit/follow_up.h"
#include "coordinator/report/next_steps.h"
#include "samerig/v1/history.grpc.pb.h"

namespace samerig::cli {
namespace {

// A slowdown as the lab recorded it.
struct RecordedSlowdown {
  std::string name;
  v1::Batch batch;
  v1::JobSpec job;
  std::string benchmark;
  std::string metric;
  v1::Source good;
  v1::Source bad;
};

// Returns the good commit `from`, then the first-parent line up to `to`. If
// `from` is not on that line, `may_fork` allows starting where the two
// diverged.
absl::StatusOr<std::vector<std::string>> ListCommits(const std::string& from,
                                                     const std::string& to,
                                                     bool may_fork) {
  ASSIGN_OR_RETURN(const std::string good, FindCommit(from));
  ASSIGN_OR_RETURN(const std::string bad, FindCommit(to));
  ASSIGN_OR_RETURN(
      std::vector<std::string> commits,
      Git({"rev-list", "--first-parent", "--reverse", bad, "^" + good, "--"}));
  const std::optional<std::string> start =
      commits.empty() ? std::nullopt : GitCommit(commits.front() + "^");
  if (!start || (start != good && !may_fork)) {
    return absl::InvalidArgumentError(WithShallowCloneHint(absl::StrCat(
        "--good ", from, " is not among the first-parent ancestors of --bad ",
        to,
        "; check their order, or choose a good commit on that branch's own "
        "line")));
  }
  if (start != good) {
    Note(absl::StrCat("The good end is ", ShortCommit(*start), ", where ",
                      ShortCommit(bad), " left the line of ", ShortCommit(good),
                      "."));
  }
  commits.insert(commits.begin(), *start);
  return commits;
}

// Makes `job` gate only on the given benchmark and metric, and clears its
// builds.
void Follow(const std::string& benchmark, const std::string& metric,
            v1::JobSpec& job) {
  if (!benchmark.empty() && benchmark != job.name())
    job.set_gate_labels(absl::StrCat("^", RE2::QuoteMeta(benchmark), "$"));
  if (!metric.empty()) {
    job.clear_gate();
    job.add_gate(metric);
  }
  job.mutable_candidate()->clear_build();
  *job.mutable_base() = job.candidate();
  job.clear_profile();
}

// Keeps the one job that gives `flags.benchmark`: a job's name, or a label.
absl::Status ChooseJob(const BisectFlags& flags, v1::BatchSpec& spec) {
  std::vector<v1::JobSpec> jobs(spec.jobs().begin(), spec.jobs().end());
  const auto narrow = [&](const auto& wanted) {
    if (std::ranges::any_of(jobs, wanted))
      std::erase_if(jobs, std::not_fn(wanted));
  };
  narrow([&](const v1::JobSpec& job) { return job.name() == flags.benchmark; });
  narrow([&](const v1::JobSpec& job) {
    return flags.benchmark.starts_with(job.name() + " ");
  });
  if (jobs.size() != 1) {
    const bool one_name =
        !jobs.empty() &&
        std::ranges::count(jobs, jobs[0].name(), &v1::JobSpec::name) ==
            std::ssize(jobs);
    return absl::InvalidArgumentError(absl::StrCat(
        "bisect follows one job, and this gives ", jobs.size(), "; choose ",
        one_name ? "its target with --target"
                 : "it with --benchmark or --filter (`samerig check --list` "
                   "has the names)"));
  }
  spec.clear_jobs();
  spec.clear_targets();
  spec.clear_skipped();
  spec.add_targets(jobs[0].target());
  *spec.add_jobs() = std::move(jobs[0]);
  spec.set_purpose(v1::BatchSpec::PURPOSE_BISECTION);
  return absl::OkStatus();
}

absl::StatusOr<BisectTask> FromSuite(Context& context,
                                     const BisectFlags& flags) {
  if (flags.good.empty() || flags.bad.empty()) {
    return absl::InvalidArgumentError(absl::StrCat(
        flags.good.empty() ? "--good" : "--bad",
        " is required, unless you name a regression or a batch, as in `samerig "
        "bisect r7`"));
  }
  BisectTask task = {.recipe = flags.batch.recipe};
  ASSIGN_OR_RETURN(task.commits,
                   ListCommits(flags.good, flags.bad, /*may_fork=*/false));
  BatchFlags batch = flags.batch;
  batch.base = {"@good"};
  batch.candidate = {"@bad"};
  batch.recipe = {};
  ASSIGN_OR_RETURN(Draft draft, DraftBatch(batch, context.words()));
  draft.spec.clear_command_line();
  RETURN_IF_ERROR(ChooseJob(flags, draft.spec));
  Follow(flags.benchmark, flags.metric, *draft.spec.mutable_jobs(0));
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect(LabUse::kMeasure));
  ASSIGN_OR_RETURN(task.spec, UploadDraft(*lab, std::move(draft)));
  return task;
}

absl::StatusOr<RecordedSlowdown> ReadRegression(LabClient& lab, uint64_t id) {
  v1::GetRegressionRequest request;
  request.set_id(id);
  ASSIGN_OR_RETURN(const v1::GetRegressionResponse response,
                   lab.Call(&v1::HistoryService::Stub::GetRegression, request));
  const v1::Regression& regression = response.regression();
  const std::string name = RegressionName(id);
  lab.set_project(regression.series().project());
  if (regression.missing() || !response.has_job()) {
    return absl::FailedPreconditionError(absl::StrCat(
        name,
        " is a benchmark that is missing, not one that got slower, so "
        "there is nothing to bisect"));
  }
  ASSIGN_OR_RETURN(v1::JobSpec job, AsPair(response.job().spec(), ""));
  // The series may have been renamed since the job ran, so take the label from
  // the job's own result.
  const std::array jobs = {&response.job()};
  const WorstResult worst =
      WorstResultOf(jobs, regression.series().benchmark());
  const bool has_step = !regression.good().build().commit().empty();
  return RecordedSlowdown{
      name,
      response.batch(),
      std::move(job),
      worst.result != nullptr ? worst.result->benchmark()
                              : regression.series().benchmark(),
      regression.series().metric(),
      has_step ? regression.good().build() : regression.base(),
      regression.bad().build()};
}

absl::StatusOr<RecordedSlowdown> ReadBatch(LabClient& lab, uint64_t id,
                                           const BisectFlags& flags) {
  const std::vector<std::string>& targets = flags.batch.selection.targets;
  ASSIGN_OR_RETURN(const v1::Report report, FetchEndedReport(lab, id));
  ASSIGN_OR_RETURN(
      const auto jobs,
      JobsNamed(report, flags.benchmark, targets.empty() ? "" : targets[0]));
  const auto [job, result] = WorstResultOf(jobs, flags.benchmark);
  if (result == nullptr ||
      (flags.benchmark.empty() && result->verdict() != v1::VERDICT_REGRESSED &&
       result->verdict() != v1::VERDICT_SUSPECT)) {
    return absl::FailedPreconditionError(absl::StrCat(
        BatchName(id), result == nullptr
                           ? " compared nothing there, so there is nothing to "
                             "bisect"
                           : " has no regression; to follow a result all the "
                             "same, give --benchmark"));
  }
  if (const v1::Regression* known = report::RegressionOf(report, *job, *result))
    return ReadRegression(lab, known->id());
  RecordedSlowdown recorded = {BatchName(id), report.batch()};
  ASSIGN_OR_RETURN(recorded.job,
                   AsPair(WithBase({job, result}), result->variant()));
  recorded.benchmark = result->benchmark();
  recorded.metric = result->metric();
  recorded.good = recorded.job.base().build();
  recorded.bad = recorded.job.candidate().build();
  return recorded;
}

absl::StatusOr<std::string> EndOf(const RecordedSlowdown& recorded,
                                  const v1::Source& build,
                                  const std::string& flag,
                                  const std::string& typed) {
  if (!typed.empty()) return typed;
  if (!build.commit().empty()) return build.commit();
  return absl::FailedPreconditionError(absl::StrCat(
      recorded.name, " does not say which commit its ",
      flag == "--good" ? "base" : "candidate", " is",
      build.description().empty() ? "" : ", only " + Quote(build.description()),
      "; give ", flag, " COMMIT"));
}

// Adopts the build command recorded in `first`, but only if the build cache
// shows that this user has run it before. It may be another person's command.
void TakeRecipe(const v1::BatchSpec& first, BisectTask& task) {
  if (!task.recipe.command.empty() || first.build_command().empty()) return;
  const BuildRecipe recipe = {first.build_command(), first.build_output(),
                              task.recipe.afresh};
  task.how_to_build = ShellJoin(report::BuildFlags(first));
  const absl::StatusOr<Builder> builder = Builder::Open(recipe);
  if (builder.ok() && (builder->FindKept(task.commits.front()) ||
                       builder->FindKept(task.commits.back())))
    task.recipe = recipe;
}

absl::StatusOr<BisectTask> FromLab(Context& context, const BisectFlags& flags,
                                   bool is_regression, uint64_t id) {
  RETURN_IF_ERROR(WorkingTreeTop().status());
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect(LabUse::kMeasure));
  ASSIGN_OR_RETURN(RecordedSlowdown recorded, is_regression
                                                  ? ReadRegression(*lab, id)
                                                  : ReadBatch(*lab, id, flags));
  ASSIGN_OR_RETURN(const std::string good,
                   EndOf(recorded, recorded.good, "--good", flags.good));
  ASSIGN_OR_RETURN(const std::string bad,
                   EndOf(recorded, recorded.bad, "--bad", flags.bad));
  if (good == bad) {
    return absl::FailedPreconditionError(absl::StrCat(
        "both ends of ", recorded.name, " are commit ", ShortCommit(good),
        ", so no commit made the difference; give --good for an earlier one"));
  }
  BisectTask task = {.recipe = flags.batch.recipe};
  ASSIGN_OR_RETURN(task.commits,
                   ListCommits(good, bad, /*may_fork=*/flags.good.empty()));
  for (v1::Source build : {recorded.good, recorded.bad}) {
    const std::optional<std::string> commit = GitCommit(build.commit());
    if (!commit || build.tree().empty()) continue;
    build.set_commit(*commit);
    task.builds.push_back(std::move(build));
  }
  TakeRecipe(recorded.batch.spec(), task);
  Follow(recorded.benchmark,
         flags.metric.empty() ? recorded.metric : flags.metric, recorded.job);
  RETURN_IF_ERROR(
      SetVariables(recorded.batch, flags.batch.selection.env, recorded.job));
  task.spec =
      FollowUp(std::move(recorded.job), v1::BatchSpec::PURPOSE_BISECTION);
  task.spec.set_priority(flags.batch.priority);
  return task;
}

// A recorded job is bisected exactly as it ran, so this refuses the flags that
// only affect how a suite is expanded.
absl::Status CheckNoSuiteFlags(const Context& context) {
  static const RE2 kPlanning(
      "(?s)(--(?:with|on|filter|preset|margin|require|prepare|gate|"
      "allow-failure|max-blocks|budget|built-at))(?:=.*)?");
  for (const std::string& word : context.words()) {
    if (std::string flag; RE2::FullMatch(word, kPlanning, &flag)) {
      return absl::InvalidArgumentError(absl::StrCat(
          flag,
          " is for a suite, and a regression or batch is bisected as it ran; "
          "drop it, or give the suite with --good and --bad"));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<BisectTask> MakeBisectTask(Context& context,
                                          const BisectFlags& flags) {
  static const RE2 kName(R"(([bBrR])(\d+))");
  const std::vector<std::string>& suites = flags.batch.suites;
  std::string kind;
  uint64_t id = 0;
  if (std::error_code error; suites.size() != 1 ||
                             !flags.batch.command.empty() ||
                             !RE2::FullMatch(suites[0], kName, &kind, &id) ||
                             std::filesystem::is_regular_file(suites[0], error))
    return FromSuite(context, flags);
  RETURN_IF_ERROR(CheckNoSuiteFlags(context));
  return FromLab(context, flags, kind == "r" || kind == "R", id);
}

}  // namespace samerig::cli
