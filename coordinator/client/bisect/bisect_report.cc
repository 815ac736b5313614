#include "coordinator/client/bisect/bisect_report.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <cmath>

#include "common/base/ids.h"
#include "common/base/text.h"
#include "coordinator/client/git/git.h"
#include "coordinator/report/display.h"
#include "coordinator/report/formats.h"

namespace samerig::cli {
namespace {

using bisect::Finding;

std::string Title(const std::string& commit) {
  const auto title = Git({"show", "--no-patch", "--format=%h %s", commit});
  return title.ok() && !title->empty() ? Printable(title->front()) : commit;
}

// Turns the logarithm in a MeasuredChange into a fraction, as in a result's
// `change`.
double ChangeOf(const BisectReport& bisect_report, double worse) {
  const bool higher = bisect_report.row.result->better() == v1::BETTER_HIGHER;
  return worse == 0 ? 0 : std::expm1(higher ? -worse : worse);
}

std::string Percent(const BisectReport& bisect_report, double worse) {
  return absl::StrFormat("%+.1f%%", 100 * ChangeOf(bisect_report, worse));
}

std::string Where(const BisectReport& bisect_report, const Finding& range) {
  if (range.is_one_commit()) return Title(bisect_report.commits[range.bad]);
  return absl::StrCat("the ", range.bad - range.good, " commits ",
                      ShortCommit(bisect_report.commits[range.good]), "..",
                      ShortCommit(bisect_report.commits[range.bad]));
}

Json RangeJson(const BisectReport& bisect_report, const Finding& range,
               int sign = 1) {
  return Json::Object(
      {{"good", bisect_report.commits[range.good]},
       {"bad", bisect_report.commits[range.bad]},
       {"change", ChangeOf(bisect_report, sign * range.reading.change)},
       {"batch", BatchName(range.reading.batch)}});
}

std::string DescribeRest(const BisectReport& bisect_report) {
  const bisect::Conclusion& conclusion = bisect_report.conclusion;
  std::string text;
  if (const auto& fall = conclusion.taken_back) {
    absl::StrAppend(&text, "Part of it, ",
                    Percent(bisect_report, -fall->reading.change),
                    ", was taken back by ", Where(bisect_report, *fall), "\n");
  }
  for (const auto& [rise, fall] : conclusion.reverted) {
    absl::StrAppend(&text, "Passed over, as it did not last: ",
                    Percent(bisect_report, rise.reading.change), " in ",
                    Where(bisect_report, rise), "\n  reverted by ",
                    Where(bisect_report, fall), "\n");
  }
  if (conclusion.unexplained == 0 && conclusion.others.empty()) return text;
  absl::StrAppend(
      &text, "The ends differ by ",
      Percent(bisect_report, bisect_report.ends.change), ", so ",
      Percent(bisect_report, conclusion.unexplained), " is still unexplained",
      conclusion.others.empty() ? "; no other range regressed by itself.\n"
                                : ":\n");
  for (const Finding& other : conclusion.others) {
    absl::StrAppend(&text, "  ", Percent(bisect_report, other.reading.change),
                    " in ", Where(bisect_report, other), "\n");
    if (other.is_one_commit()) continue;
    absl::StrAppend(&text, "    to search them, give --good ",
                    ShortCommit(bisect_report.commits[other.good]), " --bad ",
                    ShortCommit(bisect_report.commits[other.bad]), "\n");
  }
  return text;
}

}  // namespace

Json BisectReport::ToJson() const {
  const Finding& found = conclusion.found;
  const bool confirmed = found.reading.regressed;
  const std::span suspects(commits.data() + found.good + 1,
                           confirmed ? found.bad - found.good : 0);
  const auto range = [&](const Finding& other) {
    return RangeJson(*this, other);
  };
  const auto reversal = [&](const bisect::Reversal& pair) {
    Json json = range(pair.rise);
    json.Set("by", RangeJson(*this, pair.fall, -1));
    return json;
  };
  return Json::Object(
      {{"outcome",
        names_commit() ? "found" : (confirmed ? "range" : "unconfirmed")},
       {"commit", Json::If(names_commit(), commits[found.bad])},
       {"good", commits[found.good]},
       {"bad", commits[found.bad]},
       {"suspects", Json::List(suspects)},
       {"batch", BatchName(found.reading.batch)},
       {"result", report::ResultJson(row)},
       {"comparisons", comparisons},
       {"total", ChangeOf(*this, ends.change)},
       {"unexplained", ChangeOf(*this, conclusion.unexplained)},
       {"unexplained_in", Json::List(conclusion.others, range)},
       {"taken_back", conclusion.taken_back
                          ? RangeJson(*this, *conclusion.taken_back, -1)
                          : Json()},
       {"reverted", Json::List(conclusion.reverted, reversal)}});
}

std::string BisectReport::ToText() const {
  const Finding& found = conclusion.found;
  std::string text;
  if (names_commit()) {
    text = absl::StrCat("The first bad commit is ", commits[found.bad], "\n  ",
                        Title(commits[found.bad]), "\n");
  } else {
    text = absl::StrCat(
        found.reading.regressed
            ? absl::StrCat("No single commit could be confirmed. The "
                           "regression is within ",
                           Count(found.bad - found.good, "commit"))
            : "The bad commit did not regress against the good one, so there "
              "is nothing to bisect",
        ":\n  good ", Title(commits[found.good]), "\n  bad  ",
        Title(commits[found.bad]), "\n");
  }
  const v1::Result& result = *row.result;
  return absl::StrCat(
      text,
      Printable(absl::StrCat(result.benchmark(), " ", result.metric(), ": ",
                             report::OneLine(result), ", ",
                             report::VerdictText(result),
                             names_commit() ? " against its parent" : "",
                             " in ", BatchName(found.reading.batch), ", after ",
                             Count(comparisons, "comparison"))),
      "\n", DescribeRest(*this));
}

}  // namespace samerig::cli
