#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/devices/options.h"
#include "agent/devices/prober.h"
#include "agent/devices/protocol/probe.pb.h"
#include "agent/devices/xid.h"

namespace samerig::devices {

// The backends that the kernel shows cards for. It asks no driver.
std::vector<wire::Backend> BackendsInUse(const Path& root);

// The granted GPUs, their health, and which are leased. Thread-safe. Only
// Discover and Probe wait for drivers, and they hold no lock meanwhile.
class Inventory {
 public:
  // `options` and `topology` must outlive this object.
  Inventory(const Options& options, const wire::Topology& topology)
      : options_(options), topology_(topology), resets_(options) {}

  // Lists the cards and probes each that has a GPU without a lease. A known
  // card that is no longer listed is quarantined.
  void Discover();
  // Probes the cards of these GPUs.
  void Probe(const std::vector<std::string>& ids);
  // If the Xid calls for a reset, the card is quarantined from its next probe
  // on, until its driver says that it has recovered.
  void NoteXid(const std::string& card, uint32_t xid);
  // Ends every quarantine, and forgets the cards that are gone.
  void LiftQuarantines();

  // In order of id.
  std::vector<wire::Gpu> Gpus() const;
  // The backends that failed, and the cards that are granted only in part.
  std::vector<v1::Finding> Findings() const;

  // Leases all of `ids`, if each is healthy and free, or none.
  absl::StatusOr<std::vector<wire::Gpu>> Take(
      const std::vector<std::string>& ids);
  void Return(const std::vector<wire::Gpu>& gpus);

 private:
  using Cards = std::vector<wire::Gpu>;

  absl::StatusOr<Cards> List(Prober& prober, wire::Backend backend);
  void DiscoverNative(wire::Backend backend);
  void DiscoverOpenCl();
  // Probes `cards`, and quarantines the backend's other cards, with `absence`
  // as the reason.
  void Reconcile(Prober& prober, wire::Backend backend, const Cards& cards,
                 const std::string& absence);
  void Inspect(Prober& prober, const wire::Gpu& card);
  // Whether to inspect cards through sysfs alone. Starting Level Zero or OpenCL
  // opens every card, including those of running jobs, so it is avoided while a
  // GPU is leased and no card has come or gone.
  bool MustAvoidRuntime(wire::Backend backend) const;
  void InspectBySysfs(Prober& prober, const wire::Gpu& card);

  // These need `mutex_`.
  void Store(wire::Gpu gpu);
  void Quarantine(const wire::Gpu& card, const std::string& why);
  bool HasOpenCl(const wire::Gpu& gpu) const;

  const Options& options_;
  const wire::Topology& topology_;

  mutable std::mutex mutex_;
  std::map<std::string, wire::Gpu> gpus_;
  std::set<std::string> leased_;
  PendingResets resets_;
  // The GPUs' device files, when the runtimes last listed the cards.
  std::vector<Path> listed_nodes_;
  // The cards that the last listing lacked.
  std::set<std::string> gone_;
  // The cards that NVML and Level Zero list, granted or not.
  std::map<wire::Backend, Cards> native_;
  std::map<wire::Backend, v1::Finding> failures_;
  std::set<std::string> partly_granted_;
  // OpenCL starts every vendor's runtime, so it is asked again only when the
  // hardware or a driver has changed.
  std::optional<std::string> opencl_asked_for_;
  Cards opencl_;
};

}  // namespace samerig::devices
