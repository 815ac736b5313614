"""`samerig history` and `samerig report` on a large store, from the client's start to its exit."""

from collections.abc import Iterator
from statistics import median
from typing import Any

import peers
from figures import Figure, mb, ms
from inputs import Inputs
from lab import MeasuredLab

LAUNCHES = 10_000_000
BENCHMARKS = 500
QUESTIONS = 9


def ask(work: Any, inputs: Inputs, launches: int) -> tuple[float, float, int]:
    """The seconds of a history and of a report, and the store's size. No query is repeated."""
    name = f"lab{launches}"
    inputs.copy_store(launches, work.path / name)
    lab = MeasuredLab(work, name)
    nights = lab.client("ListBatches").batches[0].id
    [series] = lab.cli.json("history", "variant 499$")["series"]
    assert len(series["points"]) == nights
    assert len(lab.cli.json("report", f"b{nights}")["results"]) == 4 * BENCHMARKS

    def seconds(*args: str) -> float:
        return peers.hyperfine(work, lab.command(*args), 1)[0]

    history = median(seconds("history", f"variant {index * 50}$") for index in range(QUESTIONS))
    report = median(seconds("report", f"b{1 + index * nights // QUESTIONS}")
                    for index in range(QUESTIONS))
    lab.coordinator.stop()
    return history, report, (work.path / name / "lab.db").stat().st_size


def measure(work: Any, inputs: Inputs) -> Iterator[Figure]:
    tenth, full = ask(work, inputs, LAUNCHES // 10), ask(work, inputs, LAUNCHES)
    yield Figure("10 million launches stored: one benchmark's history", ms(full[0]),
                 f"a tenth: {ms(tenth[0])}", "100 ms", full[0] < 0.1)
    yield Figure("a report of 500 benchmarks", ms(full[1]), f"a tenth: {ms(tenth[1])}", "500 ms",
                 full[1] < 0.5)
    yield Figure("the database", mb(full[2]), f"a tenth: {mb(tenth[2])}")
