#include "common/secrets/vault.h"

#include <absl/strings/ascii.h>

#include "common/base/canonical.h"
#include "common/secrets/job_secrets.h"
#include "tests/support/testing.h"

namespace samerig::secrets {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

v1::JobSpec Job() {
  return Proto<v1::JobSpec>(R"(
    name: "gemm"
    command { shell: "fetch --auth hunter2" }
    env { key: "HF_TOKEN" value: "hunter2" }
    env { key: "URL" value: "https://example.org/?key=hunter2" }
    env { key: "EMPTY_KEY" value: "" }
    base { env { key: "SORT_KEY" value: "§" } }
    other_candidates { env { key: "db_password" value: "swordfish" } })");
}

v1::JobSpec Sealed(const Vault& vault, v1::JobSpec job = Job()) {
  vault.Seal(job);
  return job;
}

TEST(VaultTest, ASealedJobHoldsNoSecretAndOpensWhole) {
  ASSERT_OK_AND_ASSIGN(const Vault vault, Vault::Parse(Vault::NewKey()));
  v1::JobSpec job = Sealed(vault);
  for (const char* value : {"hunter2", "swordfish", "§"})
    EXPECT_THAT(Canonical(job), Not(HasSubstr(value)));
  EXPECT_EQ(Canonical(Sealed(vault)), Canonical(job));
  EXPECT_EQ(Canonical(Sealed(vault, job)), Canonical(job));
  vault.Unseal(job);
  EXPECT_EQ(Canonical(job), Canonical(Job()));
}

TEST(VaultTest, AUrlThatRepeatsASecretAsItsPasswordComesBackWhole) {
  const Vault vault = *Vault::Parse(std::string(128, 'a'));
  for (int i = 0; i < 32; ++i) {
    const std::string key = absl::StrCat("wJal/K7MDENG", i);
    const std::string url = absl::StrCat("s3://AK:", key, "@bucket");
    v1::JobSpec job;
    (*job.mutable_env())["AWS_SECRET_KEY"] = key;
    (*job.mutable_env())["SOURCE"] = url;
    vault.Seal(job);
    vault.Unseal(job);
    EXPECT_EQ(job.env().at("SOURCE"), url);
  }
}

TEST(VaultTest, AViewerSeesTheSameMasksSealedOrNot) {
  ASSERT_OK_AND_ASSIGN(const Vault vault, Vault::Parse(Vault::NewKey()));
  for (v1::JobSpec job : {Job(), Sealed(vault)}) {
    MaskSecrets(job);
    EXPECT_EQ(job.command().shell(), "fetch --auth ***HF_TOKEN***");
    EXPECT_EQ(job.env().at("URL"), "https://example.org/?key=***HF_TOKEN***");
    EXPECT_EQ(job.base().env().at("SORT_KEY"), "***");
  }
}

TEST(VaultTest, AnotherKeyOrAChangedByteOpensNothing) {
  const std::string old_key = Vault::NewKey();
  const std::string new_key = Vault::NewKey();
  ASSERT_OK_AND_ASSIGN(const Vault old, Vault::Parse(old_key));
  ASSERT_OK_AND_ASSIGN(const Vault other, Vault::Parse(new_key));
  ASSERT_OK_AND_ASSIGN(
      const Vault both,
      Vault::Parse(new_key + "\r\n" + absl::AsciiStrToUpper(old_key)));
  v1::JobSpec job = Sealed(old);
  other.Unseal(job);
  EXPECT_THAT(job.lost_secrets(),
              ElementsAre("HF_TOKEN", "SORT_KEY", "db_password"));
  EXPECT_EQ(job.command().shell(), "fetch --auth ***HF_TOKEN***");

  job = Sealed(old);
  char& digit = job.mutable_base()->mutable_env()->at("SORT_KEY")[5];
  digit = digit == 'A' ? 'B' : 'A';
  both.Unseal(job);
  EXPECT_THAT(job.lost_secrets(), ElementsAre("SORT_KEY"));
  EXPECT_EQ(job.env().at("HF_TOKEN"), "hunter2");
}

TEST(VaultTest, ACiphertextCopiedIntoACommandStaysClosed) {
  ASSERT_OK_AND_ASSIGN(const Vault vault, Vault::Parse(Vault::NewKey()));
  const std::string copied = Sealed(vault).env().at("HF_TOKEN");
  auto job = Proto<v1::JobSpec>(R"(env { key: "A_KEY" value: "anything" })");
  job.mutable_command()->set_shell(copied);
  vault.Seal(job);
  vault.Unseal(job);
  EXPECT_EQ(job.command().shell(), copied);
}

TEST(VaultTest, ADamagedKeyFileIsRefused) {
  EXPECT_THAT(Vault::Parse("\n"), FailsWith("no key"));
  EXPECT_THAT(Vault::Parse(Vault::NewKey() + "abc"), FailsWith("line 2"));
}

}  // namespace
}  // namespace samerig::secrets
