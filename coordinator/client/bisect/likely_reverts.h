#pragma once

#include <span>
#include <string>
#include <vector>

namespace samerig::cli {

// The few of `commits`, a first-parent line, that do most to undo the one at
// `index`: they remove lines that it added, or bring back lines that it
// removed.
std::vector<size_t> FindLikelyReverts(std::span<const std::string> commits,
                                      size_t index);

}  // namespace samerig::cli
