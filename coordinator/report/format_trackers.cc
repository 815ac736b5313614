// The candidate's values, for tools that keep a history of their own. What
// failed is left out, because they would read it as 0.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/time/time.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "common/base/digest.h"
#include "common/base/ids.h"
#include "common/base/text.h"
#include "common/parsers/scripts.h"
#include "common/secrets/job_secrets.h"
#include "common/stats/units.h"
#include "coordinator/report/display.h"
#include "coordinator/report/formats.h"

namespace samerig::report {
namespace {

constexpr size_t kBencherNameBytes = 1024;
constexpr size_t kBencherMeasureBytes = 64;

struct NamedRow {
  std::string name;
  const v1::Job& job;
  const v1::Result& result;
};

// Rows with a value. A name is the label, with the target if there are several,
// and with the suite if two suites share it.
std::vector<NamedRow> NamedRows(const Model& model, const Style& style) {
  const bool several_targets = HasSeveralTargets(model);
  std::map<std::string, std::string> suite_of;
  std::vector<NamedRow> named;
  for (const Row& row : ShownRows(model.rows, style.all)) {
    if (row.result->candidate().values().empty()) continue;
    const v1::JobSpec& spec = row.job->spec();
    std::string name =
        Printable(LabelText(*row.result) +
                  (several_targets ? " on " + spec.target() : ""));
    if (suite_of.emplace(name, spec.suite()).first->second != spec.suite())
      absl::StrAppend(&name, " in ", Printable(spec.suite()));
    named.push_back({std::move(name), *row.job, *row.result});
  }
  return named;
}

// Cuts a long name and appends its hash, so that distinct names stay distinct.
std::string Shorten(const std::string& name, size_t max_bytes) {
  if (name.size() <= max_bytes) return name;
  return absl::StrCat(ValidUtf8(name.substr(0, max_bytes - 20)), "~",
                      Digest(name).substr(0, 8));
}

Json BencherMeasure(const v1::Result& result) {
  // Bencher has no units, but takes its built-in `latency` to be nanoseconds.
  const double scale =
      result.metric() == "latency"
          ? stats::ConvertUnit(1, result.unit(), "ns").value_or(1)
          : 1;
  const auto [least, most] = std::ranges::minmax(result.candidate().values());
  return Json::Object({{"value", result.candidate().median() * scale},
                       {"lower_value", least * scale},
                       {"upper_value", most * scale}});
}

std::string RenderBencher(const Model& model, const Style& style,
                          bool version_1) {
  std::map<std::string, Json> measures;
  for (const NamedRow& row : NamedRows(model, style)) {
    Json& of_benchmark =
        measures
            .try_emplace(Shorten(row.name, kBencherNameBytes), Json::Object())
            .first->second;
    of_benchmark.Set(
        Shorten(Printable(row.result.metric()), kBencherMeasureBytes),
        BencherMeasure(row.result));
  }
  Json benchmarks = Json::Object();
  for (auto& [name, value] : measures) {
    if (version_1) {
      Json variants = Json::List();
      variants.Add(Json::Object({{"measures", std::move(value)}}));
      value = std::move(variants);
    }
    benchmarks.Set(name, std::move(value));
  }
  return benchmarks.Dump();
}

double Deviation(const v1::SideValues& side) {
  const auto& values = side.values();
  if (values.size() < 2) return 0;
  const double mean =
      std::accumulate(values.begin(), values.end(), 0.0) / values.size();
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / (values.size() - 1));
}

std::string RenderGithubAction(const Model& model, const Style& style,
                               v1::Better better) {
  Json entries = Json::List();
  for (const NamedRow& row : NamedRows(model, style)) {
    if (row.result.better() != better) continue;
    entries.Add(Json::Object(
        {{"name",
          absl::StrCat(row.name, " [", Printable(row.result.metric()), "]")},
         {"unit", Printable(row.result.unit())},
         {"value", row.result.candidate().median()},
         {"range",
          "± " + stats::FormatNumber(Deviation(row.result.candidate()))},
         {"extra", Printable(absl::StrCat(VerdictText(row.result), " in ",
                                          BatchName(model.batch.id()), " on ",
                                          row.job.machine()))}}));
  }
  return entries.Dump();
}

Json ScriptsResult(const NamedRow& row, const std::string& label) {
  // Mask secrets, because these files get published.
  v1::JobSpec spec = row.job.spec();
  secrets::MaskSecrets(spec);
  const std::string unit = parsers::UnitForScripts(label, row.result.unit());
  const double scale =
      stats::ConvertUnit(1, row.result.unit(), unit).value_or(1);
  const v1::Command& command = spec.command();
  const std::map<std::string, std::string> env(spec.env().begin(),
                                               spec.env().end());
  return Json::Object(
      {{"label", label},
       {"value", row.result.candidate().median() * scale},
       {"command", command.argv().empty() ? Json::List(std::vector<std::string>{
                                                "sh", "-c", command.shell()})
                                          : Json::List(command.argv())},
       {"env", Json::Map(env)},
       {"unit", unit},
       {"stddev", Deviation(row.result.candidate()) * scale},
       {"git_url", ""},
       {"git_hash", ""},
       {"name", label},
       {"lower_is_better", row.result.better() != v1::BETTER_HIGHER},
       {"suite", parsers::SuiteForScripts(spec.suite())}});
}

}  // namespace

