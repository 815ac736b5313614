#include "common/labels/labels.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fnmatch.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "common/base/quantity.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace samerig::labels {
namespace {

constexpr size_t kMaxKeyBytes = 128;
constexpr size_t kMaxValueBytes = 1024;

bool IsLetter(char c) { return absl::ascii_isalpha(c); }

// "535.104.05" is {535, 104, 5}. What follows the numbers, as in
// "6.1.0-18-amd64", is left in `text`.
std::vector<uint64_t> ConsumeVersion(absl::string_view& text) {
  std::vector<uint64_t> parts;
  do {
    const size_t digits =
        std::min(text.find_first_not_of("0123456789"), text.size());
    uint64_t part = 0;
    if (!absl::SimpleAtoi(text.substr(0, digits), &part)) break;
    parts.push_back(part);
    text.remove_prefix(digits);
  } while (absl::ConsumePrefix(&text, "."));
  return parts;
}

// Parses a size that has a unit. A bare number is compared as a version
// instead.
std::optional<uint64_t> SizeWithUnit(absl::string_view text) {
  if (text.empty() || !IsLetter(text.back())) return std::nullopt;
  const absl::StatusOr<uint64_t> bytes = ParseBytes(text);
  return bytes.ok() ? std::optional(*bytes) : std::nullopt;
}

bool AtLeast(absl::string_view value, absl::string_view least) {
  if (SizeWithUnit(value) || SizeWithUnit(least)) {
    const absl::StatusOr<uint64_t> have = ParseBytes(value);
    const absl::StatusOr<uint64_t> want = ParseBytes(least);
    return have.ok() && want.ok() && *have >= *want;
  }
  std::vector<uint64_t> have = ConsumeVersion(value);
  const std::vector<uint64_t> want = ConsumeVersion(least);
  if (have.empty()) return false;
  have.resize(want.size());
  return have >= want;
}

bool MatchesOne(absl::string_view wanted, absl::string_view value) {
  wanted = absl::StripAsciiWhitespace(wanted);
  value = absl::StripAsciiWhitespace(value);
  if (absl::ConsumePrefix(&wanted, ">=")) {
    return AtLeast(value, absl::StripAsciiWhitespace(wanted));
  }
  // Try an exact match before a glob, since a model's name may hold brackets.
  if (absl::EqualsIgnoreCase(wanted, value)) return true;
  if (const std::optional<uint64_t> size = SizeWithUnit(wanted)) {
    return size == SizeWithUnit(value);
  }
  return fnmatch(std::string(wanted).c_str(), std::string(value).c_str(),
                 FNM_CASEFOLD) == 0;
}

absl::Status ValidateWanted(absl::string_view key, absl::string_view wanted) {
  RETURN_IF_ERROR(ValidateLabel(key, wanted));
  absl::string_view rest = absl::StripAsciiWhitespace(wanted);
  const auto refuse = [&](absl::string_view why) {
    return absl::InvalidArgumentError(
        absl::StrFormat("%s wants %s, %s", key, Quote(wanted), why));
  };
  if (rest.empty()) return refuse("which is empty; use * for any value");
  if (absl::ConsumePrefix(&rest, ">=")) {
    rest = absl::StripAsciiWhitespace(rest);
    if (SizeWithUnit(rest) || (!ConsumeVersion(rest).empty() && rest.empty())) {
      return absl::OkStatus();
    }
    return refuse(
        "but >= takes a size, a number or a version, as in >=16GiB or "
        ">=535.104");
  }
  if (absl::StrContains("<>=", rest.front()) || absl::StartsWith(rest, "!=")) {
    return refuse("but the only comparison is >=, as in >=16GiB");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ValidateKey(absl::string_view key) {
  const bool plain = std::all_of(key.begin(), key.end(), [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("._-/", c);
  });
  if (plain && !key.empty() && key.size() <= kMaxKeyBytes) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrFormat(
      "%s is not a label's name; use 1 to %d letters, digits and ._-/, as in "
      "gpu.vendor",
      Quote(key), kMaxKeyBytes));
}

absl::Status ValidateLabel(absl::string_view key, absl::string_view value) {
  RETURN_IF_ERROR(ValidateKey(key));
  if (value.size() > kMaxValueBytes) {
    return absl::InvalidArgumentError(
        absl::StrFormat("the value of %s has %d bytes, and the limit is %d",
                        key, value.size(), kMaxValueBytes));
  }
  if (Printable(value) != value) {
    return absl::InvalidArgumentError(
        absl::StrFormat("the value of %s, %s, must be one line of UTF-8 text",
                        key, Quote(value)));
  }
  return absl::OkStatus();
}

absl::Status Validate(const v1::Need& need) {
  RETURN_IF_ERROR(ValidateKey(need.key()));
  if (need.any_of().empty()) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s wants no value, so nothing could meet it; use * for any value",
        need.key()));
  }
  for (const std::string& wanted : need.any_of()) {
    RETURN_IF_ERROR(ValidateWanted(need.key(), wanted));
  }
  return absl::OkStatus();
}

bool Matches(const v1::Need& need, absl::string_view value) {
  for (const std::string& wanted : need.any_of()) {
    if (MatchesOne(wanted, value)) return true;
    if (!absl::StrContains(value, ',')) continue;
    for (const absl::string_view part : absl::StrSplit(value, ',')) {
      if (MatchesOne(wanted, part)) return true;
    }
  }
  return false;
}

std::string Describe(const v1::Need& need) {
  const std::string wanted = absl::StrJoin(need.any_of(), "|");
  return absl::StrCat(need.key(), absl::StartsWith(wanted, ">=") ? "" : "=",
                      wanted);
}

bool IsGpuKey(absl::string_view key) { return absl::StartsWith(key, "gpu."); }

}  // namespace samerig::labels
