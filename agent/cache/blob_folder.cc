#include "agent/cache/blob_folder.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <tuple>

#include "common/base/digest.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/files/digest_cache.h"
#include "common/files/packed_digest.h"

namespace samerig::cache {
namespace {

using Entry = v1::Tree::Entry;
using Key = BlobFolder::Key;

// The scratch file is outside the blob folder, because DamageWatch takes any
// write inside that folder for damage.
constexpr const char* kScratch = "../copy";

std::string NameOf(const Key& key) {
  std::string name = files::UnpackDigest(key.digest);
  if (key.repeat == Key::kFirstRunnable) name += ".x";
  if (key.repeat >= 0)
    absl::StrAppend(&name, ".", key.mode, ".", key.date_ns, ".", key.repeat);
  return name;
}

std::optional<Key> KeyNamed(const std::string& name) {
  const std::vector<absl::string_view> parts = absl::StrSplit(name, '.');
  if (!IsDigest(parts[0])) return std::nullopt;
  Key key = {files::PackDigest(parts[0])};
  if (parts.size() == 2) key.repeat = Key::kFirstRunnable;
  if (parts.size() == 4 && !(absl::SimpleAtoi(parts[1], &key.mode) &&
                             absl::SimpleAtoi(parts[2], &key.date_ns) &&
                             absl::SimpleAtoi(parts[3], &key.repeat))) {
    return std::nullopt;
  }
  return NameOf(key) == name ? std::optional(key) : std::nullopt;
}

std::vector<Key> KeysOf(const v1::Tree& tree) {
  std::vector<Key> keys;
  keys.reserve(tree.entries_size());
  absl::flat_hash_map<std::tuple<files::PackedDigest, mode_t, int64_t>, int>
      repeats(tree.entries_size());
  for (const Entry& entry : tree.entries()) {
    Key& key = keys.emplace_back();
    if (entry.kind() != Entry::KIND_FILE) continue;
    key = {files::PackDigest(entry.digest()), 0, ModeOf(entry), DateOf(entry)};
    key.repeat = repeats[{key.digest, key.mode, key.date_ns}]++;
  }
  return keys;
}

// Where the file system can, the copy shares the blocks of the original.
bool CopyBytes(const Fd& from, const Fd& to) {
  if (!from.valid() || !to.valid()) return false;
  if (ioctl(to.get(), FICLONE, from.get()) == 0) return true;
  ssize_t sent = 0;
  do {
    sent = sendfile(to.get(), from.get(), nullptr, size_t{1} << 30);
  } while (sent > 0);
  return sent == 0;
}

absl::Status CannotMake(const Entry& entry) {
  return ErrnoError(absl::StrCat("cannot make ", Quote(entry.path())));
}

}  // namespace

absl::StatusOr<BlobFolder> BlobFolder::Open(const Path& folder,
                                            std::optional<Owner> owner) {
  RETURN_IF_ERROR(MakeFolders(folder));
  ASSIGN_OR_RETURN(Fd opened, OpenFile(folder, O_RDONLY | O_DIRECTORY));
  BlobFolder self(folder, std::move(opened), owner);
  std::error_code error;
  for (const Path& blob : std::filesystem::directory_iterator(folder, error)) {
    const std::optional<Key> key = KeyNamed(blob.filename());
    if (struct stat info = {}; key && lstat(blob.c_str(), &info) == 0) {
      self.Note(*key, {StampOf(info)});
    } else {
      RemoveAll(blob).IgnoreError();
    }
  }
  return self;
}

absl::StatusOr<BlobFolder::Plan> BlobFolder::MakePlan(
    const v1::Tree& tree, const std::stop_token& stop) {
  ForgetPlan();
  Plan plan = {KeysOf(tree)};
  std::vector<int> lacking;
  for (int i = 0; i < tree.entries_size(); ++i) {
    if (stop.stop_requested()) return absl::CancelledError("stopped");
    if (tree.entries(i).kind() != Entry::KIND_FILE) continue;
    const auto exact = FindExact(plan.keys[i]);
    if (exact != copies_.end() && Check(exact, tree.entries(i))) {
      exact->second.plan = plan_;
    } else {
      lacking.push_back(i);
    }
  }
  absl::flat_hash_set<files::PackedDigest> missing;
  for (const int i : lacking) {
    if (stop.stop_requested()) return absl::CancelledError("stopped");
    const Entry& entry = tree.entries(i);
    const Key& key = plan.keys[i];
    const auto source = FindSource(key, entry);
    if (source == copies_.end()) {
      if (missing.insert(key.digest).second) plan.missing.push_back(&entry);
    } else if (std::exchange(source->second.plan, plan_) != plan_ &&
               key.repeat == 0 && IsInNoTree(source->first)) {
      RETURN_IF_ERROR(Reuse(source, entry));
      continue;
    }
    plan.new_files.push_back(entry.size());
  }
  return plan;
}

absl::Status BlobFolder::Adopt(const Path& file, const Entry& entry) {
  ASSIGN_OR_RETURN(const Stamp stamp,
                   ApplyAttributes(AT_FDCWD, file.c_str(), entry, owner_));
  if (stamp.size != entry.size()) {
    return absl::InvalidArgumentError(absl::StrCat(
        Quote(entry.path()), " does not have the size that is listed for it"));
  }
  if (renameat(AT_FDCWD, file.c_str(), folder_.get(), entry.digest().c_str()) !=
      0) {
    return CannotMake(entry);
  }
  Note({files::PackDigest(entry.digest())}, {stamp, plan_, /*checked=*/true});
  return absl::OkStatus();
}

absl::StatusOr<Stamp> BlobFolder::Place(const Entry& entry, const Key& key,
                                        int folder, const char* name) {
  auto copy = FindExact(key);
  if (copy == copies_.end() || copy->second.plan != plan_) {
    const auto source = FindSource(key, entry);
    if (source == copies_.end()) {
      return absl::UnavailableError(absl::StrCat("the cached copy of ",
                                                 Quote(entry.path()),
                                                 " has just been damaged"));
    }
    ASSIGN_OR_RETURN(const Stamp stamp, Duplicate(source->first, key, entry));
    Note(key, {stamp, plan_, /*checked=*/true});
    copy = copies_.find(key);
  }
  if (linkat(folder_.get(), NameOf(copy->first).c_str(), folder, name, 0) != 0)
    return CannotMake(entry);
  return copy->second.stamp;
}

void BlobFolder::Sweep() {
  for (auto copy = copies_.begin(); copy != copies_.end();)
    copy = RemoveIfUnused(copy);
}

void BlobFolder::SweepAfter(const v1::Tree& tree) {
  for (const Key& key : KeysOf(tree)) {
    for (const Key& held :
         {key, Key{key.digest}, Key{key.digest, Key::kFirstRunnable}}) {
      if (const auto copy = copies_.find(held); copy != copies_.end())
        RemoveIfUnused(copy);
    }
  }
}

BlobFolder::Copies::iterator BlobFolder::FindExact(const Key& key) {
  if (key.repeat == 0) {
    const auto first = copies_.find({key.digest});
    if (first != copies_.end() && first->second.stamp.date_ns == key.date_ns &&
        first->second.stamp.mode == (S_IFREG | key.mode)) {
      return first;
    }
  }
  return copies_.find(key);
}

bool BlobFolder::Check(Copies::iterator copy, const Entry& entry) {
  const std::string name = NameOf(copy->first);
  const Key& key = copy->first;
  Copy& known = copy->second;
  struct stat info = {};
  if (fstatat(folder_.get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0) {
    if (StampOf(info) == known.stamp && known.stamp.size == entry.size()) {
      if (known.checked) return true;
      // Its mode or date may have changed while no agent ran, and an earlier
      // agent may have run jobs as another user.
      known.checked =
          S_ISREG(info.st_mode) &&
          (key.repeat < 0 || (info.st_mode == (S_IFREG | key.mode) &&
                              known.stamp.date_ns == key.date_ns)) &&
          files::DigestFile(path_ / name).value_or("") == entry.digest() &&
          (!owner_ || fchownat(folder_.get(), name.c_str(), owner_->uid,
                               owner_->gid, AT_SYMLINK_NOFOLLOW) == 0);
      if (known.checked) return true;
    }
    LogWarning("the cached copy of %s is damaged; fetching it again",
               Quote(entry.path()));
  }
  RemoveAll(path_ / name).IgnoreError();
  Forget(copy);
  return false;
}

BlobFolder::Copies::iterator BlobFolder::FindSource(const Key& key,
                                                    const Entry& entry) {
  while (true) {
    const auto copy = copies_.lower_bound({key.digest});
    if (copy == copies_.end() || copy->first.digest != key.digest)
      return copies_.end();
    if (Check(copy, entry)) return copy;
  }
}

bool BlobFolder::IsInNoTree(const Key& key) const {
  struct stat info = {};
  return fstatat(folder_.get(), NameOf(key).c_str(), &info,
                 AT_SYMLINK_NOFOLLOW) != 0 ||
         info.st_nlink == 1;
}

absl::Status BlobFolder::Reuse(Copies::iterator copy, const Entry& entry) {
  if (renameat(folder_.get(), NameOf(copy->first).c_str(), folder_.get(),
               kScratch) != 0) {
    return CannotMake(entry);
  }
  Forget(copy);
  return Adopt(path_ / kScratch, entry);
}

absl::StatusOr<Stamp> BlobFolder::Duplicate(const Key& source, const Key& key,
                                            const Entry& entry) {
  const int folder = folder_.get();
  // A scratch file left by a crash may be read-only or belong to the job's
  // user, so it cannot simply be overwritten.
  unlinkat(folder, kScratch, 0);
  if (!CopyBytes(
          Fd(openat(folder, NameOf(source).c_str(), O_RDONLY | O_CLOEXEC)),
          Fd(openat(folder, kScratch, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                    0600)))) {
    return CannotMake(entry);
  }
  ASSIGN_OR_RETURN(const Stamp stamp,
                   ApplyAttributes(folder, kScratch, entry, owner_));
  if (renameat(folder, kScratch, folder, NameOf(key).c_str()) != 0)
    return CannotMake(entry);
  return stamp;
}

void BlobFolder::Note(const Key& key, const Copy& copy) {
  if (const auto old = copies_.find(key); old != copies_.end()) Forget(old);
  copies_.emplace(key, copy);
  bytes_ += SpaceOfFile(copy.stamp.size).bytes;
}

BlobFolder::Copies::iterator BlobFolder::Forget(Copies::iterator copy) {
  bytes_ -= SpaceOfFile(copy->second.stamp.size).bytes;
  return copies_.erase(copy);
}

BlobFolder::Copies::iterator BlobFolder::RemoveIfUnused(Copies::iterator copy) {
  if (copy->second.plan == plan_ || !IsInNoTree(copy->first)) return ++copy;
  unlinkat(folder_.get(), NameOf(copy->first).c_str(), 0);
  return Forget(copy);
}

}  // namespace samerig::cache
