"""A build of very many files: its jobs, its submits and its next commit."""

import random
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import large_tree
from e2e import harness
from figures import Figure, mb, ms, number, timed
from inputs import Inputs
from lab import MeasuredLab, real_job
from usage import loopback_bytes, peak_memory

ROUNDS = 5
JOBS = 10
CHANGED = 10
CHECKOUT_FILES = 10_000
# The client does not cache the digest of a file that is younger than this.
SETTLE_SECONDS = 2.1

Side = dict[str, object]


class Checkout:
    """The large tree, as a git repository."""

    def __init__(self, folder: Path, files: int) -> None:
        self.folder, self._draw = folder, random.Random(1)
        large_tree.make(folder, files)
        self._files = sorted(path for path in folder.rglob("*")
                             if not path.is_symlink() and path.is_file())
        (folder / "value").write_text("1")
        time.sleep(SETTLE_SECONDS)
        self.git("init")
        self.git("-c", "core.bigFileThreshold=1", "add", "--force", ".")
        self.git("-c", "user.name=bench", "-c", "user.email=bench@localhost", "-c", "gc.auto=0",
                 "commit", "--quiet", "-m", "All")

    def git(self, *arguments: str) -> None:
        subprocess.run(["git", "-C", self.folder, *arguments], check=True, capture_output=True)

    def change(self) -> None:
        for file in self._draw.sample(self._files, CHANGED):
            file.write_bytes(file.read_bytes() + b"%d\n" % self._draw.getrandbits(64))


def samerig(lab: MeasuredLab, *args: object, cwd: Path) -> None:
    """Runs `samerig` directly, because the tests' harness notices its exit up to 50 ms late."""
    done = subprocess.run([str(word) for word in lab.command(*args)], cwd=cwd, env=lab.work.env,
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stderr + done.stdout


def submit(lab: MeasuredLab, build: Path) -> None:
    samerig(lab, "submit", "--candidate", build, "--", "true", cwd=lab.work.path)


def stored(lab: MeasuredLab, build: Path) -> Side:
    """Uploads the build. Drain the lab's machine first, or its agent would fetch the build."""
    submit(lab, build)
    batch = lab.client("ListBatches").batches[0].id
    lab.cli("cancel", f"b{batch}", code=(0, 3))
    source = next(lab.client.open("GetReport", [{"batch": batch}])).report.jobs[0].spec
    return {"build": {"tree": source.candidate.build.tree,
                      "content": source.candidate.build.content, "paths": [str(build)]}}


def ratio(what: str, peer: str, rounds: list[tuple[float, float]], most: float,
          more: str = "") -> Figure:
    """Each round has the peer's seconds, and then ours."""
    theirs, ours = (median(seconds) for seconds in zip(*rounds))
    return Figure(what, f"{ms(ours)}, {ours / theirs:.2f}x{more}", f"{peer}: {ms(theirs)}",
                  f"{most:g}x", ours <= most * theirs)


def submits(lab: MeasuredLab, checkout: Checkout) -> Iterator[Figure]:
    def round_() -> tuple[float, float]:
        return (timed(lambda: checkout.git("status")), timed(lambda: submit(lab, checkout.folder)))

    round_()
    yield ratio(f"submitting {large_tree.FILES:,} files again, unchanged", "`git status`",
                [round_() for _ in range(ROUNDS)], 2)
    rounds, before = [], loopback_bytes()
    for _ in range(ROUNDS):
        checkout.change()
        rounds.append(round_())
    yield ratio(f"the same with {CHANGED} files changed", "`git status`", rounds, 2,
                f", {number((loopback_bytes() - before) / ROUNDS / 1000)} kB sent")
    for batch in lab.client("ListBatches").batches:
        lab.cli("cancel", f"b{batch.id}", code=(0, 3))


def jobs(lab: MeasuredLab, small: list[Side], large: list[Side]) -> Iterator[Figure]:
    def seconds_a_job(sides: list[Side], compare: bool) -> float:
        more = {"base": sides[1], "max_blocks": 1, "warmup": 1} if compare else {}
        specs = [real_job(str(index), ["cat", "value"], candidate=sides[0], **more)
                 for index in range(JOBS)]
        return lab.run(specs)[0] / JOBS

    for what, compare in (("a job in", False), ("a job that compares two builds of", True)):
        rounds = [(seconds_a_job(small, compare), seconds_a_job(large, compare))
                  for _ in range(ROUNDS + 1)][1:]
        more = median(of_large - of_small for of_small, of_large in rounds)
        yield Figure(f"{what} {large_tree.FILES:,} files, over one file", f"{more * 1000:+.1f} ms",
                     f"one file: {ms(median(pair[0] for pair in rounds))}", "30 ms", more < 0.030)


def commits(lab: MeasuredLab, checkout: Checkout, copies: Path) -> Iterator[Figure]:
    def rsync(commit: int) -> None:
        earlier = [f"--link-dest=../{commit - 1}"] if commit else []
        subprocess.check_call(["rsync", "-a", "--exclude=.git", *earlier, f"{checkout.folder}/",
                               copies / str(commit)])

    rsync(0)
    rounds = []
    for commit in range(1, ROUNDS + 1):
        checkout.change()
        lab.cli("drain", "m1")
        job = real_job("ready", ["true"], candidate=stored(lab, checkout.folder), warmup=1)
        lab.cli("resume", "m1")
        rounds.append((timed(lambda: rsync(commit)), lab.run([job])[0]))
    yield ratio("a new commit made ready on an agent, and its first job",
                "`rsync -a --link-dest`", rounds, 1)


def measure(work: Any, _: Inputs) -> Iterator[Figure]:
    lab, checkout = MeasuredLab(work), Checkout(work.path / "large", large_tree.FILES)
    agent = lab.cli.agent()
    lab.cli("drain", "m1")
    large = [stored(lab, checkout.folder)]
    subprocess.check_call(["sync", "--file-system", checkout.folder])
    yield from submits(lab, checkout)
    (checkout.folder / "value").write_text("2")
    large.append(stored(lab, checkout.folder))
    small = [stored(lab, work.build(f"small{value}", value=value)) for value in (1, 2)]
    lab.cli("resume", "m1")
    yield from jobs(lab, small, large)
    yield from commits(lab, checkout, work.build("copies"))
    peaks = [peak_memory(process.pid) for process in (lab.coordinator, agent)]
    yield Figure("peak memory of coordinator and agent", ", ".join(map(mb, peaks)))


def working_tree(work: Any, _: Inputs) -> Iterator[Figure]:
    lab = MeasuredLab(work)
    lab.cli.agent()
    checkouts = [Checkout(work.path / str(files), files) for files in (1, CHECKOUT_FILES)]
    suite = work.suite(harness.reported("a", "cat value > /dev/null; echo 1000"))

    def run(checkout: Checkout, edit: int) -> float:
        (checkout.folder / "value").write_text(f"edit {edit}")
        return timed(lambda: samerig(lab, "run", suite, "--build", "true", "--base", "git:HEAD",
                                     cwd=checkout.folder))

    for checkout in checkouts:
        run(checkout, 0)
    time.sleep(SETTLE_SECONDS)
    rounds = [[run(checkout, edit) for checkout in checkouts] for edit in range(1, ROUNDS + 2)][1:]
    yield Figure(f"`run --build` after an edit to {CHECKOUT_FILES:,} files, over one file",
                 f"+{ms(median(large - small for small, large in rounds))}",
                 f"one file: {ms(median(small for small, _large in rounds))}")
