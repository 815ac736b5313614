"""Real agents on machines whose GPUs are the fakes of tests/support/fake_gpus."""

import os
import re

import pytest
from harness import BUILD, ROOT, gating, processes_with, reported, strict_json, until, verdicts

NVIDIA = ("--on", "gpu.vendor=nvidia")


def uuid(number):
    return f"GPU-{number:08x}-0000-4000-8000-000000000000"


class FakeMachine:
    """A folder that is both the agent's system root and the fakes' scenario."""

    def __init__(self, work, name, *gpus):
        self.work, self.name, self.path = work, name, work.path / f"rig-{name}"
        self.flags = ["--system-root", self.path,
                      "--nvml-library", BUILD / "test/libfake_nvml.so",
                      "--opencl-library", BUILD / "test/libfake_opencl.so"]
        self.env = {"FAKE_GPUS": self.path, "CUDA_VISIBLE_DEVICES": None, "SLURM_JOB_ID": None,
                    "ZE_ENABLE_ALT_DRIVERS": BUILD / "test/libfake_level_zero.so"}
        self.put("dev", nvidiactl="")
        self.put("nvidia", driver="580.95.05")
        self.arrange(*gpus)

    def put(self, folder, **files):
        (self.path / folder).mkdir(parents=True, exist_ok=True)
        for name, value in files.items():
            self.work.write("new", value).replace(self.path / folder / name)

    def arrange(self, *gpus):
        """NVML lists them in this order."""
        for index, gpu in enumerate(gpus):
            self.put(f"nvidia/{index}", uuid=uuid(gpu), name="Tesla T4", memory_mib=15360,
                     pci=f"0000:{gpu:02x}:00.0", minor=index, mhz=1590, max_mhz=1590,
                     base_mhz=585, celsius=40 + gpu)

    def join(self, lab, *flags):
        return lab.agent(self.name, *self.flags, *flags, env=self.env)


def devices(lab, machine):
    return {device["id"]: device for device in lab.machine(machine)["devices"]}


def used(report):
    return {(result["machine"], *result["devices"]) for result in report["results"]}


class Stage:
    """Lets the test change a GPU while a launch runs, since a job cannot write to the host.

    Each launch waits for its cue, and the test sees it waiting by its command line.
    """

    def __init__(self, work):
        self.work = work
        self.cues = work.build("cues")
        self.command = ("sh -c 'until ls ${0%/*} | grep -qx ${0##*/}; do sleep 0.02; done' "
                        f"{self.cues}/$SAMERIG_MACHINE-$SAMERIG_LAUNCH; cat value")

    def release(self, machine, launches):
        for launch in launches:
            self.work.write(f"cues/{machine}-{launch}", "")

    def wait(self, machine, launch):
        until(lambda: processes_with(f"{self.cues}/{machine}-{launch} "), f"launch {launch}")


def test_only_the_sound_and_free_gpu_of_three_gets_work(lab, work):
    foreign = work.start("/bin/sleep", "600")
    rig = FakeMachine(work, "m1", 1, 2, 3)
    rig.put("nvidia/0", error=15)
    rig.put("proc/driver/nvidia/gpus/0000:01:00.0", information=f"GPU UUID: {uuid(1)}")
    rig.put("nvidia/1", compute_pids=foreign.pid)
    rig.join(lab, "--job-per-gpu")
    suite = work.suite(*(reported(f"b{i}") for i in range(3)))
    assert used(lab.json("run", suite, *work.sides(100, 100), *NVIDIA)) == {("m1", uuid(3))}
    table = lab("machines").stdout
    assert "GPU is lost" in table and f"in use by sleep (pid {foreign.pid})" in table
    assert foreign.running()


def test_selection_telemetry_and_results_agree_across_a_reboot_that_reorders(lab, work):
    rig = FakeMachine(work, "m1", 1, 2)
    command = f'[ "$CUDA_VISIBLE_DEVICES $SAMERIG_DEVICE" = "{uuid(2)} {uuid(2)}" ] && cat value'
    run = ("run", work.suite(reported("gemm", command)), *work.sides(100, 100),
           "--on", f"gpu.id={uuid(2)}")
    agent = rig.join(lab)
    before = devices(lab, "m1")
    assert used(lab.json(*run)) == {("m1", uuid(2))}
    agent.stop()
    rig.arrange(2, 1)
    # Only the other GPU is hot, and it now has this one's old index.
    rig.put("nvidia/1", reasons="0x40")
    rig.put("nvidia/0", memory_mib=15358, mhz=1215)
    agent.start()
    report = lab.json(*run)
    assert (used(report), verdicts(report)) == ({("m1", uuid(2))}, {"gemm": "unchanged"})
    assert devices(lab, "m1") == before


