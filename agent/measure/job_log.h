#pragma once

#include <absl/status/status.h>
#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include <cstdint>
#include <string>

#include "agent/measure/host.h"
#include "common/secrets/redactor.h"

namespace samerig::measure {

// Keeps the last `size` bytes that were added, in at most twice the memory.
class Tail {
 public:
  explicit Tail(size_t size) : size_(size) {}
  void Add(absl::string_view bytes);
  absl::string_view bytes() const;
  uint64_t dropped() const { return added_ - bytes().size(); }

 private:
  size_t size_;
  std::string buffer_;
  uint64_t added_ = 0;
};

// An attempt's log. The first half of its cap is sent as it comes, and the last
// half at the end, after a line that counts the bytes between them.
class JobLog {
 public:
  JobLog(Host& host, uint64_t cap_bytes, secrets::Redactor redactor = {});

  // Removes the job's secrets from text.
  const secrets::Redactor& redactor() const { return redactor_; }

  // `bytes` must be redacted already. A secret can span two pieces of output,
  // and only the caller knows which pieces belong to one stream.
  void Add(absl::string_view bytes);
  // A line of the agent's own.
  void Note(absl::string_view text);

  absl::Status Flush();
  // Flushes unless that was done within the last second.
  absl::Status FlushIfDue();
  absl::Status Close();

 private:
  Host& host_;
  const secrets::Redactor redactor_;
  uint64_t head_left_;
  std::string unsent_;
  Tail tail_;
  bool at_line_start_ = true;
  absl::Duration flushed_;
};

}  // namespace samerig::measure
