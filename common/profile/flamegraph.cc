#include "common/profile/flamegraph.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "common/base/text.h"
#include "common/profile/difference.h"
#include "common/stats/units.h"

namespace samerig::profile {
namespace {

using Frame = v1::Profile::Frame;

// In pixels.
constexpr double kWidth = 1200;
constexpr double kLetterWidth = 7.3;
constexpr int kRowHeight = 17;
constexpr int kTitleHeight = 34;

std::string Xml(absl::string_view text) {
  return absl::StrReplaceAll(Printable(text),
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

struct FrameStyle {
  std::string figures;
  std::string color;
};

std::string Draw(const v1::Profile& profile, absl::string_view title,
                 const std::function<FrameStyle(const Frame&)>& style_of) {
  // Where the next box of each row starts.
  std::vector<double> starts = {0};
  size_t rows = 0;
  for (const Frame& frame : profile.frames())
    rows = std::max<size_t>(rows, frame.depth() + 1);
  rows = std::min<size_t>(rows, profile.frames_size());
  const size_t height = kTitleHeight + rows * kRowHeight;
  std::string boxes;
  for (const Frame& frame : profile.frames()) {
    if (frame.depth() >= starts.size() || profile.candidate() <= 0) continue;
    starts.resize(frame.depth() + 1);
    const double start = starts.back();
    const double width = kWidth * frame.candidate() / profile.candidate();
    starts.back() += width;
    starts.push_back(start);
    const std::string name = Xml(frame.name());
    const FrameStyle style = style_of(frame);
    // A nested <svg> clips the name to its box.
    absl::StrAppendFormat(
        &boxes,
        R"(<svg x="%.1f" y="%d" width="%.1f" height="%d">)"
        R"svg(<title>%s (%s)</title>)svg"
        R"(<rect width="100%%" height="100%%" stroke="white" fill="%s"/>)"
        R"(<text x="3" y="12">%s</text></svg>)"
        "\n",
        start, height - (frame.depth() + 1) * kRowHeight, width, kRowHeight,
        name, style.figures, style.color, width > 3 * kLetterWidth ? name : "");
  }
  return absl::StrFormat(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%d" )"
      R"(viewBox="0 0 %.0f %d" font-family="monospace" font-size="12" fill="black">)"
      R"(<rect width="100%%" height="100%%" fill="white"/>)"
      R"(<text x="3" y="20" font-size="15">%s</text>)"
      "\n%s</svg>\n",
      kWidth, height, kWidth, height, Xml(title), boxes);
}

}  // namespace

std::string DrawFlamegraph(const Stacks& stacks, absl::string_view title) {
  const v1::Profile profile = CompareStacks({}, stacks, 1);
  return Draw(
      profile, absl::StrCat(title, ": ", Count(stacks.Total(), "sample")),
      [&](const Frame& frame) {
        return FrameStyle{
            absl::StrFormat("%.0f samples, %.2f%%", frame.candidate(),
                            100 * frame.candidate() / profile.candidate()),
            absl::StrFormat("hsl(%d,85%%,65%%)",
                            std::hash<std::string>()(frame.name()) % 55)};
      });
}

std::string DrawDifference(const v1::Profile& profile,
                           absl::string_view title) {
  // The scale is at least a tenth of the total, so that noise between equal
  // sides stays pale.
  double largest = 0.1 * profile.candidate();
  for (const Frame& frame : profile.frames())
    largest = std::max(largest, std::abs(frame.candidate() - frame.base()));
  return Draw(
      profile, absl::StrCat(title, ": red got slower, blue faster"),
      [&](const Frame& frame) {
        const double share = (frame.candidate() - frame.base()) / largest;
        return FrameStyle{
            absl::StrCat(stats::FormatValue(frame.base(), "s"), " to ",
                         stats::FormatValue(frame.candidate(), "s"), ", ",
                         GainText(frame.base(), frame.candidate())),
            absl::StrFormat("hsl(%d,%.0f%%,%.0f%%)", share > 0 ? 0 : 215,
                            90 * std::sqrt(std::abs(share)),
                            90 - 25 * std::abs(share))};
      });
}

}  // namespace samerig::profile
