#include "coordinator/service/server/daemon.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>
#include <sys/resource.h>

#include <thread>

#include "common/base/log.h"
#include "common/base/systemd.h"
#include "common/base/text.h"
#include "coordinator/service/server/leader.h"
#include "coordinator/service/server/network.h"
#include "coordinator/service/server/own_files.h"
#include "coordinator/service/server/upgrade.h"
#include "coordinator/web/http/server.h"
#include "coordinator/web/site.h"

namespace samerig::server {
namespace {

constexpr char kMovedFolder[] = "moved";

Path SqliteFile(const Options& options) {
  return Path(options.data) / store::kDatabaseFile;
}

bool Exists(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

// Retries `claim` for a second, because a coordinator that was just killed may
// still hold its folder and ports.
absl::Status OncePredecessorIsGone(absl::FunctionRef<absl::Status()> claim) {
  const absl::Duration deadline = ReadClock().steady + absl::Seconds(1);
  absl::Status status = claim();
  while (absl::IsAlreadyExists(status) && ReadClock().steady < deadline) {
    absl::SleepFor(absl::Milliseconds(20));
    status = claim();
  }
  return status;
}

// Each agent holds a connection, and the usual soft limit is 1,024.
void RaiseFileLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Keeps a forgotten or added --store from starting an empty lab unnoticed.
absl::Status CheckStoreChoice(const Options& options) {
  const bool has_sqlite = Exists(SqliteFile(options));
  if (options.postgres() && has_sqlite) {
    return absl::FailedPreconditionError(
        absl::StrCat(options.data,
                     " holds a SQLite lab; take it to PostgreSQL with "
                     "--move-from-sqlite, or use another --data folder"));
  }
  if (!options.postgres() && !has_sqlite &&
      Exists(Path(options.data) / kMovedFolder)) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the lab in ", options.data, " was moved to PostgreSQL; add --store"));
  }
  return absl::OkStatus();
}

// Upgrades the SQLite lab before it is moved, so that no unencrypted secret
// reaches PostgreSQL's log or stays in the file that is kept.
absl::Status PrepareMove(const Options& options) {
  Options before = options;
  before.store.clear();
  ASSIGN_OR_RETURN(const auto store,
                   store::Store::Open({.location = SqliteFile(options)}));
  ASSIGN_OR_RETURN(const bool leads, store->TryLead());
  if (!leads) {
    return absl::FailedPreconditionError(absl::StrCat(
        "a coordinator is running on ", options.data, "; stop it first"));
  }
  ASSIGN_OR_RETURN(const auto blobs, store::BlobStore::Open(options.blobs));
  ASSIGN_OR_RETURN(const secrets::Vault vault, OpenVault(KeyFile(before)));
  RETURN_IF_ERROR(UpgradeStore(*store, *blobs, vault, KeyFile(before)));
  return CopyKeys(KeyFile(before), KeyFile(options));
}

class Daemon {
 public:
  explicit Daemon(const Options& options)
      : options_(options),
        signals_(static_cast<int>(options.exit_with_fd)),
        certificates_(options),
        site_({.open = options.http_open,
               .secure = options.http && !options.http->IsLocal()}) {}

  absl::Status Run() {
    RETURN_IF_ERROR(MakeFolders(options_.data, 0700));
    HideFromJobs(options_);
    RETURN_IF_ERROR(CheckStoreChoice(options_));
    ASSIGN_OR_RETURN(
        store_,
        store::Store::Open({.location = options_.postgres()
                                            ? options_.store
                                            : SqliteFile(options_).string(),
                            .lease = options_.leader_lease}));
    if (!options_.postgres()) {
      RETURN_IF_ERROR(OncePredecessorIsGone([&] { return LeadAlone(); }));
    }
    if (Exists(KeyFile(options_))) {
      RETURN_IF_ERROR(OpenVault(KeyFile(options_)).status());
    }
    // Check the address now, so that a standby does not first fail when it has
    // to take over.
    RETURN_IF_ERROR(
        OncePredecessorIsGone([&] { return CheckFree(*options_.listen); }));
    if (options_.http) RETURN_IF_ERROR(ServeHttp(*options_.http));
    if (options_.postgres()) {
      ASSIGN_OR_RETURN(const bool leads, StandBy());
      if (!leads) return absl::OkStatus();
    }
    return Lead();
  }

 private:
  absl::Status LeadAlone() {
    ASSIGN_OR_RETURN(const bool leads, store_->TryLead());
    if (leads) return absl::OkStatus();
    return absl::AlreadyExistsError(absl::StrCat(
        "another coordinator is already using ", options_.data,
        "; stop it, or use another --data folder. A standby needs --store"));
  }

