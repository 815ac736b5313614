#include "common/suite/catalog.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/suite/matrix.h"

namespace samerig::suite {
namespace {

// Results are known by their labels, so two benchmarks may share a name or a
// label only if no target runs both.
class NameRegister {
 public:
  absl::Status Add(const Benchmark& benchmark,
                   const std::vector<std::string>& targets) {
    const v1::JobSpec& spec = benchmark.spec;
    Claim claim{benchmark.node, benchmark.target_filter.only.empty()};
    for (const std::string& target :
         claim.everywhere ? std::vector<std::string>() : targets) {
      if (benchmark.target_filter.WhyNot(target).empty())
        claim.targets.push_back(target);
    }
    RETURN_IF_ERROR(Take(names_[spec.name()], claim, "name", spec.name()));
    const std::string& label =
        spec.label().empty() ? spec.name() : spec.label();
    if (!VariablesIn(label).empty()) return absl::OkStatus();
    return Take(labels_[label], claim, "label", label);
  }

 private:
  struct Claim {
    const Node* node;
    bool everywhere = false;
    std::vector<std::string> targets;
  };

  static absl::Status Take(std::vector<Claim>& earlier, const Claim& claim,
                           const char* what, const std::string& text) {
    for (const Claim& other : earlier) {
      if (!claim.everywhere && !other.everywhere &&
          std::ranges::find_first_of(claim.targets, other.targets) ==
              claim.targets.end())
        continue;
      if (other.node == claim.node) {
        return claim.node->Error(absl::StrFormat(
            "duplicate %s %s, from several rows of the matrix; put each matrix "
            "name in the %s, as in gemm/${size}",
            what, Quote(text), what));
      }
      if (other.node->file != claim.node->file &&
          other.node->Where() == claim.node->Where()) {
        return claim.node->Error(
            "two of the batch's suites bring in this file; name only one of "
            "them");
      }
      return claim.node->Error(absl::StrFormat(
          "duplicate benchmark %s %s, first given at %s; rename one", what,
          Quote(text), other.node->Where()));
    }
    if (claim.everywhere || !claim.targets.empty()) earlier.push_back(claim);
    return absl::OkStatus();
  }

  std::map<std::string, std::vector<Claim>> names_;
  std::map<std::string, std::vector<Claim>> labels_;
};

// Applies the preset of the given name. If several files define it, the one
// nearest to the benchmark wins.
class PresetFilter {
 public:
  explicit PresetFilter(std::string name) : name_(std::move(name)) {}

  bool Chooses(const Definition& definition, const v1::JobSpec& spec) {
    if (name_.empty()) return true;
    for (const SuiteFile* file : std::views::reverse(definition.scope)) {
      for (const Preset& preset : file->presets) {
        if (absl::EqualsIgnoreCase(preset.name, name_))
          return Meets(preset, spec);
      }
    }
    return false;
  }

 private:
  bool Meets(const Preset& preset, const v1::JobSpec& spec) {
    std::unique_ptr<RE2>& filter = filters_[&preset];
    if (filter == nullptr) filter = *parsers::CompilePattern(preset.filter);
    return RE2::PartialMatch(spec.name(), *filter) &&
           (preset.groups.empty() ||
            std::ranges::find(preset.groups, spec.group()) !=
                preset.groups.end()) &&
           (preset.tags.empty() ||
            std::ranges::find_first_of(preset.tags, spec.tags()) !=
                preset.tags.end());
  }

  std::string name_;
  std::map<const Preset*, std::unique_ptr<RE2>> filters_;
};

absl::Status CheckPreset(const std::vector<Suite>& suites,
                         const std::string& name) {
  if (name.empty()) return absl::OkStatus();
  std::set<std::string> known;
  for (const Suite& suite : suites) {
    for (const auto& file : suite.sources) {
      for (const Preset& preset : file->presets) {
        if (absl::EqualsIgnoreCase(preset.name, name)) return absl::OkStatus();
        known.insert(preset.name);
      }
    }
  }
  return absl::InvalidArgumentError(
      absl::StrCat("--preset: there is no preset ", Quote(name), "; ",
                   Suggest(name, std::vector(known.begin(), known.end()))));
}

absl::Status NoneChosen(const Selection& selection, size_t total) {
  const std::string preset =
      selection.preset.empty() ? "" : "--preset " + Quote(selection.preset);
  const std::string filter =
      selection.filter.empty() ? "" : "--filter " + Quote(selection.filter);
  return absl::InvalidArgumentError(absl::StrFormat(
      "%s%s%s matches no benchmark of the %d; `samerig check SUITE --list` "
      "prints their names",
      preset, preset.empty() || filter.empty() ? "" : " with ", filter, total));
}

}  // namespace

absl::StatusOr<std::vector<std::vector<Benchmark>>> ChooseBenchmarks(
    const std::vector<Suite>& suites, const Selection& selection,
    const CheckedSelection& choices, Workload& workload) {
  size_t total = 0;
  for (const Suite& suite : suites) {
    ASSIGN_OR_RETURN(total, CountBenchmarks(suite, total));
  }
  RETURN_IF_ERROR(CheckPreset(suites, selection.preset));
  PresetFilter preset(selection.preset);
  NameRegister names;
  std::vector<std::vector<Benchmark>> chosen;
  bool any = false;
  for (const Suite& suite : suites) {
    const std::vector<std::string> targets = suite.TargetNames();
    const Variables fallbacks = suite.Fallbacks(selection.inputs);
    chosen.emplace_back();
    for (const Definition& definition : suite.definitions) {
      ASSIGN_OR_RETURN(std::vector<Benchmark> benchmarks,
                       ExpandMatrix(definition, targets, fallbacks, workload));
      for (Benchmark& benchmark : benchmarks) {
        RETURN_IF_ERROR(names.Add(benchmark, targets));
        if (!preset.Chooses(definition, benchmark.spec)) continue;
        if (choices.filter != nullptr &&
            !RE2::PartialMatch(benchmark.spec.name(), *choices.filter))
          continue;
        chosen.back().push_back(std::move(benchmark));
        any = true;
      }
    }
  }
  if (!any) return NoneChosen(selection, total);
  return chosen;
}

}  // namespace samerig::suite
