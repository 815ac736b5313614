#include "agent/devices/inventory.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "agent/devices/findings.h"
#include "agent/devices/protocol/system.h"
#include "agent/devices/selectors.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::devices {
namespace {

constexpr char kUnlisted[] = "the driver no longer lists it";

void JudgeHealth(wire::Gpu& gpu) {
  std::vector<std::string> users;
  for (const wire::Process& process : gpu.reading().processes()) {
    if (!process.desktop()) users.push_back(DescribeProcess(process));
  }
  v1::Device& device = *gpu.mutable_device();
  device.clear_health();
  device.clear_reason();
  if (!gpu.reading().failure().empty()) {
    device.set_health(v1::Device::HEALTH_QUARANTINED);
    device.set_reason("it failed its probe: " + gpu.reading().failure());
  } else if (!users.empty()) {
    constexpr size_t kMostNamed = 4;
    const size_t named = std::min(users.size(), kMostNamed);
    device.set_health(v1::Device::HEALTH_BUSY);
    device.set_reason(absl::StrCat(
        "in use by ", absl::StrJoin(users.begin(), users.begin() + named, ", "),
        named < users.size() ? " and more" : ""));
  } else if (!gpu.reading().listing_failure().empty()) {
    device.set_health(v1::Device::HEALTH_BUSY);
    device.set_reason("who uses it is unknown: " +
                      gpu.reading().listing_failure());
  }
}

// History compares values only under the same driver name, so the name also
// includes the modes that change measurements.
void NameDriverMode(const Options& options, wire::Gpu& gpu) {
  std::string driver = LabelOf(gpu.device(), "gpu.driver");
  if (IsFlatByDefault(gpu)) driver += " (FLAT by default)";
  if (options.lock_clocks && gpu.backend() == wire::BACKEND_NVML &&
      !gpu.settings().empty()) {
    driver += " (base clock)";
  }
  gpu.mutable_device()->set_driver(driver);
}

template <typename Gpus>
bool HasTiles(const Gpus& gpus) {
  return std::ranges::any_of(
      gpus, [](const wire::Gpu& gpu) { return gpu.tiles() > 1; });
}

// Finds how Intel's runtime shows tiles. That differs between versions, and
// between OpenCL and Level Zero, so the runtime itself is asked.
absl::StatusOr<wire::Hierarchy> FindHierarchy(const Options& options,
                                              wire::Backend backend) {
  for (const auto& [asked, if_flat] :
       {std::pair("", wire::HIERARCHY_FLAT_BY_DEFAULT),
        std::pair(&kFlat[0], wire::HIERARCHY_COMPOSITE_BY_DEFAULT)}) {
    ASSIGN_OR_RETURN(
        const wire::Response shown,
        Prober(options, backend, asked).Ask(wire::Request::VERB_LIST));
    if (!HasTiles(shown.gpus())) return if_flat;
  }
  return wire::HIERARCHY_ONLY_COMPOSITE;
}

bool SameCard(const wire::Gpu& a, const wire::Gpu& b) {
  const std::string& address = a.device().pci_address();
  return a.card() == b.card() ||
         (!address.empty() && address == b.device().pci_address());
}

}  // namespace

std::vector<wire::Backend> BackendsInUse(const Path& root) {
  std::vector<wire::Backend> backends;
  // /dev/dxg stands for every GPU under WSL.
  if (!Glob(root, "{proc/driver/nvidia/gpus,dev/nvidiactl,dev/dxg}").empty()) {
    backends.push_back(wire::BACKEND_NVML);
  }
  if (!IntelCards(root).empty()) backends.push_back(wire::BACKEND_LEVEL_ZERO);
  if (!backends.empty() || !Glob(root, "dev/dri/renderD*").empty()) {
    backends.push_back(wire::BACKEND_OPENCL);
  }
  return backends;
}

