#include "common/parsers/regex_metric.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

#include "common/base/digest.h"
#include "common/base/quantity.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/parsers/lines.h"
#include "common/parsers/pattern.h"
#include "common/stats/units.h"

namespace samerig::parsers {
namespace {

constexpr size_t kLongestCapture = 400;
constexpr size_t kMaxMatches = 500000;
// These limits are small because answers are stored with every launch.
constexpr size_t kMaxTextAnswers = 100;
constexpr size_t kMaxNumberAnswers = 1000;
constexpr size_t kLongestAnswer = 128;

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

// Visits each match until `visit` returns false. The value is the group named
// `value`, else the first that is not `unit`, else the whole match.
void ForEachMatch(const RE2& pattern, std::span<const absl::string_view> texts,
                  absl::FunctionRef<bool(const Match&)> visit) {
  const auto& named = pattern.NamedCapturingGroups();
  const int unit = named.contains("unit") ? named.at("unit") : 0;
  const int value =
      named.contains("value")
          ? named.at("value")
          : std::min(unit == 1 ? 2 : 1, pattern.NumberOfCapturingGroups());
  std::vector<re2::StringPiece> groups(std::max(unit, value) + 1);
  for (absl::string_view text : texts) {
    text = StripByteOrderMark(text);
    for (size_t from = 0;
         from < text.size() &&
         pattern.Match(Piece(text), from, text.size(), RE2::UNANCHORED,
                       groups.data(), static_cast<int>(groups.size()));) {
      const size_t offset = groups[0].data() - text.data();
      from = offset + std::max<size_t>(1, groups[0].size());
      // A pattern such as `(.*)` also matches the empty string after each line.
      if (groups[0].empty()) continue;
      if (!visit({text, offset, absl::StripAsciiWhitespace(View(groups[value])),
                  unit == 0 ? "" : View(groups[unit])}))
        return;
    }
  }
}

// If `text` has the mark that `perf stat` prints in place of a count, returns a
// clause about it for an error message.
std::string Uncounted(absl::string_view text) {
  static const LinePattern mark("(<not (?:supported|counted)>)");
  absl::string_view found;
  if (!mark.Find(text, {&found})) return "";
  return absl::StrCat("; this machine cannot count ",
                      Quote(absl::StripAsciiWhitespace(
                          LineAt(text, found.data() - text.data()))));
}

absl::Status NoMatch(const std::string& regex,
                     std::span<const absl::string_view> texts) {
  std::string ending;
  std::string uncounted;
  for (const absl::string_view text : texts) {
    if (ending.empty() && !LastLine(text).empty())
      ending = "the output ends with " + Quote(LastLine(text));
    if (uncounted.empty()) uncounted = Uncounted(text);
  }
  return absl::NotFoundError(
      absl::StrCat("nothing matches its regex ", Quote(regex), "; ",
                   ending.empty() ? "there was no output" : ending, uncounted));
}

absl::StatusOr<double> NumberIn(const Match& match, const std::string& regex) {
  const absl::StatusOr<double> value =
      ParseNumber(match.value.substr(0, kLongestCapture));
  if (!value.ok() || match.value.size() > kLongestCapture) {
    return absl::InvalidArgumentError(
        absl::StrFormat("%s is not a finite number such as 1234.5, in %s%s",
                        Quote(match.value, 60), match.QuotedLine(),
                        Uncounted(LineAt(match.text, match.offset))));
  }
  if (IsPartOfNumber(match, regex)) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "its regex captures %s, which is only part of a number, in %s; capture "
        "all of it, as (\\S+) does, and print it with no separators",
        Quote(match.value, 60), match.QuotedLine()));
  }
  return *value;
}

// 1 for "2", 0.01 for "1.50" and 100 for "1.2e3".
double LastDigit(absl::string_view number) {
  const size_t mark = std::min(number.find_first_of("eE"), number.size());
  const size_t point = number.find('.');
  double exponent = 0;
  if (!absl::SimpleAtod(absl::ClippedSubstr(number, mark + 1), &exponent))
    exponent = 0;
  if (point != number.npos) exponent -= static_cast<double>(mark - point - 1);
  return std::pow(10, std::clamp(exponent, -300.0, 300.0));
}

