"""Profiles and artifacts come back from the machine that made them."""

from xml.etree import ElementTree

import pytest
from harness import reported


def fetch(lab, work, report):
    """The batch's artifacts, by side and name."""
    lab("artifacts", report["batch"], "--output", work.path / "got")
    return {f"{path.parent.name}/{path.name}": path.read_text()
            for path in (work.path / "got").rglob("*") if path.is_file()}


def test_a_wrappers_files_and_the_suites_come_back(lab, work):
    lab.agent()
    tracer = work.write("tracer", '#!/bin/sh\n"$@" > "$SAMERIG_ARTIFACTS/trace"\n')
    suite = work.suite(reported("gemm", "tee run.log < value; ln -sf /etc/passwd out.log",
                                artifacts=["*.log"]))
    report = lab.json("run", suite, *work.sides(100, 101), "--profile", tracer)
    assert fetch(lab, work, report) == {
        "base/trace": "100", "candidate/trace": "101",
        "base/run.log": "100", "candidate/run.log": "101"}


def test_a_flamegraph_shows_where_the_time_went(cli, work):
    trial = "perf record -g --all-user --user-callchains --no-buildid true"
    if cli("run", "--", trial, code=(0, 3)).returncode != 0:
        pytest.skip("perf is absent, or a job may not sample here")
    suite = work.suite({"name": "zip", "command": "seq 1000000 | gzip -9 > /dev/null",
                        "warmup": 0, "launches": 1})
    files = fetch(cli, work, cli.json("run", suite, "--profile", "flamegraph"))
    stacks = [line.rsplit(" ", 1) for line in files["candidate/stacks.folded"].splitlines()]
    assert max(stacks, key=lambda stack: int(stack[1]))[0].startswith("gzip;")
    picture = ElementTree.fromstring(files["candidate/flamegraph.svg"])
    assert any(title.text.startswith("gzip (") for title in picture.findall(".//{*}title"))
