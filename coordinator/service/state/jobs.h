// Unfinished batches, and the life of a job:
//
//   waiting -> running -> done
//      ^----------'  (a fault of the lab, a bounded number of times)
//
// A waiting or running job may be cancelled, and a waiting job is done if no
// machine can run it. In a batch with a budget, a job that needs more time also
// goes back to waiting, for the time that other jobs leave unused.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "coordinator/service/state/context.h"
#include "coordinator/service/state/packed_spec.h"
#include "coordinator/service/state/recent_map.h"
#include "samerig/v1/bookkeeping.pb.h"

namespace samerig::state {

struct Batch;

// The most waiting jobs that one event ends, so that a large batch does not
// hold up the event loop.
inline constexpr size_t kMostEndedAtOnce = 250;

// The state that a job has only once it has been attempted.
struct AttemptState {
  // Without `spec` and `outcome`.
  v1::Job record;
  v1::JobBookkeeping bookkeeping;
  // The remaining members describe the running attempt.
  schedule::GroupId group;
  // The job's spec with only its suite, name, group and target.
  v1::JobSpec names;
  absl::Duration started;
  // When the agent expects the attempt to end, judging by its launches so far.
  std::optional<absl::Duration> expected_end;
  double advanced_seconds = 0;
  uint32_t last_event = 0;
  // The agent has reported that it holds the attempt.
  bool reported = false;
  // The agent process that last reported the attempt is the one that was given
  // it. The agent has not restarted, so a loss that it reports is a fault of
  // its machine.
  bool same_agent = false;
};

// A job that is waiting or running.
struct Job {
  v1::AttemptId attempt() const;

  uint64_t id = 0;
  Batch* batch = nullptr;
  PackedSpec spec;
  double expected_seconds = schedule::kUnknownSeconds;
  absl::Duration queued;
  std::unique_ptr<AttemptState> attempt_state;
};

struct Batch {
  // Without `spec`.
  v1::Batch record;
  v1::BatchBookkeeping bookkeeping;
  std::shared_ptr<const v1::BatchSpec> spec;
  SpecPacker packer;
  std::map<uint64_t, Job> jobs;
  std::set<uint64_t> running;
  // The jobs that need more time. They stay out of the queue until the batch's
  // other jobs have ended or paused.
  std::set<uint64_t> paused;
  std::map<schedule::GroupId, int> running_in;
  // For the waiting jobs: the sum of the known durations, and how many jobs
  // have no known duration.
  double known_seconds = 0;
  int unknown = 0;
};

// By Job::id.
using HeldJobs = std::map<uint64_t, Job*>;

class Jobs {
 public:
  // Takes all but the machines from `snapshot`.
  Jobs(Context& context, Snapshot& snapshot);

  absl::StatusOr<v1::SubmitResponse> Submit(const std::string& owner,
                                            PreparedBatch& prepared);
  std::optional<v1::Batch> Cancel(uint64_t id, const std::string& reason);

  // `instance` identifies the agent process on the chosen machine.
  void Start(const schedule::Placement& placement, const std::string& instance);
  // These two take a running job, and may destroy it and its batch. Record()
  // returns whether the attempt still runs.
  bool Record(Job& job, v1::AttemptEvent event);
  void Lose(Job& job, const std::string& why);
  // Ends some of the jobs that have waited too long for a machine, or that no
  // budget is left for. Returns whether there may be more.
  bool EndOverdue();
  // Drops the keys and durations that are past their age.
  void ForgetOld();

  // Returns the running job whose current attempt is `id`, or null. This check
  // is what keeps a stale attempt's events from counting.
  Job* FindRunning(const v1::AttemptId& id) const;
  const HeldJobs& HeldBy(const std::string& machine) const;
  static v1::Assignment AssignmentOf(const Job& job);

  // The machines that have gained or lost an attempt since the last call.
  std::set<std::string> TakeTouched() { return std::exchange(touched_, {}); }
  // Puts the batches that have changed into the effects.
  void Flush();

  std::optional<v1::WatchResponse> Progress(uint64_t id, Now now) const;
  v1::WhyResponse Why(uint64_t id, Now now) const;
  void ReadGauges(Now now, Gauges& gauges) const;

 private:
  void Restore(const OpenJob& open);
  absl::Status CheckQueueLimit(const std::string& owner,
                               const PreparedBatch& prepared) const;
  std::optional<uint64_t> FindKey(const std::string& key) const;
  Batch& AddBatch(v1::Batch record);
  Job& AddJob(Batch& batch, uint64_t id, PackedSpec spec,
              const std::string& duration_key);
  void AddJobs(Batch& batch, PreparedBatch& prepared);
  v1::Batch EndBatch(Batch& batch);
  void EndIfDone(Batch& batch);
  v1::Batch Describe(const Batch& batch) const;
  static std::optional<double> SecondsLeft(const Batch& batch, Now now);

  schedule::Demand DemandOf(const Job& job, const v1::JobSpec& spec) const;
  // The pools whose allocations end sooner than the job would.
  std::vector<std::string> ShortPools(const Job& job) const;
  void Enqueue(Job& job, const v1::JobSpec& spec);
  void Enqueue(std::span<Job* const> alike, const std::string& target,
               const schedule::Demand& demand);
  // Returns how many it took off the queue.
  size_t FailStranded();
  static void CountWaiting(const Job& job, int change);
  void Hold(Job& job);
  void Release(Job& job, double measured_seconds);
  void KeepModel(const Batch& batch, const schedule::GroupId& group);
  void End(Job& job, v1::AttemptOutcome outcome);
  bool MayRetry(const Job& job, const v1::Failure& fault) const;
  void Retry(Job& job, const v1::Failure& fault);
  void Finish(Job& job, v1::AttemptOutcome outcome);
  void RecordDuration(const v1::Job& job);
  void RecordBlock(Job& job, const v1::Block& block);

  // The seconds of the batch's budget to give a waiting job that starts now.
  static double Grant(const Batch& batch);
  void Pause(Job& job, v1::AttemptOutcome outcome);
  // Once only paused jobs are left, queues those that the rest of the budget
  // can help, or else ends them: kMostEndedAtOnce in each call.
  void ResumePaused(Batch& batch);
  JobRecord& Save(Job& job, v1::JobState state);

  Context& context_;
  uint64_t next_batch_;
  uint64_t next_job_;
  std::map<uint64_t, Batch> batches_;
  absl::flat_hash_map<uint64_t, Job*> jobs_;
  absl::flat_hash_map<std::string, HeldJobs> held_;
  // The batches with a key, by a digest of their owner, project, key and work.
  absl::flat_hash_map<std::string, uint64_t> unfinished_keys_;
  RecentMap<uint64_t> ended_keys_{kKeysKept};
  // The unfinished batches, by owner, project and group.
  absl::flat_hash_map<std::array<std::string, 3>, uint64_t> groups_;
  RecentMap<double> durations_{kDurationsKept};
  std::set<std::string> touched_;
  // Batches whose record must be written, and batches that have news for
  // watchers.
  std::set<uint64_t> unsaved_;
  std::set<uint64_t> changed_;
  // The running jobs whose bookkeeping is to be written.
  std::set<uint64_t> unsaved_jobs_;
};

}  // namespace samerig::state
