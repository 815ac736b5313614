#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/judge/failure_list.h"
#include "common/judge/series.h"
#include "samerig/v1/agent.pb.h"

namespace samerig::judge {

// Sorts a job's samples into series, each in one unit, and lists as a failure
// whatever keeps a series from having one value in every launch.
class SeriesTable {
 public:
  SeriesTable(const v1::JobSpec& job,
              std::map<std::string, std::string> aliases, FailureList& failures)
      : job_(job), aliases_(std::move(aliases)), failures_(failures) {}

  // Checks the launches, and makes their values each series' `latest`.
  void Add(std::span<const v1::Launch* const> launches);

  // Fails each gating time or rate whose latest values cannot be true.
  void CheckPossible();

  // Gives each series its history, unless the unit does not convert.
  void SetHistories(const std::vector<v1::Baseline>& baselines);

  // Whether the candidate lacks a result that the job's latest run gave, and no
  // listed failure explains that.
  bool any_missing() const { return !missing_.empty(); }
  // Lists those missing results as failures. For a job with no base that could
  // show whether they should still exist.
  void FailMissing();

  // The label that `label` has become, through any chain of aliases.
  std::string Renamed(const std::string& label) const;

  size_t launches(v1::Side side) const {
    return side == v1::SIDE_BASE ? base_launches_ : candidate_launches_;
  }
  bool launched(v1::Side side) const { return launches(side) > 0; }
  // Whether any launch gave more than the built-ins.
  bool any_parsed() const { return parsed_ > 0; }

  // In the order in which they were first seen.
  std::deque<Series>& series() { return series_; }
  const std::deque<Series>& series() const { return series_; }

 private:
  // The value of each series in one launch.
  using Row = std::vector<std::optional<double>>;

  Row Read(const v1::Launch& launch);
  // The index of the sample's series, which is added if it is new. None once
  // the job has too many results.
  std::optional<size_t> Find(const v1::Sample& sample, bool built_in,
                             v1::Side side);
  std::optional<double> Convert(const v1::Sample& sample, v1::Side side,
                                Series& series);
  void CheckPresence(const v1::Launch& launch, const Row& row);
  void CheckNumberedDuplicate(const Series& added);
  void CheckCandidateHasAll();
  void Fail(Series& series, v1::Side side, v1::Failure::Kind kind,
            absl::string_view problem);

  const v1::JobSpec& job_;
  const std::map<std::string, std::string> aliases_;
  FailureList& failures_;
  std::deque<Series> series_;
  std::vector<Series> missing_;
  absl::flat_hash_map<std::pair<absl::string_view, absl::string_view>, size_t>
      index_;
  size_t parsed_ = 0;
  bool overflowed_ = false;
  size_t base_launches_ = 0;
  size_t candidate_launches_ = 0;
};

}  // namespace samerig::judge
