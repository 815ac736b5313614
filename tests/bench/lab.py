"""A real coordinator on loopback, with a connected client."""

import time
from collections.abc import Sequence
from typing import Any

from e2e import LOAD, harness, protocol

Job = dict[str, object]


def job(name: str, argv: Sequence[str], **more: object) -> Job:
    return {"suite": "bench", "name": name, "target": "default", "command": {"argv": argv},
            "launches": 1, **more}


def real_job(name: str, argv: Sequence[str], **more: object) -> Job:
    return job(name, argv, isolation="ISOLATION_FULL", **more)


def simulated_job(name: str, seconds: float) -> Job:
    return job(name, ["sleep", str(seconds)], needs=[{"key": "simulated", "any_of": ["true"]}])


class MeasuredLab:
    def __init__(self, work: Any, name: str = "lab", flags: Sequence[str] = ()) -> None:
        self.work = work
        # The end-to-end tests' Lab: calling it runs `samerig`.
        self.cli = harness.Lab(work, *flags, name=name)
        self.coordinator = self.cli.coordinator
        self.client = protocol.Client(self.cli.token_file)

    def command(self, *args: object) -> list[object]:
        return [harness.BUILD / "bin" / "samerig", "--token-file", self.cli.token_file, *args]

    def submit(self, jobs: list[Job]) -> int:
        return int(self.client("Submit", spec={"jobs": jobs}).batch.id)

    def wait(self, batch: int) -> None:
        ended = self.client("Watch", batch=batch).batch
        assert ended.done == ended.jobs and not ended.failed, self.cli("report", f"b{batch}").stdout

    def outcomes(self, batch: int) -> list[Any]:
        parts = self.client.open("GetReport", [{"batch": batch}])
        return [job.outcome for part in parts for job in part.report.jobs]

    def run(self, jobs: list[Job]) -> tuple[float, list[Any]]:
        """Runs the jobs. Returns the seconds from submission to outcomes, and the outcomes."""
        start = time.monotonic()
        batch = self.submit(jobs)
        self.wait(batch)
        outcomes = self.outcomes(batch)
        return time.monotonic() - start, outcomes

    def stored_build(self) -> dict[str, object]:
        """A side with a small build, which an agent has fetched."""
        build = self.work.build("small", {"bin/app": "#!/bin/sh\n", "lib/data": "data"})
        self.cli("run", "--candidate", build, "--", "true")
        batch = self.client("ListBatches").batches[0].id
        report = next(self.client.open("GetReport", [{"batch": batch}])).report
        return {"build": {"tree": report.jobs[0].spec.candidate.build.tree}}

    def connections(self) -> int:
        """How often an agent has come online, over all starts of the coordinator."""
        return int(self.coordinator.stderr.count(" is online"))

    def await_connections(self, count: int) -> None:
        deadline = time.monotonic() + harness.DEADLINE
        while self.connections() < count:
            assert time.monotonic() < deadline, f"{self.connections()} of {count} connected"
            time.sleep(0.1)

    def simulate(self, count: int) -> Any:
        """Starts that many simulated agents, and returns their process once all have joined."""
        before = self.connections()
        agents = self.work.start(LOAD, "agents", "--count", count,
                                 self.cli.token("simulated", "agent"))
        self.await_connections(before + count)
        return agents
