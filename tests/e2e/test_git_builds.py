"""--build, git:REF and the working tree as sides."""

import os
import signal
import subprocess

import pytest
from checkouts import Checkout
from harness import gating, reported


@pytest.fixture
def repo(work):
    """On a branch that left main at a cost of 100. Main has since gone to 50."""
    repo = Checkout(work)
    repo.log = work.write("built", "")
    repo.fork = repo.commit({"docs/a": "", ".gitignore": "ignored\n"}, cost=100,
                            Makefile=f"value: cost\n\tcp cost value; cat cost >> {repo.log}\n")
    repo.commit(cost=50)
    repo.git("checkout", "-q", "-b", "work", repo.fork)
    return repo


@pytest.fixture
def run(work, cli, repo):
    """Runs in the repository, and returns the base's and the candidate's value."""
    suite = work.suite(reported("a"))

    def run(*flags, cwd=repo.path, **options):
        run.report = cli.json("run", suite, *flags, cwd=cwd, **options)
        result = gating(run.report)["a"]
        return result["base"]["median"], result["candidate"]["median"]

    run.start = lambda *flags, **options: cli.start("run", suite, *flags, cwd=repo.path, **options)
    run.fails = lambda *flags, code=2, cwd=repo.path, **options: cli(
        "run", suite, *flags, code=code, cwd=cwd, **options).stderr
    return run


def test_the_working_tree_meets_the_merge_base_and_nothing_of_the_users_changes(repo, run):
    repo.write(cost=110)
    repo.git("stash", "-q")
    repo.write(cost=120)
    repo.git("add", "cost")
    repo.write(cost=130)
    before = repo.state()
    # As git sets them for a hook.
    hook = {"GIT_INDEX_FILE": repo.path / ".git/index"}
    assert run("--build", "make", cwd=repo.path / "docs", env=hook, code=1) == (100, 130)
    assert run.report["commit"] is None and repo.state() == before
    assert repo.log.read_text() == "130100"

    assert run("--build", "make", code=1) == (100, 130)
    assert repo.log.read_text() == "130100"
    repo.write(cost=140)
    os.utime(repo.path / "cost", (1, 1))
    assert run("--build", "make", "--candidate", ".", code=1) == (100, 140)
    assert repo.log.read_text() == "130100140"

    head = repo.commit(cost=80)
    assert run("--build", "make") == (100, 80) and run.report["commit"] == head


@pytest.mark.parametrize("build", ["make | tee log", "make; echo done"])
def test_a_step_that_fails_does_not_leave_the_last_build_to_be_measured(repo, run, build):
    assert run("--build", build) == (100, 100)
    repo.write(cost=130, Makefile="value: cost\n\tfalse\n")
    assert "working tree does not build" in run.fails("--build", build, code=3)


@pytest.mark.parametrize("edit", ["Makefile", "extra.h", "new.h", "removed.c"])
def test_an_edit_that_make_overlooks_is_built_from_nothing(repo, run, edit):
    rule = "value: cost\n\techo $$(( $$(cat cost) %s $$(cat *.h *.c) )) > value\n"
    repo.commit({"extra.h": "+ 0 ", "kept.c": "+ 30 ", "removed.c": "- 30 "}, Makefile=rule % "")
    assert run("--build", "make", "--base", "git:HEAD") == (100, 100)
    if edit == "removed.c":
        repo.git("rm", "-q", edit)
    else:
        repo.write({edit: rule % "+ 30" if edit == "Makefile" else "+ 30 "})
    assert run("--build", "make", "--base", "git:HEAD", code=1) == (100, 130)


def test_a_new_source_in_the_output_folder_is_built(repo, run):
    repo.commit({"sub/old.c": "100"})
    repo.write({"sub/new.c": "30 + "})
    assert run("--build", "cd sub && echo $(( $(cat *.c) )) > value", "--build-output", "sub",
               "--base", "git:HEAD", code=1) == (100, 130)


def test_a_new_default_of_a_cmake_option_is_built_and_bisected(cli, repo, run):
    rules = """cmake_minimum_required(VERSION 3.13)
        project(p NONE)
        set(COST %d CACHE STRING "")
        file(WRITE ${CMAKE_BINARY_DIR}/value ${COST})"""
    build = ("--build", "cmake -B b -G Ninja", "--build-output", "b")
    good = repo.commit({"CMakeLists.txt": rules % 100})
    assert run(*build, "--base", f"git:{good}") == (100, 100)
    commits = [repo.commit({"CMakeLists.txt": rules % cost}) for cost in [100] + [130] * 5]
    assert run(*build, "--base", f"git:{good}", code=1) == (100, 130)
    assert cli.json("bisect", run.report["batch"], cwd=repo.path)["commit"] == commits[1]


