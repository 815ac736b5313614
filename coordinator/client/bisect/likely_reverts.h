#pragma once

#include <span>
#include <string>
#include <vector>

namespace samerig::cli {

// Returns the positions of the few later `commits` that do most to undo the one
// at `index`, by removing lines that it added or restoring lines that it
// removed. `commits` is a first-parent line.
std::vector<size_t> FindLikelyReverts(std::span<const std::string> commits,
                                      size_t index);

}  // namespace samerig::cli
