#include "coordinator/service/history/branches.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "common/base/status.h"
#include "coordinator/service/history/policy/identity.h"

namespace samerig::history {
namespace {

constexpr size_t kMostLeading = 32;
// With more than kMostLeading branches, the leading ones are the kLatest most
// recent, then those of the greatest Weight() up to kLeastLeading (the number
// of lines in a chart), and beyond that only long-lived branches.
constexpr size_t kLatest = 4;
constexpr size_t kLeastLeading = 8;
constexpr int64_t kLastingRuns = 10;

struct Branch {
  std::string name;
  int64_t runs = 0;
  int64_t latest_ms = 0;

  bool IsTrunk() const { return name == "main" || name == "master"; }
  bool Lasts() const { return !IsPullRequest(name) && runs >= kLastingRuns; }
  // However often a pull request ran, it displaces no other branch.
  auto Weight() const {
    return std::tuple<bool, bool, int64_t, int64_t, const std::string&>(
        IsTrunk(), !IsPullRequest(name), runs, latest_ms, name);
  }
};

// The latest first.
absl::StatusOr<std::vector<Branch>> ReadBranches(sql::Transaction& transaction,
                                                 const std::string& project) {
  std::vector<Branch> branches;
  transaction.Each(
      "SELECT branch, COUNT(*), MAX(time_ms) FROM runs WHERE project = $1 AND "
      "excluded = 0 AND EXISTS (SELECT 1 FROM points WHERE run = runs.id) "
      "GROUP BY branch ORDER BY 3 DESC, 1",
      {project}, [&](sql::Row row) {
        branches.push_back({row[0].text(), row[1].integer, row[2].integer});
      });
  return branches;
}

void KeepLeading(std::vector<Branch>& branches) {
  if (branches.size() <= kMostLeading) return;
  std::ranges::partial_sort(branches.begin() + kLatest,
                            branches.begin() + kMostLeading, branches.end(),
                            std::greater(), &Branch::Weight);
  size_t count = kLeastLeading;
  while (count < kMostLeading && branches[count].Lasts()) ++count;
  branches.resize(count);
}

}  // namespace

absl::StatusOr<v1::ListBranchesResponse> ListBranches(
    sql::Database& database, const v1::ListBranchesRequest& request) {
  ASSIGN_OR_RETURN(std::vector<Branch> branches,
                   database.Get([&](sql::Transaction& transaction) {
                     return ReadBranches(transaction, request.project());
                   }));
  v1::ListBranchesResponse response;
  for (const Branch& branch : branches) response.add_branches(branch.name);
  KeepLeading(branches);
  for (const Branch& branch : branches) response.add_leading(branch.name);
  return response;
}

}  // namespace samerig::history
