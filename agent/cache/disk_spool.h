#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "agent/core/spool.h"
#include "common/base/file.h"

namespace samerig::cache {

// Keeps one file of records for each attempt. A record is 8 hex digits of
// length, 8 of checksum, and a serialised message. The first message is the
// AttemptId, and the rest are AttemptEvents. Not thread-safe.
class DiskSpool : public core::Spool {
 public:
  explicit DiskSpool(Path folder) : folder_(std::move(folder)) {}

  // Call it first. Returns what an earlier agent left, and cuts each file back
  // to its last whole record.
  absl::StatusOr<std::vector<core::SpooledAttempt>> Recover();

  absl::Status Begin(const v1::AttemptId& id) override;
  absl::Status Append(const v1::AttemptId& id,
                      const v1::AttemptEvent& event) override;
  void Sync(const v1::AttemptId& id) override;
  void Forget(const v1::AttemptId& id) override;

 private:
  Path FileOf(const v1::AttemptId& id) const;
  absl::Status Write(const v1::AttemptId& id, const std::string& message,
                     int flags);
  absl::Status Open(const Path& path, int flags);
  bool Rename(const Path& from, const Path& to);

  Path folder_;
  // The file last written to. It stays open across renames, so that consecutive
  // jobs can reuse it.
  Fd open_;
  Path open_path_;
};

}  // namespace samerig::cache
