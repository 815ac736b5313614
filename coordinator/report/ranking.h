// Ranks the variants of a batch, best first.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "coordinator/report/model.h"

namespace samerig::report {

struct Ranked {
  std::string variant;
  // Over all of its gating results, against the base.
  std::optional<judge::MeanChange> mean;
  size_t regressed = 0;
  size_t improved = 0;
  size_t undecided = 0;
  size_t failures = 0;
};

// Variants with a failure come last, since their mean leaves out what failed.
// Empty unless the batch has variants.
std::vector<Ranked> RankVariants(const Model& model);

// The headings, then a row of plain text for each. The second cell is the
// variant's name, which a user chose.
std::vector<std::vector<std::string>> RankingCells(
    const std::vector<Ranked>& ranking);

}  // namespace samerig::report