// Parses the matches, and converts each to the unit of the first.
absl::StatusOr<std::vector<MatchedNumber>> ReadMatches(
    const std::vector<Match>& matches, const std::string& regex) {
  std::vector<MatchedNumber> measures;
  for (const Match& match : matches) {
    const std::string unit =
        stats::NormalUnit(Printable(match.unit.substr(0, kLongestCapture)));
    MatchedNumber measure = {.unit =
                                 measures.empty() ? unit : measures[0].unit};
    ASSIGN_OR_RETURN(const double value, NumberIn(match, regex));
    ASSIGN_OR_RETURN(measure.value,
                     stats::ConvertUnit(value, unit, measure.unit));
    ASSIGN_OR_RETURN(
        measure.last_digit,
        stats::ConvertUnit(LastDigit(match.value), unit, measure.unit));
    measures.push_back(std::move(measure));
  }
  return measures;
}

MatchedNumber Combine(std::vector<MatchedNumber> measures,
                      v1::MetricSpec::Match how) {
  std::ranges::sort(measures, {}, &MatchedNumber::value);
  MatchedNumber result = {.unit = measures[0].unit};
  switch (how) {
    case v1::MetricSpec::MATCH_MAX:
      return measures.back();
    case v1::MetricSpec::MATCH_SUM:
      for (const MatchedNumber& measure : measures) {
        result.value += measure.value;
        result.last_digit += measure.last_digit;
      }
      return result;
    case v1::MetricSpec::MATCH_MEDIAN:
      for (const size_t middle :
           {(measures.size() - 1) / 2, measures.size() / 2}) {
        result.value += measures[middle].value / 2;
        result.last_digit += measures[middle].last_digit / 2;
      }
      return result;
    default:
      return measures.front();
  }
}

std::string ShortAnswer(absl::string_view text) {
  if (text.size() <= kLongestAnswer && Printable(text) == text)
    return std::string(text);
  return absl::StrCat(Printable(text.substr(0, kLongestAnswer / 2)),
                      " (digest ", Digest(text), ")");
}

}  // namespace

absl::StatusOr<MatchedNumber> FindMeasure(
    const v1::MetricSpec& metric, std::span<const absl::string_view> texts) {
  ASSIGN_OR_RETURN(const std::unique_ptr<RE2> pattern,
                   CompileOutputPattern(metric.regex()));
  const v1::MetricSpec::Match how = metric.match();
  const size_t most =
      how == v1::MetricSpec::MATCH_UNSPECIFIED ? 1 : kMaxMatches;
  std::vector<Match> matches;
  ForEachMatch(*pattern, texts, [&](const Match& match) {
    if (how == v1::MetricSpec::MATCH_LAST) matches.clear();
    matches.push_back(match);
    return how != v1::MetricSpec::MATCH_FIRST && matches.size() <= most;
  });
  if (matches.empty()) return NoMatch(metric.regex(), texts);
  if (matches.size() > kMaxMatches) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "its regex matches more than %d times; narrow it", kMaxMatches));
  }
  if (matches.size() > most) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "its regex matches more than once, in %s and in %s; narrow it, or set "
        "`match` to first, last, min, max, sum or median",
        matches[0].QuotedLine(), matches[1].QuotedLine()));
  }
  ASSIGN_OR_RETURN(std::vector<MatchedNumber> measures,
                   ReadMatches(matches, metric.regex()));
  return Combine(std::move(measures), how);
}

absl::StatusOr<std::vector<std::string>> FindAnswers(
    const v1::Answer& answer, std::span<const absl::string_view> texts) {
  ASSIGN_OR_RETURN(const std::unique_ptr<RE2> pattern,
                   CompileOutputPattern(answer.regex()));
  std::vector<std::string> answers;
  absl::Status status;
  Hasher rest;
  size_t more = 0;
  ForEachMatch(*pattern, texts, [&](const Match& match) {
    if (answer.has_tolerance()) {
      status = answers.size() < kMaxNumberAnswers
                   ? NumberIn(match, answer.regex()).status()
                   : absl::InvalidArgumentError(absl::StrFormat(
                         "its regex matches more than %d numbers; narrow it, "
                         "or print a checksum",
                         kMaxNumberAnswers));
      if (status.ok()) answers.emplace_back(match.value);
    } else if (answers.size() < kMaxTextAnswers) {
      answers.push_back(ShortAnswer(match.value));
    } else {
      rest.Add(absl::StrCat(match.value.size(), " ", match.value));
      ++more;
    }
    return status.ok();
  });
  RETURN_IF_ERROR(status);
  if (answers.empty()) return NoMatch(answer.regex(), texts);
  if (more > 0)
    answers.push_back(absl::StrCat(more, " more (digest ", rest.Finish(), ")"));
  return answers;
}

}  // namespace samerig::parsers
