#include "common/secrets/job_secrets.h"

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <set>
#include <utility>

#include "common/base/built_in_metrics.h"
#include "common/base/secrets.h"
#include "common/base/text.h"
#include "common/suite/limits.h"

namespace samerig::secrets {
namespace {

// Whether the value is part of one of the job's names or labels. Masking it
// would hide nothing, and could give different results the same name.
bool IsPublic(const std::string& value, const v1::JobSpec& job) {
  const auto holds = [&](absl::string_view text) {
    return absl::StrContains(text, value);
  };
  return holds(job.name()) || holds(job.label()) || holds(job.target()) ||
         absl::c_any_of(kBuiltInMetrics, holds) ||
         absl::c_any_of(job.gate(), holds) ||
         absl::c_any_of(job.keep(), holds) ||
         absl::c_any_of(job.metrics(), [&](const v1::MetricSpec& metric) {
           return holds(metric.name()) || holds(metric.label());
         });
}

}  // namespace

std::vector<Env*> EnvsOf(v1::JobSpec& job) {
  std::vector<Env*> all = {job.mutable_env()};
  if (job.has_base()) all.push_back(job.mutable_base()->mutable_env());
  if (job.has_candidate())
    all.push_back(job.mutable_candidate()->mutable_env());
  for (v1::SideSpec& side : *job.mutable_other_candidates())
    all.push_back(side.mutable_env());
  return all;
}

std::vector<const Env*> EnvsOf(const v1::JobSpec& job) {
  std::vector<const Env*> all = {&job.env(), &job.base().env(),
                                 &job.candidate().env()};
  for (const v1::SideSpec& side : job.other_candidates())
    all.push_back(&side.env());
  return all;
}

std::vector<std::string*> RunTextsOf(v1::JobSpec& job) {
  std::vector<std::string*> texts;
  const auto add_words = [&](auto& words) {
    for (std::string& word : words) texts.push_back(&word);
  };
  const auto add_command = [&](v1::Command& command) {
    if (!command.shell().empty()) texts.push_back(command.mutable_shell());
    add_words(*command.mutable_argv());
  };
  if (job.has_command()) add_command(*job.mutable_command());
  if (job.has_prepare()) add_command(*job.mutable_prepare());
  if (job.service().has_command())
    add_command(*job.mutable_service()->mutable_command());
  if (job.service().has_ready())
    add_command(*job.mutable_service()->mutable_ready());
  for (v1::Command& command : *job.mutable_setup()) add_command(command);
  add_words(*job.mutable_wrapper());
  add_words(*job.mutable_profile());
  for (auto& [path, target] : *job.mutable_links()) texts.push_back(&target);
  for (Env* env : EnvsOf(job)) {
    for (auto& [name, value] : *env) {
      if (!IsSecret(name, value)) texts.push_back(&value);
    }
  }
  return texts;
}

std::map<std::string, std::string> RemovableSecretsOf(const v1::JobSpec& job) {
  std::map<std::string, std::string> names;
  for (const Env* env : EnvsOf(job)) {
    for (const auto& [name, value] : *env) {
      if (!IsSecret(name, value) || !IsRemovable(value) || IsPublic(value, job))
        continue;
      // A proto map has no order, so pick the smallest name to be
      // deterministic.
      std::string& known = names.try_emplace(value, name).first->second;
      known = std::min(known, name);
    }
  }
  return names;
}

Redactor RedactorOf(const v1::JobSpec& job) {
  std::vector<std::string> values;
  for (const auto& [value, name] : RemovableSecretsOf(job))
    values.push_back(value);
  return Redactor(values);
}

Redactor RedactorOf(const v1::BatchSpec& batch) {
  std::set<std::string> values;
  for (const v1::JobSpec& job : batch.jobs()) {
    for (const auto& [value, name] : RemovableSecretsOf(job))
      values.insert(value);
  }
  return Redactor(std::vector(values.begin(), values.end()));
}

void RedactCommandsName(v1::JobSpec& job) {
  if (job.suite() != "command") return;
  const std::string name = std::exchange(*job.mutable_name(), "");
  const Redactor redactor = RedactorOf(job);
  // A name of the full size may have been cut in the middle of a secret.
  job.set_name(ValidUtf8(name.size() < suite::kCommandNameBytes
                             ? redactor.Redact(name)
                             : redactor.RedactExcerpt(name)));
}

std::string DescribeLost(const v1::JobSpec& job) {
  const auto& names = job.lost_secrets();
  return Printable(absl::StrCat(
      "the lab cannot decrypt ", absl::StrJoin(names, ", "),
      ", as its key is missing or wrong, which happens after a restore; rerun "
      "with --env ",
      absl::StrJoin(names, " --env "),
      ", or have an admin add the old secrets.key to the coordinator's"));
}

std::string MaskOf(const std::string& name) {
  return absl::StrCat(kMasked, name, kMasked);
}

void ReplaceSecrets(v1::JobSpec& job, Replacement in_variable,
                    Replacement in_text) {
  std::map<std::string, std::string> repeats = RemovableSecretsOf(job);
  if (!repeats.empty()) {
    for (auto& [value, replacement] : repeats)
      replacement = in_text(replacement, value);
    for (std::string* text : RunTextsOf(job))
      absl::StrReplaceAll(repeats, text);
  }
  for (Env* env : EnvsOf(job)) {
    for (auto& [name, value] : *env) {
      if (IsSecret(name, value) && !value.empty())
        value = in_variable(name, value);
    }
  }
}

void MaskSecrets(v1::JobSpec& job) {
  ReplaceSecrets(
      job, [](const auto&, const auto&) { return std::string(kMasked); },
      [](const std::string& name, const auto&) { return MaskOf(name); });
}

}  // namespace samerig::secrets
