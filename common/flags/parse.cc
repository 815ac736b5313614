// CLI11 finds the subcommand and gives each word to its flag. This file then
// reads the values, and writes its own messages for the errors where CLI11's do
// not say how to fix them.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <algorithm>
#include <cstdio>

#include "common/base/install.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/flags/config.h"
#include "common/flags/describe.h"
#include "common/flags/flags.h"

namespace samerig::flags {
namespace {

using Words = std::vector<std::string>;

// CLI11 splits `[a,b]`, drops `++`, gives `--name=` the next word, and may see
// options after `--`. Adding a NUL, which no real argument can hold, stops
// CLI11 from treating such a word specially. AsTyped removes it again.
constexpr absl::string_view kPlain("\0", 1);

std::string AsTyped(absl::string_view word) {
  return std::string(
      absl::StripSuffix(absl::StripPrefix(word, kPlain), kPlain));
}

absl::Status Assign(CLI::App& app, const Words& head,
                    const Words& positionals) {
  Words words;
  for (const std::string& word : head) {
    const bool special =
        word.ends_with(']') || word.ends_with('=') || word == "++";
    words.push_back(absl::StrCat(word, special ? kPlain : ""));
  }
  for (const std::string& word : positionals)
    words.push_back(absl::StrCat(kPlain, word, kPlain));
  std::ranges::reverse(words);
  try {
    app.parse(words);
  } catch (const CLI::RequiredError&) {
    // The config file is not read yet, and may still set the missing flag.
    return absl::OkStatus();
  } catch (const CLI::ParseError& error) {
    return absl::InvalidArgumentError(Printable(error.what()));
  }
  return absl::OkStatus();
}

bool AsksForHelp(const Command* command) {
  return command != nullptr &&
         (*command->app->get_help_ptr() || AsksForHelp(command->parent));
}

Words OptionNames(const Command& command) {
  Words names = {"--help"};
  for (const Flag* flag : VisibleOptions(command)) names.push_back(flag->name);
  return names;
}

Words SubcommandNames(const Command& command) {
  Words names;
  for (const Command& child : command.subcommands)
    names.push_back(child.app->get_name());
  return names;
}

absl::Status Unexpected(const Command& command, const std::string& word) {
  const bool option = word.size() > 1 && word[0] == '-';
  if (!option && command.subcommands.empty())
    return absl::InvalidArgumentError("unexpected argument " +
                                      Quote(AsTyped(word)));
  const std::string typed = AsTyped(word.substr(0, word.find('=')));
  const std::optional<std::string> nearest =
      Nearest(typed, option ? OptionNames(command) : SubcommandNames(command));
  if (nearest == typed)
    return absl::InvalidArgumentError(typed + " goes after the command's name");
  return absl::InvalidArgumentError(
      absl::StrCat("unknown ", option ? "option " : "command ", Quote(typed),
                   nearest ? "; did you mean " + *nearest + "?" : ""));
}

absl::Status SetValues(Flag& flag, const Words& option_names) {
  const CLI::Option& option = *flag.option;
  if (option.count() > 1 && option.get_expected() != 0 && !IsRepeated(option))
    return absl::InvalidArgumentError(flag.name +
                                      " is given twice, and takes one value");
  for (const std::string& value : option.results()) {
    // An empty shell variable, unquoted, would swallow the next option.
    if (std::ranges::count(option_names, value) != 0) {
      return absl::InvalidArgumentError(
          absl::StrCat(flag.name, " needs a value (", option.get_type_name(),
                       "), but ", value, " follows it"));
    }
    flag.given = true;
    RETURN_IF_ERROR(Annotate(flag.set(AsTyped(value)), flag.name));
  }
  return absl::OkStatus();
}

absl::Status SetVariables(Command& command, const Words& option_names) {
  if (command.parent != nullptr)
    RETURN_IF_ERROR(SetVariables(*command.parent, option_names));
  for (Flag& flag : command.flags)
    RETURN_IF_ERROR(SetValues(flag, option_names));
  return absl::OkStatus();
}

absl::Status FillFromConfigAndCheck(Command& command) {
  RETURN_IF_ERROR(ApplyConfigFile(command));
  for (const Flag& flag : command.flags) {
    if (flag.option->get_required() && !flag.given) {
      return absl::InvalidArgumentError(
          absl::StrCat(Synopsis(*flag.option), " is required. ",
                       flag.option->get_description()));
    }
  }
  return command.parent ? FillFromConfigAndCheck(*command.parent)
                        : absl::OkStatus();
}

}  // namespace

absl::StatusOr<Parsed> ParseWords(Command& program,
                                  std::span<const std::string> words) {
  CLI::App& app = *program.app;
  CLI::Option* version =
      app.add_flag("--version")->description("Show the version.");
  CLI::Option* manual =
      app.add_flag("--manual")->description("Print the manual page.");
  CLI::Option* shell = app.add_option("--completion")
                           ->type_name("SHELL")
                           ->description("Print completion for bash or zsh.");
  for (Command& child : program.subcommands)
    child.app->excludes(version)->excludes(manual)->excludes(shell);

  const auto dashes = std::ranges::find(words, "--");
  Words head(words.begin(), dashes);
  const Words tail(dashes == words.end() ? dashes : dashes + 1, words.end());
  if (!program.subcommands.empty() && !head.empty() && head[0] == "help")
    head[0] = "--help";
  absl::Status assigned = Assign(app, head, {});
  Command& command = program.Chosen();
  const bool leaf = command.subcommands.empty();
  if (command.trailing.values != nullptr) {
    *command.trailing.values = tail;
  } else if (leaf && !tail.empty()) {
    assigned = Assign(app, head, tail);
  }

  const Words extras = app.remaining(/*recurse=*/true);
  if (!leaf && extras == Words{"help"}) return Parsed{Help(command)};
  if (AsksForHelp(&command) && (leaf || extras.empty()))
    return Parsed{Help(command)};
  if (!extras.empty()) return Unexpected(command, extras[0]);
  RETURN_IF_ERROR(SetVariables(command, OptionNames(command)));
  RETURN_IF_ERROR(assigned);
  if (*version)
    return Parsed{absl::StrCat(app.get_name(), " ", Version(), "\n")};
  if (*manual) return Parsed{ManualPage(program)};
  if (*shell) {
    const std::string name = AsTyped(shell->results()[0]);
    if (name == "bash" || name == "zsh")
      return Parsed{Completion(program, name)};
    return absl::InvalidArgumentError("--completion: " + Quote(name) +
                                      " is not one of bash, zsh");
  }
  if (!leaf)
    return absl::InvalidArgumentError(
        "name a command: " + absl::StrJoin(SubcommandNames(command), ", "));
  RETURN_IF_ERROR(FillFromConfigAndCheck(command));
  return Parsed{};
}

std::optional<int> Parse(Command& program, int argc, const char* const* argv) {
  const absl::StatusOr<Parsed> parsed =
      ParseWords(program, Words(argv + 1, argv + argc));
  if (!parsed.ok()) {
    const std::string name = program.Chosen().FullName();
    absl::FPrintF(stderr, "%s: %s\nSee `%s --help`.\n", name,
                  parsed.status().message(), name);
    return kBadUsage;
  }
  if (!parsed->text) return std::nullopt;
  std::fputs(parsed->text->c_str(), stdout);
  return 0;
}

}  // namespace samerig::flags
