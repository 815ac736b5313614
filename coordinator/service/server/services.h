// The handlers of samerig.v1, a file for each service.
#pragma once

#include <functional>
#include <string>

#include "common/loop/worker_pool.h"
#include "common/secrets/vault.h"
#include "coordinator/service/access/keyring.h"
#include "coordinator/service/engine/engine.h"
#include "coordinator/service/server/lent_baselines.h"
#include "coordinator/service/server/options.h"
#include "coordinator/service/server/router.h"
#include "coordinator/service/store/blob_store.h"
#include "coordinator/service/store/store.h"

namespace samerig::server {

// How many backups may run at once. Each needs disk space for a copy of the
// database.
inline constexpr int kMaxBackups = 2;

// What handlers work with. It all outlives them.
struct Components {
  const Options& options;
  store::Store& store;
  store::BlobStore& blobs;
  access::Keyring& keyring;
  // Encrypts jobs' secrets. The engine and the store hold only the encrypted
  // form.
  const secrets::Vault& vault;
  engine::Engine& engine;
  // Separate from the router's workers, so that big files delay no other call.
  loop::WorkerPool& transfers;
  // One thread, so that one `gc` runs at a time.
  loop::WorkerPool& upkeep;
  // Has one thread more than kMaxBackups, so that one is free to refuse further
  // requests.
  loop::WorkerPool& backups;
  // Turns a secret into a whole token, with the lab's addresses and authority.
  std::function<std::string(const std::string&)> token_line;
  // Empty when the dashboard is not served.
  std::string dashboard_url;
  // Ends the calls whose tokens have been revoked or removed, or have expired.
  std::function<void()> end_invalid_calls;
  LentBaselines lent_baselines;
};

// Makes a handler of a function that takes the Components first.
template <typename Function>
auto With(Components& components, Function* function) {
  return std::bind_front(function, std::ref(components));
}

void AddAgentService(Router& router, Components& components);
void AddBatchService(Router& router, Components& components);
void AddFileService(Router& router, Components& components);
void AddHistoryService(Router& router, Components& components);
void AddLabService(Router& router, Components& components);
void AddUpkeepService(Router& router, Components& components);

// Applies `retention` and the fixed limits. Run it on Components::upkeep.
absl::StatusOr<v1::CollectGarbageResponse> CollectGarbage(
    Components& components, const store::Retention& retention, bool dry_run);

// A report with all but its jobs. NotFound: no such batch.
absl::StatusOr<v1::Report> ReadReportHead(Components& components,
                                          uint64_t batch);

// Whether the caller may cancel the batch, and see its secrets.
bool Controls(const Caller& caller, const v1::Batch& batch);

// Decrypts the job's secrets if the caller `controls` its batch, and otherwise
// masks them.
void ShowSecrets(Components& components, bool controls, v1::JobSpec& job);

// Accepts the regressions, and adds an entry to the audit log.
absl::StatusOr<v1::AcceptRegressionsResponse> AcceptRegressions(
    Components& components, const Caller& caller,
    const v1::AcceptRegressionsRequest& request);

// Returns machines with their calibrations. An empty `name` means all.
absl::StatusOr<std::vector<v1::Machine>> ReadMachines(Components& components,
                                                      const std::string& name);

}  // namespace samerig::server
