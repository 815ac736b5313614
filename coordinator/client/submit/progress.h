#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>

#include "samerig/v1/batch.pb.h"

namespace samerig::cli {

// "3 of 12 jobs done, 2 running, 1 regressed, about 40 s left".
std::string DescribeProgress(const v1::Batch& batch);

// Describes a batch after a cancel: "is cancelled, with 3 of 12 jobs done".
std::string DescribeCancelled(const v1::Batch& batch);

// Decides what to say while a batch runs. Times are since the wait began.
class Progress {
 public:
  void Update(v1::WatchResponse latest, absl::Duration now);

  // For a terminal: a bar, the counts, the estimate and what is running.
  std::string LiveLine(absl::Duration now) const;
  // Returns a line for a log, if one is due: at most every few seconds when
  // jobs finish, and otherwise every minute, since CI kills a job that seems
  // hung.
  std::optional<std::string> PlainLine(absl::Duration now);
  // Whether to ask the lab why nothing is running.
  bool TimeToAskWhy(absl::Duration now);

  const v1::Batch& batch() const { return latest_.batch(); }

 private:
  v1::Batch BatchAt(absl::Duration now) const;

  v1::WatchResponse latest_;
  absl::Duration updated_;
  absl::Duration last_line_at_;
  uint32_t done_at_last_line_ = 0;
  absl::Duration next_why_ = absl::Seconds(3);
};

}  // namespace samerig::cli
