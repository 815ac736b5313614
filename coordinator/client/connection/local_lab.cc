#include "coordinator/client/connection/local_lab.h"

#include <absl/strings/str_cat.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/ids.h"
#include "common/base/quantity.h"
#include "common/rpc/connection.h"
#include "coordinator/client/console/command.h"
#include "samerig/v1/batch.grpc.pb.h"
#include "samerig/v1/lab.grpc.pb.h"

namespace samerig::cli {
namespace {

// A socket's path is limited to 107 bytes and the home's path may be longer, so
// each process reaches the home through /proc.
constexpr char kSocket[] = "lab.socket";
constexpr char kDaemonsHome[] = "unix:/proc/self/cwd/";
// Held while a process starts or stops using the coordinator.
constexpr char kJoinLock[] = "door.lock";
constexpr char kMembersLock[] = "members.lock";
constexpr char kMeasuringLock[] = "turn.lock";
constexpr char kLifeline[] = "lifeline";
constexpr char kAdminToken[] = "coordinator/admin.token";
constexpr char kAgentToken[] = "agent.token";
constexpr absl::Duration kStartWait = absl::Minutes(2);

}  // namespace

LocalLab::LocalLab(const Path& home)
    : home_(home), coordinator_(home, "coordinator"), agent_(home, "agent") {}

absl::StatusOr<std::unique_ptr<LocalLab>> LocalLab::Join(const Path& home) {
  if (!MakeFolders(home).ok() || access((home / ".").c_str(), W_OK) != 0) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot write in ", home.string(),
                     "; set SAMERIG_HOME to a folder of your own"));
  }
  std::unique_ptr<LocalLab> lab(new LocalLab(home));
  RETURN_IF_ERROR(lab->ShareOrStartCoordinator());
  ASSIGN_OR_RETURN(lab->measuring_lock_,
                   TakeLock(home / kMeasuringLock, LOCK_EX | LOCK_NB));
  if (lab->measuring_lock_.valid()) RETURN_IF_ERROR(lab->CancelOrphans());
  lab->measuring_lock_ = Fd();
  return lab;
}

LocalLab::~LocalLab() {
  if (agent_lifeline_.valid()) {
    agent_lifeline_ = Fd();
    agent_.AwaitExit().IgnoreError();
  }
  measuring_lock_ = Fd();
  connection_.reset();
  const absl::StatusOr<Fd> join_lock = TakeLock(home_ / kJoinLock, LOCK_EX);
  coordinator_lifeline_ = Fd();
  if (membership_.valid() && flock(membership_.get(), LOCK_EX | LOCK_NB) == 0)
    coordinator_.AwaitExit().IgnoreError();
  membership_ = Fd();
}

absl::Status LocalLab::ShareOrStartCoordinator() {
  ASSIGN_OR_RETURN(const Fd join_lock, TakeLock(home_ / kJoinLock, LOCK_EX));
  // Open the lifeline before looking for other users, so that the coordinator
  // stays up even if they all exit right after the check.
  absl::StatusOr<Fd> lifeline =
      OpenFile(home_ / kLifeline, O_WRONLY | O_NONBLOCK);
  if (lifeline.ok()) coordinator_lifeline_ = *std::move(lifeline);
  ASSIGN_OR_RETURN(membership_,
                   TakeLock(home_ / kMembersLock, LOCK_EX | LOCK_NB));
  const bool share = coordinator_lifeline_.valid() && !membership_.valid();
  membership_ = Fd();
  ASSIGN_OR_RETURN(membership_, TakeLock(home_ / kMembersLock, LOCK_SH));
  if (!share) RETURN_IF_ERROR(StartCoordinator());
  ASSIGN_OR_RETURN(home_folder_, OpenFile(home_, O_PATH | O_DIRECTORY));
  return Await("coordinator", [&] { return Connect(); });
}

absl::Status LocalLab::StartCoordinator() {
  coordinator_lifeline_ = Fd();
  RETURN_IF_ERROR(coordinator_.AwaitExit());
  RETURN_IF_ERROR(RemoveAll(home_ / kSocket));
  const Path pipe = home_ / kLifeline;
  RETURN_IF_ERROR(RemoveAll(pipe));
  if (mkfifo(pipe.c_str(), 0600) != 0) return ErrnoError(pipe.string());
  ASSIGN_OR_RETURN(coordinator_lifeline_, OpenFile(pipe, O_RDWR));
  ASSIGN_OR_RETURN(const Fd read_end, OpenFile(pipe, O_RDONLY));
  ASSIGN_OR_RETURN(coordinator_lifeline_, OpenFile(pipe, O_WRONLY));
  // No other machine will ever join, so there is little to wait for.
  return coordinator_.Start(
      {"--data", (home_ / "coordinator").string(), "--listen",
       absl::StrCat(kDaemonsHome, kSocket), "--unschedulable-wait", "1s",
       "--unavailable-wait", "30s"},
      read_end);
}

