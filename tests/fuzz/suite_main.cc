// Reads each input as a suite.

#include <cstdint>

#include "common/base/status.h"
#include "tests/fuzz/properties.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const absl::string_view text(reinterpret_cast<const char*>(data), size);
  // With this path, a shipped suite finds the files that it includes, provided
  // that the fuzzer runs in the repository's root.
  SAMERIG_CHECK(samerig::fuzz::CheckPlan(
                    samerig::suite::PlanText("deploy/suites/fuzz.yaml", text,
                                             {.check_only = true}))
                    .ok());
  return 0;
}
