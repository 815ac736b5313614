#include "common/shell/shell.h"

#include "tests/unit/agent/measure/runner_rig.h"

namespace samerig::measure {
namespace {

TEST(ShellTest, FailsWhenAStepFailsUnlessTheScriptTestsIt) {
  const std::pair<std::string, bool> cases[] = {
      {"false; true", false},
      {"false | cat", false},
      {"false | cat && true; true", false},
      {"x=$(false | cat)", false},
      {"(false | cat)", false},
      {"f() { false | cat; }; f", false},
      {"{ false | cat; } | cat", false},
      {"trap 'true' EXIT; false | cat", false},
      {"false | cat || exit 1", false},
      {"true & false & wait", false},
      {"sh -c 'exit 1' && echo ok\necho done", false},
      {"for i in 1; do ls absent && true; done; true", false},
      {R"sh(echo "$(ls absent)")sh", false},
      {"export X=$(ls absent); echo $X", false},
      {"cat <(ls absent)", false},
      {"false | cat || { echo failed; exit 1; }", false},
      {"false | cat; echo | cat || true", false},
      {"false || false | cat", false},
      {"false &>/dev/null", false},
      {"false & a=$!; true & b=$!; wait $a $b", false},
      {"false & sleep 0.05 & wait $(jobs -p)", false},
      {R"(sh -c 'k""ill -9 $$' & wait)", false},
      {"ls absent >&2 && echo ok; true", false},
      {"ls 1 1>/dev/null && echo ok; true", false},
      {"ls \\\n absent && echo ok\ntrue", false},
      {"false | cat \\\n -n || true", true},
      {"sleep 99 & s=$!; sleep 0.1 & wait $!; kill $s; wait $(jobs -p) || "
       "true; "
       "true & wait $(jobs -p)",
       true},
      {"timeout -s KILL 0.01 sleep 9 & wait", true},
      {"false & wait || true", true},
      {"true &>/dev/null", true},
      {"false & a=$!; true & b=$!; wait $a $b || true", true},
      {"sleep 9 & a=$!; true & b=$!; kill -9 $a; wait $a $b", true},
      {"true & sleep 0.05 & wait $(jobs -p)", true},
      {"false | cat >&2 || true", true},
      {"yes | head -n 1", true},
      {"for i in 1 2 3 4; do echo | cat & done; wait", true},
      {"if false | cat; then :; fi", true},
      {"! false | grep x", true},
      {"false | cat || echo fallback; cat /dev/null", true},
      {"{ false | cat; } ||\n true", true},
      {"x=$(ls absent) || true; if y=$(ls absent); then false; fi", true},
      {R"sh(echo "$(grep -c x /dev/null)" $(ls absent || true) # it's fine)sh",
       true},
      {"ls absent && false || true\ngrep -q x /dev/null && false\necho $# "
       "${#PWD}",
       true},
      {"cat <<E | cat\nit's; a \"text\nE", true},
      {"yes | head -n 1 && touch made; test -e made", true},
      {"set -u; x=$(yes | head -n 1)", true},
      {"false || true", true},
      {"test -e absent && exit 1; true", true},
      {"false | cat >/dev/null || true", true},
      {"{ false || true; } | cat", true},
      {"if echo a | grep -q b; then exit 1; fi", true},
      {"sleep 9 & sleep 0.1; kill $!; wait", true},
      {R"(test $(echo 'a\nb' | wc -l) = 2)", true},
  };
  RunnerRig rig;
  ASSERT_OK(rig.Open());
  for (const auto& [script, passes] : cases) {
    EXPECT_EQ(rig.Run("launches: 1", script).failures().empty(), passes)
        << script;
  }
}

TEST(ShellTest, AListThatOnlyCallsAShellIsAString) {
  const std::pair<std::string, bool> cases[] = {
      {"'sh', '-c', 'false | cat'", false},
      {"'/bin/sh', '-c', 'false | cat'", false},
      {"'/bin/sh', '-c', 'false; true'", false},
      {"'/bin/bash', '-euc', 'false | cat'", false},
      {"'bash', '-lc', 'false | cat'", false},
      {"'sh', '-c', '$1 | cat', 'name', 'false'", false},
      {"'sh', '-c', 'echo $0 $1 | grep -x \"name a\"', 'name', 'a'", true},
      {"'/bin/bash', '-euc', 'yes | head -n 1'", true},
      {"'bash', '-xc', 'false; true'", false},
      {"'/usr/bin/env', 'A=1', 'bash', '-e', '-c', 'false | cat'", false},
      {"'env', 'A=1', 'sh', '-c', 'echo $A | grep -x 1'", true},
      {"'bash', '-eo', 'pipefail', '-c', 'true | cat'", true},
      {"'bash', '-lc', 'true; true'", true},
  };
  RunnerRig rig;
  ASSERT_OK(rig.Open());
  for (const auto& [words, passes] : cases) {
    const v1::AttemptOutcome outcome =
        rig.Run("launches: 1 prepare { argv: [" + words + "] }", "true");
    EXPECT_EQ(outcome.failures().empty(), passes) << words;
  }
}

TEST(ShellTest, AShellUnderTestIsRunAsItIs) {
  const std::vector<std::string> own = {"./bash", "-c", "a | b"};
  EXPECT_EQ(ListWords(own), own);
}

TEST(ShellTest, SuchAListFailsInPrepareToo) {
  RunnerRig rig;
  ASSERT_OK(rig.Open());
  const v1::AttemptOutcome outcome = rig.Run(
      "launches: 1 prepare { argv: ['sh', '-c', 'false | cat'] }", "true");
  ASSERT_EQ(outcome.failures_size(), 1);
  EXPECT_EQ(outcome.failures(0).kind(), v1::Failure::KIND_SETUP);
}

TEST(ShellTest, NeedsBashOnlyWhereAFailureCouldHide) {
  EXPECT_EQ(ShellWords("a && b || c")[0], "/bin/sh");
  EXPECT_EQ(ShellWords("a | b")[0], "/bin/bash");
}

}  // namespace
}  // namespace samerig::measure
