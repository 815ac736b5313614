"""Starts, watches and stops the real programs of $SAMERIG_BUILD (default ./build)."""

import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SAMERIG_BUILD", ROOT / "build")).resolve()
# Other projects' outputs and noise, which are not in the repository.
RECORDINGS = Path(os.environ.get("SAMERIG_RECORDINGS", ROOT.parent / "shared"))
# Only a broken test waits this long, so it can suit a loaded machine under a sanitizer.
DEADLINE = 180
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|WARNING: ThreadSanitizer|: runtime error: ")


def until(condition, what="the condition", seconds=DEADLINE):
    """Polls until `condition()` is true, and returns it."""
    start = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - start
        assert waited < seconds, f"gave up waiting for {what}"
        time.sleep(min(0.02 + waited / 5, 1))
    return value


def free_port():
    """An unused port. It lies below the range for jobs and the kernel's ephemeral range, so that
    neither takes it before the test binds it."""
    while True:
        port = 10000 + int.from_bytes(os.urandom(4), "big") % 10000
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port


def strict_json(text):
    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def processes_with(text):
    """The pids whose command line holds `text`."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if str(text).encode() in path.read_bytes().replace(b"\0", b" "):
                found.append(int(path.parent.name))
        except OSError:
            pass
    return found


def reported(name, command="cat value", **keys):
    """A benchmark whose `time` is the number that it prints, so that load cannot change it."""
    metric = {"name": "time", "regex": r"(?m)^(\S+)$", "unit": "ms", "better": "lower"}
    return {"name": name, "command": command, "metrics": [metric], **keys}


def appears(path):
    """A shell condition with which a job checks whether the test has written `path` yet.

    It lists the folder, since a job's overlay on /tmp is slow to find a new file by its name.
    """
    return f"ls {path.parent} | grep -qx {path.name}"


def gating(report):
    """A report's gating results, by label."""
    return {result["benchmark"]: result for result in report["results"] if result["gates"]}


def verdicts(report):
    return {label: result["verdict"] for label, result in gating(report).items()}


class Process:
    """A program in the background. Its output goes to files, and adds up over restarts."""

    def __init__(self, work, name, argv, env, **popen):
        self.name, self.argv = name, [str(word) for word in argv]
        self._options = {"env": env, "cwd": work.path, "stdin": subprocess.DEVNULL, **popen}
        stem = work.path / "logs" / f"{len(work.processes)}-{name}"
        self._out, self._err = Path(f"{stem}.out"), Path(f"{stem}.err")
        # The output may hold a token. If others could read the file, every agent that runs as root
        # would have to hide it from its jobs.
        self._out.touch(0o600)
        self.start()
        work.processes.append(self)

    def start(self):
        with self._out.open("ab") as out, self._err.open("ab") as err:
            options = {"stdout": out, "stderr": err, "start_new_session": True, **self._options}
            self.popen = subprocess.Popen(self.argv, **options)
        self.pid = self.popen.pid

    @property
    def stdout(self):
        return self._out.read_text(errors="replace")

    @property
    def stderr(self):
        return self._err.read_text(errors="replace")

    def running(self):
        return self.popen.poll() is None

    def signal(self, number):
        self.popen.send_signal(number)

    def wait(self, seconds=DEADLINE):
        """Returns the exit code."""
        return self.popen.wait(seconds)

    def wait_for(self, text):
        """Waits until `text` is in its output."""
        def seen():
            running = self.running()
            found = text in self.stdout or text in self.stderr
            assert found or running, f"{self.name} ended without {text!r}:\n{self.stderr}"
            return found

        until(seen, f"{text!r} from {self.name}")

    def kill(self):
        self.popen.kill()
        self.wait()

    def stop(self):
        """Sends SIGTERM, and returns the exit code."""
        self.signal(signal.SIGTERM)
        self.signal(signal.SIGCONT)
        try:
            return self.wait(30)
        finally:
            self.kill()

    def restart(self):
        """kill -9, then the same command line."""
        self.kill()
        self.start()


