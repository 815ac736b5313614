#!/usr/bin/python3
"""Runs ten real programs against themselves beside a noisy neighbour, and counts the alarms.

Each batch's report is kept in FOLDER, and the same command carries on after an interruption.
"""

import argparse
import collections
import json
import multiprocessing
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
SAMERIG = Path(os.environ.get("SAMERIG_BUILD", HERE.parents[2] / "build")) / "bin/samerig"


def neighbour() -> None:
    """Copies memory in bursts about as long as a block, on a core that it draws each time."""
    cores = sorted(os.sched_getaffinity(0))
    memory = bytearray(32 << 20)
    while True:
        os.sched_setaffinity(0, [random.choice(cores)])
        end = time.monotonic() + random.expovariate(1 / 0.05)
        while time.monotonic() < end:
            memory = memory[:]
        time.sleep(random.expovariate(1 / 0.1))


def measure(reports: list[Path]) -> None:
    multiprocessing.Process(target=neighbour, daemon=True).start()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)
        build = Path(scratch, "build")
        build.mkdir()
        (build / "lines").write_text("".join(f"{i * 7919 % 10007} {i}\n" for i in range(5000)))
        for report in reports:
            run = subprocess.run(
                [str(SAMERIG), "run", str(HERE / "suite.yaml"), "--local", "--json",
                 "--base", str(build), "--candidate", str(build)],
                env={**os.environ, "SAMERIG_HOME": f"{scratch}/home"}, capture_output=True,
                text=True)
            if run.returncode not in (0, 1, 4):
                raise SystemExit(f"a batch did not run:\n{run.stderr}{run.stdout[-3000:]}")
            report.write_text(run.stdout)
            print(report.stem, json.loads(run.stdout)["outcome"], flush=True)


def summarize(reports: list[Path]) -> None:
    batches = [json.loads(report.read_text()) for report in reports]
    verdicts = [[result["verdict"] for result in batch["results"] if result["gates"]]
                for batch in batches]
    alarms = sum("regressed" in each or "improved" in each for each in verdicts)
    print(f"{alarms} of {len(batches)} batches alarmed")
    print("outcomes:", dict(collections.Counter(batch["outcome"] for batch in batches)))
    print("verdicts:", dict(collections.Counter(sum(verdicts, []))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--batches", type=int, default=40)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    reports = [arguments.folder / f"{index + 1}.json" for index in range(arguments.batches)]
    measure([report for report in reports if not report.exists()])
    summarize(reports)


if __name__ == "__main__":
    main()
