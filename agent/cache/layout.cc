#include "agent/cache/layout.h"

#include <absl/hash/hash.h>
#include <absl/strings/str_cat.h>
#include <unistd.h>

#include <tuple>

#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::cache {
namespace {

using Entry = v1::Tree::Entry;

// `index` is the entry's, or -1 for the root.
Seal SealOf(int index, const Stamp& stamp) {
  const auto fields =
      std::tuple(index, stamp.inode, stamp.size, stamp.date_ns, stamp.mode);
  return absl::Hash<std::remove_const_t<decltype(fields)>>()(fields);
}

// Keeps the folder of the last entry open, which spares the kernel a walk from
// the root for each file.
class Cursor {
 public:
  explicit Cursor(Fd root) : root_(std::move(root)) {}

  // Returns the entry's name in folder(). If that folder cannot be opened, the
  // caller's next system call on it fails.
  const char* MoveTo(const Entry& entry) {
    const size_t start = entry.path().rfind('/') + 1;
    const absl::string_view parent(entry.path().data(), start);
    if (parent != path_) {
      path_.assign(parent.data(), parent.size());
      folder_ = Fd(openat(root(), path_.c_str(), O_PATH | O_CLOEXEC));
    }
    return entry.path().c_str() + start;
  }
  int root() const { return root_.get(); }
  int folder() const { return path_.empty() ? root() : folder_.get(); }

 private:
  Fd root_;
  std::string path_;
  Fd folder_;
};

}  // namespace

absl::StatusOr<Seal> LayOut(const v1::Tree& tree, const BlobFolder::Plan& plan,
                            BlobFolder& blobs, const Path& root,
                            const std::optional<Owner>& owner,
                            const std::stop_token& stop) {
  RETURN_IF_ERROR(MakeFolders(root));
  ASSIGN_OR_RETURN(Fd opened, OpenFile(root, O_PATH));
  Cursor cursor(std::move(opened));
  Seal seal = 0;
  for (int i = 0; i < tree.entries_size(); ++i) {
    if (stop.stop_requested()) return absl::CancelledError("stopped");
    const Entry& entry = tree.entries(i);
    const char* name = cursor.MoveTo(entry);
    const int folder = cursor.folder();
    if (entry.kind() == Entry::KIND_FILE) {
      ASSIGN_OR_RETURN(const Stamp stamp,
                       blobs.Place(entry, plan.keys[i], folder, name));
      seal += SealOf(i, stamp);
    } else if ((entry.kind() == Entry::KIND_FOLDER
                    ? mkdirat(folder, name, 0700)
                    : symlinkat(entry.link_target().c_str(), folder, name)) !=
               0) {
      return ErrnoError(absl::StrCat("cannot make ", Quote(entry.path())));
    }
  }
  // Folders get their attributes last, since filling a folder changes its date,
  // and its final mode may forbid writing.
  for (int i = 0; i < tree.entries_size(); ++i) {
    const Entry& entry = tree.entries(i);
    if (entry.kind() == Entry::KIND_FILE) continue;
    const char* name = cursor.MoveTo(entry);
    ASSIGN_OR_RETURN(const Stamp stamp,
                     ApplyAttributes(cursor.folder(), name, entry, owner));
    seal += SealOf(i, stamp);
  }
  Entry top;
  top.set_kind(Entry::KIND_FOLDER);
  ASSIGN_OR_RETURN(const Stamp stamp,
                   ApplyAttributes(cursor.root(), ".", top, owner));
  return seal + SealOf(-1, stamp);
}

std::optional<Seal> ReadSeal(const v1::Tree& tree, const Path& root) {
  absl::StatusOr<Fd> opened = OpenFile(root, O_PATH | O_NOFOLLOW);
  struct stat info = {};
  if (!opened.ok() || fstat(opened->get(), &info) != 0) return std::nullopt;
  Cursor cursor(*std::move(opened));
  Seal seal = SealOf(-1, StampOf(info));
  for (int i = 0; i < tree.entries_size(); ++i) {
    const char* name = cursor.MoveTo(tree.entries(i));
    if (fstatat(cursor.folder(), name, &info, AT_SYMLINK_NOFOLLOW) != 0)
      return std::nullopt;
    seal += SealOf(i, StampOf(info));
  }
  return seal;
}

}  // namespace samerig::cache
