#include "coordinator/report/profile_formats.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <vector>

#include "common/base/ids.h"
#include "common/base/text.h"
#include "common/profile/difference.h"
#include "common/profile/flamegraph.h"
#include "common/stats/units.h"
#include "coordinator/report/display.h"
#include "coordinator/report/html.h"
#include "coordinator/report/text_table.h"

namespace samerig::report {
namespace {

using Function = v1::Profile::Function;

constexpr size_t kFunctionsOnPage = 10;
constexpr size_t kLosersShown = 3;

// Returns the functions that gained most time, and a few that clearly lost
// some, since time may have moved between functions. Gains within the noise are
// included only if the largest gain is within the noise too.
std::vector<const Function*> Shown(const v1::Profile& profile, size_t most) {
  std::vector<const Function*> shown;
  const bool top_is_clear =
      !profile.functions().empty() &&
      profile::ExceedsSamplingNoise(profile, profile.functions(0));
  size_t left = profile.functions_size();
  for (const Function& function : profile.functions()) {
    --left;
    const bool clear = profile::ExceedsSamplingNoise(profile, function);
    if (profile::Gain(function) > 0
            ? shown.size() < most && (clear || !top_is_clear)
            : left < kLosersShown && clear)
      shown.push_back(&function);
  }
  return shown;
}

std::vector<std::string> Cells(const v1::Profile& profile,
                               const Function& function) {
  const double like = std::max(function.base(), function.candidate());
  return {profile::GainText(function.base(), function.candidate()),
          stats::FormatValue(function.base(), "s", like),
          stats::FormatValue(function.candidate(), "s", like),
          function.name(),
          function.file(),
          profile::ExceedsSamplingNoise(profile, function)
              ? ""
              : "within the noise"};
}

std::string Totals(const v1::Profile& profile) {
  return absl::StrCat("Processor time outside the kernel went from ",
                      stats::FormatValue(profile.base(), "s"), " to ",
                      stats::FormatValue(profile.candidate(), "s"),
                      " a launch, over ", profile.launches(),
                      profile.launches() == 1 ? " launch" : " launches",
                      " a side.");
}

}  // namespace

Json ProfileJson(const v1::Job& job, const v1::Profile& profile) {
  const auto function_json = [&](const Function& function) {
    return Json::Object(
        {{"name", function.name()},
         {"base", function.base()},
         {"candidate", function.candidate()},
         {"file", function.file()},
         {"stands_out", profile::ExceedsSamplingNoise(profile, function)}});
  };
  return Json::Object(
      {{"batch", BatchName(profile.batch())},
       {"job", job.spec().name()},
       {"target", job.spec().target()},
       {"variant", Json::If(!profile.variant().empty(), profile.variant())},
       {"launches", profile.launches()},
       {"base", profile.base()},
       {"candidate", profile.candidate()},
       {"functions", Json::List(profile.functions(), function_json)},
       {"warnings", Json::List(profile.warnings())}});
}

Json ProfilesJson(const v1::Report& report) {
  Json list = Json::List();
  for (const v1::Job& job : report.jobs()) {
    for (const v1::Profile& profile : job.profiles())
      list.Add(ProfileJson(job, profile));
  }
  return list;
}

std::string ProfileText(const v1::Profile& profile, size_t most, bool color) {
  TextTable table({">gain", ">base", ">candidate", "function", "in", ""});
  for (const Function* function : Shown(profile, most)) {
    const Tone tone = profile::Gain(*function) > 0 ? Tone::kBad : Tone::kGood;
    table.Add(Cells(profile, *function),
              profile::ExceedsSamplingNoise(profile, *function) ? tone
                                                                : Tone::kFaint);
  }
  std::string text = Totals(profile) + "\n";
  if (!table.empty()) absl::StrAppend(&text, "\n", table.Render(color, "  "));
  for (const std::string& warning : profile.warnings())
    absl::StrAppend(&text, "\nwarning: ", Printable(warning), "\n");
  return text;
}

std::string ProfileTitle(const v1::Job& job, const v1::Profile& profile) {
  return absl::StrCat(
      job.spec().name(), " on ", job.spec().target(),
      profile.variant().empty() ? "" : ", variant " + profile.variant());
}

std::string ProfilesHtml(const v1::Job& job) {
  constexpr size_t kNameCell = 3;
  std::string html;
  for (const v1::Profile& profile : job.profiles()) {
    const std::string title = ProfileTitle(job, profile);
    absl::StrAppend(&html, "<h3>", EscapeHtml(title), " (",
                    BatchName(profile.batch()), ")</h3>\n<p>", Totals(profile),
                    "</p>\n");
    HtmlTable table({"gain", "base", "candidate", "function", "in", ""});
    for (const Function* function : Shown(profile, kFunctionsOnPage)) {
      std::vector<HtmlCell> cells;
      for (const std::string& cell : Cells(profile, *function))
        cells.push_back(
            {cells.size() == kNameCell ? "name" : "", EscapeHtml(cell)});
      table.Add(cells);
    }
    html += table.Html();
    for (const std::string& warning : profile.warnings())
      html += Tag("p", "", ProseHtml(warning));
    absl::StrAppend(&html, "<div class=\"flames\">",
                    profile::DrawDifference(profile, title), "</div>\n");
  }
  return html;
}

}  // namespace samerig::report
