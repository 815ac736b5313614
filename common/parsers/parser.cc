#include "common/parsers/parser.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "common/base/quantity.h"
#include "common/base/text.h"
#include "common/judge/comparison.h"
#include "common/parsers/output.h"
#include "common/stats/units.h"

namespace samerig::parsers {
namespace {

constexpr const Parser* kParsers[] = {
    &kBenchdnn,        &kClpeak,     &kComputeBenchmarks, &kEsimd,
    &kGoogleBenchmark, &kGromacs,    &kHyperfine,         &kLlamaBench,
    &kNvbench,         &kPerfResult, &kPytestBenchmark,   &kSyclBench,
    &kVelocityBench};

// The most values in a report, counting every repetition of every result.
constexpr size_t kMaxValues = 500000;
constexpr size_t kMaxHeldBytes = size_t{128} << 20;
constexpr size_t kMaxNameBytes = 2000;
constexpr size_t kQuotedBytes = 400;

std::string Clean(absl::string_view name) {
  return Printable(absl::StripAsciiWhitespace(name).substr(0, kMaxNameBytes));
}

std::string NotANumber(const Metric& metric, absl::string_view number) {
  return absl::StrFormat("%s is %s, which is not a finite number",
                         Clean(metric.name), Quote(number, 60));
}

}  // namespace

void Report::Overflow(absl::string_view limit) {
  if (std::exchange(full_, true)) return;
  rows_ = {{.failure = absl::StrCat("the output passes the limit of ", limit,
                                    " a launch; split the benchmark")}};
}

bool Report::Hold(size_t bytes) {
  // A container's node and a string's own fields.
  constexpr size_t kOverhead = 80;
  held_bytes_ += bytes + kOverhead;
  if (!full_ && held_bytes_ > kMaxHeldBytes)
    Overflow(FormatBytes(kMaxHeldBytes) + " of rows");
  return !full_;
}

Report::Row& Report::Find(absl::string_view name) {
  const bool crowded =
      std::max(series_.size(), rows_.size()) > judge::kMaxResults;
  if (!full_ && (crowded || values_ > kMaxValues)) {
    Overflow(absl::StrFormat("%d results, or of %d values,", judge::kMaxResults,
                             kMaxValues));
  }
  if (full_) return rows_.front();
  const auto [entry, fresh] = index_.emplace(Clean(name), rows_.size());
  if (fresh) rows_.push_back({entry->first});
  return rows_[entry->second];
}

Report::Series& Report::FindSeries(Row& row, const Metric& metric) {
  std::string name = Clean(metric.name);
  if (name.empty()) name = "value";
  const auto [entry, fresh] =
      series_.try_emplace({&row - rows_.data(), name}, row.series.size());
  if (!fresh) return row.series[entry->second];
  return row.series.emplace_back(
      Series{{name, stats::NormalUnit(Clean(metric.unit)), metric.better,
              metric.on_request}});
}

void Report::Add(absl::string_view row, const Metric& metric,
                 absl::string_view number, absl::string_view source) {
  constexpr size_t kLongestNumber = 400;
  const absl::StatusOr<double> value =
      ParseNumber(absl::StripAsciiWhitespace(number).substr(0, kLongestNumber));
  if (value.ok() && number.size() < kLongestNumber) {
    Add(row, metric, *value);
  } else {
    Fail(row, NotANumber(metric, number), source);
  }
}

void Report::Add(absl::string_view row, const Metric& metric, double value) {
  Row& found = Find(row);
  if (found.failure) return;
  Series& series = FindSeries(found, metric);
  const std::string& name = series.metric.name;
  const std::string unit = stats::NormalUnit(Clean(metric.unit));
  const absl::StatusOr<double> converted =
      stats::ConvertUnit(value, unit, series.metric.unit);
  if (!converted.ok()) {
    found.failure =
        absl::StrCat(name, " is given twice: ", converted.status().message());
  } else if (!std::isfinite(*converted)) {
    found.failure = absl::StrCat(name, " is too large to be a finite number");
  } else if (metric.better != series.metric.better) {
    found.failure = absl::StrCat(name,
                                 " is given twice, with two directions; give "
                                 "each result a name of its own");
  } else {
    ++values_;
    series.values.push_back(*converted);
  }
}

void Report::AddCounter(absl::string_view row, const Metric& metric,
                        absl::string_view number) {
  if (const absl::StatusOr<double> value = ParseNumber(number); value.ok()) {
    Add(row, metric, *value);
  } else if (Row& found = Find(row); !found.failure) {
    FindSeries(found, metric).flaw = NotANumber(metric, number);
  }
}

void Report::Fail(absl::string_view row, absl::string_view problem,
                  absl::string_view source) {
  Row& found = Find(row);
  if (!found.failure)
    found.failure =
        absl::StrCat(Clean(problem), ": ",
                     Quote(absl::StripAsciiWhitespace(source), kQuotedBytes));
}

void Report::Skip(absl::string_view row, absl::string_view reason) {
  Row& found = Find(row);
  if (!found.skip) found.skip = Clean(reason);
}

void Report::SetBuildType(absl::string_view type) {
  constexpr size_t kLongest = 60;
  if (!type.empty())
    build_type_ = absl::AsciiStrToLower(Clean(type.substr(0, kLongest)));
}

std::string RowNamer::Next(const std::string& name) {
  std::string chosen = name;
  if (!report_.Hold(name.size())) return chosen;
  // Skip a number that is taken, as a test's own name may end in " #2".
  for (int uses = ++uses_[name]; uses > 1; uses = ++uses_[name]) {
    chosen = absl::StrCat(name, " #", uses);
    if (uses_.emplace(chosen, 1).second) break;
  }
  return chosen;
}

std::string RowNamer::Of(const std::string& name, const std::string& identity) {
  if (report_.full()) return name;
  const auto [entry, fresh] = given_.try_emplace({name, identity});
  if (fresh && report_.Hold(2 * name.size() + identity.size()))
    entry->second = Next(name);
  return entry->second;
}

const Parser* FindParser(absl::string_view name) {
  for (const Parser* parser : kParsers) {
    if (name == parser->name) return parser;
  }
  return nullptr;
}

std::vector<std::string> ParserNames() {
  std::vector<std::string> names;
  for (const Parser* parser : kParsers) names.emplace_back(parser->name);
  return names;
}

absl::Status CheckParser(absl::string_view parser) {
  if (FindParser(parser) != nullptr) return absl::OkStatus();
  const std::vector<std::string> names = ParserNames();
  const std::optional<std::string> nearest =
      Nearest(absl::AsciiStrToLower(parser), names);
  return absl::InvalidArgumentError(absl::StrCat(
      "there is no parser ", Quote(parser), "; ",
      nearest ? absl::StrCat("did you mean ", Quote(*nearest), "? The") : "the",
      " parsers are ", absl::StrJoin(names, ", ")));
}

}  // namespace samerig::parsers
