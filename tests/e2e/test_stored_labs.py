"""What a release stored opens whole in this one, and what a later one stores is left alone."""

import json
import subprocess

import pytest

from harness import Lab, verdicts
from postgres import Postgres
from stored_lab import FOLDER, UNFINISHED, answers, schema_version, sql

VERSIONS = sorted(path.stem for path in FOLDER.glob("v*.json"))


def unpack(work, version):
    data = work.build("lab")
    subprocess.run(["tar", "--no-same-owner", "-xzf", FOLDER / f"{version}.tar.gz", "-C", data],
                   check=True)
    return data


def known_part(now, then):
    """`now` without the fields that were added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: known_part(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(known_part, now, then))
    return now


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
@pytest.mark.parametrize("version", VERSIONS)
def test_a_stored_lab_answers_as_it_did_and_finishes_its_work(work, version, database):
    data = unpack(work, version)
    flags = ["--store", Postgres(work).url] if database == "postgresql" else []
    if flags:
        move = work.start("samerig-coordinator", "--data", data, *flags, "--move-from-sqlite")
        assert move.wait() == 0, move.stderr
    secret = (data / "admin.token").read_text().split(".")[4]
    lab = Lab(work, *flags, "--gc-interval", "0", address="unix:lab.sock")
    assert secret in lab.token_file.read_text()

    then = json.loads((FOLDER / f"{version}.json").read_text())
    for query, now in answers(lab, then).items():
        assert known_part(now, then[query]) == then[query], query
    lab("artifacts", "b3", "-o", "kept")
    assert [path.read_text() for path in work.path.glob("kept/**/trace.txt")] == ["μs\n"]

    lab.agent(token_file=lab.token("more", "agent"))
    assert verdicts(lab.json("wait", UNFINISHED)) == {"gemm": "improved"}
    assert lab.submit("--", "true") == "b6"


def test_the_present_schema_has_a_stored_lab(lab):
    lab.coordinator.stop()
    assert f"v{schema_version(lab.data)}" in VERSIONS, "run tests/e2e/stored_lab.py"


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_newer_store_is_refused_untouched(work, journal):
    def files():
        return {path: path.read_bytes() for path in data.rglob("*") if path.is_file()}

    data = unpack(work, "v1")
    sql(data, f"PRAGMA journal_mode = {journal}")
    sql(data, "UPDATE lab SET version = 999")
    before = files()
    coordinator = work.start("samerig-coordinator", "--data", data, "--listen", "127.0.0.1:0")
    assert coordinator.wait() == 1
    assert "schema version 999" in coordinator.stderr and "newer Samerig" in coordinator.stderr
    assert files() == before
