#include "coordinator/fit/fit.h"

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/labels/labels.h"

namespace samerig::schedule {
namespace {

constexpr char kIntegrated[] = "gpu.integrated";

// Returns false. The reason is formatted only if the caller asked for it.
template <typename... Parts>
bool Refuse(std::string* why, const Parts&... parts) {
  if (why != nullptr) *why = absl::StrCat(parts...);
  return false;
}

std::string LevelName(v1::Isolation level) {
  return absl::AsciiStrToLower(
      v1::Isolation_Name(std::max(level, v1::ISOLATION_BASIC))
          .substr(sizeof("ISOLATION")));
}

const std::string* FindLabel(const Host& host, const v1::Device& device,
                             const std::string& key) {
  static const std::string kFalse = "false";
  // Use the name for `machine`, because the agent's token vouches for its name
  // but not for the labels that it reports.
  if (key == "machine" && !host.prospective) return &host.name;
  if (const auto it = host.admin_labels.find(key);
      it != host.admin_labels.end()) {
    return &it->second;
  }
  for (const auto* labels : {&device.labels(), &host.info.labels()}) {
    if (const auto it = labels->find(key); it != labels->end()) {
      return &it->second;
    }
  }
  return key == kIntegrated ? &kFalse : nullptr;
}

bool MeetsNeeds(const Demand& demand, const Host& host,
                const v1::Device& device, std::string* why) {
  bool asks_integrated = false;
  for (const v1::Need& need : demand.needs) {
    asks_integrated |= need.key() == kIntegrated;
    const std::string* value = FindLabel(host, device, need.key());
    if (value != nullptr && labels::Matches(need, *value)) continue;
    if (why == nullptr) return false;
    return Refuse(why,
                  value == nullptr
                      ? absl::StrCat("has no label ", need.key())
                      : absl::StrCat("has ", need.key(), "=", *value),
                  ", and the job needs ", labels::Describe(need));
  }
  if (demand.gpu && !asks_integrated &&
      *FindLabel(host, device, kIntegrated) == "true") {
    return Refuse(why, "has an integrated GPU (", device.model(),
                  "), which only a job that needs gpu.integrated=true gets");
  }
  return true;
}

bool MayUse(const Demand& demand, const Host& host, const v1::Device& device,
            std::string* why) {
  const bool any_model = host.prospective && device.model().empty();
  if (!demand.models.empty() && !any_model &&
      !absl::c_linear_search(demand.models, device.model())) {
    return Refuse(why, "has ", device.model(),
                  ", and the batch keeps this target to one model: ",
                  absl::StrJoin(demand.models, " or "));
  }
  if (host.name != demand.faulty_machine) return true;
  if (demand.faulty_devices.empty()) return Refuse(why, "lost this job before");
  if (absl::c_linear_search(demand.faulty_devices, device.id())) {
    return Refuse(why, "is where the job met a fault of device ", device.id());
  }
  return true;
}

// The first `count` of `devices` that share a model, or none.
std::vector<int> OfOneModel(const Host& host, const std::vector<int>& devices,
                            size_t count) {
  for (const int first : devices) {
    std::vector<int> alike;
    for (const int index : devices) {
      if (host.info.devices(index).model() !=
          host.info.devices(first).model()) {
        continue;
      }
      alike.push_back(index);
      if (alike.size() == count) return alike;
    }
  }
  return {};
}

bool HostSuits(const Demand& demand, const Host& host, std::string* why) {
  const v1::Isolation offered =
      std::max(host.info.fingerprint().isolation(), v1::ISOLATION_BASIC);
  if (demand.isolation > offered) {
    return Refuse(why, "offers ", LevelName(offered),
                  " isolation, and the job needs ",
                  LevelName(demand.isolation));
  }
  if (absl::c_linear_search(demand.pools_too_short, host.pool)) {
    return Refuse(why, "has a time limit that is too short for the job");
  }
  return true;
}

std::string DescribeUnhealthy(const Host& host,
                              const std::vector<int>& matched) {
  std::vector<std::string> sick;
  for (const int index : matched) {
    const v1::Device& device = host.info.devices(index);
    if (device.health() == v1::Device::HEALTH_UNSPECIFIED) continue;
    sick.push_back(absl::StrFormat("%s %s (%s)", device.id(),
                                   device.health() == v1::Device::HEALTH_BUSY
                                       ? "in other hands"
                                       : "quarantined",
                                   device.reason()));
  }
  return absl::StrCat("has ", absl::StrJoin(sick, ", "));
}

std::string DescribeBusy(const Occupancy& occupancy) {
  std::vector<std::string> users;
  for (const auto& [device, user] : occupancy) {
    if (!absl::c_linear_search(users, user)) users.push_back(user);
  }
  return absl::StrCat("is busy with ", absl::StrJoin(users, ", "));
}

}  // namespace

Demand Demand::Of(const v1::JobSpec& job) {
  Demand demand;
  demand.needs.assign(job.needs().begin(), job.needs().end());
  std::sort(
      demand.needs.begin(), demand.needs.end(),
      [](const v1::Need& a, const v1::Need& b) { return a.key() < b.key(); });
  demand.gpu = absl::c_any_of(demand.needs, [](const v1::Need& need) {
    return labels::IsGpuKey(need.key());
  });
  demand.devices = std::max(job.devices(), 1U);
  demand.isolation = job.isolation();
  return demand;
}

std::string Demand::Key() const {
  // Tabs and line feeds are safe separators, since labels and needs hold no
  // control characters.
  std::string key = absl::StrCat(
      devices, "\n", isolation, "\n", absl::StrJoin(models, "\t"), "\n",
      faulty_machine, "\n", absl::StrJoin(faulty_devices, "\t"), "\n",
      absl::StrJoin(pools_too_short, "\t"));
  for (const v1::Need& need : needs) {
    absl::StrAppend(&key, "\n", need.key(), "\t",
                    absl::StrJoin(need.any_of(), "\t"));
  }
  return key;
}

std::string Demand::Describe() const {
  std::vector<std::string> wants;
  wants.reserve(needs.size());
  for (const v1::Need& need : needs) wants.push_back(labels::Describe(need));
  if (isolation > v1::ISOLATION_BASIC) {
    wants.push_back(absl::StrCat(LevelName(isolation), " isolation"));
  }
  if (!models.empty()) {
    wants.push_back(absl::StrCat("the model ", absl::StrJoin(models, " or ")));
  }
  const std::string what = devices > 1 ? Count(devices, "GPU")
                           : gpu       ? "a GPU"
                                       : "a machine";
  return absl::StrCat(what, wants.empty() ? "" : " with ",
                      absl::StrJoin(wants, ", "));
}

std::vector<int> MatchDevices(const Demand& demand, const Host& host,
                              std::string* why) {
  Refuse(why, demand.gpu ? "has no GPU" : "reports no processors");
  std::vector<int> matched;
  bool met_needs = false;
  for (int index = 0; index < host.info.devices_size(); ++index) {
    const v1::Device& device = host.info.devices(index);
    if ((device.id() != kCpuDevice) != demand.gpu) continue;
    // Once a device has met the needs, keep its reason, as it came closest.
    if (!MeetsNeeds(demand, host, device, met_needs ? nullptr : why)) continue;
    met_needs = true;
    if (MayUse(demand, host, device, why)) matched.push_back(index);
  }
  if (matched.empty() || !HostSuits(demand, host, why)) return {};
  if (OfOneModel(host, matched, demand.devices).empty()) {
    Refuse(why, "has ", Count(matched.size(), "matching device"),
           ", and the job needs ", demand.devices, " of one model");
    return {};
  }
  return matched;
}

DeviceFit FindDeviceFit(const Demand& demand, const Host& host,
                        const std::vector<int>& matched,
                        const Occupancy& occupancy, std::string* why) {
  if (!host.closed.empty()) {
    Refuse(why, host.closed);
    return {Fit::kUnavailable, {}};
  }
  std::vector<int> usable = matched;
  std::erase_if(usable, [&](int index) {
    return host.info.devices(index).health() != v1::Device::HEALTH_UNSPECIFIED;
  });
  if (OfOneModel(host, usable, demand.devices).empty()) {
    if (why != nullptr) *why = DescribeUnhealthy(host, matched);
    return {Fit::kUnavailable, {}};
  }
  const bool shares =
      host.info.job_per_gpu() && demand.gpu && !occupancy.contains(kCpuDevice);
  if (!host.prospective && (occupancy.empty() || shares)) {
    std::erase_if(usable, [&](int index) {
      return occupancy.contains(host.info.devices(index).id());
    });
    std::vector<int> devices = OfOneModel(host, usable, demand.devices);
    if (!devices.empty()) return {Fit::kNow, std::move(devices)};
  }
  if (why != nullptr) *why = DescribeBusy(occupancy);
  return {Fit::kBusy, {}};
}

}  // namespace samerig::schedule