def test_a_cpu_job_sees_no_gpu(lab, work):
    FakeMachine(work, "m1", 1).join(lab)
    command = '[ "${CUDA_VISIBLE_DEVICES-all}$SAMERIG_DEVICE" = cpu ] && cat value'
    report = lab.json("run", work.suite(reported("gzip", command)), *work.sides(100, 100))
    assert used(report) == {("m1", "cpu")}


def test_a_gpu_that_is_always_hot_is_inconclusive_with_the_reason(lab, work):
    rig = FakeMachine(work, "m1", 1)
    rig.put("nvidia/0", reasons="0x40")
    rig.join(lab)
    suite = work.suite(reported("gemm"), budget="2s")
    report = lab.json("run", suite, *work.sides(100, 100), *NVIDIA, code=4)
    assert verdicts(report) == {"gemm": "inconclusive"}
    assert "hardware_thermal" in lab("report", report["batch"], code=4).stdout


@pytest.mark.parametrize("state", [{"mhz": 300}, {"reasons": "0x4"}], ids=["slow", "power_cap"])
def test_a_low_clock_or_a_power_cap_excuses_no_candidate(lab, work, state):
    rig = FakeMachine(work, "m1", 1)
    rig.put("nvidia/0", **state)
    rig.join(lab)
    report = lab.json("run", work.suite(reported("gemm")), *work.sides(100, 120), *NVIDIA, code=1)
    assert verdicts(report) == {"gemm": "regressed"}


def test_one_throttled_pair_is_repeated_and_not_counted(lab, work):
    rig, stage = FakeMachine(work, "m1", 1), Stage(work)
    rig.put("nvidia/0", hardware_thermal_ns=0)
    rig.join(lab)
    # After two warm-ups, launches 2 and 3 are the first pair that counts.
    command = f"({stage.command}) >/dev/null; [ $SAMERIG_LAUNCH = 3 ] && echo 900 || cat value"
    batch = lab.submit(work.suite(reported("gemm", command)), *work.sides(100, 100), *NVIDIA)
    stage.release("m1", set(range(200)) - {3})
    stage.wait("m1", 3)
    rig.put("nvidia/0", hardware_thermal_ns=1000000)
    stage.release("m1", [3])
    result = gating(lab.json("wait", batch))["gemm"]
    assert result["verdict"] == "unchanged"
    assert set(result["base"]["values"] + result["candidate"]["values"]) == {100}


def test_a_device_fault_is_retried_once_elsewhere_and_then_fails_the_job(lab, work):
    stage = Stage(work)
    rigs = [FakeMachine(work, "m1", 1), FakeMachine(work, "m2", 2)]
    rigs[0].join(lab)
    suite = work.suite(reported("gemm", stage.command))
    batch = lab.submit(suite, *work.sides(100, 100), *NVIDIA)
    stage.wait("m1", 0)
    rigs[1].join(lab)
    for rig in rigs:
        stage.wait(rig.name, 0)
        rig.put("nvidia/0", xids=79)
        stage.release(rig.name, range(200))
    [failure] = lab.json("wait", batch, code=3)["failures"]
    assert failure["kind"] == "device" and "Xid 79" in failure["detail"]


def test_a_program_that_visits_between_two_launches_disturbs_their_pair(lab, work):
    rig, stage, visitor = FakeMachine(work, "m1", 1), Stage(work), work.start("/bin/sleep", "600")
    rig.join(lab)
    batch = lab.submit(work.suite(reported("gemm", stage.command)), *work.sides(100, 100), *NVIDIA)
    stage.release("m1", set(range(200)) - {2, 3})
    for launch, pids in ((2, visitor.pid), (3, "")):
        stage.wait("m1", launch)
        rig.put("nvidia/0", compute_pids=pids)
        stage.release("m1", [launch])
    assert lab.json("wait", batch)["jobs"][0]["disturbed_blocks"] == 1


def test_a_timeout_and_a_hung_probe_cost_one_gpu_and_not_the_lab(lab, work):
    stage = Stage(work)
    sick = FakeMachine(work, "m1", 1)
    sick.join(lab, "--probe-deadline", "5s")
    sides = work.sides(100, 100)
    stuck = lab.submit(work.suite(reported("stuck", stage.command, timeout="10s"), name="stuck"),
                       *sides, "--on", f"gpu.id={uuid(1)}")
    stage.wait("m1", 0)
    sick.put("nvidia/0", hang="")
    ten = lab.submit(work.suite(*(reported(f"b{i}") for i in range(10))), *sides, *NVIDIA)
    until(lambda: devices(lab, "m1")[uuid(1)]["health"] == "quarantined", "the quarantine")
    assert "NVML gave no answer" in devices(lab, "m1")[uuid(1)]["reason"]
    FakeMachine(work, "m2", 2).join(lab)
    assert used(lab.json("wait", ten)) == {("m2", uuid(2))}
    lab("cancel", stuck, code=None)
    assert used(lab.json("run", work.suite(reported("cpu")), *sides, "--on", "machine=m1"))
    (sick.path / "nvidia/0/hang").unlink()
    lab("resume", "m1")
    until(lambda: devices(lab, "m1")[uuid(1)]["health"] == "ok", "the GPU to return")


