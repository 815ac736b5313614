"""Time and memory at ten times the usual size of each input that has a limit.

SAMERIG_BENCH_SCALE=0.1 makes every input that much smaller.
"""

import os
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from e2e import LOAD, harness, large_inputs
from figures import MB, Figure, mb, ms
from inputs import Inputs
from lab import MeasuredLab
from usage import cpu_seconds, peak_memory

SCALE = float(os.environ.get("SAMERIG_BENCH_SCALE", 1))
# Ten times the input may take ten times the CPU, plus an allowance for the noise of a short run.
MOST_GROWTH = 13
CLOCK_TICK = 0.01
SAMERIG = harness.BUILD / "bin" / "samerig"
ONCE: dict[str, object] = {"warmup": 0, "launches": 1}


@dataclass
class Cost:
    cpu_seconds: float
    peak_bytes: int

    def __str__(self) -> str:
        return f"{ms(self.cpu_seconds)} of CPU, {mb(self.peak_bytes)}"


def command_cost(work: Any, argv: Sequence[object], code: int = 0) -> Cost:
    account = work.path / "time"
    done = subprocess.run(["/usr/bin/time", "-q", "-o", account, "-f", "%U %S %M", *map(str, argv)],
                          env=work.env, capture_output=True, text=True)
    assert done.returncode == code, done.stderr + done.stdout[-1000:]
    user, system, kibibytes = map(float, account.read_text().split())
    return Cost(user + system, int(kibibytes) * 1024)


def growth(what: str, size: int, cost: Callable[[int], Cost],
           show: Callable[[int], str] = mb) -> Figure:
    """Compares the cost at `size` with that at a tenth of it, which is the usual size."""
    size = round(size * SCALE)
    usual, large = cost(size // 10), cost(size)
    met = (large.cpu_seconds <= MOST_GROWTH * (usual.cpu_seconds + CLOCK_TICK)
           and large.peak_bytes <= 10 * usual.peak_bytes)
    return Figure(f"{what}, {show(size)}", str(large), f"a tenth: {usual}",
                  "no faster than the input", met)


def of_files(work: Any, _: Inputs) -> Iterator[Figure]:
    def reading(make: Callable[[int], str], *argv: object, code: int = 0) -> Callable[[int], Cost]:
        return lambda size: command_cost(work, [*argv, work.write("in.yaml", make(size))], code)

    def brackets(size: int) -> str:
        return "[" * size

    def too_many_rows(size: int) -> str:
        return str(large_inputs.google_csv(max(size, MB)))

    for what, parser, make, size, code in (
        ("Google Benchmark's JSON", "google-benchmark", large_inputs.google_json, 45 * MB, 0),
        ("pytest-benchmark's JSON", "pytest-benchmark", large_inputs.pytest_json, 45 * MB, 0),
        ("JSON of empty lists", "pytest-benchmark", large_inputs.empty_lists, 45 * MB, 0),
        ("CSV", "google-benchmark", large_inputs.google_csv, MB // 4, 0),
        ("CSV past the limit", "google-benchmark", too_many_rows, 45 * MB, 3),
        ("XML", "clpeak", large_inputs.clpeak_xml, 3 * MB, 0),
    ):
        yield growth(f"`parse` of {what}", size,
                     reading(make, SAMERIG, "parse", "--parser", parser, code=code))
    yield growth("`check` of a suite", MB, reading(large_inputs.suite_yaml, SAMERIG, "check"))
    yield growth("a profile's stacks", 90 * MB,
                 reading(large_inputs.perf_script, LOAD, "stacks", "--count", 1))
    yield growth("`import` of a file of `[`", 45 * MB, reading(brackets, SAMERIG, "import", code=2))
    yield growth("`import` of a dashboard's data", 45 * MB, lambda size: reading(
        large_inputs.dashboard_json, *MeasuredLab(work, f"import{size}").command("import"))(size))


def of_jobs(work: Any, _: Inputs) -> Iterator[Figure]:
    lab = MeasuredLab(work)

    def agent_cost(benchmark: dict[str, object], **files: str) -> Cost:
        """What the job costs a new agent. A second job follows, so that the cost includes removing
        the first one's files."""
        agent = lab.cli.agent()
        before = cpu_seconds(agent.pid)
        lab.cli("run", work.suite(ONCE | benchmark | {"name": "job"}),
                "--candidate", work.build("build", files))
        lab.cli("run", work.suite(ONCE | {"name": "next", "command": "true"}))
        cost = Cost(cpu_seconds(agent.pid) - before, peak_memory(agent.pid))
        agent.stop()
        return cost

    def counted(noun: str) -> Callable[[int], str]:
        return lambda count: f"{count:,} {noun}"

    def explain_cost(jobs: int) -> Cost:
        rows = "".join(f'PERF_RESULT {{"name": "row{i}", "value": 7, "unit": "ms", '
                       '"better": "lower"}\n' for i in range(500))
        suite = work.suite({"name": "job${n}", "matrix": {"n": list(range(max(jobs, 1)))},
                            "command": "cat out", "parser": "perf-result", "launches": 100})
        agent = lab.cli.agent()
        batch = lab.cli.submit(suite, "--candidate", work.build("rows", out=rows))
        lab.wait(int(batch[1:]))
        agent.stop()
        return command_cost(work, lab.command("explain", batch, "job0 row7"))

    yield growth("agent that parses JSON", 45 * MB, lambda size: agent_cost(
        {"command": "cat out", "parser": "google-benchmark"}, out=large_inputs.google_json(size)))
    metric = {"name": "time", "regex": r"time=(\d+)", "better": "lower", "match": "median"}
    yield growth("agent that matches a regex", 25 * MB, lambda size: agent_cost(
        {"command": "cat out", "metrics": [metric]}, out=large_inputs.timed_lines(size)))
    chain = "import os\nfor _ in range({}): os.mkdir('d'); os.chdir('d')"
    yield growth("agent whose job leaves a deep folder", 15_000, lambda depth: agent_cost(
        {"command": ["/usr/bin/python3", "-c", chain.format(depth)]}), counted("levels"))
    yield growth("agent that counts and keeps a setup's files", 100_000, lambda count: agent_cost(
        {"command": "true", "setup": f"seq {count} | xargs touch", "disk": "512MiB"}),
        counted("files"))
    yield growth("`explain` in a batch of 50,000 values a job", 40, explain_cost, counted("jobs"))
