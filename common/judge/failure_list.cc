#include "common/judge/failure_list.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace samerig::judge {
namespace {

// The most failures that are listed for one label and side. Each of its metrics
// may have its own.
constexpr size_t kMaxDetails = 8;

}  // namespace

void FailureList::Stop(v1::Failure failure, bool from_first_launch) {
  if (failure.benchmark().empty()) failure.set_benchmark(job_.name());
  reported_.try_emplace({failure.benchmark(), failure.side()});
  failures_.push_back({std::move(failure), from_first_launch});
}

void FailureList::Report(v1::Failure failure, bool from_first_launch) {
  if (failure.benchmark().empty()) failure.set_benchmark(job_.name());
  std::set<std::string>& details =
      reported_[{failure.benchmark(), failure.side()}];
  // A later failure of a label that has already failed is taken for the same
  // one, reworded. If it is really new, a result has vanished, and SeriesTable
  // calls MarkBaseFlaky() for that.
  from_first_launch |= !details.empty();
  std::string words = failure.detail();
  std::erase_if(words, absl::ascii_isdigit);
  if (details.size() < kMaxDetails && details.insert(std::move(words)).second) {
    failures_.push_back({std::move(failure), from_first_launch});
  }
}

void FailureList::Add(absl::string_view label, v1::Side side,
                      v1::Failure::Kind kind, std::string detail) {
  v1::Failure& failure = failures_.emplace_back().failure;
  failure.set_benchmark(std::string(label));
  failure.set_side(side);
  failure.set_kind(kind);
  failure.set_detail(std::move(detail));
}

bool FailureList::Explains(const std::string& label, v1::Side side) const {
  return reported_.contains({label, side}) ||
         reported_.contains({job_.name(), side});
}

bool FailureList::Excusable(const Entry& entry) const {
  return entry.failure.side() == v1::SIDE_BASE && entry.from_first_launch &&
         !base_is_flaky_ &&
         !reported_.contains({entry.failure.benchmark(), v1::SIDE_CANDIDATE});
}

bool FailureList::MayExcuseBase() const {
  return std::ranges::any_of(
      failures_, [&](const Entry& entry) { return Excusable(entry); });
}

void FailureList::AppendTo(v1::AttemptOutcome& outcome,
                           size_t base_tries) const {
  for (const Entry& entry : failures_) {
    v1::Failure& listed = *outcome.add_failures() = entry.failure;
    if (!job_.allow_failure().empty()) {
      listed.set_allowed(job_.allow_failure());
    } else if (Excusable(entry) && base_tries >= kBaseTries) {
      listed.set_allowed("only the base fails, three times of three");
    }
  }
}

absl::string_view SideName(v1::Side side) {
  return side == v1::SIDE_BASE ? "base" : "candidate";
}

}  // namespace samerig::judge