void Inventory::Discover() {
  const std::vector<wire::Backend> in_use = BackendsInUse(options_.root);
  std::set<wire::Backend> backends(in_use.begin(), in_use.end());
  for (const wire::Gpu& gpu : Gpus()) backends.insert(gpu.backend());
  // OpenCL comes last, and adds what the others lack.
  std::vector<Path> nodes = FindGpuNodes(options_.root);
  for (const wire::Backend backend : backends) {
    if (MustAvoidRuntime(backend)) {
      Prober prober(options_, backend);
      for (const wire::Gpu& gpu : Gpus()) {
        if (gpu.backend() == backend) InspectBySysfs(prober, gpu);
      }
    } else if (backend == wire::BACKEND_OPENCL) {
      DiscoverOpenCl();
    } else {
      DiscoverNative(backend);
    }
  }
  const std::lock_guard lock(mutex_);
  listed_nodes_ = std::move(nodes);
}

bool Inventory::MustAvoidRuntime(wire::Backend backend) const {
  if (backend == wire::BACKEND_NVML) return false;
  const std::vector<Path> nodes = FindGpuNodes(options_.root);
  const std::lock_guard lock(mutex_);
  return !leased_.empty() && nodes == listed_nodes_;
}

void Inventory::InspectBySysfs(Prober& prober, const wire::Gpu& card) {
  std::unique_lock lock(mutex_);
  // Only the runtime can tell that a card works again.
  if (leased_.contains(card.card()) || !card.reading().failure().empty())
    return;
  lock.unlock();
  wire::Request request;
  request.set_settle(true);
  const absl::StatusOr<wire::Response> response =
      prober.Ask(wire::Request::VERB_READ, card.card(), request);
  const bool vanished = !LabelOf(card.device(), "gpu.kernel_driver").empty() &&
                        CardFolder(options_.root, card.card()).empty();
  lock.lock();
  if (!response.ok() || vanished) {
    Quarantine(card, vanished ? "it has vanished from sysfs"
                              : std::string(response.status().message()));
    return;
  }
  wire::Gpu gpu = card;
  *gpu.mutable_reading() = response->reading();
  Store(std::move(gpu));
}

absl::StatusOr<Inventory::Cards> Inventory::List(Prober& prober,
                                                 wire::Backend backend) {
  absl::StatusOr<wire::Response> response =
      prober.Ask(wire::Request::VERB_LIST);
  absl::StatusOr<wire::Hierarchy> hierarchy = wire::HIERARCHY_MOOT;
  if (response.ok() && HasTiles(response->gpus())) {
    hierarchy = FindHierarchy(options_, backend);
    if (!hierarchy.ok()) response = hierarchy.status();
  }
  const std::lock_guard lock(mutex_);
  if (!response.ok()) {
    failures_[backend] = BackendFailed(backend, response.status());
    return response.status();
  }
  failures_.erase(backend);
  Cards cards(response->gpus().begin(), response->gpus().end());
  for (wire::Gpu& card : cards) {
    card.set_backend(backend);
    card.set_hierarchy(*hierarchy);
    if (IsPartlyGranted(options_.grant, card))
      partly_granted_.insert(card.card());
  }
  return cards;
}

void Inventory::DiscoverNative(wire::Backend backend) {
  Prober prober(options_, backend);
  const absl::StatusOr<Cards> cards = List(prober, backend);
  if (!cards.ok()) {
    Reconcile(prober, backend, {}, std::string(cards.status().message()));
    return;
  }
  {
    const std::lock_guard lock(mutex_);
    native_[backend] = *cards;
  }
  Reconcile(prober, backend, *cards, kUnlisted);
}

void Inventory::DiscoverOpenCl() {
  std::string hardware =
      absl::StrJoin(FindGpuNodes(options_.root), " ", absl::StreamFormatter());
  for (const wire::Gpu& gpu : Gpus()) {
    if (gpu.backend() == wire::BACKEND_OPENCL) continue;
    absl::StrAppend(&hardware, " ", gpu.device().id(), gpu.device().driver());
  }
  Prober prober(options_, wire::BACKEND_OPENCL);
  std::unique_lock lock(mutex_);
  if (opencl_asked_for_ != hardware) {
    lock.unlock();
    const absl::StatusOr<Cards> listed = List(prober, wire::BACKEND_OPENCL);
    lock.lock();
    opencl_asked_for_ = hardware;
    if (listed.ok()) opencl_ = *listed;
  }
  Cards cards = opencl_;
  std::erase_if(cards, [&](const wire::Gpu& card) {
    return LabelOf(card.device(), "gpu.vendor") == "nvidia" ||
           std::ranges::any_of(
               native_[wire::BACKEND_LEVEL_ZERO],
               [&](const wire::Gpu& other) { return SameCard(card, other); });
  });
  lock.unlock();
  Reconcile(prober, wire::BACKEND_OPENCL, cards, kUnlisted);
}

