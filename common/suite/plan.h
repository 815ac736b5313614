// From suite files and the user's flags to self-contained jobs.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/file.h"
#include "samerig/v1/job.pb.h"

namespace samerig::suite {

// The flags that choose and override, as the user typed them. Empty means that
// the flag was not given.
struct Selection {
  // `--target NAME[:KEY=VALUE,...]` and `--on KEY=VALUE,...`. With neither,
  // every target of each suite; a suite that has none gets `default`.
  std::vector<std::string> targets;
  std::vector<std::string> on;
  // An unanchored pattern over benchmark names.
  std::string filter;
  std::string preset;
  // KEY=VALUE entries, which override the suite's and the target's.
  std::vector<std::string> env;
  // "2%" or "0.02".
  std::string margin;
  std::string require;
  // A line for the shell, in place of each benchmark's `prepare`.
  std::string prepare;
  // `gate` is a pattern over labels, and `allow_failure` over benchmark names.
  std::string gate;
  std::string allow_failure;
  std::optional<int64_t> max_blocks;
  // A duration: machine time for the batch.
  std::string budget;
  // The names given to `--with`.
  std::vector<std::string> inputs;
  // For `check`: an input that was not given is no error.
  bool check_only = false;
};

// One entry of a suite's `files`.
struct ShippedFile {
  // A file or folder on this machine. It exists.
  Path path;
  // Where it goes under `${suite}`: relative and normal, or "." for all of it.
  std::string name;
};

struct PlannedJob {
  // Complete but for `base`, `candidate`, `suite_files`, `inputs`, `profile`
  // and `against`.
  v1::JobSpec spec;
  // The suite's name for the target, which `--base TARGET=DIR` uses. It differs
  // from `spec.target()` when one target is narrowed in several ways.
  std::string suite_target;
  // The index in Plan::files of what goes into `suite_files`.
  size_t files = 0;
  // The `--with` names that go into `inputs`.
  std::vector<std::string> inputs;
};

struct Plan {
  std::vector<PlannedJob> jobs;
  std::vector<v1::Skip> skipped;
  // For BatchSpec.targets.
  std::vector<std::string> targets;
  // The name of each suite, and its `files`, which may be none.
  std::vector<std::string> suites;
  std::vector<std::vector<ShippedFile>> files;
  // Every benchmark that the preset and filter chose, once, in file order.
  std::vector<std::string> names;
  // For BatchSpec.budget_seconds; 0 means no limit.
  double budget_seconds = 0;
  // What is allowed but probably not meant, to show the user.
  std::vector<std::string> warnings;
  // With `check_only`, the inputs that a run would need.
  std::vector<std::string> missing_inputs;
};

// Each of `suites` is the path of a YAML or JSON file, or the name of a shipped
// suite. Every failure is the user's to fix (exit 2), and a fault in a file
// starts with "FILE:LINE: ". `jobs` is empty only if everything was skipped.
absl::StatusOr<Plan> PlanSuites(const std::vector<std::string>& suites,
                                const Selection& selection);

// As if `text` were in the file `name`.
absl::StatusOr<Plan> PlanText(const std::string& name, absl::string_view text,
                              const Selection& selection);

// For `run -- COMMAND`. One word that holds a space or a shell's punctuation
// goes to `sh`; anything else is run as it is.
absl::StatusOr<Plan> PlanCommand(const std::vector<std::string>& command,
                                 const Selection& selection);

}  // namespace samerig::suite
