"""samerig profile."""

import subprocess
from xml.etree import ElementTree

import pytest
import browser
from harness import Lab, free_port, reported, until
from sampling import skip_without_perf
from test_gpus import NVIDIA, FakeMachine

# `steady` is the hottest on both sides, and only `planted` changes. It prints its own cost, so
# that the verdict needs no timing.
SOURCE = r"""
#include <stdio.h>
#include <stdlib.h>
#define SPIN(name) __attribute__((noinline)) void name(long n) { \
  for (volatile long i = 0; i < n; i = i + 1) {} }
SPIN(steady)
SPIN(planted)
__attribute__((noinline)) void caller(long n) { planted(n); fflush(stdout); }
int main(int argc, char** argv) {
  steady(12 * atol(argv[1]));
  caller(COST * atol(argv[1]));
  printf("%d\n", 100 * COST);
}
"""


def compiled(work, name, cost):
    folder = work.build(name, {"app.c": SOURCE})
    subprocess.run(["cc", "-O1", f"-DCOST={cost}", "app.c", "-o", "app"], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("size", [40_000, 2_000_000], ids=["short", "long"])
def test_it_names_the_function_that_gained_and_the_first_report_shows_it(work, lab, size):
    lab.agent("m1")
    skip_without_perf(lab)
    lab.agent("m2")
    suite = work.suite(reported("other", "echo 1"), reported("<b>", f"./app {size}"))
    first = lab.json("run", suite, "--base", compiled(work, "old", 1), "--candidate",
                     compiled(work, "new", 10), "--branch", "main", code=1)
    batch, history = first["batch"], lab.json("history", "<b>")
    found = lab.json("profile", batch, "<b>", "--time", "1s")
    top = found["functions"][0]
    assert top["name"] == "planted" and top["candidate"] > 3 * top["base"] and top["stands_out"]
    assert found["machine"] == next(j["machine"] for j in first["jobs"] if j["job"] == "<b>")
    own = lab.json("report", found["batch"])
    assert own["results"] == [] and lab.json("history", "<b>") == history

    again = lab.json("report", batch, code=1)
    assert again["results"] == first["results"]
    assert [profile["functions"] for profile in again["profiles"]] == [found["functions"]]
    html = lab("report", batch, "--format", "html", code=1).stdout
    assert "<title>planted (" in html and "<b> on" not in html
    lab("artifacts", found["batch"], "--output", work.path / "got")
    ElementTree.parse(next((work.path / "got").rglob("difference.svg")))


def test_a_variant_and_a_job_that_must_be_prepared(work, cli):
    skip_without_perf(cli)
    suite = work.suite(reported("a", "rm ready && ./app 400000", prepare="touch ready"))
    batch = cli.json("run", suite, "--base", compiled(work, "old", 1),
                     "--variant", f"same={compiled(work, 'same', 1)}",
                     "--variant", f"slow={compiled(work, 'slow', 10)}", code=1)["batch"]
    text = cli("profile", batch, "--time", "50ms", "--top", "1",
               "--flamegraph", work.path / "f.svg").stdout
    assert "variant slow" in text and "planted" in text
    ElementTree.parse(work.path / "f.svg")
    assert "only same, slow" in cli("profile", batch, "--variant", "x", code=2).stderr


@pytest.mark.parametrize("restart", [False, True])
def test_a_services_functions_count_while_it_serves(work, cli, restart):
    skip_without_perf(cli)
    serve = ("rm -f ask answer; mkfifo ask answer; touch up; "
             "while read size < ask; do ./app $size > answer; done")
    service = {"command": serve, "ready": "rm up", "restart": restart}
    suite = work.suite(reported("a", "echo 1000000 > ask; cat answer", service=service))
    batch = cli.json("run", suite, "--base", compiled(work, "old", 1),
                     "--candidate", compiled(work, "new", 10), code=1)["batch"]
    assert cli.json("profile", batch, "--time", "50ms")["functions"][0]["name"] == "planted"


@pytest.mark.parametrize("perf, remedy", [
    (None, "apt install linux-perf"),
    ("#!/bin/sh\necho 'No permission to enable cpu-clock event.' >&2; exit 255\n",
     "kernel.perf_event_paranoid=2")])
def test_without_perf_it_says_what_to_do_and_keeps_the_traces(work, cli, perf, remedy):
    tools = work.build("tools", {"perf": perf} if perf else {})
    tracer = work.write("tracer", '#!/bin/sh\n"$@" > "$SAMERIG_ARTIFACTS/trace"\n')
    suite = work.suite(reported("a", ["/bin/cat", "value"], env={"PATH": str(tools)}))
    batch = cli.json("run", suite, *work.sides(100, 130), "--profile", tracer, code=1)["batch"]
    message = cli("profile", batch, "a", code=3).stderr
    assert remedy in message and "`samerig artifacts b2` has the traces" in message
    cli("artifacts", "b2", "--output", work.path / "got")
    assert {path.parent.name: path.read_text() for path in (work.path / "got").rglob("trace")} == {
        "base": "100", "candidate": "130"}


def test_it_keeps_to_the_gpu_that_measured_while_its_machine_is_in_service(work, lab):
    FakeMachine(work, "m1", 1, 2).join(lab)
    tracer = work.write("tracer", '#!/bin/sh\n"$@"; touch "$SAMERIG_ARTIFACTS/trace"\n')
    suite = work.suite(reported("a"), reported("b"))
    first = lab.json("run", suite, *work.sides(100, 130), *NVIDIA, "--profile", tracer, code=1)

    def place(name):
        lab("profile", first["batch"], name, "--time", "1ms", code=(0, 3))
        job = lab.json("report", lab.json("batches")["batches"][0]["batch"], code=None)["jobs"][0]
        assert job["artifacts"]
        return job["machine"], job["devices"]

    for job in first["jobs"]:
        assert place(job["job"]) == ("m1", job["devices"])
    FakeMachine(work, "m2", 3).join(lab)
    lab("drain", "m1")
    assert place("a")[0] == "m2"


def test_mistakes_queue_nothing(work, cli):
    suite = work.suite(reported("gemm"))
    batch = cli.json("run", suite, "--candidate", work.build("b", value=1))["batch"]
    assert 'did you mean "gemm"' in cli("profile", batch, "gemn", code=2).stderr
    assert "--profile flamegraph" in cli("profile", batch, "gemm", code=2).stderr
    assert "no batch b9" in cli("profile", "b9", "gemm", code=2).stderr
    assert len(cli.json("batches")["batches"]) == 1


def test_the_dashboard_shows_the_functions_the_graph_and_what_to_run(work):
    if not browser.installed():
        pytest.skip("chromium and its driver are absent")
    port = free_port()
    lab = Lab(work, "--http", f"127.0.0.1:{port}", "--http-open")
    lab.agent()
    skip_without_perf(lab)
    batch = lab.json("run", work.suite(reported("a b&c", "./app 40000")), "--base",
                     compiled(work, "old", 1), "--candidate", compiled(work, "new", 10), code=1)
    lab("profile", batch["batch"], "--time", "50ms")
    page = browser.Browser(work.path)
    try:
        page.open(f"http://127.0.0.1:{port}/#/batches/{batch['batch']}")
        page.see("pre", batch["results"][0]["next"]["reproduce"])
        page.open(batch["results"][0]["next"]["link"])
        page.see("h1", "a b&c")
        page.see("figure td", "planted")
        until(lambda: page.run("return document.querySelector('figure img').naturalWidth"))
        assert page.errors() == []
    finally:
        page.driver.quit()
