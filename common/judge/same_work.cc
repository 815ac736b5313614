#include "common/judge/same_work.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

#include "common/base/quantity.h"
#include "common/base/text.h"
#include "common/judge/failure_list.h"

namespace samerig::judge {
namespace {

constexpr size_t kLaunchesLeftRunning = 3;

v1::Failure MakeFailure(v1::Side side, v1::Failure::Kind kind,
                        std::string detail) {
  v1::Failure failure;
  failure.set_side(side);
  failure.set_kind(kind);
  failure.set_detail(std::move(detail));
  return failure;
}

v1::Failure BackgroundWorkFailure(v1::Side side, absl::string_view what) {
  return MakeFailure(
      side, v1::Failure::KIND_EXIT,
      absl::StrCat(what,
                   " when its command ended, so their work was not "
                   "measured; have the command wait for them, or "
                   "make them a `service`"));
}

bool Agree(const v1::Answer& rule, const std::string& a, const std::string& b) {
  if (a == b) return true;
  const absl::StatusOr<double> x = ParseNumber(a);
  const absl::StatusOr<double> y = ParseNumber(b);
  return rule.has_tolerance() && x.ok() && y.ok() &&
         std::abs(*x - *y) <=
             rule.tolerance() * std::max(std::abs(*x), std::abs(*y));
}

}  // namespace

void SameWorkCheck::Add(const v1::Launch& launch) {
  const bool base = launch.side() == v1::SIDE_BASE;
  Side& side = base ? base_ : candidate_;
  ++side.launches;
  if (launch.left_running()) ++side.left_running;
  side.build_type = launch.build_type();

  // A launch that should have answered, and did not, has failed already.
  lacks_answer_ |= !base && job_.has_answer() && launch.answers().empty();
  if (launch.answers().empty() || !job_.has_base()) return;
  Answers answers(launch.answers().begin(), launch.answers().end());
  if (right_answers_) return CompareAnswers(answers, launch.side());
  if (!base) {
    unchecked_.insert(std::move(answers));
    return;
  }
  right_answers_ = std::move(answers);
  for (const Answers& earlier : std::exchange(unchecked_, {})) {
    CompareAnswers(earlier, v1::SIDE_CANDIDATE);
  }
}

void SameWorkCheck::LeftBehind(v1::Side side, int processes, bool working) {
  Side& own = side == v1::SIDE_BASE ? base_ : candidate_;
  own.fewest_left = std::min(own.fewest_left, processes);
  own.most_left = std::max(own.most_left, processes);
  own.always_working &= working;
}

void SameWorkCheck::CompareAnswers(const Answers& answers, v1::Side side) {
  const auto [right, given] = std::ranges::mismatch(
      *right_answers_, answers,
      [&](auto& a, auto& b) { return Agree(job_.answer(), a, b); });
  const bool lacks = given == answers.end();
  const bool adds = right == right_answers_->end();
  if (wrong_answer_ || (lacks && adds)) return;
  std::string detail =
      absl::StrFormat("the %s answered %s where the base%s answered %s",
                      SideName(side), lacks ? "nothing more" : Quote(*given),
                      side == v1::SIDE_BASE ? "'s first launch" : "",
                      adds ? "nothing more" : Quote(*right));
  if (job_.answer().has_tolerance()) {
    absl::StrAppend(&detail, ", at a tolerance of ", job_.answer().tolerance());
  }
  wrong_answer_ =
      MakeFailure(side, v1::Failure::KIND_ANSWER, std::move(detail));
}

std::optional<v1::Failure> SameWorkCheck::Fault(bool ended) const {
  if (wrong_answer_) return wrong_answer_;
  if (auto failure = UnmeasuredWork(ended)) return failure;
  const bool base = base_.left_running > 0;
  const Side& leaves = base ? base_ : candidate_;
  const Side& other = base ? candidate_ : base_;
  if (other.launches == 0 || other.left_running > 0 ||
      2 * leaves.left_running < leaves.launches ||
      leaves.left_running < (ended ? 1 : kLaunchesLeftRunning)) {
    return std::nullopt;
  }
  const v1::Side side = base ? v1::SIDE_BASE : v1::SIDE_CANDIDATE;
  return BackgroundWorkFailure(
      side, absl::StrCat("only the ", SideName(side),
                         " left processes running in the background"));
}

// An idle helper that both sides leave is harmless, but must not hide extra or
// busy processes. Those must show in every launch, because under load a process
// that is exiting can look busy.
std::optional<v1::Failure> SameWorkCheck::UnmeasuredWork(bool ended) const {
  if (base_.most_left == 0 || candidate_.most_left == 0) return std::nullopt;
  for (const v1::Side side : {v1::SIDE_CANDIDATE, v1::SIDE_BASE}) {
    const Side& own = side == v1::SIDE_BASE ? base_ : candidate_;
    const Side& other = side == v1::SIDE_BASE ? candidate_ : base_;
    if (own.launches < (ended ? 2 : kLaunchesLeftRunning)) continue;
    if (!own.always_working && own.fewest_left <= other.most_left) continue;
    return BackgroundWorkFailure(
        side,
        absl::StrCat("the ", SideName(side), " left ",
                     own.always_working ? "busy processes"
                                        : "more processes than the other side",
                     " in the background"));
  }
  return std::nullopt;
}

bool SameWorkCheck::NeedsBase() const {
  return base_.launches == 0 &&
         (!unchecked_.empty() || candidate_.left_running > 0);
}

std::vector<std::string> SameWorkCheck::Warnings() const {
  std::vector<std::string> warnings;
  if (base_.launches > 0 && candidate_.launches > 0 &&
      base_.build_type != candidate_.build_type) {
    warnings.push_back(absl::StrCat(
        "the sides were built differently: the base's output says ",
        Quote(base_.build_type), ", and the candidate's ",
        Quote(candidate_.build_type)));
  }
  if (base_.left_running + candidate_.left_running > 0 && !Fault(true)) {
    warnings.emplace_back(
        "launches left processes running in the background, which were "
        "stopped, so their work was not measured");
  }
  return warnings;
}

}  // namespace samerig::judge
