#include "common/files/tree_patch.h"

#include <google/protobuf/io/coded_stream.h>

#include "common/base/status.h"
#include "common/files/tree.h"

namespace samerig::files {
namespace {

using Entry = v1::Tree::Entry;

absl::Status Malformed() {
  return absl::InvalidArgumentError("the blob is not a list of files");
}

// Steps through a serialised Tree.
class Entries {
 public:
  explicit Entries(absl::string_view listing) : rest_(listing) { Next(); }

  // True at the end, and also at malformed bytes, where broken() is true too.
  bool done() const { return bytes_.empty(); }
  bool broken() const { return done() && !rest_.empty(); }
  // The current entry, including its tag and length.
  absl::string_view bytes() const { return bytes_; }
  bool Parse(Entry& entry) const {
    return entry.ParseFromArray(bytes_.data() + header_,
                                static_cast<int>(bytes_.size()) - header_);
  }

  void Next() {
    // The wire tag of field 1, length-delimited.
    constexpr uint32_t kEntryTag = 1 << 3 | 2;
    google::protobuf::io::CodedInputStream input(
        reinterpret_cast<const uint8_t*>(rest_.data()),
        static_cast<int>(rest_.size()));
    int size = 0;
    bytes_ = {};
    if (!input.ExpectTag(kEntryTag) || !input.ReadVarintSizeAsInt(&size))
      return;
    header_ = input.CurrentPosition();
    if (!input.Skip(size)) return;
    bytes_ = rest_.substr(0, input.CurrentPosition());
    rest_.remove_prefix(bytes_.size());
  }

 private:
  absl::string_view rest_;
  absl::string_view bytes_;
  int header_ = 0;
};

}  // namespace

absl::StatusOr<TreeChange> CompareListings(absl::string_view base,
                                           absl::string_view listing,
                                           size_t max_bytes) {
  TreeChange change;
  Entries old(base);
  Entries now(listing);
  Entry old_entry;
  Entry new_entry;
  uint64_t kept = 0;
  size_t new_bytes = 0;
  while (!old.done() || !now.done()) {
    if (old.bytes() == now.bytes()) {
      kept += old.bytes().size();
      old.Next();
      now.Next();
      continue;
    }
    if ((!old.done() && !old.Parse(old_entry)) ||
        (!now.done() && !now.Parse(new_entry))) {
      return Malformed();
    }
    auto& edits = *change.patch.mutable_edits();
    if (kept != 0 || edits.empty())
      edits.Add()->set_keep(std::exchange(kept, 0));
    v1::TreePatch::Edit& edit = *edits.rbegin();
    if (now.done() || (!old.done() && old_entry.path() <= new_entry.path())) {
      edit.set_skip(edit.skip() + old.bytes().size());
      old.Next();
      continue;
    }
    new_bytes += now.bytes().size();
    if (new_bytes > max_bytes)
      return absl::InvalidArgumentError("too much has changed for a patch");
    edit.mutable_add()->append(now.bytes().data(), now.bytes().size());
    *change.added.add_entries() = new_entry;
    now.Next();
  }
  if (old.broken() || now.broken()) return Malformed();
  return change;
}

absl::StatusOr<std::string> ApplyPatch(absl::string_view base,
                                       const v1::TreePatch& patch) {
  std::string listing;
  listing.reserve(base.size() + patch.ByteSizeLong());
  for (const v1::TreePatch::Edit& edit : patch.edits()) {
    if (edit.keep() > base.size() || edit.skip() > base.size() - edit.keep())
      return Malformed();
    listing.append(base.data(), edit.keep()).append(edit.add());
    base.remove_prefix(edit.keep() + edit.skip());
  }
  listing.append(base.data(), base.size());
  if (listing.size() > kMaxTreeBytes) return Malformed();
  return listing;
}

absl::Status VisitListing(absl::string_view listing, const VisitEntry& visit) {
  TreeValidator validator;
  Entry entry;
  Entries entries(listing);
  for (; !entries.done(); entries.Next()) {
    if (!entries.Parse(entry)) return Malformed();
    RETURN_IF_ERROR(validator.Add(entry));
    visit(entry);
  }
  return entries.broken() ? Malformed() : absl::OkStatus();
}

}  // namespace samerig::files
