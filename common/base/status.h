// Failures are absl::Status values. A message names the thing, the cause with
// its numbers, and the way out.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include <utility>

namespace samerig {

// Returns `status` with "context: " before its message. OK stays OK.
absl::Status Annotate(const absl::Status& status, absl::string_view context);

// "what: reason" for the current errno. A full disk is ResourceExhausted.
absl::Status ErrnoError(absl::string_view what);

// Stops the process: an invariant is broken.
[[noreturn]] void Die(const char* file, int line, const char* condition);

}  // namespace samerig

#define SAMERIG_CHECK(condition) \
  ((condition) ? void() : ::samerig::Die(__FILE__, __LINE__, #condition))

#define RETURN_IF_ERROR(expression)                                         \
  do {                                                                      \
    if (::absl::Status samerig_status = (expression); !samerig_status.ok()) \
      return samerig_status;                                                \
  } while (false)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define SAMERIG_JOIN_TOKENS(a, b) a##b
#define SAMERIG_JOIN(a, b) SAMERIG_JOIN_TOKENS(a, b)
#define SAMERIG_ASSIGN(holder, target, ...)            \
  auto holder = (__VA_ARGS__);                         \
  if (!holder.ok()) return std::move(holder).status(); \
  target = *std::move(holder)
// NOLINTEND(bugprone-macro-parentheses)

#define ASSIGN_OR_RETURN(target, ...) \
  SAMERIG_ASSIGN(SAMERIG_JOIN(samerig_or_, __LINE__), target, __VA_ARGS__)
