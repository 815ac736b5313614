#include "coordinator/service/history/screens.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "common/judge/regressions.h"
#include "common/stats/screening.h"
#include "common/stats/units.h"
#include "coordinator/service/history/catalog.h"
#include "coordinator/service/history/findings.h"
#include "coordinator/service/history/keys.h"
#include "coordinator/service/history/ledgers.h"
#include "coordinator/service/history/policy/identity.h"
#include "coordinator/service/history/runs.h"
#include "coordinator/service/store/store.h"

namespace samerig::history {
namespace {

using sql::Row;
using sql::Transaction;

// How far back to look for runs of the same machine and driver.
constexpr uint32_t kRunsSearched = 10 * stats::kHistoryRuns;

// Returns the series that `wanted` would continue, or null. An import's metric
// and suite are only guesses until a suite measures it, so a single imported
// series with a convertible unit also matches.
const JoinedSeries* Choose(const std::vector<JoinedSeries>& all_series,
                           const std::string& suite,
                           const v1::Baseline& wanted) {
  std::vector<const JoinedSeries*> imported;
  for (const JoinedSeries& joined : all_series) {
    if (joined.total_memory != wanted.total_memory()) continue;
    if (joined.head.suite() == suite &&
        joined.head.metric() == wanted.metric()) {
      return &joined;
    }
    if (joined.imported &&
        stats::ConvertUnit(1, joined.head.unit(), wanted.unit()).ok()) {
      imported.push_back(&joined);
    }
  }
  if (imported.size() > 1) {
    std::erase_if(imported, [&](const JoinedSeries* joined) {
      return joined->head.metric() != wanted.metric();
    });
  }
  return imported.size() == 1 ? imported.front() : nullptr;
}

// Returns the latest values of `readings` (which are newest first), oldest
// first. Uses only those from `machine` if it has `enough`.
std::vector<double> LatestValues(const std::vector<BuildValue>& readings,
                                 const std::string& machine, size_t enough) {
  std::vector<double> all;
  std::vector<double> own;
  for (const BuildValue& reading : readings) {
    all.push_back(reading.value);
    if (reading.machine == machine) own.push_back(reading.value);
  }
  std::vector<double>& values = own.size() >= enough ? own : all;
  values.resize(std::min(values.size(), stats::kHistoryRuns));
  return {values.rbegin(), values.rend()};
}

class Screener {
 public:
  Screener(Transaction& transaction, const v1::Assignment& assignment,
           const Hardware& hardware)
      : transaction_(transaction),
        job_(assignment.job()),
        hardware_(hardware),
        batch_(assignment.batch()),
        spec_(
            store::FindBatch(transaction, batch_).value_or(v1::Batch()).spec()),
        run_(FindRun(transaction,
                     spec_.purpose() == v1::BatchSpec::PURPOSE_SECOND_LOOK
                         ? spec_.rerun_of()
                         : batch_)),
        held_(run_ && run_->project == spec_.project() &&
              run_->branch == job_.against()),
        aliases_(ReadAliases(transaction, spec_.project())),
        job_key_(JobKey(spec_.project(), job_, job_.target(), job_.against())),
        workload_(WorkloadOf(job_)) {}

  v1::GetBaselinesResponse Answer(const v1::GetBaselinesRequest& request) {
    if (held_) {
      const auto previous =
          NewestJobRun(transaction_, job_key_,
                       {.before = run_->place, .clean = true, .trusted = true});
      v1::Source& stand_in = *response_.add_builds();
      if (previous) {
        stand_in = previous->build;
        stand_in.set_description("the previous build of " + job_.against());
        response_.set_previous(judge::kFallbackBaseline);
      }
    } else if (!job_.has_base()) {
      const auto newest =
          NewestJobRun(transaction_, job_key_,
                       {.not_commit = spec_.commit(), .clean = true});
      if (newest && !newest->build.tree().empty()) dropped_ = newest->build;
    }
    for (const v1::Baseline& wanted : request.wanted()) {
      asked_.emplace(wanted.benchmark(), wanted.metric());
      Add(wanted);
    }
    AddExpected();
    return std::move(response_);
  }

 private:
  // Adds a baseline build to the response unless it is there already, and
  // returns its position, counting from 1.
  uint32_t Lend(const v1::Source& build) {
    for (int i = judge::kFallbackBaseline; i < response_.builds_size(); ++i) {
      const v1::Source& known = response_.builds(i);
      if (known.tree() == build.tree() && known.commit() == build.commit()) {
        return i + 1;
      }
    }
    v1::Source& lent = *response_.add_builds() = build;
    lent.set_description("the baseline of " + job_.against());
    return response_.builds_size();
  }

