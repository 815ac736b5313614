// The coordinator's core: batches, jobs, machines and leases.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "coordinator/service/state/effects.h"
#include "coordinator/service/state/options.h"
#include "coordinator/service/state/prepared_batch.h"
#include "coordinator/service/state/records.h"

namespace samerig::state {

// InvalidArgument if no agent could run `spec` as it is, or if it passes a
// limit. Thread-safe, and the slow part of a submit.
absl::Status ValidateBatch(const v1::BatchSpec& spec);

// For BatchSpec.work_digest: equal for batches that measure the same builds in
// the same way, wherever they were submitted from. Thread-safe.
std::string WorkDigest(const v1::BatchSpec& spec);

// The digests of the trees that a job reads.
std::vector<std::string> TreesOf(const v1::JobSpec& job);

// A job's current attempt, and where it runs.
struct HeldAttempt {
  v1::Assignment assignment;
  std::string machine;
  std::string device_model;
};

// Counts of the lab's jobs, machines and devices, for metrics.
struct Gauges {
  size_t batches = 0;
  size_t waiting_jobs = 0;
  size_t running_jobs = 0;
  size_t unschedulable_jobs = 0;
  double oldest_wait_seconds = 0;
  // Indexed by v1::Machine::State.
  size_t machines[v1::Machine::State_ARRAYSIZE] = {};
  // These count the GPUs of online machines, or the `cpu` of one that has no
  // GPU.
  size_t devices = 0;
  size_t busy_devices = 0;
  size_t quarantined_devices = 0;
  // Totals since the Lab was constructed.
  uint64_t attempts_started = 0;
  uint64_t jobs_finished = 0;
  uint64_t retries = 0;
  uint64_t leases_expired = 0;
  double device_seconds = 0;
};

// Events go in through the methods, and effects come out of TakeEffects(). It
// does no I/O and is not thread-safe. It holds unfinished batches only: ask the
// store for the rest.
//
// Its state is ahead of what is on disk. If a commit fails, retry it until it
// succeeds, or destroy the Lab and construct another from the store.
class Lab {
 public:
  Lab(const LabOptions& options, Snapshot snapshot, uint64_t seed, Now now);
  ~Lab();

  // The batch's trees must be stored already. Moves what it needs out of
  // `batch`, and leaves the rest for the caller to free. When the answer is
  // `repeated` and that batch has ended, only `batch.id` is set.
  // ResourceExhausted: the queue is full.
  absl::StatusOr<v1::SubmitResponse> Submit(const std::string& owner,
                                            PreparedBatch& batch, Now now);
  // Returns the ended batch, or nothing if it is unknown or had ended already.
  // `reason` is shown to users, as in "cancelled by ci".
  std::optional<v1::Batch> Cancel(uint64_t batch, const std::string& reason,
                                  Now now);

  // A request from an agent. One with `hello` opens the session, and the caller
  // has checked that its token speaks for that machine. A refusal (protocol
  // version, two agents with one name) comes out in Effects::closed. Requests
  // of a session that is closed are ignored.
  void Receive(SessionId session, v1::SessionRequest request, Now now);
  // Reports that the stream has ended. The machine keeps its jobs until its
  // lease expires.
  void Disconnect(SessionId session, Now now);

  // Call Tick() once `Now::steady` reaches NextDeadline(), which any event may
  // move. The deadline is never more than a heartbeat away, so a late Tick()
  // shows that the coordinator itself was paused, and agents are not blamed for
  // that silence.
  void Tick(Now now);
  absl::Duration NextDeadline() const;

  // NotFound: no such machine.
  absl::Status Label(const v1::LabelMachineRequest& request, Now now);
  absl::Status Drain(const std::string& machine, const std::string& reason,
                     Now now);
  absl::Status Resume(const std::string& machine, Now now);
  // Closes its session. The caller forgets its token, as for every name in
  // Changes::removed_machines.
  absl::Status Remove(const std::string& machine, Now now);

  // For the driver of one of LabOptions::pools, which makes one call at a time:
  // while a review is needed, it lists the pool's allocations every few
  // seconds, carries out the orders, and reports the answer to each request.
  bool PoolNeedsReview(const std::string& pool) const;
  schedule::PoolOrders ReviewPool(
      const std::string& pool,
      const absl::StatusOr<std::vector<schedule::Allocation>>& listing,
      Now now);
  void PoolRequested(const std::string& pool,
                     const absl::StatusOr<std::string>& allocation, Now now);

  // Returns the effects that have accumulated since the last call.
  Effects TakeEffects();
  // Returns the answers to heartbeats that only repeat what the agent was last
  // told. They need no commit, so send them at once. `unsent` is how many of
  // the latest Effects are still waiting for their commit.
  std::vector<AgentMessage> TakeRepeatedAnswers(size_t unsent);

  // Returns all machines, sorted by name. With a `name`, returns only that
  // machine, or NotFound.
  absl::StatusOr<std::vector<v1::Machine>> Machines(
      const std::string& name = "") const;
  // An unfinished batch with its estimate and running jobs; else nothing.
  std::optional<v1::WatchResponse> Progress(uint64_t batch, Now now) const;
  // Says why the batch's jobs wait, or those of every unfinished batch if
  // `batch` is 0. Empty for a batch that has ended.
  v1::WhyResponse Why(uint64_t batch, Now now) const;
  // Whether a job that the machine holds reads this tree.
  bool MayRead(const std::string& machine, const std::string& tree) const;
  bool IsCurrent(const v1::AttemptId& id) const;
  // Nothing unless `id` is its job's current attempt.
  std::optional<HeldAttempt> FindAttempt(const v1::AttemptId& id) const;
  Gauges ReadGauges(Now now) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace samerig::state
