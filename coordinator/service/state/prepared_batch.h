#pragma once

#include <string>
#include <vector>

#include "coordinator/fit/fit.h"
#include "coordinator/service/state/packed_spec.h"
#include "coordinator/service/state/records.h"
#include "samerig/v1/bookkeeping.pb.h"

namespace samerig::state {

// A submitted batch, after all the processing that does not need the Lab.
// Construct it off the event loop, which then only has to number and queue the
// jobs.
struct PreparedBatch {
  struct Job {
    PackedSpec spec;
    std::string duration_key;
  };
  // The jobs of one target that ask the same of a machine.
  struct Alike {
    std::string target;
    schedule::Demand demand;
    // Positions in PreparedBatch::jobs.
    std::vector<size_t> jobs;
  };

  // `submitted` has passed ValidateBatch(), and its aliases and `work_digest`
  // are filled in.
  explicit PreparedBatch(v1::BatchSpec submitted);

  // Without its jobs.
  v1::BatchSpec spec;
  v1::BatchBookkeeping bookkeeping;
  SpecPacker packer;
  std::vector<Job> jobs;
  // One for each of `jobs`, without `id` and `batch`.
  std::vector<NewJob> records;
  // In the order of their first jobs.
  std::vector<Alike> alike;
};

// Returns the job's DurationRecord::key.
std::string DurationKey(const v1::JobSpec& job);

}  // namespace samerig::state
