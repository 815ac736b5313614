// Backups, garbage collection, and moving a lab to another database. Each can
// take long, so run it on a thread of its own. The lab keeps working during the
// first two.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <span>
#include <string>

#include "coordinator/service/store/blob_store.h"
#include "coordinator/service/store/store.h"

namespace samerig::store {

// Writes a tar archive of a data folder that a coordinator starts from: the
// store as of one moment, always as a SQLite file; the blobs; and the admin's
// token from `data_folder`. An error from `sink` ends it. While `sink` blocks,
// no transaction is open, and `gc` spares the blobs instead of waiting.
absl::Status WriteBackup(
    Store& store, BlobStore& blobs, const Path& data_folder,
    absl::FunctionRef<absl::Status(absl::string_view)> sink);

struct Retention {
  // Counted from when a build, an input or a suite's files were last submitted
  // or saved.
  absl::Duration builds = absl::Hours(30 * 24);
  // Counted from the batch's end. It covers artifacts too.
  absl::Duration logs = absl::Hours(90 * 24);
};

// How long webhook events are kept, and how many audit entries for refused
// calls.
inline constexpr absl::Duration kEventsKept = absl::Hours(90 * 24);
inline constexpr int kDenialsKept = 100'000;

// Drops what is older than `retention`, and never a measurement, a pinned
// build, one that history holds, or anything of an unfinished batch.
absl::StatusOr<v1::CollectGarbageResponse> CollectGarbage(
    Store& store, BlobStore& blobs, const Retention& retention, int64_t now_ms,
    bool dry_run);

// Copies a lab whole, in one transaction, and returns how many rows that was.
// Blobs stay in the data folder. FailedPrecondition: a coordinator is
// running on either store, or `to` holds a lab already.
absl::StatusOr<uint64_t> MoveLab(const std::string& from,
                                 const std::string& to);

}  // namespace samerig::store
