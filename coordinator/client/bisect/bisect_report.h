// What a bisection found, for people and as JSON.
#pragma once

#include <string>
#include <vector>

#include "common/json/json.h"
#include "coordinator/client/bisect/search.h"
#include "coordinator/report/model.h"

namespace samerig::cli {

struct BisectReport {
  const std::vector<std::string>& commits;
  // The comparison of the first commit with the last.
  const bisect::MeasuredChange& ends;
  const bisect::Conclusion& conclusion;
  // The result that the bisection followed, from the batch that confirmed the
  // finding.
  const report::Row& row;
  size_t comparisons = 0;

  bool names_commit() const {
    return conclusion.found.reading.regressed &&
           conclusion.found.is_one_commit();
  }
  Json ToJson() const;
  std::string ToText() const;
};

}  // namespace samerig::cli
