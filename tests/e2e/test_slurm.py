"""Pools, against a real Slurm."""

import json

import pytest

from harness import Lab, appears, reported, until, verdicts
from slurm_cluster import Cluster, why_slurm_cannot_run


@pytest.fixture
def slurm(work):
    if reason := why_slurm_cannot_run():
        pytest.skip(reason)
    cluster = Cluster(work)
    yield cluster
    cluster.process.kill()


def pool_lab(work, slurm, **keys):
    """Its socket is a file, which an agent in Slurm's network namespace can reach."""
    pool = {"name": "nodes", "max-nodes": 1, "labels": {"site": "cluster"}, "poll": "500ms",
            "idle-exit": "3s", "back-off": "2s", "scratch": str(slurm.folder / "scratch"),
            "agent-args": ["--min-free-disk", "1MiB"], **keys}
    config = work.write("coordinator.yaml", json.dumps({"pools": [pool]}))
    return Lab(work, "--config", config, address=f"unix:{work.path}/lab.sock",
               env={"PATH": slurm.path})


def wait_why(lab, batch, text):
    until(lambda: text in " ".join(lab("why", batch).stdout.split()), f"`why` to say {text!r}")


def test_a_pool_runs_waiting_jobs_and_gives_its_node_back(work, slurm):
    lab = pool_lab(work, slurm)
    other = slurm.occupy("bench")
    suite = work.suite(reported("a"), reported("b"), needs={"site": "cluster"})
    batch = lab.submit(suite, *work.sides(100, 120))
    wait_why(lab, batch, "waits for 1 more (PENDING")
    # A coordinator that starts again adopts the request, and makes no second one.
    lab.restart()
    wait_why(lab, batch, "waits for 1 more (PENDING")
    slurm("scancel", other)

    report = lab.json("wait", batch, code=1)
    assert verdicts(report) == {"a": "regressed", "b": "regressed"}
    assert {result["machine"] for result in report["results"]} == {"nodes-2"}
    until(lambda: slurm.states() == ["CANCELLED", "COMPLETED"], "the agent to leave")
    until(lambda: not lab.json("machines")["machines"], "the machine to vanish")
    until(lambda: "nodes" not in lab("token", "list").stdout, "its tokens to go")
    assert not list((slurm.folder / "scratch").iterdir())
    commands = (slurm.folder / "commands").read_text()
    assert "--exclusive" in commands and "samerig1." not in commands


def test_a_preempted_job_is_run_again_in_a_new_allocation(work, slurm):
    lab = pool_lab(work, slurm)
    gate = work.path / "gate"
    command = f"until {appears(gate)}; do sleep 0.2; done; cat value"
    batch = lab.submit(work.suite(reported("a", command)), *work.sides(100, 100))
    lab.wait_running(batch)
    urgent = slurm.occupy("urgent")
    wait_why(lab, batch, "allocation 1 was cut short (PREEMPTED")
    gate.touch()
    slurm("scancel", urgent)
    report = lab.json("wait", batch)
    assert {result["machine"] for result in report["results"]} == {"nodes-3"}


def test_a_refusal_shows_in_why_and_leaves_no_token(work, slurm):
    lab = pool_lab(work, slurm, partition="absent", **{"back-off": "10m"})
    batch = lab.submit(work.suite(reported("a")), *work.sides(100, 100))
    wait_why(lab, batch, "Invalid partition name specified; it backs off")
    assert (slurm.folder / "commands").read_text().count("sbatch") == 1
    assert "nodes" not in lab("token", "list").stdout


def test_a_held_request_is_reported_and_starts_bare_once_it_is_released(work, slurm):
    seen = slurm.folder / "environment"
    lab = pool_lab(work, slurm, setup=[f"env > {seen}"], **{"sbatch-args": ["--hold"]})
    batch = lab.submit(work.suite(reported("a")), *work.sides(100, 100))
    wait_why(lab, batch, "allocation 1 is held (PENDING: JobHeldUser)")
    slurm("scontrol", "release", "1")
    lab("wait", batch)
    assert "--export=NIL" in (slurm.folder / "commands").read_text()
    # The coordinator's own PATH names this folder.
    assert "\nPATH=/" in "\n" + seen.read_text() and "slurm/bin" not in seen.read_text()


def test_a_request_is_withdrawn_when_its_batch_is_cancelled(work, slurm):
    lab = pool_lab(work, slurm)
    slurm.occupy("bench")
    batch = lab.submit(work.suite(reported("a")), *work.sides(100, 100))
    wait_why(lab, batch, "waits for 1 more")
    lab("cancel", batch)
    until(lambda: slurm.states() == ["RUNNING", "CANCELLED"], "the request to be withdrawn")


@pytest.mark.parametrize("entry, message", [
    ("{name: a}", "max-nodes"),
    ("{name: a b, max-nodes: 1}", "cannot name a pool"),
    ("{name: a, max-nodes: 1, partiton: x}", "partition"),
    ("{name: a, max-nodes: 1, time-limit: 5s}", "it must be from 1m"),
    ("{name: a, max-nodes: 1, gpus: 2}", "gpu.vendor: nvidia"),
    ("{name: a, max-nodes: 1, labels: {gpu.vendor: intel}}", "add `gpus: 1`"),
    ("{name: first, max-nodes: 1}", "two pools are named first"),
])
def test_a_wrong_pool_names_file_line_and_remedy(work, entry, message):
    config = work.write("c.yaml", f"pools:\n  - {{name: first, max-nodes: 1}}\n  - {entry}\n")
    coordinator = work.start("samerig-coordinator", "--data", work.path / "lab",
                             "--listen", "127.0.0.1:0", "--config", config)
    assert coordinator.wait() == 2
    assert "c.yaml:3" in coordinator.stderr and message in coordinator.stderr
