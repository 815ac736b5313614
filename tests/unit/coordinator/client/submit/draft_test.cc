#include "coordinator/client/submit/draft.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "tests/support/testing.h"

namespace samerig::cli {
namespace {

using Words = std::vector<std::string>;

class DraftTest : public ::testing::Test {
 protected:
  DraftTest() {
    setenv("SAMERIG_HOME", (folder_.path() / "home").c_str(), 1);
    folder_.Write("old/app", "1");
    folder_.Write("new/app", "2");
    folder_.Write("a=b/app", "3");
    folder_.Write("s.yaml",
                  "targets: {x: {}, y: {}}\n"
                  "benchmarks: [{name: app, command: ./app}]");
  }

  // A `%` stands for the folder, and a `~` for a space inside a word.
  absl::StatusOr<v1::BatchSpec> Type(const std::string& line) {
    Words words;
    for (absl::string_view word : absl::StrSplit(line, ' ')) {
      words.push_back(absl::StrReplaceAll(
          word, {{"%", folder_.path().string() + "/"}, {"~", " "}}));
    }
    flags::Command command("run", "");
    BatchFlags flags;
    DefineBatch(command, &flags);
    RETURN_IF_ERROR(flags::ParseWords(command, words).status());
    ASSIGN_OR_RETURN(Draft draft, DraftBatch(flags, words));
    return draft.spec;
  }

  TempFolder folder_;
};

TEST_F(DraftTest, EachTargetGetsItsOwnBuildOrTheCommonOne) {
  ASSERT_OK_AND_ASSIGN(
      const auto spec,
      Type("%s.yaml --base x=host:/opt/sdk --base y=@v1 "
           "--candidate %a=b --candidate y=%new --commit abc"));
  ASSERT_EQ(spec.jobs_size(), 2);
  const v1::JobSpec &x = spec.jobs(0), &y = spec.jobs(1);
  EXPECT_EQ(x.base().build().host_path(), "/opt/sdk");
  EXPECT_EQ(y.base().build().description(), "@v1");
  EXPECT_NE(x.candidate().build().tree(), y.candidate().build().tree());
  EXPECT_EQ(y.candidate().build().commit(), "abc");
}

TEST_F(DraftTest, TwoSettingsShareTheCandidatesBuild) {
  ASSERT_OK_AND_ASSIGN(const auto spec,
                       Type("--candidate %new --candidate-env N=4 -- ./app"));
  const v1::JobSpec& job = spec.jobs(0);
  EXPECT_EQ(spec.purpose(), v1::BatchSpec::PURPOSE_SETTINGS);
  EXPECT_EQ(job.base().build().tree(), job.candidate().build().tree());
  EXPECT_TRUE(job.base().env().empty());
  EXPECT_EQ(job.candidate().env().at("N"), "4");
}

TEST_F(DraftTest, AProfileIsSplitAtUnquotedSpaces) {
  ASSERT_OK_AND_ASSIGN(const auto spec,
                       Type("--profile nsys~~-o~'a~b'c~\"\" -- true"));
  EXPECT_EQ(absl::StrJoin(spec.jobs(0).profile(), "|"), "nsys|-o|a bc|");
  EXPECT_FALSE(spec.jobs(0).has_base());
}

TEST_F(DraftTest, MistakesNameTheWayOut) {
  const std::pair<const char*, const char*> cases[] = {
      {"--strict", "give a suite, or a command"},
      {"%s.yaml -- true", "but not both"},
      {"%s.yaml --base %old", "--base needs a --candidate"},
      {"%s.yaml --candidate x=%new", "no build for the target y"},
      {"%s.yaml --candidate z=%new", "\"z\" is not a target of this batch"},
      {"%s.yaml --candidate %old --candidate %new", "write TARGET=DIR"},
      {"%s.yaml --candidate %gone", "no such folder"},
      {"%s.yaml --candidate=", "--candidate: the value is empty"},
      {"%s.yaml --candidate host:opt", "needs an absolute path"},
      {"%s.yaml --against main --base-env A=1", "drop --against"},
      {"%s.yaml --profile 'perf", "unclosed quote"},
      {"-- ./app", "add --candidate ."},
  };
  for (const auto& [line, message] : cases)
    EXPECT_THAT(Type(line), FailsWith(message)) << line;
}

TEST(ReproductionTest, DropsWhatIsPrivate) {
  const Words words = absl::StrSplit(
      "--token-file t submit --key=7 --json --env HF_TOKEN=x "
      "--env=DB_PASSWORD=y "
      "--env TOKENS=5 -- app --key 1",
      ' ');
  EXPECT_EQ(absl::StrJoin(ReproducingCommandLine(words), " "),
            "samerig run --env HF_TOKEN=*** --env=DB_PASSWORD=*** --env "
            "TOKENS=5 -- app --key 1");
}

}  // namespace
}  // namespace samerig::cli
