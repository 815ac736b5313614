// The registered machines, their agents' sessions, and their leases.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "coordinator/service/state/context.h"
#include "coordinator/service/state/jobs.h"

namespace samerig::state {

// A session from another agent process with the same machine name, opened while
// the first session is still up. Either the agent restarted and its old stream
// has not been seen to end, or two agents share a name. Its requests are held
// until the first agent speaks, or has been silent for a while.
struct SecondSession {
  SessionId session = 0;
  absl::Duration since;
  std::vector<v1::SessionRequest> requests;
};

// What a response tells an agent.
struct SentState {
  bool operator==(const SentState&) const = default;

  SessionId session = 0;
  // Of each attempt: its job, its number and its last acknowledged event.
  std::vector<std::tuple<uint64_t, uint32_t, uint32_t>> attempts;
  uint64_t resume_count = 0;
  bool has_second_session = false;
};

struct Machine {
  // Without `state` and `work`.
  v1::Machine record;
  // 0 while it is offline.
  SessionId session = 0;
  v1::Hello hello;
  uint64_t last_request = 0;
  uint64_t last_response = 0;
  // What the last response in the effects said, and the number of the Flush()
  // that put it there.
  SentState sent;
  uint64_t sent_in_flush = 0;
  absl::Duration last_heard;
  // It has missed a few heartbeats, and gets no new work.
  bool quiet = false;
  bool leaving = false;
  // Devices that the agent reports in use by attempts that are over.
  std::vector<std::string> stopping;
  std::optional<SecondSession> second_session;
};

class Machines {
 public:
  Machines(Context& context, Jobs& jobs, std::vector<v1::Machine> stored);

  void Receive(SessionId session, v1::SessionRequest request);
  void Disconnect(SessionId session);
  // Expires leases, and forgets the machines of pools that have gone.
  void Tick();
  // Restarts every machine's silence timer. For use after the coordinator
  // itself was paused.
  void ForgiveSilence() { listening_since_ = context_.now.steady; }

  absl::Status Label(const v1::LabelMachineRequest& request);
  absl::Status Drain(const std::string& name, const std::string& reason);
  absl::Status Resume(const std::string& name);
  absl::Status Remove(const std::string& name);
  // Removes the machine that a pool's allocation brought.
  void EndAllocation(const std::string& pool, const std::string& allocation);

  // Starts every job that can start. Called at the end of each event.
  void Dispatch();
  // Puts the changed machines and the responses into the effects.
  void Flush();
  std::vector<AgentMessage> TakeRepeatedAnswers(size_t unsent);

  absl::StatusOr<std::vector<v1::Machine>> List(const std::string& name) const;
  void ReadGauges(Gauges& gauges) const;

 private:
  absl::Status Unknown(const std::string& name) const;
  absl::StatusOr<Machine*> Find(const std::string& name);
  v1::Machine::State StateOf(const Machine& machine) const;
  v1::Machine Describe(const Machine& machine) const;
  // Tells the scheduler what the machine is, and whether it takes work.
  void Publish(const Machine& machine);
  void PublishOccupancy(const Machine& machine);
  void Save(Machine& machine);
  void LoseAll(const Machine& machine, const std::string& why);
  // Removes the machine. `why` is the reason given for losing its jobs.
  void Forget(Machine& machine, const std::string& why);
  // Null unless the machine comes from one of this lab's pools.
  schedule::Pool* PoolOf(const Machine& machine);

  void Open(SessionId session, v1::SessionRequest request);
  void Accept(Machine& machine, SessionId session, v1::SessionRequest request);
  void HoldSecondSession(Machine& machine, SessionId session,
                         v1::SessionRequest request);
  void Close(SessionId session, absl::Status status);
  void GoOffline(Machine& machine, const std::string& why);
  void Apply(Machine& machine, v1::SessionRequest request);
  void SetInfo(Machine& machine, v1::MachineInfo info);
  void Reconcile(Machine& machine, v1::SessionRequest& request);
  void CheckSilence(Machine& machine);
  absl::Duration Silence(const Machine& machine) const;
  bool LeaseIsOver(const Machine& machine) const;
  SentState StateToSend(const Machine& machine) const;
  v1::SessionResponse Respond(Machine& machine);

  Context& context_;
  Jobs& jobs_;
  std::map<std::string, Machine> machines_;
  // Includes each SecondSession.
  absl::flat_hash_map<SessionId, Machine*> sessions_;
  absl::Duration listening_since_;
  absl::Duration grace_ends_;
  // Machines whose record must be written, and machines that are owed a
  // response.
  std::set<std::string> unsaved_;
  std::set<std::string> unanswered_;
  // The machines in `unanswered_` whose response may only repeat the last one.
  std::set<std::string> maybe_repeated_;
  uint64_t flushes_ = 0;
};

}  // namespace samerig::state
