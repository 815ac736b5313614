#include "common/files/tree.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::files {
namespace {

using Entry = v1::Tree::Entry;

// Leaves room under PATH_MAX for the folder that the tree is laid out in.
constexpr size_t kMaxPathBytes = 3000;
constexpr size_t kHashedAtOnce = 32 << 10;

bool IsUsable(absl::string_view path) {
  return !path.empty() && path.size() <= kMaxPathBytes &&
         !absl::StrContains(path, '\0');
}

bool IsPlainName(absl::string_view name) {
  return !name.empty() && name != "." && name != ".." &&
         name.size() <= NAME_MAX;
}

// A target may climb first and then only descend. A later `..` could follow
// another link, and so climb further than it appears to.
bool StaysInside(const Entry& link) {
  if (link.link_target().starts_with('/')) return false;
  auto depth = std::ranges::count(link.path(), '/');
  bool descended = false;
  for (const absl::string_view part : absl::StrSplit(link.link_target(), '/')) {
    if (part == "..") {
      if (descended || --depth < 0) return false;
    } else if (!part.empty() && part != ".") {
      descended = true;
    }
  }
  return true;
}

// What is wrong with `entry` apart from its path, or nullptr.
const char* Fault(const Entry& entry) {
  if (entry.mode() > 0777) return "has a mode past 0777";
  switch (entry.kind()) {
    case Entry::KIND_FOLDER:
      return nullptr;
    case Entry::KIND_FILE:
      return IsDigest(entry.digest()) ? nullptr : "has no valid digest";
    case Entry::KIND_LINK:
      return IsUsable(entry.link_target())
                 ? nullptr
                 : "is a link whose target is empty or past 3000 bytes";
    default:
      return "is of an unknown kind";
  }
}

}  // namespace

absl::Status ValidateTree(const v1::Tree& tree) {
  TreeValidator validator;
  for (const Entry& entry : tree.entries())
    RETURN_IF_ERROR(validator.Add(entry));
  return absl::OkStatus();
}

absl::Status TreeValidator::Add(const Entry& entry) {
  if (++count_ > kMaxTreeEntries) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a folder may hold at most ", kMaxTreeEntries, " entries"));
  }
  const char* fault = FaultOfPath(entry.path());
  if (fault == nullptr) fault = Fault(entry);
  if (fault == nullptr && entry.path() <= previous_)
    fault = "is repeated or out of order";
  if (fault != nullptr)
    return absl::InvalidArgumentError(
        absl::StrCat(Quote(entry.path()), " ", fault));
  if (entry.kind() == Entry::KIND_FOLDER) folders_.insert(entry.path());
  previous_ = entry.path();
  return absl::OkStatus();
}

const char* TreeValidator::FaultOfPath(absl::string_view path) const {
  constexpr const char* kNotPlain =
      "is not a plain relative path of at most 3000 bytes";
  const size_t start = path.rfind('/') + 1;
  if (!IsUsable(path) || !IsPlainName(path.substr(start))) return kNotPlain;
  // If the parent folder has been validated, its names need no second check.
  if (absl::StartsWith(previous_, path.substr(0, start)) ||
      folders_.contains(path.substr(0, start - 1))) {
    return nullptr;
  }
  for (const absl::string_view name : absl::StrSplit(path, '/')) {
    if (!IsPlainName(name)) return kNotPlain;
  }
  return "is not in a folder of the tree";
}

bool LinksStayInside(const v1::Tree& tree) {
  return std::ranges::all_of(tree.entries(), [](const Entry& entry) {
    return entry.kind() != Entry::KIND_LINK || StaysInside(entry);
  });
}

std::string ContentDigest(const v1::Tree& tree) {
  // Concatenating serialised one-entry trees gives the serialised whole tree,
  // so it need not be copied.
  v1::Tree one;
  Entry& bare = *one.add_entries();
  Hasher hasher;
  std::string bytes;
  for (const Entry& entry : tree.entries()) {
    bare = entry;
    bare.clear_mode();
    bare.clear_modified_ns();
    one.AppendToString(&bytes);
    if (bytes.size() < kHashedAtOnce) continue;
    hasher.Add(bytes);
    bytes.clear();
  }
  hasher.Add(bytes);
  return hasher.Finish();
}

absl::StatusOr<v1::Tree> ParseTree(absl::string_view bytes) {
  v1::Tree tree;
  if (bytes.size() > kMaxTreeBytes ||
      !tree.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return absl::InvalidArgumentError("the blob is not a list of files");
  }
  RETURN_IF_ERROR(ValidateTree(tree));
  return tree;
}

absl::Status LayOutTree(const v1::Tree& tree, const Path& root,
                        const PlaceFile& place) {
  RETURN_IF_ERROR(MakeFolders(root));
  for (const Entry& entry : tree.entries()) {
    const Path path = root / entry.path();
    if (entry.kind() == Entry::KIND_FOLDER) {
      RETURN_IF_ERROR(MakeFolders(path));
    } else if (entry.kind() == Entry::KIND_FILE) {
      RETURN_IF_ERROR(place(entry, path));
    } else if (symlink(entry.link_target().c_str(), path.c_str()) != 0) {
      return ErrnoError(
          absl::StrCat("cannot make the link ", Printable(path.native())));
    }
  }
  return absl::OkStatus();
}

}  // namespace samerig::files
