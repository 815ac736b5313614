// What launches have changed in the folders that take a side's writes.
#pragma once

#include <absl/status/status.h>
#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/file.h"

namespace samerig::isolation {

struct WritableArea {
  // Where the agent finds it, and where the job does.
  Path folder;
  Path seen_at;
  // The folders that show through it, topmost first.
  std::vector<Path> lower;
};

// Records the modes, sizes and dates of files, to detect changes later. It
// follows no link, and reads no file.
class Snapshot {
 public:
  void Add(const WritableArea& area);

  // Whether a job would find anything new, changed or gone in `area`, which
  // counts as having been empty if it was not added. `ignored` is a file as the
  // job names it, or empty; the folders on the way to it are ignored too.
  bool Differs(const WritableArea& area, const Path& ignored) const;

  // Removes what is new or changed. The area must have no `lower` folders.
  absl::Status RemoveChanges(const WritableArea& area) const;

 private:
  struct Stamp {
    mode_t mode = 0;
    int64_t size = 0;
    int64_t modified_ns = 0;
    bool operator==(const Stamp&) const = default;
  };
  // Gets a path beneath the area, and says whether to look inside it.
  using Visitor = std::function<bool(const Path&, const Stamp&)>;

  static Stamp StampOf(const struct stat& info);
  static std::optional<Stamp> StampOf(const Path& path);
  // False if some of it could not be read.
  static bool Walk(const Path& root, const Visitor& visit);
  std::optional<Stamp> Before(const WritableArea& area,
                              const Path& beneath) const;

  // By area, and then by the path beneath it.
  std::map<Path, std::map<std::string, Stamp>> stamps_;
};

}  // namespace samerig::isolation
