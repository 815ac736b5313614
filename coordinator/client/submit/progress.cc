#include "coordinator/client/submit/progress.h"

#include <absl/strings/str_cat.h>

#include <cmath>

#include "common/base/ids.h"
#include "common/base/quantity.h"
#include "common/base/text.h"
#include "coordinator/report/names.h"

namespace samerig::cli {
namespace {

constexpr size_t kBarWidth = 12;
constexpr absl::Duration kLeastGap = absl::Seconds(5);
constexpr absl::Duration kLongestSilence = absl::Minutes(1);
constexpr absl::Duration kWhyGap = absl::Seconds(10);

}  // namespace

std::string DescribeProgress(const v1::Batch& batch) {
  std::string text =
      absl::StrCat(batch.done(), " of ", Count(batch.jobs(), "job"), " done");
  const std::pair<uint32_t, const char*> counts[] = {
      {batch.running(), "running"},
      {batch.failed(), "failed"},
      {batch.regressed(), "regressed"},
      {batch.undecided(), "undecided"},
      {batch.unschedulable(), "unschedulable"}};
  for (const auto& [count, word] : counts) {
    if (count != 0) absl::StrAppend(&text, ", ", count, " ", word);
  }
  if (batch.estimated_seconds_left() > 0) {
    const double seconds = std::ceil(batch.estimated_seconds_left());
    absl::StrAppend(&text, ", about ", HumanDuration(absl::Seconds(seconds)),
                    " left");
  }
  return text;
}

std::string DescribeCancelled(const v1::Batch& batch) {
  return batch.outcome() == v1::OUTCOME_CANCELLED
             ? "is cancelled, with " + DescribeProgress(batch)
             : "had already ended: " + report::Word(batch.outcome());
}

void Progress::Update(v1::WatchResponse latest, absl::Duration now) {
  latest_ = std::move(latest);
  updated_ = now;
  if (batch().running() != 0) next_why_ = now + kWhyGap;
}

v1::Batch Progress::BatchAt(absl::Duration now) const {
  v1::Batch current = batch();
  current.set_estimated_seconds_left(
      current.running() == 0 ? 0
                             : current.estimated_seconds_left() -
                                   absl::ToDoubleSeconds(now - updated_));
  return current;
}

std::string Progress::LiveLine(absl::Duration now) const {
  if (batch().jobs() == 0) return "";
  std::string bar(kBarWidth * batch().done() / batch().jobs(), '#');
  bar.resize(kBarWidth, '.');
  std::string line = absl::StrCat(BatchName(batch().id()), " [", bar, "] ",
                                  DescribeProgress(BatchAt(now)));
  const char* separator = " | ";
  for (const v1::RunningJob& job : latest_.running()) {
    absl::StrAppend(&line, std::exchange(separator, ", "), job.name(), " on ",
                    job.machine());
    if (job.launches() > 1)
      absl::StrAppend(&line, " (", job.launches(), " launches)");
  }
  return line;
}

std::optional<std::string> Progress::PlainLine(absl::Duration now) {
  const bool news = batch().done() != done_at_last_line_;
  if (batch().jobs() == 0 ||
      now - last_line_at_ < (news ? kLeastGap : kLongestSilence))
    return std::nullopt;
  last_line_at_ = now;
  done_at_last_line_ = batch().done();
  return absl::StrCat(BatchName(batch().id()), ": ",
                      DescribeProgress(BatchAt(now)));
}

bool Progress::TimeToAskWhy(absl::Duration now) {
  if (batch().running() != 0 || now < next_why_) return false;
  next_why_ = now + kWhyGap;
  return true;
}

}  // namespace samerig::cli
