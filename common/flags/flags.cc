#include "common/flags/flags.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "common/base/quantity.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::flags {
namespace {

absl::Status Expect(bool holds, const std::string& text,
                    const std::string& kind) {
  if (holds) return absl::OkStatus();
  return absl::InvalidArgumentError(Quote(text) + " is not " + kind);
}

template <typename T>
Setter Parsing(absl::StatusOr<T> (*parse)(absl::string_view), T* value) {
  return [=](const std::string& text) -> absl::Status {
    ASSIGN_OR_RETURN(*value, parse(text));
    return absl::OkStatus();
  };
}

}  // namespace

Flag& Flag::Required() {
  option->required();
  return *this;
}

Flag& Flag::Repeated() {
  option->take_all();
  if (option->get_positional()) option->expected(1, -1)->allow_extra_args();
  return *this;
}

Flag& Flag::Hidden() {
  option->group("");
  return *this;
}

Flag& Flag::ValueName(const std::string& value_name) {
  option->type_name(value_name);
  return *this;
}

Flag& Flag::Default(const std::string& text) {
  option->default_str(text);
  return *this;
}

Command::Command(const std::string& name, const std::string& summary)
    : app(std::make_shared<CLI::App>(summary, name)) {
  app->set_help_flag("-h,--help", "Show help.");
}

Command& Command::Subcommand(const std::string& name,
                             const std::string& summary,
                             const std::string& heading) {
  Command& added = subcommands.emplace_back(name, summary);
  added.parent = this;
  app->require_subcommand(1)
      ->add_subcommand(added.app)
      ->group(heading)
      ->fallthrough();
  return added;
}

void Command::Example(std::string text) { examples.push_back(std::move(text)); }

Flag& Command::Option(const std::string& name, const std::string& value_name,
                      const std::string& help, Setter set) {
  // Versions of CLI11 disagree on which names are valid for a positional, so
  // only capital letters are allowed.
  SAMERIG_CHECK(name.starts_with('-') ||
                std::ranges::all_of(name, absl::ascii_isupper));
  CLI::Option* option =
      name.starts_with('-') && value_name.empty()
          ? app->add_flag(name, help)
          : app->add_option(name)->description(help)->type_name(value_name);
  return flags.emplace_back(Flag{option->get_name(), option, std::move(set)});
}

Flag& Command::Switch(const std::string& name, const std::string& help,
                      bool* value) {
  return Option(name, "", help, [value](const std::string& text) {
    return Expect(absl::SimpleAtob(text, value), text, "true or false");
  });
}

Flag& Command::Text(const std::string& name, const std::string& value_name,
                    const std::string& help, std::string* value) {
  const auto set = [value](const std::string& text) {
    *value = text;
    return absl::OkStatus();
  };
  return Option(name, value_name, help, set).Default(*value);
}

Flag& Command::Texts(const std::string& name, const std::string& value_name,
                     const std::string& help,
                     std::vector<std::string>* values) {
  const auto set = [values](const std::string& text) {
    values->push_back(text);
    return absl::OkStatus();
  };
  return Option(name, value_name, help, set).Repeated();
}

Flag& Command::Pairs(const std::string& name, const std::string& help,
                     std::map<std::string, std::string>* values) {
  const auto set = [values](const std::string& text) {
    const size_t equals = text.find('=');
    (*values)[text.substr(0, equals)] = text.substr(equals + 1);
    return Expect(equals != 0 && equals != std::string::npos, text,
                  "KEY=VALUE");
  };
  return Option(name, "KEY=VALUE", help, set).Repeated();
}

Flag& Command::Choice(const std::string& name, const std::string& value_name,
                      const std::string& help, std::vector<std::string> choices,
                      std::string* value) {
  const std::string listed = absl::StrJoin(choices, ", ");
  const auto set = [=](const std::string& text) {
    *value = absl::AsciiStrToLower(text);
    return Expect(std::ranges::count(choices, *value) != 0, text,
                  "one of " + listed);
  };
  Flag& flag = Option(name, value_name, help + " One of: " + listed + ".", set);
  flag.choices = std::move(choices);
  return flag.Default(*value);
}

// CLI::Range is no substitute here: it reads 010 as eight, and lets NaN pass.
Flag& Command::Integer(const std::string& name, const std::string& help,
                       int64_t* value, int64_t least, int64_t most) {
  const auto set = [=](const std::string& text) {
    return Expect(
        absl::SimpleAtoi(text, value) && *value >= least && *value <= most,
        text, absl::StrCat("a whole number from ", least, " to ", most));
  };
  return Option(name, "N", help, set)
      .Default(*value > 0 ? absl::StrCat(*value) : "");
}

Flag& Command::Number(const std::string& name, const std::string& help,
                      double* value, double least, double most) {
  const auto set = [=](const std::string& text) -> absl::Status {
    ASSIGN_OR_RETURN(*value, ParseNumber(text));
    return Expect(*value >= least && *value <= most, text,
                  absl::StrCat("from ", least, " to ", most));
  };
  return Option(name, "NUMBER", help, set)
      .Default(*value != 0 ? absl::StrCat(*value) : "");
}

Flag& Command::Duration(const std::string& name, const std::string& help,
                        absl::Duration* value) {
  const bool shown =
      *value > absl::ZeroDuration() && *value != absl::InfiniteDuration();
  return Option(name, "TIME", help, Parsing(ParseDuration, value))
      .Default(shown ? HumanDuration(*value) : "");
}

Flag& Command::Bytes(const std::string& name, const std::string& help,
                     uint64_t* value) {
  return Option(name, "SIZE", help, Parsing(ParseBytes, value))
      .Default(*value != 0 ? FormatBytes(*value) : "");
}

Flag& Command::Positional(const std::string& name, const std::string& help,
                          std::string* value) {
  return Text(name, "", help, value);
}

Flag& Command::Positionals(const std::string& name, const std::string& help,
                           std::vector<std::string>* values) {
  return Texts(name, "", help, values);
}

void Command::Trailing(const std::string& name, const std::string& help,
                       std::vector<std::string>* values) {
  trailing = {name, help, values};
}

void Command::AcceptConfig() {
  Text("--config", "FILE",
       "A YAML file whose keys are these options' names, without the leading "
       "dashes. The command line wins over it.",
       &config_file);
}

void Command::AddSection(std::string key, std::string help,
                         std::function<absl::Status(const yaml::Node&)> read) {
  sections.push_back({std::move(key), std::move(help), std::move(read)});
}

bool Command::Given(const std::string& flag_name) const {
  const auto flag = std::ranges::find(flags, flag_name, &Flag::name);
  SAMERIG_CHECK(flag != flags.end());
  return flag->given;
}

Command& Command::Chosen() {
  for (Command& subcommand : subcommands) {
    if (subcommand.app->parsed()) return subcommand.Chosen();
  }
  return *this;
}

std::string Command::FullName() const {
  return (parent == nullptr ? "" : parent->FullName() + " ") + app->get_name();
}

}  // namespace samerig::flags
