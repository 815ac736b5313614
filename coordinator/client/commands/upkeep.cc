// samerig backup and gc
#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <unistd.h>

#include "common/base/ids.h"
#include "common/base/quantity.h"
#include "common/base/text.h"
#include "coordinator/client/connection/lab_client.h"
#include "coordinator/client/console/interrupt.h"
#include "coordinator/client/submit/output.h"
#include "samerig/v1/lab.grpc.pb.h"

namespace samerig::cli {
namespace {

using Admin = v1::LabService::Stub;

// Writes the backup archive to `fd`, and returns its size.
absl::StatusOr<uint64_t> Receive(LabClient& lab, int fd) {
  uint64_t bytes = 0;
  bool restarted = false;
  RETURN_IF_ERROR(lab.Stream(
      &Admin::Backup, v1::BackupRequest(),
      [&](const v1::BackupResponse& piece) {
        if (restarted) {
          return absl::DataLossError(
              "the connection broke during the backup; run it again");
        }
        bytes += piece.data().size();
        ShowProgress(absl::StrCat("Received ", FormatBytes(bytes)));
        return WriteAll(fd, piece.data());
      },
      {.begin = [&] { restarted = bytes != 0; }}));
  ShowProgress("");
  return bytes;
}

// An earlier backup at `path` is replaced only by a whole one.
absl::StatusOr<uint64_t> ReceiveInto(LabClient& lab, const Path& path) {
  const CatchInterrupts catching;
  const Path partial = absl::StrCat(path.string(), ".", RandomHex(4), ".part");
  ASSIGN_OR_RETURN(const Fd file,
                   OpenFile(partial, O_WRONLY | O_CREAT | O_EXCL, 0600));
  const absl::Cleanup remove = [&] { unlink(partial.c_str()); };
  ASSIGN_OR_RETURN(const uint64_t bytes, Receive(lab, file.get()));
  if (fsync(file.get()) != 0 || rename(partial.c_str(), path.c_str()) != 0)
    return ErrnoError("cannot write " + path.string());
  RETURN_IF_ERROR(SyncFolder(std::filesystem::absolute(path).parent_path()));
  return bytes;
}

absl::StatusOr<int> Backup(Context& context, const std::string& path) {
  const bool piped = path == "-";
  if (piped && (context.json() || isatty(STDOUT_FILENO) != 0)) {
    return absl::InvalidArgumentError(
        "the archive needs standard output to itself; pipe it, without --json, "
        "or name a file");
  }
  if (!piped) RETURN_IF_ERROR(CheckWritable(path));
  if (std::error_code error; std::filesystem::is_other(path, error)) {
    return absl::InvalidArgumentError(absl::StrCat(
        Quote(path), " is not a plain file; use - and redirect the output"));
  }
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect());
  ASSIGN_OR_RETURN(const uint64_t bytes, piped ? Receive(*lab, STDOUT_FILENO)
                                               : ReceiveInto(*lab, path));
  return Done(context, Json::Object({{"file", path}, {"bytes", bytes}}),
              absl::StrCat("Wrote ", FormatBytes(bytes),
                           ". It holds the lab's keys: keep it private."));
}

struct GcFlags {
  absl::Duration keep_builds = absl::InfiniteDuration();
  absl::Duration keep_logs = absl::InfiniteDuration();
  bool dry_run = false;
};

absl::StatusOr<int> Gc(Context& context, const GcFlags& flags) {
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect());
  v1::CollectGarbageRequest request;
  if (flags.keep_builds != absl::InfiniteDuration())
    request.set_keep_builds_seconds(absl::ToDoubleSeconds(flags.keep_builds));
  if (flags.keep_logs != absl::InfiniteDuration())
    request.set_keep_logs_seconds(absl::ToDoubleSeconds(flags.keep_logs));
  request.set_dry_run(flags.dry_run);
  ASSIGN_OR_RETURN(
      const v1::CollectGarbageResponse dropped,
      lab->connection().Call(&Admin::CollectGarbage, request, absl::Hours(6)));
  return Done(context,
              Json::Object({{"dry_run", flags.dry_run},
                            {"builds", dropped.builds()},
                            {"files", dropped.blobs()},
                            {"logs", dropped.logs()},
                            {"bytes", dropped.bytes()}}),
              absl::StrCat(flags.dry_run ? "Would drop " : "Dropped ",
                           Count(dropped.builds(), "build"), ", ",
                           Count(dropped.blobs(), "file"), " and ",
                           Count(dropped.logs(), "log"), ": ",
                           FormatBytes(dropped.bytes()), "."));
}

}  // namespace

Action DefineBackup(flags::Command& command) {
  auto path = std::make_shared<std::string>();
  command.details =
      "To restore, unpack the archive into an empty folder and start "
      "samerig-coordinator with that as --data.";
  command
      .Positional("FILE", "The tar archive; - is standard output.", path.get())
      .Required();
  command.Example("samerig backup lab.tar");
  return [path](Context& context) { return Backup(context, *path); };
}

Action DefineGc(flags::Command& command) {
  auto flags = std::make_shared<GcFlags>();
  command.details =
      "Pinned builds, and those of unfinished batches, stay. Each time "
      "defaults "
      "to the coordinator's own setting.";
  command.Duration("--keep-builds", "Keep builds used within this time.",
                   &flags->keep_builds);
  command.Duration("--keep-logs", "Keep logs written within this time.",
                   &flags->keep_logs);
  command.Switch("--dry-run", "Only say what would go.", &flags->dry_run);
  command.Example("samerig gc --keep-builds 30d --dry-run");
  return [flags](Context& context) { return Gc(context, *flags); };
}

}  // namespace samerig::cli
