#include "coordinator/service/history/policy/identity.h"

#include <absl/strings/str_cat.h>

#include <map>
#include <tuple>

#include "common/base/digest.h"
#include "common/base/secrets.h"
#include "common/secrets/job_secrets.h"
#include "common/secrets/vault.h"

namespace samerig::history {
namespace {

// Builds the text that is digested. Protobuf serialises maps in no fixed order,
// so they are added sorted.
class Writer {
 public:
  void Add(const std::string& text) {
    absl::StrAppend(&text_, text.size(), ":", text);
  }
  void AddSorted(const std::map<std::string, std::string>& map) {
    Add(absl::StrCat(map.size()));
    for (const auto& [key, value] : map) {
      Add(key);
      Add(value);
    }
  }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace

const std::string& BuildIdentity(const v1::Source& build) {
  if (!build.content().empty()) return build.content();
  return build.tree().empty() ? build.host_path() : build.tree();
}

bool SameBuild(const v1::Source& a, const v1::Source& b) {
  return !BuildIdentity(a).empty() && BuildIdentity(a) == BuildIdentity(b);
}

std::string WorkloadOf(v1::JobSpec job) {
  // A credential changes when it is renewed, in some CI services for each run.
  // A short value, as in SORT_KEY=name, is more likely a setting, and a URL
  // also says which server is used.
  const auto without_credential = [](const std::string& name,
                                     const std::string& value) {
    constexpr size_t kLeastCredentialBytes = 16;
    return IsSecret(name, "") &&
                   secrets::ClearSize(value) >= kLeastCredentialBytes
               ? name
               : value;
  };
  secrets::ReplaceSecrets(job, without_credential, without_credential);
  v1::JobSpec work;
  *work.mutable_command() = job.command();
  *work.mutable_setup() = job.setup();
  *work.mutable_wrapper() = job.wrapper();
  *work.mutable_service() = job.service();
  *work.mutable_prepare() = job.prepare();
  work.set_workdir(job.workdir());
  work.set_devices(job.devices());
  work.set_cores(job.cores());
  for (const v1::MetricSpec& metric : job.metrics()) {
    if (metric.regex().empty()) continue;
    v1::MetricSpec& read = *work.add_metrics();
    read.set_regex(metric.regex());
    read.set_match(metric.match());
  }
  std::map<std::string, std::string> env(job.candidate().env().begin(),
                                         job.candidate().env().end());
  env.insert(job.env().begin(), job.env().end());
  std::map<std::string, std::string> inputs;
  for (const auto& [name, input] : job.inputs()) {
    inputs[name] = BuildIdentity(input);
  }
  Writer writer;
  writer.Add(work.SerializeAsString());
  writer.Add(BuildIdentity(job.suite_files()));
  writer.AddSorted(env);
  writer.AddSorted(inputs);
  writer.AddSorted({job.links().begin(), job.links().end()});
  return Digest(writer.text());
}

std::strong_ordering ComparePlaces(const v1::CommitPlace& a,
                                   const v1::CommitPlace& b) {
  return std::tuple(a.time_ms(), a.depth(), a.first_batch()) <=>
         std::tuple(b.time_ms(), b.depth(), b.first_batch());
}

bool IsHeld(const v1::BatchSpec& batch, const v1::JobSpec& job) {
  return batch.purpose() == v1::BatchSpec::PURPOSE_UNSPECIFIED &&
         !batch.branch().empty() && job.against() == batch.branch();
}

bool IsPullRequest(const std::string& branch) {
  return branch.starts_with("pull/") || branch.starts_with("merge-requests/");
}

}  // namespace samerig::history
