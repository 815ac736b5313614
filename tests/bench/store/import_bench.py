#!/usr/bin/python3
"""Times `samerig import` of 700 result files with 100,000 results, and of a tenth of that.

The floor is Python decoding the same files, which stores nothing.
"""

import datetime
import json
import random
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "e2e"))

from harness import Lab, Workspace  # noqa: E402

RESULTS_IN_FILE = 143
RUN_NAMES = ["Baseline_PVC_L0", "Baseline_PVC_L0v2", "Baseline_BMG_L0", "Baseline_BMG_L0v2"]


def result(index, draw):
    """About as large as a real one."""
    label = f"api_overhead_benchmark_sycl SubmitKernel in order, variant {index}"
    return {
        "label": label, "name": label, "value": draw.gauss(20, 0.2), "stddev": draw.random(),
        "unit": "μs", "lower_is_better": True, "suite": "Compute Benchmarks", "env": {},
        "command": ["/work/bin/api_overhead_benchmark_sycl"]
        + [f"--SomeArgument{i}=100" for i in range(11)],
        "git_url": "https://example.com/benchmarks.git", "git_hash": "0" * 40,
    }


def write_files(work, count):
    draw = random.Random(1)
    for index in range(count):
        name = RUN_NAMES[index % len(RUN_NAMES)]
        date = datetime.datetime(2025, 1, 1) + datetime.timedelta(hours=6 * index)
        run = {"name": name, "hostname": "rig", "git_hash": f"{draw.getrandbits(36):09x}",
               "date": date.isoformat() + "+00:00", "compute_runtime": "25.27",
               "results": [result(i, draw) for i in range(RESULTS_IN_FILE)]}
        work.write(f"results/{name}_{date:%Y%m%d_%H%M%S}.json", json.dumps(json.dumps(run)))
    return work.path / "results"


def timed(action):
    start = time.monotonic()
    value = action()
    return value, time.monotonic() - start


def measure(count):
    work = Workspace()
    try:
        folder = write_files(work, count)
        lab = Lab(work)
        _, floor = timed(lambda: [len(json.loads(json.loads(file.read_text())))
                                  for file in folder.iterdir()])
        first, seconds = timed(lambda: lab.json("import", folder))
        second, again = timed(lambda: lab.json("import", folder))
        assert (first["results"], second["results"]) == (count * RESULTS_IN_FILE, 0)
        print(f"{count:6} {first['results']:8} {seconds:7.1f} s {again:7.1f} s {floor:7.1f} s")
    finally:
        work.close()


if __name__ == "__main__":
    print(" files  results    import     again     floor")
    measure(70)
    measure(700)
