#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/strings/string_view.h>

#include <ranges>

namespace samerig::net {

// Picks the connection to close when there are too many: the oldest one from
// the host that has the most, so that a flood from one host displaces nobody
// else. Each element has a `host`, and the time `since` which it has waited.
// Returns null if there are none.
template <std::ranges::forward_range Range>
auto* ConnectionToEvict(Range connections) {
  absl::flat_hash_map<absl::string_view, size_t> counts;
  for (const auto& connection : connections) ++counts[connection.host];
  std::add_pointer_t<std::ranges::range_reference_t<Range>> first = nullptr;
  size_t most = 0;
  for (auto& connection : connections) {
    const size_t count = counts[connection.host];
    if (first == nullptr || count > most ||
        (count == most && connection.since < first->since)) {
      first = &connection;
      most = count;
    }
  }
  return first;
}

}  // namespace samerig::net
