// One benchmark, from its keys and the defaults above it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/suite/values.h"
#include "samerig/v1/job.pb.h"

namespace samerig::suite {

// Which targets something runs on.
struct TargetFilter {
  // A target must be in every one of these lists.
  std::vector<std::vector<std::string>> only;
  // The reason for skipping a target, by the target's name.
  std::map<std::string, std::string> skip;

  // Why `target` is excluded, or empty if it is not.
  std::string WhyNot(const std::string& target) const;
  // Adds an `only` and a `skip`, which may be absent. Their names must be among
  // `targets`.
  void Read(const Node* only_node, const Node* skip_node,
            const std::vector<std::string>& targets, ValueReader& read);
};

// A benchmark keeps its inherited settings apart from its own, because those of
// a target rank between the two.
struct Settings {
  std::map<std::string, v1::Need> needs;
  std::map<std::string, std::string> env;
};

// A benchmark with its matrix filled in, on no target yet.
struct Benchmark {
  v1::JobSpec spec;
  Settings defaults;
  Settings own;
  TargetFilter target_filter;
  const Node* node = nullptr;
};

// The keys of one entry of `benchmarks`, and of the files above it.
class InheritedKeys {
 public:
  // `maps` is in rising order of precedence, and ends with the benchmark's own.
  explicit InheritedKeys(std::vector<const Node*> maps);

  // The value of `key` that takes precedence, or nullptr.
  const Node* Find(absl::string_view key) const;
  // Like Find, but also nullptr for an empty value, which turns a default off.
  const Node* FindSet(absl::string_view key) const;
  const std::vector<const Node*>& maps() const { return maps_; }
  const Node& own() const { return *maps_.back(); }

 private:
  std::vector<const Node*> maps_;
  std::map<std::string, const Node*, std::less<>> strongest_;
};

const std::vector<std::string>& BenchmarkKeys();

// OK if the job's `require` is above every margin that can gate.
absl::Status CheckRequire(const v1::JobSpec& spec);

// Errors go to `read`, which holds the matrix's values.
Benchmark ReadBenchmark(const InheritedKeys& keys,
                        const std::vector<std::string>& targets,
                        ValueReader& read);

// Reads the keys that say what is measured: `parser`, `metrics`, `gate`,
// `label`, `keep`, `rows` and `answer`.
void ReadMetrics(const InheritedKeys& keys, ValueReader& read,
                 v1::JobSpec& spec);

}  // namespace samerig::suite
