// Which machine and devices a job gets, and what is said when it gets none.
#include "tests/unit/coordinator/service/state/lab_rig.h"

namespace samerig::state {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string Needs(const std::string& key, const std::string& value) {
  return absl::StrFormat("needs { key: '%s' any_of: '%s' } ", key, value);
}

TEST(PlacementTest, WhyNamesWhatEachMachineLacks) {
  const std::string integrated =
      "labels { key: 'gpu.integrated' value: 'true' }";
  const std::string gpu = Needs("gpu.vendor", "*");
  const struct {
    std::string machine, job, reason;
  } cases[] = {
      {"", gpu, "m has no GPU"},
      {"", Needs("rack", "1"), "m has no label rack, and the job needs rack=1"},
      {Gpu("g"), Needs("gpu.model", "H*"),
       "m has gpu.model=A100, and the job needs gpu.model=H*"},
      {Gpu("g", "UHD", integrated), gpu, "m has an integrated GPU (UHD)"},
      {Gpu("g") + Gpu("h", "T4"), gpu + "devices: 2",
       "m has 2 matching devices, and the job needs 2 of one model"},
      {"fingerprint { isolation: ISOLATION_NAMESPACES }",
       "isolation: ISOLATION_FULL",
       "m offers namespaces isolation, and the job needs full"},
      {"blocked: 'only 1 GiB of disk is free'", "",
       "m takes no work: only 1 GiB of disk is free"},
      {Gpu("g", "UHD", integrated), Needs("gpu.integrated", "true"), ""},
      {Gpu("g"), Needs("gpu.integrated", "false"), ""},
      {Gpu("g") + Gpu("h", "T4") + Gpu("i"), gpu + "devices: 2", ""},
      {"", Needs("machine", "m"), ""},
      {"labels { key: 'machine' value: 'other' }", Needs("machine", "other"),
       "m has machine=m, and the job needs machine=other"},
  };
  for (const auto& [machine, job, reason] : cases) {
    LabRig rig;
    rig.Join("m", machine);
    rig.Submit(JobsNamed("j", 1, job));
    EXPECT_EQ(rig.Running("m"), reason.empty() ? "j" : "") << job;
    EXPECT_THAT(rig.Why(1), HasSubstr(reason));
    EXPECT_EQ(rig.submitted.warnings().empty(), reason.empty()) << job;
  }
}

TEST(PlacementTest, AnUnschedulableJobIsSaidSoAtOnceAndFailsAfterTheWait) {
  LabRig rig;
  rig.Join("m");
  rig.Submit(JobsNamed("cuda", 1, kNeedsGpu) + JobsNamed("plain"));
  EXPECT_EQ(rig.submitted.batch().unschedulable(), 1);
  EXPECT_THAT(rig.submitted.warnings(0), HasSubstr("it fails in 2m"));
  rig.Finish("m");
  rig.PassTime(absl::Seconds(119));
  EXPECT_EQ(rig.batch(1).outcome(), v1::OUTCOME_RUNNING);
  rig.PassTime(absl::Seconds(3));
  EXPECT_EQ(rig.batch(1).outcome(), v1::OUTCOME_FAILED);
  const v1::Failure& failure = rig.job(1).outcome().failures(0);
  EXPECT_EQ(failure.kind(), v1::Failure::KIND_UNSCHEDULABLE);
  EXPECT_EQ(failure.benchmark(), "cuda");
  EXPECT_THAT(failure.detail(), HasSubstr("m has no GPU"));
}

TEST(PlacementTest, ALabelMakesAJobSchedulable) {
  LabRig rig;
  rig.Join("m", "labels { key: 'rack' value: '1' }");
  rig.Submit(JobsNamed("j", 1, Needs("rack", "2")));
  const auto label = [&](const std::string& request) {
    return rig.lab().Label(Proto<v1::LabelMachineRequest>(request), rig.now());
  };
  EXPECT_THAT(label("name: 'n'"), FailsWith("no machine is named"));
  EXPECT_THAT(label("name: 'm' set { key: 'machine' value: 'x' }"),
              FailsWith("--name"));
  EXPECT_OK(label("name: 'm' set { key: 'rack' value: '2' }"));
  rig.Settle();
  EXPECT_EQ(rig.Running("m"), "j");
  EXPECT_EQ(rig.store.machines["m"].admin_labels().at("rack"), "2");
}

TEST(PlacementTest, ADrainedMachineFinishesItsJobAndTakesNoMore) {
  LabRig rig({.unavailable_wait = absl::Minutes(5)});
  rig.Join("m");
  rig.Submit(JobsNamed("j", 3));
  EXPECT_OK(rig.lab().Drain("m", "new driver", rig.now()));
  EXPECT_EQ(rig.StateOf("m"), v1::Machine::STATE_DRAINING);
  rig.Finish("m");
  rig.Restart();
  rig.Reconnect("m");
  EXPECT_EQ(rig.StateOf("m"), v1::Machine::STATE_DRAINED);
  rig.PassTime(absl::Minutes(4));
  EXPECT_THAT(rig.Why(1), HasSubstr("m is drained: new driver"));
  EXPECT_OK(rig.lab().Resume("m", rig.now()));
  rig.PassTime(absl::Minutes(2));
  EXPECT_EQ(rig.Running("m"), "j2");
  EXPECT_EQ(rig.agents["m"].last.resume_count(), 1);

  EXPECT_OK(rig.lab().Drain("m", "", rig.now()));
  rig.PassTime(absl::Minutes(6));
  EXPECT_THAT(rig.job(3).outcome().failures(0).detail(),
              HasSubstr("no machine in service could run it within 5m"));
}

TEST(PlacementTest, OnlyTheHealthyGpuGetsWork) {
  LabRig rig;
  const std::string sick =
      Gpu("g0", "A100", "health: HEALTH_QUARANTINED reason: 'probe hung'") +
      Gpu("g1", "A100", "health: HEALTH_BUSY reason: 'pid 7 holds it'");
  rig.Join("m", "job_per_gpu: true " + sick + Gpu("g2"));
  rig.Join("n", sick);
  rig.Submit(JobsNamed("j", 3, kNeedsGpu));
  EXPECT_EQ(rig.Running("m"), "j1");
  EXPECT_EQ(rig.job(1).devices(0), "g2");
  EXPECT_THAT(rig.Why(1), HasSubstr("n has g0 quarantined (probe hung), g1 in "
                                    "other hands (pid 7 holds it)"));
  rig.Reconnect("m");
  EXPECT_EQ(rig.quarantines.size(), 2);
  const Gauges gauges = rig.lab().ReadGauges(rig.now());
  EXPECT_EQ(gauges.devices, 5);
  EXPECT_EQ(gauges.busy_devices, 1);
  EXPECT_EQ(gauges.quarantined_devices, 2);
}

TEST(PlacementTest, AMachineRunsOneJobUnlessItAllowsOneAGpu) {
  LabRig rig;
  rig.Join("whole", Gpu("g0") + Gpu("g1"));
  rig.Submit(JobsNamed("j", 5, kNeedsGpu));
  rig.Join("split", "job_per_gpu: true " + Gpu("g0") + Gpu("g1"));
  EXPECT_EQ(rig.Running("whole"), "j1");
  EXPECT_EQ(rig.Running("split"), "j2 j3");
}

TEST(PlacementTest, AMachineIsReservedSoThatAWideJobCannotStarve) {
  for (const std::string& wide :
       {std::string(), Needs("gpu.vendor", "*") + "devices: 2"}) {
    LabRig rig;
    rig.Join("m", "job_per_gpu: true " + Gpu("g0") + Gpu("g1"));
    rig.Submit(JobsNamed("small", 20, kNeedsGpu));
    rig.Submit(JobsNamed("wide", 1, wide), "ann");
    rig.Finish("m");
    EXPECT_EQ(rig.Running("m"), "small2");
    EXPECT_THAT(rig.Why(1), HasSubstr("m is reserved for a job that needs"));
    rig.Finish("m");
    EXPECT_EQ(rig.Running("m"), "wide");
    rig.Finish("m");
    EXPECT_EQ(rig.Running("m"), "small3 small4");

    rig.Submit(JobsNamed("wide", 1, wide) + "priority: 1");
    rig.Finish("m");
    rig.lab().Cancel(3, "no longer wanted", rig.now());
    rig.Settle();
    EXPECT_EQ(rig.Running("m"), "small4 small5");
  }
}

TEST(PlacementTest, AMachineThatHoldsTheBuildIsPreferredButNoneIsLeftIdle) {
  const std::string tree(64, 'a');
  LabRig rig;
  for (int i = 0; i < 40; ++i) rig.Join(absl::StrCat("m", i));
  rig.Report("m33", "cached { digests: '" + tree + "' }");
  rig.Submit(
      JobsNamed("j", 40, "candidate { build { tree: '" + tree + "' } }"));
  EXPECT_EQ(rig.Running("m33"), "j1");
  EXPECT_EQ(rig.batch(1).running(), 40);
  EXPECT_TRUE(rig.lab().MayRead("m33", tree));
  EXPECT_FALSE(rig.lab().MayRead("m33", std::string(64, 'b')));
  rig.Finish("m33");
  EXPECT_FALSE(rig.lab().MayRead("m33", tree));
}

TEST(PlacementTest, ATargetStaysOnOneModelThroughARestart) {
  LabRig rig;
  rig.Join("a100", Gpu("g"));
  rig.Join("t4", Gpu("g", "T4"));
  rig.Submit(JobsNamed("j", 3, kNeedsGpu));
  EXPECT_OK(rig.lab().Drain("a100", "", rig.now()));
  rig.Finish("a100");
  rig.Restart();
  rig.Reconnect("t4");
  EXPECT_EQ(rig.Running("t4"), "");
  EXPECT_THAT(rig.Why(1),
              HasSubstr("t4 has T4, and the batch keeps this target "
                        "to one model: A100"));
}

TEST(PlacementTest, ATargetSettlesOnAModelThatCanRunAllItsJobs) {
  LabRig rig;
  rig.Join("t4", Gpu("g", "T4"));
  rig.Join("a100", Gpu("g"));
  rig.Submit(JobsNamed("any", 1, kNeedsGpu) +
             JobsNamed("big", 1, Needs("gpu.model", "A100")));
  EXPECT_EQ(rig.Running("t4"), "");
  // Not even for a retry, which would rather go elsewhere.
  rig.Finish("a100", "lab_fault { kind: KIND_DEVICE }");
  EXPECT_EQ(rig.Running("t4"), "");
  rig.PassTime(absl::Seconds(17));
  rig.Finish("a100");
  rig.Finish("a100");
  EXPECT_EQ(rig.batch(1).outcome(), v1::OUTCOME_PASSED);
}

TEST(PlacementTest, AnAgentTakesOnlyWhatItHasTimeFor) {
  LabRig rig;
  rig.Join("m");
  rig.Submit(JobsNamed("j", 2));
  rig.Finish("m", absl::StrCat(kUnchanged, " seconds: 600"));
  rig.Finish("m", absl::StrCat(kUnchanged, " seconds: 20"));
  rig.Report("m", "seconds_left: 200");
  rig.PassTime(absl::Seconds(120));
  rig.Submit(JobsNamed("j", 3));
  EXPECT_EQ(rig.Running("m"), "j2");
  rig.Finish("m");
  EXPECT_EQ(rig.Running("m"), "");
  EXPECT_THAT(rig.Why(2), HasSubstr("m has 1m 20s of its allocation left"));
  rig.Join("fresh", "", "seconds_left: 200");
  EXPECT_EQ(rig.Running("fresh"), "j3");
  rig.Join("leaving", "", "leaving: true");
  EXPECT_THAT(rig.Why(2), StartsWith("waiting for a machine"));
  EXPECT_THAT(rig.Why(2), HasSubstr("leaving is leaving"));
}

}  // namespace
}  // namespace samerig::state
