#include "common/suite/matrix.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <ranges>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/suite/limits.h"

namespace samerig::suite {
namespace {

const Node* MatrixOf(const Definition& definition) {
  const Node* matrix = definition.node->Find("matrix");
  for (auto file = definition.scope.rbegin();
       matrix == nullptr && file != definition.scope.rend(); ++file) {
    matrix = (*file)->document->root().Find("matrix");
  }
  return matrix;
}

struct Axis {
  std::string name;
  std::vector<const Node*> values;
  size_t at = 0;
};

absl::StatusOr<std::vector<Axis>> ReadAxes(const Node* matrix) {
  std::vector<Axis> axes;
  if (matrix == nullptr) return axes;
  RETURN_IF_ERROR(matrix->Expect(Node::Kind::kMap, "matrix"));
  for (const auto& [key, value] : matrix->entries) {
    if (const absl::Status name = CheckVariableName(key->text); !name.ok())
      return key->Error(absl::StrCat("matrix: ", name.message()));
    axes.push_back({key->text, value->OneOrMany()});
    if (axes.back().values.empty()) {
      return key->Error(absl::StrFormat(
          "matrix: `%s` has no values, so nothing would run; list some",
          key->text));
    }
  }
  return axes;
}

// Returns false after the last row.
bool Advance(std::vector<Axis>& axes) {
  for (Axis& axis : std::views::reverse(axes)) {
    if (++axis.at < axis.values.size()) return true;
    axis.at = 0;
  }
  return false;
}

Variables ReadRow(const std::vector<Axis>& axes, ValueReader& read) {
  Variables row;
  const auto take = [&](const std::string& name, const Node& value) {
    if (read.Check(value.Expect(Node::Kind::kText, "a matrix value")) &&
        read.Check(
            read.workload().Add(value, name.size() + value.text.size()))) {
      row[name] = value.text;
    }
  };
  for (const Axis& axis : axes) {
    const Node& value = *axis.values[axis.at];
    if (value.kind != Node::Kind::kMap) take(axis.name, value);
    for (const auto& [key, field] : value.entries) {
      if (key->text != "only" && key->text != "skip")
        take(axis.name + "." + key->text, *field);
    }
  }
  return row;
}

}  // namespace

absl::StatusOr<size_t> CountBenchmarks(const Suite& suite, size_t earlier) {
  size_t count = earlier;
  for (const Definition& definition : suite.definitions) {
    const Node* matrix = MatrixOf(definition);
    ASSIGN_OR_RETURN(const std::vector<Axis> axes, ReadAxes(matrix));
    double rows = 1;
    for (const Axis& axis : axes) rows *= axis.values.size();
    if (count + rows > kMaxJobs) {
      return (matrix != nullptr ? matrix : definition.node)
          ->Error(absl::StrFormat(
              "this brings the batch to %.15g benchmarks, past the limit of %d "
              "jobs; shorten the matrix, or split the suite",
              count + rows, kMaxJobs));
    }
    count += static_cast<size_t>(rows);
  }
  return count;
}

absl::StatusOr<std::vector<Benchmark>> ExpandMatrix(
    const Definition& definition, const std::vector<std::string>& targets,
    const Variables& fallbacks, Workload& workload) {
  RETURN_IF_ERROR(definition.node->CheckKeys(BenchmarkKeys(), "a benchmark"));
  std::vector<const Node*> maps;
  maps.reserve(definition.scope.size() + 1);
  for (const SuiteFile* file : definition.scope)
    maps.push_back(&file->document->root());
  maps.push_back(definition.node);
  const InheritedKeys keys(maps);
  ASSIGN_OR_RETURN(std::vector<Axis> axes, ReadAxes(MatrixOf(definition)));

  std::vector<Benchmark> benchmarks;
  do {
    ValueReader read(workload);
    read.SetMatrix(ReadRow(axes, read));
    for (const auto& [name, value] : fallbacks) {
      read.Define(name, value);
      RETURN_IF_ERROR(
          workload.Add(*definition.node, name.size() + value.size()));
    }
    Benchmark& benchmark =
        benchmarks.emplace_back(ReadBenchmark(keys, targets, read));
    benchmark.spec.set_suite(definition.suite);
    for (const Axis& axis : axes) {
      const Node& value = *axis.values[axis.at];
      benchmark.target_filter.Read(value.Find("only"), value.Find("skip"),
                                   targets, read);
    }
    RETURN_IF_ERROR(read.status());
  } while (Advance(axes));
  return benchmarks;
}

}  // namespace samerig::suite
