#include "tests/bench/replay/suites.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "common/judge/outcome.h"
#include "tests/bench/replay/methods.h"
#include "tests/bench/replay/sections.h"

namespace samerig::replay {
namespace {

bool Regressed(const v1::Job& job) {
  return job.outcome().results(0).verdict() == v1::VERDICT_REGRESSED;
}

bool Passes(const v1::Job& job) {
  return judge::SeverityOf(job.outcome().results(0), /*strict=*/false) >
         judge::Severity::kBlocking;
}

void CountUnchanged(const v1::Report& report, SuiteFigures& figures) {
  figures.not_passed.Count(judge::ExitCode(report.batch().outcome()) != 0);
  for (const v1::Job& job : report.jobs()) {
    const v1::Result& result = job.outcome().results(0);
    figures.launches.Add(job.outcome().launches());
    figures.inconclusive.Count(result.verdict() == v1::VERDICT_INCONCLUSIVE);
    figures.holding_zero.Count(result.low() <= 0 && result.high() >= 0);
  }
}

struct Row {
  const char* name;
  Mean SuiteFigures::* figure;
  // +1 if the figure must be at least its target, -1 if at most, 0 for none.
  int bound = 0;
  std::array<double, 4> targets = {};
};

constexpr Row kRows[] = {
    {"unchanged suites that do not exit 0, %",
     &SuiteFigures::not_passed,
     -1,
     {1, 1, 1, 1}},
    {"  by a median of 3 and a threshold, %",
     &SuiteFigures::median_of_three_alarms},
    {"  by a U test of 10 + 10, %", &SuiteFigures::u_test_alarms},
    {"launches, no change", &SuiteFigures::launches, -1, {7, 17, 39, 9}},
    {"inconclusive, no change, %",
     &SuiteFigures::inconclusive,
     -1,
     {1, 18, 59, 7}},
    {"launches to flag 20%",
     &SuiteFigures::launches_to_flag,
     -1,
     {33, 55, 88, 33}},
    {"flagged at 1.5 margins, %",
     &SuiteFigures::flagged_near_margin,
     +1,
     {98, 88, 59, 95}},
    {"flagged at 20%, %",
     &SuiteFigures::flagged_at_20,
     +1,
     {99.8, 99.3, 98.8, 99.8}},
    {"passed at 20%, %", &SuiteFigures::passed_at_20, -1, {0.2, 0.7, 1.2, 0.2}},
    {"passed at 10%, %", &SuiteFigures::passed_at_10},
    {"improved when 1.2 times as fast, %",
     &SuiteFigures::improved,
     +1,
     {99.5, 98.5, 96, 99.5}},
    {"group flagged, all at 0.6 margins, %",
     &SuiteFigures::groups_flagged,
     +1,
     {95, 95, 95, 95}},
    {"intervals that hold 0, no change, %",
     &SuiteFigures::holding_zero,
     +1,
     {95, 95, 95, 95}},
};

}  // namespace

SuiteFigures MeasureSuites(const std::vector<Trace>& traces, double margin,
                           int suites) {
  stats::Random random(1);
  const auto draw = [&](double factor) {
    std::vector<Trial> trials(kSuiteSize);
    for (Trial& trial : trials) {
      const Trace& trace = traces[random() % traces.size()];
      trial = {trace, random() % trace.size(), factor, margin};
    }
    return trials;
  };
  const auto run = [&](double factor) {
    return RunBatch(draw(factor), random);
  };

  SuiteFigures figures;
  for (int suite = 0; suite < suites; ++suite) {
    const std::vector<Trial> unchanged = draw(1);
    CountUnchanged(RunBatch(unchanged, random), figures);
    figures.median_of_three_alarms.Count(
        std::ranges::any_of(unchanged, MedianOfThreeFlags));
    figures.u_test_alarms.Count(std::ranges::any_of(unchanged, UTestFlags));
    if (suite % 10 != 0) continue;

    for (const v1::Report report = run(1.2);
         const v1::Job& job : report.jobs()) {
      figures.flagged_at_20.Count(Regressed(job));
      figures.passed_at_20.Count(Passes(job));
      if (Regressed(job))
        figures.launches_to_flag.Add(job.outcome().launches());
    }
    for (const v1::Report report = run(1.1);
         const v1::Job& job : report.jobs()) {
      figures.passed_at_10.Count(Passes(job));
    }
    for (const v1::Report report = run(std::pow(1 + margin, 1.5));
         const v1::Job& job : report.jobs()) {
      figures.flagged_near_margin.Count(Regressed(job));
    }
    for (const v1::Report report = run(1 / 1.2);
         const v1::Job& job : report.jobs()) {
      figures.improved.Count(job.outcome().results(0).verdict() ==
                             v1::VERDICT_IMPROVED);
    }
    figures.groups_flagged.Count(
        run(std::pow(1 + margin, 0.6)).batch().groups(0).regressed());
  }
  return figures;
}

bool ReplaySuites(const Noise& noise, int suites) {
  const std::array columns = {MeasureSuites(noise.go, 0.02, suites),
                              MeasureSuites(noise.vm_cpu, 0.05, suites),
                              MeasureSuites(noise.vm_wall, 0.05, suites),
                              MeasureSuites(noise.gpu, 0.02, suites)};
  absl::PrintF("%-40s%15s%15s%15s%15s\n",
               absl::StrFormat("%d suites of %d (targets)", suites, kSuiteSize),
               "Go, 2%", "VM CPU, 5%", "VM wall, 5%", "GPU, 2%");
  bool all_met = true;
  for (const Row& row : kRows) {
    absl::PrintF("%-40s", row.name);
    bool met = true;
    for (size_t i = 0; i < columns.size(); ++i) {
      const double figure = (columns[i].*row.figure).value();
      met = met && row.bound * (figure - row.targets[i]) >= 0;
      absl::PrintF(
          "%8.2f %-6s", figure,
          row.bound == 0 ? "" : absl::StrFormat("(%g)", row.targets[i]));
    }
    absl::PrintF("%s\n", met ? "" : " MISSED");
    all_met = all_met && met;
  }
  return all_met;
}

}  // namespace samerig::replay
