#include "common/suite/selection.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

#include <set>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/judge/planning.h"
#include "common/labels/labels.h"

namespace samerig::suite {
namespace {

// "gpu.vendor=intel,gpu.memory>=16GiB,gpu.model=*A100*,*H100*": a piece with no
// key is one more value for the key before it.
absl::StatusOr<std::vector<v1::Need>> ParseNeeds(absl::string_view text) {
  std::vector<v1::Need> needs;
  for (absl::string_view piece : absl::StrSplit(text, ',')) {
    if (const size_t sign = piece.find_first_of("=<>!"); sign != piece.npos) {
      needs.emplace_back().set_key(
          std::string(absl::StripAsciiWhitespace(piece.substr(0, sign))));
      piece.remove_prefix(piece[sign] == '=' ? sign + 1 : sign);
    } else if (needs.empty()) {
      return absl::InvalidArgumentError(
          "it must be KEY=VALUE, as in gpu.vendor=intel");
    }
    for (const absl::string_view value : absl::StrSplit(piece, '|')) {
      needs.back().add_any_of(std::string(absl::StripAsciiWhitespace(value)));
    }
  }
  for (const v1::Need& need : needs) RETURN_IF_ERROR(labels::Validate(need));
  return needs;
}

template <typename T>
absl::StatusOr<T> ForFlag(const char* flag, absl::string_view typed,
                          absl::StatusOr<T> value) {
  if (ValidUtf8(typed) != typed)
    return absl::InvalidArgumentError(
        absl::StrCat(flag, " ", Quote(typed), " is not UTF-8 text"));
  if (value.ok()) return value;
  return absl::InvalidArgumentError(
      absl::StrCat(flag, " ", Quote(typed), ": ", value.status().message()));
}

// A narrowed target keeps its name, and so its history, unless the batch has it
// more than once.
absl::StatusOr<std::vector<WantedTarget>> ReadTargets(
    const Selection& selection) {
  std::vector<WantedTarget> targets;
  std::set<std::string> seen;
  std::map<std::string, int> uses;
  for (const std::string& typed : selection.targets) {
    if (!seen.insert(typed).second) continue;
    const size_t colon = typed.find(':');
    WantedTarget& target =
        targets.emplace_back(WantedTarget{typed, typed.substr(0, colon)});
    if (target.narrows.empty())
      return absl::InvalidArgumentError(
          "--target needs a target's name; to make one on the spot, use --on "
          "KEY=VALUE");
    if (colon != typed.npos) {
      ASSIGN_OR_RETURN(
          target.needs,
          ForFlag("--target", typed, ParseNeeds(typed.substr(colon + 1))));
    }
    ++uses[target.narrows];
  }
  for (WantedTarget& target : targets) {
    if (uses[target.narrows] == 1) target.name = target.narrows;
  }
  for (const std::string& typed : selection.on) {
    if (!seen.insert(typed).second) continue;
    ASSIGN_OR_RETURN(std::vector<v1::Need> needs,
                     ForFlag("--on", typed, ParseNeeds(typed)));
    targets.push_back({typed, "", std::move(needs)});
  }
  return targets;
}

absl::StatusOr<std::pair<std::string, std::string>> ParseVariable(
    const std::string& typed) {
  const size_t sign = typed.find('=');
  if (sign == typed.npos)
    return absl::InvalidArgumentError("it must be KEY=VALUE");
  RETURN_IF_ERROR(CheckEnvName(typed.substr(0, sign)));
  return std::pair(typed.substr(0, sign), typed.substr(sign + 1));
}

absl::StatusOr<std::unique_ptr<RE2>> ReadPattern(const char* flag,
                                                 const std::string& typed) {
  if (typed.empty()) return nullptr;
  return ForFlag(flag, typed, parsers::CompilePattern(typed));
}

}  // namespace

absl::StatusOr<CheckedSelection> CheckedSelection::Read(
    const Selection& selection) {
  CheckedSelection choices;
  ASSIGN_OR_RETURN(choices.targets, ReadTargets(selection));
  ASSIGN_OR_RETURN(choices.filter, ReadPattern("--filter", selection.filter));
  ASSIGN_OR_RETURN(choices.allow_failure,
                   ReadPattern("--allow-failure", selection.allow_failure));
  RETURN_IF_ERROR(ReadPattern("--gate", selection.gate).status());
  choices.gate = selection.gate;
  for (const std::string& typed : selection.env) {
    ASSIGN_OR_RETURN(const auto variable,
                     ForFlag("--env", typed, ParseVariable(typed)));
    choices.env[variable.first] = variable.second;
  }
  for (const std::string& name : selection.inputs)
    RETURN_IF_ERROR(Annotate(CheckVariableName(name), "--with"));
  if (!selection.margin.empty()) {
    ASSIGN_OR_RETURN(choices.margin, ForFlag("--margin", selection.margin,
                                             ParseMargin(selection.margin)));
  }
  if (!selection.require.empty()) {
    ASSIGN_OR_RETURN(choices.require, ForFlag("--require", selection.require,
                                              ParseRequire(selection.require)));
  }
  ASSIGN_OR_RETURN(
      choices.prepare,
      ForFlag<std::string>("--prepare", selection.prepare, selection.prepare));
  if (!selection.budget.empty()) {
    ASSIGN_OR_RETURN(
        choices.budget_seconds,
        ForFlag("--budget", selection.budget, ParseSeconds(selection.budget)));
  }
  if (const auto blocks = selection.max_blocks) {
    if (*blocks < judge::kMinBlocks || *blocks > judge::kMaxBlocks) {
      return absl::InvalidArgumentError(
          absl::StrFormat("--max-blocks %d must be from %d to %d", *blocks,
                          judge::kMinBlocks, judge::kMaxBlocks));
    }
    choices.max_blocks = static_cast<int>(*blocks);
  }
  return choices;
}

void CheckedSelection::Apply(v1::JobSpec& spec) const {
  for (const auto& [name, value] : env) (*spec.mutable_env())[name] = value;
  spec.set_gate_labels(gate);
  if (max_blocks) spec.set_max_blocks(*max_blocks);
  if (margin) {
    spec.set_margin(*margin);
    for (v1::MetricSpec& metric : *spec.mutable_metrics())
      metric.clear_margin();
  }
  if (require) spec.set_require(*require);
  if (spec.allow_failure().empty() && AllowsFailure(spec))
    spec.set_allow_failure("allowed by --allow-failure");
}

bool CheckedSelection::AllowsFailure(const v1::JobSpec& spec) const {
  return allow_failure != nullptr &&
         (RE2::PartialMatch(spec.name(), *allow_failure) ||
          (!spec.label().empty() &&
           RE2::PartialMatch(spec.label(), *allow_failure)));
}

}  // namespace samerig::suite
