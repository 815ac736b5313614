#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "coordinator/service/state/records.h"

namespace samerig::state {

// An in-memory stand-in for the database. It applies a Lab's changes, and gives
// the snapshot that a restarted Lab loads.
struct MemoryStore {
  void Commit(const Changes& changes);
  Snapshot Load() const;

  std::map<uint64_t, BatchRecord> batches;
  std::map<uint64_t, OpenJob> jobs;
  // By job and attempt.
  std::map<std::pair<uint64_t, uint32_t>, std::vector<v1::AttemptEvent>> events;
  std::map<std::string, v1::Machine> machines;
  std::map<std::string, UsageRecord> usage;
  std::map<std::string, DurationRecord> durations;
};

}  // namespace samerig::state
