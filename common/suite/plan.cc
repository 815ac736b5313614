#include "common/suite/plan.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <set>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/suite/catalog.h"
#include "common/suite/limits.h"

namespace samerig::suite {
namespace {

// Every `${name}` that is still in the job, for the agent or the shell to fill
// in. Searching the serialised bytes covers all the fields at once.
std::set<std::string> VariablesOf(const v1::JobSpec& spec) {
  std::vector<std::string> names = VariablesIn(spec.SerializeAsString());
  return {names.begin(), names.end()};
}

// The suite's defaults give way to the target, and the target's environment to
// the benchmark's. A target's needs always hold.
void Place(const Benchmark& benchmark, const Target& target,
           const WantedTarget& wanted, v1::JobSpec& spec) {
  spec.set_target(wanted.name);
  for (const auto* env :
       {&benchmark.defaults.env, &target.env, &benchmark.own.env}) {
    for (const auto& [name, value] : *env) (*spec.mutable_env())[name] = value;
  }
  for (const auto& [key, need] : benchmark.defaults.needs) {
    if (!target.needs.contains(key) && !benchmark.own.needs.contains(key))
      *spec.add_needs() = need;
  }
  for (const auto* needs : {&target.needs, &benchmark.own.needs}) {
    for (const auto& [key, need] : *needs) *spec.add_needs() = need;
  }
  spec.mutable_needs()->Add(wanted.needs.begin(), wanted.needs.end());
}

class Planner {
 public:
  Planner(const std::vector<Suite>& suites, const Selection& selection,
          const CheckedSelection& choices, Workload& workload)
      : suites_(suites),
        selection_(selection),
        choices_(choices),
        workload_(workload) {}

  absl::StatusOr<Plan> Run() {
    ASSIGN_OR_RETURN(const auto chosen, ChooseBenchmarks(suites_, selection_,
                                                         choices_, workload_));
    RETURN_IF_ERROR(CheckTargetsExist());
    for (const WantedTarget& wanted : choices_.targets)
      plan_.targets.push_back(wanted.name);
    for (size_t i = 0; i < suites_.size(); ++i) {
      plan_.suites.push_back(suites_[i].name);
      plan_.files.push_back(suites_[i].files);
      for (const Benchmark& benchmark : chosen[i]) Note(benchmark);
      const std::vector<WantedTarget> targets = TargetsOf(suites_[i]);
      if (targets.empty()) {
        return absl::InvalidArgumentError(
            absl::StrCat("every target of suite ", Quote(suites_[i].name),
                         " has `default: false`; name one with --target"));
      }
      for (const WantedTarget& wanted : targets)
        RETURN_IF_ERROR(AddJobs(i, chosen[i], wanted));
    }
    RETURN_IF_ERROR(AssignInputs());
    plan_.budget_seconds = choices_.budget_seconds;
    WarnOfUnusedAllowFailure();
    return std::move(plan_);
  }

 private:
  static const Target* Find(const Suite& suite, const std::string& name) {
    const auto found = std::ranges::find(suite.targets, name, &Target::name);
    return found == suite.targets.end() ? nullptr : &*found;
  }

  // A suite with no targets of its own takes another's.
  const Target* Resolve(const Suite& suite, const std::string& name) const {
    static const Target kAnywhere;
    if (name.empty()) return &kAnywhere;
    if (!suite.targets.empty()) return Find(suite, name);
    for (const Suite& other : suites_) {
      if (const Target* target = Find(other, name)) return target;
    }
    return name == kDefaultTarget ? &kAnywhere : nullptr;
  }

  absl::Status CheckTargetsExist() const {
    for (const WantedTarget& wanted : choices_.targets) {
      std::vector<std::string> known;
      bool found = false;
      for (const Suite& suite : suites_) {
        found |= Resolve(suite, wanted.narrows) != nullptr;
        for (const std::string& name : suite.TargetNames()) {
          if (std::ranges::find(known, name) == known.end())
            known.push_back(name);
        }
      }
      if (found) continue;
      return absl::InvalidArgumentError(absl::StrCat(
          "--target: there is no target ", Quote(wanted.narrows), "; ",
          known.empty() ? "add it under `targets`, or make one on the spot "
                          "with --on KEY=VALUE"
                        : Suggest(wanted.narrows, known)));
    }
    return absl::OkStatus();
  }

