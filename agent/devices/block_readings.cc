#include "agent/devices/block_readings.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "agent/devices/findings.h"
#include "agent/devices/xid.h"

namespace samerig::devices {
namespace {

// Whether a throttle reason spoils a block. Heat and an external power brake
// come and go by themselves. A power or current limit follows from the job's
// own load, so it is part of what is measured.
bool Disturbs(const std::string& reason) {
  return absl::StrContains(reason, "thermal") ||
         absl::StrContains(reason, "prochot") ||
         absl::StrContains(reason, "ratl") || reason == "power_brake";
}

constexpr size_t kMostProcesses = 16;

}  // namespace

void BlockReadings::Add(const std::string& id, const wire::Reading& reading) {
  const auto [entry, is_first] =
      tracks_.try_emplace(id, Track{reading, reading});
  Track& track = entry->second;
  AddFaults(id, reading);
  // A hang that is found at a block's start came before it.
  if (!is_first && !reading.hang_report().empty()) {
    faults_.insert(absl::StrCat("the kernel reported a hang of ", id,
                                "; its report is ", reading.hang_report()));
  }
  if (!reading.failure().empty()) return;
  track.last = reading;
  if (reading.has_power_watts()) {
    track.watts_sum += reading.power_watts();
    ++track.watts_count;
  }
  if (reading.has_clock_mhz()) {
    const double mhz = reading.clock_mhz();
    if (!extremes_.has_min_clock_mhz() || mhz < extremes_.min_clock_mhz()) {
      extremes_.set_min_clock_mhz(mhz);
    }
    extremes_.set_max_clock_mhz(std::max(mhz, extremes_.max_clock_mhz()));
  }
  if (reading.has_temperature_celsius()) {
    extremes_.set_max_temperature_celsius(std::max(
        reading.temperature_celsius(), extremes_.max_temperature_celsius()));
  }
}

void BlockReadings::AddFaults(const std::string& id,
                              const wire::Reading& reading) {
  const wire::Reading& first = tracks_[id].first;
  std::set<std::string> reasons(reading.throttle_reasons().begin(),
                                reading.throttle_reasons().end());
  for (const auto& [reason, ns] : reading.throttled_ns()) {
    const auto start = first.throttled_ns().find(reason);
    if (start != first.throttled_ns().end() && ns > start->second) {
      reasons.insert(reason);
    }
  }
  for (const std::string& reason : reasons) {
    reasons_.insert(reason);
    if (Disturbs(reason)) {
      disturbances_.insert(absl::StrCat(id, " was throttled (", reason, ")"));
    }
  }
  for (const wire::Process& process : reading.processes()) {
    if (process.desktop() || processes_.size() >= kMostProcesses) continue;
    processes_.insert(DescribeProcess(process));
    disturbances_.insert(
        absl::StrCat(id, " was also used by ", DescribeProcess(process)));
  }
  if (!reading.listing_failure().empty()) {
    disturbances_.insert(absl::StrCat(
        "who uses ", id, " is unknown: ", reading.listing_failure()));
  }
  for (const uint32_t xid : reading.xid_errors()) {
    xids_.insert(xid);
    if (EffectOf(xid) != XidEffect::kNone) {
      faults_.insert(absl::StrCat(id, " reported Xid ", xid));
    }
  }
  if (reading.hang_recorded() && !first.hang_recorded()) {
    faults_.insert(absl::StrCat("the kernel reported a hang of ", id));
  }
  if (!reading.failure().empty()) {
    faults_.insert(absl::StrCat(id, ": ", reading.failure()));
  }
}

// Sums over the job's GPUs.
void BlockReadings::AddEnergy(absl::Duration length,
                              v1::Telemetry& telemetry) const {
  // Energy counters move in steps about this far apart.
  constexpr absl::Duration kCounterStep = absl::Milliseconds(100);
  for (const auto& [id, track] : tracks_) {
    const double joules =
        track.last.energy_joules() - track.first.energy_joules();
    const bool has_energy = track.first.has_energy_joules() &&
                            track.last.has_energy_joules() && joules >= 0;
    if (has_energy) {
      telemetry.set_energy_joules(telemetry.energy_joules() + joules);
    }
    if (track.watts_count > 0) {
      telemetry.set_mean_power_watts(telemetry.mean_power_watts() +
                                     track.watts_sum / track.watts_count);
    } else if (has_energy && length >= kCounterStep) {
      telemetry.set_mean_power_watts(telemetry.mean_power_watts() +
                                     joules / absl::ToDoubleSeconds(length));
    }
  }
}

BlockReport BlockReadings::Finish(absl::Duration length) const {
  BlockReport report = {.telemetry = extremes_,
                        .disturbance = absl::StrJoin(disturbances_, "; "),
                        .fault = absl::StrJoin(faults_, "; ")};
  v1::Telemetry& telemetry = report.telemetry;
  telemetry.mutable_throttle_reasons()->Add(reasons_.begin(), reasons_.end());
  telemetry.mutable_foreign_processes()->Add(processes_.begin(),
                                             processes_.end());
  telemetry.mutable_xid_errors()->Add(xids_.begin(), xids_.end());
  AddEnergy(length, telemetry);
  return report;
}

}  // namespace samerig::devices
