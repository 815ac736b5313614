#include "agent/devices/job_env.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <optional>

namespace samerig::devices {
namespace {

std::string ValueOf(const Variables& variables, const char* name) {
  const auto found = variables.find(name);
  return found == variables.end() ? "" : found->second;
}

std::string ChooseHierarchy(const FlatTiles& flat, const Variables& env) {
  if (flat.mask.empty()) return kComposite;
  std::string asked = ValueOf(env, kIntelHierarchy);
  if (asked == kComposite || asked == kFlat || asked == "COMBINED")
    return asked;
  // Only COMPOSITE understands a mask with a dot, such as "0.1".
  const bool dotted = absl::StrContains(ValueOf(env, kIntelSelector), '.');
  return flat.by_default && !dotted ? kFlat : kComposite;
}

// Translates the job's mask, which counts its own devices from 0, to the
// machine's indices. Absent if the mask names a device that the job lacks.
std::optional<std::string> NarrowMask(const std::string& wanted,
                                      const std::string& granted,
                                      bool of_cards) {
  const std::vector<std::string> own = absl::StrSplit(granted, ',');
  std::vector<std::string> entries;
  for (const absl::string_view entry : absl::StrSplit(wanted, ',')) {
    const std::vector<absl::string_view> parts =
        absl::StrSplit(entry, absl::MaxSplits('.', 1));
    size_t device = 0;
    size_t tile = 0;
    if (!absl::SimpleAtoi(parts[0], &device) || device >= own.size() ||
        (parts.size() > 1 &&
         !(of_cards && absl::SimpleAtoi(parts[1], &tile)))) {
      return std::nullopt;
    }
    entries.push_back(parts.size() > 1 ? absl::StrCat(own[device], ".", tile)
                                       : own[device]);
  }
  return absl::StrJoin(entries, ",");
}

}  // namespace

std::vector<std::string> AddDeviceEnv(Variables granted, const FlatTiles& flat,
                                      Variables& env) {
  const std::string hierarchy = ChooseHierarchy(flat, env);
  const bool of_cards = hierarchy == kComposite;
  if (!of_cards) {
    granted[kIntelHierarchy] = hierarchy;
    granted[kIntelSelector] = flat.mask;
  }
  std::vector<std::string> overridden;
  for (const auto& [name, value] : granted) {
    const auto [own, unset] = env.emplace(name, value);
    if (unset) continue;
    std::optional<std::string> joined;
    if (name == kIntelSelector) {
      joined = NarrowMask(own->second, value, of_cards);
    } else if (name == "LD_LIBRARY_PATH") {
      joined = absl::StrCat(own->second, own->second.empty() ? "" : ":", value);
    }
    if (!joined && own->second != value) overridden.push_back(name);
    own->second = joined.value_or(value);
  }
  return overridden;
}

}  // namespace samerig::devices
