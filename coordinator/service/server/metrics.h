#pragma once

#include <absl/status/status.h>
#include <absl/time/time.h>

#include <memory>
#include <optional>
#include <string>

#include "coordinator/service/state/lab.h"

namespace samerig::server {

// The lab's figures for Prometheus. No label comes from a user, so there is a
// fixed number of series and none is a secret. Thread-safe.
class Metrics {
 public:
  // What is read at the moment of a scrape.
  struct Readings {
    state::Gauges lab;
    bool store_works = false;
    int64_t certificate_expiry_seconds = 0;
    uint64_t free_bytes = 0;
  };

  Metrics();
  ~Metrics();

  // `took` is absent for a stream, whose length says nothing of speed.
  void CountCall(const std::string& method, absl::StatusCode code,
                 std::optional<absl::Duration> took);
  void Count(const state::Effects& effects);

  // Returns all metrics in Prometheus's text format.
  std::string Scrape(const Readings& readings) const;

 private:
  struct Families;
  const std::unique_ptr<Families> families_;
};

}  // namespace samerig::server
