#include "agent/devices/probe/drm_driver.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <unistd.h>

#include <algorithm>

#include "agent/devices/probe/hang_report.h"
#include "agent/devices/protocol/system.h"
#include "common/base/status.h"

namespace samerig::devices {
namespace {

// Where a kernel driver keeps the clock of each tile's compute engines.
struct Layout {
  const char* folders;
  const char* actual;
  const char* least;
  const char* most;
  const char* top;
  const char* reason_prefix;
};
constexpr Layout kLayouts[] = {
    // i915.
    {"gt/gt*", "rps_act_freq_mhz", "rps_min_freq_mhz", "rps_max_freq_mhz",
     "rps_RP0_freq_mhz", "throttle_reason_"},
    // xe.
    {"device/tile*/gt*/freq0", "act_freq", "min_freq", "max_freq", "rp0_freq",
     "throttle/reason_"}};

void ReadClock(const Layout& layout, const Path& folder,
               wire::Reading& reading) {
  // A sleeping engine reads 0. The fastest one is the one at work.
  const double mhz = ReadNumber(folder / layout.actual).value_or(0);
  if (mhz > reading.clock_mhz()) reading.set_clock_mhz(mhz);
  const size_t prefix = (folder / layout.reason_prefix).string().size();
  for (const Path& file :
       Glob(folder, absl::StrCat(layout.reason_prefix, "*"))) {
    const std::string reason = file.string().substr(prefix);
    if (reason != "status" && ReadNumber(file) == 1) {
      reading.add_throttle_reasons(reason);
    }
  }
}

void ReadSensors(const Path& card, wire::Reading& reading) {
  // The first energy counter covers the whole card, or else its package.
  for (const Path& file : Glob(card, "device/hwmon/hwmon*/energy*_input")) {
    if (const auto microjoules = ReadNumber(file)) {
      reading.set_energy_joules(*microjoules / 1e6);
      break;
    }
  }
  for (const Path& file : Glob(card, "device/hwmon/hwmon*/temp*_input")) {
    const double celsius = ReadNumber(file).value_or(0) / 1e3;
    if (celsius > reading.temperature_celsius()) {
      reading.set_temperature_celsius(celsius);
    }
  }
}

// Pins each engine at its top clock: the upper limit first, so that the lower
// never passes it.
void AddSettings(const Layout& layout, const Path& folder, wire::Gpu& gpu) {
  const std::string top = ReadText(folder / layout.top);
  const std::string least = ReadText(folder / layout.least);
  const std::string most = ReadText(folder / layout.most);
  if (top.empty() || least.empty() || most.empty()) return;
  if (gpu.clocks().empty()) {
    gpu.set_clocks(absl::StrCat(least, " to ", most, " MHz"));
  }
  for (const auto& [file, now] :
       {std::pair(layout.most, most), std::pair(layout.least, least)}) {
    wire::Setting& setting = *gpu.add_settings();
    setting.set_backend(wire::BACKEND_LEVEL_ZERO);
    setting.set_target(folder / file);
    setting.set_locked(top);
    setting.set_unlocked(now);
  }
}

struct ClientUse {
  bool any = false;
  bool compute = false;
};

// Reads a client's fdinfo. One that merely has the file open uses nothing.
ClientUse UseOf(absl::string_view fdinfo) {
  ClientUse use;
  for (absl::string_view line : absl::StrSplit(fdinfo, '\n')) {
    const std::vector<absl::string_view> words =
        absl::StrSplit(line, absl::ByAnyChar(": \t"), absl::SkipEmpty());
    if (words.size() < 2 || words[1] == "0") continue;
    const absl::string_view key = words[0];
    use.compute |= key == "drm-engine-compute" || key == "drm-cycles-ccs";
    for (const char* prefix :
         {"drm-engine-", "drm-cycles-", "drm-total-vram", "drm-total-local"}) {
      use.any |= absl::StartsWith(key, prefix) &&
                 !absl::StartsWith(key, "drm-engine-capacity-");
    }
  }
  return use;
}

}  // namespace

void DrmDriver::NumberIntelCards(std::vector<wire::Gpu>& cards) {
  unsigned index = 0;
  unsigned tile = 0;
  for (wire::Gpu& gpu : cards) {
    if (LabelOf(gpu.device(), "gpu.vendor") != "intel") continue;
    gpu.set_index(index++);
    gpu.set_tiles(std::max(gpu.tiles(), 1U));
    gpu.set_first_tile(tile);
    tile += gpu.tiles();
    SetLabel("gpu.tiles", absl::StrCat(gpu.tiles()), gpu);
  }
}

absl::StatusOr<std::vector<wire::Gpu>> DrmDriver::Inspect(
    const std::string& id) {
  ASSIGN_OR_RETURN(std::vector<wire::Gpu> cards, List());
  const auto gpu = std::ranges::find(cards, id, &wire::Gpu::card);
  if (gpu == cards.end()) {
    return absl::NotFoundError("the driver no longer lists it");
  }
  const Path card = CardFolder(root_, id);
  // A card that sysfs does not show may be behind any node.
  for (const Path& node : card.empty()
                              ? Glob(root_, "dev/dri/{card,renderD}*")
                              : Glob(card, "device/drm/{card,renderD}*")) {
    gpu->add_nodes("dev/dri" / node.filename());
  }
  gpu->add_nodes("dev/dxg");
  if (LabelOf(gpu->device(), "gpu.vendor") == "amd") gpu->add_nodes("dev/kfd");
  if (card.empty()) return std::vector{*gpu};
  SetLabel("gpu.kernel_driver", LinkName(card / "device/driver"), *gpu);
  for (const Layout& layout : kLayouts) {
    for (const Path& folder : Glob(card, layout.folders)) {
      AddSettings(layout, folder, *gpu);
    }
  }
  return std::vector{*gpu};
}

wire::Reading DrmDriver::Read(const std::string& id, bool with_processes) {
  wire::Reading reading;
  const Path card = CardFolder(root_, id);
  const bool seen = std::ranges::count(seen_, id) > 0;
  if (card.empty()) {
    if (seen) reading.set_failure("it has vanished from sysfs");
    return reading;
  }
  if (!seen) seen_.push_back(id);
  for (const Layout& layout : kLayouts) {
    for (const Path& folder : Glob(card, layout.folders)) {
      ReadClock(layout, folder, reading);
    }
  }
  ReadSensors(card, reading);
  TakeHangReport(card, hang_folder_, reading);
  if (with_processes) ReadClients(id, card, reading);
  return reading;
}

void DrmDriver::ReadClients(const std::string& pci_address, const Path& card,
                            wire::Reading& reading) const {
  const bool display = std::ranges::any_of(
      Glob(card, "card*-*/enabled"),
      [](const Path& file) { return ReadText(file) == "enabled"; });
  const std::vector<Path> nodes = Glob(card, "device/drm/{card,renderD}*");
  for (const Path& link : Glob(root_, "proc/[0-9]*/fd/*")) {
    // Reading fdinfo locks the client's buffers, so skip clients of other
    // cards.
    if (std::ranges::count(nodes, card / "device/drm" / LinkName(link)) == 0) {
      continue;
    }
    const Path process = link.parent_path().parent_path();
    const std::string fdinfo = ReadText(process / "fdinfo" / link.filename());
    const ClientUse use = UseOf(fdinfo);
    pid_t pid = 0;
    if (use.any && FieldOf(fdinfo, "drm-pdev") == pci_address &&
        absl::SimpleAtoi(process.filename().string(), &pid)) {
      AddProcess(pid, /*graphics=*/!use.compute, display, reading);
    }
  }
}

absl::Status DrmDriver::Set(const std::string& file, const std::string& value) {
  return WriteFile(file, value);
}

}  // namespace samerig::devices
