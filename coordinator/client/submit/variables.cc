#include "coordinator/client/submit/variables.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <cstdlib>

#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::cli {
namespace {

// Returns NAME=VALUE. For a NAME alone, the value comes from the environment.
absl::StatusOr<std::string> WithValue(const std::string& typed) {
  if (typed.empty() || typed.starts_with('='))
    return absl::InvalidArgumentError("it must be KEY=VALUE, or KEY alone");
  if (absl::StrContains(typed, '=')) return typed;
  const char* value = std::getenv(typed.c_str());
  if (value == nullptr) {
    return absl::InvalidArgumentError(absl::StrCat(
        Quote(typed),
        " is not set in the environment; export it, or give KEY=VALUE"));
  }
  if (ValidUtf8(value) != value) {
    return absl::InvalidArgumentError(
        absl::StrCat("the value of ", Quote(typed), " is not UTF-8 text"));
  }
  return absl::StrCat(typed, "=", value);
}

}  // namespace

void DefineEnv(flags::Command& command, const std::string& help,
               std::vector<std::string>* values) {
  command
      .Option("--env", "KEY[=VALUE]",
              help +
                  " KEY alone takes the value from your environment, which is "
                  "the way to pass a secret.",
              [values](const std::string& typed) -> absl::Status {
                ASSIGN_OR_RETURN(values->emplace_back(), WithValue(typed));
                return absl::OkStatus();
              })
      .Repeated();
}

void DefineSideEnv(flags::Command& command, const std::string& flag,
                   const std::string& help,
                   std::map<std::string, std::string>* values) {
  command
      .Option(flag, "KEY[=VALUE]", help,
              [values](const std::string& typed) -> absl::Status {
                ASSIGN_OR_RETURN(const std::string both, WithValue(typed));
                const std::pair<std::string, std::string> pair =
                    absl::StrSplit(both, absl::MaxSplits('=', 1));
                (*values)[pair.first] = pair.second;
                return absl::OkStatus();
              })
      .Repeated();
}

void DefineVariantEnv(flags::Command& command, const std::string& help,
                      std::vector<std::string>* values) {
  command
      .Option("--variant-env", "NAME:KEY[=VALUE]", help,
              [values](const std::string& typed) -> absl::Status {
                const size_t key =
                    typed.substr(0, typed.find('=')).find(':') + 1;
                ASSIGN_OR_RETURN(const std::string both,
                                 WithValue(typed.substr(key)));
                values->push_back(typed.substr(0, key) + both);
                return absl::OkStatus();
              })
      .Repeated();
}

}  // namespace samerig::cli
