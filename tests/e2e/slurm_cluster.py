"""A real one-node Slurm, in namespaces of its own, so that nothing is reachable or left running."""

import os
import shutil
import subprocess
from pathlib import Path

from harness import until

PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"
CONFIG = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
ReturnToService=2
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=bench Nodes=ALL Default=YES State=UP PriorityTier=1
PartitionName=urgent Nodes=ALL State=UP PriorityTier=2
"""
BOOT = """\
#!/bin/bash
set -e
ip link set lo up
ip addr add 127.0.0.2/8 dev lo
hostname localhost
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /sys/fs/cgroup
mkdir /run/munge
mungekey -c -k /run/munge/key
munged -f --key-file=/run/munge/key --seed-file=/run/munge/seed --log-file=/run/munge/log
slurmctld -D -c &
slurmd -D -c &
trap 'exit 0' TERM
echo booted
wait
"""
# Each client command enters the namespaces, and notes its arguments.
CLIENT = """\
#!/bin/sh
echo {name} "$@" >>{folder}/commands
SLURM_CONF={folder}/slurm.conf exec nsenter -t {pid} -n -m -u {program} "$@"
"""
UNSHARE = ["unshare", "-n", "-m", "-u", "-p", "-f", "--kill-child", "--mount-proc"]


def why_slurm_cannot_run():
    """Why Slurm cannot run here, or None."""
    for program in ("slurmctld", "slurmd", "sbatch", "munged", "ip"):
        if not shutil.which(program, path=PATH):
            return f"{program} is not installed"
    if subprocess.run([*UNSHARE, "true"], capture_output=True).returncode != 0:
        return "it takes root to make Slurm's namespaces"
    return None


class Cluster:
    def __init__(self, work):
        self.folder = work.path / "slurm"
        config = work.write("slurm/slurm.conf", CONFIG.format(folder=self.folder))
        work.write("slurm/cgroup.conf", "CgroupPlugin=cgroup/v1\nCgroupAutomount=no\n")
        for name in ("state", "spool", "scratch"):
            (self.folder / name).mkdir()
        self.process = work.start(work.write("slurm/boot", BOOT), prefix=UNSHARE,
                                  env={"SLURM_CONF": config, "PATH": PATH})
        self.process.wait_for("booted")
        pid = int(Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text())
        # Put before a command to run it inside.
        self.prefix = ["env", f"SLURM_CONF={config}", "nsenter", "-t", str(pid), "-n", "-m", "-u"]
        for name in ("sbatch", "squeue", "scancel", "sinfo", "scontrol"):
            work.write(f"slurm/bin/{name}", CLIENT.format(
                name=name, folder=self.folder, pid=pid, program=shutil.which(name)))
        self.path = f"{self.folder}/bin:{PATH}"
        until(lambda: "idle" in self("sinfo", "-h", "-o", "%t"), "Slurm's node")

    def __call__(self, name, *args):
        argv = [self.folder / "bin" / name, *args]
        return subprocess.run(argv, capture_output=True, text=True).stdout.strip()

    def states(self):
        """The state of every Slurm job so far, oldest first."""
        return self("squeue", "-h", "-t", "all", "-S", "i", "-o", "%T").split()

    def occupy(self, partition):
        """Takes the whole node, and returns the job's id."""
        return self("sbatch", "--parsable", "-p", partition, "--exclusive", "-o", "/dev/null",
                    "--wrap", "sleep 600")
