"""Builds as developers have them, and the users whose local labs run them."""

import glob
import os
import shutil
import subprocess

import pytest
from harness import Cli

PLAIN_UID = 64123

# The benchmark's `time` is a number that the library returns, so machine load cannot change it.
CMAKE_PROJECT = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(app C)\n"
                      "add_library(work SHARED work.c)\n"
                      "set_target_properties(work PROPERTIES VERSION 1.2 SOVERSION 1)\n"
                      "add_executable(app app.c)\ntarget_link_libraries(app work)\n",
    "app.c": '#include <stdio.h>\nint cost(void);\nint main(void) { printf("%d\\n", cost()); }\n',
}

# The project has its own build backend, so that pip needs nothing from a network.
PYTHON_PROJECT = {
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\n'
                      'backend-path = ["."]\n',
    "backend.py": '''
import os, zipfile

def build_editable(folder, config_settings=None, metadata_directory=None):
    name, info = "work-1-py3-none-any.whl", "work-1.dist-info/"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        wheel.writestr("work.pth", os.path.abspath("src"))
        wheel.writestr(info + "METADATA", "Metadata-Version: 2.1\\nName: work\\nVersion: 1\\n")
        wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(info + "entry_points.txt", "[console_scripts]\\nwork = work:main\\n")
        wheel.writestr(info + "RECORD", "")
    return name
''',
}


def sh(script, cwd):
    subprocess.run(["sh", "-ec", script], cwd=cwd, check=True, stdout=subprocess.DEVNULL)


def build_cmake(work, cost):
    """Builds, or builds again, `project/build`."""
    if not shutil.which("cmake"):
        pytest.skip("needs cmake")
    project = work.path / "project"
    if not project.exists():
        work.build("project", CMAKE_PROJECT)
    work.write("project/work.c", f"int cost(void) {{ return {cost}; }}\n")
    sh("test -d build || cmake -B build; cmake --build build", project)
    return project


def edit_python(work, cost):
    work.write("project/src/work/__init__.py", f"def main():\n    print({cost})\n")


def install_python(work, cost):
    """Makes `project`, with an editable install of itself in `project/.venv`."""
    pips = glob.glob("/usr/share/python-wheels/pip-*.whl")
    if not pips:
        pytest.skip("needs python3-venv")
    project = work.build("project", PYTHON_PROJECT)
    edit_python(work, cost)
    sh(f"""/usr/bin/python3 -m venv --without-pip .venv
        .venv/bin/python {pips[0]}/pip install -q --no-index --no-cache-dir \\
            --no-build-isolation --disable-pip-version-check -e .
        env -u PYTHONDONTWRITEBYTECODE .venv/bin/work""", project)
    return project


class PlainCli(Cli):
    """`samerig` and its local lab, as a user with no privilege."""

    def __init__(self, work):
        super().__init__(work)
        self.prefix = []
        if os.geteuid() == 0:
            self.prefix = ["setpriv", f"--reuid={PLAIN_UID}", f"--regid={PLAIN_UID}",
                           "--clear-groups"]
            work.home.mkdir()
            os.chown(work.home, PLAIN_UID, PLAIN_UID)
            try:
                self("--version")
            except AssertionError:
                pytest.skip("other users cannot reach the build folder")

    def start(self, *args, **options):
        return super().start(*args, prefix=self.prefix, **options)


def local_lab(work, user):
    """`user` is `root` or `plain`. Skips the test where it would have no namespaces."""
    if user == "root" and os.geteuid() != 0:
        pytest.skip("needs root")
    cli = Cli(work) if user == "root" else PlainCli(work)
    unshare = ["unshare", "-mpf"] if user == "root" else [*cli.prefix, "unshare", "-rmpf"]
    if subprocess.run([*unshare, "--mount-proc", "true"], capture_output=True).returncode != 0:
        pytest.skip("this user may not make namespaces")
    return cli