  bool IsStored(const v1::Source& build) {
    return transaction_
        .Integer("SELECT pinned FROM trees WHERE digest = $1", {build.tree()})
        .has_value();
  }

  // Sets the build to compare with, and whether a regression is open. `parts`
  // are the stored series of the result's ledger.
  void Hold(std::span<const int64_t> parts, v1::Baseline& baseline) {
    const std::vector<v1::BaselineMove> moves = ReadMoves(transaction_, parts);
    const v1::Source* build = BaselineAt(moves, run_->place);
    if (build != nullptr && IsStored(*build)) {
      baseline.set_build(Lend(*build));
    } else if (!job_.has_base()) {
      baseline.set_build(response_.previous());
    }
    baseline.set_regressed(std::ranges::any_of(
        ReadRegressions(transaction_, parts),
        [&](const auto& each) { return HoldsBack(each, run_->place); }));
  }

  void Add(const v1::Baseline& wanted) {
    const std::vector<JoinedSeries> all_series = ReadJoinedSeries(
        transaction_,
        BenchmarkNamed(spec_.project(), aliases_, wanted.benchmark()),
        {job_.target(), hardware_.device_model, job_.against()});
    v1::Baseline baseline = wanted;
    if (held_) {
      std::vector<int64_t> parts;
      for (const JoinedSeries& joined : all_series) {
        if (joined.head.suite() != job_.suite() ||
            joined.head.metric() != wanted.metric()) {
          continue;
        }
        std::ranges::copy(joined.part_ids(), std::back_inserter(parts));
      }
      Hold(parts, baseline);
    }
    if (const JoinedSeries* joined = Choose(all_series, job_.suite(), wanted)) {
      AddValues(*joined, baseline);
    }
    if (baseline.build() != 0 || !baseline.values().empty()) {
      *response_.add_baselines() = std::move(baseline);
    }
  }

  void AddValues(const JoinedSeries& joined, v1::Baseline& baseline) {
    const v1::Source& base =
        baseline.build() != 0
            ? response_.builds(static_cast<int>(baseline.build() - 1))
        : job_.has_base() ? job_.base().build()
                          : dropped_;
    const bool has_base =
        baseline.build() != 0 || job_.has_base() || !dropped_.tree().empty();
    const std::vector<v1::Point> points =
        PointsOf(transaction_, joined, {.last = kRunsSearched});
    const std::vector<double> values =
        LatestValues(has_base ? ValuesWithoutSteps(joined, points)
                              : ComparableValues(joined, points),
                     hardware_.machine, stats::kHistoryRuns);
    if (values.empty()) return;
    std::vector<double> level(
        values.end() - std::min(values.size(), stats::kLevelRuns),
        values.end());
    if (has_base) level = ValuesOf(base, joined, baseline);
    baseline.set_unit(joined.head.unit());
    baseline.mutable_values()->Assign(values.begin(), values.end());
    baseline.mutable_base_values()->Assign(level.begin(), level.end());
  }

  // Returns the branch's values, newest first, rescaled to remove each step
  // with a known cause. The variation that is left is the noise between runs.
  std::vector<BuildValue> ValuesWithoutSteps(
      const JoinedSeries& joined, std::span<const v1::Point> points) {
    const std::map<uint64_t, double> confirmed =
        ConfirmedChanges(transaction_, joined.part_ids());
    std::vector<BuildValue> runs;
    double scale = 1;
    const v1::Point* later = nullptr;
    for (const v1::Point& point : std::views::reverse(points)) {
      if (point.batch() == batch_) continue;
      const bool explained =
          later != nullptr && (confirmed.contains(later->batch()) ||
                               later->driver() != point.driver() ||
                               later->workload() != point.workload());
      later = &point;
      if (explained && point.value() > 0 && runs.back().value > 0) {
        scale = runs.back().value / point.value();
      } else {
        runs.push_back({point.batch(), point.machine(), scale * point.value()});
      }
    }
    return runs;
  }

  // Returns the branch's values with this driver and workload, newest first.
  // With no base, they give the expected level as well as the noise.
  std::vector<BuildValue> ComparableValues(const JoinedSeries& joined,
                                           std::span<const v1::Point> points) {
    const std::map<uint64_t, bool> suspect = SuspectByBatch(joined);
    std::vector<BuildValue> runs;
    bool unlike = false;
    bool taken_as_is = false;
    for (const v1::Point& point : std::views::reverse(points)) {
      // Imports spell drivers differently, so they count only if no later run
      // had another driver or workload.
      if (point.batch() == 0 && unlike) break;
      if (point.batch() != 0) {
        if (point.batch() == batch_ ||
            (held_ && point.commit_time_ms() > run_->place.time_ms())) {
          continue;
        }
        if (point.driver() != hardware_.driver ||
            !workload_.starts_with(point.workload())) {
          unlike = true;
          continue;
        }
        // Suspect runs are skipped. If a later run without `against` has set a
        // new level, the runs before the suspect are left out too.
        const auto screened = suspect.find(point.batch());
        if (screened == suspect.end()) taken_as_is = true;
        if (screened != suspect.end() && screened->second) {
          if (taken_as_is) break;
          continue;
        }
      }
      runs.push_back({point.batch(), point.machine(), point.value()});
    }
    return runs;
  }

