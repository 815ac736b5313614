"""A file that changed a little goes from the client through the coordinator to an agent."""

import os
import re
import resource
import shutil
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from e2e import harness
from figures import MB, Figure, mb, ms, number
from inputs import Inputs
from lab import MeasuredLab
from rebuilt import link_program
from usage import cpu_seconds, loopback_bytes, peak_memory

LIBRARY_BYTES = int(os.environ.get("SAMERIG_BENCH_LIBRARY_MB", 1000)) * MB
RELINKS = 7


@dataclass
class Trip:
    seconds: float
    # The sum over the client, the coordinator and the agent.
    cpu_seconds: float
    both_hops: int


class Route:
    """A lab with one agent, which runs a job that does next to nothing."""

    def __init__(self, work: Any) -> None:
        self._lab = MeasuredLab(work)
        self._pids = [self._lab.coordinator.pid, self._lab.cli.agent().pid]
        self._suite = work.suite(harness.reported("nothing", "head -c1 * >/dev/null; echo 1.000"))
        self._peak, self._client_memory = work.path / "peak", 0

    def _cpu_seconds(self) -> float:
        client = resource.getrusage(resource.RUSAGE_CHILDREN)
        return client.ru_utime + client.ru_stime + sum(map(cpu_seconds, self._pids))

    def ship(self, candidate: Path, base: Path | None = None) -> Trip:
        sides = ["--candidate", candidate, *(["--base", base] if base else [])]
        os.sync()
        sent, cpu = loopback_bytes(), self._cpu_seconds()
        start = time.monotonic()
        client = self._lab.cli.start("run", self._suite, *sides,
                                     prefix=["/usr/bin/time", "-f", "%M", "-o", self._peak])
        # With a deadline the wait would poll, and be up to 50 ms late.
        assert client.wait(None) == 0, client.stderr
        seconds = time.monotonic() - start
        self._client_memory = max(self._client_memory, int(self._peak.read_text()) * 1024)
        return Trip(seconds, self._cpu_seconds() - cpu, loopback_bytes() - sent)

    def peaks(self) -> list[int]:
        return [self._client_memory, *map(peak_memory, self._pids)]


def rsync_bytes(work: Any, old: Path, new: Path) -> int:
    copy = shutil.copyfile(old, work.path / "rsync-copy")
    stats = subprocess.check_output(
        ["rsync", "-Iz", "--no-whole-file", "--stats", "--no-human-readable", new, copy], text=True)
    copy.unlink()
    return sum(map(int, re.findall(r"Total bytes \w+: (\d+)", stats)))


def zstd_bytes(old: Path, new: Path) -> int:
    return len(subprocess.run(["zstd", "-3", "-c", "--patch-from", old, new], check=True,
                              capture_output=True).stdout)


def program(work: Any, _: Inputs) -> Iterator[Figure]:
    route, base = Route(work), work.path / "0"
    link_program(base / "app", 0)
    route.ship(base)
    deltas, wholes = [], []
    for lines in range(1, RELINKS + 1):
        before, base = base, work.path / str(lines)
        link_program(base / "app", lines)
        deltas.append(route.ship(base, before))
        # A program with a name that no other build has is sent whole, as it has no older version.
        link_program(work.path / f"renamed{lines}" / f"app{lines}", RELINKS + lines)
        wholes.append(route.ship(work.path / f"renamed{lines}", before))
    old, new = before / "app", base / "app"
    hop, rsync = deltas[-1].both_hops / 2, rsync_bytes(work, old, new)
    yield Figure(
        f"bytes a hop for a program of {mb(new.stat().st_size)} relinked after a one-line change",
        f"{mb(hop)}, {number(hop / rsync)}x rsync",
        f"whole {mb(wholes[-1].both_hops / 2)}, `rsync -z` {mb(rsync)}, "
        f"`zstd -3 --patch-from` {mb(zstd_bytes(old, new))}", "0.5x rsync", hop < rsync / 2)
    (took, cpu), (whole_took, whole_cpu) = (
        (median(trip.seconds for trip in trips), median(trip.cpu_seconds for trip in trips))
        for trips in (deltas, wholes))
    yield Figure("`run` with that program, on loopback",
                 f"{ms(took)}, {number(took / whole_took)}x whole; {ms(cpu)} of CPU",
                 f"whole {ms(whole_took)}; {ms(whole_cpu)} of CPU", "1x whole", took <= whole_took)


def library(work: Any, inputs: Inputs) -> Iterator[Figure]:
    route, folder = Route(work), inputs.libraries(LIBRARY_BYTES)
    whole = route.ship(folder / "old")
    for change in ("overwritten", "inserted"):
        old, new = folder / "old/lib", folder / change / "lib"
        trip, size = route.ship(new.parent, old.parent), new.stat().st_size
        hop = trip.both_hops / 2
        yield Figure(
            f"bytes a hop for a library of {mb(size)} with 1% {change}",
            f"{mb(hop)}, {number(100 * hop / size)}% of it, {number(trip.seconds)} s",
            f"whole {mb(whole.both_hops / 2)}, {number(whole.seconds)} s; `rsync -z` "
            f"{mb(rsync_bytes(work, old, new))}, `zstd -3 --patch-from` {mb(zstd_bytes(old, new))}",
            "5%", hop < 0.05 * size)
    # With no base at hand the client sends it whole, and the coordinator makes the delta.
    alone = Path(shutil.copytree(folder / "old", work.path / "alone"))
    with (alone / "lib").open("ab") as file:
        file.write(b"one more function")
    trip = route.ship(alone)
    hop = trip.both_hops - whole.both_hops / 2
    yield Figure("to the agent, when only it has an older version",
                 f"{mb(hop)}, {number(100 * hop / size)}% of it, {number(trip.seconds)} s in all",
                 "", "5%", hop < 0.05 * size)
    yield Figure("peak memory of client, coordinator and agent", ", ".join(map(mb, route.peaks())),
                 "", "300 MB", max(route.peaks()) < 300 * MB)
