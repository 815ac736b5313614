// Joins the variables that a job sets with those that choose its devices.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace samerig::devices {

using Variables = std::map<std::string, std::string>;

inline constexpr char kIntelSelector[] = "ZE_AFFINITY_MASK";
inline constexpr char kIntelHierarchy[] = "ZE_FLAT_DEVICE_HIERARCHY";
// Values of kIntelHierarchy. With COMPOSITE a device is a whole card, and with
// FLAT it is one tile of a card.
inline constexpr char kComposite[] = "COMPOSITE";
inline constexpr char kFlat[] = "FLAT";

// A job's Intel cards, where the runtime shows each tile as a device.
struct FlatTiles {
  // The kIntelSelector value for those tiles. Empty if the runtime cannot show
  // tiles as devices.
  std::string mask;
  bool by_default = false;
};

// Adds `granted`, whose mask counts cards, to the job's own `env`. The job may
// choose a hierarchy, and among its own cards or tiles, which count from 0: a
// mask of "0.1" on card 3 becomes "3.1". A granted LD_LIBRARY_PATH follows the
// job's. Returns the job's variables that had to be overridden.
std::vector<std::string> AddDeviceEnv(Variables granted, const FlatTiles& flat,
                                      Variables& env);

}  // namespace samerig::devices
