#include "agent/devices/probe/hang_report.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "agent/devices/protocol/system.h"
#include "common/base/status.h"

namespace samerig::devices {
namespace {

// A report can take many megabytes, so only its heading is read.
bool StartsWith(const Path& file, absl::string_view heading) {
  const absl::StatusOr<Fd> report = OpenFile(file, O_RDONLY);
  std::string start(heading.size(), ' ');
  return report.ok() &&
         ReadUpTo(report->get(), start.data(), start.size()).ok() &&
         start == heading;
}

// Empty if the kernel holds none.
Path FindReport(const Path& card) {
  Path dump = card / "device/devcoredump/data";
  // Only root may read the dump, so one that exists and cannot be opened counts
  // as a report too.
  if (StartsWith(dump, "****") ||
      (Exists(dump) && !OpenFile(dump, O_RDONLY).ok())) {
    return dump;
  }
  return StartsWith(card / "error", "GPU HANG") ? card / "error" : Path();
}

absl::Status Keep(const Path& report, const Path& copy) {
  constexpr size_t kMostKept = 8;
  ASSIGN_OR_RETURN(const std::string text, ReadFile(report));
  RETURN_IF_ERROR(MakeFolders(copy.parent_path(), 0700));
  const std::vector<Path> kept = Glob(copy.parent_path(), "*");
  for (size_t i = 0; i + kMostKept <= kept.size(); ++i) {
    RETURN_IF_ERROR(RemoveAll(kept[i]));
  }
  return WriteFile(copy, text, 0600);
}

}  // namespace

void TakeHangReport(const Path& card, const Path& folder,
                    wire::Reading& reading) {
  const Path report = FindReport(card);
  if (report.empty()) return;
  const Path copy =
      folder / absl::StrCat(absl::FormatTime("%Y%m%dT%H%M%E6SZ-", absl::Now(),
                                             absl::UTCTimeZone()),
                            LinkName(card / "device"));
  // Any write to the report makes the kernel clear it.
  if (!folder.empty() && Keep(report, copy).ok() &&
      WriteFile(report, "1").ok()) {
    reading.set_hang_report(copy);
  } else {
    reading.set_hang_recorded(true);
  }
}

}  // namespace samerig::devices
