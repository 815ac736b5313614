"""A month of a lab with two projects: every exit code, state and webhook."""

import pytest
from harness import free_port, gating, reported, verdicts
from test_gpus import NVIDIA, FakeMachine
from webhooks import Receiver, lab_with_hook

# What each night's commit changes in the project blas. None makes it crash.
COMMITS = {
    1: {"gemm": 100, "fft": 100, "scan": 100},
    5: {"fft": 100.6}, 6: {"fft": 101.2}, 7: {"fft": 101.8}, 8: {"fft": 102.4}, 10: {"fft": 100},
    12: {"gemm": 120},
    17: {"scan": 80},
    20: {"gemm": 132}, 23: {"gemm": 120},
    25: {"fft": None}, 26: {"fft": 100},
    29: {"scan": 84},
}
DRIVER_UPDATE, ACCEPTANCE = 12, 16
EXIT_CODES = "0000000110 0111100001 1100300011".replace(" ", "")
# By night: the event, and its regression's id, benchmark, change, and good and bad nights.
EVENTS = {
    8: ("regression", "r1", "fft", 0.024, 7, 8),
    10: ("fixed", "r1", "fft", 0.024, 7, 8),
    12: ("regression", "r2", "gemm", 0.2, 11, 12),
    16: ("accepted", "r2", "gemm", 0.2, 11, 12),
    20: ("regression", "r3", "gemm", 0.1, 19, 20),
    23: ("fixed", "r3", "gemm", 0.1, 19, 20),
    25: ("failure",),
    29: ("regression", "r5", "scan", 0.05, 28, 29),
}


def commit(night):
    return f"c0de{night:04}"


def story(regression):
    return (regression["id"], regression["benchmark"], pytest.approx(regression["change"], 1e-3),
            int(regression["good"][4:]), int(regression["bad"][4:]))


class Team:
    """Its benchmarks print their build's values, times what the driver costs."""

    def __init__(self, lab, project, *names):
        self.work, self.project = lab.work, project
        self.cli = lab.user(f"{project}-ci", "submitter", "--project", project)
        command = "awk '{printf \"%%.3f\\n\", $1 * f}' f=$(cat %s/driver_cost) " % lab.work.path
        self.suite = self.work.suite(*(reported(name, command + name) for name in names),
                                     name="kernels").rename(self.work.path / f"{project}.yaml")

    def run(self, name, values, *flags, code):
        build = self.work.build(f"{self.project}-{name}", commit=name, **{
            benchmark: value for benchmark, value in values.items() if value is not None})
        return self.cli.json("run", self.suite, *NVIDIA, "--candidate", build, "--commit", name,
                             "--against", "main", *flags, code=code)

    def night(self, night, values, code):
        return self.run(commit(night), values, "--branch", "main",
                        "--commit-time", f"2025-07-{night:02}T01:00:00Z", code=code)


def test_a_month_of_two_projects(work):
    with Receiver() as receiver:
        lab = lab_with_hook(work, "--http", f"127.0.0.1:{free_port()}",
                            "--dashboard-url", "https://lab.example.com/perf",
                            url=receiver.url, events=["regression"], branches=["*"])
        play(lab, work, receiver)


def play(lab, work, receiver):
    rig = FakeMachine(work, "a", 0x3B)
    agent = rig.join(lab)
    work.write("driver_cost", 1)
    blas, vision = Team(lab, "blas", "gemm", "fft", "scan"), Team(lab, "vision", "gemm")
    values, nights = {}, {}
    for night in range(1, 31):
        if night == DRIVER_UPDATE:
            agent.stop()
            rig.put("nvidia", driver="560.1")
            work.write("driver_cost", 1.08)
            agent = rig.join(lab)
        if night == ACCEPTANCE:
            blas.cli("accept", "r2", "--reason", "bounds checks")
        values = nights[night] = {**values, **COMMITS.get(night, {})}
        report = blas.night(night, values, code=int(EXIT_CODES[night - 1]))

        if night in EVENTS:
            event = receiver.next_event()
            assert (event["event"], *sum(map(story, event["regressions"]), ())) == EVENTS[night]
            assert (event["project"], event["branch"]) == ("blas", "main")
            assert event["link"].startswith("https://lab.example.com/perf/#/")
        if night in (11, 19, 28):
            assert all(result["screened"] for result in gating(report).values())
        if night == DRIVER_UPDATE:
            assert verdicts(report) == {"gemm": "regressed", "fft": "unchanged",
                                        "scan": "unchanged"}
        if night == 13:
            # Main is red, and a pull request answers only for itself.
            blas.run("feed0001", values, "--branch", "pull/1", code=0)
            blas.run("feed0002", {**values, "fft": 110}, "--branch", "faster-fft", code=1)
            lab("gc", "--keep-builds", "0")
        if night == 17:
            assert [move["benchmark"] for move in report["baseline_moves"]] == ["scan"]
        if night == 24:
            # CI runs old commits again, and each gets the answer that it got.
            for old, code in ((19, 0), (21, 1), (14, 0)):
                blas.night(old, nights[old], code=code)
            lab.restart()
        if night % 7 == 0:
            vision.night(night, {"gemm": 7 if night < 28 else 14}, code=int(night == 28))
        if night == 28:
            event = receiver.next_event()
            assert (event["project"], *story(*event["regressions"])) == (
                "vision", "r4", "gemm", 1, 21, 28)

    def states(team):
        return {each["id"]: each["state"]
                for each in team.cli.json("regressions", "--all")["regressions"]}

    assert states(blas) == {"r1": "fixed", "r2": "accepted", "r3": "fixed", "r5": "open"}
    assert states(vision) == {"r4": "open"}
    assert lab.json("regressions") == {"regressions": []}
    assert [story(each) for each in lab.json("--project", "blas", "regressions")["regressions"]] \
        == [EVENTS[29][1:]]

    def steps(name):
        series, = blas.cli.json("history", name, "--branch", "main")["series"]
        return [(int(series["points"][change["index"]]["commit"][4:]), change["cause"])
                for change in series["changes"]]

    assert steps("gemm") == [(12, "code"), (20, "code"), (23, "code")]
    assert steps("scan") == [(12, "environment"), (17, "code"), (29, "code")]
    # Nothing else was sent in between.
    blas.cli("accept", "r5", "--reason", "the month is over")
    assert receiver.next_event()["event"] == "accepted"
