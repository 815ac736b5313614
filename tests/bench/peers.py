"""What Samerig is compared with: a bare spawn loop (the floor), and hyperfine, Slurm and Dask (the
peers). Each runs /bin/true, one launch at a time."""

import importlib
import json
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from e2e import LOAD, harness, slurm_cluster
from figures import timed
from usage import family

TRUE = "/bin/true"


def spawn_rate(count: int = 500) -> float:
    """How many launches a bare posix_spawn loop makes in a second."""
    return float(subprocess.check_output([LOAD, "spawn", "--count", str(count)]))


def hyperfine(work: Any, argv: Sequence[object], runs: int, env: dict[str, str] | None = None,
              prefix: Sequence[str] = ()) -> list[float]:
    """The seconds that `hyperfine -N` reports for each run."""
    export = work.path / "hyperfine.json"
    command = shlex.join(map(str, argv))
    done = subprocess.run(
        [*prefix, "/usr/bin/hyperfine", "-N", "--style=none", f"--runs={runs}",
         f"--export-json={export}", command],
        env=work.env if env is None else env, cwd=work.path, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return list(json.loads(export.read_text())["results"][0]["times"])


class Slurm:
    def __init__(self, work: Any) -> None:
        self._work, self._cluster = work, slurm_cluster.Cluster(work)

    def latencies(self, count: int) -> list[float]:
        return hyperfine(self._work, ["srun", TRUE], count, prefix=self._cluster.prefix)

    def worker_pids(self) -> list[int]:
        return [pid for pid in family(self._cluster.process.pid)
                if Path(f"/proc/{pid}/comm").read_text() == "slurmd\n"]

    def close(self) -> None:
        self._cluster.process.kill()


class Dask:
    """A scheduler, a worker with one thread, and a connected client."""

    def __init__(self, work: Any) -> None:
        port = harness.free_port()
        address = f"tcp://127.0.0.1:{port}"
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        work.start(sys.executable, "-m", "distributed.cli.dask_scheduler", "--port", port, *local)
        self._worker = work.start(sys.executable, "-m", "distributed.cli.dask_worker", address,
                                  "--nthreads", 1, "--no-nanny", *local,
                                  "--local-directory", work.path / "dask")
        self._client = importlib.import_module("distributed").Client(address, timeout=120)
        self._client.wait_for_workers(1)

    def run(self, count: int) -> float:
        """The seconds from submitting that many jobs to having their results."""
        client = self._client
        return timed(lambda: client.gather(
            client.map(subprocess.check_call, [[TRUE]] * count, pure=False)))

    def worker_pids(self) -> list[int]:
        return [self._worker.pid]

    def close(self) -> None:
        self._client.close()
