#include "coordinator/client/submit/commit_place.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <absl/time/time.h>

#include <algorithm>

#include "common/base/text.h"
#include "coordinator/client/git/git.h"

namespace samerig::cli {
namespace {

// The end of the year 9999.
constexpr int64_t kLatestSeconds = 253'402'300'799;

constexpr const char* kFormats[] = {"%E4Y-%m-%d%ET%H:%M:%E*S%Ez",
                                    "%E4Y-%m-%d %H:%M:%E*S %Ez",
                                    "%E4Y-%m-%d%ET%H:%M:%E*S",
                                    "%E4Y-%m-%d %H:%M:%E*S",
                                    "%E4Y-%m-%d",
                                    "%a %b %e %H:%M:%S %E4Y %z",
                                    "%a, %e %b %E4Y %H:%M:%S %z"};

}  // namespace

absl::StatusOr<int64_t> ParseCommitTime(const std::string& text) {
  int64_t seconds = 0;
  absl::Time time = absl::UnixEpoch();
  if (absl::SimpleAtoi(absl::StripPrefix(text, "@"), &seconds)) {
    time = absl::FromUnixSeconds(seconds);
  } else {
    for (const char* format : kFormats) {
      if (absl::ParseTime(format, text, &time, nullptr)) break;
    }
  }
  if (time > absl::UnixEpoch() &&
      time <= absl::FromUnixSeconds(kLatestSeconds)) {
    return absl::ToUnixMillis(time);
  }
  return absl::InvalidArgumentError(
      absl::StrCat(Quote(text),
                   " is not a time; write 2025-08-04T01:59:20Z, 2025-08-04 or "
                   "seconds since 1970"));
}

std::optional<v1::CommitPlace> GitPlace(const std::string& commit) {
  if (commit.empty()) return std::nullopt;
  const std::optional<std::string> full = GitCommit(commit);
  if (!full) return std::nullopt;
  const auto lines = Git({"rev-list", "--timestamp", *full, "--"});
  if (!lines.ok()) return std::nullopt;
  // Take the latest time of any ancestor. Committers' clocks disagree, and a
  // commit must never sort before its parent.
  int64_t latest = 1;
  for (const std::string& line : *lines) {
    int64_t seconds = 0;
    if (absl::SimpleAtoi(line.substr(0, line.find(' ')), &seconds)) {
      latest = std::max(latest, std::min(seconds, kLatestSeconds));
    }
  }
  v1::CommitPlace place;
  place.set_time_ms(latest * 1000);
  if (GitValueIn(".", {"rev-parse", "--is-shallow-repository"}) != "true") {
    place.set_depth(lines->size());
  }
  return place;
}

}  // namespace samerig::cli
