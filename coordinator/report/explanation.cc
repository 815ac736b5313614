#include "coordinator/report/explanation.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "common/base/ids.h"
#include "common/base/text.h"
#include "common/judge/planning.h"
#include "common/stats/summary.h"
#include "common/stats/units.h"
#include "coordinator/report/display.h"
#include "coordinator/report/formats.h"
#include "coordinator/report/names.h"
#include "coordinator/report/text_table.h"

namespace samerig::report {
namespace {

constexpr size_t kBins = 48;

// Returns the launch's value in the result's unit. A block keeps the label as
// it was printed, so if an alias has renamed it, use the launch's only sample
// of that metric.
std::optional<double> ValueOf(const v1::Launch& launch,
                              const v1::Result& result) {
  const v1::Sample* found = nullptr;
  int of_metric = 0;
  for (const v1::Sample& sample : launch.samples()) {
    if (sample.metric() != result.metric()) continue;
    found = &sample;
    of_metric = sample.benchmark() == result.benchmark() ? 1 : of_metric + 1;
    if (sample.benchmark() == result.benchmark()) break;
  }
  if (of_metric != 1) return std::nullopt;
  const auto value =
      stats::ConvertUnit(found->value(), found->unit(), result.unit());
  return value.ok() ? std::optional(*value) : std::nullopt;
}

std::optional<int> BlocksToSettle(const Row& row) {
  return judge::BlocksToSettle(*row.result, row.job->outcome().method());
}

std::string Why(const Row& row) {
  const v1::Result& result = *row.result;
  const v1::Method& method = row.job->outcome().method();
  if (!result.reason().empty()) return result.reason();
  const std::string margin = absl::StrCat(
      "the margin of ", stats::FormatNumber(100 * result.margin()), "%");
  // Results stored by method 1 have no count of pairs, only of blocks.
  const std::string blocks =
      result.pairs() == 0
          ? Count(result.blocks(), "block")
          : Count(result.pairs(), result.fresh() ? "fresh pair" : "pair");
  switch (result.verdict()) {
    case v1::VERDICT_REGRESSED:
    case v1::VERDICT_IMPROVED:
      return absl::StrFormat(
          "after %s the sides were further apart than chance allows (this "
          "metric's share of false alarms is %s%%), "
          "and the change reaches %s",
          blocks,
          stats::FormatNumber(100 * method.alpha() /
                              std::max(1U, method.gating_metrics())),
          margin);
    case v1::VERDICT_UNCHANGED:
      return result.screened()
                 ? "it is within the usual range of its history, so no base "
                   "was run"
                 : absl::StrCat("after ", blocks,
                                " no change was far likelier than one past ",
                                margin);
    case v1::VERDICT_NEW:
      return result.base_failed() ? "the base failed three times of three"
                                  : "only the candidate gave this result";
    default:
      return result.gates()
                 ? "one side was measured, so there was nothing to test"
                 : "it does not gate, so it was not tested";
  }
}

std::string Remedy(const Row& row, const v1::Batch& batch) {
  if (row.result->verdict() != v1::VERDICT_INCONCLUSIVE) return "";
  // Blame a disturbance only if the last block had one. An earlier disturbed
  // block was repeated, and cost the test nothing.
  const auto& ran = row.job->blocks();
  if (!ran.empty() && !ran.rbegin()->disturbed().empty()) {
    return absl::StrCat("To settle it: end the disturbance (`samerig doctor ",
                        row.job->machine(), "`), then `samerig rerun ",
                        BatchName(batch.id()), " --inconclusive`.\n");
  }
  if (const auto blocks = BlocksToSettle(row)) {
    return absl::StrCat("To settle it: about ", Count(*blocks, "block"),
                        " would do, as in `samerig rerun ",
                        BatchName(batch.id()), " --inconclusive --max-blocks ",
                        *blocks, "`.\n");
  }
  return absl::StrCat(
      "To settle it: more blocks will hardly do at this noise. Quieten the "
      "machine (`samerig doctor ",
      row.job->machine(), "`), gate on cpu_time, or widen the margin.\n");
}

// Both histograms on one axis.
std::string Distributions(const v1::Result& result, bool color) {
  static constexpr std::array kBars = {" ", "▁", "▂", "▃", "▄",
                                       "▅", "▆", "▇", "█"};
  std::vector<double> all(result.base().values().begin(),
                          result.base().values().end());
  all.insert(all.end(), result.candidate().values().begin(),
             result.candidate().values().end());
  if (all.empty()) return "";
  const auto [least, most] = std::ranges::minmax(all);
  const double span = most - least;
  TextTable table({"", "", ">median", ">noise", ">launches"});
  for (const auto& [name, side] : {std::pair("base", &result.base()),
                                   {"candidate", &result.candidate()}}) {
    if (side->values().empty()) continue;
    std::array<int, kBins> counts = {};
    for (const double value : side->values()) {
      ++counts[span > 0 && std::isfinite(span)
                   ? std::min(kBins - 1, static_cast<size_t>((value - least) /
                                                             span * kBins))
                   : kBins / 2];
    }
    const int tallest = std::ranges::max(counts);
    std::string bars = "│";
    for (const int count : counts)
      bars += kBars[(8 * count + tallest - 1) / tallest];
    const double noise = stats::RobustNoise(stats::Span(side->values()));
    table.Add({name, bars + "│", MedianText(result, *side),
               absl::StrFormat("%.2f%%", 100 * noise),
               absl::StrCat(side->values_size())});
  }
  const std::string left = stats::FormatValue(least, result.unit(), most);
  const std::string right = stats::FormatValue(most, result.unit(), most);
  const size_t ends = DisplayWidth(left) + DisplayWidth(right);
  table.Add({"", left + std::string(ends < kBins ? kBins + 2 - ends : 1, ' ') +
                     right},
            Tone::kFaint);
  return table.Render(color, "  ");
}

std::string Launches(const Row& row, bool color) {
  const v1::Result& result = *row.result;
  const std::string unit =
      stats::ReadableUnit(result.candidate().median(), result.unit());
  const double scale = stats::ConvertUnit(1, result.unit(), unit).value_or(1);
  TextTable table({"", "", ""});
  int counted = 0;
  for (const v1::Block& block : row.job->blocks()) {
    std::vector<std::string> launches;
    for (const v1::Launch& launch : block.launches()) {
      if (!LaunchBelongsTo(launch, result)) continue;
      const auto value = ValueOf(launch, result);
      launches.push_back(
          absl::StrCat(launch.side() == v1::SIDE_BASE ? "b " : "c ",
                       value ? stats::FormatNumber(*value * scale) : "-"));
    }
    const std::string line = absl::StrJoin(launches, "  ");
    if (!block.disturbed().empty()) {
      table.Add({"disturbed", line, "not counted: " + block.disturbed()},
                Tone::kWarning);
    } else if (block.kind() != v1::Block::KIND_UNSPECIFIED) {
      const bool warmup = block.kind() == v1::Block::KIND_WARMUP;
      const bool alone = block.kind() == v1::Block::KIND_ONE_SIDED;
      table.Add({warmup  ? "warm-up"
                 : alone ? "alone"
                         : "shuffled",
                 line},
                warmup ? Tone::kFaint : Tone::kPlain);
    } else if (!BlockCountsFor(block, result)) {
      table.Add({"pair", line, "not counted: its state was not fresh"},
                Tone::kFaint);
    } else {
      const bool late = counted >= result.base().values_size();
      counted += static_cast<int>(launches.size()) / 2;
      table.Add({launches.size() > 2 ? "block"
                 : block.fresh()     ? "fresh pair"
                                     : "pair",
                 line, late ? "after the verdict" : ""},
                late ? Tone::kFaint : Tone::kPlain);
    }
  }
  return absl::StrCat("Launches in order (b is the base, c the candidate",
                      unit.empty() ? "" : "; in ", Printable(unit), ")\n",
                      table.Render(color, "  "));
}

}  // namespace

std::string ExplainResult(const Row& row, const v1::Batch& batch, bool color) {
  const v1::Result& result = *row.result;
  std::string text = absl::StrCat(
      Paint(Printable(absl::StrCat(LabelText(result), " ", result.metric(),
                                   ": ", VerdictText(result))),
            Tone::kStrong, color),
      "\n",
      Indent(absl::StrCat(OneLine(result),
                          RuledOutText(result).empty() ? "" : "; rules out ",
                          RuledOutText(result), "\ntarget ",
                          row.job->spec().target(), " on ", row.job->machine(),
                          " (", absl::StrJoin(row.job->devices(), ", "), ")\n",
                          Why(row)),
             "  "));
  for (const std::string& warning : result.warnings())
    text += Indent("warning: " + warning, "  ");
  const std::string remedy = Remedy(row, batch);
  return absl::StrCat(text, "\n", Distributions(result, color), "\n",
                      Launches(row, color), remedy.empty() ? "" : "\n", remedy);
}

Json ExplainResultJson(const Row& row) {
  Json launches = Json::List();
  for (const v1::Block& block : row.job->blocks()) {
    for (const v1::Launch& launch : block.launches()) {
      if (!LaunchBelongsTo(launch, *row.result)) continue;
      launches.Add(
          Json::Object({{"index", launch.index()},
                        {"side", Word(launch.side())},
                        {"value", ValueOf(launch, *row.result)},
                        {"kind", block.kind() == v1::Block::KIND_UNSPECIFIED
                                     ? "paired"
                                     : Word(block.kind())},
                        {"disturbed", Json::If(!block.disturbed().empty(),
                                               block.disturbed())}}));
    }
  }
  Json json = ResultJson(row);
  json.Set("why", Why(row));
  json.Set("blocks_to_settle", BlocksToSettle(row));
  json.Set("launches", std::move(launches));
  return json;
}

}  // namespace samerig::report
