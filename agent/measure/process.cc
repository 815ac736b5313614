#include "agent/measure/process.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <system_error>

#include "common/base/quantity.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::measure {
namespace {

constexpr int kTailLines = 20;

// ERROR: ld.so: object 'X' from LD_PRELOAD cannot be preloaded (WHY): ignored.
absl::string_view FindIgnoredPreload(absl::string_view bytes) {
  const size_t at = Std(bytes).find("from LD_PRELOAD cannot be preloaded");
  if (at == std::string_view::npos) return "";
  const size_t start = bytes.rfind('\n', at) + 1;
  return bytes.substr(start, bytes.find('\n', at) - start);
}

class Capture : public isolation::Listener {
 public:
  Capture(const ProcessOptions& options, JobLog& log)
      : options_(options),
        log_(log),
        redacted_{Redacted(log.redactor()), Redacted(log.redactor())},
        streams_{SpillBuffer(options.spill_folder),
                 SpillBuffer(options.spill_folder)} {}

  bool OnOutput(bool is_stderr, absl::string_view bytes) override {
    if (is_stderr || !options_.quiet) Log(redacted_[is_stderr].Add(bytes));
    if (is_stderr && ignored_preload_.empty()) {
      ignored_preload_ = std::string(FindIgnoredPreload(bytes));
    }
    if (!options_.keep_output) return true;
    kept_ += bytes.size();
    if (too_much() || !status_.ok()) return false;
    status_ = streams_[is_stderr].Add(bytes);
    return status_.ok();
  }

  bool Flush() override {
    status_.Update(log_.Flush());
    return status_.ok();
  }

  bool too_much() const { return kept_ > options_.output_bytes; }

  absl::Status MoveTo(Process& process) {
    for (Redacted& stream : redacted_) Log(stream.Finish());
    process.tail = LastLines(tail_.bytes());
    RETURN_IF_ERROR(status_);
    process.ignored_preload = ignored_preload_;
    ASSIGN_OR_RETURN(process.out, streams_[0].Take());
    ASSIGN_OR_RETURN(process.err, streams_[1].Take());
    return absl::OkStatus();
  }

 private:
  using Redacted = secrets::Redactor::Stream;

  void Log(absl::string_view bytes) {
    log_.Add(bytes);
    tail_.Add(bytes);
  }

  const ProcessOptions& options_;
  JobLog& log_;
  std::array<Redacted, 2> redacted_;
  std::array<SpillBuffer, 2> streams_;
  Tail tail_{kTailBytes};
  std::string ignored_preload_;
  uint64_t kept_ = 0;
  absl::Status status_;
};

// Null if the signal has no name. glibc has sigabbrev_np only from 2.32.
const char* SignalName(int signal) {
  static constexpr std::array kNames = {
      "HUP",  "INT",    "QUIT", "ILL",   "TRAP", "ABRT", "BUS",  "FPE",
      "KILL", "USR1",   "SEGV", "USR2",  "PIPE", "ALRM", "TERM", "STKFLT",
      "CHLD", "CONT",   "STOP", "TSTP",  "TTIN", "TTOU", "URG",  "XCPU",
      "XFSZ", "VTALRM", "PROF", "WINCH", "POLL", "PWR",  "SYS"};
  static_assert(SIGBUS == 7 && SIGSYS == kNames.size());
  return signal >= 1 && signal <= SIGSYS ? kNames[signal - 1] : nullptr;
}

v1::Failure Signalled(int signal) {
  std::string detail = absl::StrCat("killed by signal ", signal);
  if (const char* name = SignalName(signal)) {
    absl::StrAppend(&detail, " (SIG", name, ", ", strsignal(signal), ")");
  }
  return MakeFailure(v1::Failure::KIND_SIGNAL, detail);
}

v1::Failure OutOfDisk(const isolation::DiskExcess& excess) {
  const std::string wrote =
      absl::StrCat("out of disk: it wrote ", FormatBytes(excess.written.bytes),
                   " in ", Count(excess.written.files, "file"));
  std::string rest;
  if (excess.filled_a_disk) {
    rest =
        ", which is all that this machine has room for; write less, or run "
        "it on a machine with a larger disk";
  } else if (excess.written.bytes > excess.limit.bytes) {
    rest = absl::StrCat(", and the limit is ", FormatBytes(excess.limit.bytes),
                        "; raise `disk` if the benchmark needs more");
  } else {
    rest =
        absl::StrCat(", and the limit is ", Count(excess.limit.files, "file"));
  }
  return MakeFailure(v1::Failure::KIND_DISK, wrote + rest);
}

}  // namespace

