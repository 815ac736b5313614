#include "coordinator/service/server/metrics.h"

#include <absl/strings/ascii.h>
#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "common/base/install.h"

namespace samerig::server {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;
using prometheus::Registry;
using Buckets = Histogram::BucketBoundaries;

template <typename Metric>
Family<Metric>& Add(Registry& registry, const std::string& name,
                    const std::string& help) {
  return prometheus::detail::Builder<Metric>()
      .Name("samerig_" + name)
      .Help(help)
      .Register(registry);
}

// Turns `OUTCOME_PASSED` into `passed`.
std::string EnumLabel(const std::string& enumerator) {
  return absl::AsciiStrToLower(enumerator.substr(enumerator.find('_') + 1));
}

void AddReadings(Registry& registry, const Metrics::Readings& readings) {
  const state::Gauges& lab = readings.lab;
  const auto gauge = [&](const char* name, const char* help, double value) {
    Add<Gauge>(registry, name, help).Add({}).Set(value);
  };
  const auto counter = [&](const char* name, const char* help, double value) {
    Add<Counter>(registry, name, help).Add({}).Increment(value);
  };
  gauge("batches_running", "Unfinished batches.", lab.batches);
  gauge("jobs_waiting", "The depth of the queue.", lab.waiting_jobs);
  gauge("jobs_running", "Jobs on a machine.", lab.running_jobs);
  gauge("jobs_unschedulable", "Waiting jobs that no machine could run.",
        lab.unschedulable_jobs);
  gauge("oldest_wait_seconds", "Of the waiting jobs.", lab.oldest_wait_seconds);
  gauge("devices", "Devices of the machines that are online.", lab.devices);
  gauge("devices_busy", "Devices that run a job.", lab.busy_devices);
  gauge("devices_quarantined", "Devices that failed a probe.",
        lab.quarantined_devices);
  gauge("store_up", "0 while commits fail.", readings.store_works);
  gauge("certificate_expiry_timestamp_seconds", "Of the server's certificate.",
        readings.certificate_expiry_seconds);
  gauge("disk_free_bytes", "Where builds are kept.", readings.free_bytes);
  counter("attempts_total", "Attempts started.", lab.attempts_started);
  counter("jobs_finished_total", "Jobs with an outcome.", lab.jobs_finished);
  counter("retries_total", "Jobs retried after a fault of the lab.",
          lab.retries);
  counter("leases_expired_total", "Attempts taken from a silent machine.",
          lab.leases_expired);
  counter("device_busy_seconds_total", "Device time used.", lab.device_seconds);
  auto& machines = Add<Gauge>(registry, "machines", "Machines, by state.");
  for (int state = 1; state < v1::Machine::State_ARRAYSIZE; ++state) {
    machines.Add({{"state", EnumLabel(v1::Machine::State_Name(state))}})
        .Set(lab.machines[state]);
  }
  Add<Gauge>(registry, "build_info", "Always 1.")
      .Add({{"version", Version()}})
      .Set(1);
}

}  // namespace

struct Metrics::Families {
  Registry registry;
  Family<Counter>& calls =
      Add<Counter>(registry, "rpcs_total", "Finished calls, by status.");
  Family<Histogram>& latency =
      Add<Histogram>(registry, "rpc_duration_seconds", "Of unary calls.");
  Family<Counter>& batches =
      Add<Counter>(registry, "batches_total", "Ended batches, by outcome.");
  Counter& quarantines =
      Add<Counter>(registry, "quarantines_total", "Devices put in quarantine.")
          .Add({});
  Histogram& wait =
      Add<Histogram>(registry, "queue_wait_seconds",
                     "Before an attempt starts.")
          .Add({}, Buckets{0.1, 1, 10, 60, 300, 900, 3600, 14400, 86400});
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}
Metrics::~Metrics() = default;

void Metrics::CountCall(const std::string& method, absl::StatusCode code,
                        std::optional<absl::Duration> took) {
  families_->calls
      .Add({{"method", method}, {"code", absl::StatusCodeToString(code)}})
      .Increment();
  if (!took) return;
  families_->latency
      .Add({{"method", method}}, Buckets{0.001, 0.005, 0.025, 0.1, 0.5, 2, 10})
      .Observe(absl::ToDoubleSeconds(*took));
}

void Metrics::Count(const state::Effects& effects) {
  for (const double seconds : effects.waited_seconds) {
    families_->wait.Observe(seconds);
  }
  for (const v1::Batch& batch : effects.ended_batches) {
    families_->batches
        .Add({{"outcome", EnumLabel(v1::Outcome_Name(batch.outcome()))}})
        .Increment();
  }
  families_->quarantines.Increment(effects.quarantines.size());
}

std::string Metrics::Scrape(const Readings& readings) const {
  Registry now;
  AddReadings(now, readings);
  const prometheus::TextSerializer serializer;
  return serializer.Serialize(now.Collect()) +
         serializer.Serialize(families_->registry.Collect());
}

}  // namespace samerig::server
