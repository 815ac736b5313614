// One line for each result, failure and skip, with every digit kept.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "common/base/ids.h"
#include "coordinator/report/csv.h"
#include "coordinator/report/display.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/names.h"

namespace samerig::report {
namespace {

std::string NumberIf(bool present, double value) {
  return present ? CsvNumber(value) : "";
}

// A line for a failure or a skip, which has no measurement.
std::string LineWithoutValues(const std::string& batch, const v1::Job& job,
                              const std::string& benchmark,
                              const std::string& target,
                              absl::string_view verdict,
                              const std::string& detail,
                              const std::string& variant = "") {
  return CsvLine({CsvText(benchmark),
                  "",
                  "",
                  "",
                  "",
                  verdict,
                  "",
                  "",
                  "",
                  "",
                  "",
                  CsvText(job.spec().suite()),
                  CsvText(job.spec().group()),
                  CsvText(target),
                  CsvText(job.machine()),
                  "",
                  batch,
                  CsvText(detail),
                  "",
                  CsvText(variant)});
}

}  // namespace

std::string RenderCsv(const Model& model, const Style& style) {
  const std::string batch = BatchName(model.batch.id());
  std::string text =
      CsvLine({"benchmark", "metric", "unit",      "better",    "gates",
               "verdict",   "base",   "candidate", "change",    "low",
               "high",      "suite",  "group",     "target",    "machine",
               "devices",   "batch",  "detail",    "ruled_out", "variant"});
  for (const Row& row : ShownRows(model.rows, style.all)) {
    const v1::Result& result = *row.result;
    const v1::JobSpec& spec = row.job->spec();
    text += CsvLine(
        {CsvText(result.benchmark()),
         CsvText(result.metric()),
         CsvText(result.unit()),
         Word(result.better()),
         result.gates() ? "true" : "false",
         Word(result.verdict()),
         NumberIf(!result.base().values().empty(), result.base().median()),
         NumberIf(!result.candidate().values().empty(),
                  result.candidate().median()),
         NumberIf(result.has_change(), result.change()),
         NumberIf(result.has_low(), result.low()),
         NumberIf(result.has_high(), result.high()),
         CsvText(spec.suite()),
         CsvText(spec.group()),
         CsvText(spec.target()),
         CsvText(row.job->machine()),
         CsvText(absl::StrJoin(row.job->devices(), " ")),
         batch,
         CsvText(result.screened() && result.reason().empty()
                     ? "only screened against history"
                     : result.reason()),
         NumberIf(result.has_ruled_out(), result.ruled_out()),
         CsvText(result.variant())});
  }
  for (const FailureRow& row : model.failures) {
    const std::string& allowed = row.failure->allowed();
    text += LineWithoutValues(
        batch, *row.job, row.benchmark(), row.job->spec().target(), "failed",
        absl::StrCat(KindText(*row.failure), ": ", row.failure->detail(),
                     allowed.empty() ? "" : " (allowed: " + allowed + ")"),
        row.failure->variant());
  }
  for (const v1::Skip& skip : model.skipped) {
    text +=
        LineWithoutValues(batch, v1::Job::default_instance(), skip.benchmark(),
                          skip.target(), "skipped", skip.reason());
  }
  return text;
}

}  // namespace samerig::report
