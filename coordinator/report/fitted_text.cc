#include "coordinator/report/fitted_text.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <climits>

namespace samerig::report {

void FittedText::Section(std::string head, std::string foot, int rank) {
  const Order order = {rank, orders_.size()};
  if (rank != kNever) orders_.push_back(order);
  parts_.push_back({std::move(head), std::move(foot), order});
}

void FittedText::Row(std::string text, int rank) {
  orders_.emplace_back(rank, orders_.size());
  parts_.back().rows.push_back({std::move(text), orders_.back()});
}

std::string FittedText::Fit(
    size_t max_bytes, const std::function<std::string(size_t)>& notice) const {
  std::string whole = Write({INT_MAX, 0}, notice);
  if (whole.size() <= max_bytes) return whole;
  std::vector<Order> ends = orders_;
  std::ranges::sort(ends);
  const auto too_long = std::partition_point(
      ends.begin() + 1, ends.end(),
      [&](const Order& end) { return Write(end, notice).size() <= max_bytes; });
  return Write(*std::prev(too_long), notice);
}

std::string FittedText::Write(
    Order end, const std::function<std::string(size_t)>& notice) const {
  std::string text;
  size_t dropped = 0;
  for (const Part& part : parts_) {
    std::string rows;
    for (const Line& row : part.rows) {
      if (row.order < end) {
        rows += row.text;
      } else {
        ++dropped;
      }
    }
    if (!rows.empty() || (part.order.first != kNever && part.order < end)) {
      absl::StrAppend(&text, part.head, rows, part.foot);
    }
  }
  return dropped == 0 ? text : text + notice(dropped);
}

}  // namespace samerig::report
