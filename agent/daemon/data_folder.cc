#include "agent/daemon/data_folder.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "common/base/digest.h"
#include "common/base/ids.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::agentd {
namespace {
constexpr absl::string_view kFormat = "1";
}  // namespace

absl::StatusOr<Fd> ClaimDataFolder(const Path& data) {
  const Path format_file = data / "agent.format";
  const auto format = ReadFile(format_file);
  if (format.ok() && absl::StripAsciiWhitespace(*format) != kFormat) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "%s has format %s and this agent reads format %s; upgrade "
        "samerig-agent, or give it another --data",
        data.native(), Quote(absl::StripAsciiWhitespace(*format)), kFormat));
  }
  RETURN_IF_ERROR(MakeFolders(data, 0700));
  auto lock = LockFile(data / "agent.lock");
  if (absl::IsAlreadyExists(lock.status())) {
    return absl::FailedPreconditionError(
        absl::StrCat("another agent is already using ", data.native(),
                     "; give each agent its own --data"));
  }
  if (lock.ok() && !format.ok())
    RETURN_IF_ERROR(ReplaceFile(format_file, absl::StrCat(kFormat, "\n")));
  return lock;
}

absl::StatusOr<Identity> LoadIdentity(const Path& data,
                                      const std::string& authority,
                                      const std::string& name) {
  const Path file =
      data / absl::StrCat(Digest(authority + name).substr(0, 16), ".secret");
  auto saved = ReadFile(file);
  if (saved.ok()) return Identity{*std::move(saved)};
  if (!absl::IsNotFound(saved.status())) return saved.status();
  Identity identity = {RandomHex(32), true};
  RETURN_IF_ERROR(ReplaceFile(file, identity.secret, 0600));
  return identity;
}

bool NoteResumeCount(const Path& data, uint64_t count) {
  const Path file = data / "resume-count";
  const std::string text = absl::StrCat(count);
  if (ReadFile(file).value_or("0") == text) return false;
  // If this fails, a quarantine is lifted once more after a restart.
  WriteFile(file, text).IgnoreError();
  return true;
}

}  // namespace samerig::agentd
