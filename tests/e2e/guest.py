"""A machine in QEMU, for what only a real kernel with cgroup v2 can show. It needs no KVM.

Only the agent runs there. It reaches the test's coordinator through QEMU's own network.
"""

import lzma
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

from harness import BUILD, until

# Where deploy/setup.sh unpacks Debian's kernel.
KERNEL = Path(os.environ.get("SAMERIG_KERNEL", "/var/cache/samerig/kernel"))
HOST = "10.0.2.2"
USER = "tester"

INITRAMFS = """#!/busybox sh
/busybox mkdir /bin /new
/busybox --install -s /bin
mount -t devtmpfs none /dev
for module in /modules/*; do insmod $module; done
ip link set lo up; ip link set eth0 up; ip address add 10.0.2.15/24 dev eth0
until mount -t ext4 /dev/vda /new; do sleep 1; done
mount --move /dev /new/dev
cp /test-shell /new/test-shell
exec switch_root /new /sbin/init
"""
# The guest's shell, which runs what the test writes to the second serial port.
SHELL = """#!/bin/sh
exec < /dev/ttyS1 > /dev/ttyS1 2>&1
stty raw -echo
echo listening
exec sh /dev/ttyS1 < /dev/null
"""
# What systemd does before it starts a service.
INIT = """#!/bin/sh
mount -t proc none /proc; mount -t sysfs none /sys
mkdir /dev/shm /dev/pts; mount -t tmpfs none /dev/shm; mount -t devpts none /dev/pts
mount -t cgroup2 -o nsdelegate,memory_recursiveprot none /sys/fs/cgroup
echo +cpuset +memory +pids > /sys/fs/cgroup/cgroup.subtree_control
exec /test-shell
"""


def what_is_missing():
    """Why no guest can run here, or None."""
    if platform.machine() != "x86_64":
        return "the guest is an x86-64 machine"
    tools = [tool for tool in ("qemu-system-x86_64", "busybox", "cpio", "/sbin/mkfs.ext4")
             if not shutil.which(tool)]
    if not list(KERNEL.glob("boot/vmlinuz-*")):
        tools.append(f"a kernel in {KERNEL}")
    elif not tools and libraries_of(shutil.which("busybox")):
        tools.append("busybox-static")
    return f"this needs {', '.join(tools)}: deploy/setup.sh test, on Debian" if tools else None


def libraries_of(*programs):
    listed = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    return set(re.findall(r"(/\S+) \(0x", listed))


def modules(names, found):
    """Adds the kernel's modules of these names to `found`, each after those that it needs."""
    for name in names:
        # A module with no file is built into the kernel.
        for path in KERNEL.rglob(re.sub("[-_]", "[-_]", name) + ".ko*"):
            code = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
            modules(re.findall(r"[\w-]+", re.search(rb"depends=([\w,-]*)\0", code)[1].decode()),
                    found)
            found.setdefault(path.name, code)
    return found


def initramfs(work):
    needed = modules(["virtio_pci", "virtio_blk", "virtio_net", "overlay"], {})
    folder = work.build("initramfs", {
        "init": INITRAMFS, "test-shell": SHELL,
        **{f"modules/{place:02}.ko": code for place, code in enumerate(needed.values())}})
    shutil.copy(shutil.which("busybox"), folder)
    subprocess.run("find . | cpio --quiet -o -H newc > ../initramfs.cpio", shell=True, cwd=folder,
                   check=True)
    return work.path / "initramfs.cpio"


def small_root(work):
    """Makes a root folder for the guest, with BusyBox, bash, and the agent of this build."""
    root = work.build("root", {
        "sbin/init": INIT,
        "etc/passwd": f"root:x:0:0::/:\n{USER}:x:1000:1000::/:/bin/sh\nnobody:x:65534:65534::/:\n",
        "etc/group": f"root:x:0:\n{USER}:x:1000:\nnogroup:x:65534:\n"})
    for folder in ("bin", "dev", "proc", "sys", "tmp", "var/tmp", "run/lock"):
        (root / folder).mkdir(parents=True)
        (root / folder).chmod(0o1777 if folder.endswith(("tmp", "lock")) else 0o755)
    programs = ["bin/samerig-agent", "libexec/samerig/samerig-launcher",
                "libexec/samerig/samerig-probe"]
    files = {f"usr/{program}": BUILD / program for program in programs}
    files["bin/bash"] = "/bin/bash"
    files |= {library[1:]: library for library in libraries_of(*files.values())}
    for name, source in {**files, "bin/busybox": shutil.which("busybox")}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, root / name)
    for applet in set(subprocess.check_output(["busybox", "--list"], text=True).split()):
        if applet != "busybox":
            (root / "bin" / applet).symlink_to("busybox")
    return root


class Guest:
    """Boots a copy of the folder `root`, whose /sbin/init must start /test-shell."""

    def __init__(self, work, root):
        disk = work.path / "disk"
        subprocess.run(["/sbin/mkfs.ext4", "-q", "-O", "^has_journal", "-d", root, disk, "4G"],
                       check=True, stdout=subprocess.DEVNULL)
        self.console = work.path / "console"
        self.qemu = work.start(
            shutil.which("qemu-system-x86_64"), "-nodefaults", "-display", "none", "-no-reboot",
            "-accel", "tcg", "-cpu", "qemu64,+rdrand", "-smp", "2,cores=2", "-m", "1G",
            "-kernel", max(KERNEL.glob("boot/vmlinuz-*")), "-initrd", initramfs(work),
            # A loaded host can make the kernel's test of its timer fail.
            "-append", "console=ttyS0 quiet panic=-1 no_timer_check mitigations=off net.ifnames=0",
            "-drive", f"file={disk},format=raw,if=virtio,cache=unsafe",
            "-netdev", "user,id=net", "-device", "virtio-net-pci,netdev=net,romfile=",
            "-serial", f"file:{self.console}", "-serial", "stdio",
            prefix=["setpriv", "--pdeathsig", "KILL"], stdin=subprocess.PIPE)
        self._await("listening\n", 0)

    def _await(self, pattern, start):
        def found():
            assert self.qemu.running(), self.qemu.stderr + self.console.read_text(errors="replace")
            return re.search(pattern, self.qemu.stdout[start:], re.S)

        return until(found, "the guest's answer")

    def sh(self, script):
        """Runs `script` as root, and returns its output. Every command must succeed."""
        start = len(self.qemu.stdout)
        self.qemu.popen.stdin.write(
            f"(set -e\n{script}\n) < /dev/null; echo \"[exit $?]\"\n".encode())
        self.qemu.popen.stdin.flush()
        output, code = self._await(r"(.*)\[exit (\d+)\]\n", start).groups()
        assert code == "0", f"{script}\n{output}"
        return output.strip()
