// What the lab keeps on disk: the changes that the store commits, and the
// snapshot that brings a Lab back.
//
// Each `bookkeeping` field is private to the Lab. The store keeps its bytes and
// hands them back, and never reads them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "samerig/v1/batch.pb.h"
#include "samerig/v1/lab.pb.h"

namespace samerig::state {

// A batch as it stands. It has ended once its outcome is not OUTCOME_RUNNING.
// Its jobs that have not ended by then are cancelled, with no record of their
// own.
struct BatchRecord {
  // With `spec` (less its jobs) in Changes::new_batches and in a Snapshot;
  // without in Changes::batches, since the spec never changes.
  v1::Batch batch;
  std::string bookkeeping;
};

// A job as it was submitted: waiting, at attempt 0.
struct NewJob {
  uint64_t id = 0;
  uint64_t batch = 0;
  std::string name;
  std::string target;
  // A serialised v1::JobSpec, which never changes.
  std::string spec;
};

// A job as it stands.
struct JobRecord {
  // Never with `blocks`. With `spec` and `outcome` only when it is
  // JOB_STATE_DONE, which is written exactly once. One that is cancelled while
  // it runs has an `outcome` with only `launches` and `seconds`.
  v1::Job job;
  std::string bookkeeping;
  // For history, when it is JOB_STATE_DONE: the batch's spec (commit, branch,
  // purpose and so on), when it was submitted, and the Device::model that the
  // job ran on, if it ran.
  std::shared_ptr<const v1::BatchSpec> batch_spec;
  int64_t submitted_ms = 0;
  std::string device_model;
};

// A block or a piece of log. (job, attempt, event.sequence) comes exactly once.
// An outcome travels in its JobRecord instead.
struct EventRecord {
  uint64_t batch = 0;
  uint64_t job = 0;
  uint32_t attempt = 0;
  v1::AttemptEvent event;
};

// An owner's recent device time, which decays from `time_ms` on.
struct UsageRecord {
  std::string owner;
  double seconds = 0;
  int64_t time_ms = 0;
};

// How long jobs like this one take.
struct DurationRecord {
  // Stands for a suite, a name and a target. Printable ASCII.
  std::string key;
  double seconds = 0;
  // When such a job last ended.
  int64_t time_ms = 0;
};

// One transaction. Apply the members in this order, and each in its own order.
// A record replaces the one with the same id, name, owner or key.
struct Changes {
  std::vector<BatchRecord> new_batches;
  std::vector<NewJob> new_jobs;
  std::vector<EventRecord> events;
  std::vector<JobRecord> jobs;
  std::vector<BatchRecord> batches;
  std::vector<std::string> removed_machines;
  // Without `state` and `work`.
  std::vector<v1::Machine> machines;
  std::vector<UsageRecord> usage;
  std::vector<DurationRecord> durations;

  bool empty() const {
    return new_batches.empty() && new_jobs.empty() && events.empty() &&
           jobs.empty() && batches.empty() && removed_machines.empty() &&
           machines.empty() && usage.empty() && durations.empty();
  }
};

// A waiting or running job.
struct OpenJob {
  // As last written, or else with `id`, `batch` and JOB_STATE_WAITING.
  v1::Job job;
  std::string bookkeeping;
  // NewJob::spec.
  std::string spec;
  // The highest sequence stored for its current attempt, or 0.
  uint32_t last_event = 0;
};

// An ended batch that was submitted with a key. Submitting the same work with
// that key again returns this batch.
struct KeyRecord {
  std::string owner;
  std::string key;
  uint64_t batch = 0;
  std::string project;
  std::string work_digest;
  int64_t ended_ms = 0;
};

// Everything that a Lab needs to resume after a restart.
struct Snapshot {
  // Above every id that was ever stored.
  uint64_t next_batch = 1;
  uint64_t next_job = 1;
  // The unfinished batches and their open jobs, both by rising id.
  std::vector<BatchRecord> batches;
  std::vector<OpenJob> jobs;
  std::vector<v1::Machine> machines;
  std::vector<UsageRecord> usage;
  // These two go from the oldest to the newest.
  std::vector<KeyRecord> keys;
  std::vector<DurationRecord> durations;
};

}  // namespace samerig::state
