#include "coordinator/client/connection/credentials.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <cstdlib>

#include "common/secrets/private_paths.h"

namespace samerig::cli {

absl::StatusOr<rpc::Token> ReadOwnToken(const Path& file) {
  ASSIGN_OR_RETURN(rpc::Token token, rpc::ReadTokenFile(file));
  // A failure is ignored here, and `samerig doctor` reports it for the agents
  // that it affects.
  secrets::KeepFromJobs(file).IgnoreError();
  return token;
}

void HideTokenAt(int descriptor) {
  secrets::KeepFromJobs(absl::StrCat("/proc/self/fd/", descriptor))
      .IgnoreError();
}

absl::StatusOr<Path> LoginPath() {
  ASSIGN_OR_RETURN(const Path home, Home());
  return home / "login.token";
}

absl::StatusOr<std::optional<rpc::Token>> GivenToken(
    const CommonOptions& options) {
  if (options.token_file) {
    if (options.token_file->empty())
      return absl::InvalidArgumentError("--token-file is empty; name a file");
    return ReadOwnToken(*options.token_file);
  }
  const char* text = std::getenv("SAMERIG_TOKEN");
  if (text == nullptr) return std::nullopt;
  if (absl::StripAsciiWhitespace(text).empty()) {
    return absl::InvalidArgumentError(
        "SAMERIG_TOKEN is set but empty, as when CI withholds a secret; give "
        "it "
        "a token, or pass --local to use this machine");
  }
  absl::StatusOr<rpc::Token> token = rpc::ParseToken(text);
  if (!token.ok()) return Annotate(token.status(), "SAMERIG_TOKEN");
  return token;
}

absl::StatusOr<std::optional<rpc::Token>> FindToken(
    const CommonOptions& options) {
  if (options.local) {
    if (!options.token_file && options.server.empty()) return std::nullopt;
    return absl::InvalidArgumentError(
        "--local means this machine, but --token-file and --server mean a real "
        "lab; drop one or the other");
  }
  ASSIGN_OR_RETURN(std::optional<rpc::Token> given, GivenToken(options));
  if (given) return given;
  ASSIGN_OR_RETURN(const Path login, LoginPath());
  if (std::error_code error; std::filesystem::exists(login, error))
    return ReadOwnToken(login);
  if (options.server.empty()) return std::nullopt;
  return absl::InvalidArgumentError(
      "--server needs a token: pass --token-file, set SAMERIG_TOKEN or run "
      "`samerig login`");
}

}  // namespace samerig::cli
