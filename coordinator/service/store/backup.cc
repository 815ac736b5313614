// Copies of a lab: as an archive, and into another database.

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <archive.h>
#include <archive_entry.h>
#include <sys/stat.h>

#include "common/base/status.h"
#include "coordinator/service/sql/schema.h"
#include "coordinator/service/store/upkeep.h"

namespace samerig::store {
namespace {

namespace fs = std::filesystem;
using Sink = absl::FunctionRef<absl::Status(absl::string_view)>;

constexpr size_t kPieceBytes = size_t{256} << 10;

class Tar {
 public:
  explicit Tar(Sink sink) : sink_(sink) {}

  absl::Status Open() {
    archive_write_set_format_pax_restricted(archive_.get());
    archive_write_set_bytes_per_block(archive_.get(), kPieceBytes);
    archive_write_set_bytes_in_last_block(archive_.get(), 1);
    return Check(
        archive_write_open(archive_.get(), this, nullptr, &Tar::Emit, nullptr));
  }

  // A file that has gone since it was listed is left out.
  absl::Status Add(const Path& path, const Path& name) {
    auto opened = OpenFile(path, O_RDONLY);
    if (absl::IsNotFound(opened.status())) return absl::OkStatus();
    ASSIGN_OR_RETURN(const Fd file, std::move(opened));
    struct stat info = {};
    if (fstat(file.get(), &info) != 0) return ErrnoError(path.c_str());
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(
        archive_entry_new(), archive_entry_free);
    archive_entry_copy_stat(entry.get(), &info);
    archive_entry_set_pathname(entry.get(), name.c_str());
    RETURN_IF_ERROR(Check(archive_write_header(archive_.get(), entry.get())));
    while (true) {
      ASSIGN_OR_RETURN(const size_t size,
                       ReadUpTo(file.get(), buffer_.data(), buffer_.size()));
      if (size == 0) return absl::OkStatus();
      RETURN_IF_ERROR(
          Check(archive_write_data(archive_.get(), buffer_.data(), size)));
    }
  }

  absl::Status Close() { return Check(archive_write_close(archive_.get())); }

 private:
  static la_ssize_t Emit(archive*, void* tar, const void* data, size_t size) {
    Tar& self = *static_cast<Tar*>(tar);
    if (self.status_.ok()) {
      self.status_ = self.sink_({static_cast<const char*>(data), size});
    }
    return self.status_.ok() ? static_cast<la_ssize_t>(size) : -1;
  }

  absl::Status Check(la_ssize_t code) const {
    if (!status_.ok() || code >= ARCHIVE_WARN) return status_;
    return absl::InternalError(absl::StrCat(
        "cannot write the archive: ",
        absl::NullSafeStringView(archive_error_string(archive_.get()))));
  }

  const Sink sink_;
  absl::Status status_;
  std::string buffer_ = std::string(kPieceBytes, '\0');
  // Last, since freeing it may call Emit.
  const std::unique_ptr<archive, decltype(&archive_write_free)> archive_{
      archive_write_new(), archive_write_free};
};

// Opens a database as its one writer.
absl::StatusOr<std::unique_ptr<sql::Database>> OpenAsLeader(
    const std::string& location) {
  ASSIGN_OR_RETURN(
      auto database,
      sql::Database::Open({.location = location, .lease = absl::Hours(24)}));
  ASSIGN_OR_RETURN(const bool leads, database->TryLead());
  if (!leads) {
    return absl::FailedPreconditionError(absl::StrCat(
        "a coordinator is running on ", database->name(), "; stop it first"));
  }
  return database;
}

absl::StatusOr<uint64_t> Copy(sql::Database& from,
                              const std::string& location) {
  ASSIGN_OR_RETURN(const auto to, OpenAsLeader(location));
  auto rows = from.Get([&](sql::Transaction& source) {
    return to->Change([&](sql::Transaction& destination) {
      return sql::CopyTables(source, destination);
    });
  });
  RETURN_IF_ERROR(Annotate(rows.status(), "cannot copy to " + to->name()));
  return rows;
}

// Copies the database to `file`, and returns the blobs that go with it. The
// database goes first: a blob is stored before any row names it.
absl::StatusOr<BlobStore::Spared> TakeSnapshot(sql::Database& database,
                                               BlobStore& blobs,
                                               const Path& file) {
  const auto hold = blobs.HoldOffSweeps();
  // Closing the copy folds its write-ahead log into the one file.
  RETURN_IF_ERROR(Copy(database, file).status());
  return blobs.SpareAll();
}

}  // namespace

absl::Status WriteBackup(Store& store, BlobStore& blobs,
                         const Path& data_folder, Sink sink) {
  const Path scratch = blobs.ScratchPath();
  RETURN_IF_ERROR(MakeFolders(scratch, 0700));
  absl::Cleanup remove_copy = [&] { RemoveAll(scratch).IgnoreError(); };
  ASSIGN_OR_RETURN(
      const BlobStore::Spared digests,
      TakeSnapshot(store.database(), blobs, scratch / kDatabaseFile));
  Tar tar(sink);
  RETURN_IF_ERROR(tar.Open());
  RETURN_IF_ERROR(tar.Add(scratch / kDatabaseFile, kDatabaseFile));
  std::move(remove_copy).Invoke();
  RETURN_IF_ERROR(tar.Add(data_folder / "admin.token", "admin.token"));
  for (const std::string& digest : *digests) {
    const Path path = blobs.PathOf(digest);
    RETURN_IF_ERROR(
        tar.Add(path, kBlobFolder / path.parent_path().filename() / digest));
  }
  return tar.Close();
}

absl::StatusOr<uint64_t> MoveLab(const std::string& from,
                                 const std::string& to) {
  if (std::error_code error;
      !sql::IsPostgresUrl(from) && !fs::exists(from, error)) {
    return absl::NotFoundError(absl::StrCat("there is no lab at ", from));
  }
  ASSIGN_OR_RETURN(const auto source, OpenAsLeader(from));
  return Copy(*source, to);
}

}  // namespace samerig::store
