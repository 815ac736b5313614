#include "common/secrets/results.h"

#include <absl/strings/str_replace.h>

#include "common/secrets/job_secrets.h"
#include "tests/support/testing.h"

namespace samerig::secrets {
namespace {

constexpr const char* kSecret = "hf_Zq81LmXw40TbRk7c";

// `text` is in the text format, with an @ for each secret.
template <typename Message>
void ExpectRedacted(void (*redact)(const Redactor&, Message&),
                    absl::string_view text) {
  auto message = Proto<Message>(absl::StrReplaceAll(text, {{"@", kSecret}}));
  redact(Redactor(std::vector<std::string>{kSecret}), message);
  EXPECT_EQ(
      message.DebugString(),
      Proto<Message>(absl::StrReplaceAll(text, {{"@", "***"}})).DebugString());
}

TEST(ResultsTest, AProfileLosesItsSecretsAndKeepsItsFigures) {
  ExpectRedacted(RedactOutcome, R"(profile {
    functions { name: 'jit_@' file: '/tmp/@/lib.so' base: 1 candidate: 2 }
    frames { name: 'main' base: 3 } frames { name: '@' depth: 1 base: 1 }
    warnings: 'no symbols in /tmp/@/lib.so' })");
}

TEST(ResultsTest, AResultLosesItsSecretsAndKeepsItsChange) {
  ExpectRedacted(RedactOutcome, R"(results {
    benchmark: 'get @' metric: 'time of @' unit: '@/s' change: 1 })");
}

TEST(ResultsTest, AUrlLosesItsPasswordHoweverItsRestIsPrinted) {
  const auto job = Proto<v1::JobSpec>(
      "env { key: 'DB' value: 'postgresql://ann:pw@h:${SAMERIG_PORT}/d' }");
  EXPECT_EQ(RedactorOf(job).Redact("postgresql://ann:pw@h:20001/d"),
            "postgresql://***h:20001/d");
}

TEST(ResultsTest, TheNameOfABuiltInMetricIsNoSecret) {
  const auto job =
      Proto<v1::JobSpec>("env { key: 'SORT_KEY' value: 'wall_time' }");
  EXPECT_TRUE(RedactorOf(job).empty());
}

TEST(ResultsTest, ABlockLosesItsSecretsAndKeepsItsValues) {
  ExpectRedacted(RedactBlock, R"(disturbed: 'by @' launches {
    samples { benchmark: 'get @' metric: 'time of @' unit: '@/s' value: 5 }
    answers: 'token @' build_type: '@' })");
}

}  // namespace
}  // namespace samerig::secrets
