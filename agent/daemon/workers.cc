#include "agent/daemon/workers.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <functional>

#include "agent/daemon/attempt_host.h"
#include "common/base/ids.h"
#include "common/base/log.h"
#include "common/base/quantity.h"
#include "common/base/text.h"

namespace samerig::agentd {
namespace {

std::string Ending(const v1::AttemptOutcome& outcome, bool stopped) {
  if (stopped) return "stopped";
  if (outcome.has_lab_fault())
    return "given up: " + outcome.lab_fault().detail();
  return absl::StrFormat("done in %s, with %s and %s",
                         HumanDuration(absl::Seconds(outcome.seconds())),
                         Count(outcome.results_size(), "result"),
                         Count(outcome.failures_size(), "failure"));
}

}  // namespace

void Workers::Join() {
  // Destroying `last` joins the threads. They need `mutex_` to finish, so
  // `last` is declared before the lock and destroyed after it.
  std::list<Worker> last;
  const std::scoped_lock lock(mutex_);
  for (Worker& worker : workers_) worker.stop.request_stop();
  last.swap(workers_);
}

void Workers::Start(const v1::Assignment& assignment) {
  const std::scoped_lock lock(mutex_);
  auto worker = std::ranges::find_if(
      workers_, [](const Worker& one) { return !one.assignment; });
  if (worker == workers_.end()) {
    worker = workers_.emplace(worker);
    worker->thread =
        std::jthread(std::bind_front(&Workers::Work, this, std::ref(*worker)));
  }
  worker->assignment = assignment;
  worker->stop = std::stop_source();
  worker->assigned.notify_one();
}

void Workers::Stop(const v1::AttemptId& id) {
  const std::scoped_lock lock(mutex_);
  for (Worker& worker : workers_) {
    if (worker.assignment && core::SameAttempt(worker.assignment->id(), id))
      worker.stop.request_stop();
  }
}

void Workers::Work(Worker& worker, const std::stop_token& dismissed) {
  std::unique_lock lock(mutex_);
  while (worker.assigned.wait(lock, dismissed,
                              [&] { return worker.assignment.has_value(); })) {
    lock.unlock();
    Run(*worker.assignment, worker.stop.get_token());
    lock.lock();
    worker.assignment.reset();
  }
}

void Workers::Run(const v1::Assignment& assignment,
                  const std::stop_token& stop) {
  const std::string name = core::Describe(assignment.id());
  LogInfo("%s: %s of %s, on %s", name, Quote(assignment.job().name()),
          BatchName(assignment.batch()),
          absl::StrJoin(assignment.devices(), ", "));
  v1::AttemptOutcome outcome;
  {
    AttemptHost host(assignment.id(), *agent_, parts_.cache, parts_.watch,
                     parts_.lab, stop);
    outcome = parts_.runner.Run(assignment, host, stop);
  }
  LogInfo("%s: %s", name, Ending(outcome, stop.stop_requested()));
  // A sick device or a full disk must be known before the next job is placed.
  parts_.machine.AfterJob(
      {assignment.devices().begin(), assignment.devices().end()});
  parts_.watch.CheckDisk();
  agent_->Update([&](core::Agent& agent) {
    parts_.watch.Publish(agent);
    agent.Finish(assignment.id(), std::move(outcome));
  });
  parts_.runner.Clear();
}

}  // namespace samerig::agentd
