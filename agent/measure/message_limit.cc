#include "agent/measure/message_limit.h"

#include <absl/strings/str_cat.h>

#include "agent/measure/process.h"
#include "common/base/quantity.h"

namespace samerig::measure {
namespace {

// Half of the largest message, which leaves room for the rest of the request.
constexpr size_t kMaxBytes = size_t{32} << 20;
constexpr int kWholeFailures = 100;

v1::Failure TooLarge(absl::string_view what, size_t bytes) {
  v1::Failure failure = MakeFailure(
      v1::Failure::KIND_OUTPUT,
      absl::StrCat(what, " take ", FormatBytes(bytes), ", past the limit of ",
                   FormatBytes(kMaxBytes),
                   "; split the benchmark, or give it fewer results, shorter "
                   "labels or fewer launches"));
  failure.set_side(v1::SIDE_CANDIDATE);
  return failure;
}

}  // namespace

std::optional<v1::Failure> CheckBlockSize(const v1::Block& block) {
  const size_t bytes = block.ByteSizeLong();
  if (bytes <= kMaxBytes) return std::nullopt;
  return TooLarge("the results of one block", bytes);
}

void FitOutcome(const v1::JobSpec& job, v1::AttemptOutcome& outcome) {
  if (outcome.ByteSizeLong() <= kMaxBytes) return;
  for (int i = kWholeFailures; i < outcome.failures_size(); ++i) {
    outcome.mutable_failures(i)->clear_command();
    outcome.mutable_failures(i)->clear_output_tail();
  }
  const size_t bytes = outcome.ByteSizeLong();
  if (bytes <= kMaxBytes) return;
  outcome.clear_results();
  outcome.clear_failures();
  outcome.clear_skipped();
  outcome.clear_warnings();
  v1::Failure& failure = *outcome.add_failures() =
      TooLarge("the job's results", bytes);
  failure.set_benchmark(job.name());
  failure.set_allowed(job.allow_failure());
}

}  // namespace samerig::measure
