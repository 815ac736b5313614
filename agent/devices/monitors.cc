#include "agent/devices/monitors.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "agent/devices/prober.h"
#include "agent/devices/protocol/system.h"
#include "agent/devices/tally.h"
#include "common/base/clock.h"

namespace samerig::devices {
namespace {

// Records, and never objects: it cannot tell the job's load from another's.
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

// During a block the prober and the tally belong to the sampling thread.
class GpuMonitor : public Monitor {
 public:
  GpuMonitor(const Options& options, int cpu, std::span<const wire::Gpu> gpus,
             OwnsProcess owns)
      : interval_(options.sample_interval),
        owns_(std::move(owns)),
        host_(options.root, cpu),
        prober_(options, gpus[0].backend()) {
    for (const wire::Gpu& gpu : gpus) ids_.push_back(gpu.device().id());
  }
  ~GpuMonitor() override { StopSampling(); }

  void BeginBlock() override {
    StopSampling();
    tally_ = Tally();
    broken_ = false;
    Sample(/*at_edge=*/true, /*with_processes=*/true);
    host_.BeginBlock();
    sampling_ = true;
    thread_ = std::thread([this] { KeepSampling(); });
  }

  BlockReport EndBlock() override {
    StopSampling();
    Sample(/*at_edge=*/true, /*with_processes=*/true);
    BlockReport report = tally_.Finish(host_.Elapsed());
    host_.AddTo(report.telemetry);
    return report;
  }

 private:
  void KeepSampling() {
    constexpr int kSamplesPerProcessList = 4;
    for (int count = 0; Wait(); ++count) {
      Sample(/*at_edge=*/false, count % kSamplesPerProcessList == 0);
    }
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

  // A pid that we cannot look up has just ended, or is of a namespace above
  // ours. It may be the job's, except at a block's edge, where the job has
  // none.
  bool IsForeign(const wire::Process& process, bool at_edge) const {
    if (process.name().empty()) return at_edge;
    // In this order: a process that ends meanwhile is no longer anyone's.
    return !owns_(process.pid()) && !LivingProcessName(process.pid()).empty();
  }

  void Sample(bool at_edge, bool with_processes) {
    wire::Request request;
    request.set_settle(at_edge);
    request.set_with_processes(with_processes);
    for (const std::string& id : ids_) {
      // A hung driver costs a block one deadline, not one a sample.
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
      tally_.Add(id, reading);
    }
  }

  const absl::Duration interval_;
  const OwnsProcess owns_;
  std::vector<std::string> ids_;
  HostMonitor host_;
  Prober prober_;
  Tally tally_;
  bool broken_ = false;

  std::mutex mutex_;
  std::condition_variable stopped_;
  bool sampling_ = false;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Monitor> MakeMonitor(const Options& options, int cpu,
                                     std::span<const wire::Gpu> gpus,
                                     OwnsProcess owns) {
  if (gpus.empty()) return std::make_unique<HostMonitor>(options.root, cpu);
  return std::make_unique<GpuMonitor>(options, cpu, gpus, std::move(owns));
}

}  // namespace samerig::devices
