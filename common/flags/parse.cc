// The only file that compiles CLI11. It splits the words into options and the
// rest; the values are read by each flag's setter.
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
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

absl::Status Unknown(absl::string_view what, const std::string& typed,
                     const Words& known) {
  const std::optional<std::string> nearest = Nearest(typed, known);
  return absl::InvalidArgumentError(absl::StrCat(
      "unknown ", what, " ", Quote(typed),
      nearest ? absl::StrCat("; did you mean ", *nearest, "?") : ""));
}

absl::Status Set(Flag& flag, const std::string& value) {
  if (flag.given && !flag.repeated && !flag.is_switch()) {
    return absl::InvalidArgumentError(
        absl::StrCat(flag.name, " is given twice, and takes one value"));
  }
  flag.given = true;
  return Annotate(flag.set(value), flag.name);
}

// The words that are not options of `command`, and the options that every
// command has.
struct Rest {
  Words words;
  bool help = false;
  bool version = false;
  bool manual = false;
  std::string completion;
};

// Sets the options of `command` and its parents. Where there are subcommands,
// it stops at the first plain word.
absl::StatusOr<Rest> ReadOptions(Command& command, Words words) {
  Rest rest;
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  app.prefix_command(!command.subcommands.empty());
  app.add_flag("-h,--help", rest.help);
  if (command.parent == nullptr) {
    app.add_flag("--version", rest.version);
    app.add_flag("--manual", rest.manual);
    app.add_option("--completion", rest.completion);
  }
  std::vector<std::pair<Flag*, const CLI::Option*>> options;
  Words known = {"--help"};
  for (Command* level = &command; level != nullptr; level = level->parent) {
    for (Flag& flag : level->flags) {
      if (flag.positional()) continue;
      std::string names = flag.name;
      if (flag.short_name != 0) names += {',', '-', flag.short_name};
      CLI::Option* option =
          flag.is_switch() ? app.add_flag(names) : app.add_option(names);
      if (!flag.is_switch()) option->type_name(flag.value_name);
      options.emplace_back(&flag, option->take_all());
      if (!flag.hidden) known.push_back(flag.name);
    }
  }
  try {
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::Error& error) {
    return absl::InvalidArgumentError(Printable(error.what()));
  }
  rest.words = app.remaining();
  if (rest.help) return rest;
  for (const std::string& word : rest.words) {
    if (word.size() > 1 && word[0] == '-' && !absl::ascii_isdigit(word[1]))
      return Unknown("option", word.substr(0, word.find('=')), known);
    if (!command.subcommands.empty()) break;
  }
  for (const auto& [flag, option] : options) {
    for (const std::string& value : option->results()) {
      // An empty shell variable, unquoted, would swallow the next option.
      if (std::ranges::count(known, value) != 0) {
        return absl::InvalidArgumentError(
            absl::StrCat(flag->name, " needs a value (", flag->value_name,
                         "), but ", value, " follows it"));
      }
      RETURN_IF_ERROR(Set(*flag, value));
    }
  }
  return rest;
}

absl::Status SetPositionals(Command& command, const Words& words) {
  auto word = words.begin();
  for (Flag& flag : command.flags) {
    while (flag.positional() && word != words.end() &&
           (flag.repeated || !flag.given)) {
      RETURN_IF_ERROR(Set(flag, *word++));
    }
  }
  if (word == words.end()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("unexpected argument ", Quote(*word)));
}

absl::Status Finish(Command& command, Words positionals, const Words& tail) {
  for (const std::string& word : tail) {
    if (command.trailing) {
      RETURN_IF_ERROR(Set(*command.trailing, word));
    } else {
      positionals.push_back(word);
    }
  }
  RETURN_IF_ERROR(SetPositionals(command, positionals));
  for (Command* level = &command; level != nullptr; level = level->parent) {
    if (!level->config_file.empty()) {
      ASSIGN_OR_RETURN(const ConfigNode config, ReadConfig(level->config_file));
      RETURN_IF_ERROR(ApplyConfig(config, *level));
    }
    for (const Flag& flag : level->flags) {
      if (flag.required && !flag.given) {
        return absl::InvalidArgumentError(
            absl::StrCat(Synopsis(flag), " is required. ", flag.help));
      }
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Parsed> Descend(Command& command, const Words& words,
                               const Words& tail) {
  ASSIGN_OR_RETURN(Rest rest, ReadOptions(command, words));
  const bool leaf = command.subcommands.empty();
  if (!leaf && !rest.words.empty() && rest.words[0] == "help") {
    rest.words.erase(rest.words.begin());
    rest.help = true;
  }
  if (rest.help && (leaf || rest.words.empty())) return Parsed{Help(command)};
  if (rest.version)
    return Parsed{absl::StrCat(command.name, " ", Version(), "\n")};
  if (rest.manual) return Parsed{ManualPage(command)};
  if (!rest.completion.empty()) {
    ASSIGN_OR_RETURN(std::string script, Completion(command, rest.completion));
    return Parsed{std::move(script)};
  }
  if (leaf) {
    RETURN_IF_ERROR(Finish(command, std::move(rest.words), tail));
    return Parsed{};
  }
  Words names;
  for (Command& subcommand : command.subcommands) {
    names.push_back(subcommand.name);
    if (rest.words.empty() || rest.words[0] != subcommand.name) continue;
    command.chosen = &subcommand;
    rest.words.erase(rest.words.begin());
    if (rest.help) rest.words.insert(rest.words.begin(), "--help");
    return Descend(subcommand, rest.words, tail);
  }
  if (!rest.words.empty()) return Unknown("command", rest.words[0], names);
  return absl::InvalidArgumentError(
      absl::StrCat("name a command: ", absl::StrJoin(names, ", ")));
}

}  // namespace

absl::StatusOr<Parsed> ParseWords(Command& program,
                                  std::span<const std::string> words) {
  const auto dashes = std::ranges::find(words, "--");
  Words head;
  for (const std::string& word : std::span(words.begin(), dashes)) {
    // CLI11 would give `--name=` the next word as its value.
    if (word.starts_with("--") && word.find('=') == word.size() - 1) {
      head.push_back(word.substr(0, word.size() - 1));
      head.emplace_back();
    } else {
      head.push_back(word);
    }
  }
  return Descend(
      program, head,
      dashes == words.end() ? Words() : Words(dashes + 1, words.end()));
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
