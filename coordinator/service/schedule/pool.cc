#include "coordinator/service/schedule/pool.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>

#include "common/base/quantity.h"
#include "common/base/text.h"
#include "coordinator/service/schedule/scheduler.h"

namespace samerig::schedule {
namespace {

using Phase = Allocation::Phase;

// The back-off doubles this many times.
constexpr int kMostDoublings = 5;
// After this many failures in a row the pool counts as out of service, so that
// its jobs do not wait for ever. It still keeps trying.
constexpr int kFailuresToClose = 3;
// The share of an allocation that is left once its agent is online.
constexpr double kUsableShare = 0.9;

}  // namespace

bool Pool::NeedsReview(size_t waiting) const {
  return !reviewed_ || waiting > 0 || !held_.empty();
}

void Pool::Fail(const std::string& why, absl::Duration now) {
  last_failure_ = why;
  unreported_failures_.push_back(why);
  // Nodes that fail together count once.
  if (now < retry_at_) return;
  retry_at_ = now + spec_.back_off * (1 << std::min(failures_, kMostDoublings));
  ++failures_;
}

void Pool::Ended(const Held& held, absl::Duration now) {
  const Allocation& status = held.status;
  if (held.cancelled) return;
  if (!held.joined) {
    Fail(absl::StrFormat("allocation %s ended before its agent joined (%s)",
                         status.id, status.reason),
         now);
  } else if (status.phase == Phase::kAborted) {
    Fail(absl::StrFormat("allocation %s was cut short (%s)", status.id,
                         status.reason),
         now);
  } else if (held.passed && !held.worked) {
    Fail(absl::StrFormat("allocation %s could run none of the waiting jobs; "
                         "check the pool's labels against its nodes",
                         status.id),
         now);
  }
}

void Pool::Observe(const std::vector<Allocation>& listing, absl::Duration now,
                   PoolOrders& orders) {
  std::map<std::string, Held> live;
  for (const Allocation& status : listing) {
    const bool over = status.phase > Phase::kRunning;
    if (over && !held_.contains(status.id)) continue;
    Held& held = held_[status.id];
    if (!held.ours || held.status.phase != status.phase) held.since = now;
    if (status.hold != Allocation::Hold::kNone &&
        status.hold != held.status.hold) {
      Fail(absl::StrFormat("allocation %s is held (%s)", status.id,
                           status.reason),
           now);
      // A hold that a person placed is left for a person to release.
      held.cancelled |= status.hold == Allocation::Hold::kAfterFailure;
    }
    held.ours = true;
    held.status = status;
    if (!over) live.insert(held_.extract(status.id));
  }
  for (auto& [id, held] : std::exchange(held_, std::move(live))) {
    if (!held.ours) continue;
    if (held.status.phase <= Phase::kRunning) {
      held.status.reason = "it is no longer listed";
    }
    Ended(held, now);
    orders.ended.push_back(id);
  }
}

bool Pool::IsOverdue(const Held& held, absl::Duration now) {
  if (held.status.phase == Phase::kPending) {
    return now - held.since >= spec_.queue_timeout;
  }
  if (now - held.since < kPoolStartTimeout) return false;
  Fail(absl::StrFormat("the agent of allocation %s did not join within %s",
                       held.status.id, HumanDuration(kPoolStartTimeout)),
       now);
  return true;
}

PoolOrders Pool::Review(const absl::StatusOr<std::vector<Allocation>>& listing,
                        size_t waiting, absl::Duration now) {
  PoolOrders orders;
  if (!listing.ok()) {
    if (now >= retry_at_) Fail(std::string(listing.status().message()), now);
    return orders;
  }
  reviewed_ = true;
  Observe(*listing, now, orders);
  // Each node that is on its way will take one of the waiting jobs.
  int64_t unserved = waiting;
  int coming = 0;
  std::vector<Held*> pending;
  for (auto& [id, held] : held_) {
    if (held.joined) {
      held.passed |= waiting > 0;
    } else if (held.cancelled || IsOverdue(held, now)) {
      held.cancelled = true;
    } else {
      ++coming;
      --unserved;
      if (held.status.phase == Phase::kPending) pending.push_back(&held);
    }
  }
  for (; unserved < 0 && !pending.empty(); ++unserved, pending.pop_back()) {
    pending.back()->cancelled = true;
  }
  for (const auto& [id, held] : held_) {
    if (held.cancelled) orders.cancel.push_back(id);
  }
  if (now < retry_at_) return orders;
  int64_t room = spec_.max_nodes - std::ssize(held_);
  // After a failure, only one node is requested at a time, to test whether the
  // pool works again.
  if (failures_ > 0) room = std::min<int64_t>(room, 1 - coming);
  orders.requests = std::max<int64_t>(std::min(room, unserved), 0);
  return orders;
}

void Pool::Requested(const absl::StatusOr<std::string>& id,
                     absl::Duration now) {
  if (!id.ok()) {
    Fail(absl::StrCat("a request was refused: ", id.status().message()), now);
    return;
  }
  Held& held = held_[*id];
  held.status.id = *id;
  held.since = now;
  held.ours = true;
}

void Pool::Joined(const std::string& id, const v1::MachineInfo& info) {
  held_[id].joined = true;
  for (const v1::Device& device : info.devices()) {
    (device.id() == kCpuDevice ? cpu_model_ : gpu_model_) = device.model();
  }
}

void Pool::Worked(const std::string& id) {
  if (!std::exchange(held_[id].worked, true)) failures_ = 0;
}

bool Pool::HasTimeFor(double seconds) const {
  return seconds == kUnknownSeconds ||
         seconds * kDurationSlack <=
             kUsableShare * absl::ToDoubleSeconds(spec_.time_limit);
}

std::string Pool::Status(absl::Duration now) const {
  int running = 0;
  int pending = 0;
  std::string reason;
  for (const auto& [id, held] : held_) {
    if (!held.ours || held.cancelled) continue;
    const bool waits = held.status.phase == Phase::kPending && !held.joined;
    ++(waits ? pending : running);
    if (waits && reason.empty()) reason = held.status.reason;
  }
  std::string status = absl::StrFormat("has %d of at most %s", running,
                                       Count(spec_.max_nodes, "node"));
  if (pending > 0) {
    absl::StrAppend(&status, ", and waits for ", pending, " more",
                    reason.empty() ? "" : absl::StrCat(" (", reason, ")"));
  }
  if (failures_ > 0) absl::StrAppend(&status, "; ", last_failure_);
  if (now < retry_at_) {
    absl::StrAppend(
        &status, "; it backs off, and asks again in ",
        HumanDuration(absl::Ceil(retry_at_ - now, absl::Seconds(1))));
  }
  return status;
}

Host Pool::AsHost(absl::Duration now) const {
  Host host;
  host.name = HostName(spec_.name);
  host.pool = spec_.name;
  host.prospective = true;
  host.status = Status(now);
  if (failures_ >= kFailuresToClose) host.closed = "keeps failing";
  host.info.mutable_labels()->insert(spec_.labels.begin(), spec_.labels.end());
  (*host.info.mutable_labels())["pool"] = spec_.name;
  host.info.mutable_fingerprint()->set_isolation(spec_.isolation);
  for (int i = 0; i <= spec_.gpus; ++i) {
    v1::Device& device = *host.info.add_devices();
    device.set_id(i == 0 ? kCpuDevice : absl::StrCat("gpu", i));
    device.set_model(i == 0 ? cpu_model_ : gpu_model_);
  }
  return host;
}

}  // namespace samerig::schedule
