// The mathematics of paired measurements. A pair gives one difference, counted
// in margins. docs/method.md gives the formulas.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

namespace samerig::stats {

// How far `to` is above `from`, in margins: by their ratio or, where one is not
// positive or there is an absolute margin, by their difference. Swapping them
// flips the sign. `margin` is above 0, and the result is finite.
double Difference(double from, double to, double margin,
                  double absolute_margin = 0);

// Evidence that differences lean above 0: the mean of several running products,
// each a bet on the next difference. If each sign is a fair coin's, the chance
// that it ever reaches k is at most 1 / k.
class Wealth {
 public:
  // The fractions that the products bet. Large ones suit a single result, and
  // small ones the pooled pairs of a group.
  static constexpr std::array kBoldBets = {0.4, 1.0};
  static constexpr std::array kSmallBets = {0.05, 0.1, 0.2, 0.4};

  // Resumes from `logs`, which logs() returned for the same `bets`. With `logs`
  // of any other size, it starts afresh.
  explicit Wealth(std::span<const double> bets = kBoldBets,
                  std::span<const double> logs = {});

  // Updates each product with the outcome of its bet on `difference`.
  void Stake(double difference);
  bool Reaches(double bar) const { return value() >= bar; }
  double value() const;
  // The logarithm of each running product.
  const std::vector<double>& logs() const { return logs_; }

 private:
  std::span<const double> bets_;
  std::vector<double> logs_;
};

// How many times likelier `differences` are if their centre is `centre` than if
// it is `rival`, under heavy-tailed noise of unknown size.
double Odds(std::span<const double> differences, double rival,
            double centre = 0);

// The smallest centre above 0 that is `odds` times less likely than a centre of
// 0. The search begins at `start`. None if it is past 1,000 margins.
std::optional<double> LeastRefuted(std::span<const double> differences,
                                   double odds, double start);

struct Interval {
  double low = 0;
  double high = 0;
};

// The centres that are at least a tenth as likely as `estimate`. None if they
// reach past 1,000 margins.
std::optional<Interval> LikelyCentres(std::span<const double> differences,
                                      double estimate);

// The fewest values per side for which a random shuffle puts all of one given
// side above the other with a probability of at most `chance`.
int SeparationSize(double chance);

}  // namespace samerig::stats
