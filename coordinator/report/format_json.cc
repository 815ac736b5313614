#include <absl/strings/str_cat.h>

#include "common/base/ids.h"
#include "common/files/content.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/headline.h"
#include "coordinator/report/names.h"
#include "coordinator/report/next_steps.h"
#include "coordinator/report/profile_formats.h"
#include "coordinator/report/ranking.h"
#include "coordinator/report/regression_formats.h"

namespace samerig::report {
namespace {

template <typename Enum>
Json WordOrNull(Enum value) {
  return Json::If(value != 0, Word(value));
}

Json TextOrNull(const std::string& text) {
  return Json::If(!text.empty(), text);
}

Json SideJson(const v1::SideValues& side) {
  return Json::Object(
      {{"median", Json::If(!side.values().empty(), side.median())},
       {"values", Json::List(side.values())}});
}

Json FailureJson(const FailureRow& row) {
  const v1::Failure& failure = *row.failure;
  return Json::Object({{"benchmark", row.benchmark()},
                       {"target", row.job->spec().target()},
                       {"side", WordOrNull(failure.side())},
                       {"variant", TextOrNull(failure.variant())},
                       {"kind", Word(failure.kind())},
                       {"detail", failure.detail()},
                       {"command", failure.command()},
                       {"output", failure.output_tail()},
                       {"allowed", TextOrNull(failure.allowed())},
                       {"suite", row.job->spec().suite()},
                       {"job", row.job->spec().name()},
                       {"machine", row.job->machine()}});
}

Json SummariesJson(const Model& model) {
  Json list = Json::List();
  for (const Summary& summary : model.summaries) {
    if (!summary.mean) continue;
    list.Add(Json::Object(
        {{"suite", summary.suite},
         {"group", summary.group},
         {"target", summary.target},
         {"variant", TextOrNull(summary.variant)},
         {"whole_target", summary.whole_target},
         {"change", summary.mean->change},
         {"low", summary.mean->low},
         {"high", summary.mean->high},
         {"tested", summary.tested != nullptr},
         {"verdict", Json::If(summary.regressed(), "regressed")}}));
  }
  return list;
}

Json RankedJson(const Ranked& ranked) {
  const judge::MeanChange mean = ranked.mean.value_or(judge::MeanChange());
  return Json::Object(
      {{"variant", ranked.variant},
       {"change", Json::If(ranked.mean.has_value(), mean.change)},
       {"low", mean.low},
       {"high", mean.high},
       {"regressed", ranked.regressed},
       {"improved", ranked.improved},
       {"undecided", ranked.undecided},
       {"failures", ranked.failures}});
}

Json WarningJson(const Warning& warning) {
  return Json::Object({{"text", warning.text},
                       {"benchmarks", Json::List(warning.subjects)},
                       {"count", warning.count}});
}

Json BuildJson(const v1::SideSpec& side) {
  const v1::Source& build = side.build();
  return Json::Object({{"description", build.description()},
                       {"digest", TextOrNull(files::ContentOf(build))},
                       {"commit", TextOrNull(build.commit())}});
}

Json MethodJson(const v1::Method& method) {
  // The seed is text, because many readers keep only 53 bits of a number.
  return Json::Object({{"version", method.version()},
                       {"alpha", method.alpha()},
                       {"gating_metrics", method.gating_metrics()},
                       {"block_limit", method.block_limit()},
                       {"seed", absl::StrCat(method.seed())}});
}

}  // namespace

Json SkipJson(const v1::Skip& skip) {
  return Json::Object({{"benchmark", skip.benchmark()},
                       {"target", skip.target()},
                       {"reason", skip.reason()}});
}

Json FindingJson(const v1::Finding& finding) {
  return Json::Object(
      {{"problem", finding.problem()}, {"remedy", finding.remedy()}});
}

Json FingerprintJson(const v1::Fingerprint& fingerprint) {
  return Json::Object(
      {{"host", fingerprint.host()},
       {"kernel", fingerprint.kernel()},
       {"cpu_model", fingerprint.cpu_model()},
       {"governor", fingerprint.governor()},
       {"device_model", fingerprint.device_model()},
       {"driver", fingerprint.driver()},
       {"clocks", fingerprint.clocks()},
       {"cores", fingerprint.cores()},
       {"limits", fingerprint.limits()},
       {"isolation", WordOrNull(fingerprint.isolation())},
       {"isolation_gaps", Json::List(fingerprint.isolation_gaps())}});
}

Json ResultJson(const Row& row) {
  const v1::Result& result = *row.result;
  const v1::JobSpec& spec = row.job->spec();
  return Json::Object(
      {{"benchmark", result.benchmark()},
       {"metric", result.metric()},
       {"unit", result.unit()},
       {"better", WordOrNull(result.better())},
       {"gates", result.gates()},
       {"suite", spec.suite()},
       {"job", spec.name()},
       {"group", spec.group()},
       {"target", spec.target()},
       {"variant", TextOrNull(result.variant())},
       {"machine", row.job->machine()},
       {"devices", Json::List(row.job->devices())},
       {"verdict", Word(result.verdict())},
       {"change", Json::If(result.has_change(), result.change())},
       {"low", Json::If(result.has_low(), result.low())},
       {"high", Json::If(result.has_high(), result.high())},
       {"base", SideJson(result.base())},
       {"candidate", SideJson(result.candidate())},
       {"margin", result.margin()},
       {"require", Json::If(result.require() > 0, result.require())},
       {"ruled_out", Json::If(result.has_ruled_out(), result.ruled_out())},
       {"pairs", result.pairs()},
       {"fresh", result.fresh()},
       {"base_failed", result.base_failed()},
       {"blocking", row.severity <= judge::Severity::kBlocking},
       {"blocks", result.blocks()},
       {"unsafe", result.unsafe()},
       {"screened", result.screened()},
       {"built_in", result.built_in()},
       {"reason", TextOrNull(result.reason())},
       {"warnings", Json::List(result.warnings())}});
}

Json JobJson(const v1::Job& job) {
  const v1::JobSpec& spec = job.spec();
  const v1::AttemptOutcome& outcome = job.outcome();
  return Json::Object(
      {{"job", spec.name()},
       {"suite", spec.suite()},
       {"target", spec.target()},
       {"tags", Json::List(spec.tags())},
       {"state", Word(job.state())},
       {"machine", job.machine()},
       {"devices", Json::List(job.devices())},
       {"attempts", job.attempt()},
       {"retries", Json::List(job.retries())},
       {"started", Json::Time(job.started_ms())},
       {"ended", Json::Time(job.ended_ms())},
       {"seconds", outcome.seconds()},
       {"launches", outcome.launches()},
       {"disturbed_blocks", outcome.disturbed_blocks()},
       {"base", Json::If(spec.has_base(), BuildJson(spec.base()))},
       {"candidate", BuildJson(spec.candidate())},
       {"method", Json::If(outcome.has_method(), MethodJson(outcome.method()))},
       {"fingerprint", Json::If(outcome.has_fingerprint(),
                                FingerprintJson(outcome.fingerprint()))},
       {"artifacts", TextOrNull(outcome.artifacts())},
       {"warnings", Json::List(outcome.warnings())}});
}

Json BatchJson(const v1::Batch& batch) {
  const v1::BatchSpec& spec = batch.spec();
  return Json::Object(
      {{"batch", BatchName(batch.id())},
       {"outcome", Word(batch.outcome())},
       {"reasons", Json::List(batch.reasons())},
       {"name", spec.name()},
       {"owner", batch.owner()},
       {"commit", TextOrNull(spec.commit())},
       {"branch", TextOrNull(spec.branch())},
       {"project", spec.project()},
       {"excluded", Json::If(batch.has_excluded(), batch.excluded())},
       {"priority", spec.priority()},
       {"purpose", WordOrNull(spec.purpose())},
       {"rerun_of", Json::If(spec.rerun_of() != 0, BatchName(spec.rerun_of()))},
       {"targets", Json::List(spec.targets())},
       {"command_line", Json::List(spec.command_line())},
       {"notes", Json::List(spec.notes())},
       {"submitted", Json::Time(batch.submitted_ms())},
       {"ended", Json::Time(batch.ended_ms())},
       {"machine_seconds", batch.machine_seconds()},
       {"seconds_left", Json::If(batch.has_estimated_seconds_left(),
                                 batch.estimated_seconds_left())},
       {"counts", Json::Object({{"jobs", batch.jobs()},
                                {"running", batch.running()},
                                {"done", batch.done()},
                                {"failed", batch.failed()},
                                {"unschedulable", batch.unschedulable()},
                                {"regressed", batch.regressed()},
                                {"open_regressions", batch.open_regressions()},
                                {"undecided", batch.undecided()}})}});
}

Json ReportJson(const Model& model) {
  Json json = BatchJson(model.batch);
  json.Set("headline", HeadlineOf(model).Text());
  json.Set("ruled_out", model.ruled_out);
  json.Set("variants", Json::List(RankVariants(model), RankedJson));
  json.Set("results", Json::List(model.rows, [&](const Row& row) {
             Json result = ResultJson(row);
             const std::optional<NextSteps> steps = NextStepsOf(model, row);
             result.Set("next", steps ? steps->ToJson() : Json());
             return result;
           }));
  json.Set("summaries", SummariesJson(model));
  json.Set("failures", Json::List(model.failures, FailureJson));
  json.Set("skipped", Json::List(model.skipped, SkipJson));
  json.Set("warnings", Json::List(model.warnings, WarningJson));
  json.Set("profiles", ProfilesJson(model.report));
  json.Set("regressions",
           Json::List(model.report.regressions(), RegressionJson));
  json.Set("baseline_moves", Json::List(model.report.moves(), MoveJson));
  json.Set("jobs", Json::List(model.report.jobs(), JobJson));
  return json;
}

std::string RenderJson(const Model& model, const Style& /*style*/) {
  return ReportJson(model).Dump();
}

}  // namespace samerig::report
