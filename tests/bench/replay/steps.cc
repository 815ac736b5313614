#include <absl/strings/str_format.h>

#include <algorithm>
#include <ctime>

#include "common/stats/change_points.h"
#include "common/stats/shuffle.h"
#include "tests/bench/replay/drive.h"
#include "tests/bench/replay/sections.h"

namespace samerig::replay {
namespace {

constexpr size_t kRuns = 200;

// A change point counts as finding a step if it is within two runs of it.
bool Near(size_t index, const std::vector<size_t>& others) {
  return std::any_of(others.begin(), others.end(), [&](size_t other) {
    return other + 2 >= index && index + 2 >= other;
  });
}

}  // namespace

bool ReplayChangePoints(const Noise& noise, int histories) {
  stats::Random random(1);
  Mean false_points;
  Mean precision;
  Mean recall;
  std::clock_t ticks = 0;
  for (int i = 0; i < histories; ++i) {
    Trace values = noise.go[random() % noise.go.size()];
    stats::Shuffle(values, random);
    values.resize(std::min(values.size(), kRuns));
    false_points.Count(!stats::FindChangePoints(values).empty());

    // A step of 2% to 10% in each half, either way.
    const size_t half = values.size() / 2;
    std::vector<size_t> steps;
    for (size_t start : {size_t{0}, half}) {
      steps.push_back(start + 5 + random() % (half - 10));
      const double size = static_cast<double>(2 + random() % 9) / 100;
      const double factor = random() % 2 == 0 ? 1 + size : 1 - size;
      for (size_t k = steps.back(); k < values.size(); ++k) values[k] *= factor;
    }
    ticks -= std::clock();
    const auto points = stats::FindChangePoints(values);
    ticks += std::clock();
    std::vector<size_t> found;
    for (const stats::ChangePoint& point : points) {
      found.push_back(point.index);
      precision.Count(Near(point.index, steps));
    }
    for (size_t step : steps) recall.Count(Near(step, found));
  }
  absl::PrintF(
      "\nChange points: %d histories of %d runs with two steps took "
      "%.2f CPU seconds\n",
      histories, kRuns, static_cast<double>(ticks) / CLOCKS_PER_SEC);
  return std::min({
      AtMost("% of flat histories with a point", false_points.value(), 5),
      AtLeast("% of points that are real", precision.value(), 90),
      AtLeast("% of steps found", recall.value(), 90),
  });
}

}  // namespace samerig::replay
