// What the runner adds to /bin/true, beside a bare posix_spawn loop and
// `hyperfine -N`. They take turns, so that each round meets the same load.
//
//   launch-bench [ROUNDS]
#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

#include "agent/isolation/folders.h"
#include "agent/measure/runner.h"
#include "common/base/clock.h"
#include "common/base/ids.h"
#include "common/base/status.h"
#include "common/stats/summary.h"

namespace samerig::measure {
namespace {

constexpr int kLaunches = 200;
constexpr int kJobs = 50;

class QuietHost : public Host {
 public:
  explicit QuietHost(Path tree) : tree_(std::move(tree)) {}
  absl::StatusOr<Path> Fetch(const v1::Source&) override { return tree_; }
  absl::Status Emit(const v1::Block&) override { return absl::OkStatus(); }
  absl::Status Emit(const v1::LogChunk&) override { return absl::OkStatus(); }
  absl::StatusOr<std::vector<v1::Baseline>> GetBaselines(
      const std::vector<v1::Baseline>&) override {
    return std::vector<v1::Baseline>();
  }
  absl::StatusOr<std::string> StoreArtifacts(const Path&) override {
    return "";
  }

 private:
  Path tree_;
};

void Spawn(std::vector<std::string> words) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  pid_t pid = 0;
  int status = 0;
  SAMERIG_CHECK(posix_spawn(&pid, argv[0], nullptr, nullptr, argv.data(),
                            &argv.back()) == 0 &&
                waitpid(pid, &status, 0) == pid && status == 0);
}

template <typename Work>
double SecondsEach(int times, Work work) {
  const absl::Duration start = ReadClock().steady;
  for (int i = 0; i < times; ++i) work();
  return absl::ToDoubleSeconds(ReadClock().steady - start) / times;
}

absl::StatusOr<double> HyperfineMedian(const Path& csv) {
  Spawn({"/bin/sh", "-c",
         absl::StrFormat("hyperfine -N -r %d --export-csv %s /bin/true "
                         "> /dev/null 2>&1",
                         kLaunches, csv.native())});
  ASSIGN_OR_RETURN(const std::string text, ReadFile(csv));
  // Two lines of eight fields, of which the median is the fourth.
  const std::vector<std::string> row =
      absl::StrSplit(text, ',');
  double median = 0;
  SAMERIG_CHECK(row.size() == 15 && absl::SimpleAtod(row[10], &median));
  return median;
}

// Returns the median wall time that the job reports.
double RunJob(Runner& runner, Host& host, int launches, bool with_build) {
  v1::Assignment assignment;
  assignment.add_devices("cpu");
  v1::JobSpec& job = *assignment.mutable_job();
  job.set_name("true");
  job.mutable_command()->add_argv("/bin/true");
  job.set_launches(launches);
  if (with_build) job.mutable_candidate()->mutable_build()->set_tree("any");
  const v1::AttemptOutcome outcome = runner.Run(assignment, host, {});
  SAMERIG_CHECK(outcome.results(0).metric() == "wall_time");
  return outcome.results(0).candidate().median();
}

absl::Status Measure(const Path& folder, int rounds) {
  ASSIGN_OR_RETURN(const auto machine, devices::Machine::Open({}));
  ASSIGN_OR_RETURN(const auto runner,
                   Runner::Open({.work_folder = folder / "work"}, *machine));
  RETURN_IF_ERROR(
      isolation::MakeOwnedFolder(folder / "tree", runner->job_user()));
  QuietHost host(folder / "tree");
  std::map<std::string, std::vector<double>> rows;
  for (int round = 0; round < rounds; ++round) {
    const double floor = SecondsEach(kLaunches, [] { Spawn({"/bin/true"}); });
    rows["bare loop, ms a launch"].push_back(floor * 1000);
    ASSIGN_OR_RETURN(const double peer, HyperfineMedian(folder / "peer.csv"));
    double reported = 0;
    const double job = SecondsEach(
        1, [&] { reported = RunJob(*runner, host, kLaunches, true); });
    rows["reported time / hyperfine -N"].push_back(reported / peer);
    rows["launch rate in a job / bare loop"].push_back(floor * kLaunches / job);
    for (const bool build : {false, true}) {
      rows[build ? "one-launch jobs, a build / bare loop"
                 : "one-launch jobs, no build / bare loop"]
          .push_back(floor / SecondsEach(kJobs, [&] {
                       RunJob(*runner, host, 1, build);
                     }));
    }
  }
  v1::Fingerprint fingerprint;
  runner->Describe(fingerprint);
  absl::PrintF("%s, median of %d rounds\n",
               v1::Isolation_Name(fingerprint.isolation()), rounds);
  for (const auto& [name, values] : rows) {
    absl::PrintF("%-40s %.2f\n", name, stats::Median(values));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace samerig::measure

int main(int argc, char** argv) {
  int rounds = 9;
  if (argc > 2 || (argc == 2 && !absl::SimpleAtoi(argv[1], &rounds)) ||
      rounds < 1) {
    absl::FPrintF(stderr, "usage: launch-bench [ROUNDS]\n");
    return 2;
  }
  const samerig::Path folder = "/var/tmp/launch-bench-" + samerig::RandomHex(4);
  absl::Status status = samerig::measure::Measure(folder, rounds);
  status.Update(samerig::RemoveAll(folder));
  if (!status.ok()) absl::FPrintF(stderr, "%s\n", status.message());
  return status.ok() ? 0 : 1;
}
