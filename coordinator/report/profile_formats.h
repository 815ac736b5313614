// A profile of both sides, as each format shows it.
#pragma once

#include <string>

#include "common/json/json.h"
#include "samerig/v1/batch.pb.h"

namespace samerig::report {

Json ProfileJson(const v1::Job& job, const v1::Profile& profile);
// The profiles of all of the report's jobs.
Json ProfilesJson(const v1::Report& report);

// A line of totals, the `most` functions that gained most, and the warnings.
std::string ProfileText(const v1::Profile& profile, size_t most, bool color);

// "gemm on cuda, variant clang".
std::string ProfileTitle(const v1::Job& job, const v1::Profile& profile);

// Each of the job's profiles, with its flame graph.
std::string ProfilesHtml(const v1::Job& job);

}  // namespace samerig::report
