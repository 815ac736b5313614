#include "common/files/digest_cache.h"

#include <absl/time/clock.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <span>

#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/cache_file.h"

namespace samerig::files {
namespace {
// A file this fresh could change again within one tick of its timestamps.
constexpr absl::Duration kSettleTime = absl::Seconds(2);
// For a smaller file, hashing it again is cheaper than flushing it.
constexpr uint64_t kWorthFlushing = 1 << 20;
// Marks the file's format. It is stored as the `device` of the first record,
// which describes no file.
constexpr uint64_t kFormat = 0x33'67'69'72'65'6d'61'73;

template <typename Record>
absl::string_view BytesOf(std::span<const Record> records) {
  return {reinterpret_cast<const char*>(records.data()), records.size_bytes()};
}

// Whether the next write to the file is sure to change its timestamps. A write
// through a memory map does so only if the page is clean or newly mapped.
bool NextWriteWillShow(const Path& path, uint64_t size) {
  const absl::StatusOr<Fd> file = OpenFile(path, O_RDONLY);
  struct statfs system = {};
  if (!file.ok() || fstatfs(file->get(), &system) != 0) return false;
  // These file systems never mark a page clean, and map it as writable when it
  // is first read.
  const auto type = static_cast<unsigned>(system.f_type);
  if (type == TMPFS_MAGIC || type == RAMFS_MAGIC || type == HUGETLBFS_MAGIC)
    return false;
  // The kernel gives a read lease only if nobody has the file open or mapped
  // for writing; overlayfs does not see the mappings. SIGURG, which is ignored,
  // takes the place of the fatal SIGIO that a broken lease would send.
  if (type != OVERLAYFS_SUPER_MAGIC &&
      fcntl(file->get(), F_SETSIG, SIGURG) == 0) {
    if (fcntl(file->get(), F_SETLEASE, F_RDLCK) == 0) return true;
    if (errno == EAGAIN) return false;
  }
  return size >= kWorthFlushing && fdatasync(file->get()) == 0;
}

}  // namespace

absl::StatusOr<std::string> DigestFile(const Path& path) {
  ASSIGN_OR_RETURN(const Fd file, OpenFile(path, O_RDONLY));
  Hasher hasher;
  std::array<char, 1 << 17> buffer;
  while (true) {
    const auto got = ReadUpTo(file.get(), buffer.data(), buffer.size());
    if (!got.ok()) return Annotate(got.status(), Printable(path.native()));
    hasher.Add({buffer.data(), *got});
    if (*got < buffer.size()) return hasher.Finish();
  }
}

DigestCache::DigestCache(Path file, Path root)
    : file_(std::move(file)), root_(std::move(root)) {
  Load();
  if (records_.empty() || records_[0].device != kFormat) {
    records_ = {{kFormat}};
    loaded_ = 0;
  }
  asked_.resize(records_.size());
  asked_[0] = true;
  newest_.reserve(records_.size());
  for (uint32_t i = 1; i < records_.size(); ++i)
    newest_[{records_[i].device, records_[i].inode}] = i;
}

void DigestCache::Load() {
  constexpr off_t kMostBytes = 256 << 20;
  const absl::StatusOr<Fd> file = OpenFile(file_, O_RDONLY);
  struct stat info = {};
  if (!file.ok() || fstat(file->get(), &info) != 0 ||
      info.st_size > kMostBytes || info.st_size % sizeof(Record) != 0) {
    return;
  }
  // Leave spare capacity, so that the first new record does not copy them all.
  records_.reserve(info.st_size / sizeof(Record) * 9 / 8);
  records_.resize(info.st_size / sizeof(Record));
  loaded_ = ReadUpTo(file->get(), reinterpret_cast<char*>(records_.data()),
                     info.st_size)
                .value_or(0) /
            sizeof(Record);
  records_.resize(loaded_);
}

absl::StatusOr<std::string> DigestCache::DigestOf(const std::string& name,
                                                  const FileState& state) {
  if (const auto found = newest_.find({state.device, state.inode});
      found != newest_.end()) {
    const Record& known = records_[found->second];
    if (known.size == state.size && known.changed_ns == state.changed_ns) {
      asked_[found->second] = true;
      return UnpackDigest(known.digest);
    }
  }
  const Path path = root_ / name;
  const bool keep =
      absl::Now() - absl::FromUnixNanos(state.changed_ns) > kSettleTime &&
      !file_.empty() && NextWriteWillShow(path, state.size);
  ASSIGN_OR_RETURN(std::string digest, DigestFile(path));
  if (struct stat info = {};
      stat(path.c_str(), &info) == 0 &&
      static_cast<uint64_t>(info.st_size) != state.size) {
    return absl::InvalidArgumentError(
        Printable(path.native()) +
        " changed while it was being read; let the build finish, then submit "
        "again");
  }
  if (keep) {
    newest_[{state.device, state.inode}] = records_.size();
    records_.push_back({state.device, state.inode, state.size, state.changed_ns,
                        PackDigest(digest)});
    asked_.push_back(true);
  }
  return digest;
}

void DigestCache::Save() const {
  if (records_.size() == std::max<size_t>(loaded_, 1)) return;
  const size_t stale = std::count(asked_.begin(), asked_.end(), false);
  if (loaded_ != 0 && stale < records_.size() / 4) {
    if (const auto file = OpenFile(file_, O_WRONLY | O_APPEND); file.ok()) {
      WriteAll(file->get(), BytesOf(std::span(records_).subspan(loaded_)))
          .IgnoreError();
    }
    return;
  }
  std::vector<Record> kept;
  for (size_t i = 0; i < records_.size(); ++i) {
    if (asked_[i]) kept.push_back(records_[i]);
  }
  WriteCacheFile(file_, BytesOf<Record>(kept));
}

}  // namespace samerig::files
