#pragma once

#include <absl/strings/string_view.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace samerig::measure {

// How many samples had each stack, outermost frame first.
using Stacks = std::map<std::vector<std::string>, uint64_t>;

// Reads what `perf script -F comm,ip,sym,dso` prints.
Stacks ReadPerfScript(absl::string_view text);

// A line a stack, as in "app;main;solve 17", which other viewers read.
std::string FoldStacks(const Stacks& stacks);

// An SVG with no script. Frames too narrow to see are left out.
std::string DrawFlamegraph(const Stacks& stacks, absl::string_view title);

}  // namespace samerig::measure
