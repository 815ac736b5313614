#include "common/stats/paired.h"

#include <algorithm>
#include <cmath>

namespace samerig::stats {
namespace {

// Each product clips the differences to one of these sizes, in margins.
constexpr std::array kClips = {1.0, 2.0, 4.0, 8.0, 16.0};
// The sizes that the noise may have.
constexpr std::array kScales = {0.25, 0.5, 1.0, 2.0, 4.0, 8.0};
constexpr double kFarthest = 1000;
constexpr double kIntervalOdds = 10;
// Keeps squares and sums finite.
constexpr double kLargestDifference = 1e30;
constexpr double kLargestLog = 700;

double LogMeanExp(std::span<const double> logs) {
  const double top = std::ranges::max(logs);
  double sum = 0;
  for (const double log : logs) sum += std::exp(log - top);
  return top + std::log(sum / static_cast<double>(logs.size()));
}

// The log likelihood under Student's t with two degrees of freedom, averaged
// over kScales, up to a constant.
double LogLikelihood(std::span<const double> differences, double centre) {
  std::array<double, kScales.size()> logs = {};
  for (size_t i = 0; i < kScales.size(); ++i) {
    const double weight = 0.5 / (kScales[i] * kScales[i]);
    // One logarithm for many factors, as this is where the time goes.
    double product = 1;
    for (const double difference : differences) {
      product *= 1 + weight * (difference - centre) * (difference - centre);
      if (product < 1e200) continue;
      logs[i] -= 1.5 * std::log(product);
      product = 1;
    }
    logs[i] -= 1.5 * std::log(product) +
               static_cast<double>(differences.size()) * std::log(kScales[i]);
  }
  return LogMeanExp(logs);
}

// How far from `centre`, in `direction`, the likelihood has fallen by a factor
// of `odds`.
std::optional<double> Distance(std::span<const double> differences,
                               double centre, double direction, double odds,
                               double start) {
  const double most = LogLikelihood(differences, centre) - std::log(odds);
  const auto refuted = [&](double distance) {
    return LogLikelihood(differences, centre + direction * distance) <= most;
  };
  double near = 0;
  double far = start;
  while (!refuted(far)) {
    if (far > kFarthest) return std::nullopt;
    near = far;
    far *= 2;
  }
  for (int i = 0; i < 24; ++i) {
    const double half = (near + far) / 2;
    (refuted(half) ? far : near) = half;
  }
  return far;
}

}  // namespace

double Difference(double from, double to, double margin,
                  double absolute_margin) {
  if (from == to) return 0;
  if (absolute_margin <= 0 && from > 0 && to > 0) {
    return (std::log(to) - std::log(from)) / std::log1p(margin);
  }
  const double size = std::abs(from) / 2 + std::abs(to) / 2;
  return std::clamp((to - from) / std::max(absolute_margin, margin * size),
                    -kLargestDifference, kLargestDifference);
}

Wealth::Wealth(std::span<const double> bets, std::span<const double> logs)
    : bets_(bets), logs_(kClips.size() * bets.size()) {
  if (logs.size() == logs_.size()) std::ranges::copy(logs, logs_.begin());
}

void Wealth::Stake(double difference) {
  auto log = logs_.begin();
  for (const double clip : kClips) {
    const double share = std::clamp(difference / clip, -1.0, 1.0);
    for (const double bet : bets_) *log++ += std::log1p(bet * share);
  }
}

double Wealth::value() const {
  return std::exp(std::min(LogMeanExp(logs_), kLargestLog));
}

double Odds(std::span<const double> differences, double rival, double centre) {
  return std::exp(std::min(
      LogLikelihood(differences, centre) - LogLikelihood(differences, rival),
      kLargestLog));
}

std::optional<double> LeastRefuted(std::span<const double> differences,
                                   double odds, double start) {
  return Distance(differences, 0, +1, odds, start);
}

std::optional<Interval> LikelyCentres(std::span<const double> differences,
                                      double estimate) {
  const auto down = Distance(differences, estimate, -1, kIntervalOdds, 1);
  const auto up = Distance(differences, estimate, +1, kIntervalOdds, 1);
  if (!down || !up) return std::nullopt;
  return Interval{estimate - *down, estimate + *up};
}

int SeparationSize(double chance) {
  int size = 1;
  // `orders` is the number of ways to interleave `size` values of each side.
  for (double orders = 2; orders * chance < 1; ++size) {
    orders *= 2.0 * (2 * size + 1) / (size + 1);
  }
  return size;
}

}  // namespace samerig::stats
