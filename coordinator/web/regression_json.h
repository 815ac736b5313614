// What the pages of regressions read.
#pragma once

#include <cstdint>

#include "common/json/json.h"
#include "coordinator/web/authenticator.h"
#include "coordinator/web/source.h"

namespace samerig::web {

// The data that every page needs: who is reading, and the list of projects.
Json SiteJson(bool open, const Reader& reader,
              const v1::ListProjectsResponse& projects);

// As in `samerig regressions --json`, with its interval and its batches.
Json RegressionEntryJson(const v1::Regression& regression);

// By rising id. `all` adds those that are accepted or fixed.
absl::StatusOr<Json> RegressionsJson(const Project& project, bool all);

// One regression, with the job that confirmed it and the commands to
// investigate it.
absl::StatusOr<Json> RegressionPageJson(Source& source, uint64_t id);

// The improvements that were confirmed in the last seven days, newest first.
absl::StatusOr<Json> ImprovementsJson(const Project& project);

}  // namespace samerig::web
