// A program's command line, described once to CLI11. Parsing, --help, the
// config file, the manual page and shell completion all come from that
// description. These handles keep CLI11's slow headers out of the programs.
//
//   flags::Command program("samerig-agent", "Run a lab's jobs.");
//   program.Text("--data", "DIR", "Its state.", &options.data).Required();
//   program.AcceptConfig();
//   if (auto exit_code = flags::Parse(program, argc, argv)) return *exit_code;
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/yaml/document.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace samerig::flags {

inline constexpr int kBadUsage = 2;

// Takes one value as it was typed, or says what is wrong with it. The caller
// adds the flag's name.
using Setter = std::function<absl::Status(const std::string&)>;

// An option (`--data DIR`), a switch (`--json`) or a positional (`SUITE`).
struct Flag {
  Flag& Required();
  // Lets the flag be given many times. A repeated positional must be the last.
  Flag& Repeated();
  // Leaves the flag out of help and completion. This is for flags that only our
  // own programs pass.
  Flag& Hidden();
  // What help calls the value, and what it gives as the default.
  Flag& ValueName(const std::string& value_name);
  Flag& Default(const std::string& text);

  std::string name;
  CLI::Option* option = nullptr;
  Setter set;
  std::vector<std::string> choices;
  // Whether the command line or the config file set the flag.
  bool given = false;
};

// A key of the config file that no flag could express.
struct Section {
  std::string key;
  std::string help;
  std::function<absl::Status(const yaml::Node&)> read;
};

// A program or one of its subcommands. A command's options also hold for its
// subcommands. Variables are written during Parse, so they must outlive it, and
// what they hold beforehand is the default.
//
// In each method `name` is "--long-name" or "-l,--long-name" for an option, or
// a word in capitals for a positional, whose `value_name` is then unused.
struct Command {
  Command(const std::string& name, const std::string& summary);
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;

  // `heading` is what the parent's help lists it under.
  Command& Subcommand(const std::string& name, const std::string& summary,
                      const std::string& heading = "Commands");
  // One command line, which may follow lines of `# comment`.
  void Example(std::string text);

  Flag& Option(const std::string& name, const std::string& value_name,
               const std::string& help, Setter set);
  Flag& Switch(const std::string& name, const std::string& help, bool* value);
  Flag& Text(const std::string& name, const std::string& value_name,
             const std::string& help, std::string* value);
  Flag& Texts(const std::string& name, const std::string& value_name,
              const std::string& help, std::vector<std::string>* values);
  // KEY=VALUE, repeated. In a config file it is a map.
  Flag& Pairs(const std::string& name, const std::string& help,
              std::map<std::string, std::string>* values);
  Flag& Choice(const std::string& name, const std::string& value_name,
               const std::string& help, std::vector<std::string> choices,
               std::string* value);
  Flag& Integer(const std::string& name, const std::string& help,
                int64_t* value, int64_t least, int64_t most);
  Flag& Number(const std::string& name, const std::string& help, double* value,
               double least, double most);
  Flag& Duration(const std::string& name, const std::string& help,
                 absl::Duration* value);
  Flag& Bytes(const std::string& name, const std::string& help,
              uint64_t* value);
  Flag& Positional(const std::string& name, const std::string& help,
                   std::string* value);
  Flag& Positionals(const std::string& name, const std::string& help,
                    std::vector<std::string>* values);
  // Collects the words after `--` in `values`. Without this call, those words
  // are read as positionals.
  void Trailing(const std::string& name, const std::string& help,
                std::vector<std::string>* values);

  // Adds `--config FILE`. The file is a YAML map whose keys are the options'
  // names without their dashes, and the keys of the sections. The command line
  // overrides it.
  void AcceptConfig();
  void AddSection(std::string key, std::string help,
                  std::function<absl::Status(const yaml::Node&)> read);

  // Whether that flag of this command was set.
  bool Given(const std::string& flag_name) const;
  // The subcommand that Parse arrived at, else this command.
  Command& Chosen();
  // The name with those of its parents, such as "samerig token create".
  std::string FullName() const;

  std::shared_ptr<CLI::App> app;
  // More paragraphs for --help and the manual page.
  std::string details;
  std::vector<std::string> examples;
  std::list<Flag> flags;
  struct {
    std::string name, help;
    std::vector<std::string>* values = nullptr;
  } trailing;
  std::list<Command> subcommands;
  std::vector<Section> sections;
  std::string config_file;
  Command* parent = nullptr;
};

// Sets the variables. Returns an exit code if the program should stop: 0 after
// --help, --version, --manual or --completion SHELL; kBadUsage after a message
// on stderr.
std::optional<int> Parse(Command& program, int argc, const char* const* argv);

// ParseWords does what Parse does, but prints nothing. `text` is what to print
// if the words asked for help, the version, the manual or completion.
struct Parsed {
  std::optional<std::string> text;
};
absl::StatusOr<Parsed> ParseWords(Command& program,
                                  std::span<const std::string> words);

// Sets from `map` those flags of `command` that are not given yet, and checks
// that the required ones are then set. Errors give file and line. To read one
// entry of a section, describe its keys as the options of a scratch Command.
absl::Status ApplyConfig(const yaml::Node& map, Command& command);

}  // namespace samerig::flags
