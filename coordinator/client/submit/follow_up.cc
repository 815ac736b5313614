#include "coordinator/client/submit/follow_up.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "common/base/ids.h"
#include "common/base/secrets.h"
#include "common/base/text.h"
#include "common/judge/regressions.h"
#include "common/secrets/job_secrets.h"
#include "coordinator/client/connection/lab_client.h"
#include "coordinator/client/submit/waiting.h"
#include "coordinator/report/model.h"

namespace samerig::cli {
namespace {

std::vector<std::string> LabelsOf(const v1::Job& job) {
  std::vector<std::string> labels;
  for (const v1::Result& result : job.outcome().results())
    labels.push_back(result.benchmark());
  for (const v1::Failure& failure : job.outcome().failures())
    labels.push_back(failure.benchmark());
  return labels;
}

}  // namespace

absl::StatusOr<v1::Report> FetchEndedReport(LabClient& lab, uint64_t batch) {
  ASSIGN_OR_RETURN(v1::Report report, FetchReport(lab, batch));
  lab.set_project(report.batch().spec().project());
  if (report.batch().outcome() != v1::OUTCOME_RUNNING) return report;
  return absl::FailedPreconditionError(absl::StrCat(
      BatchName(batch), " is still running; wait for it, or cancel it"));
}

absl::StatusOr<std::vector<const v1::Job*>> JobsNamed(
    const v1::Report& report, const std::string& benchmark,
    const std::string& target) {
  std::vector<const v1::Job*> named;
  std::vector<const v1::Job*> labelled;
  std::vector<std::string> known;
  std::set<std::string> targets;
  for (const v1::Job& job : report.jobs()) {
    targets.insert(job.spec().target());
    if (!target.empty() && job.spec().target() != target) continue;
    const std::vector<std::string> labels = LabelsOf(job);
    if (benchmark.empty() || job.spec().name() == benchmark)
      named.push_back(&job);
    if (std::ranges::count(labels, benchmark) != 0) labelled.push_back(&job);
    known.push_back(job.spec().name());
    known.insert(known.end(), labels.begin(), labels.end());
  }
  if (!named.empty()) return named;
  if (!labelled.empty()) return labelled;
  const std::string name = BatchName(report.batch().id());
  if (!target.empty() && !targets.contains(target)) {
    return absl::NotFoundError(absl::StrCat(name, " has no target ",
                                            Quote(target), ", only ",
                                            absl::StrJoin(targets, ", ")));
  }
  const std::optional<std::string> nearest = Nearest(benchmark, known);
  return absl::NotFoundError(absl::StrCat(
      name, " has no benchmark ", Quote(benchmark), "; ",
      nearest ? absl::StrCat("did you mean ", Quote(*nearest), "?")
              : absl::StrCat("`samerig report ", name, " --all` lists them")));
}

WorstResult WorstResultOf(std::span<const v1::Job* const> jobs,
                          const std::string& benchmark,
                          const std::string& variant) {
  const auto rank = [&](const v1::Result& result) {
    return std::tuple(result.benchmark() == benchmark,
                      result.verdict() == v1::VERDICT_REGRESSED, result.gates(),
                      report::Worsening(result));
  };
  WorstResult worst = {jobs.front()};
  for (const v1::Job* job : jobs) {
    for (const v1::Result& result : job->outcome().results()) {
      if (!result.has_change() ||
          (!variant.empty() && result.variant() != variant))
        continue;
      if (worst.result == nullptr || rank(result) > rank(*worst.result))
        worst = {job, &result};
    }
  }
  return worst;
}

absl::StatusOr<v1::JobSpec> AsPair(v1::JobSpec job,
                                   const std::string& variant) {
  std::vector<std::string> names = {job.candidate().variant()};
  for (const v1::SideSpec& other : job.other_candidates()) {
    names.push_back(other.variant());
    if (other.variant() == variant) *job.mutable_candidate() = other;
  }
  if (!variant.empty() && job.candidate().variant() != variant) {
    return absl::NotFoundError(absl::StrCat(
        "there is no variant ", Quote(variant),
        names[0].empty() ? ", as this batch has none"
                         : ", only " + absl::StrJoin(names, ", ")));
  }
  job.clear_other_candidates();
  job.mutable_candidate()->clear_variant();
  job.clear_against();
  return job;
}

v1::JobSpec WithBase(const WorstResult& worst) {
  v1::JobSpec spec = worst.job->spec();
  if (worst.result != nullptr && worst.result->baseline() != 0) {
    *spec.mutable_base()->mutable_build() =
        judge::BaseOf(*worst.job, *worst.result);
  }
  return spec;
}

absl::Status SetVariables(const v1::Batch& first,
                          std::span<const std::string> env, v1::JobSpec& job) {
  for (const std::string& typed : env) {
    const size_t equals = typed.find('=');
    if (equals == std::string::npos || equals == 0 ||
        typed != ValidUtf8(typed)) {
      return absl::InvalidArgumentError("--env takes KEY=VALUE, in UTF-8");
    }
    const std::string key = typed.substr(0, equals);
    const std::string value = typed.substr(equals + 1);
    if (value.empty() && IsSecret(key, value)) continue;
    std::vector<secrets::Env*> places = secrets::EnvsOf(job);
    std::erase_if(places,
                  [&](secrets::Env* own) { return !own->contains(key); });
    if (places.empty()) places = {job.mutable_env()};
    for (secrets::Env* place : places) (*place)[key] = value;
    for (std::string* text : secrets::RunTextsOf(job))
      absl::StrReplaceAll({{secrets::MaskOf(key), value}}, text);
    auto& lost = *job.mutable_lost_secrets();
    lost.erase(std::remove(lost.begin(), lost.end(), key), lost.end());
  }
  if (!job.lost_secrets().empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat(BatchName(first.id()), ": ", secrets::DescribeLost(job)));
  }
  for (const secrets::Env* variables : secrets::EnvsOf(job)) {
    for (const auto& [name, value] : *variables) {
      if (value != kMasked) continue;
      return absl::PermissionDeniedError(absl::StrCat(
          BatchName(first.id()), " holds the secret ", Printable(name),
          ", so only ", first.owner(),
          " or an admin can run it again as it is; give your own with --env ",
          Printable(name)));
    }
  }
  return absl::OkStatus();
}

v1::BatchSpec FollowUp(v1::JobSpec job, v1::BatchSpec::Purpose purpose) {
  v1::BatchSpec spec;
  spec.set_purpose(purpose);
  spec.add_targets(job.target());
  job.clear_allow_failure();
  *spec.add_jobs() = std::move(job);
  return spec;
}

}  // namespace samerig::cli
