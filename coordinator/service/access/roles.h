// Who may make which call.
#pragma once

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

#include <string>

#include "samerig/v1/lab.pb.h"

namespace samerig::access {

// Who is making a call.
struct Caller {
  v1::TokenInfo token;
  std::string secret_hash;
  // The other end of the connection.
  std::string peer;
};

// PermissionDenied unless the token may call `method`, which is written as in
// `BatchService.Submit`. Nobody may call a method that has no rule.
//
// A handler adds the rules that depend on the request: whose batch it cancels,
// which machine it speaks for, and which files it reads.
absl::Status Authorize(const v1::TokenInfo& token, absl::string_view method);

// InvalidArgument unless `project` is a valid project name.
absl::Status CheckProject(const std::string& project);

// The role's name as users write it, such as "submitter".
std::string RoleName(v1::Role role);

}  // namespace samerig::access
