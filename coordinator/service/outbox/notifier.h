#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <memory>
#include <string>
#include <vector>

#include "coordinator/service/loop/event_loop.h"
#include "coordinator/service/outbox/hook.h"
#include "coordinator/service/store/events.h"

namespace samerig::outbox {

// Delivers the outbox to one webhook, in order and at least once, from a thread
// of its own. A call that gets no answer, a 408, a 429 or a 5xx is tried until
// it succeeds, also after a restart.
class Notifier {
 public:
  // Starts one Notifier for each hook. `database` must be the leader, and
  // outlive them. Call it before the lab commits anything, since a new hook
  // gets only later events.
  static absl::StatusOr<std::vector<std::unique_ptr<Notifier>>> Start(
      const std::vector<Hook>& hooks, sql::Database& database,
      const std::string& dashboard_url);

 private:
  Notifier(Hook hook, sql::Database& database, std::string dashboard_url,
           int64_t receiver, int64_t delivered);

  // Returns the time until the next try.
  absl::Duration SendNext();
  absl::Status Send(const store::StoredEvent& stored) const;

  const Hook hook_;
  sql::Database& database_;
  const std::string dashboard_url_;
  const int64_t receiver_;
  // These belong to the loop.
  int64_t delivered_;
  absl::Duration pause_;
  loop::EventLoop loop_;
};

}  // namespace samerig::outbox
