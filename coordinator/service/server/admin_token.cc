#include "coordinator/service/server/admin_token.h"

#include <algorithm>

#include "common/base/digest.h"
#include "common/base/log.h"
#include "common/rpc/token.h"
#include "coordinator/service/server/network.h"

namespace samerig::server {
namespace {

// The name for a new admin token. A standby with its own data folder uses
// another name, so that it does not replace the leader's token.
std::string NameFor(const Components& components) {
  const bool taken = std::ranges::any_of(
      components.keyring.List(), [](const v1::TokenInfo& token) {
        return token.name() == "admin" && !token.revoked();
      });
  if (!taken || !components.options.postgres()) return "admin";
  return "admin-" + Digest(HostName() + components.options.data).substr(0, 8);
}

absl::StatusOr<std::string> CreateAdminToken(Components& components) {
  v1::CreateTokenRequest request;
  request.set_name(NameFor(components));
  request.set_role(v1::ROLE_ADMIN);
  std::string secret;
  RETURN_IF_ERROR(components.engine.Commit([&](state::Lab&,
                                               Now now) -> absl::Status {
    components.keyring.Forget(request.name());
    ASSIGN_OR_RETURN(secret, components.keyring.Create(request, now.unix_ms));
    components.engine.Audit({.peer = "the coordinator"}, "CreateToken",
                            request.name() + ", for admin.token");
    return absl::OkStatus();
  }));
  return secret;
}

}  // namespace

absl::Status WriteAdminToken(Components& components) {
  const Path file = Path(components.options.data) / "admin.token";
  const std::string old_text = ReadFile(file).value_or("");
  std::string secret = rpc::ParseToken(old_text).value_or(rpc::Token()).secret;
  const auto known = components.keyring.Find(access::Keyring::Hash(secret));
  if (!known) {
    ASSIGN_OR_RETURN(secret, CreateAdminToken(components));
    LogInfo("made a new admin token, in %s", file.string());
  } else if (known->revoked()) {
    LogWarning(
        "the token in %s was revoked; for a new one, delete the file "
        "and send SIGHUP or restart",
        file.string());
  }
  const std::string text = components.token_line(secret) + "\n";
  return text == old_text ? absl::OkStatus() : ReplaceFile(file, text, 0600);
}

}  // namespace samerig::server
