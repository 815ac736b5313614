// What a batch must be like, and how it ends.
#include "tests/unit/coordinator/service/state/lab_rig.h"

namespace samerig::state {
namespace {

std::string Gating(const std::string& verdict, const std::string& more = "") {
  return absl::StrFormat("results { gates: true verdict: VERDICT_%s %s } ",
                         verdict, more);
}

TEST(OutcomeTest, FollowsTheExitCodesThroughARestart) {
  const std::string same = Gating("UNCHANGED");
  const std::string worse = Gating("REGRESSED");
  const std::string unsafe = Gating("INCONCLUSIVE", "unsafe: true");
  const std::string crash = "failures { kind: KIND_EXIT } ";
  const std::string base_broken =
      Gating("NEW") + "failures { side: SIDE_BASE allowed: 'base only' }";
  const std::string timed =
      " results { built_in: true verdict: VERDICT_MEASURED base { values: 1 } "
      "}";
  const std::string two_sided = "base {}";
  const struct {
    std::string claim, batch, job, first, second;
    v1::Outcome outcome;
  } cases[] = {
      {"nothing moved", "", two_sided, same, Gating("IMPROVED"),
       v1::OUTCOME_PASSED},
      {"one regressed", "", two_sided, worse, same, v1::OUTCOME_REGRESSED},
      {"only what gates counts", "", two_sided,
       "results { verdict: VERDICT_REGRESSED }", same, v1::OUTCOME_PASSED},
      {"a failure outranks it", "", two_sided, crash, worse,
       v1::OUTCOME_FAILED},
      {"an allowed failure", "", "allow_failure: 'known'", crash, same,
       v1::OUTCOME_PASSED},
      {"all failed, if allowed", "", "allow_failure: 'known'", crash, crash,
       v1::OUTCOME_FAILED},
      {"a fix can land", "", two_sided, base_broken, same, v1::OUTCOME_PASSED},
      {"nothing was compared", "", two_sided, base_broken, base_broken,
       v1::OUTCOME_FAILED},
      {"only the base's time was compared", "", two_sided, base_broken + timed,
       base_broken + timed, v1::OUTCOME_FAILED},
      {"nothing gates", "", two_sided, timed, timed, v1::OUTCOME_FAILED},
      {"no job used the builds", "", two_sided, same + "builds_unused: true",
       same + "builds_unused: true", v1::OUTCOME_FAILED},
      {"one job did", "", two_sided, same + "builds_unused: true", same,
       v1::OUTCOME_PASSED},
      {"one side is only measured", "", "", Gating("MEASURED"),
       Gating("MEASURED"), v1::OUTCOME_PASSED},
      {"screening compares", "", two_sided,
       Gating("MEASURED", "screened: true"), Gating("NEW"), v1::OUTCOME_PASSED},
      {"a target was all skipped", "targets: 'idle'", "", same, same,
       v1::OUTCOME_FAILED},
      {"undecided but safe", "", two_sided, Gating("INCONCLUSIVE"),
       Gating("SUSPECT"), v1::OUTCOME_PASSED},
      {"unsafe", "", two_sided, unsafe, same, v1::OUTCOME_INCONCLUSIVE},
      {"regressed outranks unsafe", "", two_sided, unsafe, worse,
       v1::OUTCOME_REGRESSED},
      {"strict", "strict: true", two_sided, Gating("INCONCLUSIVE"), same,
       v1::OUTCOME_INCONCLUSIVE},
      {"strict suspect", "strict: true", "", Gating("SUSPECT"), same,
       v1::OUTCOME_INCONCLUSIVE},
  };
  for (const auto& [claim, batch, job, first, second, outcome] : cases) {
    LabRig rig;
    rig.Join("m");
    rig.Submit(JobsNamed("j", 2, job) + batch);
    rig.Finish("m", first);
    rig.Restart();
    rig.Reconnect("m");
    rig.Finish("m", second);
    EXPECT_EQ(rig.batch(1).outcome(), outcome) << claim;
  }
}

TEST(OutcomeTest, ABatchThatSkipsEverythingFailsAtOnce) {
  LabRig rig;
  rig.Submit("targets: 'cuda' skipped { benchmark: 'j' target: 'cuda' }");
  EXPECT_EQ(rig.submitted.batch().outcome(), v1::OUTCOME_FAILED);
  EXPECT_EQ(rig.batch(1).reasons(0), "target cuda measured nothing");
}

TEST(OutcomeTest, AnAgentGetsTheSpecThatWasSubmitted) {
  const std::string spec = JobsNamed(
      "j", 2, "label: 'l' group: 'g' env { key: 'A' value: '1' } tags: 'x'");
  LabRig rig;
  rig.Submit(spec + "aliases { key: 'old' value: 'new' }");
  rig.Restart();
  rig.Join("m");
  const v1::Assignment& got = rig.agents["m"].held[0].assignment();
  EXPECT_EQ(got.job().DebugString(),
            Proto<v1::BatchSpec>(spec).jobs(0).DebugString());
  EXPECT_EQ(got.aliases().at("old"), "new");
}

TEST(ValidateTest, RefusesWhatNoAgentCouldRun) {
  const struct {
    std::string job, message;
  } cases[] = {
      {"setup {}", "exactly one of `shell` and `argv`"},
      {"base { build { tree: '../x' } }", "not named by a SHA-256 digest"},
      {"candidate { build { host_path: 'x' } }", "must be absolute"},
      {"inputs { key: '../up' value {} }", "cannot name an input"},
      {"env { key: 'A=B' value: '' }", "cannot be put in an environment"},
      {"other_candidates { variant: 'b' }", "a variant has no name"},
      {"service {}", "exactly one of `shell` and `argv`"},
      {"margin: nan", "its margin is nan"},
      {"timeout_seconds: -1", "its timeout is -1"},
      {"max_blocks: 100000", "100000 blocks, and the limit is"},
      {"gate_labels: '('", "is not a regular expression"},
      {"needs { key: 'rack' }", "wants no value"},
      {"devices: 2", "needs no GPU"},
      {"suite: '" + std::string(5000, 's') + "'", "the limit is 4096"},
  };
  for (const auto& [job, message] : cases) {
    EXPECT_THAT(ValidateBatch(Proto<v1::BatchSpec>(JobsNamed("j", 1, job))),
                FailsWith(message));
  }
  EXPECT_THAT(ValidateBatch({}), FailsWith("it has no jobs"));
}

}  // namespace
}  // namespace samerig::state
