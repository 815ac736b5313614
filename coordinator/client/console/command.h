// What a subcommand of `samerig` is made of. Each is one file that defines a
// function like this, and one row of the list in commands.cc:
//
//   Action DefineCancel(flags::Command& command) {
//     auto batch = std::make_shared<uint64_t>();
//     DefineBatchName(command, batch.get()).Required();
//     command.Example("samerig cancel b17");
//     return [batch](Context& context) { return Cancel(context, *batch); };
//   }
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/file.h"
#include "common/base/status.h"
#include "common/flags/flags.h"
#include "common/json/json.h"
#include "coordinator/report/text_table.h"

namespace samerig::cli {

using report::TextTable;
using report::Tone;

inline constexpr int kDidNotRun = 3;

class LabClient;

// What a command wants of the lab. It matters only where there is no token.
enum class LabUse {
  // Starts the local coordinator, or shares the one that is running.
  kQuery,
  // Starts the local agent too, after waiting for any other local run. Refused
  // where `CI` is set, unless `--local` was given.
  kMeasure,
  // Needs a real lab, and fails without a token.
  kRealLab,
};

// The options that every command takes.
struct CommonOptions {
  // Each is absent if it was not given, which differs from an empty one.
  std::optional<std::string> token_file;
  std::optional<std::string> project;
  std::string server;
  bool local = false;
  bool json = false;
};

// The state of one run of `samerig`. Destroying it stops the local lab, unless
// another `samerig` is using that.
class Context {
 public:
  Context(CommonOptions options, std::vector<std::string> words);
  ~Context();

  const CommonOptions& options() const { return options_; }
  bool json() const { return options_.json; }
  // What was typed after the program's name.
  const std::vector<std::string>& words() const { return words_; }

  // Connects to the lab (connection/lab_client.h) on the first call, and fails
  // promptly if it cannot. Check the user's input first, so that a mistake
  // starts no local lab.
  absl::StatusOr<LabClient*> Connect(LabUse use = LabUse::kQuery);

 private:
  CommonOptions options_;
  std::vector<std::string> words_;
  std::unique_ptr<LabClient> lab_;
};

// Returns the exit code. A failure is printed, and exits as ExitCodeOf says.
using Action = std::function<absl::StatusOr<int>(Context&)>;

// 2 for what the user must mend (InvalidArgument, NotFound, AlreadyExists,
// OutOfRange, FailedPrecondition, PermissionDenied, Unauthenticated), else 3.
int ExitCodeOf(const absl::Status& failure);

// For a value that goes into a request, which must be UTF-8.
flags::Setter SetUtf8(std::string* value);

// The positional BATCH, as in `b17`.
flags::Flag& DefineBatchName(flags::Command& command, uint64_t* batch);

// The positional NAME of a machine.
flags::Flag& DefineMachineName(flags::Command& command, std::string* name);

// Results go to stdout. Print writes `text` as it is.
void Print(absl::string_view text);
void Print(const TextTable& table);
void PrintJson(const Json& json);
// Progress and remarks go to stderr, made printable and with a line feed.
void Note(absl::string_view text);
// Draws the one line of live progress, if stderr is a terminal. An empty `text`
// or a Note removes it.
void ShowProgress(absl::string_view text);
// Ends a command that changed something: prints `json` under --json, else
// notes `text`. Returns 0.
int Done(const Context& context, const Json& json, absl::string_view text);
// Ends a query: prints `json` under --json, else `table`, or notes `if_empty`.
// Returns 0.
int Show(const Context& context, const Json& json, const TextTable& table,
         absl::string_view if_empty);

// Whether stdout is a terminal that wants colour.
bool UseColor();
// The width of the terminal at `fd`, or 0 if it is none or cannot redraw.
int TerminalWidth(int fd);
// Whether the variable CI is set, and not to `false` or `0`.
bool InCi();

// $SAMERIG_HOME, else `samerig` in the XDG state folder. It may not exist yet.
absl::StatusOr<Path> Home();

}  // namespace samerig::cli