@pytest.mark.parametrize("build", ["$CC", "{tool}", "cp $CPATH/value ."])
def test_a_base_is_built_again_with_another_toolchain(work, repo, run, build):
    for cost in (100, 5000):
        tool = work.write("tool", f"#!/bin/sh\necho {cost} > value\n")
        tool.chmod(0o755)
        folder = work.build(f"include{cost}", value=cost)
        repo.commit({"build.sh": build.format(tool=tool)})
        env = {"CPATH": folder} if "CPATH" in build else {"CC": tool} if "CC" in build else {}
        command = "sh build.sh" if env else tool
        sides = ("--base", "git:first", "--candidate", "git:HEAD")
        if cost == 100:
            repo.git("tag", "first")
        assert run("--build", command, *sides, env=env) == (cost, cost)


def test_a_cmake_build_is_kept_when_a_header_changes(repo, run):
    repo.commit({"extra.h": "1"})
    build = ("--build", "mkdir -p b; touch b/CMakeCache.txt; make", "--base", "git:HEAD")
    run(*build)
    repo.write({"extra.h": "2"})
    run(*build)
    assert repo.log.read_text() == "100100"


def test_the_copy_has_new_sources_and_no_old_build(repo, run):
    repo.commit(gone=1000)
    repo.git("branch", "-f", "main")
    build = ("{ ls -d gone new ignored app old sub/x 2>/dev/null || true; }"
             " | tr '\\n' ' ' >> %s; make" % repo.log)
    repo.write({"old/CMakeCache.txt": ""}, new=1, ignored=1, app=b"\x7fELF", value=100, cost=130)
    os.utime(repo.path / "value", (1, 1))
    assert run("--build", build, code=1) == (100, 130) and run.report["commit"] is None
    assert repo.log.read_text() == "gone new 130gone 100"
    (repo.path / "gone").unlink()
    (repo.path / "new").unlink()
    repo.write({"sub/x": ""}, cost=140)
    assert run("--build", build, code=1) == (100, 140)
    assert repo.log.read_text().endswith("100sub/x 140")


def test_a_ref_is_built_once_for_each_command_and_tool_setting(work, cli, repo, run):
    repo.git("tag", "-a", "-m", "t", "v1", repo.fork)
    sides = ["--base", "git:v1", "--candidate", "git:main"]
    assert run(*sides, "--build", "make") == (100, 50)
    assert run.report["commit"] == repo.git("rev-parse", "main")
    cli("builds", "save", "one", "git:v1", "--build", "make", cwd=repo.path)
    assert cli.json("builds", "list", "one")["builds"][0]["commit"] == repo.fork
    assert repo.log.read_text() == "50100"
    for more, env in (["--rebuild"], {}), ([], {"CFLAGS": "-O3"}):
        cli("builds", "save", "one", "git:v1", "--build", "make", *more, cwd=repo.path, env=env)
    assert repo.log.read_text() == "50100100100"

    build = "git describe | grep -q ^v1 && mkdir out && cp cost out/value"
    assert run("--base", "default=git:merge-base:work", "--candidate", "git:main",
               "--build", build, "--build-output", "out/") == (100, 50)


def test_variants_may_be_refs_the_working_tree_or_settings(work, cli, repo):
    repo.write(cost=130)
    suite = work.suite(reported("a", 'echo "${COST:-$(cat value)}"'))
    report = cli.json("run", suite, "--build", "make", "--variant", "main=git:main",
                      "--variant-env", "mine:X=1", "--variant-env", "set:COST=200",
                      cwd=repo.path, code=1)
    assert {result["variant"]: (result["base"]["median"], result["candidate"]["median"])
            for result in report["results"] if result["gates"]} == {
        "main": (100, 50), "mine": (100, 130), "set": (100, 200)}
    assert (report["purpose"], report["commit"]) == ("variants", None)
    assert repo.log.read_text() == "50130100"


