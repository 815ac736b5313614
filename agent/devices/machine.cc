#include "agent/devices/machine.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <set>

#include "agent/devices/clocks.h"
#include "agent/devices/cores.h"
#include "agent/devices/findings.h"
#include "agent/devices/host.h"
#include "agent/devices/inventory.h"
#include "agent/devices/monitors.h"
#include "agent/devices/prober.h"
#include "agent/devices/selectors.h"
#include "common/base/status.h"

namespace samerig::devices {
namespace {

// What a machine's leases share.
struct MachineState {
  MachineState(Options given, wire::Topology found)
      : options(std::move(given)), topology(std::move(found)) {}

  const Options options;
  const wire::Topology topology;
  const CorePlan cores{topology, options.grant.cpus, CoreDesigns(options.root)};
  Inventory inventory{options, topology};
  ClockLocks clocks{options};
  std::atomic<int> leases = 0;
};

class HostLease : public Lease {
 public:
  // Takes over `gpus`, which are leased.
  HostLease(MachineState& shared, std::vector<wire::Gpu> gpus,
            Placement placement, v1::Fingerprint host)
      : shared_(shared),
        gpus_(std::move(gpus)),
        placement_(std::move(placement)),
        fingerprint_(std::move(host)) {
    ++shared_.leases;
    fingerprint_.set_cores(FormatList(placement_.cpus));
    if (!gpus_.empty()) {
      fingerprint_.set_device_model(gpus_[0].device().model());
      fingerprint_.set_driver(gpus_[0].device().driver());
      fingerprint_.set_clocks(gpus_[0].clocks());
    }
    if (shared_.options.lock_clocks) LockClocks();
    // Most virtual machines have no governor, so skip reading a file for each
    // core.
    if (!fingerprint_.governor().empty()) {
      fingerprint_.set_governor(
          Governors(shared_.options.root, placement_.cpus));
    }
  }

  ~HostLease() override {
    shared_.clocks.Release(held_);
    shared_.inventory.Return(gpus_);
    --shared_.leases;
  }

  const Placement& placement() const override { return placement_; }
  const v1::Fingerprint& fingerprint() const override { return fingerprint_; }
  std::unique_ptr<Monitor> Watch(OwnsProcess owns) override {
    return MakeMonitor(shared_.options, placement_.cpus[0], gpus_,
                       std::move(owns),
                       [this](const std::string& card, uint32_t xid) {
                         shared_.inventory.NoteXid(card, xid);
                       });
  }

 private:
  bool Hold(const std::vector<wire::Setting>& settings) {
    if (!shared_.clocks.Hold(settings).ok()) return false;
    held_.insert(held_.end(), settings.begin(), settings.end());
    return true;
  }

  // The job runs even if locking fails. Its fingerprint says whether the clocks
  // were locked.
  void LockClocks() {
    Hold(GovernorSettings(shared_.options.root, placement_.cpus));
    std::vector<wire::Setting> settings;
    for (const wire::Gpu& gpu : gpus_) {
      settings.insert(settings.end(), gpu.settings().begin(),
                      gpu.settings().end());
    }
    if (settings.empty() || !Hold(settings)) return;
    fingerprint_.set_clocks(
        settings[0].backend() == wire::BACKEND_NVML
            ? "locked at the base clock" + ReadClockBack(settings[0].target())
            : absl::StrCat("locked at ", settings[0].locked(), " MHz"));
  }

  // NVML does not report the base clock's frequency, so it is read after
  // locking.
  std::string ReadClockBack(const std::string& id) const {
    const absl::StatusOr<wire::Response> response =
        Prober(shared_.options, wire::BACKEND_NVML)
            .Ask(wire::Request::VERB_READ, id);
    if (!response.ok()) return "";
    const double mhz = std::max(response->reading().clock_mhz(),
                                response->reading().idle_clock_mhz());
    return mhz > 0 ? absl::StrCat(", read as ", mhz, " MHz") : "";
  }

  MachineState& shared_;
  const std::vector<wire::Gpu> gpus_;
  const Placement placement_;
  v1::Fingerprint fingerprint_;
  std::vector<wire::Setting> held_;
};

std::vector<std::string> WithoutCpu(std::vector<std::string> devices) {
  std::erase(devices, "cpu");
  return devices;
}

class HostMachine : public Machine {
 public:
  HostMachine(Options options, wire::Topology topology)
      : shared_(std::move(options), std::move(topology)) {
    ReadHost();
  }

  bool HasCores() const { return shared_.cores.core_count() > 0; }

  void Refresh() override {
    // Probing would disturb a job that has the whole machine.
    if (shared_.leases > 0 && !shared_.options.job_per_gpu) return;
    const std::lock_guard lock(refresh_mutex_);
    resumed_ = false;
    shared_.clocks.Retry();
    shared_.inventory.Discover();
    ReadHost();
  }

