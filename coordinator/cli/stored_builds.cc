#include "coordinator/cli/stored_builds.h"

#include <absl/strings/str_cat.h>

#include "coordinator/cli/lab.h"
#include "samerig/v1/history.grpc.pb.h"

namespace samerig::cli {
namespace {

absl::StatusOr<v1::Source> Find(Lab& lab, const v1::FindBuildRequest& request,
                                const std::string& description) {
  ASSIGN_OR_RETURN(const v1::FindBuildResponse found,
                   lab.Call(&v1::HistoryService::Stub::FindBuild, request));
  v1::Source source;
  source.set_tree(found.build().tree());
  source.set_commit(found.build().commit());
  source.set_description(description);
  return source;
}

}  // namespace

absl::StatusOr<v1::Source> ResolveRef(Lab& lab, const std::string& ref,
                                      const std::string& target,
                                      std::vector<std::string>& notes) {
  v1::FindBuildRequest request;
  request.set_ref(ref);
  request.set_target(target);
  ASSIGN_OR_RETURN(v1::Source source, Find(lab, request, "@" + ref));
  if (!source.commit().empty() && !source.commit().starts_with(ref))
    notes.push_back(absl::StrCat("@", ref, " is commit ", source.commit()));
  return source;
}

absl::StatusOr<std::optional<v1::Source>> ResolveLastGood(
    Lab& lab, const std::string& branch, const std::string& target,
    std::vector<std::string>& notes) {
  v1::FindBuildRequest request;
  request.set_last_good_of(branch);
  request.set_target(target);
  absl::StatusOr<v1::Source> source =
      Find(lab, request, "the last good build of " + branch);
  if (!absl::IsNotFound(source.status())) return source;
  notes.push_back(absl::StrCat("A suspect cannot be confirmed: ",
                               source.status().message()));
  return std::nullopt;
}

}  // namespace samerig::cli
