#include "coordinator/client/submit/sides.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "tests/support/testing.h"

namespace samerig::cli {
namespace {

using Words = std::vector<std::string>;

std::string Show(const TypedSide& side) {
  return absl::StrCat(side.variant, "[", absl::StrJoin(side.builds, ","), "]",
                      absl::StrJoin(side.env, ",", absl::PairFormatter("=")));
}

// "BASE vs CANDIDATE...", each as NAME[BUILDS]ENV.
absl::StatusOr<std::string> Choose(const std::string& line) {
  const Words words = absl::StrSplit(line, ' ');
  flags::Command command("run", "");
  BatchFlags flags;
  DefineBatch(command, &flags);
  RETURN_IF_ERROR(flags::ParseWords(command, words).status());
  ASSIGN_OR_RETURN(const TypedSides sides, ChooseSides(flags));
  std::string text = (sides.base ? Show(*sides.base) : "none") + " vs";
  for (const TypedSide& side : sides.candidates) text += " " + Show(side);
  return text;
}

TEST(SidesTest, WhatIsLeftOutHasItsDefault) {
  const std::pair<const char*, const char*> cases[] = {
      {"--build make", "[git:merge-base:] vs [git:.]"},
      {"--build make --candidate git:x", "[git:merge-base:] vs [git:x]"},
      {"--build make --base @v1", "[@v1] vs [git:.]"},
      {"--base git:main", "[git:main] vs [git:.]"},
      {"--build make --against main", "none vs [git:.]"},
      {"--build make --candidate-env N=4", "[git:.] vs [git:.]N=4"},
      {"--base o --variant a=x --variant b=y --variant-env b:K=v=w",
       "[o] vs a[x] b[y]K=v=w"},
      {"--base o --variant a=gpu=x --variant a=y", "[o] vs a[gpu=x,y]"},
      {"--base o --variant-env a:K=1", "[o] vs a[o]K=1"},
      {"--base o --candidate n --variant-env a:K=1", "[o] vs a[n]K=1"},
      {"--candidate n --variant-env a:K=1 --variant-env b:K=",
       "[n] vs a[n]K=1 b[n]K="},
      {"--variant-env a:K=1 --candidate-env K=0 --candidate-env L=0",
       "[] vs a[]K=1,L=0"},
      {"--base o --candidate n --variant a=x", "[o] vs candidate[n] a[x]"},
      {"--build make --variant a=git:x", "[git:merge-base:] vs a[git:x]"},
  };
  for (const auto& [line, want] : cases)
    EXPECT_EQ(Choose(line).value_or("failed"), want) << line;
}

TEST(SidesTest, MistakesNameTheWayOut) {
  std::string many = "--base o";
  for (size_t i = 0; i <= kMaxVariants; ++i)
    absl::StrAppend(&many, " --variant-env v", i, ":K=1");
  const std::pair<std::string, const char*> cases[] = {
      {"--base o --variant x", "is not NAME=BUILD"},
      {"--base o --variant a=", "is not NAME=BUILD"},
      {"--base o --variant =x", "cannot name a variant"},
      {"--base o --variant ../a=x", "cannot name a variant"},
      {"--base o --variant base=x", "cannot name a variant"},
      {"--base o --variant-env K=1", "is not NAME:KEY=VALUE"},
      {"--base o --variant-env a:NOT_SET", "is not set in the environment"},
      {"--variant a=x --variant b=y", "give it as --base"},
      {"--against main --variant a=x", "drop --against"},
      {many, "17 variants"},
  };
  for (const auto& [line, message] : cases)
    EXPECT_THAT(Choose(line), FailsWith(message)) << line;
}

TEST(SidesTest, NoSecretOfAVariantOrABuildIsRecorded) {
  EXPECT_EQ(absl::StrJoin(
                ReproducingCommandLine({"run", "--variant-env", "a:HF_TOKEN=x",
                                        "--build", "A=1 NPM_TOKEN='a b' make",
                                        "--build=make MY_KEY=c;ls"}),
                "|"),
            "samerig|run|--variant-env|a:HF_TOKEN=***|--build|A=1 "
            "NPM_TOKEN=*** make|--build=make MY_KEY=***;ls");
}

}  // namespace
}  // namespace samerig::cli
