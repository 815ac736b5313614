"""The Debian packages and the relocatable archive, as deploy/packaging/build.sh makes them.

deploy/release-checks.sh names its archive in SAMERIG_ARCHIVE, and a folder with the oldest glibc in
SAMERIG_GLIBC.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import harness
from harness import BUILD, ROOT, Lab
from installed import assert_it_works, without_the_checkout
from namespaces import Namespace
from test_gpus import FakeMachine, devices, uuid


def output(*argv):
    return subprocess.check_output(argv, text=True)


def make(work, kind):
    if not (shutil.which("dpkg-shlibdeps") and shutil.which("file")):
        pytest.skip("this needs dpkg-dev and file")
    script = ROOT / "deploy/packaging/build.sh"
    return output(script, "--build", BUILD, "--output", work.path / "dist", kind).splitlines()


def test_three_debian_packages_make_a_working_installation(work, monkeypatch):
    packages = {output("dpkg-deb", "-f", file, "Package").strip(): file
                for file in make(work, "deb")}
    assert sorted(packages) == ["samerig", "samerig-agent", "samerig-coordinator"]
    for name, file in packages.items():
        alone = work.path / name
        output("dpkg-deb", "--raw-extract", file, alone)
        assert [path.name for path in (alone / "usr/bin").iterdir()] == [name]
        assert (alone / f"usr/share/man/man1/{name}.1.gz").exists()
        assert "libssl3" in output("dpkg-deb", "-f", file, "Depends")
        if Path("/usr/share/doc/libspdlog-dev/copyright").exists():
            assert (alone / f"usr/share/doc/{name}/licences/libspdlog-dev").stat().st_size > 0
        if daemon := name.partition("-")[2]:
            assert (alone / "DEBIAN/conffiles").read_text() == f"/etc/samerig/{daemon}.yaml\n"
            assert (alone / f"etc/samerig/{daemon}.yaml").exists()
            assert (alone / f"usr/lib/systemd/system/{name}.service").exists()
            for script in ("postinst", "prerm", "postrm"):
                output("sh", "-n", alone / "DEBIAN" / script)
        output("dpkg-deb", "--extract", file, work.path / "root")
    assert_it_works(work, monkeypatch, work.path / "root/usr", without_the_checkout(work))


def only_glibc_and_a_shell(work):
    """A prefix for commands, whose root holds those two and the workspace."""
    namespace = Namespace(work, "--mount")
    loader = re.search(r"(?m)^\s(/\S+) \(", output("ldd", "/bin/sh"))[1]
    names = re.compile(r"/(ld-linux[^/]*|lib(c|m|dl|rt|pthread|resolv)\.so\.\d)$")
    if oldest := os.environ.get("SAMERIG_GLIBC"):
        files = {f"/lib64/{path.name}": path for path in Path(oldest).iterdir()
                 if names.search(str(path))} | {"/bin/sh": shutil.which("busybox")}
    else:
        glibc = filter(names.search, output("dpkg-query", "-L", "libc6").splitlines())
        files = {file: file for file in (*glibc, loader, "/bin/sh")}
    root = work.build("root")
    for file, source in files.items():
        work.write(f"root{file}", Path(source).read_bytes()).chmod(0o755)
    namespace.sh(f"""
        mount --bind {root} {root} && cd {root} && mkdir -p dev proc sys old .{work.path}
        mount --bind {work.path} .{work.path}
        for folder in dev proc sys; do mount --rbind /$folder $folder; done""")
    namespace.sh(f"cd {root} && pivot_root . old")
    return namespace.prefix


def test_the_archive_is_small_and_needs_only_glibc(work, monkeypatch):
    archive = os.environ.get("SAMERIG_ARCHIVE") or make(work, "archive")[0]
    folder = work.build("moved here")
    output("tar", "-xzf", archive, "-C", folder, "--strip-components=1")

    # Its probe is linked in a way of its own, and must still load a driver.
    monkeypatch.setattr(harness, "BUILD", folder)
    lab = Lab(work, name="gpus")
    FakeMachine(work, "rig", 1).join(lab)
    assert uuid(1) in devices(lab, "rig")

    prefix = only_glibc_and_a_shell(work)
    assert_it_works(work, monkeypatch, folder, prefix)
    workload = work.start(folder / "libexec/samerig/samerig-cuda-work", "1")
    assert workload.wait() != 0 and "libcuda" in workload.stderr

    # Last, since a build without optimisation passes all but this.
    assert sum(path.stat().st_size for path in folder.rglob("*")) < 64 << 20
