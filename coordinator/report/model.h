// A batch's report, grouped and sorted once for all the formats to share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/judge/outcome.h"
#include "samerig/v1/batch.pb.h"

namespace samerig::report {

// One result, with its job and how much it matters to the batch.
struct Row {
  const v1::Job* job;
  const v1::Result* result;
  judge::Severity severity = judge::Severity::kNotGating;
};

struct FailureRow {
  const v1::Job* job;
  const v1::Failure* failure;

  // The failure's own label, else its job's name.
  const std::string& benchmark() const;
};

// A group of failures that seem to have one cause. They have the same kind and
// side, and the same detail and last line of output apart from benchmark names
// and numbers that vary. Never empty.
using Cause = std::vector<FailureRow>;

// The results of one suite, group, target and variant; or of a whole target,
// where that was tested as a group.
struct Summary {
  std::string suite;
  std::string group;
  std::string target;
  std::string variant;
  bool whole_target = false;
  std::vector<Row> rows;
  std::optional<judge::MeanChange> mean;
  // Null unless its jobs were tested together.
  const v1::GroupVerdict* tested = nullptr;

  bool regressed() const { return tested != nullptr && tested->regressed(); }
};

// One warning's text, and the jobs or results that it applies to.
struct Warning {
  std::string text;
  std::vector<std::string> subjects;
  // How many times it occurred.
  size_t count = 0;
};

// Points into `report`, which must outlive it. Everything is in the order of
// the jobs, except `causes`.
struct Model {
  explicit Model(const v1::Report& report);

  const v1::Report& report;
  const v1::Batch& batch;
  std::vector<Row> rows;
  std::optional<double> ruled_out;
  std::vector<Summary> summaries;
  std::vector<FailureRow> failures;
  // Causes that fail the batch come first, and then the most common.
  std::vector<Cause> causes;
  std::vector<v1::Skip> skipped;
  std::vector<Warning> warnings;
  // Why gating results are inconclusive or suspect.
  std::vector<Warning> reasons;
  // What to say under the verdict: the batch's reasons and notes, and whether
  // it is a second look or was only screened.
  std::vector<std::string> remarks;
};

// The change, signed so that above 0 is worse; 0 if there is none.
double Worsening(const v1::Result& result);

// Regressions, then what is unsafe to pass, improvements and the rest; the
// largest change first where something moved, and otherwise as given.
std::vector<Row> ByImportance(std::vector<Row> rows);

// A `wall_time`, `cpu_time` or `peak_memory` that does not gate, in a job that
// has something else to show.
bool IsIncidental(const Row& row);

// Whether a launch is of the result's base or of its own candidate.
bool LaunchBelongsTo(const v1::Launch& launch, const v1::Result& result);

// Whether a block's launches count towards the values of a compared result.
bool BlockCountsFor(const v1::Block& block, const v1::Result& result);

// "2 failures, 1 regressed, 3 improved, 40 unchanged".
std::string Tally(const Model& model);

// "[+2.97%, +5.05%]", or "" if there is none.
std::string Interval(const v1::Result& result);
std::string Interval(const judge::MeanChange& mean);

}  // namespace samerig::report
