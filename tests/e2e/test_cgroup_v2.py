"""Isolation on a real kernel with cgroup v2.

The guest's root is BusyBox and this build. deploy/release-checks.sh names one with systemd and an
installed Samerig in SAMERIG_SYSTEMD_ROOT, and then the shipped unit starts the agent.
"""

import os
from pathlib import Path

import pytest
from guest import HOST, USER, Guest, small_root, what_is_missing
from harness import Lab, Workspace, gating, reported, until

SYSTEMD_ROOT = os.environ.get("SAMERIG_SYSTEMD_ROOT")
ONCE = {"launches": 1, "warmup": 0}
# Emulation on a loaded host is slow, which must not look like a hung driver or a lost machine.
SETTINGS = {"job-processes": 24, "min-free-disk": 0, "probe-deadline": "3m"}
UNIT = "/sys/fs/cgroup/system.slice/samerig-agent.service"

pytestmark = pytest.mark.skipif(bool(what_is_missing()), reason=str(what_is_missing()))


class GuestLab:
    """A lab on the host, and its agents in the guest."""

    def __init__(self, work):
        self.work, self.lab = work, Lab(work)
        self.guest = Guest(work, Path(SYSTEMD_ROOT) if SYSTEMD_ROOT else small_root(work))
        self.sh = self.guest.sh
        self.token = self.lab.token("guest", "agent").read_text().strip()

    def configure(self, name, folder, data):
        server = self.lab.address.replace("127.0.0.1", HOST)
        settings = {"name": name, "data": data, "server": server, "label": f"[agent={name}]",
                    "token-file": f"{folder}/agent.token", **SETTINGS}
        lines = "".join(f"{key}: {value}\n" for key, value in settings.items())
        self.sh(f"mkdir -p {folder}; printf '{lines}' > {folder}/agent.yaml\n"
                f"umask 077; echo '{self.token}' > {folder}/agent.token")

    def start_as_root(self):
        self.configure("root", "/etc/samerig", "/var/lib/samerig-agent")
        self.sh("systemctl start samerig-agent" if SYSTEMD_ROOT else f"""
            mkdir -p {UNIT}; echo +cpuset +memory +pids > {UNIT}/../cgroup.subtree_control
            sh -c 'echo 0 > {UNIT}/cgroup.procs
                   exec samerig-agent --config /etc/samerig/agent.yaml' >> /root.log 2>&1 &""")
        self.wait_for("root")

    def start_as_user(self, name, delegated):
        home = f"/home/{USER}/{name}"
        self.configure(name, home, f"{home}/data")
        self.sh(f"chown -R {USER} {home}")
        start = f"samerig-agent --config {home}/agent.yaml"
        if delegated and SYSTEMD_ROOT:
            self.sh(f"loginctl enable-linger {USER}; systemctl start user@1000")
            start = ("env XDG_RUNTIME_DIR=/run/user/1000 "
                     f"systemd-run --user --scope -p Delegate=yes {start}")
        elif delegated:
            self.sh(f"mkdir /sys/fs/cgroup/{name}; chown -R {USER} /sys/fs/cgroup/{name}")
        join = f"echo 0 > /sys/fs/cgroup/{name}/cgroup.procs" if delegated else ":"
        self.sh(f"({':' if SYSTEMD_ROOT else join}; exec su {USER} -c \"exec {start}\") "
                f"> /{name}.log 2>&1 &")
        self.wait_for(name)

    def wait_for(self, name):
        until(lambda: self.lab.machine(name).get("state") == "idle", f"{name} to join")

    def fingerprint(self, name):
        return self.lab.machine(name)["fingerprint"]

    def run(self, benchmark, *flags, on="root", code=0):
        return self.lab.json("run", self.work.suite(benchmark), "--on", f"agent={on}", *flags,
                             code=code)

    def value(self, command, on="root", **keys):
        report = self.run(reported("it", command, **ONCE, **keys), on=on)
        return gating(report)["it"]["candidate"]["values"][0]

    def failure(self, command, on="root", **keys):
        [failure] = self.run({"name": "it", "command": command, **ONCE, **keys}, on=on,
                             code=3)["failures"]
        return failure

    def sleepers(self):
        return int(self.sh("cat /proc/[0-9]*/stat 2> /dev/null | grep -c '(sleep)' || true"))


@pytest.fixture(scope="module")
def rig():
    work = Workspace()
    try:
        rig = GuestLab(work)
        rig.start_as_root()
        yield rig
        print(rig.sh("journalctl -u samerig-agent 2> /dev/null || true; tail -n 40 /*.log || true"))
    finally:
        work.close()