  std::vector<WantedTarget> TargetsOf(const Suite& suite) const {
    if (!choices_.targets.empty()) return choices_.targets;
    if (suite.targets.empty()) return {{kDefaultTarget, ""}};
    std::vector<WantedTarget> all;
    for (const Target& target : suite.targets) {
      if (target.by_default) all.push_back({target.name, target.name});
    }
    return all;
  }

  void Note(const Benchmark& benchmark) {
    if (listed_.insert(benchmark.spec.name()).second)
      plan_.names.push_back(benchmark.spec.name());
    for (const v1::MetricSpec& metric : benchmark.spec.metrics()) {
      if (metric.regex().empty() || metric.better() != v1::BETTER_UNSPECIFIED ||
          !benchmark.spec.gate().empty())
        continue;
      if (!warned_.insert(benchmark.node).second) continue;
      plan_.warnings.push_back(absl::StrFormat(
          "%s: metric %s has no `better`, so it is shown and does not gate",
          benchmark.node->Where(), Quote(metric.name())));
    }
  }

  absl::Status AddJobs(size_t index, const std::vector<Benchmark>& benchmarks,
                       const WantedTarget& wanted) {
    const Target* target = Resolve(suites_[index], wanted.narrows);
    std::set<std::string> placed;
    std::vector<v1::Skip> skips;
    for (const Benchmark& benchmark : benchmarks) {
      const std::string why_not =
          target == nullptr ? absl::StrCat("suite ", suites_[index].name,
                                           " has no target ", wanted.narrows)
                            : benchmark.target_filter.WhyNot(wanted.narrows);
      if (why_not.empty()) {
        placed.insert(benchmark.spec.name());
        RETURN_IF_ERROR(AddJob(index, benchmark, *target, wanted));
        continue;
      }
      v1::Skip& skip = skips.emplace_back();
      skip.set_benchmark(benchmark.spec.name());
      skip.set_target(wanted.name);
      skip.set_reason(why_not);
      RETURN_IF_ERROR(
          workload_.Add(*benchmark.node, skip.ByteSizeLong() + sizeof(skip)));
    }
    // The batch lists a target only if the user asked for it or it has jobs.
    if (!placed.empty() &&
        std::ranges::find(plan_.targets, wanted.name) == plan_.targets.end())
      plan_.targets.push_back(wanted.name);
    for (v1::Skip& skip : skips) {
      if (placed.insert(skip.benchmark()).second)
        plan_.skipped.push_back(std::move(skip));
    }
    return absl::OkStatus();
  }

  absl::Status AddJob(size_t index, const Benchmark& benchmark,
                      const Target& target, const WantedTarget& wanted) {
    if (plan_.jobs.size() == kMaxJobs) {
      return benchmark.node->Error(
          absl::StrFormat("on target %s this passes the limit of %d jobs a "
                          "batch; choose fewer with --target or --filter",
                          Quote(wanted.name), kMaxJobs));
    }
    PlannedJob& job = plan_.jobs.emplace_back(PlannedJob{
        benchmark.spec, wanted.narrows.empty() ? wanted.name : wanted.narrows,
        index});
    Place(benchmark, target, wanted, job.spec);
    choices_.Apply(job.spec);
    if (const absl::Status status = CheckRequire(job.spec); !status.ok()) {
      return Annotate(status,
                      absl::StrCat(choices_.require ? "--require" : "require",
                                   " for ", Quote(job.spec.name())));
    }
    // Variables from the target or from --env may refer to an input too.
    const Variables fallbacks = suites_[index].Fallbacks(selection_.inputs);
    for (auto& [name, value] : *job.spec.mutable_env())
      value = Substitute(value, fallbacks);
    if (!choices_.prepare.empty()) {
      Variables variables = fallbacks;
      variables["name"] = job.spec.name();
      job.spec.mutable_prepare()->Clear();
      job.spec.mutable_prepare()->set_shell(
          Substitute(choices_.prepare, variables));
    }
    return workload_.Add(*benchmark.node, job.spec.ByteSizeLong());
  }

