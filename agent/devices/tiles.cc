#include "agent/devices/tiles.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <vector>

namespace samerig::devices {

std::optional<std::string> NarrowSelector(const std::string& name,
                                          const std::string& wanted,
                                          const std::string& granted) {
  if (name != "ZE_AFFINITY_MASK") return std::nullopt;
  const std::vector<std::string> cards = absl::StrSplit(granted, ',');
  std::vector<std::string> entries;
  for (const absl::string_view entry : absl::StrSplit(wanted, ',')) {
    const std::vector<absl::string_view> parts =
        absl::StrSplit(entry, absl::MaxSplits('.', 1));
    size_t card = 0;
    size_t tile = 0;
    if (!absl::SimpleAtoi(parts[0], &card) || card >= cards.size() ||
        (parts.size() > 1 && !absl::SimpleAtoi(parts[1], &tile))) {
      return std::nullopt;
    }
    entries.push_back(parts.size() > 1 ? absl::StrCat(cards[card], ".", tile)
                                       : cards[card]);
  }
  return absl::StrJoin(entries, ",");
}

}  // namespace samerig::devices
