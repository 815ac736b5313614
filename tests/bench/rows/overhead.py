"""What Samerig adds to /bin/true. Each round measures Samerig and the tools of peers.py in turn."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import mean, median
from typing import Any

import peers
from e2e import harness
from figures import Figure, ms, number, percentile
from inputs import Inputs
from lab import MeasuredLab, real_job
from peers import TRUE

LAUNCHES = 200
JOBS = 300
LONE_JOBS = 15


class Rounds(defaultdict[str, list[float]]):
    def __init__(self) -> None:
        super().__init__(list)

    def add(self, **values: float) -> None:
        for name, value in values.items():
            self[name].append(value)

    def median(self, name: str) -> float:
        return median(self[name])

    def ratio(self, name: str, other: str) -> float:
        return median(a / b for a, b in zip(self[name], self[other]))


def spread(values: list[float]) -> float:
    return percentile(values, 0.75) - percentile(values, 0.25)


def launches(work: Any, _: Inputs) -> Iterator[Figure]:
    lab = MeasuredLab(work)
    lab.cli.agent()
    job = real_job("true", [TRUE], launches=LAUNCHES, candidate=lab.stored_build())
    rounds = Rounds()
    for _round in range(41):
        peer = peers.hyperfine(work, [TRUE], LAUNCHES, env={})
        floor = peers.spawn_rate(LAUNCHES)
        seconds, [outcome] = lab.run([job])
        [ours] = [list(result.candidate.values) for result in outcome.results
                  if result.metric == "wall_time"]
        rounds.add(time=median(ours), peer_time=median(peer), spread=spread(ours),
                   peer_spread=spread(peer), rate=len(ours) / seconds, floor=floor)
    for name, what in (("time", "wall time reported for `/bin/true`"),
                       ("spread", "its spread, between the quartiles")):
        ratio = rounds.ratio(name, f"peer_{name}")
        yield Figure(what, f"{ms(rounds.median(name))}, {ratio:.2f}x hyperfine's",
                     f"`hyperfine -N`: {ms(rounds.median(f'peer_{name}'))}",
                     "at most 1.1x", ratio <= 1.1)
    share = rounds.ratio("rate", "floor")
    yield Figure("launches a second inside one job",
                 f"{number(rounds.median('rate'))}, {share:.0%} of the loop",
                 f"`posix_spawn` loop: {number(rounds.median('floor'))}", "50%", share >= 0.5)


def jobs(work: Any, _: Inputs) -> Iterator[Figure]:
    slurm, dask, lab = peers.Slurm(work), peers.Dask(work), MeasuredLab(work)
    lab.cli.agent()
    build = lab.stored_build()
    bare = [real_job(f"true/{index}", [TRUE]) for index in range(JOBS)]
    built = [job | {"candidate": build} for job in bare]
    rounds = Rounds()
    for _round in range(5):
        srun = slurm.latencies(LONE_JOBS)
        rounds.add(srun=1 / mean(srun), srun_wait=median(srun), dask=JOBS / dask.run(JOBS),
                   dask_wait=median(dask.run(1) for _job in range(LONE_JOBS)),
                   floor=peers.spawn_rate(), bare=JOBS / lab.run(bare)[0],
                   built=JOBS / lab.run(built)[0],
                   wait=median(lab.run([job])[0] for job in bare[:LONE_JOBS]))
    slurm.close()
    dask.close()
    beside = "loop: {}; `srun`: {}; Dask: {}".format(
        *(number(rounds.median(name)) for name in ("floor", "srun", "dask")))
    for name, what in (("bare", "one-launch jobs a second on one agent"),
                       ("built", "the same, each in a stored build")):
        share, to_srun, to_dask = (rounds.ratio(name, peer) for peer in ("floor", "srun", "dask"))
        yield Figure(what, f"{number(rounds.median(name))}: {share:.0%} of the loop, "
                     f"{to_srun:.1f}x `srun`, {to_dask:.2f}x Dask", beside,
                     "ahead of Dask", to_dask > 1)
        beside = ""
    share = rounds.ratio("wait", "srun_wait")
    yield Figure("submit to result for one job, connected client",
                 f"{ms(rounds.median('wait'))}, {share:.2f}x `srun`",
                 f"`srun`: {ms(rounds.median('srun_wait'))}; "
                 f"Dask: {ms(rounds.median('dask_wait'))}", "a third of `srun`", share <= 1 / 3)


def local_lab(work: Any, _: Inputs) -> Iterator[Figure]:
    first, *later = peers.hyperfine(work, [harness.BUILD / "bin/samerig", "run", "--", "true"], 10)
    yield Figure("`samerig run -- true` as its own lab", ms(median(later)),
                 f"the first time: {ms(first)}", "1 s", max(first, median(later)) < 1)
