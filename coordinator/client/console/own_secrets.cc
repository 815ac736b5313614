#include "coordinator/client/console/own_secrets.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "common/base/secrets.h"

namespace samerig::cli {
namespace {

secrets::Redactor& MutableOwnSecrets() {
  static secrets::Redactor redactor;
  return redactor;
}

// Returns the parts of the shell command that are values assigned to variables
// with a secret's name.
std::vector<absl::string_view> AssignedIn(absl::string_view command) {
  static const RE2 kAssignment(
      R"((?s)\b(\w+)=((?:"[^"]*"|'[^']*'|[^\s;&|"'])+))");
  std::vector<absl::string_view> values;
  re2::StringPiece rest(command.data(), command.size());
  re2::StringPiece value;
  for (std::string name;
       RE2::FindAndConsume(&rest, kAssignment, &name, &value);) {
    const absl::string_view assigned(value.data(), value.size());
    if (IsSecret(name, assigned)) values.push_back(assigned);
  }
  return values;
}

// Returns the secret values in one command-line word. In a word such as
// --env=NAME=VALUE, the value is all of the rest, including any spaces.
std::vector<absl::string_view> SecretsIn(absl::string_view word) {
  static const RE2 kVariable(R"((?s)(?:--[a-z-]+=)?[\w.+:-]*?(\w+)=(.+))");
  std::string name;
  re2::StringPiece value;
  if (!RE2::FullMatch({word.data(), word.size()}, kVariable, &name, &value))
    return AssignedIn(word);
  const absl::string_view whole(value.data(), value.size());
  std::vector<absl::string_view> values = AssignedIn(whole);
  if (IsSecret(name, whole)) {
    values =
        AssignedIn(word.substr(word.size() - whole.size() - name.size() - 1));
    values.push_back(whole);
  }
  return values;
}

}  // namespace

void LearnSecrets(std::span<char* const> words) {
  std::vector<std::string> values;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(*variable, absl::MaxSplits('=', 1));
    if (IsSecret(parts.first, parts.second)) values.push_back(parts.second);
  }
  for (char* word : words) {
    const std::string typed = word;
    for (const absl::string_view value : SecretsIn(typed)) {
      values.emplace_back(value);
      values.push_back(absl::StrReplaceAll(value, {{"'", ""}, {"\"", ""}}));
      std::fill_n(word + (value.data() - typed.data()), value.size(), '*');
    }
  }
  // Drop mere references to a variable, as in `NPM_TOKEN=$NPM_TOKEN make`.
  std::erase_if(values, [](const std::string& value) {
    static const RE2 kReference(R"("?\$\{?[A-Z_]+\}?"?)");
    return RE2::FullMatch(value, kReference);
  });
  MutableOwnSecrets() = secrets::Redactor(values);
  for (char* word : words) {
    const std::string typed = word;
    secrets::Redactor::Stream stream(MutableOwnSecrets(), /*keep_size=*/true);
    std::ranges::copy(stream.Add(typed + '\0'), word);
  }
}

const secrets::Redactor& OwnSecrets() { return MutableOwnSecrets(); }

std::string MaskAssignments(const std::string& command) {
  std::string masked;
  const char* done = command.data();
  for (const absl::string_view value : AssignedIn(command)) {
    masked.append(done, value.data()).append(kMasked);
    done = value.data() + value.size();
  }
  return masked.append(done, command.data() + command.size());
}

}  // namespace samerig::cli
