"""How soon a heartbeat is answered while the coordinator has something large in hand.

An answer waits for the commit before it, so ten simulated agents keep commits coming.
"""

import shutil
import time
from collections.abc import Callable, Iterator
from statistics import median
from typing import Any

from e2e import protocol
from figures import Figure, ms, number, percentile
from inputs import Inputs
from lab import Lab, simulated_job
from rows.queries import LAUNCHES
from rows.transfer import BUILD_BYTES

AGENTS = 10


class Probe:
    """An agent that only sends heartbeats."""

    def __init__(self, lab: Lab) -> None:
        client = protocol.Client(lab.cli.token("probe", "agent")).join("probe")
        self.session = protocol.Session(client, protocol.hello("probe"))
        self._sequence = 1

    def beat_during(self, process: Any) -> list[float]:
        waits = []
        while process.running():
            self._sequence += 1
            start = time.monotonic()
            self.session.send({"sequence": self._sequence})
            next(self.session.responses)
            waits.append(time.monotonic() - start)
            time.sleep(0.01)
        assert process.wait() == 0, process.stderr
        return waits


def measure(work: Any, inputs: Inputs) -> Iterator[Figure]:
    build = inputs.build(BUILD_BYTES)
    inputs.copy_store(LAUNCHES, work.path / "lab")
    lab = Lab(work)
    lab.simulate(AGENTS)
    lab.submit([simulated_job(str(index), 0.5) for index in range(AGENTS * 600)])
    probe = Probe(lab)
    nowhere = ["--on", "machine=absent"]
    many = work.suite({"name": "${a}/${b}", "command": ["true"],
                       "matrix": {"a": list(range(100)), "b": list(range(200))}})
    loads: dict[str, Callable[[], Any]] = {
        "a heartbeat's answer, with no other load": lambda: work.start(shutil.which("sleep"), 3),
        "during a history of all 500 benchmarks": lambda: lab.cli.start("history", "variant"),
        "during the upload of 2 GB": lambda: lab.cli.start(
            "submit", "--candidate", build, *nowhere, "--", "true"),
        "during a submit of 20,000 jobs": lambda: lab.cli.start("submit", many, *nowhere),
    }
    for what, start_load in loads.items():
        start = time.monotonic()
        waits = probe.beat_during(start_load())
        yield Figure(what, f"median {ms(median(waits))}, p99 {ms(percentile(waits, 0.99))}, "
                     f"longest {ms(max(waits))}", f"over {number(time.monotonic() - start)} s")
    probe.session.close()