class Workspace:
    """A folder that a job's user can read, unlike pytest's own."""

    def __init__(self):
        self.path = Path(tempfile.mkdtemp(prefix="samerig-e2e-")).resolve()
        self.path.chmod(0o755)
        (self.path / "logs").mkdir()
        self.home = self.path / "home"
        self.processes = []
        self.env = {
            key: value for key, value in os.environ.items()
            if key not in ("CI", "NO_COLOR", "SAMERIG_TOKEN")
        } | {"SAMERIG_HOME": str(self.home)}

    def write(self, name, content):
        """Writes a file and returns its path. One that starts with #! is executable."""
        data = content if isinstance(content, bytes) else str(content).encode()
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        path.chmod(0o755 if data.startswith(b"#!") else 0o644)
        return path

    def build(self, name, files=None, **more):
        """A folder of files: `build("old", {"bin/app": "#!/bin/sh..."}, value=100)`."""
        (self.path / name).mkdir(exist_ok=True)
        for file, content in {**(files or {}), **more}.items():
            self.write(f"{name}/{file}", content)
        return self.path / name

    def sides(self, base, candidate):
        """Writes two builds, and returns `--base` and `--candidate` for them. Each is given as a
        dict of files, or as the content of its one file, `value`."""
        flags = []
        for name, side in (("base", base), ("candidate", candidate)):
            files = side if isinstance(side, dict) else {"value": side}
            flags += [f"--{name}", self.build(name, files)]
        return flags

    def suite(self, *benchmarks, name="suite", **keys):
        """Writes a suite of these benchmarks and top-level keys, and returns its path."""
        suite = {"name": name, **keys, "benchmarks": list(benchmarks)}
        return self.write(f"{name}.yaml", json.dumps(suite, indent=1, ensure_ascii=False))

    def start(self, program, *args, env=None, prefix=(), **popen):
        """Starts a program of build/bin, or any other by its absolute path. A value of None in
        `env` unsets that variable."""
        merged = {k: str(v) for k, v in {**self.env, **(env or {})}.items() if v is not None}
        argv = [*prefix, BUILD / "bin" / program, *args]
        return Process(self, Path(program).name, argv, merged, **popen)

    def logs(self):
        """(name, text) for the log of each daemon, and of any process with a sanitizer's report."""
        logs = [(log.name, log.read_text(errors="replace")) for log in self.home.glob("*.log")]
        return logs + [
            (" ".join(process.argv), process.stderr) for process in self.processes
            if process.name != "samerig" or SANITIZER_REPORT.search(process.stderr)
        ]

    def close(self):
        stuck = []
        for process in reversed(self.processes):
            try:
                process.stop()
            except subprocess.TimeoutExpired:
                stuck.append(process.name)
        reports = [text for _, text in self.logs() if SANITIZER_REPORT.search(text)]
        self.processes = []
        subprocess.run(["chmod", "-R", "u+rwX", self.path], stderr=subprocess.DEVNULL)
        subprocess.run(["rm", "-rf", "--one-file-system", self.path])
        assert not reports, reports[0]
        assert not stuck, "these ignored SIGTERM"


class Cli:
    """`samerig`, with one token or none."""

    def __init__(self, work, token_file=None):
        self.work, self.token_file = work, token_file

    def start(self, *args, **options):
        """Starts `samerig` in the background. The options are those of Workspace.start."""
        token = ["--token-file", self.token_file] if self.token_file else []
        return self.work.start("samerig", *token, *args, **options)

    def __call__(self, *args, code=0, **options):
        """Runs `samerig` to its end, and expects `code`: a number, a tuple, or None for any."""
        process = self.start(*args, **options)
        process.returncode = process.wait()
        wanted = (code,) if isinstance(code, int) else code
        if wanted is not None and process.returncode not in wanted:
            raise AssertionError(f"{' '.join(process.argv)} exited {process.returncode}, not "
                                 f"{code}:\n{process.stderr}\n{process.stdout[:6000]}")
        return process

    def json(self, *args, **options):
        return strict_json(self("--json", *args, **options).stdout)

    def submit(self, *args):
        """Returns the batch's id."""
        return self("submit", *args).stdout.strip()

    def wait_running(self, batch, jobs=1):
        """Waits until that many of its jobs run, and returns its status."""
        def status():
            now = self.json("status", batch)
            return now["counts"]["running"] >= jobs and now

        return until(status, f"{batch} to run")


class Lab(Cli):
    """A coordinator on loopback. Calling it runs `samerig` as its admin."""

    def __init__(self, work, *flags, name="lab", address=None, **options):
        self.data = work.path / name
        super().__init__(work, self.data / "admin.token")
        self.address = address or f"127.0.0.1:{free_port()}"
        self.coordinator = work.start(
            "samerig-coordinator", "--data", self.data, "--listen", self.address, *flags, **options)
        self.agents = {}
        self._join_token = None
        self.wait_ready()

    def wait_ready(self):
        def ready():
            assert self.coordinator.running(), self.coordinator.stderr
            return self.token_file.exists() and self("machines", code=None).returncode == 0

        until(ready, "the coordinator")

    def restart(self):
        """kill -9 of the coordinator, then the same again on the same port."""
        self.coordinator.restart()
        self.wait_ready()

    def token(self, name, role, *flags):
        """Makes a token, and returns the path of a file that holds it."""
        line = self("token", "create", name, "--role", role, *flags).stdout
        path = self.work.write(f"{self.data.name}-{name}.token", line)
        path.chmod(0o600)
        return path

    def user(self, name, role, *flags):
        """`samerig` with a new token."""
        return Cli(self.work, self.token(name, role, *flags))

    def machine(self, name):
        """The machine's entry in `machines --json`, or {} if there is none."""
        return next((m for m in self.json("machines")["machines"] if m["name"] == name), {})

    def agent(self, name=None, *flags, wait=True, token_file=None, **options):
        """Starts an agent (m1, m2... by default), and waits until it has joined."""
        name = name or f"m{len(self.agents) + 1}"
        if not token_file:
            token_file = self._join_token = self._join_token or self.token("join", "agent")
        agent = self.agents[name] = self.work.start(
            "samerig-agent", "--data", self.work.path / f"{self.data.name}-{name}",
            "--token-file", token_file, "--name", name, *flags, **options)

        def joined():
            assert agent.running(), agent.stderr
            return self.machine(name).get("state", "offline") != "offline"

        if wait:
            until(joined, f"{name} to join")
        return agent
