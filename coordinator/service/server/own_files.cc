#include "coordinator/service/server/own_files.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "common/base/log.h"
#include "common/base/status.h"
#include "common/secrets/private_paths.h"

namespace samerig::server {
namespace {

// Where libpq looks for the database's password.
Path PasswordFile() {
  if (const char* file = std::getenv("PGPASSFILE")) return file;
  const char* home = std::getenv("HOME");
  return home == nullptr ? Path() : Path(home) / ".pgpass";
}

}  // namespace

Path KeyFile(const Options& options) {
  if (!options.secrets_key.empty()) return options.secrets_key;
  return Path(options.postgres() ? options.blobs : options.data) /
         "secrets.key";
}

absl::StatusOr<secrets::Vault> OpenVault(const Path& key_file) {
  absl::StatusOr<std::string> text = ReadFile(key_file);
  if (absl::IsNotFound(text.status())) {
    text = secrets::Vault::NewKey();
    RETURN_IF_ERROR(ReplaceFile(key_file, *text, 0600));
    LogInfo("made a key for jobs' secrets, in %s; no backup holds it",
            key_file.native());
  }
  RETURN_IF_ERROR(text.status());
  absl::StatusOr<secrets::Vault> vault = secrets::Vault::Parse(*text);
  if (vault.ok()) return vault;
  return absl::InvalidArgumentError(absl::StrCat(
      key_file.native(), ": ", vault.status().message(),
      "; put back your copy of it, or make a new key with `openssl rand -hex "
      "64`, which opens no stored secret"));
}

absl::Status CopyKeys(const Path& from, const Path& to) {
  ASSIGN_OR_RETURN(const std::string keys, ReadFile(from));
  const std::string known = ReadFile(to).value_or("");
  if (absl::StartsWith(known, keys)) return absl::OkStatus();
  return ReplaceFile(to, absl::StrCat(keys, "\n", known), 0600);
}

void HideFromJobs(const Options& options) {
  std::vector<Path> paths = {options.data, options.blobs, options.secrets_key,
                             options.tls_key, options.config_file};
  if (options.postgres()) paths.push_back(PasswordFile());
  absl::Status status;
  for (const Path& path : paths) status.Update(secrets::KeepFromJobs(path));
  // A service or a container with a read-only /var/tmp shares that folder with
  // no agent, so there is nothing to warn about.
  if (status.ok() || absl::StrContains(status.message(), std::strerror(EROFS)))
    return;
  LogWarning("jobs that run as this user can read the lab's files: %s",
             status.message());
}

}  // namespace samerig::server