def test_clocks_that_a_killed_agent_left_locked_are_restored(lab, work):
    rig, stage = FakeMachine(work, "m1", 1), Stage(work)
    agent = rig.join(lab, "--lock-clocks")
    batch = lab.submit(work.suite(reported("gemm", stage.command)), *work.sides(100, 100), *NVIDIA)
    stage.wait("m1", 0)
    agent.kill()
    lab("cancel", batch)
    locked = rig.path / "nvidia/0/locked_mhz"
    assert locked.read_text() == "585"
    agent.start()
    until(lambda: locked.read_text() == "", "the clock to be unlocked")


def test_doctor_gives_a_machines_problems_with_their_commands(lab, work):
    rig = FakeMachine(work, "m1", 1)
    rig.put("nvidia/0", persistence=0)
    rig.join(lab)
    FakeMachine(work, "m2").join(lab)
    remedies = [finding["remedy"] for finding in lab.json("doctor", "m1")["findings"]]
    assert f"sudo nvidia-smi -i {uuid(1)} -pm 1" in remedies
    assert "samerig drain m2" in remedies
    assert "shares its host with m1" in lab("doctor", "m2").stdout
    lab("doctor", "m2", "--strict", code=1)
    assert "m3" in lab("doctor", "m3", code=2).stderr


def test_doctor_examines_this_machine_without_a_lab(cli, work):
    report = cli.json("doctor")
    assert report["machine"] == os.uname().nodename
    assert report["isolation"] in ("basic", "namespaces", "full")
    assert all(finding["problem"] and finding["remedy"] for finding in report["findings"])
    assert not list(work.home.glob("*.log"))


def start_nvidia_check(work, *flags, driver="580.95.05", listed=0x3B):
    """Only LD_LIBRARY_PATH leads to CUDA, as in many containers."""
    rig = FakeMachine(work, "m1", 0x3B)
    tools = work.build("tools", {
        "nvidia-smi":
            f"#!/bin/sh\necho '{uuid(listed)}, Tesla T4, 00000000:3B:00.0, {driver}, [N/A]'",
        "libcuda.so.1": (BUILD / "test/libfake_cuda.so").read_bytes()})
    return work.start(ROOT / "deploy/check-nvidia.sh", *rig.flags, *flags, env={
        **rig.env, "SAMERIG_BUILD": BUILD, "LD_LIBRARY_PATH": tools,
        "PATH": f"{tools}:{os.environ['PATH']}"})


def check_nvidia(work, *flags, **listing):
    """Returns the failed checks."""
    check = start_nvidia_check(work, *flags, **listing)
    code = check.wait(600)
    failed = re.findall(r"^FAILED +(.*)", check.stdout, re.M)
    assert code == int(bool(failed)), check.stdout + check.stderr
    assert check.stdout.count("\nok ") + len(failed) == 9
    return failed


def test_the_nvidia_check_passes_and_records_each_launch(work, cli):
    level = cli.json("doctor")["isolation"]
    assert check_nvidia(work, "--isolation", level) == []
    noise = strict_json((work.path / "samerig-noise.json").read_text())
    assert noise["doctor"]["isolation"] == level
    assert noise["slower"]["jobs"][0]["fingerprint"]["driver"] == "580.95.05"
    for name, least in (("alone", 48), ("same", 8), ("slower", 8)):
        assert len(gating(noise[f"{name}_launches"])["stir"]["launches"]) >= least


def test_the_nvidia_check_fails_on_another_driver_and_on_too_little_isolation(work):
    # An agent that keeps root for its jobs never reaches `full`.
    found, isolated = check_nvidia(work, "--isolation=full", "--job-user", "root", driver="535.0")
    assert "with driver 535.0" in found and isolated == "jobs run with full isolation"
    assert strict_json((work.path / "samerig-noise.json").read_text())["same"]["results"]


def test_the_nvidia_check_sends_no_job_to_a_gpu_that_the_agent_did_not_find(work):
    check = start_nvidia_check(work, listed=0x3C)
    assert check.wait() == 2 and "no whole GPU is idle" in check.stderr
    assert f"FAILED  {uuid(0x3C)} is found" in check.stdout
    assert strict_json((work.path / "samerig-noise.json").read_text())["machines"]
