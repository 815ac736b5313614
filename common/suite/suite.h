// A suite's files, read and joined, before any benchmark is expanded.
#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "common/suite/plan.h"
#include "common/suite/values.h"
#include "common/yaml/document.h"

namespace samerig::suite {

struct Target {
  std::string name;
  std::map<std::string, v1::Need> needs;
  std::map<std::string, std::string> env;
  // Whether it runs when no target is named.
  bool by_default = true;
};

struct Input {
  std::string about;
  // What stands for it when `--with` gives none.
  std::optional<std::string> fallback;
};

// Chooses the benchmarks that meet every condition that it has.
struct Preset {
  std::string name;
  std::string filter;
  std::vector<std::string> tags;
  std::vector<std::string> groups;
};

struct SuiteFile {
  std::unique_ptr<yaml::Document> document;
  std::vector<Preset> presets;
};

// One entry of `benchmarks`.
struct Definition {
  const Node* node;
  // The name of the nearest file that has one.
  std::string suite;
  // The files whose defaults and presets apply, in rising order of precedence.
  std::vector<const SuiteFile*> scope;
};

struct Suite {
  std::string name;
  std::vector<Definition> definitions;
  // In file order. A file's own targets replace those of the files that it
  // includes.
  std::vector<Target> targets;
  std::map<std::string, Input> inputs;
  std::vector<ShippedFile> files;
  // Every `${name}` that its files mention.
  std::set<std::string> variables;
  // Owns the nodes.
  std::vector<std::unique_ptr<SuiteFile>> sources;

  std::vector<std::string> TargetNames() const;
  // The default of each input that is not among those `given`.
  Variables Fallbacks(const std::vector<std::string>& given) const;
};

// `reference` is a path, or the name of a shipped suite.
absl::StatusOr<Suite> LoadSuite(const std::string& reference,
                                Workload& workload);

// As if `text` were in the file `name`.
absl::StatusOr<Suite> ParseSuite(const std::string& name,
                                 absl::string_view text, Workload& workload);

// OK if `${name}` can stand for an input or a matrix value.
absl::Status CheckVariableName(absl::string_view name);

}  // namespace samerig::suite
