#include "agent/devices/monitors.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "agent/devices/block_readings.h"
#include "agent/devices/prober.h"
#include "agent/devices/protocol/system.h"
#include "common/base/clock.h"

namespace samerig::devices {
namespace {

// Records CPU pressure and throttling. It never marks a block as disturbed,
// since it cannot tell the job's load from another program's.
class HostMonitor : public Monitor {
 public:
  HostMonitor(const Path& root, int cpu)
      : pressure_(root / "proc/pressure/cpu"),
        throttles_(root / absl::StrCat("sys/devices/system/cpu/cpu", cpu,
                                       "/thermal_throttle/"
                                       "package_throttle_count")) {}

  void BeginBlock() override {
    start_ = ReadClock().steady;
    waited_us_ = WaitedMicroseconds();
    throttle_count_ = ReadNumber(throttles_);
  }

  BlockReport EndBlock() override {
    BlockReport report;
    AddTo(report.telemetry);
    return report;
  }

  void AddTo(v1::Telemetry& telemetry) const {
    const std::optional<double> waited_us = WaitedMicroseconds();
    if (waited_us && waited_us_) {
      const double length_us =
          std::max(1.0, absl::ToDoubleMicroseconds(Elapsed()));
      telemetry.set_cpu_pressure(
          std::clamp((*waited_us - *waited_us_) / length_us, 0.0, 1.0));
    }
    if (throttle_count_ && ReadNumber(throttles_) > throttle_count_) {
      telemetry.add_throttle_reasons("cpu_thermal");
    }
  }

  absl::Duration Elapsed() const { return ReadClock().steady - start_; }

 private:
  // From "some avg10=0.00 avg60=0.00 avg300=0.00 total=123".
  std::optional<double> WaitedMicroseconds() const {
    const std::string text = ReadText(pressure_);
    const std::vector<absl::string_view> words =
        absl::StrSplit(text, absl::ByAnyChar("=\n"));
    double total = 0;
    if (words.size() < 5 || !absl::SimpleAtod(words[4], &total)) {
      return std::nullopt;
    }
    return total;
  }

  const Path pressure_;
  const Path throttles_;
  absl::Duration start_;
  std::optional<double> waited_us_;
  std::optional<double> throttle_count_;
};

// A thread reads the sensors during a block.
class GpuMonitor : public Monitor {
 public:
  GpuMonitor(const Options& options, int cpu, std::span<const wire::Gpu> gpus,
             OwnsProcess owns, OnXid on_xid)
      : interval_(options.sample_interval),
        owns_(std::move(owns)),
        on_xid_(std::move(on_xid)),
        gpus_(gpus.begin(), gpus.end()),
        host_(options.root, cpu),
        prober_(options, gpus[0].backend()) {}
  ~GpuMonitor() override { StopSampling(); }

  void BeginBlock() override {
    StopSampling();
    block_readings_ = BlockReadings();
    broken_ = false;
    Sample(Moment::kEdge);
    host_.BeginBlock();
    sampling_ = true;
    thread_ = std::thread([this] { KeepSampling(); });
  }

  BlockReport EndBlock() override {
    StopSampling();
    Sample(Moment::kEdge);
    BlockReport report = block_readings_.Finish(host_.Elapsed());
    host_.AddTo(report.telemetry);
    return report;
  }

  void BetweenLaunches() override { Sample(Moment::kBetweenLaunches); }

 private:
  enum class Moment { kEdge, kBetweenLaunches, kLaunch };

  void KeepSampling() {
    while (Wait()) Sample(Moment::kLaunch);
  }

  // Returns whether to go on.
  bool Wait() {
    std::unique_lock lock(mutex_);
    return !stopped_.wait_for(lock, absl::ToChronoNanoseconds(interval_),
                              [this] { return !sampling_; });
  }

  void StopSampling() {
    {
      const std::lock_guard lock(mutex_);
      sampling_ = false;
    }
    stopped_.notify_all();
    if (thread_.joinable()) thread_.join();
  }

  // A process with no name has just ended, or is in a pid namespace above ours.
  // It may be the job's, except at a block's start or end, when the job has no
  // launch running.
  bool IsForeign(const wire::Process& process, bool at_edge) const {
    if (process.name().empty()) return at_edge;
    // Check ownership first. A process of the job that ends meanwhile then
    // fails the second check, and is not taken for foreign.
    return !owns_(process.pid()) && !LivingProcessName(process.pid()).empty();
  }

  void Sample(Moment moment) {
    const std::lock_guard lock(sample_mutex_);
    const bool at_edge = moment == Moment::kEdge;
    wire::Request request;
    request.set_settle(at_edge);
    request.set_with_processes(moment != Moment::kLaunch);
    for (const wire::Gpu& gpu : gpus_) {
      const std::string& id = gpu.device().id();
      // After a failure, skip the block's remaining samples, so that a hung
      // driver costs only one deadline.
      if (broken_) return;
      const absl::StatusOr<wire::Response> response =
          prober_.Ask(wire::Request::VERB_READ, id, request);
      wire::Reading reading;
      if (response.ok()) {
        reading = response->reading();
        reading.clear_processes();
        for (const wire::Process& process : response->reading().processes()) {
          if (IsForeign(process, at_edge)) *reading.add_processes() = process;
        }
      } else {
        broken_ = true;
        reading.set_failure(std::string(response.status().message()));
      }
      for (const uint32_t xid : reading.xid_errors()) on_xid_(gpu.card(), xid);
      block_readings_.Add(id, reading);
    }
  }

  const absl::Duration interval_;
  const OwnsProcess owns_;
  const OnXid on_xid_;
  const std::vector<wire::Gpu> gpus_;
  HostMonitor host_;

  // Guards these three while the thread runs.
  std::mutex sample_mutex_;
  Prober prober_;
  BlockReadings block_readings_;
  bool broken_ = false;

  std::mutex mutex_;
  std::condition_variable stopped_;
  bool sampling_ = false;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Monitor> MakeMonitor(const Options& options, int cpu,
                                     std::span<const wire::Gpu> gpus,
                                     OwnsProcess owns, OnXid on_xid) {
  if (gpus.empty()) return std::make_unique<HostMonitor>(options.root, cpu);
  return std::make_unique<GpuMonitor>(options, cpu, gpus, std::move(owns),
                                      std::move(on_xid));
}

}  // namespace samerig::devices
