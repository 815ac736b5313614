// From what a launch printed to labelled numbers.
#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include <optional>
#include <string>
#include <vector>

#include "samerig/v1/job.pb.h"
#include "samerig/v1/result.pb.h"

namespace samerig::parsers {

// Bytes, of any size and encoding. They are never copied whole.
struct LaunchOutput {
  absl::string_view out;
  absl::string_view err;
  // The job's `output` file; absent if it names none, or none was written.
  std::optional<absl::string_view> file;
};

// Every string is valid UTF-8.
struct Readings {
  // Finite, in the declared unit where there is one, and with no two of the
  // same label and metric. The built-in metrics are not among them.
  std::vector<v1::Sample> samples;
  // KIND_OUTPUT or KIND_MISSING, with `benchmark` and `detail`. The side, the
  // command and the tail are the caller's to add. Other rows may have samples.
  std::vector<v1::Failure> failures;
  // What the tool says that it does not support.
  std::vector<v1::Skip> skipped;
  // The build type that the tool reports, in lower case, such as `debug`.
  std::string build_type;
  // What the job's `answer` matched, in order; finite numbers if it has a
  // tolerance. If there is none, there is a failure.
  std::vector<std::string> answers;
};

// Whether the job has a parser, a regex metric or an answer.
bool ReadsOutput(const v1::JobSpec& job);

// Applies the job's parser, regex metrics and answer to `output`. The lists are
// all empty only if the job has none of those. Any problem, even a bad `job`,
// is reported in `failures`. Thread-safe.
Readings ReadLaunch(const v1::JobSpec& job, const LaunchOutput& output);

// The label of the job's `wall_time`, `cpu_time` or `peak_memory`.
std::string BuiltInLabel(const v1::JobSpec& job, absl::string_view metric);

// For `samerig parse`: a result's label is its row, or the parser's name where
// the tool names none. InvalidArgument: there is no such parser, or
// `answer` is no regex.
absl::StatusOr<Readings> ReadWithParser(absl::string_view parser,
                                        absl::string_view bytes,
                                        const std::string& answer = "");

// OK if there is such a parser. Otherwise the message lists them.
absl::Status CheckParser(absl::string_view parser);
std::vector<std::string> ParserNames();

}  // namespace samerig::parsers
