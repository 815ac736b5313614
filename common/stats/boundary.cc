#include "common/stats/boundary.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "common/stats/planning.h"

namespace samerig::stats {
namespace {

// How many of the 70 orders of a block give each U.
constexpr std::array<int, kBlockDifferences + 1> kOrdersByU = {
    1, 1, 2, 3, 5, 5, 7, 7, 8, 7, 7, 5, 5, 3, 2, 1, 1};
constexpr double kOrders = 70;

// The most of a metric's share that its earliest look may take.
constexpr double kEarlyShare = 0.85;

}  // namespace

void NullDistribution::AddBlock() {
  std::vector<double> next(mass_.size() + kBlockDifferences);
  for (size_t u = 0; u < mass_.size(); ++u) {
    const double each = mass_[u] / kOrders;
    for (size_t more = 0; more <= kBlockDifferences; ++more) {
      next[u + more] += each * kOrdersByU[more];
    }
  }
  mass_ = std::move(next);
}

size_t NullDistribution::Critical(double p) const {
  size_t c = 0;
  for (double below = 0; c < mass_.size() && below + mass_[c] <= p; ++c) {
    below += mass_[c];
  }
  return c;
}

double NullDistribution::Remove(size_t c) {
  double removed = 0;
  for (size_t u = 0; u < c; ++u) removed += std::exchange(mass_[u], 0);
  return removed;
}

int FewestBlocksToFlag(double alpha) {
  int blocks = kMinBlocks;
  while (blocks <= kMaxBlocks && std::pow(kOrders, -blocks) > alpha / 2) {
    ++blocks;
  }
  return blocks;
}

std::vector<Ranks> Boundary(double alpha, int limit) {
  const double share = alpha / 2;
  const int first = FewestBlocksToFlag(alpha);
  const double separated = std::pow(kOrders, -first) * (1 + 1e-9);

  std::vector<Ranks> looks;
  NullDistribution all;
  // Without the outcomes that an earlier look has flagged, so that no false
  // alarm is paid for twice.
  NullDistribution unflagged;
  double left = share;
  for (int block = 1; block <= limit; ++block) {
    all.AddBlock();
    unflagged.AddBlock();
    Ranks ranks = {.interval = all.Critical(kIntervalTail)};
    if (block >= first) {
      double allowed = left / (limit - block + 1);
      if (block == first && separated <= kEarlyShare * share) {
        allowed = std::max(allowed, separated);
      }
      ranks.flag = unflagged.Critical(allowed);
      left -= unflagged.Remove(ranks.flag);
    }
    looks.push_back(ranks);
  }
  return looks;
}

}  // namespace samerig::stats
