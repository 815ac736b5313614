#pragma once

#include <random>
#include <utility>
#include <vector>

namespace samerig::stats {

// The standard fixes this engine's output, but not what std::shuffle or a
// distribution makes of it.
using Random = std::mt19937_64;

// A uniform shuffle that a stored seed reproduces with any standard library.
template <typename T>
void Shuffle(std::vector<T>& items, Random& random) {
  for (size_t n = items.size(); n > 1; --n) {
    std::swap(items[n - 1], items[random() % n]);
  }
}

}  // namespace samerig::stats
