"""One coordinator with many simulated agents, which share this machine's cores with it."""

import random
import time
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median
from typing import Any

from figures import MB, Figure, mb, ms, number, percentile
from inputs import Inputs
from lab import MeasuredLab, simulated_job
from probe import Probe
from usage import cpu_seconds, peak_memory

AGENTS = 2000
# Enough jobs that 50 for each agent are still queued at the end.
BATCHES, JOBS_AN_AGENT_IN_BATCH = 11, 5
SHORTEST_JOB, LONGEST_JOB = 5, 15
WATCHED_SECONDS = 20


@dataclass
class Scale:
    memory: int
    waits: list[float]
    cpu_seconds_a_job: float
    heartbeats: list[Figure]
    reconnect_seconds: float


def run_fleet(work: Any, count: int) -> Scale:
    lab = MeasuredLab(work, f"lab{count}")
    agents = lab.simulate(count)
    draw = random.Random(1)
    for batch in range(BATCHES):
        lab.submit([simulated_job(f"{batch}/{index}", draw.uniform(SHORTEST_JOB, LONGEST_JOB))
                    for index in range(count * JOBS_AN_AGENT_IN_BATCH)])
    time.sleep(SHORTEST_JOB)
    start, cpu = time.monotonic(), cpu_seconds(lab.coordinator.pid)
    time.sleep(WATCHED_SECONDS)
    cpu = cpu_seconds(lab.coordinator.pid) - cpu
    lines = [line.split() for line in agents.stdout.splitlines()]
    waits = [float(wait) for when, wait in lines if float(when) > start]
    assert lab.connections() == count, "an agent lost its connection"

    # `machines` and `why` are answered on the event loop, so they can delay a heartbeat.
    probe = Probe(lab)
    heartbeats = [probe.beat_during(f"a heartbeat's answer during `samerig {command}` there",
                                    lab.cli.start(command)) for command in ("machines", "why")]
    probe.close()
    memory = peak_memory(lab.coordinator.pid)

    before = lab.connections()
    start = time.monotonic()
    lab.coordinator.restart()
    lab.await_connections(before + count)
    reconnect = time.monotonic() - start
    memory = max(memory, peak_memory(lab.coordinator.pid))
    assert "is retried" not in lab.coordinator.stderr, "the restart cost an attempt"
    agents.stop()
    lab.coordinator.stop()
    return Scale(memory, waits, cpu / len(waits), heartbeats, reconnect)


def scale(work: Any, _: Inputs) -> Iterator[Figure]:
    tenth, full = run_fleet(work, AGENTS // 10), run_fleet(work, AGENTS)

    def waits(run: Scale) -> str:
        return f"p99 {ms(percentile(run.waits, 0.99))}, median {ms(median(run.waits))}"

    def cost(run: Scale) -> str:
        rate = len(run.waits) / WATCHED_SECONDS
        return f"{ms(run.cpu_seconds_a_job)}, at {rate:.0f} jobs a second"

    yield Figure("2,000 agents and 100,000 queued jobs: coordinator's peak memory", mb(full.memory),
                 f"a tenth: {mb(tenth.memory)}", "600 MB", full.memory < 600 * MB)
    yield Figure("a freed device gets its next job", waits(full), f"a tenth: {waits(tenth)}",
                 "p99 50 ms", percentile(full.waits, 0.99) <= 0.05)
    yield Figure("coordinator's CPU for each job", cost(full), f"a tenth: {cost(tenth)}")
    for figure, small in zip(full.heartbeats, tenth.heartbeats):
        yield Figure(figure.what, figure.measured, f"a tenth: {small.measured}")
    yield Figure("all reconnect after `kill -9` of the coordinator",
                 f"{number(full.reconnect_seconds)} s",
                 f"a tenth: {number(tenth.reconnect_seconds)} s", "60 s",
                 full.reconnect_seconds <= 60)


def speed_up(work: Any, _: Inputs) -> Iterator[Figure]:
    """Each agent has ten jobs of a second to do, so the ideal batch takes 10 s."""
    shares = []
    for count in (1, 10, 100):
        lab = MeasuredLab(work, f"lab{count}")
        agents = lab.simulate(count)
        seconds, _outcomes = lab.run([simulated_job(str(index), 1) for index in range(10 * count)])
        shares.append(10 / seconds)
        agents.stop()
        lab.coordinator.stop()
    yield Figure("share of the ideal speed-up on 1, 10 and 100 agents",
                 ", ".join(f"{share:.1%}" for share in shares), "", "95%", min(shares) >= 0.95)
