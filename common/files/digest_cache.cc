#include "common/files/digest_cache.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>

#include <array>

#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::files {
namespace {
// A file this fresh could change again within one tick of its timestamps.
constexpr absl::Duration kSettleTime = absl::Seconds(2);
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

DigestCache::DigestCache(Path file) : file_(std::move(file)) {
  const std::string lines = ReadFile(file_).value_or("");
  for (const absl::string_view line : absl::StrSplit(lines, '\n')) {
    std::pair<std::string, std::string> entry = absl::StrSplit(line, ' ');
    if (IsDigest(entry.second)) known_.insert(std::move(entry));
  }
}

absl::StatusOr<std::string> DigestCache::DigestOf(const Path& path,
                                                  const struct stat& info) {
  const absl::Time changed = absl::TimeFromTimespec(info.st_ctim);
  const bool settled = absl::Now() - changed > kSettleTime;
  const std::string key =
      absl::StrCat(info.st_dev, ":", info.st_ino, ":", info.st_size, ":",
                   absl::ToUnixNanos(changed));
  const auto known = known_.find(key);
  ASSIGN_OR_RETURN(std::string digest,
                   known != known_.end() ? known->second : DigestFile(path));
  if (settled && !file_.empty())
    absl::StrAppend(&kept_, key, " ", digest, "\n");
  return digest;
}

void DigestCache::Save() const {
  if (!kept_.empty() && MakeFolders(file_.parent_path(), 0700).ok()) {
    ReplaceFile(file_, kept_).IgnoreError();
  }
}

}  // namespace samerig::files
