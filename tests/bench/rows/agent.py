"""What an agent and its launchers take from the machine that they measure on."""

import time
from collections.abc import Iterator
from typing import Any

import peers
from figures import MB, Figure, mb, number
from inputs import Inputs
from lab import MeasuredLab, real_job
from usage import Meter, Usage, cpu_seconds, family

IDLE_SECONDS = 20
LAUNCH_SECONDS = 10
SILENCE = ["sleep", str(LAUNCH_SECONDS)]
CHATTER = f"""
import time
start = time.monotonic()
for line in range({LAUNCH_SECONDS} * 1000):
    print("iteration", line, "of a benchmark that has much to say", flush=True)
    time.sleep(max(0, start + line / 1000 - time.monotonic()))
"""


def describe(usage: Usage) -> str:
    return (f"{mb(usage.resident_bytes)}, {usage.wake_ups_a_second:.1f} wake-ups a second, "
            f"{usage.cpu_percent:.2f}% CPU")


def measure(work: Any, _: Inputs) -> Iterator[Figure]:
    slurm, dask, lab = peers.Slurm(work), peers.Dask(work), MeasuredLab(work)
    agent = lab.cli.agent()
    # Give each some work first, so that its idle cost is not that of a fresh process.
    slurm.latencies(2)
    dask.run(2)
    lab.stored_build()
    time.sleep(2)
    pids = family(agent.pid)
    meters = [Meter(pids), Meter(pids[:1]), Meter(slurm.worker_pids()), Meter(dask.worker_pids())]
    time.sleep(IDLE_SECONDS)
    ours, alone, slurmd, worker = (meter.read() for meter in meters)
    slurm.close()
    dask.close()
    yield Figure("idle agent, with its launcher",
                 f"{describe(ours)}; {mb(alone.resident_bytes)} without",
                 f"`slurmd`: {describe(slurmd)}; Dask: {describe(worker)}", "25 MB, 10, 0.1%",
                 ours.resident_bytes <= 25 * MB and ours.wake_ups_a_second <= 10
                 and ours.cpu_percent <= 0.1)

    for what, argv in (("agent's CPU over a job of one 10 s launch", SILENCE),
                       ("the same, printing 1,000 lines a second",
                        ["/usr/bin/python3", "-c", CHATTER])):
        before = sum(map(cpu_seconds, pids))
        seconds, _outcomes = lab.run([real_job("long", argv)])
        percent = 100 * (sum(map(cpu_seconds, pids)) - before) / seconds
        yield Figure(what, f"{number(round(percent, 2))}%", "", "0.5%", percent < 0.5)
