// Large serialised Trees, compared, patched and read an entry at a time. Every
// error is InvalidArgument.
#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include <functional>
#include <string>

#include "samerig/v1/files.pb.h"

namespace samerig::files {

// A smaller tree is sent and checked file by file.
inline constexpr int kLargeTreeEntries = 2000;

struct TreeChange {
  // Its `base` is left for the caller to set.
  v1::TreePatch patch;
  // The entries that are new or changed. They need not form a valid tree.
  v1::Tree added;
};

// Fails once more than `max_bytes` are new.
absl::StatusOr<TreeChange> CompareListings(absl::string_view base,
                                           absl::string_view listing,
                                           size_t max_bytes);

// The result is not validated: see VisitListing.
absl::StatusOr<std::string> ApplyPatch(absl::string_view base,
                                       const v1::TreePatch& patch);

// Calls `visit` for each entry, and stops at the first invalid one. OK means
// that ParseTree would accept the listing.
using VisitEntry = std::function<void(const v1::Tree::Entry&)>;
absl::Status VisitListing(absl::string_view listing, const VisitEntry& visit);

}  // namespace samerig::files