  absl::Status ServeHttp(rpc::Address address) {
    RETURN_IF_ERROR(OncePredecessorIsGone([&] { return CheckFree(address); }));
    http::ServerOptions server{
        .host = address.host.empty() ? "0.0.0.0" : address.host,
        .port = address.port};
    if (!address.IsLocal()) {
      server.chain_file = certificates_.chain_file();
      server.key_file = certificates_.key_file();
    }
    http::Handlers handlers = {
        .admit = std::bind_front(&web::Site::Admit, &site_),
        .serve = std::bind_front(&web::Site::Serve, &site_)};
    ASSIGN_OR_RETURN(http_, http::Server::Listen(server, std::move(handlers)));
    address.port = http_->port();
    dashboard_url_ = absl::StrCat(address.IsLocal() ? "http://" : "https://",
                                  Dialable(address).ToString(), "/");
    LogInfo("the dashboard is at %s", dashboard_url_);
    if (!options_.dashboard_url.empty())
      dashboard_url_ = options_.dashboard_url;
    return absl::OkStatus();
  }

  std::string DescribeLeader() const {
    return absl::StrCat("another coordinator leads ", store_->database().name(),
                        Exists(options_.blobs)
                            ? ""
                            : "; its builds are not in " + options_.blobs +
                                  ", so restart this one with a --blobs folder "
                                  "that both share");
  }

  // Waits to become the leader. False if it was told to stop first.
  absl::StatusOr<bool> StandBy() {
    std::string said;
    while (true) {
      absl::StatusOr<bool> leads = store_->TryLead();
      if (leads.ok() ? *leads : !absl::IsUnavailable(leads.status()))
        return leads;
      const std::string why =
          leads.ok() ? DescribeLeader() : std::string(leads.status().message());
      if (said.empty()) TellSystemdReady();
      if (std::exchange(said, why) != why) LogInfo("standing by: %s", why);
      if (leads.ok()) {
        absl::Status tls = certificates_.OpenOnStandby(*store_);
        if (absl::IsInvalidArgument(tls)) return tls;
      }
      if (signals_.Wait(absl::Milliseconds(500)) == Signals::Event::kStop) {
        return false;
      }
    }
  }

  absl::Status Lead() {
    ASSIGN_OR_RETURN(leader_, Leader::Start({.options = options_,
                                             .store = *store_,
                                             .certificates = certificates_,
                                             .signals = signals_,
                                             .dashboard_url = dashboard_url_}));
    site_.Lead(leader_->view());
    TellSystemdReady();
    for (auto event = Signals::Event::kTimeout; event != Signals::Event::kStop;
         event = signals_.Wait(absl::Seconds(1))) {
      if (event == Signals::Event::kHangUp) leader_->RewriteAdminToken();
      leader_->RunPeriodicTasks();
    }
    absl::Status failure = signals_.failure();
    LogInfo("stopping");
    // Force the exit after five seconds. A long `gc` or a dead database must
    // not hold it up, and everything that was acknowledged is on disk.
    std::thread([failure] {
      absl::SleepFor(absl::Seconds(5));
      if (!failure.ok()) LogError("%s", failure.message());
      std::_Exit(failure.ok() ? 0 : 1);
    }).detach();
    return failure;
  }

  // In dependency order: each member is destroyed before those that it uses.
  const Options& options_;
  Signals signals_;
  Certificates certificates_;
  web::Site site_;
  std::string dashboard_url_;
  std::unique_ptr<store::Store> store_;
  std::unique_ptr<Leader> leader_;
  std::unique_ptr<http::Server> http_;
};

}  // namespace

absl::Status RunCoordinator(const Options& options) {
  RaiseFileLimit();
  return Daemon(options).Run();
}

absl::Status MoveFromSqlite(const Options& options) {
  const Path file = SqliteFile(options);
  if (!Exists(file)) {
    return absl::NotFoundError(absl::StrCat(
        "there is no SQLite lab to move: ", file.string(), " is absent"));
  }
  RETURN_IF_ERROR(PrepareMove(options));
  ASSIGN_OR_RETURN(const uint64_t rows, store::MoveLab(file, options.store));
  const Path kept = Path(options.data) / kMovedFolder;
  RETURN_IF_ERROR(MakeFolders(kept, 0700));
  for (const char* suffix : {"-wal", "-shm", ""}) {
    const std::string from = file.string() + suffix;
    const Path to = kept / Path(from).filename();
    if (rename(from.c_str(), to.c_str()) != 0 && errno != ENOENT) {
      return ErrnoError("the lab was moved, but cannot put away " + from);
    }
  }
  LogInfo("moved %s; start with --store from now on. The old state is in %s",
          Count(rows, "row"), kept.string());
  return absl::OkStatus();
}

}  // namespace samerig::server
