"""Builds as developers have them: each side runs its own code."""

import mmap
import os
import time

import pytest
from checkouts import Checkout
from developers import build_cmake, edit_python, install_python, local_lab, sh
from harness import gating, reported

users = pytest.mark.parametrize("user", ["root", "plain"])


def medians(report):
    [result] = gating(report).values()
    return result["base"]["median"], result["candidate"]["median"]


def wrong_code(report):
    [failure] = report["failures"]
    assert failure["kind"] == "setup" and "differs between the builds" in failure["detail"]
    return failure["detail"]


def needs_namespaces(lab, name="m1"):
    if lab.json("doctor", name)["isolation"] == "basic":
        pytest.skip("this user may not make namespaces")


@users
def test_a_copied_cmake_tree_loads_its_own_library(work, user):
    cli = local_lab(work, user)
    project = build_cmake(work, 100)
    sh("cp -a build old", project)
    build_cmake(work, 300)
    suite = work.suite(reported("app", "./app"))

    def run(*flags, code):
        return cli.json("run", suite, *flags, code=code, cwd=project)

    report = run("--base", "old", "--candidate", "build", code=1)
    assert medians(report) == (100, 300)
    assert medians(cli.json("rerun", report["batch"], code=1)) == (100, 300)

    sh("cp -a build new", project)
    sides = ("--base", "old", "--candidate", "new")
    assert f"--built-at {project}/build," in wrong_code(run(*sides, code=3))
    assert medians(run(*sides, "--built-at", "build", code=1)) == (100, 300)
    assert medians(run("--base", "new", "--candidate", "build", code=0)) == (300, 300)


@users
def test_an_editable_install_imports_its_own_package(work, user):
    cli = local_lab(work, user)
    project = install_python(work, 100)
    sh("cp -a project old", work.path)
    edit_python(work, 3000)
    sh("cp -a project new", work.path)
    suite = work.suite(reported("script", ".venv/bin/work"),
                       reported("module", [".venv/bin/python", "-c", "import work; work.main()"]))
    report = cli.json("run", suite, "--base", "old", "--candidate", "project", code=1)
    assert [(r["base"]["median"], r["candidate"]["median"]) for r in gating(report).values()] == [
        (100, 3000)] * 2

    report = cli.json("run", suite, "--base", "old", "--candidate", "new", code=3)
    assert len(report["failures"]) == 2
    assert all(f"--built-at {project}," in failure["detail"] for failure in report["failures"])


def test_environments_that_share_their_sources_compare_nothing(cli, work):
    project = install_python(work, 100)
    # An environment that was made apart differs in the files that name it.
    sh("""cp -a .venv copy; cp -a .venv apart
        echo 'prompt = apart' >> apart/pyvenv.cfg; echo '# apart' >> apart/bin/work""", project)
    suite = work.suite(reported("script", "bin/work"),
                       reported("module", "bin/python -c 'import work; work.main()'"))
    for base in ("copy", "apart"):
        done = cli("run", suite, "--base", base, "--candidate", ".venv", cwd=project, code=3)
        assert "compared nothing" in done.stdout
        assert f"editable install of {project}, which is in neither" in done.stdout
    cli("calibrate", suite, "--candidate", ".venv", cwd=project)

    # Two versions of a dependency are a comparison, under the same sources.
    for name, cost in (("copy", 100), (".venv", 300)):
        [packages] = (project / name).glob("lib/*/site-packages")
        (packages / "dependency.py").write_text(f"cost = {cost}\n")
    work.write("project/src/work/__init__.py",
               "import dependency\ndef main():\n    print(dependency.cost)\n")
    cli("run", suite, "--base", "copy", "--candidate", ".venv", cwd=project, code=1)


def test_an_environment_outside_the_builds_serves_neither_side_its_one_package(cli, work):
    repo = Checkout(work)
    repo.commit({"src/work/__init__.py": "cost = 100\n",
                 "bench.py": "import work\nprint(work.cost)\n"})
    repo.write({"src/work/__init__.py": "cost = 3000\n"})
    sh("/usr/bin/python3 -m venv --without-pip env", work.path)
    [packages] = work.path.glob("env/lib/*/site-packages")
    run = ("run", work.suite(reported("app", f"{work.path}/env/bin/python bench.py")))
    own = ("--env", "PYTHONPATH=${build}/src")

    # What `pip install -e .` leaves.
    (packages / "work.pth").write_text(f"{repo.path}/src\n")
    report = cli.json(*run, "--build", "true", cwd=repo.path, code=3)
    assert f"{repo.path}/src/work/" in wrong_code(report)
    report = cli.json(*run, "--build", "true", *own, cwd=repo.path, code=1)
    assert medians(report) == (100, 3000)

    # What `pip install .` leaves.
    (packages / "work.pth").unlink()
    info = packages / "work-1.dist-info"
    info.mkdir()
    (info / "RECORD").write_text("work/__init__.py,,\n")
    build = ("--build", f"""cp -r src/work {packages}
        printf '{{"url": "file://%s"}}' $PWD > {info}/direct_url.json""")
    assert f"{packages}/work/" in wrong_code(cli.json(*run, *build, cwd=repo.path, code=3))

    # The source of an extension module is never among the installed files.
    repo.write({"src/work/__init__.py": "cost = 100\n", "fast.c": "Only this differs."})
    done = cli(*run, *build, cwd=repo.path, code=3)
    assert "compared nothing" in done.stdout and f"installed in {packages}" in done.stdout
    assert medians(cli.json(*run, *build, *own, cwd=repo.path)) == (100, 100)


