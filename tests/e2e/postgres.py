"""A PostgreSQL server of a test's own, on a socket in its workspace."""

import os
import re
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from harness import until


class Postgres:
    def __init__(self, work):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        if not found:
            pytest.skip("PostgreSQL is not installed")
        self._programs, self._folder = found[-1].parent, work.build("postgres")
        # The server refuses to run as root. Popen's `user` would fork, which on Debian 13 hangs
        # once gRPC has been used.
        prefix = ["setpriv", "--reuid=nobody"] if os.geteuid() == 0 else []
        if prefix:
            shutil.chown(self._folder, "nobody")
        data = self._folder / "data"
        initdb = [found[-1], "--no-sync", "-U", "lab", "-A", "trust", "-E", "UTF8", data]
        subprocess.run([*prefix, *initdb], cwd=self._folder, check=True, capture_output=True)
        self.url = f"postgresql://lab@/postgres?host={self._folder}"
        self._server = work.start(self._programs / "postgres", "-D", data, "-k", self._folder,
                                  "-h", "", prefix=prefix)
        self._wait_ready()

    def _wait_ready(self):
        ready = [self._programs / "pg_isready", "-q", "-d", self.url]
        until(lambda: subprocess.run(ready).returncode == 0, "PostgreSQL")

    def load(self, file):
        """Copies the lab in a SQLite file into this server, at that file's schema version."""
        def literal(cell):
            if isinstance(cell, bytes):
                return f"'\\x{cell.hex()}'"
            return "'" + str(cell).replace("'", "''") + "'"

        types = {" INTEGER": " BIGINT", " REAL": " DOUBLE PRECISION", " BLOB": " BYTEA",
                 " WITHOUT ROWID": ""}
        script = []
        with closing(sqlite3.connect(file)) as source:
            for kind, name, statement in source.execute(
                    "SELECT type, name, sql FROM sqlite_master WHERE sql <> '' ORDER BY type DESC"):
                script.append(re.sub("|".join(types), lambda word: types[word[0]], statement))
                if kind != "table":
                    continue
                rows = source.execute(f"SELECT * FROM {name}")
                columns = ", ".join(column[0] for column in rows.description)
                script += [f"INSERT INTO {name} ({columns}) VALUES ({', '.join(map(literal, row))})"
                           for row in rows]
        subprocess.run([self._programs / "psql", "-q", "-v", "ON_ERROR_STOP=1", self.url],
                       input=";\n".join(script), encoding="utf-8", check=True)

    def crash(self):
        self._server.signal(signal.SIGQUIT)
        self._server.wait()

    def start(self):
        self._server.start()
        self._wait_ready()
