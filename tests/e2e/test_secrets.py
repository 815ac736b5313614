"""A job's secret reaches the job, and no log, report, process list or file of the lab."""

import base64
import os
import shutil

import pytest

from checkouts import Checkout
from developers import PLAIN_UID, PlainCli, local_lab
from harness import BUILD, Lab, appears, gating, processes_with, reported, until
from leaks import SECRET, files_with
from namespaces import Namespace
from protocol import Client

ENV = {"HF_TOKEN": SECRET}
FORMATS = ("table", "markdown", "html", "junit", "json", "csv", "sycl")
# It prints the secret in two writes, with one to the other stream between them.
SPLIT = ('printf "split %s" "${HF_TOKEN%????????}"; echo between >&2; sleep 0.1; '
         'echo "${HF_TOKEN#"${HF_TOKEN%????????}"} end"')


def test_env_takes_a_name_alone(lab, work):
    lab.agent()
    suite = work.suite(reported("gemm", 'echo "${#HF_TOKEN}$N"'))
    report = lab.json("run", suite, "--env", "HF_TOKEN", "--base-env", "N", "--variant-env=a:N",
                      env=ENV | {"N": 5})
    assert gating(report)["gemm"]["candidate"]["median"] == int(f"{len(SECRET)}5")
    for flag in ("--env=UNSET", "--candidate-env=UNSET", "--variant-env=a:UNSET"):
        assert '"UNSET" is not set' in lab("run", suite, flag, code=2).stderr
    assert "not UTF-8" in lab("run", suite, "--env", "N", env={"N": "\udcff"}, code=2).stderr
    assert SECRET not in lab("--json", "check", suite, "--env", "HF_TOKEN", env=ENV).stdout


def test_what_a_job_prints_loses_its_secrets(lab, work):
    lab.agent()
    once = {"warmup": 0, "launches": 1}
    row = {"name": "time", "regex": r"(?P<row>\S+) (?P<value>\S+)", "unit": "ms", "better": "lower"}
    suite = work.suite(
        {"name": "fails", "command": ["sh", "-c", f"{SPLIT}; echo $SORT_KEY of 10; exit 1"]},
        {"name": "setup", "setup": [f"echo {SECRET}; false"], "command": "true"},
        {"name": "serves", "service": {"command": "env; exit 1", "ready": "false"},
         "command": "true"},
        reported("unreadable", "printf %0190d$HF_TOKEN 0"),
        {"name": "rows", "command": "echo $HF_TOKEN 5", "metrics": [row], **once},
        {"name": "keeps", "command": f"env | tee $HF_TOKEN.txt; echo {SECRET} | base64",
         "artifacts": ["*.txt"], **once})
    run = lab("run", suite, "--env", "HF_TOKEN", "--env", "SORT_KEY=1", env=ENV, code=3)
    viewer = lab.user("wall", "viewer")
    logs = viewer("logs", "b1").stdout
    assert "*** end\n1 of 10\n" in logs and "HF_TOKEN=***\n" in logs
    shown = [run.stdout, run.stderr, logs, lab("audit").stdout, lab("status", "b1").stdout,
             *(lab("report", "b1", "--format", name, code=3).stdout for name in FORMATS),
             str(list(Client(viewer.token_file).open(
                 "GetReport", [{"batch": 1, "with_blocks": True}])))]
    for text in shown:
        for part in (SECRET[:8], SECRET[-8:], base64.b64encode(SECRET.encode()).decode()[:12]):
            assert part not in text
    viewer("artifacts", "b1", "-o", "kept")
    [kept] = work.path.glob("kept/**/*.txt")
    assert kept.name == "***.txt" and f"HF_TOKEN={'*' * len(SECRET)}\n" in kept.read_text()
    lab("backup", "lab.tar")
    assert files_with(work.path, SECRET) == [suite]


@pytest.mark.parametrize("name, value", [
    ("GITHUB_PAT", SECRET), ("DATABASE_URL", f"postgresql://ann:{SECRET}@db.invalid/bench")])
