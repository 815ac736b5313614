#include "coordinator/report/display.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <set>

#include "common/base/text.h"
#include "common/stats/units.h"
#include "coordinator/report/headline.h"
#include "coordinator/report/names.h"

namespace samerig::report {

std::string MedianText(const v1::Result& result, const v1::SideValues& side) {
  if (side.values().empty()) return "";
  const v1::SideValues& like =
      result.base().values().empty() ? result.candidate() : result.base();
  return stats::FormatValue(side.median(), result.unit(), like.median());
}

std::string ChangeText(const v1::Result& result) {
  return result.has_change() ? stats::FormatChange(result.change()) : "";
}

std::string VerdictText(const v1::Result& result) {
  return absl::StrCat(Word(result.verdict()), result.unsafe() ? ", unsafe" : "",
                      result.screened() ? " (screened)" : "");
}

std::string RuledOutText(const v1::Result& result) {
  const bool shown =
      result.ruled_out() > 0 && result.verdict() != v1::VERDICT_REGRESSED;
  return shown ? RoundedUp(result.ruled_out()) : "";
}

std::string LabelText(const v1::Result& result) {
  if (result.variant().empty()) return result.benchmark();
  return absl::StrCat(result.benchmark(), " (", result.variant(), ")");
}

std::string MeanText(const Summary& summary) {
  const std::string interval = Interval(*summary.mean);
  return absl::StrCat(stats::FormatChange(summary.mean->change),
                      interval.empty() ? "" : " ", interval,
                      summary.regressed() ? ", regressed" : "");
}

std::string WarningText(const Warning& warning) {
  if (warning.count < 2) return warning.text;
  return absl::StrCat(warning.text, " (", warning.count, " times)");
}

std::string KindText(const v1::Failure& failure) {
  const std::string side = failure.variant().empty()
                               ? Word(failure.side())
                               : "variant " + failure.variant();
  return absl::StrCat(Word(failure.kind()), side.empty() ? "" : ", ", side);
}

std::string OneLine(const v1::Result& result) {
  std::string text = MedianText(result, result.base());
  absl::StrAppend(&text, text.empty() ? "" : " to ",
                  MedianText(result, result.candidate()));
  if (result.has_change()) absl::StrAppend(&text, ", ", ChangeText(result));
  if (result.has_low()) absl::StrAppend(&text, " ", Interval(result));
  return text;
}

bool HasSeveralTargets(const Model& model) {
  const auto& jobs = model.report.jobs();
  return std::ranges::any_of(jobs, [&](const v1::Job& job) {
    return job.spec().target() != jobs[0].spec().target();
  });
}

std::vector<Row> ShownRows(const std::vector<Row>& rows, bool all) {
  std::vector<Row> shown = rows;
  if (!all) std::erase_if(shown, IsIncidental);
  return shown;
}

std::string GroupName(const Summary& summary) {
  std::vector<std::string> parts = {
      summary.whole_target ? "all suites and groups" : summary.suite,
      summary.group, summary.target, summary.variant};
  std::erase(parts, "");
  return absl::StrJoin(parts, " / ");
}

std::vector<std::string> MachineDescriptions(const Model& model) {
  std::set<std::string> places;
  for (const v1::Job& job : model.report.jobs()) {
    const v1::Fingerprint& found = job.outcome().fingerprint();
    if (found.device_model().empty()) continue;
    places.insert(absl::StrCat(job.machine(), " (", found.device_model(),
                               found.driver().empty() ? "" : ", driver ",
                               found.driver(), ")"));
  }
  return {places.begin(), places.end()};
}

std::string EscapeHtml(absl::string_view text, bool keep_lines) {
  return absl::StrReplaceAll(Printable(text, keep_lines), {{"&", "&amp;"},
                                                           {"<", "&lt;"},
                                                           {">", "&gt;"},
                                                           {"\"", "&quot;"},
                                                           {"'", "&#39;"},
                                                           {"\n", "&#10;"}});
}

}  // namespace samerig::report
