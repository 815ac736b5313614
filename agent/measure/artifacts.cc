#include "agent/measure/artifacts.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <sys/stat.h>

#include "agent/isolation/folders.h"
#include "agent/measure/packed_secrets.h"
#include "agent/measure/perf.h"
#include "common/base/quantity.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/profile/flamegraph.h"

namespace samerig::measure {
namespace {

constexpr size_t kMaxMatches = 200'000;
constexpr int kMaxNamedDrops = 10;
constexpr size_t kPieceBytes = size_t{256} << 10;

absl::Status CopyRedacted(const secrets::Redactor& redactor, const Fd& from,
                          size_t size, const Fd& to) {
  secrets::Redactor::Stream stream(redactor, /*keep_size=*/true);
  std::string buffer(std::min(size, kPieceBytes), '\0');
  while (size > 0) {
    ASSIGN_OR_RETURN(const size_t got, ReadUpTo(from.get(), buffer.data(),
                                                std::min(size, buffer.size())));
    if (got == 0) break;
    RETURN_IF_ERROR(WriteAll(to.get(), stream.Add({buffer.data(), got})));
    size -= got;
  }
  return WriteAll(to.get(), stream.Finish());
}

}  // namespace

bool HasOwnProfiler(const v1::JobSpec& job) {
  return job.profile_size() > 1 ||
         (job.profile_size() == 1 && job.profile(0) != "flamegraph");
}

Artifacts::Artifacts(const Context& context)
    : context_(context), folder_(context.sandbox.folder() / "artifacts") {}

absl::Status Artifacts::Collect(Side& side) {
  for (const std::string& pattern : context_.job.artifacts()) {
    const Path glob =
        Path(EscapeGlob(side.workdir().native())) / side.Fill(pattern);
    ASSIGN_OR_RETURN(const auto files, side.view().Find(glob, kMaxMatches));
    if (files.empty()) {
      warnings_.insert(absl::StrCat("the ", side.name(),
                                    " left no plain file that matches ",
                                    Quote(pattern), " of `artifacts`"));
    }
    RETURN_IF_ERROR(Copy(side, files, side.workdir()));
  }
  return absl::OkStatus();
}

absl::StatusOr<JobFailure> Artifacts::Profile(Side& side, Environment env) {
  const Path folder = side.view().root() / "artifacts";
  RETURN_IF_ERROR(side.view().MakeFolder(folder));
  env["SAMERIG_ARTIFACTS"] = folder;
  if (!HasOwnProfiler(context_.job)) return Flamegraph(side, std::move(env));
  // The profiler's words do not pass through a shell, so the variable is
  // expanded here.
  std::vector<std::string> prefix;
  for (const std::string& word : context_.job.profile()) {
    prefix.push_back(
        absl::StrReplaceAll(word, {{"${SAMERIG_ARTIFACTS}", folder.native()},
                                   {"$SAMERIG_ARTIFACTS", folder.native()}}));
  }
  ASSIGN_OR_RETURN(const Process process,
                   side.RunCommand({std::move(prefix), std::move(env)}));
  JobFailure job_failure = ProfileFailure(side, process);
  if (job_failure && !side.view().usable()) return job_failure;
  ASSIGN_OR_RETURN(const auto files, side.view().Find(folder, kMaxFiles + 1));
  RETURN_IF_ERROR(Copy(side, files, folder));
  return job_failure;
}

absl::StatusOr<JobFailure> Artifacts::Flamegraph(Side& side, Environment env) {
  ASSIGN_OR_RETURN(JobFailure job_failure, CheckPerf(side));
  if (job_failure) return job_failure;
  ASSIGN_OR_RETURN(const Process process,
                   side.RunCommand({PerfPrefix(side, {}), std::move(env)}));
  if (process.failure) return ProfileFailure(side, process);
  profile::Stacks stacks;
  ASSIGN_OR_RETURN(const Recording recording,
                   ReadRecording(side, Recorded::kCommand, stacks));
  if (!recording.job_failure) RETURN_IF_ERROR(KeepStacks(side, stacks));
  return recording.job_failure;
}

absl::Status Artifacts::KeepStacks(const Side& side,
                                   const profile::Stacks& stacks) {
  RETURN_IF_ERROR(Keep(Path(side.name()) / "stacks.folded", stacks.Fold()));
  return Keep(Path(side.name()) / "flamegraph.svg",
              profile::DrawFlamegraph(stacks, absl::StrCat(context_.job.name(),
                                                           ", ", side.name())));
}

absl::Status Artifacts::Keep(const Path& name, absl::string_view content) {
  ASSIGN_OR_RETURN(const Fd file, Create(name));
  return WriteAll(file.get(), context_.log.redactor().Redact(content));
}

absl::Status Artifacts::Copy(Side& side, const std::vector<std::string>& files,
                             const Path& from) {
  for (const std::string& file : files) {
    const Path path = Path(file).lexically_normal();
    const Path& root = side.view().root();
    const Path name = path.lexically_relative(
        isolation::IsWithin(path, from.lexically_normal())
            ? from.lexically_normal()
            : root);
    if (!isolation::IsWithin(path, root) ||
        kept_.contains(side.name() / name)) {
      continue;
    }
    const absl::StatusOr<Fd> source = side.view().Open(file);
    if (isolation::IsBroken(source.status())) return source.status();
    struct stat info{};
    if (!source.ok() || fstat(source->get(), &info) != 0) {
      warnings_.insert(absl::StrCat("some of the ", side.name(),
                                    "'s artifacts could not be read"));
      continue;
    }
    if (kept_.size() >= kMaxFiles || bytes_ + info.st_size > kMaxBytes) {
      warnings_.insert(
          absl::StrCat("some artifacts were left out: a job keeps ", kMaxFiles,
                       " files and ", FormatBytes(kMaxBytes), " at most"));
      continue;
    }
    // Room for the copy, and as much again for the rest of the job.
    const isolation::DiskAmount needed = {2 *
                                          static_cast<uint64_t>(info.st_size)};
    context_.host.MakeRoom(needed);
    if (needed.Exceeds(isolation::FreeSpace(context_.sandbox.folder()))) {
      warnings_.insert(
          "some artifacts were left out: the machine's disk has no room for "
          "them");
      continue;
    }
    bytes_ += info.st_size;
    ASSIGN_OR_RETURN(const Fd copy, Create(side.name() / name));
    RETURN_IF_ERROR(Annotate(
        CopyRedacted(context_.log.redactor(), *source, info.st_size, copy),
        "cannot keep " + Quote(file)));
    RETURN_IF_ERROR(DropIfUnsafe(side.name() / name));
  }
  return absl::OkStatus();
}

absl::Status Artifacts::DropIfUnsafe(const Path& name) {
  const Path path = PathOf(name);
  const absl::Status safe = CheckPackedFile(
      path, context_.log.redactor(), unpack_budget_, context_.sandbox.stop());
  if (safe.ok()) return absl::OkStatus();
  warnings_.insert(
      ++dropped_ > kMaxNamedDrops
          ? "more artifacts were left out, since they may hold a secret"
          : absl::StrCat("the artifact ",
                         Quote(path.lexically_relative(folder_).native()),
                         " was left out, since ", safe.message()));
  return RemoveAll(path);
}

Path Artifacts::PathOf(const Path& name) const {
  return folder_ / context_.log.redactor().Redact(name.native());
}

absl::StatusOr<Fd> Artifacts::Create(const Path& name) {
  if (kept_.empty()) RETURN_IF_ERROR(MakeFolders(folder_, 0700));
  kept_.insert(name);
  const Path path = PathOf(name);
  RETURN_IF_ERROR(MakeFolders(path.parent_path()));
  return OpenFile(path, O_WRONLY | O_CREAT | O_TRUNC);
}

void Artifacts::Store(v1::AttemptOutcome& outcome) {
  for (const std::string& warning : warnings_) outcome.add_warnings(warning);
  if (kept_.empty()) return;
  const absl::StatusOr<std::string> tree =
      context_.host.StoreArtifacts(folder_);
  if (tree.ok()) {
    outcome.set_artifacts(*tree);
  } else {
    // A full disk or a limit must not cost the job its verdict.
    outcome.add_warnings(ValidUtf8(absl::StrCat("the artifacts were not kept: ",
                                                tree.status().message())));
  }
}

}  // namespace samerig::measure
