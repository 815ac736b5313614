// The promises of the design, checked against what reaches the disk and what
// runs on the devices.
#pragma once

#include <set>
#include <string>

#include "samerig/v1/agent.pb.h"
#include "tests/sim/world.h"
#include "tests/support/state/memory_store.h"

namespace samerig::sim {

// The machine that can run every job, except those of the target `nowhere`.
inline constexpr char kFullMachine[] = "m0";

// A string that identifies the attempt. Each simulated event and outcome
// carries it, so that the checker can tell which attempt made them.
std::string MarkOf(const v1::AttemptId& id);

// Watches the events of a simulated run, and reports each broken promise to the
// World.
class Checker {
 public:
  Checker(World& world, const state::MemoryStore& store)
      : world_(world), store_(store) {}

  // Call this before the store applies `changes`.
  void Committing(const state::Changes& changes);
  // Called when an agent starts an attempt, and when it deletes one from its
  // spool.
  void Starting(const v1::Assignment& assignment);
  void Forgetting(const v1::AttemptId& id);
  // Called when a client is given a batch's id.
  void Acknowledged(const std::string& key, uint64_t batch);
  // The final checks. Call this once the faults have stopped and the lab has
  // had time to finish its work.
  void Finished(uint32_t max_attempts);

 private:
  void CheckJob(const state::JobRecord& record);
  void CheckEnd(const v1::Job& job, uint32_t max_attempts);

  World& world_;
  const state::MemoryStore& store_;
  // By job and attempt.
  std::map<std::pair<uint64_t, uint32_t>, std::string> marks_;
  std::map<std::pair<uint64_t, uint32_t>, uint32_t> last_events_;
  // The launches that an attempt inherited from the job's previous turn. They
  // are kept by attempt, since a stale assignment can start after a newer one.
  std::map<std::pair<uint64_t, uint32_t>, uint32_t> earlier_launches_;
  std::set<std::string> started_;
  std::set<uint64_t> ended_jobs_;
  std::set<uint64_t> ended_batches_;
  // Batches that were open while kFullMachine was not registered. Such a batch
  // may rightly have bound a target to a device model that cannot run all the
  // target's jobs, so it may have unschedulable ones.
  std::set<uint64_t> open_without_full_machine_;
  std::set<std::string> keys_;
  // The device model that gave the results, by batch and target.
  std::map<std::pair<uint64_t, std::string>, std::string> models_;
};

}  // namespace samerig::sim
