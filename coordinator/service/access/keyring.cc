#include "coordinator/service/access/keyring.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>

#include "common/base/digest.h"
#include "common/base/ids.h"
#include "common/base/quantity.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::access {
namespace {

constexpr size_t kMaxNameBytes = 128;
constexpr size_t kMinSecretBytes = 32;
constexpr size_t kMaxTokens = 200'000;
constexpr double kMaxLifetimeSeconds = 100 * 365 * 86400.0;

absl::Status CheckName(absl::string_view what, const std::string& name) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) ||
           absl::string_view("._-@:+").find(c) != absl::string_view::npos;
  };
  if (!name.empty() && name.size() <= kMaxNameBytes &&
      absl::ascii_isalnum(name[0]) && std::ranges::all_of(name, allowed)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      Quote(name), " cannot name ", what, ": use 1 to ", kMaxNameBytes,
      " letters, digits and ._-@:+, starting with a letter or digit"));
}

absl::Status CheckLive(const v1::TokenInfo& token, int64_t now_ms) {
  if (token.revoked()) {
    return absl::UnauthenticatedError(absl::StrCat(
        "the token ", token.name(), " was revoked; ask an admin for another"));
  }
  if (token.expires_ms() != 0 && token.expires_ms() <= now_ms) {
    return absl::UnauthenticatedError(absl::StrCat(
        "the token ", token.name(), " expired at ",
        FormatTime(token.expires_ms()), "; ask an admin for another"));
  }
  return absl::OkStatus();
}

absl::Status CheckTokenLimit(size_t tokens) {
  if (tokens < kMaxTokens) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("the lab has its limit of ", kMaxTokens,
                   " tokens; remove the machines that are gone"));
}

// Whether the token `joiner` may take over the machine name of the token
// `holder`.
absl::Status CheckRejoin(const v1::TokenInfo& holder,
                         const v1::TokenInfo& joiner, bool same_secret,
                         bool connected) {
  const std::string& machine = holder.machine();
  const std::string remove = absl::StrCat("`samerig remove ", machine, "`");
  if (holder.revoked()) {
    // An admin lets a revoked machine back in by giving it another or a newer
    // join token.
    if (joiner.name() != holder.joined_with() ||
        joiner.created_ms() > holder.created_ms()) {
      return absl::OkStatus();
    }
    return absl::PermissionDeniedError(
        absl::StrCat("the machine ", machine,
                     " was revoked; it can join with "
                     "another token, or after an admin runs ",
                     remove));
  }
  if (same_secret) return absl::OkStatus();
  if (connected) {
    return absl::AlreadyExistsError(
        absl::StrCat("another agent is already connected as ", machine,
                     "; give this one another --name"));
  }
  if (joiner.name() == holder.joined_with()) return absl::OkStatus();
  return absl::AlreadyExistsError(absl::StrCat(
      "the name ", machine,
      " is already taken by an agent that joined with "
      "another token; give this one another --name, or have an admin run ",
      remove));
}

}  // namespace

Keyring::Keyring(const std::vector<store::TokenRecord>& tokens) {
  for (const store::TokenRecord& token : tokens) Put(token);
  changed_.clear();
}

// Secrets are random and long, so a fast hash with no salt is enough.
std::string Keyring::Hash(absl::string_view secret) { return Digest(secret); }

absl::StatusOr<v1::TokenInfo> Keyring::Check(const std::string& secret_hash,
                                             int64_t now_ms) const {
  std::optional<v1::TokenInfo> token = Find(secret_hash);
  if (!token) {
    return absl::UnauthenticatedError(
        "this lab does not know the token: it was replaced or removed, or is "
        "newer than a restored backup; ask an admin for another");
  }
  RETURN_IF_ERROR(CheckLive(*token, now_ms));
  return *std::move(token);
}

std::optional<v1::TokenInfo> Keyring::Find(
    const std::string& secret_hash) const {
  const std::scoped_lock lock(mutex_);
  const auto name = name_by_hash_.find(secret_hash);
  if (name == name_by_hash_.end()) return std::nullopt;
  return by_name_.at(name->second).info;
}

std::vector<v1::TokenInfo> Keyring::List() const {
  const std::scoped_lock lock(mutex_);
  std::vector<v1::TokenInfo> tokens;
  tokens.reserve(by_name_.size());
  for (const auto& [name, record] : by_name_) tokens.push_back(record.info);
  return tokens;
}

