"""Real benchmark tools, through an agent. Their timings are never judged."""

import shutil
import subprocess
from pathlib import Path

import pytest

from harness import gating

MICRO = """
#include <benchmark/benchmark.h>
#include <cstring>
#include <vector>

void Fill(benchmark::State& state) {
  std::vector<char> bytes(state.range(0));
  for (auto _ : state) benchmark::DoNotOptimize(std::memset(bytes.data(), 1, bytes.size()));
  state.counters["pages"] = 1;
}
BENCHMARK(Fill)->Arg(4096)->Iterations(1000)->Repetitions(3);

void NoDevice(benchmark::State& state) { state.SkipWithError("no device"); }
BENCHMARK(NoDevice);
BENCHMARK_MAIN();
"""


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def measure(lab, work, *benchmarks, flags=(), code=0):
    lab.agent()
    suite = work.suite(*benchmarks, warmup=0, launches=1)
    return lab.json("run", suite, *flags, code=code)


@needs("g++")
@pytest.mark.skipif(not Path("/usr/include/benchmark").exists(), reason="no libbenchmark-dev")
def test_google_benchmark_in_each_format(lab, work):
    build = work.build("build")
    source = work.write("micro.cc", MICRO)
    subprocess.run(["g++", source, "-lbenchmark", "-pthread", "-o", work.path / build / "micro"],
                   check=True)
    formats = ["json", "csv", "console"]
    report = measure(lab, work, {
        "name": "${format}", "matrix": {"format": formats}, "parser": "google-benchmark",
        "command": ["./micro", "--benchmark_format=${format}"],
    }, flags=("--candidate", build), code=3)
    assert set(gating(report)) == {f"{f} Fill/4096/iterations:1000/repeats:3" for f in formats}
    assert {r["metric"] for r in report["results"] if r["gates"]} == {"real_time"}
    assert "pages" in {r["metric"] for r in report["results"]}
    assert {f["benchmark"] for f in report["failures"]} == {f"{f} NoDevice" for f in formats}


@needs("hyperfine")
def test_hyperfine_from_its_export_and_its_console(lab, work):
    command = "hyperfine -N --runs 2 --export-json times.json 'sleep 0.01'"
    report = measure(
        lab, work,
        {"name": "export", "command": command, "parser": "hyperfine", "output": "times.json"},
        {"name": "console", "command": command, "parser": "hyperfine",
         "metrics": [{"name": "time", "unit": "s"}]})
    assert set(gating(report)) == {"export sleep 0.01", "console sleep 0.01"}
    assert all(result["candidate"]["median"] >= 0.01 for result in gating(report).values())


@needs("clpeak")
@pytest.mark.skipif(not list(Path("/etc/OpenCL/vendors").glob("*pocl*")), reason="no PoCL")
def test_clpeak_and_its_failure_with_exit_0(lab, work):
    command = "clpeak --platform 0 --device 0 --kernel-latency"
    [pocl, *_] = Path("/etc/OpenCL/vendors").glob("*pocl*")
    report = measure(
        lab, work,
        {"name": "pocl", "command": command, "parser": "clpeak",
         "env": {"OCL_ICD_VENDORS": str(pocl)}},
        {"name": "no driver", "command": command, "parser": "clpeak",
         "env": {"OCL_ICD_VENDORS": "${build}"}},
        code=3)
    assert gating(report)["pocl kernel_launch_latency"]["unit"] == "us"
    assert [(f["benchmark"], f["kind"]) for f in report["failures"]] == [("no driver", "output")]