def test_a_password_in_a_url_and_a_personal_token_are_secrets(lab, work, name, value):
    lab.agent()
    command = ("--", "sh", "-c", f'echo "${name} has ${{#{name}}}"; exit 1')
    run = lab("run", "--env", name, "--env", "MIRROR=http://ann@host:80/", *command,
              env={name: value}, code=3)
    assert f"*** has {len(value)}" in run.stdout
    assert f"*** has {len(value)}" in lab("rerun", "b1", code=3).stdout
    bob = lab.user("bob", "submitter")
    assert f"--env {name}" in bob("rerun", "b1", code=2).stderr
    assert "*** has 3" not in bob("rerun", "b1", "--env", name, env={name: "own"}, code=3).stdout
    assert "MIRROR=http://ann@host:80/" in bob("--json", "report", "b1", code=3).stdout
    lab("run", "--env", f"{name}={value}", *command, code=3)
    lab("backup", "lab.tar")
    assert files_with(work.path, SECRET) == []


def test_a_renewed_token_is_no_new_workload(lab, work):
    lab.agent()
    suite = work.suite(reported("gemm", "echo 100"))
    env = {"HF_TOKEN": SECRET, "SORT_KEY": "name", "DB": "postgresql://ann:pw@db.invalid/a"}
    for change in ({}, {"HF_TOKEN": SECRET[::-1]}, {"SORT_KEY": "size"}, {"DB": env["DB"] + "b"}):
        env |= change
        lab("run", suite, "--branch", "main", *(f"--env={name}" for name in env), env=env)
    [series] = lab.json("history", "gemm")["series"]
    assert [mark["index"] for mark in series["marks"] if mark["field"] == "workload"] == [2, 3]


def test_a_secret_in_the_command_is_masked_and_can_be_replaced(lab, work):
    lab.agent()
    ann, bob = lab.user("ann", "submitter"), lab.user("bob", "submitter")
    command = ["sh", "-c", 'test "$0" = "$HF_TOKEN"', SECRET]
    ann("run", "--env", "HF_TOKEN", "--", *command, env=ENV)
    ann("rerun", "b1")
    bob("rerun", "b1", "--env", "HF_TOKEN", env={"HF_TOKEN": "bobs-own-1"})
    assert files_with(work.path, SECRET) == []


def test_no_process_shows_it_and_the_spool_lacks_it(lab, work):
    lab.agent()
    typed = f"typed-{os.urandom(8).hex()}"
    wait = f"until {appears(work.path / 'go')}; do sleep 0.05; done"
    suite = work.suite({"name": "waits", "warmup": 0, "launches": 1,
                        "command": f"echo $HF_TOKEN $DB_PASSWORD printed; {wait}"})
    named = f"named-{os.urandom(8).hex()}"
    run = lab.start("run", suite, "--env", "HF_TOKEN", f"--env=DB_PASSWORD={typed}",
                    env={"HF_TOKEN": named})
    until(lambda: files_with(work.path / "lab-m1/spool", "*** *** printed"), "the job's output")
    assert processes_with(typed) == processes_with(named) == []
    work.write("go", "")
    assert run.wait() == 0


def test_a_builds_output_and_the_clients_errors_lose_them(lab, work):
    repo = Checkout(work)
    repo.commit(value=1)
    build = f"export NPM_TOKEN='npm_9 8 7'; {SPLIT}; echo got $NPM_TOKEN; false"
    errors = lab("run", "--build", build, "--candidate", "git:HEAD", "--", "true", env=ENV,
                 cwd=repo.path, code=3).stderr
    assert "got ***\n" in errors and "does not build" in errors and "npm_9" not in errors
    for words in (["--env", f"BAD NAME_TOKEN={SECRET}"], [f"--evn=HF_TOKEN={SECRET}"]):
        assert SECRET not in lab("run", *words, "--", "true", code=2).stderr