void Inventory::Reconcile(Prober& prober, wire::Backend backend,
                          const Cards& cards, const std::string& absence) {
  {
    const std::lock_guard lock(mutex_);
    // A card that was too broken to tell its UUID was stored under its PCI
    // address. Forget such an entry once it is no longer listed.
    std::erase_if(gpus_, [&](const auto& entry) {
      const wire::Gpu& gpu = entry.second;
      return gpu.backend() == backend && gpu.device().driver().empty() &&
             std::ranges::count(cards, gpu.card(), &wire::Gpu::card) == 0;
    });
    for (const auto& [id, gpu] : std::map(gpus_)) {
      if (gpu.backend() != backend) continue;
      gone_.erase(gpu.card());
      if (std::ranges::count(cards, gpu.card(), &wire::Gpu::card) > 0) continue;
      gone_.insert(gpu.card());
      Quarantine(gpu, absence);
    }
  }
  for (const wire::Gpu& card : cards) {
    if (!IsGranted(options_.grant, card, /*or_instance=*/true)) continue;
    std::unique_lock lock(mutex_);
    if (!card.reading().failure().empty()) {
      Quarantine(card, card.reading().failure());
    } else if (!leased_.contains(card.card())) {
      lock.unlock();
      Inspect(prober, card);
    }
  }
}

void Inventory::Inspect(Prober& prober, const wire::Gpu& card) {
  absl::StatusOr<wire::Response> response =
      prober.Ask(wire::Request::VERB_INSPECT, card.card());
  const std::lock_guard lock(mutex_);
  if (!response.ok()) {
    Quarantine(card, std::string(response.status().message()));
    return;
  }
  // MIG instances come and go.
  std::erase_if(gpus_, [&](const auto& entry) {
    return entry.second.card() == card.card() &&
           std::ranges::none_of(response->gpus(), [&](const wire::Gpu& gpu) {
             return gpu.device().id() == entry.first;
           });
  });
  for (wire::Gpu& gpu : *response->mutable_gpus()) {
    gpu.set_backend(card.backend());
    gpu.set_hierarchy(card.hierarchy());
    if (card.backend() == wire::BACKEND_NVML) gpu.set_index(card.index());
    if (gpus_.contains(gpu.device().id()) ||
        IsGranted(options_.grant, gpu, /*or_instance=*/false)) {
      Store(std::move(gpu));
    }
  }
}

void Inventory::Store(wire::Gpu gpu) {
  v1::Device& device = *gpu.mutable_device();
  // A job's own processes and locked clocks say nothing about its GPU.
  if (leased_.contains(device.id())) return;
  const auto node = topology_.numa_nodes().find(device.pci_address());
  if (node != topology_.numa_nodes().end()) device.set_numa_node(node->second);
  NameDriverMode(options_, gpu);
  if (gpu.reading().has_recovery()) resets_.Remove(gpu.card());
  if (const std::optional<uint32_t> xid = resets_.XidOf(gpu.card())) {
    gpu.mutable_reading()->set_failure(
        absl::StrCat("it needs a reset after Xid ", *xid));
  }
  JudgeHealth(gpu);
  wire::Gpu& stored = gpus_[device.id()];
  if (stored.device().reason() != device.reason()) {
    LogInfo("GPU %s: %s", device.id(),
            device.reason().empty() ? "takes work again" : device.reason());
  }
  stored = std::move(gpu);
}

