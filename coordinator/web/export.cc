#include "coordinator/web/export.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/web/assets.h"
#include "coordinator/web/history_json.h"
#include "coordinator/web/regression_json.h"

namespace samerig::web {
namespace {

namespace fs = std::filesystem;

constexpr char kData[] = "samerig-data";
constexpr char kDraft[] = "samerig-data.new";
// An export replaces the asset of this name with a script that tells the pages
// where their data is.
constexpr char kEdition[] = "edition.js";
// A static page loads every exported branch, so a project with more branches
// than this exports only its `leading` ones.
constexpr int kMostBranches = 1000;

absl::StatusOr<std::string> TextOf(const absl::StatusOr<Json>& json) {
  RETURN_IF_ERROR(json.status());
  return json->Dump(false);
}

// A page opened from a file may not fetch JSON, but may load a script.
absl::Status WriteData(const Path& folder, const std::string& name,
                       const absl::StatusOr<std::string>& json) {
  RETURN_IF_ERROR(json.status());
  return WriteFile(
      folder / (name + ".js"),
      absl::StrCat("delivered.set(\"", name, "\", ", *json, ");\n"));
}

// Writes one project's data files, whose names start with `number`, its
// position among the projects. Returns how many benchmarks it has.
absl::StatusOr<size_t> WriteProject(const Project& project, int number,
                                    const Path& folder) {
  const auto write = [&](const std::string& part,
                         const absl::StatusOr<std::string>& json) {
    return WriteData(folder, absl::StrCat(number, "-", part), json);
  };
  ASSIGN_OR_RETURN(auto list, project.source.Branches(
                                  project.Ask<v1::ListBranchesRequest>()));
  Branches kept = {project};
  const int total = list.branches_size();
  if (total > kMostBranches) {
    kept.names.assign(list.leading().begin(), list.leading().end());
    *list.mutable_branches() = list.leading();
  }
  Json branches = BranchesJson(list);
  branches.Set("left_out", total - list.branches_size());
  ASSIGN_OR_RETURN(Catalog catalog, ReadCatalog(kept));
  RETURN_IF_ERROR(write("catalog", std::move(catalog.json)));
  RETURN_IF_ERROR(write("branches", branches.Dump(false)));
  RETURN_IF_ERROR(write("steps", StepsText(kept)));
  RETURN_IF_ERROR(write("runs", RunsText(kept)));
  RETURN_IF_ERROR(
      write("regressions", TextOf(RegressionsJson(project, /*all=*/true))));
  RETURN_IF_ERROR(write("improvements", TextOf(ImprovementsJson(project))));
  const std::span<const std::string> labels = catalog.benchmarks;
  for (size_t start = 0; start < labels.size(); start += kMaxLabels) {
    const auto piece =
        labels.subspan(start, std::min(kMaxLabels, labels.size() - start));
    RETURN_IF_ERROR(write(absl::StrCat("series-", start / kMaxLabels),
                          SeriesText(kept, piece)));
  }
  return labels.size();
}

// Returns at least one project, even if the lab has none that match.
absl::StatusOr<v1::ListProjectsResponse> ProjectsToExport(
    Source& source, const std::optional<std::string>& only) {
  ASSIGN_OR_RETURN(const v1::ListProjectsResponse all, source.Projects());
  v1::ListProjectsResponse chosen;
  for (const auto& project : all.projects()) {
    if (!only || project.name() == *only) *chosen.add_projects() = project;
  }
  if (chosen.projects().empty()) {
    chosen.add_projects()->set_name(only.value_or(""));
  }
  return chosen;
}

absl::Status WritePages(const v1::ListProjectsResponse& projects,
                        const Path& folder) {
  for (const Asset& asset : Assets()) {
    if (absl::StartsWith(asset.name, "login.")) continue;
    RETURN_IF_ERROR(WriteFile(folder / Std(asset.name), asset.content));
  }
  const Json edition =
      Json::Object({{"time", Json::Time(ReadClock().unix_ms)},
                    {"folder", kData},
                    {"piece", kMaxLabels},
                    {"site", SiteJson(/*open=*/true, {}, projects)}});
  return WriteFile(folder / kEdition,
                   absl::StrCat("const EXPORTED = ", edition.Dump(), ";\n"));
}

}  // namespace

absl::Status CheckExportFolder(const Path& folder) {
  std::error_code error;
  if (!fs::exists(folder, error) || fs::exists(folder / kData, error) ||
      fs::exists(folder / kDraft, error)) {
    return absl::OkStatus();
  }
  fs::directory_iterator each(folder, error);
  // Ignore hidden entries, such as the `.git` of a checkout of published pages.
  while (!error && each != fs::directory_iterator() &&
         each->path().filename().string().starts_with('.')) {
    each.increment(error);
  }
  if (!error && each == fs::directory_iterator()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("cannot export to ", Quote(folder.string()), ": ",
                   error ? error.message() : "it holds other files",
                   "; name a new or empty folder, or an earlier export"));
}

absl::StatusOr<size_t> Export(Source& source,
                              const std::optional<std::string>& only,
                              const Path& folder) {
  RETURN_IF_ERROR(CheckExportFolder(folder));
  ASSIGN_OR_RETURN(const auto projects, ProjectsToExport(source, only));
  // Write to a draft folder first, so that losing the lab halfway leaves the
  // earlier export as it was.
  const Path draft = folder / kDraft;
  const absl::Cleanup tidy = [&] { RemoveAll(draft).IgnoreError(); };
  RETURN_IF_ERROR(RemoveAll(draft));
  RETURN_IF_ERROR(MakeFolders(draft));
  size_t benchmarks = 0;
  for (int i = 0; i < projects.projects_size(); ++i) {
    ASSIGN_OR_RETURN(
        const size_t count,
        WriteProject({source, projects.projects(i).name()}, i, draft));
    benchmarks += count;
  }
  RETURN_IF_ERROR(WritePages(projects, folder));
  RETURN_IF_ERROR(RemoveAll(folder / kData));
  if (rename(draft.c_str(), (folder / kData).c_str()) != 0) {
    return ErrnoError(absl::StrCat("cannot write ", (folder / kData).string()));
  }
  return benchmarks;
}

}  // namespace samerig::web