  // For each batch that was judged against the baselines, whether its result
  // was a suspect.
  std::map<uint64_t, bool> SuspectByBatch(const JoinedSeries& joined) {
    std::map<uint64_t, bool> suspect;
    for (const int64_t part : joined.part_ids()) {
      transaction_.Each(
          "SELECT batch, suspect FROM findings WHERE series = $1 AND held = 1 "
          "AND inherited = 0 ORDER BY batch DESC LIMIT $2",
          {part, kRunsSearched},
          [&](Row row) { suspect[row[0].integer] = row[1].integer != 0; });
    }
    return suspect;
  }

  // The past values of `base`, in the series' unit.
  std::vector<double> ValuesOf(const v1::Source& base,
                               const JoinedSeries& joined,
                               const v1::Baseline& wanted) {
    // What is installed on a host may have changed since it was measured.
    if (base.tree().empty()) return {};
    const int64_t conditions = ConditionsKey(
        workload_, hardware_.driver, wanted.unit(), wanted.total_memory());
    std::vector<BuildValue> readings;
    for (const int64_t part : joined.part_ids()) {
      for (BuildValue& reading : ReadBuildValues(transaction_, part, base,
                                                 conditions, kRunsSearched)) {
        const auto value = stats::ConvertUnit(reading.value, wanted.unit(),
                                              joined.head.unit());
        if (wanted.unit() != joined.head.unit() && !value.ok()) continue;
        reading.value = value.value_or(reading.value);
        readings.push_back(std::move(reading));
      }
    }
    std::ranges::sort(readings, std::greater(), &BuildValue::batch);
    return LatestValues(readings, hardware_.machine, /*enough=*/1);
  }

  void Expect(const std::string& label, const std::string& metric) {
    if (!asked_.emplace(label, metric).second) return;
    v1::Baseline& baseline = *response_.add_baselines();
    baseline.set_benchmark(label);
    baseline.set_metric(metric);
  }

  // Lists the results that the job should give, so that the agent can tell that
  // one is missing without running a base.
  void AddExpected() {
    JobRunFilter filter = {.device_model = hardware_.device_model,
                           .not_batch = batch_};
    if (held_) {
      filter.up_to = run_->place;
      Ledgers ledgers(transaction_, spec_.project(), {});
      for (const HeldSeries& held :
           ledgers.OfJob(job_key_, hardware_.device_model)) {
        const auto moves = ReadMoves(transaction_, {&held.series, 1});
        if (BaselineAt(moves, run_->place) != nullptr) {
          Expect(held.label, held.metric);
        }
        asked_.emplace(held.label, held.metric);
      }
    }
    const auto latest = NewestJobRun(transaction_, job_key_, filter);
    if (!latest) return;
    const v1::Job job = store::FindJob(transaction_, latest->job);
    for (const v1::Result& result : job.outcome().results()) {
      if (!result.built_in()) {
        Expect(PresentLabel(aliases_, result.benchmark()), result.metric());
      }
    }
  }

  Transaction& transaction_;
  const v1::JobSpec& job_;
  const Hardware& hardware_;
  const uint64_t batch_;
  const v1::BatchSpec spec_;
  // For a second look, this is the original batch's run, so that both use the
  // same baselines.
  const std::optional<Run> run_;
  const bool held_;
  const Aliases aliases_;
  const int64_t job_key_;
  const std::string workload_;
  // The build that would be the base, had `gc` not dropped it.
  v1::Source dropped_;
  std::set<std::pair<std::string, std::string>> asked_;
  v1::GetBaselinesResponse response_;
};

}  // namespace

absl::StatusOr<v1::GetBaselinesResponse> GetBaselines(
    sql::Database& database, const v1::Assignment& assignment,
    const Hardware& hardware, const v1::GetBaselinesRequest& request) {
  if (assignment.job().against().empty()) return v1::GetBaselinesResponse();
  return database.Get([&](Transaction& transaction) {
    return absl::StatusOr<v1::GetBaselinesResponse>(
        Screener(transaction, assignment, hardware).Answer(request));
  });
}

}  // namespace samerig::history
