#include "common/flags/config.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "common/base/file.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/flags/describe.h"

namespace samerig::flags {
namespace {

using yaml::Node;
using Kind = Node::Kind;

absl::StatusOr<std::unique_ptr<yaml::Document>> ReadConfig(
    const Command& command) {
  // yaml-cpp needs up to 250 times the file's size in memory.
  constexpr size_t kMaxBytes = 128 << 10;
  ASSIGN_OR_RETURN(const std::string text,
                   ReadFile(command.config_file, kMaxBytes));
  return yaml::Document::Parse(command.config_file, text);
}

absl::Status SetValue(const Node& value, const std::string& key,
                      const std::string& prefix, const Flag& flag) {
  if (value.kind == Kind::kList || value.kind == Kind::kMap)
    return value.Expect(Kind::kText, key);
  if (value.text.empty() && prefix.empty())
    return value.Error(key + " has no value; give it one, or remove the line");
  return Annotate(flag.set(prefix + value.text), value.Where() + ": " + key);
}

absl::Status SetFlag(const Node& value, const std::string& key,
                     const Flag& flag) {
  if (value.kind == Kind::kMap && flag.option->get_type_name() == "KEY=VALUE") {
    for (const Node::Entry& pair : value.entries)
      RETURN_IF_ERROR(SetValue(*pair.value, key, pair.key->text + "=", flag));
  } else if (value.kind == Kind::kList && IsRepeated(*flag.option)) {
    for (const Node* item : value.items)
      RETURN_IF_ERROR(SetValue(*item, key, "", flag));
  } else {
    return SetValue(value, key, "", flag);
  }
  return absl::OkStatus();
}

absl::Status UnknownKey(const Node& key, const Command& command) {
  std::vector<std::string> known;
  for (const Flag* flag : VisibleOptions(command)) {
    if (flag->name != "--config") known.push_back(flag->name.substr(2));
  }
  for (const Section& section : command.sections) known.push_back(section.key);
  return key.Error("unknown key " + Quote(key.text) + "; " +
                   yaml::Suggest(key.text, known));
}

std::string NameOf(const Node::Entry& entry) {
  return absl::StrReplaceAll(entry.key->text, {{"_", "-"}});
}

absl::Status ApplyEntry(const Node::Entry& entry, Command& command) {
  const std::string key = NameOf(entry);
  const auto section = std::ranges::find(command.sections, key, &Section::key);
  if (section != command.sections.end()) return section->read(*entry.value);
  const auto flag = std::ranges::find(command.flags, "--" + key, &Flag::name);
  if (flag == command.flags.end() || key == "config")
    return UnknownKey(*entry.key, command);
  if (flag->given) return absl::OkStatus();
  flag->given = true;
  return SetFlag(*entry.value, entry.key->text, *flag);
}

}  // namespace

absl::Status ApplyConfigFile(Command& command) {
  if (command.config_file.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto config, ReadConfig(command));
  return ApplyConfig(config->root(), command);
}

absl::Status ApplyConfig(const Node& map, Command& command) {
  if (map.kind != Kind::kMap && map.kind != Kind::kNull)
    return map.Error("expected lines of the form `key: value`");
  for (const Node::Entry& entry : map.entries)
    RETURN_IF_ERROR(ApplyEntry(entry, command));
  for (const Flag& flag : command.flags) {
    if (flag.option->get_required() && !flag.given &&
        flag.option->nonpositional()) {
      const std::string key = flag.name.substr(2);
      return map.Error(absl::StrCat(key, " is missing; add `", key, ": ",
                                    flag.option->get_type_name(), "`"));
    }
  }
  return absl::OkStatus();
}

Flag& Checked(Flag& flag, Setter check) {
  flag.set = [set = std::move(flag.set), check = std::move(check)](
                 const std::string& text) -> absl::Status {
    RETURN_IF_ERROR(set(text));
    return check(text);
  };
  return flag;
}

absl::Status WrongSetting(const Command& command, absl::string_view key,
                          absl::string_view problem) {
  if (command.config_file.empty()) return absl::InvalidArgumentError(problem);
  ASSIGN_OR_RETURN(const auto config, ReadConfig(command));
  for (const Node::Entry& entry : config->root().entries) {
    if (NameOf(entry) == key) return entry.key->Error(problem);
  }
  return Annotate(absl::InvalidArgumentError(problem),
                  Printable(command.config_file));
}

}  // namespace samerig::flags
