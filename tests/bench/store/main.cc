// Fills a store through its own commits, and times a history and a report at a
// tenth of the size and at the full size.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <random>

#include "common/base/clock.h"
#include "common/base/ids.h"
#include "common/base/quantity.h"
#include "common/base/status.h"
#include "common/flags/flags.h"
#include "common/stats/summary.h"
#include "coordinator/history/query.h"
#include "coordinator/store/store.h"

namespace samerig {
namespace {

constexpr int kBenchmarks = 500;
constexpr int kBlocks = 6;
constexpr int kLaunchesInBlock = 8;
constexpr int kLaunchesInBatch = kBenchmarks * kBlocks * kLaunchesInBlock;
constexpr const char* kMetrics[] = {"time", "wall_time", "cpu_time",
                                    "peak_memory"};
constexpr int kRepeats = 9;

std::string Label(int benchmark) {
  return absl::StrCat("api_overhead_benchmark SubmitKernel variant ",
                      benchmark);
}

// Nightly batches that differ only in their ids, times and medians.
class Nights {
 public:
  Nights() {
    spec_->set_branch("main");
    for (int i = 0; i < kBenchmarks; ++i) AddJob(Label(i));
  }

  int count() const { return count_; }

  const store::Writes& Next() {
    state::Changes& changes = writes_.changes;
    changes.new_batches.resize(1);
    v1::Batch& batch = changes.new_batches[0].batch;
    batch.set_id(++count_);
    batch.set_outcome(v1::OUTCOME_PASSED);
    *batch.mutable_spec() = *spec_;
    for (int i = 0; i < kBenchmarks; ++i) {
      const uint64_t id = batch.id() * kBenchmarks + i;
      changes.new_jobs[i].id = id;
      changes.new_jobs[i].batch = batch.id();
      state::JobRecord& record = changes.jobs[i];
      record.submitted_ms = int64_t{count_} * 24 * 3600 * 1000;
      record.job.set_id(id);
      record.job.set_batch(batch.id());
      // A step every hundred nights gives the change points work to do.
      record.job.mutable_outcome()
          ->mutable_results(0)
          ->mutable_candidate()
          ->set_median(Draw() * (count_ % 200 < 100 ? 1 : 1.1));
      for (int block = 0; block < kBlocks; ++block) {
        changes.events[i * kBlocks + block].job = id;
      }
    }
    return writes_;
  }

 private:
  double Draw() { return noise_(random_); }

  void AddLaunch(v1::Side side, v1::Block& block, v1::AttemptOutcome& outcome) {
    v1::Launch& launch = *block.add_launches();
    launch.set_side(side);
    for (v1::Result& result : *outcome.mutable_results()) {
      v1::Sample& sample = *launch.add_samples();
      sample.set_benchmark(result.benchmark());
      sample.set_metric(result.metric());
      sample.set_unit(result.unit());
      sample.set_value(Draw());
      (side == v1::SIDE_BASE ? result.mutable_base()
                             : result.mutable_candidate())
          ->add_values(sample.value());
    }
  }

  void AddJob(const std::string& label) {
    state::JobRecord& record = writes_.changes.jobs.emplace_back();
    record.batch_spec = spec_;
    v1::Job& job = record.job;
    job.set_state(v1::JOB_STATE_DONE);
    job.set_attempt(1);
    job.mutable_spec()->set_name(label);
    writes_.changes.new_jobs.push_back(
        {.name = label, .spec = job.spec().SerializeAsString()});
    for (const char* metric : kMetrics) {
      v1::Result& result = *job.mutable_outcome()->add_results();
      result.set_benchmark(label);
      result.set_metric(metric);
      result.set_unit("us");
      result.set_gates(job.outcome().results_size() == 1);
      result.set_built_in(!result.gates());
    }
    for (int sequence = 1; sequence <= kBlocks; ++sequence) {
      state::EventRecord& event = writes_.changes.events.emplace_back();
      event.attempt = 1;
      event.event.set_sequence(sequence);
      for (int i = 0; i < kLaunchesInBlock; ++i) {
        AddLaunch(i % 2 == 0 ? v1::SIDE_BASE : v1::SIDE_CANDIDATE,
                  *event.event.mutable_block(), *job.mutable_outcome());
      }
    }
  }

