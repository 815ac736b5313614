#include "coordinator/report/regression_formats.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <cmath>
#include <map>

#include "common/base/ids.h"
#include "common/base/quantity.h"
#include "common/base/regression_name.h"
#include "common/base/text.h"
#include "common/stats/units.h"
#include "coordinator/report/names.h"

namespace samerig::report {
namespace {

using v1::Regression;

constexpr size_t kCommitDigits = 12;
// The most regressions, or moved baselines, that the notes list by name.
constexpr size_t kMostNamed = 10;
// A regression's latest change is mentioned only if it differs from the first
// by more than this.
constexpr double kNoticeable = 0.02;

Json CommitJson(const v1::Source& build) {
  return Json::If(!build.commit().empty(), build.commit());
}

Json BatchJson(uint64_t batch) {
  return Json::If(batch != 0, BatchName(batch));
}

// Names a run by its commit, or else by its batch.
std::string NameOf(const v1::BranchBuild& run) {
  const std::string& commit = run.build().commit();
  if (!commit.empty()) return commit.substr(0, kCommitDigits);
  return run.batch() != 0 ? BatchName(run.batch()) : "its base";
}

std::string NameOf(const v1::SeriesName& series) {
  return absl::StrCat(series.benchmark(), " (", series.metric(), ", ",
                      series.target(), ")");
}

bool HasMoved(const Regression& regression) {
  return regression.has_change() && regression.has_latest_change() &&
         std::abs((1 + regression.latest_change()) / (1 + regression.change()) -
                  1) > kNoticeable;
}

std::string ChangeText(const Regression& regression) {
  std::vector<std::string> parts;
  if (regression.has_change()) {
    parts.push_back(stats::FormatChange(regression.change()));
  }
  if (HasMoved(regression)) {
    parts.push_back("now " + stats::FormatChange(regression.latest_change()));
  }
  if (regression.missing()) parts.emplace_back("missing");
  return parts.empty() ? "worse than 0" : absl::StrJoin(parts, ", ");
}

std::string NoteOn(const Regression& regression, uint64_t batch) {
  const std::string id = RegressionName(regression.id());
  const std::string what = absl::StrCat(id, ", ", NameOf(regression.series()),
                                        ": ", ChangeText(regression),
                                        " between ", NameOf(regression.good()),
                                        " and ", NameOf(regression.bad()));
  if (regression.state() == Regression::STATE_OPEN) {
    return absl::StrCat("Open on ", regression.series().branch(), ": ", what);
  }
  if (regression.fixed().batch() == batch) return "Fixed by this run: " + what;
  if (regression.has_fixed()) {
    return absl::StrCat("Fixed later, in ", NameOf(regression.fixed()), ": ",
                        what);
  }
  return absl::StrCat(regression.state() == Regression::STATE_ACCEPTED
                          ? "Accepted since by " + regression.accepted_by()
                          : "Closed since",
                      ": ", what, "; ", regression.reason());
}

std::string WhyMoved(v1::BaselineMove::Cause cause) {
  if (cause == v1::BaselineMove::CAUSE_IMPROVED) {
    return "this build, which is faster";
  }
  return cause == v1::BaselineMove::CAUSE_GIVEN
             ? "the base that its regression was confirmed against"
             : "a newer build, as the old one can no longer run it";
}

void AddMoves(const v1::Report& report, std::vector<std::string>& notes) {
  std::map<v1::BaselineMove::Cause, std::vector<std::string>> moved;
  for (const v1::BaselineMove& move : report.moves()) {
    moved[move.cause()].push_back(NameOf(move.series()));
  }
  for (auto& [cause, names] : moved) {
    if (const size_t count = names.size(); count > kMostNamed) {
      names.resize(kMostNamed);
      names.push_back(absl::StrCat("and ", count - kMostNamed, " more"));
    }
    notes.push_back(absl::StrCat("The baseline of ", absl::StrJoin(names, ", "),
                                 " has moved to ", WhyMoved(cause)));
  }
}

}  // namespace

Json RegressionJson(const Regression& regression) {
  const v1::SeriesName& series = regression.series();
  return Json::Object(
      {{"id", RegressionName(regression.id())},
       {"state", Word(regression.state())},
       {"benchmark", series.benchmark()},
       {"metric", series.metric()},
       {"target", series.target()},
       {"branch", series.branch()},
       {"change", Json::If(regression.has_change(), regression.change())},
       {"good", CommitJson(regression.good().build())},
       {"bad", CommitJson(regression.bad().build())},
       {"batch", BatchJson(regression.batch())},
       {"reason", Json::If(!regression.reason().empty(), regression.reason())},
       {"project", series.project()},
       {"suite", series.suite()},
       {"device_model", series.device_model()},
       {"latest_change",
        Json::If(regression.has_latest_change(), regression.latest_change())},
       {"missing", regression.missing()},
       {"fixed", CommitJson(regression.fixed().build())},
       {"accepted_by",
        Json::If(!regression.accepted_by().empty(), regression.accepted_by())},
       {"opened", Json::Time(regression.opened_ms())},
       {"closed", Json::Time(regression.closed_ms())}});
}

Json MoveJson(const v1::BaselineMove& move) {
  return Json::Object({{"benchmark", move.series().benchmark()},
                       {"metric", move.series().metric()},
                       {"target", move.series().target()},
                       {"cause", Word(move.cause())},
                       {"from", CommitJson(move.former())},
                       {"to", CommitJson(move.build())}});
}

TextTable RegressionTable(const v1::ListRegressionsResponse& list) {
  TextTable table({"id", "state", "since", "branch", "suite", "benchmark",
                   "metric", "target", ">change", "good", "bad", "batch", ""});
  for (const Regression& regression : list.regressions()) {
    const v1::SeriesName& series = regression.series();
    const bool open = regression.state() == Regression::STATE_OPEN;
    table.Add(
        {RegressionName(regression.id()), Word(regression.state()),
         FormatTime(open ? regression.opened_ms() : regression.closed_ms())
             .substr(0, 10),
         series.branch(), series.suite(), series.benchmark(), series.metric(),
         series.target(), ChangeText(regression), NameOf(regression.good()),
         NameOf(regression.bad()), BatchName(regression.batch()),
         regression.has_fixed() ? "by " + NameOf(regression.fixed())
                                : regression.reason()},
        open ? Tone::kBad : Tone::kPlain);
  }
  return table;
}

std::string AcceptanceText(const Regression& regression) {
  const std::string start =
      absl::StrCat(RegressionName(regression.id()),
                   " is accepted: ", NameOf(regression.series()));
  if (regression.missing()) return start + " is no longer expected.";
  std::string text = absl::StrCat(start, " is now held to ",
                                  NameOf(regression.confirmed()), ".");
  if (HasMoved(regression) &&
      std::abs(regression.latest_change()) > std::abs(regression.change())) {
    absl::StrAppend(&text, " That is ",
                    stats::FormatChange(regression.change()), " of the ",
                    stats::FormatChange(regression.latest_change()),
                    " that it has come to, so the next run opens a regression "
                    "for the rest.");
  }
  return text;
}

std::vector<std::string> BranchNotes(const v1::Report& report) {
  std::vector<std::string> notes;
  const v1::Batch& batch = report.batch();
  if (batch.has_excluded()) {
    notes.push_back("This batch is excluded from history: " + batch.excluded());
  }
  std::string open;
  for (const Regression& regression : report.regressions()) {
    if (regression.state() == Regression::STATE_OPEN && open.empty()) {
      open = RegressionName(regression.id());
    }
    if (notes.size() < kMostNamed) {
      notes.push_back(NoteOn(regression, batch.id()));
    } else if (notes.size() == kMostNamed) {
      notes.emplace_back("`samerig regressions --all` lists the rest");
    }
  }
  if (!open.empty()) {
    notes.push_back(absl::StrCat(
        "Every run of ", batch.spec().branch(),
        " exits 1 until one with --against ", ShellQuote(batch.spec().branch()),
        " shows it fixed, or until `samerig accept ", open, " --reason TEXT`"));
  }
  AddMoves(report, notes);
  return notes;
}

}  // namespace samerig::report
