#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <map>

#include "tests/bench/replay/drive.h"
#include "tests/bench/replay/methods.h"
#include "tests/bench/replay/sections.h"

namespace samerig::replay {
namespace {

// In percent.
constexpr int kShifts[] = {1, 2, 3, 5, 10, 20};

struct Setting {
  std::string name;
  const std::vector<Trace>& traces;
  int margin_percent;
};

struct Figures {
  Mean flagged;
  Mean unchanged;
  Mean covered;
  Mean launches;
};

struct Row {
  // Suites with no shift and any flag.
  Mean alarms;
  // By shift in percent, 0 included.
  std::map<int, Figures> at;
};

Row Replay(const Setting& setting, Method method, int suites) {
  // Apart from the shuffles, so that every method meets the same noise.
  stats::Random draws(1);
  stats::Random shuffles(2);
  Row row;
  const auto run = [&](int shift) {
    const Trace& trace = setting.traces[draws() % setting.traces.size()];
    const size_t start = draws() % (trace.size() - kTrialLaunches + 1);
    const Answer answer =
        method({.noise = std::span(trace).subspan(start, kTrialLaunches),
                .shift = shift / 100.0,
                .margin = setting.margin_percent / 100.0},
               shuffles);
    Figures& figures = row.at[shift];
    figures.flagged.Count(answer.verdict == v1::VERDICT_REGRESSED);
    figures.unchanged.Count(answer.verdict == v1::VERDICT_UNCHANGED);
    figures.covered.Count(answer.covered);
    figures.launches.Add(static_cast<double>(answer.launches));
    return Flags(answer.verdict);
  };
  for (int suite = 0; suite < suites; ++suite) {
    bool alarm = false;
    for (size_t i = 0; i < kSuiteSize; ++i) alarm |= run(0);
    row.alarms.Count(alarm);
    // Every tenth benchmark is shifted; no verdict depends on the other nine.
    for (int shift : kShifts) {
      for (size_t i = 0; i < kSuiteSize / 10; ++i) run(shift);
    }
  }
  return row;
}

// Returns the product's row.
Row Compare(const Setting& setting, int suites) {
  const std::pair<const char*, Method> methods[] = {
      {"median of 3, threshold", MedianOfThree},
      {"U test, 10 + 10", UTest},
      {"blocks, even looks", EvenLooks},
      {"samerig", Product}};
  absl::PrintF(
      "\n%-26s %6s  power %% at",
      absl::StrCat(setting.name, ", margin ", setting.margin_percent, "%"),
      "alarm%");
  for (int shift : kShifts) absl::PrintF(" %4d%%", shift);
  absl::PrintF("  launches at   0%%   20%%\n");
  Row row;
  for (const auto& [name, method] : methods) {
    row = Replay(setting, method, suites);
    absl::PrintF("  %-24s %6.1f %11s", name, row.alarms.value(), "");
    for (int shift : kShifts) {
      absl::PrintF(" %5.1f", row.at[shift].flagged.value());
    }
    absl::PrintF(" %17.1f %5.1f\n", row.at[0].launches.value(),
                 row.at[20].launches.value());
  }
  return row;
}

}  // namespace

bool ReplaySuites(const Noise& noise, int suites) {
  absl::PrintF("%d suites of %d benchmarks\n", suites, kSuiteSize);
  const Setting settings[] = {{"Go", noise.go, 2},
                              {"Go", noise.go, 1},
                              {"VM CPU time", noise.vm_cpu, 5},
                              {"VM wall time", noise.vm_wall, 5}};
  std::vector<Row> rows;
  double alarms = 0;
  double covered = 100;
  double missed = 0;
  for (const Setting& setting : settings) {
    Row& row = rows.emplace_back(Compare(setting, suites));
    alarms = std::max(alarms, row.alarms.value());
    missed = std::max(missed, row.at[setting.margin_percent].unchanged.value());
    for (const auto& [shift, figures] : row.at) {
      covered = std::min(covered, figures.covered.value());
    }
  }
  auto& go = rows[0].at;
  auto& fine = rows[1].at;
  auto& cpu = rows[2].at;
  absl::PrintF("\nTargets\n");
  return std::min({
      AtMost("% of suites with a false alarm, worst set", alarms, 5),
      AtMost("Go, margin 2%: launches", go[0].launches.value(), 18),
      AtLeast("Go, margin 2%: power at 2%", go[2].flagged.value(), 70),
      AtLeast("Go, margin 2%: power at 3%", go[3].flagged.value(), 99),
      AtMost("Go, margin 2%: launches at 20%", go[20].launches.value(), 17),
      AtMost("Go, margin 1%: launches", fine[0].launches.value(), 31),
      AtLeast("Go, margin 1%: power at 2%", fine[2].flagged.value(), 95),
      AtMost("VM CPU time: launches", cpu[0].launches.value(), 52),
      AtLeast("VM CPU time: power at 10%", cpu[10].flagged.value(), 80),
      AtLeast("VM CPU time: power at 20%", cpu[20].flagged.value(), 95),
      AtLeast("% of intervals that hold the shift, worst case", covered, 90),
      AtMost("% of margin-sized shifts called unchanged, worst set", missed,
             11),
  });
}

}  // namespace samerig::replay
