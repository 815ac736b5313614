"""Stores a small lab that fills every table, with the answers that it gave.

    /usr/bin/python3 tests/e2e/stored_lab.py

writes tests/data/stored_labs/vN.tar.gz and vN.json, for the schema version N of $SAMERIG_BUILD.
"""

import json
import sqlite3
import subprocess
from contextlib import closing

from harness import ROOT, Lab, Workspace, reported

FOLDER = ROOT / "tests/data/stored_labs"
QUERIES = [
    "report b1", "report b2", "report b3", "status b2", "explain b2 gemm", "logs b3",
    "artifacts b3 --list", "history gemm", "builds list", "alias", "token list", "audit",
    "machines", "regressions --all",
]
# This batch's one job waits for a drained machine, and compares two builds that only the store has.
UNFINISHED = "b5"
EMPTY = ("settings", "batches_to_upgrade")


def sql(data, statement):
    with closing(sqlite3.connect(data / "lab.db", isolation_level=None)) as database:
        return database.execute(statement).fetchall()


def schema_version(data):
    return sql(data, "SELECT version FROM lab")[0][0]


def answers(lab, queries):
    return {query: lab.json(*query.split(), code=None) for query in queries}


def fill(lab, work):
    agent = lab.agent("rig", "--label", "rack=3")
    ci = lab.user("ci", "submitter")
    lab.token("gone", "viewer")
    lab("token", "revoke", "gone")
    for name, value in (("old", 100), ("new", 120), ("later", 80)):
        work.build(name, value=value)
    work.suite(reported("gemm"))
    work.suite({"name": "trace", "command": "echo μs | tee trace.txt", "artifacts": ["*.txt"]},
               {"name": "broken", "command": "exit 7"}, name="other", launches=1)
    work.write("night.json", json.dumps({
        "name": "Nightly", "hostname": "rig", "git_hash": "abcd001", "date": "2025-07-01T02:00:00Z",
        "results": [{"label": "sgemm", "value": 99, "unit": "ms", "lower_is_better": True}]}))

    ci("run", "suite.yaml", "--candidate", "old", "--branch", "main", "--commit", "abcd002")
    ci("run", "suite.yaml", "--base", "old", "--candidate", "new", "--branch", "main",
       "--commit", "abcd003", "--key", "nightly", code=1)
    ci("run", "other.yaml", code=3)
    lab("calibrate", "suite.yaml", "--candidate", "old")
    lab("import", "night.json")
    lab("alias", "sgemm", "gemm")
    lab("builds", "save", "v1.0", "old", "--pin")
    lab("label", "rig", "room=cold")
    lab("drain", "rig", "--reason", "new driver")
    assert ci.submit("suite.yaml", "--base", "@v1.0", "--candidate", "later") == UNFINISHED
    agent.stop()
    lab.restart()


def store(work):
    hook = {"url": "http://127.0.0.1:9/", "events": "quarantine"}
    lab = Lab(work, "--config", work.write("lab.yaml", json.dumps({"webhooks": [hook]})),
              address="unix:lab.sock")
    fill(lab, work)
    given = answers(lab, QUERIES)
    lab.coordinator.stop()
    data = lab.data
    # No private key belongs in the repository. A coordinator makes a new authority.
    sql(data, "DELETE FROM settings WHERE name = 'authority'")
    sql(data, "VACUUM")
    for (table,) in sql(data, "SELECT name FROM sqlite_master WHERE type = 'table'"):
        assert table in EMPTY or sql(data, f"SELECT * FROM {table}"), f"nothing fills {table}"

    stem = FOLDER / f"v{schema_version(data)}"
    FOLDER.mkdir(exist_ok=True)
    subprocess.run(["tar", "--sort=name", "--numeric-owner", "-czf", f"{stem}.tar.gz", "-C", data,
                    "lab.db", "admin.token", "blobs"], check=True)
    lines = [f"{json.dumps(query)}: {json.dumps(answer)}" for query, answer in given.items()]
    stem.with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print(f"wrote {stem}.tar.gz and .json")


if __name__ == "__main__":
    workspace = Workspace()
    try:
        store(workspace)
    finally:
        workspace.close()
