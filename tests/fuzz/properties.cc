#include "tests/fuzz/properties.h"

#include <absl/strings/str_cat.h>

#include <cmath>
#include <set>

#include "common/base/text.h"
#include "common/parsers/lines.h"

namespace samerig::fuzz {
namespace {

// Whether `message` survives serialisation. It does not if one of its strings
// is not UTF-8.
template <typename Message>
bool SurvivesSerialization(const Message& message) {
  return Message().ParseFromString(message.SerializeAsString());
}

absl::Status Broken(const char* property,
                    const google::protobuf::Message& message) {
  return absl::InternalError(
      absl::StrCat(property, ": ", message.ShortDebugString()));
}

}  // namespace

absl::Status CheckReadings(const parsers::Readings& readings) {
  if (readings.samples.empty() && readings.failures.empty() &&
      readings.skipped.empty())
    return absl::InternalError("nothing was read, and nothing failed");
  std::set<std::pair<std::string, std::string>> seen;
  for (const v1::Sample& sample : readings.samples) {
    if (!SurvivesSerialization(sample) || !std::isfinite(sample.value()) ||
        sample.benchmark().empty() || sample.metric().empty())
      return Broken("an unsound sample", sample);
    if (!seen.emplace(sample.benchmark(), sample.metric()).second)
      return Broken("a repeated sample", sample);
  }
  for (const v1::Failure& failure : readings.failures) {
    if (!SurvivesSerialization(failure) || failure.detail().empty() ||
        Printable(failure.detail()) != failure.detail())
      return Broken("an unreadable failure", failure);
  }
  for (const v1::Skip& skip : readings.skipped) {
    if (!SurvivesSerialization(skip)) return Broken("an unreadable skip", skip);
  }
  return absl::OkStatus();
}

absl::Status CheckPlan(const absl::StatusOr<suite::Plan>& plan) {
  static const parsers::LinePattern located(R"(^.+:[1-9]\d*: \S)");
  if (!plan.ok())
    return absl::IsInvalidArgument(plan.status()) &&
                   located.Find(plan.status().message())
               ? absl::OkStatus()
               : plan.status();
  std::set<std::pair<std::string, std::string>> seen;
  for (const suite::PlannedJob& job : plan->jobs) {
    const v1::JobSpec& spec = job.spec;
    const bool one_command =
        spec.command().shell().empty() != spec.command().argv().empty();
    if (!SurvivesSerialization(spec) || spec.name().empty() || !one_command ||
        spec.timeout_seconds() <= 0 || !std::isfinite(spec.margin()))
      return Broken("an unsound job", spec);
    if (!seen.emplace(spec.name(), spec.target()).second)
      return Broken("a repeated job", spec);
  }
  return absl::OkStatus();
}

std::string Damage(std::string text, std::mt19937& random) {
  constexpr const char* kPieces[] = {"",      "\n", "\"", ",",  ": ",   "[",
                                     "}",     "${", "*a", "\\", "\xff", "nan",
                                     "1e999", "-",  "\t", "|"};
  for (int edits = 1 + random() % 3; edits > 0 && !text.empty(); --edits) {
    const size_t at = random() % text.size();
    const size_t length = random() % 8;
    const size_t kind = random() % 8;
    if (kind == 0) {
      text.resize(at);
    } else if (kind == 1) {
      text.insert(at, text.substr(random() % text.size(), 10 * length));
    } else {
      text.replace(at, length, kPieces[random() % std::size(kPieces)]);
    }
  }
  return text;
}

}  // namespace samerig::fuzz