std::string RenderBmf(const Model& model, const Style& style) {
  return RenderBencher(model, style, false);
}

std::string RenderBmfV1(const Model& model, const Style& style) {
  return RenderBencher(model, style, true);
}

std::string RenderGithubSmaller(const Model& model, const Style& style) {
  return RenderGithubAction(model, style, v1::BETTER_LOWER);
}

std::string RenderGithubBigger(const Model& model, const Style& style) {
  return RenderGithubAction(model, style, v1::BETTER_HIGHER);
}

std::string GithubSmallerCaveat(const Model& model) {
  const size_t bigger =
      std::ranges::count(model.rows, v1::BETTER_HIGHER,
                         [](const Row& row) { return row.result->better(); });
  if (bigger == 0) return "";
  return absl::StrCat(
      "github-benchmark holds what is better lower, as that tool takes one "
      "direction a file; "
      "github-benchmark-bigger has the ",
      Count(bigger, "other result"));
}

std::string RenderSycl(const Model& model, const Style& style) {
  // The intel/llvm scripts' results have no metric field. So a label's gating
  // metric gets the plain label, and its other metrics are appended to the
  // label.
  std::vector<NamedRow> rows = NamedRows(model, style);
  std::map<std::string, const v1::Result*> owner;
  for (const bool gating : {true, false}) {
    for (const NamedRow& row : rows) {
      if (row.result.gates() == gating) owner.emplace(row.name, &row.result);
    }
  }
  Json results = Json::List();
  for (const NamedRow& row : rows) {
    if (row.result.better() == v1::BETTER_UNSPECIFIED) continue;
    results.Add(ScriptsResult(
        row,
        owner[row.name] == &row.result
            ? row.name
            : absl::StrCat(row.name, " ", Printable(row.result.metric()))));
  }
  const v1::Batch& batch = model.batch;
  const v1::Job& first =
      rows.empty() ? v1::Job::default_instance() : rows[0].job;
  const std::string& driver = first.outcome().fingerprint().driver();
  const Json run = Json::Object(
      {{"results", std::move(results)},
       {"name", batch.spec().name().empty() ? BatchName(batch.id())
                                            : batch.spec().name()},
       {"hostname", rows.empty() ? "Unknown" : first.machine()},
       {"git_hash", batch.spec().commit()},
       {"github_repo", ""},
       {"date", absl::FormatTime("%Y-%m-%dT%H:%M:%E6S%Ez",
                                 absl::FromUnixMillis(batch.submitted_ms()),
                                 absl::UTCTimeZone())},
       {"compute_runtime", driver.empty() ? "Unknown" : driver}});
  // Encode twice, because the scripts' loader decodes twice.
  return Json(run.Dump(false)).Dump(false);
}

}  // namespace samerig::report