void Inventory::Quarantine(const wire::Gpu& card, const std::string& why) {
  Cards sick;
  for (const auto& [id, gpu] : gpus_) {
    if (gpu.card() == card.card()) sick.push_back(gpu);
  }
  if (sick.empty() && IsGranted(options_.grant, card, /*or_instance=*/false)) {
    sick.push_back(card);
  }
  for (wire::Gpu& gpu : sick) {
    gpu.clear_reading();
    gpu.mutable_reading()->set_failure(why);
    Store(std::move(gpu));
  }
}

bool Inventory::HasOpenCl(const wire::Gpu& gpu) const {
  return std::ranges::any_of(
      opencl_, [&](const wire::Gpu& other) { return SameCard(gpu, other); });
}

void Inventory::Probe(const std::vector<std::string>& ids) {
  std::set<std::string> probed;
  std::map<wire::Backend, Prober> probers;
  for (const wire::Gpu& gpu : Gpus()) {
    if (std::ranges::count(ids, gpu.device().id()) == 0 ||
        !probed.insert(gpu.card()).second) {
      continue;
    }
    Prober& prober = probers.try_emplace(gpu.backend(), options_, gpu.backend())
                         .first->second;
    if (MustAvoidRuntime(gpu.backend())) {
      InspectBySysfs(prober, gpu);
    } else {
      Inspect(prober, gpu);
    }
  }
}

void Inventory::NoteXid(const std::string& card, uint32_t xid) {
  const std::lock_guard lock(mutex_);
  if (EffectOf(xid) == XidEffect::kNeedsReset) resets_.Add(card, xid);
}

void Inventory::LiftQuarantines() {
  const std::lock_guard lock(mutex_);
  std::erase_if(gpus_, [&](const auto& entry) {
    return gone_.contains(entry.second.card());
  });
  gone_.clear();
  resets_.Clear();
  listed_nodes_.clear();
  opencl_asked_for_.reset();
  for (auto& [id, gpu] : gpus_) {
    gpu.mutable_reading()->clear_failure();
    JudgeHealth(gpu);
  }
}

std::vector<wire::Gpu> Inventory::Gpus() const {
  const std::lock_guard lock(mutex_);
  std::vector<wire::Gpu> gpus;
  for (const auto& [id, stored] : gpus_) {
    wire::Gpu& gpu = gpus.emplace_back(stored);
    if (gpu.backend() != wire::BACKEND_OPENCL && HasOpenCl(gpu)) {
      std::string& adapters =
          (*gpu.mutable_device()->mutable_labels())["gpu.adapters"];
      absl::StrAppend(&adapters, adapters.empty() ? "" : ",", "opencl");
    }
  }
  return gpus;
}

std::vector<v1::Finding> Inventory::Findings() const {
  const std::lock_guard lock(mutex_);
  std::vector<v1::Finding> findings;
  findings.reserve(failures_.size() + partly_granted_.size());
  for (const auto& [backend, finding] : failures_) findings.push_back(finding);
  for (const std::string& card : partly_granted_) {
    findings.push_back(MakeFinding(
        absl::StrCat("the agent's ZE_AFFINITY_MASK names only some tiles of ",
                     card, ", so that card is not offered"),
        "unset ZE_AFFINITY_MASK  # a suite's `env` can choose a tile"));
  }
  return findings;
}

absl::StatusOr<std::vector<wire::Gpu>> Inventory::Take(
    const std::vector<std::string>& ids) {
  const std::lock_guard lock(mutex_);
  std::vector<wire::Gpu> taken;
  for (const std::string& id : ids) {
    const auto found = gpus_.find(id);
    if (found == gpus_.end()) {
      return absl::NotFoundError(
          absl::StrCat("this machine has no device ", Quote(id)));
    }
    const v1::Device& device = found->second.device();
    if (leased_.contains(id) || !device.reason().empty()) {
      return absl::UnavailableError(absl::StrCat(
          id, " takes no work: ",
          leased_.contains(id) ? "another job has it" : device.reason()));
    }
    taken.push_back(found->second);
  }
  leased_.insert(ids.begin(), ids.end());
  return taken;
}

void Inventory::Return(const std::vector<wire::Gpu>& gpus) {
  const std::lock_guard lock(mutex_);
  for (const wire::Gpu& gpu : gpus) leased_.erase(gpu.device().id());
}

}  // namespace samerig::devices
