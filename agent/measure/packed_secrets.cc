#include "agent/measure/packed_secrets.h"

#include <absl/strings/str_cat.h>
#include <archive.h>
#include <archive_entry.h>

#include <memory>
#include <string>

#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::measure {
namespace {

constexpr int kMostLevels = 4;
constexpr size_t kPieceBytes = size_t{64} << 10;
// Each member costs this much of the budget, since even an empty one takes
// time.
constexpr uint64_t kMemberBytes = 4096;

using Reader = std::unique_ptr<archive, decltype(&archive_read_free)>;

Reader NewReader() {
  Reader reader(archive_read_new(), archive_read_free);
  for (const auto support :
       {archive_read_support_filter_gzip, archive_read_support_filter_bzip2,
        archive_read_support_filter_xz, archive_read_support_filter_zstd,
        archive_read_support_filter_lz4, archive_read_support_format_zip,
        archive_read_support_format_tar, archive_read_support_format_raw,
        archive_read_support_format_empty}) {
    support(reader.get());
  }
  return reader;
}

class Search {
 public:
  Search(const secrets::Redactor& redactor, uint64_t& budget,
         const std::stop_token& stop)
      : redactor_(redactor), budget_(budget), stop_(stop) {}

  absl::Status Run(const Path& file) && {
    const Reader reader = NewReader();
    if (archive_read_open_filename(reader.get(), file.c_str(), kPieceBytes) <
        ARCHIVE_WARN) {
      Fail(reader.get());
    }
    SearchMembers(reader.get(), 0);
    return status_;
  }

 private:
  // The content of the member that `reader` is at.
  struct Member {
    Search& search;
    archive* reader;
    secrets::Redactor::Finder finder;
    std::string piece = std::string(kPieceBytes, '\0');
  };

  static la_ssize_t Read(archive*, void* from, const void** bytes) {
    Member& member = *static_cast<Member*>(from);
    Search& self = member.search;
    if (!self.status_.ok()) return ARCHIVE_FATAL;
    *bytes = member.piece.data();
    const la_ssize_t size =
        archive_read_data(member.reader, member.piece.data(), kPieceBytes);
    if (size < 0) {
      self.Fail(member.reader);
    } else {
      self.Look(member.finder,
                {member.piece.data(), static_cast<size_t>(size)});
    }
    return self.status_.ok() ? size : ARCHIVE_FATAL;
  }

  void SearchMembers(archive* reader, int level) {
    archive_entry* entry = nullptr;
    while (status_.ok()) {
      const int result = archive_read_next_header(reader, &entry);
      if (result == ARCHIVE_EOF) return;
      if (result != ARCHIVE_OK && result != ARCHIVE_WARN) return Fail(reader);
      // This data is not packed, so it is searched as plain bytes elsewhere.
      if (archive_format(reader) == ARCHIVE_FORMAT_RAW &&
          archive_filter_code(reader, 0) == ARCHIVE_FILTER_NONE) {
        return;
      }
      if (level == kMostLevels) return Refuse("it is packed too many times");
      Spend(kMemberBytes);
      for (const char* name :
           {archive_entry_pathname(entry), archive_entry_symlink(entry)}) {
        secrets::Redactor::Finder finder(redactor_);
        if (name != nullptr) Look(finder, name);
      }
      SearchContent(reader, level);
    }
  }

  void SearchContent(archive* reader, int level) {
    Member member = {*this, reader, secrets::Redactor::Finder(redactor_)};
    const Reader inner = NewReader();
    if (archive_read_open(inner.get(), &member, nullptr, Read, nullptr) <
        ARCHIVE_WARN) {
      Fail(inner.get());
    }
    SearchMembers(inner.get(), level + 1);
    const void* rest = nullptr;
    while (Read(nullptr, &member, &rest) > 0) {
    }
  }

  void Look(secrets::Redactor::Finder& finder, absl::string_view bytes) {
    if (finder.Finds(bytes)) {
      status_.Update(absl::PermissionDeniedError("it holds a secret"));
    }
    Spend(bytes.size());
  }

  void Spend(uint64_t bytes) {
    if (bytes > budget_) Refuse("the job's artifacts unpack to too much");
    if (stop_.stop_requested()) Refuse("the job was stopped");
    budget_ -= std::min(bytes, budget_);
  }

  void Fail(archive* reader) {
    const char* why = archive_error_string(reader);
    Refuse(why == nullptr ? "it is damaged" : Printable(why));
  }

  void Refuse(absl::string_view why) {
    status_.Update(absl::DataLossError(
        absl::StrCat("it cannot be searched for secrets: ", why)));
  }

  const secrets::Redactor& redactor_;
  uint64_t& budget_;
  const std::stop_token& stop_;
  // The first reason found not to keep the file.
  absl::Status status_;
};

}  // namespace

absl::Status CheckPackedFile(const Path& file,
                             const secrets::Redactor& redactor,
                             uint64_t& budget, const std::stop_token& stop) {
  if (redactor.empty()) return absl::OkStatus();
  return Search(redactor, budget, stop).Run(file);
}

}  // namespace samerig::measure