HOG = "dd if=/dev/zero of=/dev/null bs=64M count=1; true"


def test_root_reaches_full_isolation(rig):
    assert rig.sh("stat -f -c %t /sys/fs/cgroup") == "63677270"
    fingerprint = rig.fingerprint("root")
    assert (fingerprint["isolation"], fingerprint.get("isolation_gaps", [])) == ("full", [])
    assert rig.value(f"test $(id -u) != 0 && grep -c '^0::{UNIT[14:]}/samerig-' /proc/self/cgroup")


def test_the_kernel_holds_a_job_to_its_memory_and_the_next_job_is_fine(rig):
    assert rig.failure(HOG, memory="24MiB")["kind"] == "memory"
    assert rig.sh(f"grep '^oom_kill ' {UNIT}/memory.events") != "oom_kill 0"
    assert rig.value(f"({HOG}) 2> /dev/null; echo 1") == 1


def test_a_job_cannot_start_more_processes_than_allowed(rig):
    failure = rig.failure("sleep 900 & " * 40)
    assert "--job-processes" in failure["detail"]
    assert rig.sleepers() == 0


@pytest.mark.parametrize("cores", [1, 2])
def test_a_job_cannot_leave_its_cores(rig, cores):
    assert rig.value("taskset 3 nproc", cores=cores) == cores


def test_peak_memory_is_that_of_all_its_processes(rig):
    # Each dd holds its block until the other has one too.
    hold = ("hold() { dd if=/dev/zero bs=24M count=1 | { head -c 1; touch $1; until test -e $2; "
            "do sleep 0.1; done; sleep 2; cat; } > /dev/null; }; hold a b & hold b a; wait")
    report = rig.run({"name": "two", "command": hold, **ONCE})
    [result] = [result for result in report["results"] if result["metric"] == "peak_memory"]
    assert 48 << 20 <= result["candidate"]["values"][0] < 72 << 20


def test_the_idle_sides_service_is_frozen(rig):
    # It prints two digits: how many services there are, and how many of them are stopped.
    count = ("stats=$(cat /proc/[0-9]*/stat 2> /dev/null || true); "
             "count() { echo \"$stats\" | grep -c \"(sleep) $1\" || true; }; "
             "echo $(count)$(count T)")
    service = {"command": ["sleep", "900"], "ready": "true"}
    report = rig.run(reported("it", count, service=service, max_blocks=1),
                     *rig.work.sides(1, 1), code=(0, 4))
    result = gating(report)["it"]
    assert set(result["base"]["values"] + result["candidate"]["values"]) == {21}
    assert rig.sleepers() == 0


@pytest.mark.parametrize("ending", ["cancel", "kill"])
def test_no_process_or_cgroup_outlives_its_job(rig, ending):
    batch = rig.lab.submit(rig.work.suite(
        {"name": "hang", "command": "(setsid sleep 900 &); /bin/sleep 900"}), "--on", "agent=root")
    until(lambda: rig.sleepers() == 2, "the job to start")
    if ending == "cancel":
        rig.lab("cancel", batch)
    else:
        [job] = rig.sh(f"grep -l 'populated 1' {UNIT}/samerig-*/cgroup.events").split()
        rig.sh("kill -KILL $(pidof samerig-agent)")
        until(lambda: not rig.sh(f"ls {job} 2> /dev/null || true"), "its cgroup to go")
        rig.lab("cancel", batch)
    until(lambda: rig.sleepers() == 0, "the job's processes to end")


def test_a_plain_user_gets_limits_in_a_delegated_cgroup(rig):
    rig.start_as_user("delegated", delegated=True)
    assert rig.fingerprint("delegated")["isolation"] == "namespaces"
    kills = "grep '^oom_kill ' /proc/vmstat"
    before = rig.sh(kills)
    assert rig.failure(HOG, on="delegated", memory="24MiB")["kind"] == "memory"
    assert rig.sh(kills) != before


def test_a_plain_user_with_no_cgroup_is_told_so(rig):
    rig.start_as_user("plain", delegated=False)
    fingerprint = rig.fingerprint("plain")
    assert fingerprint["isolation"] == "namespaces"
    assert any("no cgroup limits" in gap for gap in fingerprint["isolation_gaps"])
    assert rig.failure(HOG, on="plain", memory="24MiB")["kind"] == "memory"
