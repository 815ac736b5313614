#include "coordinator/web/artifacts.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <algorithm>

#include "common/base/file.h"
#include "common/base/ids.h"
#include "common/base/quantity.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/profile/flamegraph.h"
#include "coordinator/report/profile_formats.h"

namespace samerig::web {
namespace {

// Artifacts are limited in size because a response is held in memory.
constexpr uint64_t kMaxBytes = uint64_t{64} << 20;
constexpr char kSandbox[] =
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "frame-ancestors 'none'";
constexpr char kText[] = "text/plain; charset=utf-8";
// The types that are shown in the browser. All others, including HTML, are
// served as downloads.
constexpr std::pair<const char*, const char*> kShownTypes[] = {
    {".svg", "image/svg+xml"}, {".png", "image/png"}, {".jpg", "image/jpeg"},
    {".txt", kText},           {".log", kText},       {".out", kText},
    {".folded", kText},
};

absl::StatusOr<v1::Tree> TreeOf(Source& source, uint64_t batch,
                                const std::string& tree) {
  ASSIGN_OR_RETURN(const v1::Report report, source.Report(batch));
  for (const v1::Job& job : report.jobs()) {
    if (!tree.empty() && job.outcome().artifacts() == tree) {
      return source.Tree(tree);
    }
  }
  return absl::NotFoundError(absl::StrCat("no job of ", BatchName(batch),
                                          " has the artifacts ", Quote(tree)));
}

bool IsFile(const v1::Tree::Entry& entry) {
  return entry.kind() == v1::Tree::Entry::KIND_FILE;
}

}  // namespace

absl::StatusOr<Json> ArtifactsJson(Source& source, uint64_t batch,
                                   const std::string& tree) {
  ASSIGN_OR_RETURN(const v1::Tree listing, TreeOf(source, batch, tree));
  Json files = Json::List();
  for (const v1::Tree::Entry& entry : listing.entries()) {
    if (!IsFile(entry)) continue;
    files.Add(Json::Object({{"path", entry.path()},
                            {"bytes", entry.size()},
                            {"served", entry.size() <= kMaxBytes}}));
  }
  return Json::Object({{"artifacts", std::move(files)}});
}

absl::StatusOr<http::Response> ServeArtifact(Source& source, uint64_t batch,
                                             const std::string& tree,
                                             const std::string& path) {
  ASSIGN_OR_RETURN(const v1::Tree listing, TreeOf(source, batch, tree));
  const auto entry = std::find_if(
      listing.entries().begin(), listing.entries().end(), [&](const auto& one) {
        return IsFile(one) && ValidUtf8(one.path()) == path;
      });
  if (entry == listing.entries().end()) {
    return absl::NotFoundError("the job kept no file " + Quote(path));
  }
  if (entry->size() > kMaxBytes) {
    return absl::InvalidArgumentError(absl::StrCat(
        Quote(path), " is ", FormatBytes(entry->size()),
        ", and the dashboard serves up to ", FormatBytes(kMaxBytes),
        "; use `samerig artifacts ", BatchName(batch), "`"));
  }
  http::Response response = {
      .headers = {{"Content-Security-Policy", kSandbox}}};
  ASSIGN_OR_RETURN(response.body, source.File(tree, entry->digest()));
  const std::string extension =
      absl::AsciiStrToLower(Path(path).extension().string());
  for (const auto& [shown, type] : kShownTypes) {
    if (extension != shown) continue;
    response.content_type = type;
    return response;
  }
  // The browser names the file after the URL, so no user's text is in a header.
  response.content_type = "application/octet-stream";
  response.headers.emplace("Content-Disposition", "attachment");
  return response;
}

absl::StatusOr<http::Response> ServeFlamegraph(Source& source, uint64_t batch,
                                               uint64_t profile) {
  ASSIGN_OR_RETURN(const v1::Report report, source.Report(batch));
  for (const v1::Job& job : report.jobs()) {
    for (const v1::Profile& taken : job.profiles()) {
      if (taken.batch() != profile) continue;
      http::Response response = {
          .headers = {{"Content-Security-Policy", kSandbox}}};
      response.content_type = "image/svg+xml";
      response.body =
          profile::DrawDifference(taken, report::ProfileTitle(job, taken));
      return response;
    }
  }
  return absl::NotFoundError(absl::StrCat(
      BatchName(profile), " is not the newest profile of a job of ",
      BatchName(batch)));
}

}  // namespace samerig::web
