#include "coordinator/client/bisect/commit_builds.h"

#include <absl/strings/escaping.h>

#include "coordinator/client/connection/lab_client.h"
#include "coordinator/client/console/command.h"
#include "coordinator/client/console/own_secrets.h"
#include "coordinator/client/git/git.h"
#include "coordinator/client/submit/sources.h"
#include "coordinator/client/submit/stored_builds.h"
#include "coordinator/client/submit/waiting.h"
#include "samerig/v1/history.grpc.pb.h"

namespace samerig::cli {
namespace {

// The smallest file that is kept for deltas, and the most that is kept in all.
constexpr uint64_t kMinKeptBytes = 256 << 10;
constexpr uint64_t kMaxKeptBytes = uint64_t{4} << 30;

std::string KeyOf(const std::string& commit) { return "source:" + commit; }

}  // namespace

absl::Status CommitBuilds::Use(const v1::Source& build) {
  return journal_.Note(KeyOf(build.commit()),
                       absl::Base64Escape(build.SerializeAsString()));
}

absl::StatusOr<std::optional<v1::Source>> CommitBuilds::Get(
    const std::string& commit) {
  v1::Source source;
  const std::optional<std::string> noted = journal_.Find(KeyOf(commit));
  if (std::string bytes; !noted || !absl::Base64Unescape(*noted, &bytes) ||
                         !source.ParseFromString(bytes)) {
    ASSIGN_OR_RETURN(source, Stored(commit));
    if (source.tree().empty()) {
      if (builder_ == nullptr) return std::nullopt;
      ASSIGN_OR_RETURN(source, Build(commit));
    }
    source.set_commit(commit);
    RETURN_IF_ERROR(Use(source));
  }
  if (source.tree().empty()) return std::nullopt;
  source.set_description("commit " + ShortCommit(commit));
  return source;
}

absl::StatusOr<v1::Source> CommitBuilds::Stored(const std::string& commit) {
  if (builder_ != nullptr && builder_->recipe().afresh) return v1::Source();
  v1::FindBuildRequest request;
  request.set_target(target_);
  request.add_commits(commit);
  const auto found = lab_.Call(&v1::HistoryService::Stub::FindBuild, request);
  if (absl::IsNotFound(found.status())) return v1::Source();
  RETURN_IF_ERROR(found.status());
  // A build by another command, such as a debug build, is not comparable.
  if (builder_ != nullptr && found->build().batch() != 0) {
    ASSIGN_OR_RETURN(const v1::Report report,
                     FetchReport(lab_, found->build().batch()));
    const std::string& command = report.batch().spec().build_command();
    if (!command.empty() &&
        command != MaskAssignments(builder_->recipe().command))
      return v1::Source();
  }
  return SourceOf(found->build());
}

absl::StatusOr<v1::Source> CommitBuilds::Build(const std::string& commit) {
  const absl::StatusOr<MadeBuild> made =
      builder_->BuildIncrementally(commit, scratch_);
  if (IsFailedBuild(made.status())) {
    Note(made.status().message());
    return v1::Source();
  }
  RETURN_IF_ERROR(made.status());
  Sources sources;
  ASSIGN_OR_RETURN(v1::Source source,
                   sources.Add(made->folder.native(), ShortCommit(commit)));
  RETURN_IF_ERROR(sources.UploadAll(lab_, &kept_));
  // Deltas only save network traffic, and a local lab has none.
  if (lab_.local() == nullptr) KeepLargeFiles(sources.last());
  return source;
}

// A file that cannot be copied is skipped, so its next version is sent whole.
void CommitBuilds::KeepLargeFiles(const files::LocalTree& build) {
  namespace fs = std::filesystem;
  kept_.root = scratch_ / "sent";
  std::map<std::string, std::string> digests;
  for (const v1::Tree::Entry& entry : kept_.tree.entries())
    digests[entry.path()] = entry.digest();
  kept_.tree.Clear();
  uint64_t bytes = 0;
  for (const v1::Tree::Entry& entry : build.tree.entries()) {
    if (entry.size() < kMinKeptBytes || bytes + entry.size() > kMaxKeptBytes)
      continue;
    const Path copy = kept_.root / entry.path();
    std::error_code error;
    if (digests[entry.path()] != entry.digest()) {
      fs::create_directories(copy.parent_path(), error);
      fs::remove(copy, error);
      fs::copy_file(build.root / entry.path(), copy, error);
    }
    if (error) continue;
    *kept_.tree.add_entries() = entry;
    bytes += entry.size();
  }
}

}  // namespace samerig::cli
