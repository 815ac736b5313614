// How a batch's budget flows to the jobs that need it. Each job first gets an
// equal part of what is left when it starts. Those that are undecided at the
// end of their part then take turns at what the others did not use.

#include <algorithm>
#include <tuple>

#include "coordinator/service/state/jobs.h"

namespace samerig::state {
namespace {

constexpr uint32_t kMostTurns = 8;
// A turn is worth its warm-up only if it has time for this many launches.
constexpr double kLeastLaunches = 6;

double Unspent(const Batch& batch) {
  double seconds =
      batch.spec->budget_seconds() - batch.record.machine_seconds();
  for (const uint64_t id : batch.running) {
    seconds -= batch.jobs.at(id).attempt_state->bookkeeping.grant_seconds();
  }
  return std::max(seconds, 0.0);
}

}  // namespace

double Jobs::Grant(const Batch& batch) {
  const size_t queued =
      batch.jobs.size() - batch.running.size() - batch.paused.size();
  return Unspent(batch) / static_cast<double>(queued);
}

void Jobs::Pause(Job& job, v1::AttemptOutcome outcome) {
  v1::JobBookkeeping& bookkeeping = job.attempt_state->bookkeeping;
  bookkeeping.set_turns(bookkeeping.turns() + 1);
  *bookkeeping.mutable_last_turn() = std::move(outcome);
  job.batch->paused.insert(job.id);
  Save(job, v1::JOB_STATE_WAITING);
}

void Jobs::ResumePaused(Batch& batch) {
  if (batch.paused.size() != batch.jobs.size()) return;
  // For each job: whether it has no `unsafe` result, the shortest useful turn,
  // and its id. Jobs with an unsafe result sort first.
  std::vector<std::tuple<bool, double, uint64_t>> wanting;
  const double unspent = Unspent(batch);
  for (const uint64_t id : batch.paused) {
    const v1::JobBookkeeping& bookkeeping =
        batch.jobs.at(id).attempt_state->bookkeeping;
    const v1::AttemptOutcome& last = bookkeeping.last_turn();
    const double least =
        kLeastLaunches * last.seconds() / std::max(last.launches(), 1U);
    if (bookkeeping.turns() >= kMostTurns || least > unspent) continue;
    wanting.emplace_back(
        std::ranges::none_of(last.results(), &v1::Result::unsafe), least, id);
  }
  std::ranges::sort(wanting);

  double chosen = 0;
  for (const auto& [safe, least, id] : wanting) {
    if (safe != std::get<bool>(wanting[0]) || least * ++chosen > unspent) break;
    Job& job = batch.jobs.at(id);
    batch.paused.erase(id);
    Enqueue(job, job.spec.Unpack());
  }
  if (!wanting.empty()) return;
  for (size_t left = std::min(batch.paused.size(), kMostEndedAtOnce); left > 0;
       --left) {
    Job& job =
        batch.jobs.at(batch.paused.extract(batch.paused.begin()).value());
    Finish(job, job.attempt_state->bookkeeping.last_turn());
  }
}

}  // namespace samerig::state
