"""The benchmark's made-up load is what it claims to be. Nothing here is timed."""

import subprocess
import sys

from harness import BUILD, ROOT, Lab, gating, until

LOAD = BUILD / "bench/load_bench"


def test_simulated_agents_finish_a_batch_through_a_restart(lab, work):
    work.start(LOAD, "agents", "--count", 3, lab.token("simulated", "agent"))
    until(lambda: len(lab.json("machines")["machines"]) == 3, "the agents")
    suite = work.suite({"name": "job/${n}", "matrix": {"n": list(range(6))},
                        "command": ["sleep", "0.5"]})
    batch = lab.submit(suite, "--on", "simulated=true")
    lab.restart()
    results = gating(lab.json("wait", batch))
    assert sorted(results) == [f"job/{n}" for n in range(6)]
    assert all(len(result["candidate"]["values"]) == 16 for result in results.values())


def test_a_made_up_store_holds_the_launches_asked_for(work):
    (work.path / "lab").mkdir()
    subprocess.check_call([LOAD, "launches", "--count", "24000", work.path / "lab/lab.db"])
    results = gating(Lab(work).json("report", "b1")).values()
    sides = [result[side] for result in results for side in ("base", "candidate")]
    assert sum(len(side["values"]) for side in sides) == 24000


def test_an_unknown_row_is_refused():
    done = subprocess.run([sys.executable, "-B", ROOT / "tests/bench/run.py", "jbos"],
                          capture_output=True, text=True)
    assert done.returncode == 2 and "there is no row jbos" in done.stderr
