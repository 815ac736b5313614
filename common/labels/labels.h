// Labels describe a machine or a device, and a job's needs select among them.
//
// A wanted value is one of:
//   nvidia      exact, apart from letter case; 16GiB also equals "16 GiB"
//   *A100*      a glob with `*`, `?` and `[...]`, apart from letter case
//   >=16GiB     at least this size or number
//   >=535.104   at least this version, compared part by part
// A label that holds several values separates them with commas, and is met
// when the whole or any one of them is. An absent label meets nothing.
#pragma once

#include <absl/status/status.h>
#include <absl/strings/string_view.h>

#include <string>

#include "samerig/v1/job.pb.h"

namespace samerig::labels {

// InvalidArgument unless `key` is 1 to 128 letters, digits and `._-/`.
absl::Status ValidateKey(absl::string_view key);

// A key as above, and a value of at most 1,024 bytes on one line.
absl::Status ValidateLabel(absl::string_view key, absl::string_view value);

// InvalidArgument for a bad key, no wanted value, an empty one, a `>=` with no
// quantity or version after it, or a comparison other than `>=`.
absl::Status Validate(const v1::Need& need);

// Whether the label's `value` meets any of the need's wanted values.
bool Matches(const v1::Need& need, absl::string_view value);

// "gpu.vendor=intel|nvidia", "gpu.memory>=16GiB".
std::string Describe(const v1::Need& need);

// A job with any such need gets a GPU.
bool IsGpuKey(absl::string_view key);

}  // namespace samerig::labels
