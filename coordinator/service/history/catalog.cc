#include "coordinator/service/history/catalog.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <tuple>

#include "common/base/text.h"
#include "common/stats/units.h"
#include "coordinator/service/history/keys.h"

namespace samerig::history {
namespace {

using sql::Row;
using sql::Transaction;

constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();

struct SeriesRow {
  StoredSeries stored;
  std::string metric;
  SeriesScope scope;
  v1::Better better = v1::BETTER_UNSPECIFIED;
  bool imported = false;
  bool minor = false;
  int64_t latest_ms = 0;
  std::string suite;
  std::string group;
  std::string tags;
  bool total_memory = false;

  auto Identity() const {
    return std::tie(suite, metric, scope.target, scope.device_model,
                    scope.branch);
  }
};

bool Convertible(const std::string& from, const std::string& to) {
  return from == to || stats::ConvertUnit(1, from, to).ok();
}

void ReadSeries(Transaction& transaction, const std::string& project,
                const std::string& label, const SeriesScope& scope,
                const std::set<std::string>& branches,
                std::vector<SeriesRow>& rows) {
  static const std::string kOfAnyBranch =
      "SELECT id, unit, metric, target, device_model, branch, better, "
      "imported, minor, COALESCE((SELECT MAX(time_ms) FROM points "
      "WHERE points.series = series.id), -1), suite, group_name, tags, "
      "total_memory FROM series WHERE benchmark = $1 "
      "AND ($2 = '' OR target = $2) AND ($3 = '' OR device_model = $3)";
  // The index holds only the start of a branch name, because PostgreSQL cannot
  // index a long text. With a plain `branch = $4`, SQLite would merge the two
  // terms into one that cannot use the index.
  static const std::string kOfOneBranch =
      kOfAnyBranch +
      " AND SUBSTR(branch, 1, 200) = SUBSTR($4, 1, 200) AND branch || '' = $4";
  const auto add = [&](Row row) {
    if (row[9].integer < 0) return;
    rows.push_back({.stored = {row[0].integer, label, row[1].text()},
                    .metric = row[2].text(),
                    .scope = {row[3].text(), row[4].text(), row[5].text()},
                    .better = static_cast<v1::Better>(row[6].integer),
                    .imported = row[7].integer != 0,
                    .minor = row[8].integer != 0,
                    .latest_ms = row[9].integer,
                    .suite = row[10].text(),
                    .group = row[11].text(),
                    .tags = row[12].text(),
                    .total_memory = row[13].integer != 0});
  };
  const int64_t key = KeyIn(project, {label});
  if (branches.empty()) {
    transaction.Each(kOfAnyBranch, {key, scope.target, scope.device_model},
                     add);
  }
  for (const std::string& branch : branches) {
    transaction.Each(kOfOneBranch,
                     {key, scope.target, scope.device_model, branch}, add);
  }
}

// Imported result files name no metric. Once a suite has measured the label, an
// imported series takes the name and direction of the one measured metric that
// its unit converts to. If several suites have measured the label, the import
// joins the suite that it names.
void AdoptMeasuredMetrics(std::vector<SeriesRow>& rows) {
  // By suite, and then by metric and unit.
  std::map<std::string,
           std::map<std::pair<std::string, std::string>, v1::Better>>
      measured;
  for (const SeriesRow& row : rows) {
    if (!row.imported && !row.minor) {
      measured[row.suite][{row.metric, row.stored.unit}] = row.better;
    }
  }
  for (SeriesRow& row : rows) {
    if (!row.imported) continue;
    if (measured.size() == 1) row.suite = measured.begin()->first;
    const auto suite = measured.find(row.suite);
    if (suite == measured.end()) continue;
    std::map<std::string, v1::Better> fitting;
    for (const auto& [metric, better] : suite->second) {
      if (Convertible(row.stored.unit, metric.second)) {
        fitting[metric.first] = better;
      }
    }
    if (fitting.size() == 1) row.metric = fitting.begin()->first;
    if (const auto match = fitting.find(row.metric);
        match != fitting.end() && match->second != v1::BETTER_UNSPECIFIED) {
      row.better = match->second;
    }
  }
}

JoinedSeries StartJoinedSeries(const Benchmark& benchmark,
                               const SeriesRow& row) {
  JoinedSeries joined;
  joined.head.set_benchmark(benchmark.label);
  joined.total_memory = row.total_memory;
  joined.latest_ms = row.latest_ms;
  joined.head.set_suite(row.suite);
  joined.head.set_metric(row.metric);
  joined.head.set_target(row.scope.target);
  joined.head.set_device_model(row.scope.device_model);
  joined.head.set_branch(row.scope.branch);
  joined.head.set_unit(row.stored.unit);
  joined.head.set_better(row.better);
  return joined;
}

// Sets the series' group and tags. Those from a suite replace those from an
// import.
void Describe(const SeriesRow& row, JoinedSeries& joined) {
  const bool blank = joined.head.group().empty() && joined.head.tags().empty();
  if (!joined.imported || (row.imported && !blank)) return;
  joined.head.set_group(row.group);
  joined.head.clear_tags();
  for (const absl::string_view tag :
       absl::StrSplit(row.tags, '\n', absl::SkipEmpty())) {
    joined.head.add_tags(std::string(tag));
  }
}

// Notes the renames and unit changes of series that differ only in their unit,
// or in how memory was counted.
void AddNotes(std::span<JoinedSeries> all_series) {
  for (JoinedSeries& joined : all_series) {
    std::set<std::string> notes;
    for (const StoredSeries& part : joined.parts) {
      if (part.label != joined.head.benchmark()) {
        notes.insert("includes the history of " + Quote(part.label));
      }
      if (part.unit != joined.head.unit()) {
        notes.insert(absl::StrCat("the unit changed: points in ",
                                  Quote(part.unit), " are converted to ",
                                  Quote(joined.head.unit())));
      }
    }
    for (const JoinedSeries& older : all_series.subspan(1)) {
      if (&joined != &older && &joined != &all_series.front()) continue;
      if (older.total_memory != all_series.front().total_memory) {
        notes.insert(joined.total_memory
                         ? "of all processes together; the "
                           "largest one's is a series of its own"
                         : "of the largest process; that of all "
                           "together is a series of its own");
        continue;
      }
      notes.insert(absl::StrCat(
          "the unit changed from ", Quote(older.head.unit()), " to ",
          Quote(all_series.front().head.unit()),
          ", which do not convert, so each is a series of its own"));
    }
    joined.head.mutable_notes()->Add(notes.begin(), notes.end());
  }
}

}  // namespace

absl::StatusOr<std::vector<Benchmark>> FindBenchmarks(
    Transaction& transaction, const std::string& project,
    const Aliases& aliases, const std::string& pattern) {
  const RE2 regex(pattern, RE2::Quiet);
  // An exact label matches too, since users paste labels that hold brackets and
  // plus signs.
  const auto matches = [&](const std::string& label) {
    return label == pattern || RE2::PartialMatch(label, regex);
  };
  std::set<std::string> wanted;
  for (const auto& [old_label, label] : aliases) {
    if (matches(old_label)) wanted.insert(label);
  }
  std::map<std::string, Benchmark> found;
  transaction.Each("SELECT label FROM benchmarks WHERE project = $1", {project},
                   [&](Row row) {
                     const std::string stored = row[0].text();
                     const std::string& label = PresentLabel(aliases, stored);
                     if (!wanted.contains(label) && !matches(label)) return;
                     Benchmark& benchmark = found[label];
                     benchmark.project = project;
                     benchmark.label = label;
                     benchmark.stored_labels.push_back(stored);
                   });
  if (found.empty() && !regex.ok()) {
    return absl::InvalidArgumentError(absl::StrCat(
        Quote(pattern),
        " is not a regular expression: ", Printable(regex.error())));
  }
  std::vector<Benchmark> benchmarks;
  benchmarks.reserve(found.size());
  for (auto& [label, benchmark] : found) {
    benchmarks.push_back(std::move(benchmark));
  }
  return benchmarks;
}

std::vector<int64_t> JoinedSeries::part_ids() const {
  std::vector<int64_t> ids;
  ids.reserve(parts.size());
  for (const StoredSeries& part : parts) ids.push_back(part.id);
  return ids;
}

Benchmark BenchmarkNamed(const std::string& project, const Aliases& aliases,
                         const std::string& label) {
  Benchmark benchmark = {.project = project};
  benchmark.label = PresentLabel(aliases, label);
  benchmark.stored_labels = {benchmark.label};
  for (const auto& [old_label, present] : aliases) {
    if (present == benchmark.label)
      benchmark.stored_labels.push_back(old_label);
  }
  return benchmark;
}

std::vector<JoinedSeries> ReadJoinedSeries(Transaction& transaction,
                                           const Benchmark& benchmark,
                                           const SeriesScope& scope,
                                           std::set<std::string> branches) {
  if (branches.empty() && !scope.branch.empty()) branches = {scope.branch};
  std::vector<SeriesRow> rows;
  for (const std::string& label : benchmark.stored_labels) {
    ReadSeries(transaction, benchmark.project, label, scope, branches, rows);
  }
  AdoptMeasuredMetrics(rows);
  std::sort(rows.begin(), rows.end(), [](const auto& a, const auto& b) {
    if (a.Identity() != b.Identity()) return a.Identity() < b.Identity();
    return std::tie(a.latest_ms, a.stored.id) >
           std::tie(b.latest_ms, b.stored.id);
  });
  std::vector<JoinedSeries> all_series;
  for (auto row = rows.begin(); row != rows.end();) {
    const size_t first = all_series.size();
    const auto identity = row->Identity();
    for (; row != rows.end() && row->Identity() == identity; ++row) {
      auto joined =
          std::find_if(all_series.begin() + first, all_series.end(),
                       [&](const JoinedSeries& each) {
                         return row->total_memory == each.total_memory &&
                                Convertible(row->stored.unit, each.head.unit());
                       });
      if (joined == all_series.end()) {
        joined = all_series.insert(joined, StartJoinedSeries(benchmark, *row));
      }
      Describe(*row, *joined);
      joined->parts.push_back(row->stored);
      joined->minor = joined->minor && row->minor;
      joined->imported = joined->imported && row->imported;
    }
    AddNotes(std::span(all_series).subspan(first));
  }
  return all_series;
}

std::vector<v1::Point> PointsOf(Transaction& transaction,
                                const JoinedSeries& joined,
                                const PointFilter& filter) {
  // A point's CommitPlace, and then its batch.
  using Order = std::tuple<int64_t, int64_t, int64_t, int64_t>;
  std::vector<std::pair<Order, v1::Point>> found;
  absl::flat_hash_set<int64_t> runs;
  for (const StoredSeries& part : joined.parts) {
    const bool converts = part.unit != joined.head.unit();
    transaction.Each(
        "SELECT run, points.time_ms, value, commit_id, batch, name, machine, "
        "host, driver, kernel, runs.time_ms, workload, depth, first_batch FROM "
        "points JOIN runs ON runs.id = run "
        "JOIN environments ON environments.id = environment "
        "WHERE series = $1 AND points.time_ms BETWEEN $2 AND $3 "
        "AND ($4 = '' OR machine = $4) AND excluded = 0 ORDER BY "
        "points.time_ms DESC, depth DESC, first_batch DESC, batch DESC LIMIT "
        "$5",
        {part.id, filter.since_ms,
         filter.until_ms == 0 ? kNoLimit : filter.until_ms, filter.machine,
         filter.last == 0 ? kNoLimit : filter.last},
        [&](Row row) {
          const double value = converts
                                   ? stats::ConvertUnit(row[2].real, part.unit,
                                                        joined.head.unit())
                                         .value_or(NAN)
                                   : row[2].real;
          if (!std::isfinite(value) || !runs.insert(row[0].integer).second) {
            return;
          }
          auto& [order, point] = found.emplace_back();
          order = {row[1].integer, row[12].integer, row[13].integer,
                   row[4].integer};
          point.set_commit_time_ms(row[1].integer);
          point.set_time_ms(row[10].integer);
          point.set_workload(row[11].text());
          point.set_value(value);
          point.set_commit(row[3].text());
          point.set_batch(row[4].integer);
          point.set_run(row[5].text());
          point.set_machine(row[6].text());
          point.set_host(row[7].text());
          point.set_driver(row[8].text());
          point.set_kernel(row[9].text());
        });
  }
  const auto earlier = [](const auto& a, const auto& b) {
    return std::tie(a.first, a.second.run()) <
           std::tie(b.first, b.second.run());
  };
  std::ranges::reverse(found);
  if (!std::ranges::is_sorted(found, earlier))
    std::ranges::sort(found, earlier);
  const size_t count = filter.last == 0
                           ? found.size()
                           : std::min<size_t>(filter.last, found.size());
  std::vector<v1::Point> points;
  points.reserve(count);
  for (auto& [order, point] : std::span(found).last(count)) {
    points.push_back(std::move(point));
  }
  return points;
}

}  // namespace samerig::history
