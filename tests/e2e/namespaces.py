"""Network and mount namespaces that last as long as a test's workspace."""

import shutil
import subprocess

import pytest


class Namespace:
    """`kind` is `--net` or `--mount`. Skips the test where that is not allowed."""

    def __init__(self, work, kind):
        if subprocess.run(["unshare", kind, "true"], capture_output=True).returncode != 0:
            pytest.skip(f"`unshare {kind}` needs root")
        holder = work.start(shutil.which("unshare"), kind, "sh", "-c", "echo made; exec sleep inf")
        holder.wait_for("made")
        self.pid = holder.pid
        # Put before a command to run it inside.
        self.prefix = ["nsenter", "--target", str(self.pid), kind]

    def sh(self, script):
        subprocess.run([*self.prefix, "sh", "-ec", script], check=True)
