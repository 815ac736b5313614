#!/usr/bin/python3 -B
"""Measures Samerig's overhead and scale beside the tools of peers.py, and prints a table.

It runs the programs of $SAMERIG_BUILD (default ./build), as root, in a network namespace of its
own. `deploy/setup.sh test bench` installs what it needs.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from e2e import LOAD, harness
from figures import Figure
from inputs import Inputs
from rows import (agent, deltas, fleet, growth, heartbeat, history, importing, large_batch,
                  overhead, overload, queries, transfer, trees)

ROWS: dict[str, Callable[[Any, Inputs], Iterator[Figure]]] = {
    "launch": overhead.launches,
    "jobs": overhead.jobs,
    "local": overhead.local_lab,
    "agent": agent.measure,
    "fleet": fleet.scale,
    "speed-up": fleet.speed_up,
    "queries": queries.measure,
    "history": history.readers,
    "branches": history.branches,
    "import": importing.measure,
    "file-growth": growth.of_files,
    "job-growth": growth.of_jobs,
    "transfer": transfer.measure,
    "relink": deltas.program,
    "library": deltas.library,
    "trees": trees.measure,
    "working-tree": trees.working_tree,
    "heartbeat": heartbeat.measure,
    "overload": overload.measure,
    "large-batch": large_batch.measure,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"only these of: {', '.join(ROWS)}")
    parser.add_argument("--inputs", type=Path, metavar="DIR",
                        help="keep the large stores and builds here (3.5 GB), for later runs")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.rows if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]}; there are {', '.join(ROWS)}")
    if os.geteuid() != 0:
        parser.error("full isolation and Slurm need root")
    if not LOAD.exists():
        parser.error(f"{LOAD} is absent; build it, or set SAMERIG_BUILD")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    if not arguments.inside:
        os.execvp("unshare", ["unshare", "--net", sys.executable, "-B", *sys.argv, "--inside"])
    subprocess.check_call(["ip", "link", "set", "lo", "up"])
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    print("| what | Samerig | beside it | target |\n|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory(prefix="samerig-inputs-") as scratch:
        inputs = Inputs(Path(arguments.inputs or scratch).resolve())
        for name in arguments.rows or ROWS:
            os.sync()
            work = harness.Workspace()
            try:
                for figure in ROWS[name](work, inputs):
                    print(figure, flush=True)
            finally:
                work.close()


if __name__ == "__main__":
    main()