def test_a_plain_users_job_cannot_read_the_labs_files(work):
    plain = local_lab(work, "plain")
    if os.geteuid() == 0:
        os.chown(work.path, PLAIN_UID, PLAIN_UID)

    def own_file(name, content):
        path = work.write(name, content)
        path.chmod(0o600)
        os.chown(path, work.path.stat().st_uid, -1)
        return path

    def readable(*paths, flags=()):
        command = 'for path; do if cat "$path" >/dev/null; then echo "read $path"; fi; done'
        suite = work.suite({"name": "reads", "command": ["sh", "-c", command, "sh",
                                                         *map(str, paths)],
                            "warmup": 0, "launches": 1})
        assert all(path.is_file() for path in paths)
        batch = plain.json(*flags, "run", suite)["batch"]
        lines = plain(*flags, "logs", batch).stdout.splitlines()
        return [line.removeprefix("read ") for line in lines if line.startswith("read ")]

    key = own_file("outside.key", "ab" * 64)
    config = own_file("coordinator.yaml", f"secrets-key: {key}")
    lab = Lab(work, "--config", config, prefix=plain.prefix)
    join = own_file("join.token", lab("token", "create", "join", "--role", "agent").stdout)
    ci = own_file("ci.token", lab("token", "create", "ci", "--role", "submitter").stdout)
    lab.agent(token_file=join, prefix=plain.prefix)
    plain("login", ci)
    plain("--local", "run", "--", "true")
    ordinary = own_file("ordinary", "")
    paths = [ordinary, key, config, join, ci, *work.path.glob("lab-m1/*.secret"),
             *(lab.data / name for name in ("admin.token", "lab.db", "tls/server.pem")),
             *(work.home / name for name in ("login.token", "agent.token", "coordinator/lab.db",
                                             "coordinator/admin.token", "coordinator/secrets.key"))]
    assert readable(*paths) == readable(*paths, flags=["--local"]) == [str(ordinary)]

    [failure] = plain.json("run", "--candidate", f"host:{lab.data}", "--", "true",
                           code=3)["failures"]
    assert "the lab's own files" in failure["detail"]
    suite = work.suite({"name": "writes", "command": f"! cat {lab.token_file}",
                        "writable": [str(work.path)], "warmup": 0, "launches": 1})
    plain("run", suite)


def test_without_namespaces_a_plain_users_job_cannot_read_them_either(lab, work):
    # Nothing in a temporary folder is hidden, so the user's files are seen at /mnt.
    machine, plain = Namespace(work, "--mount"), PlainCli(work)
    own = work.build("own", {"ordinary": "", "results/old": "",
                             "join.token": lab.token("join", "agent").read_text(),
                             "admin.token": lab.token_file.read_text()})
    machine.sh(f"chown -R {PLAIN_UID} {own}; mount --bind {own} /mnt; mount -t tmpfs none /var/tmp")
    prefix = [*machine.prefix, *plain.prefix]
    work.start("samerig-agent", "--data", "/mnt/agent", "--token-file", "/mnt/join.token",
               "--name", "m1", "--isolation", "basic", prefix=prefix)
    until(lambda: lab.machine("m1").get("state", "offline") != "offline", "m1 to join")
    if "Landlock" in lab("doctor", "m1", code=None).stdout:
        pytest.skip("needs Landlock")
    script = '"$0" login < /mnt/admin.token; "$0" token create new --role viewer > /mnt/new.token'
    assert work.start(shutil.which("sh"), "-ec", script, BUILD / "bin/samerig", prefix=prefix,
                      env={"SAMERIG_HOME": "/mnt/home"}).wait() == 0

    steps = ["! cat /mnt/join.token", "! cat /mnt/admin.token", "! cat /mnt/new.token",
             "! cat /mnt/home/login.token", "ls /mnt/agent/*.secret", "! cat /mnt/agent/*.secret",
             "cat /mnt/ordinary /etc/passwd", "echo > $HOME/a", "ln $HOME/a $TMPDIR/b",
             "cat $TMPDIR/b", "echo > /var/tmp/c", "cat /var/tmp/c", "echo > /mnt/results/d",
             "cat /mnt/results/d"]
    job = {"command": " && ".join(steps), "writable": ["/mnt/results"], "warmup": 0, "launches": 1}
    lab("run", work.suite({"name": "first", **job}, {"name": "second", **job}))
