// A stake is one pair's difference, counted as evidence of a change (see
// stats::Wealth). The coordinator accumulates the stakes of each result, so
// that a retry can continue from them, and pools them for each group of jobs.
#pragma once

#include <map>
#include <string>

#include "samerig/v1/bookkeeping.pb.h"

namespace samerig::judge {

// Fewer jobs than this are not tested as a group.
inline constexpr uint32_t kGroupJobs = 10;

// Finds a batch's groups: the jobs of one suite, group and target, and all the
// jobs of a target where it has several such groups.
class GroupFinder {
 public:
  void Add(const v1::JobSpec& job);
  // Adds a pool to `bookkeeping` for each group and variant with enough jobs.
  void OpenPools(v1::BatchBookkeeping& bookkeeping) const;

 private:
  // Each group's `jobs` counts the jobs added so far.
  std::map<std::string, v1::GroupVerdict> groups_;
};

// Takes the stakes of one block of a job. Of `job`, only the suite, group and
// target are read.
void AddStakes(const v1::Block& block, const v1::JobSpec& job,
               v1::JobBookkeeping& job_bookkeeping,
               v1::BatchBookkeeping& batch_bookkeeping);

// Sets `batch.groups`, once every job has ended.
void JudgeGroups(const v1::BatchBookkeeping& bookkeeping, v1::Batch& batch);

}  // namespace samerig::judge
