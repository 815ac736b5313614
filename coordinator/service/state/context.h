#pragma once

#include <map>
#include <random>
#include <string>

#include "common/base/clock.h"
#include "coordinator/service/schedule/pool.h"
#include "coordinator/service/schedule/scheduler.h"
#include "coordinator/service/state/effects.h"
#include "coordinator/service/state/lab.h"
#include "coordinator/service/state/options.h"

namespace samerig::state {

// What the parts of a Lab share.
struct Context {
  const LabOptions options;
  // The time of the event being handled.
  Now now;
  schedule::Scheduler scheduler;
  std::mt19937_64 random;
  std::map<std::string, schedule::Pool> pools;
  Effects effects;
  // Only the running totals are kept here. Lab::ReadGauges computes the other
  // fields.
  Gauges totals;
};

}  // namespace samerig::state
