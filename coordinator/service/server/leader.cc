#include "coordinator/service/server/leader.h"

#include "common/base/install.h"
#include "common/base/log.h"
#include "common/base/quantity.h"
#include "common/base/text.h"
#include "coordinator/service/server/admin_token.h"
#include "coordinator/service/server/network.h"
#include "coordinator/service/server/own_files.h"
#include "coordinator/service/server/upgrade.h"
#include "coordinator/service/server/view.h"

namespace samerig::server {
namespace {

// Soon enough that a lab which is restarted daily still gets its `gc`.
constexpr absl::Duration kFirstGc = absl::Minutes(10);

}  // namespace

absl::StatusOr<std::unique_ptr<Leader>> Leader::Start(const Setting& setting) {
  const Options& options = setting.options;
  // Keep the leader's lease alive, since loading a long queue can outlast it.
  // The Engine takes over this duty, and acts on a failure.
  loop::EventLoop while_loading;
  while_loading.Start([&] {
    setting.store.KeepLead().IgnoreError();
    return absl::Milliseconds(500);
  });
  RETURN_IF_ERROR(setting.certificates.Open(setting.store));
  ASSIGN_OR_RETURN(auto blobs, store::BlobStore::Open(
                                   options.blobs,
                                   {.max_blob_bytes = options.max_upload_bytes,
                                    .min_free_bytes = options.min_free_bytes}));
  ASSIGN_OR_RETURN(secrets::Vault vault, OpenVault(KeyFile(options)));
  RETURN_IF_ERROR(UpgradeStore(setting.store, *blobs, vault, KeyFile(options)));
  HideFromJobs(options);
  ASSIGN_OR_RETURN(const auto tokens, setting.store.LoadTokens());
  ASSIGN_OR_RETURN(state::Snapshot snapshot, setting.store.LoadSnapshot());
  std::unique_ptr<Leader> leader(new Leader(setting, std::move(snapshot),
                                            tokens, std::move(blobs),
                                            std::move(vault)));
  RETURN_IF_ERROR(leader->Serve());
  return leader;
}

Leader::Leader(const Setting& setting, state::Snapshot snapshot,
               const std::vector<store::TokenRecord>& tokens,
               std::unique_ptr<store::BlobStore> blobs, secrets::Vault vault)
    : options_(setting.options),
      certificates_(setting.certificates),
      blobs_(std::move(blobs)),
      vault_(std::move(vault)),
      keyring_(tokens),
      engine_(options_.lab, std::move(snapshot), setting.store, keyring_,
              std::bind_front(&Signals::Fail, &setting.signals)),
      components_{.options = options_,
                  .store = setting.store,
                  .blobs = *blobs_,
                  .keyring = keyring_,
                  .vault = vault_,
                  .engine = engine_,
                  .transfers = transfers_,
                  .upkeep = upkeep_,
                  .backups = backups_,
                  .token_line = std::bind_front(&Leader::TokenLine, this),
                  .dashboard_url = setting.dashboard_url,
                  .end_invalid_calls =
                      [this] { transport_->EndCallsOfInvalidTokens(); }},
      router_(engine_, workers_),
      next_gc_(ReadClock().steady + std::min(kFirstGc, options_.gc_interval)) {
  AddAgentService(router_, components_);
  AddBatchService(router_, components_);
  AddFileService(router_, components_);
  AddHistoryService(router_, components_);
  AddLabService(router_, components_);
  AddUpkeepService(router_, components_);
  engine_.Listen(
      [this](const state::Effects& effects) { metrics_.Count(effects); });
  transport_ =
      std::make_unique<Transport>(router_, keyring_, engine_, metrics_);
  view_ = MakeView(components_, metrics_, certificates_);
}

Leader::~Leader() {
  transport_->Stop();
  engine_.Stop();
  pools_.clear();
  for (loop::WorkerPool* pool : {&workers_, &transfers_, &upkeep_, &backups_})
    pool->Stop();
}

absl::Status Leader::Serve() {
  ASSIGN_OR_RETURN(
      notifiers_,
      outbox::Notifier::Start(options_.webhooks, components_.store.database(),
                              components_.dashboard_url));
  engine_.Start();
  std::unique_lock lock(addresses_mutex_);
  ASSIGN_OR_RETURN(const rpc::Address bound,
                   transport_->Listen(*options_.listen, certificates_));
  for (const rpc::Address& address : options_.advertise) {
    addresses_.push_back(address.ToString());
  }
  if (addresses_.empty()) addresses_.push_back(Dialable(bound).ToString());
  lock.unlock();
  RETURN_IF_ERROR(WriteAdminToken(components_));
  for (const slurm::PoolConfig& pool : options_.pools) {
    pools_.emplace_back(pool, certificates_.trust().authority, engine_,
                        keyring_, components_.token_line);
  }
  LogInfo("samerig-coordinator %s is listening on %s, with its state in %s",
          Version(), bound.ToString(), components_.store.database().name());
  return absl::OkStatus();
}

std::string Leader::TokenLine(const std::string& secret) {
  rpc::Token token = certificates_.trust();
  token.secret = secret;
  const std::scoped_lock lock(addresses_mutex_);
  token.addresses = addresses_;
  return rpc::FormatToken(token);
}

void Leader::RunPeriodicTasks() {
  transport_->EndCallsOfInvalidTokens();
  if (const absl::Status status = certificates_.RenewIfDue(); !status.ok()) {
    LogError("cannot renew the certificate: %s", status.message());
  }
  const absl::Duration now = ReadClock().steady;
  if (now >= next_hiding_) {
    next_hiding_ = now + absl::Hours(1);
    HideFromJobs(options_);
  }
  if (options_.gc_interval > absl::ZeroDuration() && now >= next_gc_ &&
      !collecting_.exchange(true)) {
    next_gc_ = now + options_.gc_interval;
    upkeep_.Post([this] { CollectGarbage(); });
  }
}

void Leader::CollectGarbage() {
  const auto dropped = server::CollectGarbage(components_, options_.retention,
                                              /*dry_run=*/false);
  if (!dropped.ok()) {
    LogError("gc failed: %s", dropped.status().message());
  } else if (dropped->builds() + dropped->logs() + dropped->blobs() > 0) {
    LogInfo("gc dropped %s and %s, and freed %s",
            Count(dropped->builds(), "build"), Count(dropped->logs(), "log"),
            FormatBytes(dropped->bytes()));
  }
  collecting_ = false;
}

void Leader::RewriteAdminToken() {
  if (const absl::Status status = WriteAdminToken(components_); !status.ok()) {
    LogError("cannot write the admin's token: %s", status.message());
  }
  transport_->EndCallsOfInvalidTokens();
}

}  // namespace samerig::server
