#include "agent/cache/disk_spool.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <unistd.h>

#include <cstdio>

#include "common/base/digest.h"
#include "common/base/log.h"
#include "common/base/status.h"

namespace samerig::cache {
namespace {

constexpr size_t kFieldBytes = 8;
constexpr size_t kHeaderBytes = 2 * kFieldBytes;
// The emptied file of a finished attempt. The next attempt takes it over, since
// renaming a file is cheaper than making one.
constexpr char kSpare[] = "spare";

std::string Header(absl::string_view message) {
  return absl::StrFormat("%08x%s", message.size(),
                         Digest(message).substr(0, kFieldBytes));
}

// Takes one whole record off the front of `rest`, if there is one.
bool TakeRecord(absl::string_view& rest, google::protobuf::Message& message) {
  uint32_t size = 0;
  if (rest.size() < kHeaderBytes ||
      !absl::SimpleHexAtoi(rest.substr(0, kFieldBytes), &size))
    return false;
  const absl::string_view body = rest.substr(kHeaderBytes, size);
  if (rest.substr(0, kHeaderBytes) != Header(body) ||
      !message.ParseFromArray(body.data(), static_cast<int>(body.size()))) {
    return false;
  }
  rest.remove_prefix(kHeaderBytes + size);
  return true;
}

}  // namespace

absl::StatusOr<std::vector<core::SpooledAttempt>> DiskSpool::Recover() {
  RETURN_IF_ERROR(MakeFolders(folder_, 0700));
  std::vector<core::SpooledAttempt> attempts;
  std::error_code error;
  for (const Path& file : std::filesystem::directory_iterator(folder_, error)) {
    ASSIGN_OR_RETURN(const std::string bytes, ReadFile(file, SIZE_MAX));
    absl::string_view rest = bytes;
    core::SpooledAttempt attempt;
    if (!TakeRecord(rest, attempt.id) || file != FileOf(attempt.id)) {
      RETURN_IF_ERROR(RemoveAll(file));
      continue;
    }
    for (v1::AttemptEvent event; TakeRecord(rest, event);)
      attempt.events.push_back(event);
    if (!rest.empty()) {
      LogWarning(
          "%s ends in a damaged record; the %d events before it are kept",
          file.native(), attempt.events.size());
      if (truncate(file.c_str(),
                   static_cast<off_t>(bytes.size() - rest.size())) != 0)
        return ErrnoError(file.native());
    }
    attempts.push_back(std::move(attempt));
  }
  if (error) return absl::ErrnoToStatus(error.value(), folder_.native());
  return attempts;
}

absl::Status DiskSpool::Begin(const v1::AttemptId& id) {
  const bool reused = Rename(folder_ / kSpare, FileOf(id));
  return Write(id, id.SerializeAsString(), reused ? 0 : O_CREAT | O_TRUNC);
}

absl::Status DiskSpool::Append(const v1::AttemptId& id,
                               const v1::AttemptEvent& event) {
  return Write(id, event.SerializeAsString(), 0);
}

// A failure here, or in Forget, costs at most a repeated job or message.
void DiskSpool::Sync(const v1::AttemptId& id) {
  if (const auto file = OpenFile(FileOf(id), O_WRONLY); file.ok())
    fdatasync(file->get());
  SyncFolder(folder_).IgnoreError();
}

void DiskSpool::Forget(const v1::AttemptId& id) {
  const Path file = FileOf(id);
  if (!Open(file, 0).ok() || ftruncate(open_.get(), 0) != 0 ||
      !Rename(file, folder_ / kSpare)) {
    unlink(file.c_str());
    open_path_.clear();
  }
}

absl::Status DiskSpool::Open(const Path& path, int flags) {
  if (flags == 0 && path == open_path_) return absl::OkStatus();
  open_path_.clear();
  ASSIGN_OR_RETURN(open_, OpenFile(path, O_WRONLY | O_APPEND | flags, 0600));
  open_path_ = path;
  return absl::OkStatus();
}

bool DiskSpool::Rename(const Path& from, const Path& to) {
  if (rename(from.c_str(), to.c_str()) != 0) return false;
  open_path_ = open_path_ == from ? to : Path();
  return true;
}

Path DiskSpool::FileOf(const v1::AttemptId& id) const {
  return folder_ /
         absl::StrFormat("%d-%d-%x", id.job(), id.attempt(), id.seed());
}

absl::Status DiskSpool::Write(const v1::AttemptId& id,
                              const std::string& message, int flags) {
  const Path path = FileOf(id);
  RETURN_IF_ERROR(Open(path, flags));
  return Annotate(WriteAll(open_.get(), Header(message) + message),
                  path.native());
}

}  // namespace samerig::cache