std::string LastLines(absl::string_view bytes) {
  bytes = absl::StripTrailingAsciiWhitespace(bytes);
  size_t start = bytes.size();
  for (int lines = 0; start > 0; --start) {
    if (bytes[start - 1] == '\n' && ++lines == kTailLines) break;
  }
  return ValidUtf8(bytes.substr(start));
}

const char* StartRemedy(const std::string& program, int error) {
  if (error == ENOENT && program.find('/') == std::string::npos) {
    return "; a bare name is sought in the build's bin/ and the system's "
           "folders, so start with ./ for a file in this folder";
  }
  if (error == EACCES) {
    return "; it needs its run bit, and if it or its interpreter is a link out "
           "of the build, as a virtual environment's python is, the job's user "
           "must be able to reach that file";
  }
  return "";
}

std::optional<v1::Failure> Explain(const isolation::Ending& ending,
                                   const isolation::Launch& launch,
                                   const ProcessOptions& options) {
  if (ending.out_of_memory) {
    return MakeFailure(
        v1::Failure::KIND_MEMORY,
        absl::StrCat("out of memory: the limit is ",
                     FormatBytes(options.memory_bytes),
                     "; raise `memory` if the benchmark needs more"));
  }
  if (ending.out_of_disk) return OutOfDisk(*ending.out_of_disk);
  if (ending.timed_out) {
    return MakeFailure(
        v1::Failure::KIND_TIMEOUT,
        absl::StrCat("timed out after ", HumanDuration(launch.timeout),
                     "; raise `timeout` if the benchmark needs longer"));
  }
  if (ending.start_errno != 0) {
    return MakeFailure(
        v1::Failure::KIND_EXIT,
        absl::StrCat("cannot run ", Quote(launch.argv[0]), " in ",
                     Printable(launch.folder.native()), ": ",
                     std::generic_category().message(ending.start_errno),
                     StartRemedy(launch.argv[0], ending.start_errno)));
  }
  if (WIFSIGNALED(ending.wait_status)) {
    return Signalled(WTERMSIG(ending.wait_status));
  }
  const int code = WEXITSTATUS(ending.wait_status);
  if (code == 0) return std::nullopt;
  if (options.through_shell && code > 128 && SignalName(code - 128)) {
    return Signalled(code - 128);
  }
  return MakeFailure(v1::Failure::KIND_EXIT,
                     absl::StrCat("exited with code ", code));
}

v1::Failure MakeFailure(v1::Failure::Kind kind, absl::string_view detail) {
  v1::Failure failure;
  failure.set_kind(kind);
  failure.set_detail(ValidUtf8(detail));
  return failure;
}

absl::StatusOr<Process> RunProcess(isolation::View& view,
                                   const isolation::Launch& launch,
                                   const ProcessOptions& options, JobLog& log) {
  Capture capture(options, log);
  Process process;
  ASSIGN_OR_RETURN(process.ending, view.Run(launch, capture));
  // If the job filled the disk, saving its output may have failed too. That is
  // the job's failure, and not the lab's.
  const absl::Status captured = capture.MoveTo(process);
  if (!process.ending.out_of_disk) RETURN_IF_ERROR(captured);
  if (capture.too_much()) {
    process.failure = MakeFailure(
        v1::Failure::KIND_OUTPUT,
        absl::StrCat("printed more than ", FormatBytes(options.output_bytes),
                     " for the parser to read; print less, or raise the "
                     "agent's --output-limit"));
    return process;
  }
  process.failure = Explain(process.ending, launch, options);
  if (process.failure && process.ending.out_of_processes) {
    absl::StrAppend(process.failure->mutable_detail(),
                    ", after reaching the agent's --job-processes");
  }
  return process;
}

}  // namespace samerig::measure
