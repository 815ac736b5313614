"""The commands of the compose file and the manifests, run with no container engine.

Each test has a network of its own, since the files name ports, and moves their folders into its
workspace.
"""

import re
import shutil
import subprocess

import pytest
import yaml

from harness import BUILD, ROOT, Cli, until
from namespaces import Namespace

MANIFESTS = ROOT / "deploy/kubernetes"


class Containers:
    def __init__(self, work):
        self.work, self.network = work, Namespace(work, "--net")
        self.network.sh("ip link set lo up")
        self.admin = Cli(work, work.path / "var/lib/samerig/admin.token")

    def here(self, text):
        text = re.sub(r"/(var/lib|run)/samerig", rf"{self.work.path}\g<0>", text)
        return re.sub(r"(coordinator|samerig\.samerig\.svc):7400", "127.0.0.1:7400", text)

    def start(self, command):
        program, *args = map(self.here, command)
        return self.work.start(shutil.which("env"), program, *args, prefix=self.network.prefix,
                               env={"PATH": f"{BUILD}/bin:/usr/bin:/bin"})

    def samerig(self, *args, **options):
        return self.admin(*args, prefix=self.network.prefix, **options).stdout

    def assert_it_runs_a_job(self, machine):
        until(lambda: machine in self.samerig("machines"), machine)
        self.samerig("run", "--on", f"machine={machine}", "--", "true")


def test_the_compose_file_makes_a_lab(work):
    if not shutil.which("docker-compose"):
        pytest.skip("docker-compose is not installed")
    checked = subprocess.check_output(
        ["docker-compose", "-f", ROOT / "deploy/containers/compose.yaml", "config"])
    services = yaml.safe_load(checked)["services"]
    assert services["coordinator"]["build"]["context"] == str(ROOT)
    containers = Containers(work)
    work.write("var/lib/samerig-agent/.volume", "")

    containers.start(services["coordinator"]["command"])
    until(lambda: containers.start(services["coordinator"]["healthcheck"]["test"][1:]).wait() == 0)
    for _ in ("the first start", "a later one"):
        assert containers.start(services["token"]["command"]).wait() == 0
    containers.start(services["agent"]["command"])
    containers.assert_it_runs_a_job("compose")


def test_the_manifests_make_a_lab(work):
    files = yaml.safe_load((MANIFESTS / "kustomization.yaml").read_text())["resources"]
    objects = {(one["kind"], one["metadata"]["name"]): one for file in files
               for one in yaml.safe_load_all((MANIFESTS / file).read_text())}

    def container(kind, name):
        return objects[kind, name]["spec"]["template"]["spec"]["containers"][0]

    containers = Containers(work)
    for name, text in objects["ConfigMap", "samerig-coordinator"]["data"].items():
        work.write(f"run/samerig/{name}", containers.here(text))
    coordinator = container("StatefulSet", "samerig-coordinator")
    containers.start(coordinator["command"]).wait_for("is listening")
    ports = {port["name"]: port["containerPort"] for port in coordinator["ports"]}
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        get = coordinator[probe]["httpGet"]
        url = f"{get['scheme']}://127.0.0.1:{ports[get['port']]}{get['path']}"
        curl = ["curl", "--fail", "--insecure", "--noproxy", "*", url]
        until(lambda: containers.start(curl).wait() == 0, probe)

    work.write("run/samerig/token", containers.samerig("token", "create", "k", "--role", "agent"))
    for vendor in ("nvidia", "intel"):
        command = container("DaemonSet", f"samerig-agent-{vendor}")["command"]
        node = f"{vendor}-1.nodes.example.com"
        agent = containers.start([word.replace("$(NODE)", node) for word in command])
        containers.assert_it_runs_a_job(node)
        assert agent.stop() == 0
