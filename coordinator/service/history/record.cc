#include "coordinator/service/history/record.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "common/judge/outcome.h"
#include "common/judge/regressions.h"
#include "common/stats/summary.h"
#include "coordinator/service/history/builds.h"
#include "coordinator/service/history/findings.h"
#include "coordinator/service/history/keys.h"
#include "coordinator/service/history/ledgers.h"
#include "coordinator/service/history/points.h"
#include "coordinator/service/history/policy/identity.h"
#include "coordinator/service/history/runs.h"

namespace samerig::history {
namespace {

using sql::Transaction;

// Digits of a workload's digest that a point keeps.
constexpr size_t kWorkloadDigits = 12;

// Writes one job of an ordinary batch.
class JobWriter {
 public:
  JobWriter(Transaction& transaction, const FinishedJob& finished, Run run)
      : transaction_(transaction),
        finished_(finished),
        job_(finished.job),
        run_(std::move(run)),
        workload_(WorkloadOf(job_.spec())),
        candidate_(job_.spec().candidate().build()) {
    const v1::Fingerprint& fingerprint = job_.outcome().fingerprint();
    const v1::JobSpec& spec = job_.spec();
    candidate_.set_commit(run_.commit);
    origin_ = {
        .run = run_.id,
        .time_ms = run_.place.time_ms(),
        .environment = WriteEnvironment(
            transaction,
            {job_.machine(), fingerprint.host(), fingerprint.driver(),
             fingerprint.kernel(), workload_.substr(0, kWorkloadDigits)}),
        .project = run_.project,
        .branch = run_.branch,
        .target = spec.target(),
        .device_model = finished.device_model,
        .job_name = spec.name(),
        .job_key = JobKey(run_.project, spec, spec.target(), run_.branch)};
  }

  void Write() {
    WritePoints();
    if (run_.branch.empty()) return;
    const int64_t build = WriteSource(transaction_, candidate_);
    if (!job_.outcome().results().empty()) {
      AddJobRun(transaction_, run_, job_, finished_.device_model, build);
    }
    Ledgers ledgers(transaction_, run_.project,
                    {.batch = run_.batch, .now_ms = job_.ended_ms()});
    if (IsHeld(finished_.batch, job_.spec())) AddMissing(ledgers);
    const bool late = IsLate(transaction_, run_);
    std::map<std::string, int64_t> bases;
    for (const auto& [series, finding] : found_) {
      const auto [base, fresh] =
          bases.try_emplace(finding.base.SerializeAsString());
      if (fresh) base->second = WriteSource(transaction_, finding.base);
      WriteFinding(transaction_,
                   {series, build, base->second, origin_.environment}, finding);
      if (!run_.follows || finished_.inherited) continue;
      if (late || !ledgers.CanSkipReview(series, finding))
        ledgers.Review(series);
    }
  }

 private:
  void WritePoints() {
    v1::ImportedRun::Value value;
    value.set_suite(job_.spec().suite());
    value.set_group(job_.spec().group());
    *value.mutable_tags() = job_.spec().tags();
    for (const v1::Result& result : job_.outcome().results()) {
      const v1::SideValues& values = result.candidate();
      if (values.values().empty() || !std::isfinite(values.median())) continue;
      v1::Sample& sample = *value.mutable_sample();
      sample.set_benchmark(result.benchmark());
      sample.set_metric(result.metric());
      sample.set_unit(result.unit());
      sample.set_better(result.better());
      sample.set_value(values.median());
      const WrittenPoint point =
          WritePoint(transaction_, origin_, value,
                     {IsMinor(result, job_.outcome()), result.total_memory()});
      if (result.gates()) found_.emplace_back(point.series, FindingOf(result));
    }
  }

  Finding Blank() const {
    Finding finding = {.job = job_.id(),
                       .held = IsHeld(finished_.batch, job_.spec()),
                       .inherited = finished_.inherited};
    finding.run.set_batch(run_.batch);
    *finding.run.mutable_build() = candidate_;
    return finding;
  }

  Finding FindingOf(const v1::Result& result) const {
    Finding finding = Blank();
    finding.base = judge::BaseOf(job_, result);
    finding.result = result;
    finding.stand_in = result.baseline() == judge::kFallbackBaseline;
    finding.conditions =
        ConditionsKey(workload_, job_.outcome().fingerprint().driver(),
                      result.unit(), result.total_memory());
    return finding;
  }

