#include "common/parsers/regex_metric.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <optional>

#include "common/base/quantity.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/parsers/lines.h"
#include "common/parsers/pattern.h"
#include "common/stats/units.h"

namespace samerig::parsers {
namespace {

constexpr size_t kLongestCapture = 400;

struct Match {
  absl::string_view text;
  size_t offset = 0;
  // Within `text`.
  absl::string_view value;
  absl::string_view unit;

  std::string QuotedLine() const {
    return Quote(
        LineAt(text, value.empty() ? offset : value.data() - text.data()), 400);
  }
};

// Whether the number goes on past either end of what was captured. A regex that
// has `,`, `:` or `-` right beside a group takes it for a separator.
bool IsPartOfNumber(const Match& match, absl::string_view regex) {
  static const LinePattern goes_on(
      R"(^(?:\d|[._']\d|\.?[eE][-+]?\d|[xX][[:xdigit:]]))");
  static const LinePattern began(
      R"((?:\d|(?:^|[^.[:alpha:]])\.|\d'|\d\.?[eE][-+]?|\xe2\x88\x92)$)");
  static const LinePattern comma_after(R"(^,\d)");
  static const LinePattern comma_before(R"((?:^|[^[:alpha:]\d])\d+,$)");
  static const LinePattern colon_after(R"(^:\d)");
  static const LinePattern minus_before(R"((?:^|[^-[:alnum:]])-$)");
  constexpr size_t kContext = 24;
  const size_t start = match.value.data() - match.text.data();
  const absl::string_view before = match.text.substr(
      start - std::min(start, kContext), std::min(start, kContext));
  const absl::string_view after =
      match.text.substr(start + match.value.size(), kContext);
  const auto has = [&](absl::string_view piece) {
    return absl::StrContains(regex, piece);
  };
  const bool columns = has("),") || has(",(") || has("[^,");
  return goes_on.Find(after) || began.Find(before) ||
         (!columns && (comma_after.Find(after) || comma_before.Find(before))) ||
         (!has("):") && colon_after.Find(after)) ||
         (!has("-(") && minus_before.Find(before));
}

// The first `limit` matches, of which the last two are kept.
std::vector<Match> FindMatches(const RE2& pattern,
                               std::span<const absl::string_view> texts,
                               size_t limit) {
  const auto& named = pattern.NamedCapturingGroups();
  const int unit = named.contains("unit") ? named.at("unit") : 0;
  const int value = named.contains("value") ? named.at("value")
                    : unit == 1             ? 2
                                            : 1;
  std::vector<re2::StringPiece> groups(std::max(unit, value) + 1);
  std::vector<Match> matches;
  for (absl::string_view text : texts) {
    text = WithoutMark(text);
    for (size_t from = 0;
         limit > 0 && from < text.size() &&
         pattern.Match(Piece(text), from, text.size(), RE2::UNANCHORED,
                       groups.data(), static_cast<int>(groups.size()));) {
      const size_t offset = groups[0].data() - text.data();
      from = offset + std::max<size_t>(1, groups[0].size());
      // A pattern such as `(.*)` also matches the nothing after each line.
      if (groups[0].empty()) continue;
      if (matches.size() == 2) matches.erase(matches.begin());
      matches.push_back({text, offset,
                         absl::StripAsciiWhitespace(View(groups[value])),
                         unit == 0 ? "" : View(groups[unit])});
      --limit;
    }
  }
  return matches;
}

absl::Status NoMatch(const v1::MetricSpec& metric,
                     std::span<const absl::string_view> texts) {
  std::string ending = "there was no output";
  for (const absl::string_view text : texts) {
    if (LastLine(text).empty()) continue;
    ending = "the output ends with " + Quote(LastLine(text));
    break;
  }
  return absl::NotFoundError(absl::StrCat("nothing matches its regex ",
                                          Quote(metric.regex()), "; ", ending));
}

}  // namespace

absl::StatusOr<Measure> FindMeasure(const v1::MetricSpec& metric,
                                    std::span<const absl::string_view> texts) {
  ASSIGN_OR_RETURN(const std::unique_ptr<RE2> pattern,
                   CompileOutputPattern(metric.regex()));
  const bool only = metric.match() == v1::MetricSpec::MATCH_UNSPECIFIED;
  const std::vector<Match> matches =
      FindMatches(*pattern, texts,
                  only                                            ? 2
                  : metric.match() == v1::MetricSpec::MATCH_FIRST ? 1
                                                                  : SIZE_MAX);
  if (matches.empty()) return NoMatch(metric, texts);
  if (only && matches.size() > 1) {
    return absl::InvalidArgumentError(
        absl::StrFormat("its regex matches more than once, in %s and in %s; "
                        "narrow it, or set `match: first` or `match: last`",
                        matches[0].QuotedLine(), matches[1].QuotedLine()));
  }
  const Match& match = matches.back();
  const absl::StatusOr<double> value =
      ParseNumber(match.value.substr(0, kLongestCapture));
  if (!value.ok() || match.value.size() > kLongestCapture) {
    return absl::InvalidArgumentError(
        absl::StrFormat("%s is not a finite number such as 1234.5, in %s",
                        Quote(match.value, 60), match.QuotedLine()));
  }
  if (IsPartOfNumber(match, metric.regex())) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "its regex captures %s, which is only part of a number, in %s; capture "
        "all of it, as (\\S+) does, and print it with no separators",
        Quote(match.value, 60), match.QuotedLine()));
  }
  return Measure{*value, stats::NormalUnit(
                             Printable(match.unit.substr(0, kLongestCapture)))};
}

}  // namespace samerig::parsers