@users
@pytest.mark.parametrize("folder, module", [
    ("src", "work/deep/cost.py"), ("", "work/cost.py"), ("bindings", "cost.py")])
def test_an_installed_copy_of_changed_code_fails_though_other_changes_ran(
        work, user, folder, module):
    cli = local_lab(work, user)
    sh("/usr/bin/python3 -m venv --without-pip env", work.path)
    [packages] = work.path.glob("env/lib/*/site-packages")
    name = module.removesuffix(".py").replace("/", ".")
    for side, cost in (("old", 100), ("new", 3000)):
        work.write(f"{side}/bindings/setup.py", "")
        work.write(f"{side}/{folder}/work/__init__.py", "")
        work.write(f"{side}/{folder}/{module}", f"cost = {cost}\n")
        work.write(f"{side}/bench/run.py", f"import {name} as m\nprint(m.cost)  # {side}\n")
        work.write(f"{side}/bench/other.py", f"print(500)  # {side}\n")
    sh(f"cp -r old/{folder}/{module.split('/')[0]} {packages}", work.path)

    def run(script, *flags, code):
        suite = work.suite(reported("app", f"{work.path}/env/bin/python bench/{script}"))
        return cli.json("run", suite, "--base", "old", "--candidate", "new", *flags, code=code)

    remedy = "PYTHONPATH=${build}/" + folder
    detail = wrong_code(run("run.py", code=3))
    assert "the candidate loaded" in detail and detail.endswith(remedy.rstrip("/"))
    assert medians(run("run.py", "--env", remedy, code=1)) == (100, 3000)
    assert medians(run("other.py", code=0)) == (500, 500)


@pytest.mark.parametrize("command", ["./run.sh", "./run.py", "link/bin/python run.py",
                                     "/usr/bin/python3 run.py", "PYTHONPATH=%s python3 run.py"])
def test_an_outside_install_is_found_however_the_job_reaches_it(cli, work, command):
    sh("/usr/bin/python3 -m venv --without-pip env", work.path)
    [packages] = work.path.glob("env/lib/*/site-packages")
    python = work.path / "env/bin/python"
    for side, cost in (("old", 100), ("new", 3000)):
        work.write(f"{side}/src/work/__init__.py", f"cost = {cost}\n")
        if command == "./run.sh":
            work.write(f"{side}/run.sh", f"#!/bin/sh\nexec {python} run.py\n").chmod(0o755)
        if command.startswith("link"):
            (work.path / side / "link").symlink_to(work.path / "env")
        shebang = f"#!{python}\n" if command == "./run.py" else ""
        work.write(f"{side}/run.py", f"{shebang}import work\nprint(work.cost)\n").chmod(0o755)
    sh(f"cp -r old/src/work {packages}", work.path)
    env = {"PYTHONPATH": str(packages)} if command.startswith("/usr") else {}
    command = command.replace("%s", str(packages))
    report = cli.json("run", work.suite(reported("app", command, env=env)),
                      "--base", "old", "--candidate", "new", code=3)
    assert f"{packages}/work/" in wrong_code(report)


def test_without_namespaces_the_wrong_code_is_a_failure_with_its_remedy(lab, work):
    lab.agent("m1", "--isolation", "basic")
    project = build_cmake(work, 100)
    install_python(work, 100)
    sh("cp -a project old", work.path)
    build_cmake(work, 300)
    edit_python(work, 3000)
    sides = ("--base", "old", "--candidate", project)
    for command, setting, want in (("build/app", "LD_LIBRARY_PATH=${build}/build", 300),
                                   (".venv/bin/work", "PYTHONPATH=${build}/src", 3000)):
        suite = work.suite(reported("app", command, warmup=0))
        assert setting.split("=")[0] in wrong_code(lab.json("run", suite, *sides, code=3))
        report = lab.json("run", suite, *sides, "--env", setting, code=1)
        assert medians(report) == (100, want)
        assert "no namespaces" in str(report)
    assert "/var/tmp" in lab("doctor", "m1").stdout


def test_a_stored_build_is_seen_at_the_path_that_it_was_built_at(lab, work):
    lab.agent()
    needs_namespaces(lab)
    project = build_cmake(work, 100)
    suite = work.suite(reported("app", "./app"))
    lab("run", suite, "--candidate", project / "build", "--branch", "main", "--commit", "a" * 40)
    sh("cp -a project/build release", work.path)
    lab("builds", "save", "v1", "release", "--built-at", project / "build")
    build_cmake(work, 300)
    sh("mv project moved", work.path)
    for ref in ("@main", "@v1"):
        report = lab.json("run", suite, "--base", ref, "--candidate", "moved/build", code=1)
        assert medians(report) == (100, 300)


