#include "agent/daemon/workers.h"

#include <absl/strings/str_join.h>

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
  std::list<Worker> last;
  {
    const std::scoped_lock lock(mutex_);
    last.swap(workers_);
  }
  for (Worker& worker : last) worker.thread.request_stop();
}

void Workers::Start(const v1::Assignment& assignment) {
  const std::scoped_lock lock(mutex_);
  workers_.remove_if([](const Worker& worker) { return worker.done.load(); });
  Worker& worker = workers_.emplace_back();
  worker.assignment = assignment;
  worker.thread = std::jthread([this, &worker](const std::stop_token& stop) {
    Run(worker.assignment, stop);
    worker.done = true;
  });
}

void Workers::Stop(const v1::AttemptId& id) {
  const std::scoped_lock lock(mutex_);
  for (Worker& worker : workers_) {
    if (core::SameAttempt(worker.assignment.id(), id))
      worker.thread.request_stop();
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
    AttemptHost host(assignment.id(), *agent_, parts_.cache, parts_.lab, stop);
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