def test_the_cache_keeps_to_its_size_and_drops_the_least_used(work, cli, repo):
    commits = [repo.commit(cost=cost) for cost in (1, 2, 3)]
    for index in (0, 1, 0, 2, 0, 1):
        cli("builds", "save", "x", f"git:{commits[index]}", "--build",
            "make; head -c 1000000 /dev/zero > big", cwd=repo.path,
            env={"SAMERIG_BUILD_CACHE": "2.9MB"})
    assert repo.log.read_text() == "1232"
    assert len(list((work.home / "builds").iterdir())) == 2


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_build_is_shared_and_an_interrupted_one_is_not_kept(work, cli, repo, stop):
    hold = work.write("hold", "")
    build = f"echo 1 > value; echo held; while test -e {hold}; do sleep 0.05; done; make -B"
    command = ["builds", "save", "x", "git:main", "--build", build]
    first = cli.start(*command, cwd=repo.path)
    first.wait_for("held")
    others = [cli.start(*command, cwd=repo.path) for _ in range(2)]
    for other in others:
        other.wait_for("Waiting for another samerig")
    os.killpg(first.pid, stop)
    assert first.wait() != 0
    hold.unlink()
    assert [other.wait() for other in others] == [0, 0]
    assert repo.log.read_text() == "50"


def test_submodules_are_at_their_commits_with_no_network(work, repo, run):
    inner, library = Checkout(work, "inner"), Checkout(work, "library")
    inner.commit(cost=100)
    library.git("submodule", "add", "-q", inner.path, "in ner")
    library.commit()
    repo.git("submodule", "add", "-q", library.path, "lib")
    repo.git("submodule", "update", "-q", "--init", "--recursive")
    repo.commit()
    repo.git("branch", "-f", "main")
    subprocess.run(["rm", "-rf", inner.path, library.path], check=True)
    repo.write({"lib/in ner/cost": 130})
    before = repo.state()
    build = "git submodule -q update --init && cp 'lib/in ner/cost' value"
    assert run("--build", build, code=1) == (100, 130)
    assert run.report["commit"] is None and repo.state() == before

    repo.git("checkout", "-q", "main")
    message = run.fails("--build", "true", "--base", "git:main", cwd=repo.clone("clone").path)
    assert 'submodule "lib": git says' in message and "submodule update --init" in message


def test_shallow_and_partial_clones(repo, run):
    repo.commit(cost=130)
    repo.git("checkout", "-q", "main")
    repo.git("config", "uploadpack.allowFilter", "true")
    single = repo.clone("single", "--depth=1", "-b", "work")
    message = run.fails("--build", "make", cwd=single.path)
    assert "no default branch" in message and "--unshallow" in message
    single.git("fetch", "-q", "--depth=1", "origin", "main:refs/remotes/origin/main")
    message = run.fails("--build", "make", cwd=single.path)
    assert "shares with main" in message and "--unshallow" in message
    assert run("--build", "make", "--base", "git:main", cwd=single.path, code=1) == (50, 130)
    partial = repo.clone("partial", "--filter=blob:none", "-b", "work")
    assert run("--build", "make", cwd=partial.path, code=1) == (100, 130)


def test_mistakes_give_the_cause_and_the_remedy(work, repo, run):
    assert 'did you mean "main"' in run.fails("--build", "make", "--base", "git:mian")
    outside = run.fails("--build", "make", cwd=work.path)
    assert "inside a checkout" in outside and "not a git repository" in outside
    assert "not inside the checkout" in run.fails("--build", "make", "--build-output", "../x")
    assert "use a relative path" in run.fails("--build", f"cp -r {repo.path}/. .; make")
    assert "drop the flag" in run.fails("--build", "make", *work.sides(1, 2))
    assert "SAMERIG_BUILD_CACHE" in run.fails("--build", "make", env={"SAMERIG_BUILD_CACHE": "x"})
    assert repo.log.read_text() == ""
    assert 'no folder "out"' in run.fails("--build", "true", "--build-output", "out", code=3)
    failed = run.fails("--build", "echo oops; exit 7", cwd=repo.path / "docs", code=3)
    assert "oops" in failed and "working tree does not build" in failed and "cd docs" in failed
    repo.write(new=1)
    for _ in range(2):
        assert "main (%s) does not build" % repo.fork[:12] in run.fails("--build", "ls new", code=3)
    repo.git("branch", "-q", "-m", "main", "other")
    assert "--base git:REF" in run.fails("--build", "make")
