#include "coordinator/report/plots.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "common/stats/units.h"
#include "coordinator/report/display.h"

namespace samerig::report {
namespace {

constexpr double kIntervalWidth = 300;

// The launch plots' regions, in pixels.
constexpr double kTop = 14;
constexpr double kBottom = 164;
constexpr double kHeight = kBottom + 28;
constexpr double kSpine = 100;
constexpr double kLongestBar = 84;
constexpr size_t kBins = 15;

double IntervalX(double change, double reach) {
  return kIntervalWidth / 2 +
         std::clamp(change / reach, -1.0, 1.0) * (kIntervalWidth / 2 - 6);
}

std::string Line(const char* style, double x1, double y1, double x2,
                 double y2) {
  return absl::StrFormat(R"(<path class="%s" d="M%.1f %.1fL%.1f %.1f"/>)",
                         style, x1, y1, x2, y2);
}

std::string Box(const char* style, double x, double y, double width,
                double height) {
  return absl::StrFormat(
      R"(<rect class="%s" x="%.1f" y="%.1f" width="%.1f" height="%.1f"/>)",
      style, x, y, width, height);
}

std::string Dot(const char* style, double x, double y) {
  return absl::StrFormat(R"(<circle class="%s" cx="%.1f" cy="%.1f" r="3.5"/>)",
                         style, x, y);
}

std::string Text(const char* anchor, double x, double y,
                 const std::string& text) {
  return absl::StrFormat(
      R"(<text x="%.1f" y="%.1f" text-anchor="%s">%s</text>)", x, y, anchor,
      EscapeHtml(text));
}

std::string Svg(double width, double height, const std::string& description,
                const std::string& body) {
  return absl::StrFormat(
      R"(<svg role="img" aria-label="%s" width="%g" height="%g" viewBox="0 0 %g %g">%s</svg>)",
      EscapeHtml(description), width, height, width, height, body);
}

// The plot of launches stretches to the page's width, so these two functions
// give x as a percentage.
std::string HorizontalLine(const char* style, double y) {
  return absl::StrFormat(R"(<line class="%s" x2="100%%" y1="%.1f" y2="%.1f"/>)",
                         style, y, y);
}

std::string Mark(bool base, double percent, double y) {
  return absl::StrFormat(
      R"(<svg x="%.2f%%" y="%.1f">%s</svg>)", percent, y,
      base ? Dot("base", 0, 0) : Box("candidate", -3.5, -3.5, 7, 7));
}

struct Launch {
  bool base;
  double value;
};

// A result holds each side's values in order, and the blocks say how the sides
// took turns.
std::vector<Launch> InTimeOrder(const Row& row) {
  const std::array sides = {&row.result->candidate().values(),
                            &row.result->base().values()};
  std::array next = {0, 0};
  std::vector<Launch> launches;
  const auto take = [&](bool base) {
    const size_t side = base ? 1 : 0;
    if (next[side] < sides[side]->size())
      launches.push_back({base, sides[side]->Get(next[side]++)});
  };
  for (const v1::Block& block : row.job->blocks()) {
    if (!BlockCountsFor(block, *row.result)) continue;
    for (const v1::Launch& launch : block.launches()) {
      if (LaunchBelongsTo(launch, *row.result))
        take(launch.side() == v1::SIDE_BASE);
    }
  }
  while (next[1] < sides[1]->size()) take(true);
  while (next[0] < sides[0]->size()) take(false);
  return launches;
}

// Draws two histograms back to back on one vertical axis, with the base on the
// left and the candidate on the right.
std::string Histograms(const std::vector<Launch>& launches, double least,
                       double span) {
  std::array<std::array<int, kBins>, 2> counts = {};
  int most = 1;
  for (const Launch& launch : launches) {
    const size_t bin = std::min(
        kBins - 1, static_cast<size_t>((launch.value - least) / span * kBins));
    most = std::max(most, ++counts[launch.base ? 1 : 0][bin]);
  }
  constexpr double kBar = (kBottom - kTop) / kBins;
  std::string svg = Line("axis", kSpine, kTop, kSpine, kBottom);
  for (size_t bin = 0; bin < kBins; ++bin) {
    const double y = kBottom - kBar * static_cast<double>(bin + 1);
    const double base = kLongestBar * counts[1][bin] / most;
    const double candidate = kLongestBar * counts[0][bin] / most;
    if (base > 0) svg += Box("base", kSpine - 2 - base, y + 1, base, kBar - 2);
    if (candidate > 0)
      svg += Box("candidate", kSpine + 2, y + 1, candidate, kBar - 2);
  }
  return absl::StrCat(svg, Text("end", kSpine - 6, kBottom + 20, "○ base"),
                      Text("start", kSpine + 6, kBottom + 20, "■ candidate"));
}

}  // namespace

double IntervalAxisLimit(const std::vector<Row>& rows) {
  double reach = 0.01;
  for (const Row& row : rows) {
    const v1::Result& result = *row.result;
    if (!result.has_change()) continue;
    reach = std::max({reach, 1.5 * result.margin(), std::abs(result.change()),
                      std::abs(result.low()), std::abs(result.high())});
  }
  for (const double round : {0.02, 0.05, 0.1, 0.2, 0.3, 0.5}) {
    if (reach <= round) return round;
  }
  return 1;
}

std::string IntervalAxis(double reach) {
  return Svg(
      kIntervalWidth, 16, "change",
      absl::StrCat(Text("start", 0, 12, absl::StrFormat("-%g%%", 100 * reach)),
                   Text("middle", kIntervalWidth / 2, 12, "0"),
                   Text("end", kIntervalWidth, 12,
                        absl::StrFormat("+%g%%", 100 * reach))));
}

std::string IntervalPlot(const v1::Result& result, double reach) {
  if (!result.has_change()) return "";
  const auto x = [&](double change) { return IntervalX(change, reach); };
  std::string svg = Box("margin", x(-result.margin()), 0,
                        x(result.margin()) - x(-result.margin()), 22) +
                    Line("axis", x(0), 0, x(0), 22);
  if (result.has_low())
    svg += Line("interval", x(result.low()), 11, x(result.high()), 11);
  // A change beyond the axis is drawn as an arrow at its edge.
  svg += std::abs(result.change()) <= reach
             ? Dot("estimate", x(result.change()), 11)
             : absl::StrFormat(
                   R"(<path class="estimate" d="M%.1f 11l%d -5v10z"/>)",
                   x(result.change()), result.change() > 0 ? -10 : 10);
  return Svg(kIntervalWidth, 22,
             absl::StrCat(ChangeText(result), " ", Interval(result)), svg);
}

std::string LaunchPlot(const Row& row) {
  const v1::Result& result = *row.result;
  const std::vector<Launch> launches = InTimeOrder(row);
  if (launches.empty()) return "";
  const auto [low, high] = std::ranges::minmax(launches, {}, &Launch::value);
  // If all values are equal, pad the range so that they sit in the middle.
  const double pad =
      high.value > low.value ? 0 : std::max(std::abs(low.value) / 100, 1e-9);
  const double least = low.value - pad;
  const double span = high.value + pad - least;
  if (!std::isfinite(span)) return "";
  const auto y = [&](double value) {
    return kBottom - 5 - (value - least) / span * (kBottom - kTop - 10);
  };

  std::string svg;
  for (const double value : {least, least + span / 2, least + span}) {
    absl::StrAppend(&svg, HorizontalLine("grid", y(value)),
                    Text("end", -8, y(value) + 4,
                         stats::FormatValue(value, result.unit(), high.value)));
  }
  for (const auto& [side, style] :
       {std::pair(&result.base(), "median base"),
        {&result.candidate(), "median candidate"}}) {
    if (!side->values().empty())
      svg += HorizontalLine(style, y(side->median()));
  }
  const double step = 100 / static_cast<double>(launches.size());
  for (size_t i = 0; i < launches.size(); ++i) {
    svg += Mark(launches[i].base, step * (static_cast<double>(i) + 0.5),
                y(launches[i].value));
  }
  svg += Text("start", 0, kBottom + 20, "launches in order, and medians");
  return absl::StrFormat(
      R"(<div class="plots"><svg role="img" aria-label="%s" height="%g">%s</svg>%s</div>)",
      EscapeHtml(absl::StrCat(launches.size(), " launches: ", OneLine(result))),
      kHeight, svg,
      Svg(2 * kSpine, kHeight, "each side's distribution",
          Histograms(launches, least, span)));
}

}  // namespace samerig::report
