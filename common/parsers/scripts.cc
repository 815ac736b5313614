#include "common/parsers/scripts.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include "common/stats/units.h"

namespace samerig::parsers {
namespace {

constexpr std::pair<const char*, const char*> kSuites[] = {
    {"Compute Benchmarks", "compute-benchmarks"},
    {"Velocity Bench", "velocity-bench"},
    {"SYCL-Bench", "sycl-bench"},
    {"SYCL Performance Tests", "sycl-perf"},
    {"llama.cpp bench", "llama-cpp"},
    {"UMF", "umf"},
    {"Gromacs Bench", "gromacs"},
    {"BenchDNN", "benchdnn"},
};

// These tools print seconds, which the scripts store as milliseconds.
bool PrintsSeconds(absl::string_view label) {
  return absl::StartsWith(label, "SYCL-Bench ") ||
         label == "Velocity-Bench Sobel Filter";
}

void Describe(v1::Sample& sample, const char* metric, const std::string& unit,
              v1::Better better) {
  sample.set_metric(metric);
  sample.set_unit(unit);
  sample.set_better(better);
}

}  // namespace

std::string SuiteOfScripts(absl::string_view suite) {
  for (const auto& [theirs, ours] : kSuites) {
    if (absl::EqualsIgnoreCase(suite, theirs)) return ours;
  }
  return std::string(suite);
}

std::string SuiteForScripts(absl::string_view suite) {
  for (const auto& [theirs, ours] : kSuites) {
    if (suite == ours) return theirs;
  }
  return std::string(suite);
}

std::string UnitForScripts(absl::string_view label, absl::string_view unit) {
  if (unit == "s" && PrintsSeconds(label)) return "ms";
  if (unit == "count" && absl::EndsWith(label, " CPU count")) return "instr";
  return unit == "us" ? "μs" : std::string(unit);
}

v1::Sample SampleOfScripts(const ScriptsResult& result) {
  const absl::string_view label = result.label;
  const std::string unit = stats::NormalUnit(result.unit);
  const absl::StatusOr<double> seconds =
      stats::ConvertUnit(result.value, unit, "s");
  const v1::Better stored =
      result.lower_is_better ? v1::BETTER_LOWER : v1::BETTER_HIGHER;
  const bool umf = SuiteOfScripts(result.suite) == "umf";
  const bool compute = absl::StrContains(label, "_benchmark_");
  v1::Sample sample;
  // The scripts respelled two labels in 2026. The suites keep the older ones.
  sample.set_benchmark(
      compute
          ? absl::StrReplaceAll(
                label,
                {{" ExecImmCopy ", " ExecImmediateCopyQueue "},
                 {"ioq 0 MeasureCompletionTime ", "ioq 0 measureCompletion "},
                 {"ioq 1 MeasureCompletionTime ", "ioq 1 measureCompletion "}})
          : std::string(label));
  sample.set_value(result.value);
  // The scripts have stored the bandwidth of StreamMemory and VectorSum as
  // microseconds, and as lower-is-better.
  if (absl::EndsWith(unit, "GB/s") ||
      (compute && (absl::StrContains(label, " StreamMemory") ||
                   absl::StrContains(label, " VectorSum")))) {
    Describe(sample, "bw", "GB/s", v1::BETTER_HIGHER);
  } else if (unit == "instr" ||
             (compute && absl::EndsWith(label, " CPU count"))) {
    Describe(sample, "instructions", "count", v1::BETTER_LOWER);
  } else if (absl::StartsWith(label, "FRAGMENTATION_")) {
    Describe(sample, "memory_overhead", "%", v1::BETTER_LOWER);
  } else if (unit == "token/s" || unit == "M keys/sec" || unit == "MMS/CTT") {
    Describe(sample, "throughput", unit, v1::BETTER_HIGHER);
  } else if (!seconds.ok()) {
    Describe(sample, "value", unit, stored);
  } else if (PrintsSeconds(label)) {
    sample.set_value(*seconds);
    Describe(sample, "time", "s", v1::BETTER_LOWER);
  } else {
    Describe(sample, umf ? "real_time" : "time", unit, v1::BETTER_LOWER);
  }
  return sample;
}

}  // namespace samerig::parsers