  absl::Duration RefreshInterval() const override {
    if (resumed_) return absl::Seconds(1);
    // Starting a driver is costly, and each job probes its own GPUs anyway.
    absl::Duration interval = absl::Minutes(5);
    for (const wire::Gpu& gpu : shared_.inventory.Gpus()) {
      if (gpu.device().health() == v1::Device::HEALTH_BUSY) {
        return absl::Seconds(5);
      }
      if (!gpu.device().reason().empty()) interval = absl::Seconds(15);
    }
    return interval;
  }

  void AfterJob(const std::vector<std::string>& devices) override {
    shared_.inventory.Probe(WithoutCpu(devices));
  }

  void Resume() override {
    shared_.inventory.LiftQuarantines();
    resumed_ = true;
  }

  v1::MachineInfo Describe() const override {
    std::unique_lock lock(mutex_);
    v1::MachineInfo info = host_;
    lock.unlock();
    const std::vector<wire::Gpu> gpus = shared_.inventory.Gpus();
    for (const wire::Gpu& gpu : gpus) *info.add_devices() = gpu.device();
    std::vector<v1::Finding> findings = shared_.inventory.Findings();
    std::ranges::move(ExamineGpus(shared_.options, shared_.cores, gpus),
                      std::back_inserter(findings));
    std::ranges::move(shared_.clocks.Findings(), std::back_inserter(findings));
    // Each instance of a card repeats the card's findings.
    std::set<std::string> problems;
    for (const v1::Finding& finding : findings) {
      if (problems.insert(finding.problem()).second) {
        *info.add_findings() = finding;
      }
    }
    return info;
  }

  absl::StatusOr<std::unique_ptr<Lease>> Acquire(
      const std::vector<std::string>& devices, uint32_t cores) override {
    const Options& options = shared_.options;
    const std::vector<std::string> ids = WithoutCpu(devices);
    shared_.inventory.Probe(ids);
    ASSIGN_OR_RETURN(std::vector<wire::Gpu> gpus, shared_.inventory.Take(ids));

    Placement placement;
    shared_.cores.Place(gpus,
                        options.job_per_gpu ? shared_.inventory.Gpus()
                                            : std::vector<wire::Gpu>(),
                        placement);
    if (cores != 0) {
      absl::Status narrowed = shared_.cores.Narrow(cores, placement);
      // A job that has the machine to itself may also take cores on other NUMA
      // nodes, and the agent's.
      if (!narrowed.ok() && (gpus.empty() || !options.job_per_gpu)) {
        placement.cpus = shared_.cores.Cpus();
        narrowed = shared_.cores.Narrow(cores, placement);
      }
      if (!narrowed.ok()) {
        shared_.inventory.Return(gpus);
        return narrowed;
      }
    }
    placement.numa_nodes = MemoryNodes(options.root, placement.numa_nodes);
    std::unique_lock lock(mutex_);
    if (!gpus.empty()) nodes_ = FindGpuNodes(options.root);
    Select(gpus, options, nodes_, placement);
    v1::Fingerprint fingerprint = host_.fingerprint();
    fingerprint.set_device_model(host_.devices(0).model());
    lock.unlock();
    return std::make_unique<HostLease>(
        shared_, std::move(gpus), std::move(placement), std::move(fingerprint));
  }

 private:
  void ReadHost() {
    const Options& options = shared_.options;
    v1::MachineInfo host = DescribeHost(options.root, shared_.topology,
                                        shared_.cores.core_count());
    // History keeps a series for each model. Jobs here get only the fastest
    // cores, so the model's name says so.
    if (shared_.cores.is_hybrid()) {
      host.mutable_devices(0)->mutable_model()->append(" (fastest cores)");
    }
    host.set_job_per_gpu(options.job_per_gpu);
    host.mutable_fingerprint()->set_governor(
        Governors(options.root, shared_.cores.Cpus()));
    for (v1::Finding& finding : ExamineHost(options, shared_.cores)) {
      *host.add_findings() = std::move(finding);
    }
    std::vector<Path> nodes = FindGpuNodes(options.root);
    const std::lock_guard lock(mutex_);
    host_ = std::move(host);
    nodes_ = std::move(nodes);
  }

  MachineState shared_;
  std::mutex refresh_mutex_;
  std::atomic<bool> resumed_ = false;

  mutable std::mutex mutex_;
  v1::MachineInfo host_;
  std::vector<Path> nodes_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Machine>> Machine::Open(Options options) {
  wire::Request request;
  request.set_with_pci(!BackendsInUse(options.root).empty());
  const absl::StatusOr<wire::Response> response =
      Prober(options, wire::BACKEND_HOST)
          .Ask(wire::Request::VERB_TOPOLOGY, "", request);
  RETURN_IF_ERROR(
      Annotate(response.status(), "cannot read this machine's topology"));
  const std::string granted = FormatList(options.grant.cpus);
  auto machine =
      std::make_unique<HostMachine>(std::move(options), response->topology());
  if (!machine->HasCores()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "hwloc shows none of the agent's CPUs (", granted,
        "); unset any HWLOC_ variable that points it at another machine"));
  }
  return machine;
}

}  // namespace samerig::devices
