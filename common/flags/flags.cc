#include "common/flags/flags.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "common/base/quantity.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::flags {

Flag& Flag::Required() {
  required = true;
  return *this;
}

Flag& Flag::Repeated() {
  repeated = true;
  return *this;
}

Flag& Flag::Hidden() {
  hidden = true;
  return *this;
}

Flag& Flag::Short(char letter) {
  short_name = letter;
  return *this;
}

Command::Command(std::string name, std::string summary)
    : name(std::move(name)), summary(std::move(summary)) {}

Command& Command::Subcommand(std::string name, std::string summary) {
  Command& added =
      subcommands.emplace_back(std::move(name), std::move(summary));
  added.parent = this;
  return added;
}

void Command::Example(std::string text) { examples.push_back(std::move(text)); }

Flag& Command::Option(std::string name, std::string value_name,
                      std::string help, Setter set) {
  return flags.emplace_back(Flag{.name = std::move(name),
                                 .value_name = std::move(value_name),
                                 .help = std::move(help),
                                 .set = std::move(set)});
}

Flag& Command::Switch(std::string name, std::string help, bool* value) {
  return Option(std::move(name), "", std::move(help),
                [value](const std::string& text) {
                  if (absl::SimpleAtob(text, value)) return absl::OkStatus();
                  return absl::InvalidArgumentError(
                      absl::StrCat(Quote(text), " is neither true nor false"));
                });
}

Flag& Command::Text(std::string name, std::string value_name, std::string help,
                    std::string* value) {
  Flag& flag = Option(std::move(name), std::move(value_name), std::move(help),
                      [value](const std::string& text) {
                        *value = text;
                        return absl::OkStatus();
                      });
  flag.initial = *value;
  return flag;
}

Flag& Command::Texts(std::string name, std::string value_name, std::string help,
                     std::vector<std::string>* values) {
  return Option(std::move(name), std::move(value_name), std::move(help),
                [values](const std::string& text) {
                  values->push_back(text);
                  return absl::OkStatus();
                })
      .Repeated();
}

Flag& Command::Pairs(std::string name, std::string help,
                     std::map<std::string, std::string>* values) {
  return Option(std::move(name), "KEY=VALUE", std::move(help),
                [values](const std::string& text) {
                  const size_t equals = text.find('=');
                  if (equals == 0 || equals == std::string::npos) {
                    return absl::InvalidArgumentError(
                        absl::StrCat(Quote(text), " is not KEY=VALUE"));
                  }
                  (*values)[text.substr(0, equals)] = text.substr(equals + 1);
                  return absl::OkStatus();
                })
      .Repeated();
}

Flag& Command::Choice(std::string name, std::string value_name,
                      std::string help, std::vector<std::string> choices,
                      std::string* value) {
  Flag& flag = Option(
      std::move(name), std::move(value_name), std::move(help),
      [value, choices](const std::string& text) {
        *value = absl::AsciiStrToLower(text);
        if (std::ranges::count(choices, *value) != 0) return absl::OkStatus();
        return absl::InvalidArgumentError(absl::StrCat(
            Quote(text), " is not one of ", absl::StrJoin(choices, ", ")));
      });
  flag.choices = std::move(choices);
  flag.initial = *value;
  return flag;
}

Flag& Command::Integer(std::string name, std::string help, int64_t* value,
                       int64_t least, int64_t most) {
  Flag& flag = Option(
      std::move(name), "N", std::move(help), [=](const std::string& text) {
        if (absl::SimpleAtoi(text, value) && *value >= least && *value <= most)
          return absl::OkStatus();
        return absl::InvalidArgumentError(absl::StrCat(
            Quote(text), " is not a whole number from ", least, " to ", most));
      });
  if (*value > 0) flag.initial = absl::StrCat(*value);
  return flag;
}

Flag& Command::Number(std::string name, std::string help, double* value,
                      double least, double most) {
  Flag& flag = Option(
      std::move(name), "NUMBER", std::move(help), [=](const std::string& text) {
        ASSIGN_OR_RETURN(*value, ParseNumber(text));
        if (*value >= least && *value <= most) return absl::OkStatus();
        return absl::InvalidArgumentError(
            absl::StrCat(Quote(text), " is not from ", least, " to ", most));
      });
  if (*value != 0) flag.initial = absl::StrCat(*value);
  return flag;
}

Flag& Command::Duration(std::string name, std::string help,
                        absl::Duration* value) {
  Flag& flag = Option(std::move(name), "TIME", std::move(help),
                      [value](const std::string& text) {
                        ASSIGN_OR_RETURN(*value, ParseDuration(text));
                        return absl::OkStatus();
                      });
  if (*value > absl::ZeroDuration() && *value != absl::InfiniteDuration())
    flag.initial = HumanDuration(*value);
  return flag;
}

Flag& Command::Bytes(std::string name, std::string help, uint64_t* value) {
  Flag& flag = Option(std::move(name), "SIZE", std::move(help),
                      [value](const std::string& text) {
                        ASSIGN_OR_RETURN(*value, ParseBytes(text));
                        return absl::OkStatus();
                      });
  if (*value != 0) flag.initial = FormatBytes(*value);
  return flag;
}

Flag& Command::Positional(std::string name, std::string help,
                          std::string* value) {
  return Text(std::move(name), "", std::move(help), value);
}

Flag& Command::Positionals(std::string name, std::string help,
                           std::vector<std::string>* values) {
  return Texts(std::move(name), "", std::move(help), values);
}

void Command::Trailing(std::string name, std::string help,
                       std::vector<std::string>* values) {
  trailing = std::move(Positionals(std::move(name), std::move(help), values));
  flags.pop_back();
}

void Command::AcceptConfig() {
  Text("--config", "FILE",
       "A YAML file whose keys are these options' names, without the leading "
       "dashes. The command line wins over it.",
       &config_file);
}

void Command::AddSection(std::string key, std::string help,
                         std::function<absl::Status(const ConfigNode&)> read) {
  sections.push_back({std::move(key), std::move(help), std::move(read)});
}

bool Command::Given(const std::string& flag_name) const {
  const auto flag = std::ranges::find(flags, flag_name, &Flag::name);
  SAMERIG_CHECK(flag != flags.end());
  return flag->given;
}

const Command& Command::Chosen() const {
  return chosen == nullptr ? *this : chosen->Chosen();
}

std::string Command::FullName() const {
  return parent == nullptr ? name : absl::StrCat(parent->FullName(), " ", name);
}

}  // namespace samerig::flags
