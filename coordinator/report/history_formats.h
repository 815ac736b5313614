// Histories and unpaired comparisons, as text, CSV and JSON.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "common/json/json.h"
#include "samerig/v1/history.pb.h"

namespace samerig::report {

// One bar for each value, or for each of `width` stretches of them.
std::string Sparkline(std::span<const double> values, size_t width);

// "code", "environment", "workload" or "unknown".
std::string CauseWord(const v1::ChangePoint& change);

// What happened to a series, a line each: steps with their causes, changes of
// the environment that moved nothing, and its notes.
std::vector<std::string> Events(const v1::Series& series);

// The table of `samerig history`. It keeps a summary of each series and not its
// points, so that a large history fits in memory.
class HistoryTable {
 public:
  void Add(const v1::Series& series);
  std::string Render(bool color) const;

 private:
  struct Row {
    // Only the fields that name the series are set.
    v1::Series series;
    std::vector<std::string> figures;
    std::vector<std::string> events;
  };

  std::string EventsText() const;

  std::vector<Row> rows_;
  // The labels that several suites have.
  std::set<std::string> shared_;
};

std::string HistoryCsvHeading();
// A row for each point.
std::string HistoryCsvRows(const v1::Series& series);
Json SeriesJson(const v1::Series& series);

// `names` head the columns: the subjects, as they were typed.
std::string ComparisonTable(const v1::CompareResponse& comparison,
                            std::span<const std::string> names, bool color);
// In the shape of a batch's report, with the first subject as the base. Each
// later subject has its own results.
Json ComparisonJson(const v1::CompareResponse& comparison,
                    std::span<const std::string> names);

}  // namespace samerig::report
