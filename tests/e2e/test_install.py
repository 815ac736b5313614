"""`cmake --install`, and the units, configs, manual pages and completion that come with it."""

import re
import shutil
import socket
import subprocess

import pytest

from harness import BUILD, DEADLINE, ROOT, Lab
from installed import assert_it_works, without_the_checkout
from postgres import Postgres

DAEMONS = ["coordinator", "agent"]
CONFIGS = ROOT / "deploy/config"


def output(*argv, **options):
    if not shutil.which(argv[0]):
        pytest.skip(f"{argv[0]} is not installed")
    done = subprocess.run(argv, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          timeout=DEADLINE, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture
def prefix(work):
    folder = work.path / "a prefix"
    output("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def test_an_installation_works_without_the_checkout(work, prefix, monkeypatch):
    assert not list(prefix.rglob("*fake*"))
    assert_it_works(work, monkeypatch, prefix, without_the_checkout(work))


@pytest.mark.parametrize("program", ["samerig", "samerig-coordinator", "samerig-agent"])
def test_a_program_has_a_version_an_example_and_a_manual(work, program):
    assert re.fullmatch(rf"{program} \d+\.\d+\.\d+\n", output(BUILD / "bin" / program, "--version"))
    assert program in output(BUILD / "bin" / program, "--help").partition("\nExamples:\n")[2]
    page = BUILD / f"share/man/man1/{program}.1"
    assert output("groff", "-man", "-ww", "-z", page) == ""


# Types each line and a tab into a real line editor, and prints what the line has become.
ZSH = r"""
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell 'PS1=; fpath=($FOLDER $fpath); autoload -U compinit; compinit -u -D; eval $SETUP'
zpty -w shell 'show() { print -r "<""<$BUFFER>>"; BUFFER= }; zle -N show; bindkey "^T" show'
zpty -w shell 'print REA""DY'
zpty -r shell seen '*READY*'
for line; do
  zpty -w -n shell $line$'\t\C-t'
  zpty -r shell seen '*<<*>>*'
  print -r -- ${${seen##*<<}%%>>*}
done
zpty -d shell
"""


@pytest.mark.parametrize("loaded", ["installed", "sourced"])
def test_zsh_completes_commands_flags_choices_and_files(work, loaded):
    work.write("suite.yaml", "")
    lines = {"samerig tok": "token", "samerig token cr": "create", "samerig run sui": "suite.yaml",
             "samerig run --super": "--supersede", "samerig token create x --role v": "viewer",
             "samerig-agent --lock": "--lock-clocks", "samerig-coordinator --log-format j": "json"}
    env = {"FOLDER": f"{BUILD}/share/zsh/vendor-completions"} if loaded == "installed" else {
        "SETUP": f"for p in {BUILD}/bin/*; do source <($p --completion zsh); done"}
    typed = output("zsh", "-fc", ZSH, "zsh", *lines, cwd=work.path,
                   env={**work.env, "TERM": "dumb", **env})
    assert [line.split()[-1] for line in typed.splitlines()] == list(lines.values())


def test_systemd_accepts_the_units_and_users(work, prefix):
    root = work.build("root")
    shutil.move(prefix, root / "usr")
    work.write("root/usr/bin/kill", "#!/bin/sh\n")
    work.write("root/usr/lib/systemd/system/sysinit.target", "[Unit]\n")
    units = [f"samerig-{daemon}.service" for daemon in DAEMONS]
    assert output("systemd-analyze", "verify", "--man=no", f"--root={root}", *units) == ""

    users = output("systemd-sysusers", "--dry-run", f"--root={root}")
    for made in ("user 'samerig'", "user 'samerig-job'", "group 'render'"):
        assert f"Creating {made}" in users


def test_the_shipped_configs_run_a_lab_that_tells_systemd_when_it_is_ready(work):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(work.path / "notify"))
        systemd.settimeout(DEADLINE)
        env = {"NOTIFY_SOCKET": work.path / "notify"}
        lab = Lab(work, "--config", CONFIGS / "coordinator.yaml", "--http", "127.0.0.1:0", env=env)
        assert systemd.recv(64) == b"READY=1"
        agent = lab.agent("m1", "--config", CONFIGS / "agent.yaml", env=env)
        assert systemd.recv(64) == b"READY=1"
    lab("run", "--", "true")
    assert (agent.stop(), lab.coordinator.stop()) == (0, 0)


def test_a_standby_tells_systemd_that_it_is_ready(work):
    store = ["--store", Postgres(work).url]
    Lab(work, *store)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{work.path}")
        systemd.settimeout(DEADLINE)
        work.start("samerig-coordinator", "--data", "lab", "--listen", "127.0.0.1:0", *store,
                   env={"NOTIFY_SOCKET": f"@{work.path}"})
        assert systemd.recv(64) == b"READY=1"


def check_config(work, daemon, text):
    process = work.start(f"samerig-{daemon}", "--config", work.write("c.yaml", text),
                         "--check-config")
    return process.wait(), process.stderr


@pytest.mark.parametrize("daemon", DAEMONS)
def test_every_setting_that_a_config_shows_is_valid(work, daemon):
    text = re.sub(r"(?m)^#(?=[a-z]|  )", "", (CONFIGS / f"{daemon}.yaml").read_text())
    text = re.sub(r"/etc/samerig/\w+\.pem", str(work.write("some.pem", "")), text)
    text = text.replace("samerig-job", "nobody").replace("data: /var/lib/", "data: made/")
    assert "\nlog-level: info" in text
    assert check_config(work, daemon, text) == (0, "")
    assert not (work.path / "made").exists()


@pytest.mark.parametrize("daemon, text, where, remedy", [
    ("coordinator", "data: d", "c.yaml: ", 'listen: ":7400"'),
    ("coordinator", "data: d\nlisten: :1\nhttp: unix:/s", "c.yaml:3: ", "HOST:PORT"),
    ("coordinator", "data: d\nlisten: :1\ntls_key: c.yaml", "c.yaml:3: ", "all three"),
    ("coordinator", "data: d\nlisten: :1\ntls-key: absent.pem", "c.yaml:3: ", "can read"),
    ("agent", "data: d", "c.yaml: ", "--token-file"),
    ("agent", "data: d\ntoken-file: t\nserver: lab", "c.yaml:3: ", "HOST:PORT"),
    ("agent", "data: d\ntoken-file: t\njob-user: nobody-at-all", "c.yaml:3: ", "add that user"),
    ("agent", "data: d\ntoken-file: t\nlabel:\n  rack: 3\n  machine: x", "c.yaml:5: ", "--name"),
    ("agent", "data: d\ntoken-file: t\nlabel: {my rack: 3}", "c.yaml:3: ", "letters"),
])
def test_a_wrong_config_names_file_line_and_remedy(work, daemon, text, where, remedy):
    code, message = check_config(work, daemon, text)
    assert code == 2 and where in message and remedy in message, message
