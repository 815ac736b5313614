#include "coordinator/service/slurm/driver.h"

#include <absl/strings/str_cat.h>

#include <condition_variable>
#include <mutex>

#include "common/base/digest.h"
#include "common/base/ids.h"
#include "common/base/log.h"
#include "common/base/status.h"
#include "coordinator/service/slurm/commands.h"
#include "coordinator/service/slurm/run.h"

namespace samerig::slurm {

Driver::Driver(const PoolConfig& pool, const std::string& lab_identity,
               engine::Engine& engine, access::Keyring& keyring,
               TokenLine token_line)
    : pool_(pool),
      job_name_(absl::StrCat("samerig-", pool.spec.name, "-",
                             Digest(lab_identity).substr(0, 8))),
      token_prefix_(absl::StrCat("pool:", pool.spec.name, ":")),
      engine_(engine),
      keyring_(keyring),
      token_line_(std::move(token_line)),
      thread_([this](const std::stop_token& stop) { Loop(stop); }) {}

void Driver::Loop(const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex);
  while (!stop.stop_requested()) {
    // Failures are logged elsewhere: Slurm's by the Lab, and the store's by the
    // engine.
    Review(stop).IgnoreError();
    stopped.wait_for(lock, stop, absl::ToChronoMilliseconds(pool_.poll),
                     [] { return false; });
  }
}

absl::Status Driver::Review(const std::stop_token& stop) {
  const std::string& name = pool_.spec.name;
  ASSIGN_OR_RETURN(const bool needed, engine_.Ask([&](state::Lab& lab, Now) {
    return lab.PoolNeedsReview(name);
  }));
  if (!needed) return absl::OkStatus();
  const auto output = Run(SqueueCommand(job_name_), "", stop);
  const auto listing = output.ok() ? ParseSqueue(*output) : output.status();
  schedule::PoolOrders orders;
  RETURN_IF_ERROR(engine_.Commit([&](state::Lab& lab, Now now) {
    orders = lab.ReviewPool(name, listing, now);
    DropSpentTokens(orders.ended, now);
    return absl::OkStatus();
  }));
  if (!orders.cancel.empty()) {
    orders.cancel.insert(orders.cancel.begin(), "scancel");
    if (const auto cancelled = Run(orders.cancel, "", stop); !cancelled.ok()) {
      LogWarning("pool %s: %s", name, cancelled.status().message());
    }
  }
  for (int i = 0; i < orders.requests; ++i) RETURN_IF_ERROR(Request(stop));
  return absl::OkStatus();
}

absl::Status Driver::Request(const std::stop_token& stop) {
  v1::CreateTokenRequest token;
  token.set_name(token_prefix_ + RandomHex(6));
  token.set_role(v1::ROLE_AGENT);
  token.set_lifetime_seconds(absl::ToDoubleSeconds(
      pool_.spec.queue_timeout + schedule::kPoolStartTimeout));
  absl::StatusOr<std::string> secret;
  RETURN_IF_ERROR(engine_.Commit([&](state::Lab&, Now now) {
    secret = keyring_.Create(token, now.unix_ms);
    return absl::OkStatus();
  }));
  const absl::StatusOr<std::string> output =
      secret.ok() ? Run(SbatchCommand(pool_, job_name_),
                        BatchScript(pool_, token_line_(*secret)), stop)
                  : secret.status();
  const auto id = output.ok() ? ParseSbatch(*output) : output.status();
  if (id.ok()) {
    tokens_[*id] = token.name();
    LogInfo("pool %s: asked Slurm for allocation %s", pool_.spec.name, *id);
  }
  RETURN_IF_ERROR(engine_.Commit([&](state::Lab& lab, Now now) {
    if (!id.ok()) keyring_.Forget(token.name());
    lab.PoolRequested(pool_.spec.name, id, now);
    return absl::OkStatus();
  }));
  return id.status();
}

// Drops each join token that has been used or has expired, or whose allocation
// is over. An ended allocation's machine token is dropped too.
void Driver::DropSpentTokens(const std::vector<std::string>& ended, Now now) {
  for (const std::string& allocation : ended) {
    if (const auto token = tokens_.extract(allocation)) {
      keyring_.Forget(token.mapped());
    }
    keyring_.Forget(access::Keyring::MachineToken(
        absl::StrCat(pool_.spec.name, "-", allocation)));
  }
  for (const v1::TokenInfo& token : keyring_.List()) {
    if (token.joined_with().starts_with(token_prefix_)) {
      keyring_.Forget(token.joined_with());
    } else if (token.name().starts_with(token_prefix_) &&
               token.expires_ms() != 0 && token.expires_ms() <= now.unix_ms) {
      keyring_.Forget(token.name());
    }
  }
}

}  // namespace samerig::slurm