  std::mt19937 random_{1};
  std::normal_distribution<double> noise_{100, 1};
  std::shared_ptr<v1::BatchSpec> spec_ = std::make_shared<v1::BatchSpec>();
  store::Writes writes_;
  int count_ = 0;
};

// The median, in milliseconds. Each repeat asks for something else.
absl::StatusOr<double> Time(absl::FunctionRef<absl::Status(int)> query) {
  std::vector<double> times;
  for (int i = 0; i < kRepeats; ++i) {
    const absl::Duration start = ReadClock().steady;
    RETURN_IF_ERROR(query(i));
    times.push_back(absl::ToDoubleMilliseconds(ReadClock().steady - start));
  }
  return stats::Median(times);
}

absl::StatusOr<double> TimeHistory(store::Store& store, int points,
                                   bool with_steps) {
  return Time([&](int i) {
    v1::ReadHistoryRequest request;
    request.set_pattern(Label(i * 50 + (with_steps ? 1 : 0)) + "$");
    request.set_skip_changes(!with_steps);
    ASSIGN_OR_RETURN(const auto found,
                     history::ReadHistory(store.database(), request));
    SAMERIG_CHECK(found.series(0).points_size() == points);
    return absl::OkStatus();
  });
}

absl::Status PrintRow(store::Store& store, int batches, const Path& file) {
  ASSIGN_OR_RETURN(const double points_ms, TimeHistory(store, batches, false));
  ASSIGN_OR_RETURN(const double history_ms, TimeHistory(store, batches, true));
  ASSIGN_OR_RETURN(const double report_ms, Time([&](int i) {
                     ASSIGN_OR_RETURN(
                         const v1::Report report,
                         store.ReadReport(1 + i * batches / kRepeats, false));
                     SAMERIG_CHECK(report.jobs_size() == kBenchmarks);
                     return absl::OkStatus();
                   }));
  std::error_code absent;
  const uintmax_t bytes = std::filesystem::file_size(file, absent);
  absl::PrintF("%10d %7d %8.1f ms %8.1f ms %8.1f ms %10s\n",
               int64_t{batches} * kLaunchesInBatch, batches, points_ms,
               history_ms, report_ms, absent ? "-" : FormatBytes(bytes));
  return absl::OkStatus();
}

absl::Status Measure(const std::string& location, int64_t launches) {
  ASSIGN_OR_RETURN(const auto store,
                   store::Store::Open({.location = location}));
  ASSIGN_OR_RETURN(const bool leads, store->TryLead());
  if (!leads ||
      !store->ListBatches({}).value_or(std::vector<v1::Batch>()).empty()) {
    return absl::FailedPreconditionError("it needs an empty database");
  }
  Nights nights;
  absl::PrintF(
      "  launches  points     history  with steps      report       file\n");
  for (const int64_t size : {launches / 10, launches}) {
    while (int64_t{nights.count()} * kLaunchesInBatch < size) {
      RETURN_IF_ERROR(store->Commit(nights.Next()));
    }
    RETURN_IF_ERROR(PrintRow(*store, nights.count(), location));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace samerig

int main(int argc, char** argv) {
  using samerig::Path;
  int64_t launches = 10'000'000;
  std::string url;
  samerig::flags::Command program("store_bench", "Time the store's queries.");
  program.Integer("--launches", "How many to store.", &launches, 10,
                  1'000'000'000);
  program.Text("--store", "URL", "An empty PostgreSQL database to fill.", &url);
  program.Example("store_bench --launches 1000000");
  if (const auto code = samerig::flags::Parse(program, argc, argv))
    return *code;

  const Path folder = std::filesystem::temp_directory_path() /
                      ("samerig-store-" + samerig::RandomHex(4));
  absl::Status status = samerig::MakeFolders(folder);
  if (status.ok()) {
    status = samerig::Measure(url.empty() ? (folder / "lab.db").string() : url,
                              launches);
  }
  status.Update(samerig::RemoveAll(folder));
  if (!status.ok()) absl::FPrintF(stderr, "%s\n", status.message());
  return status.ok() ? 0 : 1;
}
