// Gives each input to every parser, and its first line to a regex metric as the
// pattern.

#include <cstdint>

#include "common/base/status.h"
#include "tests/fuzz/properties.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace parsers = samerig::parsers;
  const absl::string_view bytes(reinterpret_cast<const char*>(data), size);
  for (const std::string& parser : parsers::ParserNames()) {
    SAMERIG_CHECK(
        samerig::fuzz::CheckReadings(*parsers::ReadWithParser(parser, bytes))
            .ok());
  }
  samerig::v1::JobSpec job;
  job.set_name("job");
  samerig::v1::MetricSpec& metric = *job.add_metrics();
  metric.set_name("metric");
  metric.set_regex(
      std::string(bytes.substr(0, std::min<size_t>(bytes.find('\n'), 100))) +
      "(\\S+)");
  metric.set_match(static_cast<samerig::v1::MetricSpec::Match>(size % 3));
  SAMERIG_CHECK(
      samerig::fuzz::CheckReadings(parsers::ReadLaunch(job, {bytes})).ok());
  return 0;
}