absl::StatusOr<std::string> Keyring::Create(
    const v1::CreateTokenRequest& request, int64_t now_ms) {
  RETURN_IF_ERROR(CheckName("a token", request.name()));
  if (request.role() == v1::ROLE_UNSPECIFIED ||
      !v1::Role_IsValid(request.role())) {
    return absl::InvalidArgumentError(
        "a token needs a role: admin, submitter, viewer or agent");
  }
  RETURN_IF_ERROR(CheckProject(request.default_project()));
  const double lifetime = request.lifetime_seconds();
  if (std::isnan(lifetime) || lifetime < 0 || lifetime > kMaxLifetimeSeconds) {
    return absl::InvalidArgumentError(
        "a token's lifetime must be from 0, for no expiry, to 100 years");
  }
  const std::scoped_lock lock(mutex_);
  RETURN_IF_ERROR(CheckTokenLimit(by_name_.size()));
  if (const auto old = by_name_.find(request.name());
      old != by_name_.end() && CheckLive(old->second.info, now_ms).ok()) {
    return absl::AlreadyExistsError(absl::StrCat(
        "a token named ", request.name(),
        " already exists; revoke it first, or choose another name"));
  }
  std::string secret = RandomHex(32);
  store::TokenRecord record{.secret_hash = Hash(secret)};
  record.info.set_name(request.name());
  record.info.set_role(request.role());
  record.info.set_project(request.default_project());
  record.info.set_created_ms(now_ms);
  if (lifetime > 0) {
    record.info.set_expires_ms(now_ms + std::llround(lifetime * 1000));
  }
  Put(std::move(record));
  return secret;
}

absl::Status Keyring::Join(const Caller& caller, const v1::JoinRequest& request,
                           bool connected, int64_t now_ms) {
  RETURN_IF_ERROR(CheckName("a machine", request.machine()));
  if (request.secret().size() < kMinSecretBytes) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a machine's secret needs at least ", kMinSecretBytes, " characters"));
  }
  const std::string name = MachineToken(request.machine());
  const std::string hash = Hash(request.secret());
  if (!caller.token.machine().empty()) {
    if (caller.token.name() == name && caller.secret_hash == hash) {
      return absl::OkStatus();
    }
    return absl::PermissionDeniedError(absl::StrCat(
        "permission denied: the token ", caller.token.name(),
        " speaks for its own machine only; join with an agent token"));
  }
  const std::scoped_lock lock(mutex_);
  // The caller's token may have been revoked since the call began.
  const auto joiner = name_by_hash_.find(caller.secret_hash);
  if (joiner == name_by_hash_.end()) {
    return absl::UnauthenticatedError("the token has just been replaced");
  }
  RETURN_IF_ERROR(CheckLive(by_name_.at(joiner->second).info, now_ms));
  if (const auto owner = name_by_hash_.find(hash);
      owner != name_by_hash_.end() && owner->second != name) {
    return absl::AlreadyExistsError(absl::StrCat(
        "this agent's secret is already that of ", owner->second,
        "; start it under that name, or with an empty --data folder"));
  }
  if (const auto held = by_name_.find(name); held != by_name_.end()) {
    RETURN_IF_ERROR(CheckRejoin(held->second.info, caller.token,
                                held->second.secret_hash == hash, connected));
  } else {
    RETURN_IF_ERROR(CheckTokenLimit(by_name_.size()));
  }
  store::TokenRecord record{.secret_hash = hash};
  record.info.set_name(name);
  record.info.set_role(v1::ROLE_AGENT);
  record.info.set_created_ms(std::max(now_ms, caller.token.created_ms()));
  record.info.set_machine(request.machine());
  record.info.set_joined_with(caller.token.name());
  Put(std::move(record));
  return absl::OkStatus();
}

absl::Status Keyring::Revoke(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  if (!by_name_.contains(name)) {
    return absl::NotFoundError(
        absl::StrCat("there is no token named ", Quote(name),
                     "; `samerig token list` shows them"));
  }
  for (auto& [other, record] : by_name_) {
    if (other != name && record.info.joined_with() != name) continue;
    record.info.set_revoked(true);
    changed_.insert(other);
  }
  return absl::OkStatus();
}

bool Keyring::Forget(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  return Erase(name);
}

void Keyring::TakeChanges(store::Writes& writes) {
  const std::scoped_lock lock(mutex_);
  for (const std::string& machine : writes.changes.removed_machines) {
    const std::string name = MachineToken(machine);
    if (!changed_.contains(name)) Erase(name);
  }
  for (const std::string& name : std::exchange(changed_, {})) {
    if (const auto token = by_name_.find(name); token != by_name_.end()) {
      writes.tokens.push_back(token->second);
    } else {
      writes.removed_tokens.push_back(name);
    }
  }
}

void Keyring::Put(store::TokenRecord record) {
  const std::string name = record.info.name();
  Erase(name);
  name_by_hash_[record.secret_hash] = name;
  by_name_[name] = std::move(record);
  changed_.insert(name);
}

bool Keyring::Erase(const std::string& name) {
  const auto token = by_name_.find(name);
  if (token == by_name_.end()) return false;
  name_by_hash_.erase(token->second.secret_hash);
  by_name_.erase(token);
  changed_.insert(name);
  return true;
}

}  // namespace samerig::access
