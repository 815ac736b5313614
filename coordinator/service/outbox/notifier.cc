#include "coordinator/service/outbox/notifier.h"

#include <absl/strings/str_cat.h>

#include <map>

#include "common/base/install.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "coordinator/service/outbox/payload.h"
#include "coordinator/service/outbox/post.h"

namespace samerig::outbox {
namespace {

constexpr absl::Duration kLookEvery = absl::Milliseconds(500);
constexpr absl::Duration kLongestPause = absl::Minutes(5);

}  // namespace

absl::StatusOr<std::vector<std::unique_ptr<Notifier>>> Notifier::Start(
    const std::vector<Hook>& hooks, sql::Database& database,
    const std::string& dashboard_url) {
  std::vector<std::unique_ptr<Notifier>> notifiers;
  // A hook is identified by its URL, so that its other settings can change
  // without losing its position.
  std::map<std::string, int> seen;
  for (const Hook& hook : hooks) {
    const std::string url = hook.url.origin + hook.url.path;
    const int64_t receiver = sql::KeyOf({url, absl::StrCat(seen[url]++)});
    ASSIGN_OR_RETURN(const int64_t delivered,
                     database.Change([&](sql::Transaction& transaction) {
                       return absl::StatusOr<int64_t>(
                           store::AddReceiver(transaction, receiver));
                     }));
    notifiers.emplace_back(
        new Notifier(hook, database, dashboard_url, receiver, delivered));
  }
  return notifiers;
}

Notifier::Notifier(Hook hook, sql::Database& database,
                   std::string dashboard_url, int64_t receiver,
                   int64_t delivered)
    : hook_(std::move(hook)),
      database_(database),
      dashboard_url_(std::move(dashboard_url)),
      receiver_(receiver),
      delivered_(delivered) {
  loop_.Start([this] { return SendNext(); });
}

absl::Duration Notifier::SendNext() {
  const auto next = database_.Get([&](sql::Transaction& transaction) {
    return absl::StatusOr<std::optional<store::StoredEvent>>(
        store::EventAfter(transaction, delivered_));
  });
  if (!next.ok() || !next->has_value()) return kLookEvery;
  const store::StoredEvent& stored = **next;
  const absl::Status status =
      hook_.Wants(stored.event) ? Send(stored) : absl::OkStatus();
  const bool again = absl::IsUnavailable(status);
  if (!status.ok()) {
    LogWarning("the webhook to %s failed: %s; %s", hook_.url.origin,
               status.message(),
               again ? "it will be tried again" : "giving up");
  }
  if (again) {
    pause_ = std::clamp(2 * pause_, absl::Seconds(1), kLongestPause);
    return pause_;
  }
  pause_ = absl::ZeroDuration();
  delivered_ = stored.position;
  // If this write fails, the event is sent once more after a restart.
  database_
      .Write([&](sql::Transaction& transaction) {
        store::MarkDelivered(transaction, receiver_, delivered_);
        return absl::OkStatus();
      })
      .IgnoreError();
  return absl::ZeroDuration();
}

absl::Status Notifier::Send(const store::StoredEvent& stored) const {
  const std::string id =
      absl::StrCat(absl::Hex(stored.digest, absl::kZeroPad16));
  http::Fields headers = hook_.headers;
  headers.emplace("Samerig-Delivery", id);
  headers.emplace("User-Agent", "samerig/" + Version());
  ASSIGN_OR_RETURN(const int code,
                   outbox::PostJson(hook_.url, headers,
                                    Payload(stored.event, id, dashboard_url_)));
  if (code / 100 == 2) return absl::OkStatus();
  const bool transient = code == 408 || code == 429 || code >= 500;
  return {transient ? absl::StatusCode::kUnavailable
                    : absl::StatusCode::kFailedPrecondition,
          absl::StrCat("it answered ", code)};
}

}  // namespace samerig::outbox