  // A job takes the inputs that it names. An input that no benchmark names may
  // be meant for a side's environment, so every job takes it.
  absl::Status AssignInputs() {
    const std::set<std::string> given(selection_.inputs.begin(),
                                      selection_.inputs.end());
    std::set<std::string> unnamed = given;
    std::map<std::string, std::string> missing;
    for (PlannedJob& job : plan_.jobs) {
      const auto& declared = suites_[job.files].inputs;
      for (const std::string& name : VariablesOf(job.spec)) {
        if (given.contains(name)) {
          job.inputs.push_back(name);
          unnamed.erase(name);
        } else if (const auto input = declared.find(name);
                   input != declared.end()) {
          missing.emplace(name, input->second.about);
        }
      }
    }
    for (const Suite& suite : suites_) {
      for (const auto& [name, input] : suite.inputs) {
        if (!given.contains(name) && !input.fallback &&
            !suite.variables.contains(name))
          missing.emplace(name, input.about);
      }
    }
    for (PlannedJob& job : plan_.jobs)
      job.inputs.insert(job.inputs.end(), unnamed.begin(), unnamed.end());
    std::vector<std::string> remedies;
    for (const auto& [name, about] : missing) {
      plan_.missing_inputs.push_back(name);
      remedies.push_back(
          absl::StrCat("--with ", name, "=DIR",
                       about.empty() ? "" : " (" + Printable(about) + ")"));
    }
    if (missing.empty() || selection_.check_only) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("the suite needs ", Count(missing.size(), "more input"),
                     "; give ", absl::StrJoin(remedies, " and "),
                     ", or choose other benchmarks with --filter"));
  }

  void WarnOfUnusedAllowFailure() {
    if (selection_.allow_failure.empty()) return;
    for (const PlannedJob& job : plan_.jobs) {
      if (choices_.AllowsFailure(job.spec)) return;
    }
    plan_.warnings.push_back(
        absl::StrCat("--allow-failure ", Quote(selection_.allow_failure),
                     " matches no benchmark, so it allows no failure"));
  }

  static constexpr char kDefaultTarget[] = "default";

  const std::vector<Suite>& suites_;
  const Selection& selection_;
  const CheckedSelection& choices_;
  Workload& workload_;
  Plan plan_;
  std::set<std::string> listed_;
  std::set<const Node*> warned_;
};

absl::StatusOr<Plan> PlanLoaded(const std::vector<Suite>& suites,
                                const Selection& selection,
                                Workload& workload) {
  ASSIGN_OR_RETURN(const CheckedSelection choices,
                   CheckedSelection::Read(selection));
  return Planner(suites, selection, choices, workload).Run();
}

// As a JSON string, which YAML reads back unchanged.
std::string JsonText(absl::string_view text) {
  std::string json = "\"";
  for (const char c : text) {
    const bool plain = c != '"' && c != '\\' && !absl::ascii_iscntrl(c);
    json += plain ? std::string(1, c) : absl::StrFormat("\\u%04x", c);
  }
  return json + "\"";
}

}  // namespace

absl::StatusOr<Plan> PlanSuites(const std::vector<std::string>& suites,
                                const Selection& selection) {
  if (suites.empty())
    return absl::InvalidArgumentError(
        "no suite was given; name a YAML file or a shipped suite");
  Workload workload;
  std::vector<Suite> loaded;
  std::set<std::string> seen;
  for (const std::string& reference : suites) {
    if (!seen.insert(reference).second) continue;
    ASSIGN_OR_RETURN(Suite suite, LoadSuite(reference, workload));
    loaded.push_back(std::move(suite));
  }
  return PlanLoaded(loaded, selection, workload);
}

absl::StatusOr<Plan> PlanText(const std::string& name, absl::string_view text,
                              const Selection& selection) {
  Workload workload;
  std::vector<Suite> loaded(1);
  ASSIGN_OR_RETURN(loaded[0], ParseSuite(name, text, workload));
  return PlanLoaded(loaded, selection, workload);
}

absl::StatusOr<Plan> PlanCommand(const std::vector<std::string>& command,
                                 const Selection& selection) {
  if (command.empty() || absl::StripAsciiWhitespace(command[0]).empty()) {
    return absl::InvalidArgumentError(
        "there is no command after --; write it as in `samerig run -- ./app "
        "--size 3`");
  }
  const std::string line = absl::StrJoin(command, " ");
  if (ValidUtf8(line) != line)
    return absl::InvalidArgumentError(
        absl::StrCat("the command ", Quote(line), " is not UTF-8 text"));
  const bool for_shell = command.size() == 1 && ShellQuote(line) != line;
  const std::string words = absl::StrJoin(
      command, ",", [](std::string* out, const std::string& word) {
        *out += JsonText(word);
      });
  const std::string name =
      Printable(absl::string_view(line).substr(0, kCommandNameBytes));
  return PlanText(
      "command",
      absl::StrFormat("{benchmarks: [{name: %s, command: %s}]}", JsonText(name),
                      for_shell ? words : "[" + words + "]"),
      selection);
}

}  // namespace samerig::suite
