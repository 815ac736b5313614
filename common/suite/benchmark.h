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
  // Each list must hold the target.
  std::vector<std::vector<std::string>> only;
  // A target's name, and why not.
  std::map<std::string, std::string> skip;

  // Empty if it runs there.
  std::string WhyNot(const std::string& target) const;
  // Adds an `only` and a `skip`, which may be absent. Their names must be among
  // `targets`.
  void Read(const Node* only_node, const Node* skip_node,
            const std::vector<std::string>& targets, ValueReader& read);
};

// Settings come in two strengths, as a target's go between them.
struct Settings {
  std::map<std::string, v1::Need> needs;
  std::map<std::string, std::string> env;
};

// A benchmark with its matrix filled in, on no target yet.
struct Benchmark {
  v1::JobSpec spec;
  Settings defaults;
  Settings own;
  TargetFilter reach;
  const Node* node = nullptr;
};

// The keys of one entry of `benchmarks`, and of the files above it.
class InheritedKeys {
 public:
  // `maps` runs from the weakest to the benchmark's own.
  explicit InheritedKeys(std::vector<const Node*> maps);

  // The strongest value of `key`, or nullptr.
  const Node* Find(absl::string_view key) const;
  // Also nullptr for an empty value, which turns a default off.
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
Benchmark ReadBenchmark(const InheritedKeys& layers,
                        const std::vector<std::string>& targets,
                        ValueReader& read);

// The keys that say what is measured: `parser`, `metrics`, `gate`, `label`,
// `keep`, `rows` and `answer`.
void ReadMetrics(const InheritedKeys& layers, ValueReader& read,
                 v1::JobSpec& spec);

}  // namespace samerig::suite
