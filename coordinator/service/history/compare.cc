#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/stats/summary.h"
#include "common/stats/units.h"
#include "coordinator/service/history/query.h"
#include "coordinator/service/history/subjects.h"

namespace samerig::history {
namespace {

constexpr int kMaxSubjects = 32;

// A row's label, suite, target and device model, and then its metric.
using RowKey = std::array<std::string, 5>;
// For each subject, its measurement or null.
using Cells = std::vector<const Measurement*>;

// Whether to match rows across targets and device models: when a subject is a
// target, or each subject ran on only one target and model.
bool AcrossPlaces(std::span<const Subject> subjects) {
  bool one_place_each = true;
  for (const Subject& subject : subjects) {
    if (subject.is_target) return true;
    const v1::Series& first = subject.measurements.front().head;
    for (const Measurement& each : subject.measurements) {
      one_place_each = one_place_each && each.head.target() == first.target() &&
                       each.head.device_model() == first.device_model();
    }
  }
  return one_place_each;
}

// The labels that a subject has from several suites.
std::set<std::string> SharedLabels(std::span<const Subject> subjects) {
  std::set<std::string> shared;
  for (const Subject& subject : subjects) {
    std::map<std::string, std::string> suites;
    for (const Measurement& each : subject.measurements) {
      const v1::Series& head = each.head;
      if (suites.try_emplace(head.benchmark(), head.suite()).first->second !=
          head.suite()) {
        shared.insert(head.benchmark());
      }
    }
  }
  return shared;
}

std::map<RowKey, Cells> Align(std::span<const Subject> subjects) {
  const bool across = AcrossPlaces(subjects);
  const std::set<std::string> shared = SharedLabels(subjects);
  std::map<RowKey, Cells> rows;
  for (size_t i = 0; i < subjects.size(); ++i) {
    for (const Measurement& each : subjects[i].measurements) {
      const v1::Series& head = each.head;
      Cells& cells =
          rows[{head.benchmark(),
                shared.contains(head.benchmark()) ? head.suite() : "",
                across ? "" : head.target(), across ? "" : head.device_model(),
                head.metric()}];
      cells.resize(subjects.size());
      if (cells[i] == nullptr || cells[i]->time_ms < each.time_ms) {
        cells[i] = &each;
      }
    }
  }
  return rows;
}

absl::Status FillCell(const Measurement& measurement, const std::string& unit,
                      v1::ComparisonRow::Cell& cell) {
  cell.set_target(measurement.head.target());
  cell.set_device_model(measurement.head.device_model());
  cell.set_machine(measurement.machine);
  std::vector<double> values = measurement.values;
  for (double& value : values) {
    ASSIGN_OR_RETURN(value,
                     stats::ConvertUnit(value, measurement.head.unit(), unit));
  }
  cell.mutable_values()->set_median(stats::Median(values));
  cell.mutable_values()->mutable_values()->Assign(values.begin(), values.end());
  return absl::OkStatus();
}

void AddRow(const Cells& cells, v1::CompareResponse& response) {
  v1::ComparisonRow& row = *response.add_rows();
  for (const Measurement* measurement : cells) {
    v1::ComparisonRow::Cell& cell = *row.add_cells();
    if (measurement == nullptr) continue;
    const v1::Series& head = measurement->head;
    if (row.benchmark().empty()) {
      row.set_benchmark(head.benchmark());
      row.set_metric(head.metric());
      row.set_unit(head.unit());
      row.set_better(head.better());
      row.set_suite(head.suite());
      row.set_group(head.group());
    }
    if (const absl::Status status = FillCell(*measurement, row.unit(), cell);
        !status.ok()) {
      response.add_notes(absl::StrCat(Quote(row.benchmark()),
                                      " changed its unit: ", status.message()));
      continue;
    }
    const double base = row.cells(0).values().median();
    const double change = (cell.values().median() - base) / std::abs(base);
    if (row.cells_size() > 1 && std::isfinite(change)) cell.set_change(change);
  }
}

void AddNotes(v1::CompareResponse& response) {
  bool shared = false;
  bool unlike = false;
  for (const v1::ComparisonRow& row : response.rows()) {
    std::set<std::string> models;
    int filled = 0;
    for (const auto& cell : row.cells()) {
      if (!cell.has_values()) continue;
      models.insert(cell.device_model());
      ++filled;
    }
    shared = shared || filled > 1;
    unlike = unlike || models.size() > 1;
  }
  response.add_notes(absl::StrCat(
      "This is not a paired comparison: the values come from separate runs",
      unlike ? ", filed under different device models" : "",
      ", so a change may be noise and gets no verdict. To test one, use "
      "`samerig run --base @A --candidate @B`."));
  if (!shared) {
    response.add_notes(
        "They have no result in common. Narrow them to one target with "
        "--target, or join renamed labels with `samerig alias`.");
  }
}

}  // namespace

absl::StatusOr<v1::CompareResponse> Compare(sql::Database& database,
                                            const v1::CompareRequest& request) {
  if (request.subjects_size() < 2 || request.subjects_size() > kMaxSubjects) {
    return absl::InvalidArgumentError(
        absl::StrCat("compare takes 2 to ", kMaxSubjects,
                     " batches, runs, commits, targets or branches, not ",
                     request.subjects_size()));
  }
  ASSIGN_OR_RETURN(const std::vector<Subject> subjects,
                   database.Get([&](sql::Transaction& transaction) {
                     return ReadSubjects(transaction, request);
                   }));
  v1::CompareResponse response;
  for (const Subject& subject : subjects) {
    response.add_subjects(subject.description);
  }
  for (const auto& [key, cells] : Align(subjects)) AddRow(cells, response);
  AddNotes(response);
  return response;
}

}  // namespace samerig::history
