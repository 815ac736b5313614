#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "common/base/signals.h"
#include "coordinator/service/outbox/notifier.h"
#include "coordinator/service/server/certificates.h"
#include "coordinator/service/server/metrics.h"
#include "coordinator/service/server/services.h"
#include "coordinator/service/server/transport.h"
#include "coordinator/service/slurm/driver.h"
#include "coordinator/web/lab_view.h"

namespace samerig::server {

// Everything that runs while this coordinator is the leader. Call its methods
// from the main thread. Its arguments must outlive it.
class Leader {
 public:
  struct Setting {
    const Options& options;
    store::Store& store;
    Certificates& certificates;
    Signals& signals;
    std::string dashboard_url;
  };

  // Returns once it is listening and admin.token is written.
  static absl::StatusOr<std::unique_ptr<Leader>> Start(const Setting& setting);
  ~Leader();

  // Call it every second. It ends the calls of expired tokens, renews the
  // certificate, and starts a `gc` when one is due.
  void RunPeriodicTasks();
  void RewriteAdminToken();

  web::LabView& view() { return *view_; }

 private:
  Leader(const Setting& setting, state::Snapshot snapshot,
         const std::vector<store::TokenRecord>& tokens,
         std::unique_ptr<store::BlobStore> blobs, secrets::Vault vault);

  absl::Status Serve();
  std::string TokenLine(const std::string& secret);
  void CollectGarbage();

  const Options& options_;
  Certificates& certificates_;
  const std::unique_ptr<store::BlobStore> blobs_;
  const secrets::Vault vault_;
  access::Keyring keyring_;
  Metrics metrics_;
  std::vector<std::unique_ptr<outbox::Notifier>> notifiers_;
  engine::Engine engine_;
  loop::WorkerPool workers_{32};
  loop::WorkerPool transfers_{8};
  loop::WorkerPool upkeep_{1};
  loop::WorkerPool backups_{kMaxBackups + 1};
  Components components_;
  Router router_;
  std::unique_ptr<Transport> transport_;
  std::unique_ptr<web::LabView> view_;
  std::list<slurm::Driver> pools_;

  // Held until the port is known, which a token needs.
  std::mutex addresses_mutex_;
  std::vector<std::string> addresses_;
  absl::Duration next_gc_;
  absl::Duration next_hiding_;
  std::atomic<bool> collecting_ = false;
};

}  // namespace samerig::server