absl::Status LocalLab::Connect() {
  if (access((home_ / kSocket).c_str(), F_OK) != 0) return ErrnoError(kSocket);
  ASSIGN_OR_RETURN(token_, rpc::ReadTokenFile(home_ / kAdminToken));
  ASSIGN_OR_RETURN(
      connection_,
      rpc::Connection::Open(
          token_, {.server = absl::StrCat("unix:/proc/self/fd/",
                                          home_folder_.get(), "/", kSocket)}));
  return connection_
      ->Call(&v1::LabService::Stub::Identify, v1::IdentifyRequest())
      .status();
}

absl::Status LocalLab::CancelOrphans() {
  v1::ListBatchesRequest list;
  list.set_only_running(true);
  ASSIGN_OR_RETURN(
      const v1::ListBatchesResponse running,
      connection_->Call(&v1::BatchService::Stub::ListBatches, list));
  for (const v1::Batch& batch : running.batches()) {
    v1::CancelRequest cancel;
    cancel.set_batch(batch.id());
    RETURN_IF_ERROR(
        connection_->Call(&v1::BatchService::Stub::Cancel, cancel).status());
    Note(absl::StrCat("Cancelled ", BatchName(batch.id()),
                      ", which a samerig that was killed left unfinished."));
  }
  return absl::OkStatus();
}

absl::Status LocalLab::WriteAgentToken() {
  const absl::StatusOr<rpc::Token> old =
      rpc::ReadTokenFile(home_ / kAgentToken);
  if (old.ok() && old->authority == token_.authority) return absl::OkStatus();
  // Any existing agent data belongs to an earlier coordinator.
  RETURN_IF_ERROR(RemoveAll(home_ / "agent"));
  v1::CreateTokenRequest request;
  request.set_name("local-agent-" + RandomHex(4));
  request.set_role(v1::ROLE_AGENT);
  ASSIGN_OR_RETURN(
      const v1::CreateTokenResponse created,
      connection_->Call(&v1::LabService::Stub::CreateToken, request));
  return ReplaceFile(home_ / kAgentToken, created.token() + "\n", 0600);
}

absl::Status LocalLab::StartAgent() {
  if (measuring_lock_.valid()) return absl::OkStatus();
  ASSIGN_OR_RETURN(measuring_lock_,
                   TakeLock(home_ / kMeasuringLock, LOCK_EX | LOCK_NB));
  if (!measuring_lock_.valid()) {
    Note("Another samerig is measuring on this machine; waiting for its end.");
    ASSIGN_OR_RETURN(measuring_lock_,
                     TakeLock(home_ / kMeasuringLock, LOCK_EX));
  }
  RETURN_IF_ERROR(CancelOrphans());
  RETURN_IF_ERROR(agent_.AwaitExit());
  RETURN_IF_ERROR(WriteAgentToken());
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return ErrnoError("pipe");
  const Fd read_end(ends[0]);
  agent_lifeline_ = Fd(ends[1]);
  const int64_t started_ms = ReadClock().unix_ms;
  RETURN_IF_ERROR(
      agent_.Start({"--data", (home_ / "agent").string(), "--token-file",
                    (home_ / kAgentToken).string(), "--name", "local"},
                   read_end));
  return Await("agent", [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const v1::ListMachinesResponse list,
                     connection_->Call(&v1::LabService::Stub::ListMachines,
                                       v1::ListMachinesRequest()));
    const bool joined =
        std::ranges::any_of(list.machines(), [&](const v1::Machine& one) {
          return one.state() != v1::Machine::STATE_OFFLINE &&
                 one.last_seen_ms() >= started_ms &&
                 one.info().devices_size() > 0;
        });
    return joined ? absl::OkStatus()
                  : absl::UnavailableError("it has not joined");
  });
}

absl::Status LocalLab::CheckAlive() const {
  RETURN_IF_ERROR(coordinator_.CheckAlive());
  return agent_lifeline_.valid() ? agent_.CheckAlive() : absl::OkStatus();
}

absl::Status LocalLab::Await(absl::string_view what,
                             const std::function<absl::Status()>& ready) const {
  const absl::Duration start = ReadClock().steady;
  while (true) {
    RETURN_IF_ERROR(CheckAlive());
    const absl::Status status = ready();
    if (status.ok()) return absl::OkStatus();
    const absl::Duration waited = ReadClock().steady - start;
    if (waited > kStartWait) {
      return absl::InternalError(absl::StrCat(
          "the local ", what, " did not start in ", HumanDuration(kStartWait),
          ": ", status.message(), "; see ", home_.string(), "/", what, ".log"));
    }
    absl::SleepFor(absl::Milliseconds(3) + waited / 20);
  }
}

}  // namespace samerig::cli
