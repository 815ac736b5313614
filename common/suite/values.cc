#include "common/suite/values.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>
#include <re2/re2.h>

#include <cmath>

#include "common/base/file.h"
#include "common/base/quantity.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/labels/labels.h"
#include "common/parsers/pattern.h"
#include "common/suite/limits.h"

namespace samerig::suite {

namespace {

absl::StatusOr<double> ParseFraction(absl::string_view text, const char* what,
                                     const char* examples) {
  absl::string_view digits = absl::StripAsciiWhitespace(text);
  const bool percent = absl::ConsumeSuffix(&digits, "%");
  const absl::StatusOr<double> number =
      ParseNumber(absl::StripAsciiWhitespace(digits));
  if (!number.ok() || *number < 0) {
    return absl::InvalidArgumentError(
        absl::StrFormat("%s is not %s; write %s", Quote(text), what, examples));
  }
  if (!percent && *number >= 1) {
    return absl::InvalidArgumentError(
        absl::StrFormat("%s as a fraction is %g%%; for a percentage write %g%%",
                        Quote(text), *number * 100, *number));
  }
  return percent ? *number / 100 : *number;
}

}  // namespace

absl::StatusOr<double> ParseMargin(absl::string_view text) {
  return ParseFraction(text, "a margin", "a percentage such as 2% or 0.5%");
}

absl::StatusOr<double> ParseRequire(absl::string_view text) {
  ASSIGN_OR_RETURN(
      const double require,
      ParseFraction(text, "a slowdown", "a percentage such as 10%"));
  if (require > 0) return require;
  return absl::InvalidArgumentError(
      "no number of launches rules out a slowdown of 0; write a percentage "
      "above the margin, such as 10%");
}

absl::StatusOr<double> ParseTolerance(absl::string_view text) {
  return ParseFraction(text, "a tolerance", "a fraction such as 1e-6, or 0.1%");
}

absl::StatusOr<double> ParseSeconds(absl::string_view text) {
  ASSIGN_OR_RETURN(const absl::Duration duration, ParseDuration(text));
  if (duration <= absl::ZeroDuration()) {
    return absl::InvalidArgumentError(absl::StrCat(
        Quote(text), " leaves no time; write a duration such as 90s or 10m"));
  }
  return absl::ToDoubleSeconds(duration);
}

absl::Status CheckEnvName(absl::string_view name) {
  if (!name.empty() && name.find_first_of("= \t\n") == name.npos)
    return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      Quote(name),
      " is not a variable's name; it needs a word with no `=` or space"));
}

absl::Status Workload::Add(const Node& node, size_t more) {
  bytes += more;
  if (bytes <= kMaxExpandedBytes) return absl::OkStatus();
  return node.Error(
      absl::StrFormat("the batch expands past the limit of %s; shorten the "
                      "matrix, or move long text to a file under `files`",
                      FormatBytes(kMaxExpandedBytes)));
}

bool ValueReader::Check(const absl::Status& status) {
  status_.Update(status);
  return status_.ok();
}

bool ValueReader::Check(const Node& node, absl::string_view key,
                        const absl::Status& status) {
  if (!status.ok()) Fail(node, key, status.message());
  return status_.ok();
}

void ValueReader::Fail(const Node& node, absl::string_view key,
                       absl::string_view message) {
  if (status_.ok())
    status_ = node.Error(absl::StrCat(Printable(key), ": ", message));
}

std::string ValueReader::Fill(const Node& node, absl::string_view key,
                              const std::string& text,
                              const Variables& variables) {
  size_t added = 0;
  for (const std::string& name : VariablesIn(text)) {
    if (const auto found = variables.find(name); found != variables.end())
      added += found->second.size();
  }
  if (added > 0 && text.size() + added > yaml::kMaxTextBytes) {
    Fail(node, key,
         absl::StrFormat(
             "filled in, this is longer than the limit of %s; shorten it",
             FormatBytes(yaml::kMaxTextBytes)));
  }
  return Check(workload_.Add(node, added)) ? Substitute(text, variables) : "";
}

// A mistyped `${size.m}`, or a `${size}` whose value is a map, would reach the
// shell as one of its own variables, so it must be caught here.
void ValueReader::CheckMatrixUse(const Node& node, absl::string_view key) {
  for (const std::string& name : VariablesIn(node.text)) {
    if (matrix_.contains(name)) continue;
    const std::string axis = name.substr(0, name.find('.'));
    std::vector<std::string> known;
    if (matrix_.contains(axis)) known.push_back(axis);
    for (auto next = matrix_.lower_bound(axis + ".");
         next != matrix_.end() && absl::StartsWith(next->first, axis + ".");
         ++next) {
      known.push_back(next->first);
    }
    if (known.empty()) continue;
    Fail(node, key,
         absl::StrFormat("a value of the matrix's `%s` has no ${%s}; %s", axis,
                         name, Suggest(name, known)));
    return;
  }
}

