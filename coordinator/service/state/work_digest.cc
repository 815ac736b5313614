#include <absl/strings/str_cat.h>

#include "common/base/canonical.h"
#include "common/base/digest.h"
#include "coordinator/service/state/lab.h"

namespace samerig::state {
namespace {

// Strips all but a source's content, since a CI job that is run again has other
// paths and dates.
void KeepOnlyContent(v1::Source& source) {
  if (!source.content().empty()) source.set_tree(source.content());
  source.clear_content();
  source.clear_description();
  source.clear_commit();
  source.clear_paths();
}

}  // namespace

std::string WorkDigest(const v1::BatchSpec& spec) {
  Hasher hasher;
  const auto add = [&](const google::protobuf::MessageLite& message) {
    const std::string bytes = Canonical(message);
    hasher.Add(absl::StrCat(bytes.size(), " ", bytes));
  };
  v1::BatchSpec terms;
  *terms.mutable_targets() = spec.targets();
  terms.set_strict(spec.strict());
  terms.set_budget_seconds(spec.budget_seconds());
  terms.set_branch(spec.branch());
  add(terms);
  for (v1::JobSpec job : spec.jobs()) {
    if (job.has_base()) KeepOnlyContent(*job.mutable_base()->mutable_build());
    KeepOnlyContent(*job.mutable_candidate()->mutable_build());
    for (v1::SideSpec& other : *job.mutable_other_candidates()) {
      KeepOnlyContent(*other.mutable_build());
    }
    // A `host:` folder's content is unknown, so its commit must tell it apart.
    if (!job.candidate().build().host_path().empty())
      job.mutable_candidate()->mutable_build()->set_commit(spec.commit());
    KeepOnlyContent(*job.mutable_suite_files());
    for (auto& [name, input] : *job.mutable_inputs()) KeepOnlyContent(input);
    add(job);
  }
  return hasher.Finish();
}

}  // namespace samerig::state
