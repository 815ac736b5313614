#include "agent/measure/launch_observer.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <functional>

#include "agent/isolation/folders.h"
#include "agent/measure/bytes.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::measure {
namespace {

constexpr size_t kMaxTraces = 1000;
constexpr size_t kMaxTraceBytes = size_t{16} << 20;
constexpr size_t kMaxListed = 500;

// The loader adds ".PID" for each process.
Path TracePrefix(const Side& side) {
  return side.view().root() /
         absl::StrCat(isolation::kAgentFilePrefix, "loaded");
}

}  // namespace

LaunchObserver::LaunchObserver(Side& side, Environment& env)
    : side_(side),
      traced_(!side.env().contains("LD_DEBUG")),
      own_paths_{side.view().build()} {
  for (const Path& path : side.submitted_paths()) {
    if (side.SeesBuildAt(path)) own_paths_.push_back(path);
  }
  if (!side.spec().build().host_path().empty()) {
    std::error_code ignored;
    own_paths_.push_back(side.stored_build());
    own_paths_.push_back(
        std::filesystem::canonical(side.stored_build(), ignored));
  }
  std::ranges::sort(own_paths_, std::greater());
  if (!traced_) return;
  env["LD_DEBUG"] = "files";
  env["LD_DEBUG_OUTPUT"] = TracePrefix(side);
}

absl::Status LaunchObserver::Watch(std::vector<isolation::Twin> twins,
                                   int most_folders) {
  absl::StatusOr<isolation::ReadWatch> opens =
      side_.view().WatchBuild(own_paths_, most_folders, twins);
  if (isolation::IsBroken(opens.status())) return opens.status();
  if (opens.ok()) opens_ = *std::move(opens);
  twins_ = std::move(twins);
  return absl::OkStatus();
}

std::optional<Path> LaunchObserver::InBuild(const Path& path) const {
  for (const Path& own : own_paths_) {
    if (!own.empty() && isolation::IsWithin(path, own)) {
      return path.lexically_relative(own);
    }
  }
  return std::nullopt;
}

void LaunchObserver::ReadTrace(absl::string_view trace,
                               UsedFiles& loaded) const {
  for (const absl::string_view line : absl::StrSplit(trace, '\n')) {
    for (const absl::string_view mark :
         {"\tcalling init: ", "\tinitialize program: "}) {
      const size_t at = line.find(mark);
      if (at == absl::string_view::npos) continue;
      Path path = Std(line.substr(at + mark.size()));
      // A program that was found in PATH has no folder.
      if (path.has_parent_path()) {
        path = (side_.workdir() / path).lexically_normal();
      }
      const std::optional<Path> own = InBuild(path);
      (own ? loaded.inside : loaded.outside).insert(own.value_or(path));
    }
  }
}

absl::StatusOr<UsedFiles> LaunchObserver::End() {
  UsedFiles loaded = {.traced = traced_};
  std::set<Path> opened;
  loaded.saw_all_opens = opens_ && opens_->Collect(opened);
  for (const Path& file : opened) {
    const Path path = file.lexically_normal();
    if (const std::optional<Path> own = InBuild(path)) {
      loaded.inside.insert(*own);
      continue;
    }
    for (const isolation::Twin& twin : twins_) {
      if (!isolation::IsWithin(path, twin.folder)) continue;
      loaded.in_twins.emplace(twin.part / path.lexically_relative(twin.folder),
                              twin);
    }
  }

  isolation::View& view = side_.view();
  ASSIGN_OR_RETURN(const std::vector<std::string> traces,
                   view.Find(TracePrefix(side_) += ".*", kMaxTraces));
  for (const std::string& trace : traces) {
    const absl::StatusOr<Fd> file = view.Open(trace);
    if (!file.ok()) continue;
    const auto bytes = Bytes::OfFile(file->get(), kMaxTraceBytes);
    if (bytes.ok()) ReadTrace(bytes->view(), loaded);
  }
  return loaded;
}

bool HoldsName(const std::set<std::string>& paths, const Path& name) {
  return std::any_of(paths.begin(), paths.end(),
                     [&](const Path& path) { return path.filename() == name; });
}

std::optional<std::string> IgnoredPreload(const Side& side,
                                          const UsedFiles& loaded) {
  const auto preload = side.env().find("LD_PRELOAD");
  if (preload == side.env().end() || !loaded.traced) return std::nullopt;
  for (const absl::string_view entry : absl::StrSplit(
           preload->second, absl::ByAnyChar(": "), absl::SkipEmpty())) {
    const Path name = Path(Std(entry)).filename();
    if (!HoldsName(loaded.inside, name) && !HoldsName(loaded.outside, name)) {
      return std::string(entry);
    }
  }
  return std::nullopt;
}

std::vector<std::string> ListUsedFiles(const UsedFiles& loaded) {
  std::vector<std::string> list;
  for (const std::string& file : loaded.inside) {
    if (list.size() == kMaxListed) break;
    list.push_back(ValidUtf8(absl::StrCat("${build}/", file)));
  }
  for (const std::string& file : loaded.outside) {
    if (list.size() == 2 * kMaxListed) break;
    list.push_back(ValidUtf8(file));
  }
  return list;
}

}  // namespace samerig::measure