std::string ValueReader::Text(const Node& node, absl::string_view key) {
  constexpr size_t kBytesPerValue = 8;
  if (!status_.ok() || !Check(node.Expect(Node::Kind::kText, Printable(key))) ||
      !Check(workload_.Add(node, node.text.size() + kBytesPerValue))) {
    return "";
  }
  if (!absl::StrContains(node.text, "${")) return node.text;
  CheckMatrixUse(node, key);
  return Fill(node, key, Fill(node, key, node.text, matrix_), defined_);
}

std::string ValueReader::Name(const Node& node, absl::string_view key) {
  std::string name(absl::StripAsciiWhitespace(Text(node, key)));
  if (name.empty() || name.size() > kMaxNameBytes || Printable(name) != name) {
    Fail(node, key,
         absl::StrFormat(
             "%s must be 1 to %d bytes on one line, with no control character",
             Quote(name, 60), kMaxNameBytes));
  }
  return name;
}

std::vector<std::string> ValueReader::Texts(const Node& node,
                                            absl::string_view key) {
  std::vector<std::string> texts;
  for (const Node* item : node.OneOrMany()) texts.push_back(Text(*item, key));
  return texts;
}

size_t ValueReader::Choice(const Node& node, absl::string_view key,
                           std::span<const std::string> words) {
  const std::string text = Text(node, key);
  for (size_t i = 0; i < words.size(); ++i) {
    if (absl::EqualsIgnoreCase(text, words[i])) return i;
  }
  Fail(node, key,
       absl::StrCat(Quote(text), " is not known; choose from ",
                    absl::StrJoin(words, ", ")));
  return 0;
}

bool ValueReader::Flag(const Node& node, absl::string_view key) {
  static const std::string kWords[] = {"false", "true", "no", "yes"};
  return Choice(node, key, kWords) % 2 == 1;
}

int ValueReader::Whole(const Node& node, absl::string_view key, int least,
                       int most) {
  const std::string text = Text(node, key);
  const absl::StatusOr<double> number = ParseNumber(text);
  if (number.ok() && *number >= least && *number <= most &&
      *number == std::floor(*number))
    return static_cast<int>(*number);
  Fail(node, key,
       absl::StrFormat("%s must be a whole number from %d to %d", Quote(text),
                       least, most));
  return least;
}

double ValueReader::Amount(const Node& node, absl::string_view key) {
  const std::string text = Text(node, key);
  const absl::StatusOr<double> number = ParseNumber(text);
  if (number.ok() && *number >= 0) return *number;
  Fail(
      node, key,
      absl::StrCat(Quote(text),
                   " must be a plain number, 0 or more, in the metric's unit"));
  return 0;
}

std::string ValueReader::Pattern(const Node& node, absl::string_view key) {
  std::string text = Text(node, key);
  if (!status_.ok() || workload_.patterns.contains(text)) return text;
  const auto pattern = parsers::CompilePattern(text);
  constexpr size_t kBytesPerInstruction = 8;
  if (!Check(node, key, pattern.status()) ||
      !Check(workload_.Add(node,
                           (*pattern)->ProgramSize() * kBytesPerInstruction)))
    return text;
  std::vector<std::string>& groups = workload_.patterns[text];
  groups.resize((*pattern)->NumberOfCapturingGroups());
  for (const auto& [name, index] : (*pattern)->NamedCapturingGroups())
    groups[index - 1] = name;
  return text;
}

std::vector<std::string> ValueReader::GroupsOf(const std::string& pattern) {
  const auto found = workload_.patterns.find(pattern);
  return found == workload_.patterns.end() ? std::vector<std::string>()
                                           : found->second;
}

void ValueReader::CheckInside(const Node& node, absl::string_view key,
                              const std::string& path,
                              const std::string& from) {
  const Path whole = (Path(from) / path).lexically_normal();
  if (!path.empty() && whole.is_relative() && *whole.begin() != "..") return;
  Fail(node, key,
       absl::StrCat(
           Quote(path),
           " is not inside the build; give a relative path that stays in it"));
}

std::span<const Node::Entry> ValueReader::Entries(const Node& node,
                                                  absl::string_view key) {
  if (!Check(node.Expect(Node::Kind::kMap, key))) return {};
  return node.entries;
}

void ValueReader::MergeEnv(const Node& node,
                           std::map<std::string, std::string>& env) {
  for (const auto& [key, value] : Entries(node, "env")) {
    const std::string name = Text(*key, "env");
    Check(*key, "env", CheckEnvName(name));
    env[name] = Text(*value, name);
  }
}

void ValueReader::MergeNeeds(const Node& node,
                             std::map<std::string, v1::Need>& needs) {
  for (const auto& [key, value] : Entries(node, "needs")) {
    v1::Need need;
    need.set_key(Text(*key, "needs"));
    for (const std::string& wanted : Texts(*value, need.key()))
      need.add_any_of(wanted);
    Check(*key, "needs", labels::Validate(need));
    needs[need.key()] = need;
  }
}

}  // namespace samerig::suite
