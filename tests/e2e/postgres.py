"""A PostgreSQL server of a test's own, on a socket in its workspace."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import until


class Postgres:
    def __init__(self, work):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        if not found:
            pytest.skip("PostgreSQL is not installed")
        self._programs, self._folder = found[-1].parent, work.build("postgres")
        # The server refuses to run as root.
        user = {"user": "nobody"} if os.geteuid() == 0 else {}
        if user:
            shutil.chown(self._folder, **user)
        data = self._folder / "data"
        subprocess.run([found[-1], "--no-sync", "-U", "lab", "-A", "trust", "-E", "UTF8", data],
                       cwd=self._folder, check=True, capture_output=True, **user)
        self.url = f"postgresql://lab@/postgres?host={self._folder}"
        self._server = work.start(self._programs / "postgres", "-D", data, "-k", self._folder,
                                  "-h", "", **user)
        self._wait_ready()

    def _wait_ready(self):
        ready = [self._programs / "pg_isready", "-q", "-d", self.url]
        until(lambda: subprocess.run(ready).returncode == 0, "PostgreSQL")

    def crash(self):
        self._server.signal(signal.SIGQUIT)
        self._server.wait()

    def start(self):
        self._server.start()
        self._wait_ready()
