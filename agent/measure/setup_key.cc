#include "agent/measure/setup_key.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "common/base/digest.h"
#include "common/base/folder_walk.h"
#include "common/files/content.h"

namespace samerig::measure {
namespace {

namespace fs = std::filesystem;

// A larger file is taken for data, which is unlikely to hold a port setting.
constexpr size_t kMaxSearchedBytes = size_t{1} << 20;

bool HoldsNumber(const std::string& text, const std::string& number) {
  for (size_t at = text.find(number); at != std::string::npos;
       at = text.find(number, at + 1)) {
    if ((at == 0 || !absl::ascii_isdigit(text[at - 1])) &&
        !absl::ascii_isdigit(text[at + number.size()])) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::string SetupKey(const v1::JobSpec& job, const v1::Source& build,
                     const isolation::Contents& contents,
                     const std::string& view,
                     const std::map<std::string, std::string>& env) {
  if (job.setup().empty() || !job.writable().empty()) return "";
  Hasher hasher;
  const auto add = [&](absl::string_view name, absl::string_view value) {
    hasher.Add(absl::StrCat(name.size(), " ", value.size(), " ", name, value));
  };
  std::map<std::string, v1::Source> sources(job.inputs().begin(),
                                            job.inputs().end());
  sources["/build"] = build;
  sources["/suite"] = job.suite_files();
  for (const auto& [name, source] : sources) {
    if (!source.host_path().empty()) return "";
    add(name, files::ContentOf(source));
  }
  for (const Path& path : contents.build.also_at) add("/at", path.native());
  for (const auto& [name, source] : contents.shared) {
    for (const Path& path : source.also_at) add(name.native(), path.native());
  }
  add(view, job.workdir());
  add("network", contents.own_network ? "private" : "host");
  for (const v1::Command& command : job.setup()) {
    add("setup", command.SerializeAsString());
  }
  for (const auto& [path, target] : std::map<std::string, std::string>(
           job.links().begin(), job.links().end())) {
    add(path, target);
  }
  add("env", "");
  for (const auto& [name, value] : env) {
    if (name != "SAMERIG_PORT") add(name, value);
  }
  return hasher.Finish();
}

std::string KeyWithPort(const std::string& key, const std::string& port) {
  return key.empty() ? key : Digest(key + port);
}

bool SetupNamesPort(const v1::JobSpec& job) {
  return std::ranges::any_of(job.setup(), [](const v1::Command& command) {
    return absl::StrContains(command.SerializeAsString(), "SAMERIG_PORT");
  });
}

bool MentionsPort(const Path& folder, const std::string& port,
                  fs::file_time_type since) {
  bool found = false;
  const auto search = [&](const FolderEntry& entry) {
    const Path path = entry.parent.PathTo(entry.name);
    const auto info = entry.Stat();
    std::error_code ignored;
    std::string text = entry.name;
    if (info && S_ISLNK(info->st_mode)) {
      absl::StrAppend(&text, " ", fs::read_symlink(path, ignored).native());
    } else if (info && S_ISREG(info->st_mode) &&
               std::cmp_less_equal(info->st_size, kMaxSearchedBytes) &&
               fs::last_write_time(path, ignored) >= since) {
      absl::StrAppend(&text, " ", ReadFile(path).value_or(""));
    }
    found = HoldsNumber(text, port);
    return found ? FolderWalk::Next::kStop : FolderWalk::Next::kGoOn;
  };
  WalkFolder(folder, {search}).IgnoreError();
  return found;
}

}  // namespace samerig::measure
