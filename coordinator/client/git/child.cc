#include "coordinator/client/git/child.h"

#include <absl/strings/str_cat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "common/base/file.h"
#include "common/base/spawn.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/client/console/interrupt.h"
#include "coordinator/client/console/own_secrets.h"

namespace samerig::cli {
namespace {

std::string_view NameOf(std::string_view variable) {
  return variable.substr(0, variable.find('='));
}

std::vector<std::string> EnvironmentOf(const Child& child) {
  std::set<std::string_view> dropped;
  if (child.other_repository) {
    dropped = {"GIT_DIR",
               "GIT_COMMON_DIR",
               "GIT_WORK_TREE",
               "GIT_IMPLICIT_WORK_TREE",
               "GIT_INDEX_FILE",
               "GIT_OBJECT_DIRECTORY",
               "GIT_ALTERNATE_OBJECT_DIRECTORIES",
               "GIT_SHALLOW_FILE",
               "GIT_GRAFT_FILE",
               "GIT_NAMESPACE",
               "GIT_PREFIX"};
  }
  for (const std::string& variable : child.env)
    dropped.insert(NameOf(variable));
  std::vector<std::string> env = child.env;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!dropped.contains(NameOf(*variable))) env.emplace_back(*variable);
  }
  return env;
}

// Copies a child's output to our stderr, with our secrets masked.
class Relay {
 public:
  // Makes the pipe, and returns the end for the child to write to.
  absl::StatusOr<int> Open() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return ErrnoError("pipe");
    ours_ = Fd(ends[0]);
    theirs_ = Fd(ends[1]);
    fcntl(ours_.get(), F_SETFL, O_NONBLOCK);
    fcntl(ours_.get(), F_SETPIPE_SZ, kPipeBytes);
    return theirs_.get();
  }

  // Forwards what is in the pipe, without blocking. One read can empty it, so
  // one call after the child exits is enough, even if a process that it left
  // running keeps writing.
  void Pass() {
    const ssize_t size = read(ours_.get(), buffer_.data(), buffer_.size());
    if (size > 0) Write(stream_.Add(absl::string_view(buffer_.data(), size)));
  }

  void Finish() {
    Pass();
    Write(stream_.Finish());
  }

 private:
  static constexpr int kPipeBytes = 1 << 20;

  static void Write(absl::string_view bytes) {
    WriteAll(STDERR_FILENO, bytes).IgnoreError();
  }

  Fd ours_;
  Fd theirs_;
  std::string buffer_ = std::string(kPipeBytes, '\0');
  secrets::Redactor::Stream stream_{OwnSecrets()};
};

}  // namespace

absl::StatusOr<int> RunChild(Child child) {
  const CatchInterrupts catching;
  std::optional<Relay> relay;
  // If there are no secrets to mask, let the child write to the terminal.
  if (child.redacted && !OwnSecrets().empty()) {
    ASSIGN_OR_RETURN(child.output, relay.emplace().Open());
    child.errors = child.output;
  }
  const absl::StatusOr<pid_t> pid =
      Spawn({.argv = child.argv,
             .env = EnvironmentOf(child),
             .folder = child.folder,
             .descriptors = {child.input, child.output, child.errors},
             .keep_inherited = true});
  if (!pid.ok()) {
    return absl::FailedPreconditionError(absl::StrCat(
        pid.status().message(), "; install it, or put it on the PATH"));
  }
  bool told = false;
  absl::StatusOr<int> code = AwaitChild(*pid, [&] {
    // Ctrl-C reaches the child too, but a signal sent only to us does not.
    if (Interrupted() && !std::exchange(told, true)) kill(*pid, SIGTERM);
    if (relay) relay->Pass();
  });
  if (relay) relay->Finish();
  if (Interrupted()) return absl::CancelledError("it was interrupted");
  return code;
}

}  // namespace samerig::cli