def test_bisect_sees_through_an_absolute_runpath(work):
    cli = local_lab(work, "root" if os.geteuid() == 0 else "plain")
    project = build_cmake(work, 100)
    commit = "git -c user.name=t -c user.email=t@example.org commit -qam"
    sh(f"""git init -q; git add *.*; {commit} good; git tag good
        sed -i s/100/300/ work.c; {commit} slower; echo >> app.c; {commit} later""", project)
    found = cli("bisect", work.suite(reported("app", "./app")), "--good", "good", "--bad", "HEAD",
                "--build", "cmake -B out && cmake --build out", "--build-output", "out",
                cwd=project, code=None)
    assert "slower" in found.stdout, found.stdout + found.stderr


def test_every_baked_path_leads_to_the_sides_own_files(work):
    """A script's path, a link, a shebang and an input's path, also through a link to the folder."""
    cli = local_lab(work, "root" if os.geteuid() == 0 else "plain")
    (work.path / "real").mkdir()
    (work.path / "shown").symlink_to("real")
    build, tool = work.path / "shown/build", work.path / "shown/tool"
    work.build("real/tool", {"run": f"#!/bin/sh\ncat {build}/value\n"})
    work.build("real/build", {"value": 100, "script": f"#!/bin/sh\ncat {build}/value\n",
                              "interpreter": "#!/bin/sh\ncat ${0%/*}/value\n",
                              "shebang": f"#!{build}/interpreter\n"})
    (build / "link").symlink_to(build / "value")
    sh("cp -a build old; echo 300 > build/value", work.path / "real")
    suite = work.suite(reported("script", "./script"), reported("link", "cat link"),
                       reported("shebang", "./shebang"),
                       reported("input", f"test -d ${{tool}}; {tool}/run"))
    report = cli.json("run", suite, "--base", "old", "--candidate", "build", "--with", "tool=tool",
                      cwd=build.parent, env={"PWD": build.parent}, code=1)
    assert [(r["base"]["median"], r["candidate"]["median"]) for r in gating(report).values()] == [
        (100, 300)] * 4


def test_builds_that_differ_and_go_unused_compared_nothing(cli, work):
    suite = work.suite(reported("app", "echo 100"))
    sides = work.sides(100, 300)
    assert "compared nothing" in cli("run", suite, *sides, code=3).stdout
    cli("run", suite, *sides, "--candidate-env", "MODE=fast")
    work.build("candidate", value=100)
    os.utime(work.path / "candidate/value", (1, 1))
    [job] = cli.json("run", suite, *sides)["jobs"]
    assert job["base"]["digest"] == job["candidate"]["digest"]


@pytest.mark.parametrize("level", ["basic", "full"])
def test_files_keep_their_dates_modes_and_links_and_are_separate(lab, work, level):
    lab.agent("m1", "--isolation", level)
    build = work.build("app", {"a": "same", "b": "same", "sub/key": "k", "out": "",
                               "Makefile": "out: a\n\tfalse\n"})
    sh("""chmod 640 sub/key; chmod 750 sub; ln -s /etc/passwd users; ln -s ../none gone
        touch -d @1500000000.25 a b; touch -d @1600000000 out sub/key sub""", build)
    facts = "stat -c '%n %a %.2Y' a b sub sub/key; readlink users gone"
    sh(f"({facts}) > ../facts", build)
    suite = work.suite({"name": "facts", "warmup": 0, "launches": 1, "command": f"""
        ({facts}) > ~/facts; cmp ~/facts {work.path}/facts
        grep -q root users; make -q out; cp a b; echo more >> a; test $(cat b) = same"""})
    assert "Sent" in lab("run", suite, "--candidate", build).stderr
    sh(f"touch -d @1400000000 a; ({facts}) > ../facts", build)
    assert "Sent" not in lab("run", suite, "--candidate", build).stderr


def test_git_and_ignored_files_stay_behind_and_the_error_says_so(cli, work):
    build = work.build("app", {".git/HEAD": "ref", "data/big": "1", "keep.o": "", "drop.o": ""})
    run = ("run", "--candidate", build, "--")
    assert "!.git in .samerigignore" in cli(*run, "cat", ".git/HEAD", code=3).stdout
    work.write("app/.samerigignore", "!.git\r\n/data/\r\n*.o\r\n!keep.o\r\n")
    cli(*run, "sh", "-c", "test ! -e drop.o && cat .git/HEAD keep.o")
    assert ".samerigignore" in cli(*run, "cat", "data/big", code=3).stdout


def test_a_file_rewritten_through_a_memory_map_is_sent_again(lab, work):
    lab.agent()
    build = work.build("app", value=100)
    suite = work.suite(reported("app", warmup=0, launches=1))
    with open(build / "value", "r+b") as file:
        mapped = mmap.mmap(file.fileno(), 0)
    mapped[0:1] = b"2"
    # The digest of a fresher file is never remembered.
    time.sleep(2.1)
    for digit in (2, 3):
        mapped[0:1] = str(digit).encode()
        report = lab.json("run", suite, "--candidate", build)
        assert gating(report)["app"]["candidate"]["values"] == [digit * 100]
