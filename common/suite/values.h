// Typed values from a suite's nodes, with variables filled in.
#pragma once

#include <absl/status/status.h>

#include <map>
#include <string>
#include <vector>

#include "common/base/substitute.h"
#include "common/yaml/document.h"
#include "samerig/v1/job.pb.h"

namespace samerig::suite {

using yaml::Node;
using yaml::Suggest;

// Each takes "2%" or "0.02".
absl::StatusOr<double> ParseMargin(absl::string_view text);
absl::StatusOr<double> ParseRequire(absl::string_view text);
absl::StatusOr<double> ParseTolerance(absl::string_view text);
// A duration above zero, in seconds.
absl::StatusOr<double> ParseSeconds(absl::string_view text);
absl::Status CheckEnvName(absl::string_view name);

// Counts what a batch expands to, so that no suite takes unbounded time or
// memory, and remembers what has been checked.
struct Workload {
  size_t bytes = 0;
  // A cache of the names of the groups of each valid pattern; empty for an
  // unnamed group.
  std::map<std::string, std::vector<std::string>> patterns;

  absl::Status Add(const Node& node, size_t more);
};

// Keeps the first error, and gives empty values from then on, so that a caller
// can read many keys and look at status() once. `key` names a value in errors.
class ValueReader {
 public:
  explicit ValueReader(Workload& workload) : workload_(workload) {}

  // The values of one row of a matrix. They may use the variables of Define().
  void SetMatrix(Variables matrix) { matrix_ = std::move(matrix); }
  void Define(const std::string& name, const std::string& value) {
    defined_[name] = value;
  }

  Workload& workload() { return workload_; }
  const absl::Status& status() const { return status_; }
  // Records an error, if it is the first. Returns whether there has been none.
  bool Check(const absl::Status& status);
  bool Check(const Node& node, absl::string_view key,
             const absl::Status& status);
  void Fail(const Node& node, absl::string_view key, absl::string_view message);

  std::string Text(const Node& node, absl::string_view key);
  // Reads text that is not empty, is on one line, and has a bounded length.
  std::string Name(const Node& node, absl::string_view key);
  // One value or a list of them.
  std::vector<std::string> Texts(const Node& node, absl::string_view key);
  // The index of the value among `words`, whatever its letter case.
  size_t Choice(const Node& node, absl::string_view key,
                std::span<const std::string> words);
  bool Flag(const Node& node, absl::string_view key);
  int Whole(const Node& node, absl::string_view key, int least, int most);
  // Reads a number that is not negative.
  double Amount(const Node& node, absl::string_view key);
  // Reads a valid RE2 pattern.
  std::string Pattern(const Node& node, absl::string_view key);
  std::vector<std::string> GroupsOf(const std::string& pattern);
  // Fails for a path that is absolute, or leads out of the build from `from`.
  void CheckInside(const Node& node, absl::string_view key,
                   const std::string& path, const std::string& from = "");

  template <typename T>
  T Parsed(const Node& node, absl::string_view key,
           absl::StatusOr<T> (*parse)(absl::string_view)) {
    const absl::StatusOr<T> value = parse(Text(node, key));
    return Check(node, key, value.status()) ? *value : T{};
  }

  // A map's entries.
  std::span<const Node::Entry> Entries(const Node& node, absl::string_view key);
  // Each merges `node` into the map, replacing entries that have the same key.
  void MergeEnv(const Node& node, std::map<std::string, std::string>& env);
  void MergeNeeds(const Node& node, std::map<std::string, v1::Need>& needs);

 private:
  std::string Fill(const Node& node, absl::string_view key,
                   const std::string& text, const Variables& variables);
  void CheckMatrixUse(const Node& node, absl::string_view key);

  Workload& workload_;
  Variables matrix_;
  Variables defined_;
  absl::Status status_;
};

}  // namespace samerig::suite