  // Adds a `missing` finding for each result that has a baseline on the branch,
  // but that the job no longer gives.
  void AddMissing(Ledgers& ledgers) {
    bool any = false;
    std::set<std::string> broken;
    for (const v1::Failure& failure : job_.outcome().failures()) {
      if (failure.kind() != v1::Failure::KIND_MISSING) {
        broken.insert(failure.benchmark());
      } else if (judge::FailsBatch(failure)) {
        any = true;
      }
    }
    if (!any || finished_.inherited || broken.contains(job_.spec().name())) {
      return;
    }
    std::set<std::pair<std::string, std::string>> given;
    for (const v1::Result& result : job_.outcome().results()) {
      given.emplace(result.benchmark(), result.metric());
    }
    for (const HeldSeries& held :
         ledgers.OfJob(origin_.job_key, finished_.device_model)) {
      if (broken.contains(held.label) ||
          given.contains({held.label, held.metric})) {
        continue;
      }
      found_.emplace_back(held.series, Blank()).second.missing = true;
    }
  }

  Transaction& transaction_;
  const FinishedJob& finished_;
  const v1::Job& job_;
  const Run run_;
  const std::string workload_;
  v1::Source candidate_;
  Origin origin_;
  // Each finding, with the id of its stored series.
  std::vector<std::pair<int64_t, Finding>> found_;
};

void WriteCalibration(Transaction& transaction, const v1::Job& job) {
  std::vector<double> noises;
  for (const v1::Result& result : job.outcome().results()) {
    if (!result.gates()) continue;
    for (const v1::SideValues* side : {&result.base(), &result.candidate()}) {
      if (side->values_size() < 2) continue;
      const double noise = stats::RobustNoise(
          std::span(side->values().data(), side->values_size()));
      if (std::isfinite(noise)) noises.push_back(noise);
    }
  }
  if (noises.empty()) return;
  for (const std::string& device : job.devices()) {
    transaction.Run(
        "DELETE FROM calibrations "
        "WHERE machine = $1 AND device = $2 AND batch < $3",
        {job.machine(), device, job.batch()});
    transaction.Run(
        "INSERT INTO calibrations (machine, device, batch, job, time_ms, "
        "noise) VALUES ($1, $2, $3, $4, $5, $6) "
        "ON CONFLICT DO NOTHING",
        {job.machine(), device, job.batch(), job.id(), job.ended_ms(),
         stats::Median(noises)});
  }
}

void WriteJobTime(Transaction& transaction, const std::string& project,
                  const v1::Job& job) {
  const double seconds = job.outcome().seconds();
  if (!job.outcome().failures().empty() || !std::isfinite(seconds)) return;
  transaction.Run(
      "INSERT INTO job_times (id, seconds) VALUES ($1, $2) "
      "ON CONFLICT (id) DO UPDATE SET seconds = $2",
      {JobTimeKey(project, job.spec()), seconds});
}

}  // namespace

void RecordJob(Transaction& transaction, const FinishedJob& finished) {
  const v1::Job& job = finished.job;
  if (std::optional<Run> run = FindRun(transaction, job.batch())) {
    JobWriter(transaction, finished, *std::move(run)).Write();
  }
  if (finished.inherited) return;
  KeepArtifacts(transaction, job);
  if (job.outcome().results().empty()) return;
  const v1::BatchSpec::Purpose purpose = finished.batch.purpose();
  if (purpose == v1::BatchSpec::PURPOSE_CALIBRATION) {
    WriteCalibration(transaction, job);
  }
  // Jobs with these purposes take longer than usual, and would skew the
  // estimates.
  if (purpose != v1::BatchSpec::PURPOSE_SECOND_LOOK &&
      purpose != v1::BatchSpec::PURPOSE_VARIANTS &&
      purpose != v1::BatchSpec::PURPOSE_PROFILE) {
    WriteJobTime(transaction, finished.batch.project(), job);
  }
}

void ForgetCalibrations(Transaction& transaction, const std::string& machine) {
  transaction.Run("DELETE FROM calibrations WHERE machine = $1", {machine});
}

int64_t JobTimeKey(const std::string& project, const v1::JobSpec& job) {
  const char* sides = job.has_base() ? "paired" : "alone";
  return KeyIn(project, {job.suite(), job.name(), job.target(),
                         job.against().empty() ? sides : "screened"});
}

bool IsMinor(const v1::Result& result, const v1::AttemptOutcome& outcome) {
  if (!result.built_in() || result.gates()) return false;
  return result.metric() != "wall_time" ||
         std::any_of(outcome.results().begin(), outcome.results().end(),
                     [](const v1::Result& other) {
                       return other.gates() || !other.built_in();
                     });
}

}  // namespace samerig::history
