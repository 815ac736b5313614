#include "coordinator/service/history/query.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/service/history/catalog.h"
#include "coordinator/service/history/ledgers.h"
#include "coordinator/service/history/policy/analysis.h"

namespace samerig::history {
namespace {

using sql::Transaction;

constexpr int kMaxBranches = 1000;
constexpr uint32_t kLeadIn = 10;
constexpr size_t kMaxListed = 10;

bool Chosen(const JoinedSeries& joined, const v1::ReadHistoryRequest& request) {
  return (request.suite().empty() || request.suite() == joined.head.suite()) &&
         (request.tag().empty() ||
          std::ranges::count(joined.head.tags(), request.tag()) > 0);
}

bool Wanted(const JoinedSeries& joined, const v1::ReadHistoryRequest& request) {
  return request.metric().empty() ? request.all_metrics() || !joined.minor
                                  : request.metric() == joined.head.metric();
}

std::string Listed(const std::set<std::string>& names) {
  std::vector<std::string> quoted;
  for (const std::string& name : names) {
    quoted.push_back(quoted.size() < kMaxListed ? Quote(name) : "...");
    if (quoted.size() > kMaxListed) break;
  }
  return absl::StrJoin(quoted, ", ");
}

std::string WhyNone(Transaction& transaction,
                    std::span<const Benchmark> benchmarks,
                    const v1::ReadHistoryRequest& request) {
  std::set<std::string> projects;
  transaction.Each("SELECT DISTINCT project FROM benchmarks", {},
                   [&](sql::Row row) { projects.insert(row[0].text()); });
  if (!projects.empty() && !projects.contains(request.project())) {
    return absl::StrCat("no history yet in the project ",
                        Quote(request.project()), "; --project chooses from ",
                        Listed(projects));
  }
  if (projects.empty()) {
    return "no history yet: each `samerig run` adds to it, and `samerig "
           "import` "
           "brings in earlier results";
  }
  if (benchmarks.empty()) {
    return absl::StrCat("no history: no label matches ",
                        Quote(request.pattern()),
                        "; `samerig history .` shows them all");
  }
  std::set<std::string> suites, tags, branches, targets, models, metrics;
  for (const Benchmark& benchmark : benchmarks) {
    for (const JoinedSeries& joined :
         ReadJoinedSeries(transaction, benchmark, {})) {
      suites.insert(joined.head.suite());
      tags.insert(joined.head.tags().begin(), joined.head.tags().end());
      if (!Chosen(joined, request)) continue;
      branches.insert(joined.head.branch());
      targets.insert(joined.head.target());
      models.insert(joined.head.device_model());
      metrics.insert(joined.head.metric());
    }
    if (metrics.empty()) continue;
    return absl::StrCat(
        "no history passes the filters; ", Quote(benchmark.label),
        " has branches ", Listed(branches), "; targets ", Listed(targets),
        "; device models ", Listed(models), "; metrics ", Listed(metrics));
  }
  return absl::StrCat("no history passes --suite and --tag; there are suites ",
                      Listed(suites), "; tags ",
                      tags.empty() ? "none" : Listed(tags));
}

// The points that were asked for, after up to kLeadIn earlier ones, without
// which a step near their start would not show.
struct Window {
  std::vector<v1::Point> points;
  size_t lead_in = 0;
};

Window ReadWindow(Transaction& transaction, const JoinedSeries& joined,
                  const v1::ReadHistoryRequest& request) {
  if (request.only_heads()) {
    return {PointsOf(
        transaction, joined,
        {request.since_ms(), request.until_ms(), request.machine(), 1})};
  }
  // A branch that nobody has committed to lately still shows its latest runs.
  const int64_t since_ms = std::min(request.since_ms(), joined.latest_ms);
  Window window = {
      PointsOf(transaction, joined,
               {since_ms, request.until_ms(), request.machine(),
                request.last() == 0
                    ? 0
                    : std::max(request.last(), request.last() + kLeadIn)})};
  std::vector<v1::Point>& points = window.points;
  size_t wanted = std::ranges::count_if(points, [&](const v1::Point& point) {
    return std::max(point.commit_time_ms(), point.time_ms()) >=
           request.since_ms();
  });
  if (request.last() != 0) wanted = std::min<size_t>(wanted, request.last());
  if (wanted == 0) return {};
  if (since_ms > 1 && points.size() - wanted < kLeadIn) {
    const std::vector<v1::Point> earlier = PointsOf(
        transaction, joined, {0, since_ms - 1, request.machine(), kLeadIn});
    points.insert(points.begin(), earlier.begin(), earlier.end());
  }
  window.lead_in = points.size() - wanted;
  return window;
}

// Adds the baseline, and marks the points at which pairs confirmed a change.
void AddLedger(Transaction& transaction, const JoinedSeries& joined,
               v1::Series& series) {
  if (joined.imported || joined.minor || series.branch().empty()) return;
  const std::vector<int64_t> parts = joined.part_ids();
  if (const auto moves = ReadMoves(transaction, parts); !moves.empty()) {
    *series.mutable_baseline() = moves.back().build();
  }
  const auto confirmed = ConfirmedChanges(transaction, parts);
  for (v1::Point& point : *series.mutable_points()) {
    const auto change = confirmed.find(point.batch());
    if (change != confirmed.end()) point.set_confirmed_change(change->second);
  }
}

// The sort key of series. Those that differ only in their unit have equal keys,
// and share a page.
auto OrderOf(const v1::Series& series) {
  return std::tie(series.benchmark(), series.suite(), series.metric(),
                  series.target(), series.device_model(), series.branch());
}

// A page token names the last series of the page rather than a position, so
// that adding a series between pages neither repeats nor hides another.
std::string TokenAfter(const v1::Series& last) {
  v1::Series name;
  name.set_benchmark(last.benchmark());
  name.set_suite(last.suite());
  name.set_metric(last.metric());
  name.set_target(last.target());
  name.set_device_model(last.device_model());
  name.set_branch(last.branch());
  return absl::WebSafeBase64Escape(name.SerializeAsString());
}

// An empty token gives a name that sorts before every series.
absl::StatusOr<v1::Series> ReadToken(const std::string& token) {
  v1::Series name;
  std::string bytes;
  if (token.empty() ||
      (absl::WebSafeBase64Unescape(token, &bytes) &&
       name.ParseFromString(bytes) && TokenAfter(name) == token)) {
    return name;
  }
  return absl::InvalidArgumentError(
      "the page's token is not one that an earlier page gave");
}

// Also sets `lead_ins` to each series' Window::lead_in.
absl::StatusOr<v1::ReadHistoryResponse> ReadSeries(
    Transaction& transaction, const v1::ReadHistoryRequest& request,
    std::vector<size_t>& lead_ins) {
  const std::string& project = request.project();
  ASSIGN_OR_RETURN(const v1::Series after, ReadToken(request.page_token()));
  ASSIGN_OR_RETURN(
      const std::vector<Benchmark> benchmarks,
      FindBenchmarks(transaction, project, ReadAliases(transaction, project),
                     request.pattern()));
  const SeriesScope scope = {request.target(), request.device_model(),
                             request.branch()};
  const std::set<std::string> branches(request.branches().begin(),
                                       request.branches().end());
  v1::ReadHistoryResponse response;
  response.set_next_page_token("");
  lead_ins.clear();
  size_t total = 0;
  for (const Benchmark& benchmark : benchmarks) {
    if (benchmark.label < after.benchmark()) continue;
    for (const JoinedSeries& joined :
         ReadJoinedSeries(transaction, benchmark, scope, branches)) {
      if (!Chosen(joined, request) || !Wanted(joined, request) ||
          OrderOf(joined.head) <= OrderOf(after)) {
        continue;
      }
      if (request.page_size() != 0 && total >= request.page_size() &&
          OrderOf(joined.head) != OrderOf(*response.series().rbegin())) {
        response.set_next_page_token(TokenAfter(*response.series().rbegin()));
        return response;
      }
      auto [points, lead_in] = ReadWindow(transaction, joined, request);
      if (points.empty()) continue;
      total += points.size() - lead_in;
      v1::Series& series = *response.add_series() = joined.head;
      for (v1::Point& point : points) *series.add_points() = std::move(point);
      if (!request.only_heads()) AddLedger(transaction, joined, series);
      lead_ins.push_back(lead_in);
    }
  }
  if (response.series().empty() && request.page_token().empty()) {
    response.add_notes(WhyNone(transaction, benchmarks, request));
  }
  return response;
}

}  // namespace

absl::StatusOr<v1::ReadHistoryResponse> ReadHistory(
    sql::Database& database, const v1::ReadHistoryRequest& request) {
  if (request.branches_size() > kMaxBranches) {
    return absl::InvalidArgumentError(
        absl::StrCat("this names ", request.branches_size(),
                     " branches, and the limit is ", kMaxBranches));
  }
  std::vector<size_t> lead_ins;
  ASSIGN_OR_RETURN(v1::ReadHistoryResponse response,
                   database.Get([&](Transaction& transaction) {
                     return ReadSeries(transaction, request, lead_ins);
                   }));
  if (request.only_heads()) return response;
  for (int i = 0; i < response.series_size(); ++i) {
    v1::Series& series = *response.mutable_series(i);
    FindMarks(series);
    if (!request.skip_changes()) FindChanges(series);
    Crop(series, static_cast<int>(lead_ins[i]));
    Summarize(series);
  }
  return response;
}

}  // namespace samerig::history
