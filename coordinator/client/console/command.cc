#include "coordinator/client/console/command.h"

#include <absl/strings/numbers.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "common/base/ids.h"
#include "common/base/text.h"
#include "coordinator/client/console/own_secrets.h"

namespace samerig::cli {
namespace {

constexpr char kEraseLine[] = "\r\x1b[K";
std::atomic<bool> progress_shown = false;

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

int ExitCodeOf(const absl::Status& failure) {
  switch (failure.code()) {
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kNotFound:
    case absl::StatusCode::kAlreadyExists:
    case absl::StatusCode::kOutOfRange:
    case absl::StatusCode::kFailedPrecondition:
    case absl::StatusCode::kPermissionDenied:
    case absl::StatusCode::kUnauthenticated:
      return flags::kBadUsage;
    default:
      return kDidNotRun;
  }
}

flags::Setter SetUtf8(std::string* value) {
  return [value](const std::string& text) {
    *value = ValidUtf8(text);
    return absl::OkStatus();
  };
}

flags::Flag& DefineBatchName(flags::Command& command, uint64_t* batch) {
  return command.Option("BATCH", "", "A batch, as in b17.",
                        [batch](const std::string& text) {
                          ASSIGN_OR_RETURN(*batch, ParseBatchName(text));
                          return absl::OkStatus();
                        });
}

flags::Flag& DefineMachineName(flags::Command& command, std::string* name) {
  return command.Option(
      "NAME", "", "A machine, as `samerig machines` lists it.", SetUtf8(name));
}

void Print(absl::string_view text) {
  ShowProgress("");
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

void Print(const TextTable& table) { Print(table.Render(UseColor())); }

void PrintJson(const Json& json) { Print(json.Dump()); }

void ShowProgress(absl::string_view text) {
  if (text.empty()) {
    if (progress_shown.exchange(false)) std::fputs(kEraseLine, stderr);
    return;
  }
  const size_t width = TerminalWidth(STDERR_FILENO);
  if (width == 0) return;
  // Cut the line to the terminal's width, since a wrapped one cannot be erased.
  std::string line = Printable(text.substr(0, 4 * width));
  while (DisplayWidth(line) >= width) {
    while ((line.back() & 0xC0) == 0x80) line.pop_back();
    line.pop_back();
  }
  progress_shown = true;
  std::fputs((kEraseLine + line).c_str(), stderr);
}

void Note(absl::string_view text) {
  ShowProgress("");
  std::fputs(
      (Printable(OwnSecrets().RedactMessage(text), /*keep_lines=*/true) + "\n")
          .c_str(),
      stderr);
}

int Done(const Context& context, const Json& json, absl::string_view text) {
  if (context.json()) {
    PrintJson(json);
  } else {
    Note(text);
  }
  return 0;
}

int Show(const Context& context, const Json& json, const TextTable& table,
         absl::string_view if_empty) {
  if (context.json() || table.empty()) return Done(context, json, if_empty);
  Print(table);
  return 0;
}

bool UseColor() {
  return TerminalWidth(STDOUT_FILENO) != 0 && Variable("NO_COLOR").empty();
}

int TerminalWidth(int fd) {
  winsize size = {};
  if (Variable("TERM") == "dumb" || ioctl(fd, TIOCGWINSZ, &size) != 0) return 0;
  return size.ws_col == 0 ? 80 : size.ws_col;
}

bool InCi() {
  const std::string value = Variable("CI");
  bool set = true;
  return !value.empty() && (!absl::SimpleAtob(value, &set) || set);
}

absl::StatusOr<Path> Home() {
  const std::pair<const char*, const char*> places[] = {
      {"SAMERIG_HOME", ""},
      {"XDG_STATE_HOME", "/samerig"},
      {"HOME", "/.local/state/samerig"}};
  for (const auto& [name, suffix] : places) {
    const std::string value = Variable(name);
    std::error_code error;
    if (!value.empty()) return std::filesystem::absolute(value + suffix, error);
  }
  return absl::FailedPreconditionError(
      "HOME is not set; set SAMERIG_HOME to a folder for samerig's own files");
}

}  // namespace samerig::cli
