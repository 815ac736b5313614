// samerig bisect
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "common/base/digest.h"
#include "common/base/text.h"
#include "coordinator/client/bisect/bisect_report.h"
#include "coordinator/client/bisect/bisect_task.h"
#include "coordinator/client/bisect/lab_comparer.h"
#include "coordinator/client/connection/lab_client.h"
#include "coordinator/client/git/git.h"
#include "coordinator/client/submit/waiting.h"

namespace samerig::cli {
namespace {

constexpr int kNoSingleCommit = 4;

struct Answer {
  bisect::MeasuredChange ends;
  bisect::Conclusion conclusion;
};

absl::StatusOr<Answer> RunBisection(const BisectTask& task,
                                    LabComparer& comparer) {
  const size_t last = task.commits.size() - 1;
  for (const size_t end : {size_t{0}, last}) {
    ASSIGN_OR_RETURN(const bool built, comparer.HasBuild(end));
    if (built) continue;
    return absl::FailedPreconditionError(
        absl::StrCat("the ", end == 0 ? "good" : "bad", " commit ",
                     ShortCommit(task.commits[end]),
                     task.recipe.command.empty()
                         ? " has no stored build; give " + task.how_to_build
                         : " does not build, and both ends must"));
  }
  ASSIGN_OR_RETURN(const auto ends, comparer.Compare(0, last));
  if (!ends)
    return absl::DataLossError("the two ends could not be compared: " +
                               comparer.failure());
  Answer answer = {*ends, {.found = {0, last, *ends}}};
  if (ends->regressed) {
    ASSIGN_OR_RETURN(answer.conclusion, bisect::Search(comparer, last, *ends));
  }
  return answer;
}

absl::StatusOr<int> PrintConclusion(const Context& context, LabClient& lab,
                                    const BisectTask& task,
                                    const LabComparer& comparer,
                                    const Answer& answer) {
  const bisect::Finding& found = answer.conclusion.found;
  ASSIGN_OR_RETURN(const v1::Report proof,
                   FetchReport(lab, found.reading.batch));
  const report::Model model(proof);
  const auto row =
      std::ranges::find_if(model.rows, [&](const report::Row& row) {
        return row.result->benchmark() == comparer.followed().benchmark() &&
               row.result->metric() == comparer.followed().metric();
      });
  SAMERIG_CHECK(row != model.rows.end());
  const BisectReport bisect_report = {task.commits, answer.ends,
                                      answer.conclusion, *row,
                                      comparer.comparisons()};
  Print(context.json() ? bisect_report.ToJson().Dump()
                       : bisect_report.ToText());
  if (bisect_report.names_commit()) return 0;
  if (found.reading.regressed && task.recipe.command.empty())
    Note("To build the commits that have no stored build, give " +
         task.how_to_build);
  return kNoSingleCommit;
}

// Returns a folder named after the task and the lab, so that repeating the
// command finds its journal.
absl::StatusOr<Path> ScratchFor(LabClient& lab, const BisectTask& task) {
  ASSIGN_OR_RETURN(const Path home, Home());
  const std::string text = absl::StrJoin(
      {task.spec.DebugString(), task.commits.front(), task.commits.back(),
       task.recipe.command, task.recipe.output,
       lab.local() != nullptr ? "local" : lab.connection().Describe()},
      "\n");
  Path scratch = home / "bisect" / Digest(text).substr(0, 16);
  RETURN_IF_ERROR(MakeFolders(scratch));
  return scratch;
}

absl::StatusOr<int> Bisect(Context& context, const BisectFlags& flags) {
  ASSIGN_OR_RETURN(const BisectTask task, MakeBisectTask(context, flags));
  ASSIGN_OR_RETURN(const Builder builder, Builder::Open(task.recipe));
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect(LabUse::kMeasure));
  ASSIGN_OR_RETURN(const Path scratch, ScratchFor(*lab, task));
  ASSIGN_OR_RETURN(const Fd lock, LockFile(scratch / "lock"));
  if (flags.restart) RETURN_IF_ERROR(RemoveAll(scratch / "journal"));
  bisect::Journal journal(scratch / "journal");
  if (!journal.empty())
    Note(
        "Carrying on from where this bisection stopped; --restart starts it "
        "afresh.");

  CommitBuilds builds(*lab, task.spec.jobs(0).target(),
                      task.recipe.command.empty() ? nullptr : &builder, scratch,
                      journal);
  for (const v1::Source& build : task.builds)
    RETURN_IF_ERROR(builds.Use(build));
  LabComparer comparer(*lab, task.spec, task.commits, builds, journal);
  const absl::StatusOr<Answer> answer = RunBisection(task, comparer);
  const bool resumable = absl::IsCancelled(answer.status()) ||
                         absl::IsAborted(answer.status()) ||
                         rpc::IsTransient(answer.status());
  if (resumable)
    return absl::Status(
        answer.status().code(),
        absl::StrCat(answer.status().message(),
                     "; the same command carries on from here"));
  RETURN_IF_ERROR(RemoveAll(scratch));
  RETURN_IF_ERROR(answer.status());
  return PrintConclusion(context, *lab, task, comparer, *answer);
}

}  // namespace

Action DefineBisect(flags::Command& command) {
  auto flags = std::make_shared<BisectFlags>();
  command.details =
      "Run it inside the git repository. In place of a suite and its ends, "
      "name "
      "a regression (r7) or a batch (b17). --build makes the commits that have "
      "no stored build. After an interruption, the same command carries on. "
      "Exits 0 if it names a commit, 4 if it can defend only a range or the "
      "ends do not differ, and 3 if something did not run.";
  DefineWork(command, &flags->batch);
  command.Text("--benchmark", "NAME",
               "The benchmark or label to follow, if there are several.",
               &flags->benchmark);
  command.Text(
      "--metric", "NAME",
      "The metric to follow. The default is the gating one that worsened most.",
      &flags->metric);
  command.Text("--good", "COMMIT", "A commit from before the regression.",
               &flags->good);
  command.Text("--bad", "COMMIT", "A commit that has it.", &flags->bad);
  DefineRecipe(command, &flags->batch.recipe);
  command.Switch("--restart", "Forget an interrupted bisection.",
                 &flags->restart);
  command.Example("samerig bisect r7");
  command.Example(
      "samerig bisect kernels.yaml --benchmark gemm/1024 --good v1.4 --bad "
      "main");
  command.Example(
      "samerig bisect --good v1.4 --bad main --build 'make -j8' --build-output "
      "out -- ./app");
  return [flags](Context& context) { return Bisect(context, *flags); };
}

}  // namespace samerig::cli
