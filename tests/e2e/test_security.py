"""Tokens, certificates, and what each role may reach."""

import hashlib
import os
import signal
import socket
import ssl
import subprocess

import pytest

from checkouts import Checkout
from harness import Cli, Lab, reported, until
from protocol import Client, Session, Token, chunk, ending, hello, tree


def waiting_batch(cli, work, content="1"):
    build = work.build(f"build-{content}", value=content)
    return cli.submit(work.suite(reported("gemm")), "--candidate", build)


def served_certificate(lab):
    host, port = lab.address.split(":")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_alpn_protocols(["h2"])
    with context.wrap_socket(socket.create_connection((host, port))) as connection:
        return connection.getpeercert(binary_form=True)


def test_secrets_are_stored_hashed_and_keys_are_private(lab):
    secret = Token.read(lab.token("ci", "submitter")).secret
    for path in [lab.data, *lab.data.rglob("*")]:
        assert (path.is_dir() and path != lab.data) or path.stat().st_mode & 0o077 == 0, path
        assert path.is_dir() or secret.encode() not in path.read_bytes(), path
    assert secret not in lab.coordinator.stderr + lab("audit").stdout + lab("token", "list").stdout


def test_a_submitter_cancels_only_its_own(lab, work):
    ann, bob = lab.user("ann", "submitter"), lab.user("bob", "submitter")
    first, second = waiting_batch(ann, work), waiting_batch(ann, work)
    assert "belongs to ann" in bob("cancel", first, code=(2, 3)).stderr
    assert lab.json("status", first)["outcome"] == "running"
    ann("cancel", first)
    lab("cancel", second)
    assert [b["outcome"] for b in lab.json("batches")["batches"]] == ["cancelled"] * 2
    log = [(e["actor"], e["action"], e["denied"]) for e in lab.json("audit")["entries"]]
    assert log[-5:] == [("ann", "Submit", False)] * 2 + [
        ("bob", "Cancel", True), ("ann", "Cancel", False), ("admin", "Cancel", False)]


def test_a_secret_variable_reaches_its_job_its_owner_and_no_one_else(lab, work):
    lab.agent()
    ann, bob = lab.user("ann", "submitter"), lab.user("bob", "submitter")
    suite = work.suite(reported("gemm", "echo ${#HF_TOKEN}${#DB_PASSWORD}"))
    report = ann.json("run", suite, "--env", "HF_TOKEN=hunter2", "--env", "SIZE=large",
                      "--base-env", "DB_PASSWORD=hunter2", "--candidate-env=DB_PASSWORD=hunter2")
    assert report["results"][0]["candidate"]["median"] == 77

    def jobs_read_by(cli):
        return str(list(Client(cli.token_file).open("GetReport", [{"batch": 1}])))

    for reader in (bob, lab.user("wall", "viewer")):
        assert "large" in jobs_read_by(reader) and "hunter2" not in jobs_read_by(reader)
    assert "hunter2" not in ann("report", "b1", "--format", "sycl").stdout + str(report)
    assert "only ann or an admin" in bob("rerun", "b1", code=2).stderr
    assert ann.json("rerun", "b1")["results"][0]["candidate"]["median"] == 77


def test_a_build_that_holds_a_token_is_not_sent(lab, work):
    build = work.build("app", {"tokens.txt": "a b c", "ci/lab.token": lab.token_file.read_text()})
    assert "lab.token is a lab's token" in lab(
        "submit", "--candidate", build, "--", "true", code=2).stderr
    assert not [path for path in (lab.data / "blobs").rglob("*") if path.is_file()]
    (build / "ci/lab.token").unlink()
    lab.submit("--candidate", build, "--", "true")


def test_a_private_env_file_with_a_secret_is_not_sent(lab, work):
    repo = Checkout(work)
    repo.commit({".gitignore": ".env\n", ".env.example": "HF_TOKEN=put-yours-here\n"})
    submit = ("submit", "--candidate", repo.path, "--", "true")
    repo.write({".env": "THREADS=4\n"})
    lab(*submit)
    repo.write({".env": "THREADS=4\r\nexport HF_TOKEN='hf_Zq81LmXw40'\r\n"})
    assert ".env holds a secret" in lab(*submit, code=2).stderr
    repo.write({".samerigignore": ".env\n"})
    lab(*submit)


def test_strangers_cannot_fill_the_audit_log(lab):
    stranger = Client(lab.token_file, "guess")
    for _ in range(300):
        assert stranger.ending("Identify", {})[0] == "UNAUTHENTICATED"
    assert 1 < len(lab.json("audit", "--limit", 1000)["entries"]) < 300


def test_revoking_cuts_a_live_stream_for_good(lab, work):
    waiting_batch(lab, work)
    viewer = lab.user("wall", "viewer")
    watch = Client(viewer.token_file).open("Watch", [{"batch": 1}])
    next(watch)
    lab("token", "revoke", "wall")
    assert "was revoked" in ending(watch)[1]
    lab.restart()
    assert "was revoked" in viewer("machines", code=(2, 3)).stderr


def test_expiry_cuts_a_live_stream_but_not_a_machine_that_joined(lab, work):
    waiting_batch(lab, work)
    machine = Client(lab.token("brief", "agent", "--expires", "8s")).join("m1")
    watch = Client(lab.token("wall", "viewer", "--expires", "8s")).open("Watch", [{"batch": 1}])
    next(watch)
    assert "expired at" in ending(watch)[1]
    assert Client(machine.token_file).ending("Join", {})[0] == "UNAUTHENTICATED"
    assert Session(machine, hello("m1")).close()[0] == "OK"


def test_revoking_a_join_token_cuts_its_machines_alone(lab):
    old, new = Client(lab.token("old", "agent")), Client(lab.token("new", "agent"))
    cut, moved = old.join("m1"), old.join("m2")
    new("Join", machine="m2", secret=moved.secret)
    sessions = Session(cut, hello("m1")), Session(moved, hello("m2"))
    lab("token", "revoke", "old")
    assert "machine/m1 was revoked" in ending(sessions[0].responses)[1]
    assert sessions[1].close()[0] == "OK"


def test_a_name_belongs_to_its_machine(lab):
    rack, other = Client(lab.token("rack", "agent")), Client(lab.token("other", "agent"))
    first = rack.join("m1")
    claim = {"machine": "m1", "secret": "x" * 32}
    session = Session(first, hello("m1"))
    assert "already connected" in rack.ending("Join", claim)[1]
    session.close()
    until(lambda: lab.machine("m1")["state"] == "offline")
    assert "another token" in other.ending("Join", claim)[1]

    wiped = rack.join("m1")
    assert first.ending("Session", hello("m1"))[0] == "UNAUTHENTICATED"
    assert wiped.ending("Session", hello("m2"))[0] == "PERMISSION_DENIED"
    assert wiped.ending("Join", claim | {"machine": "m2"})[0] == "PERMISSION_DENIED"

    lab("token", "revoke", "machine/m1")
    assert "was revoked" in rack.ending("Join", claim)[1]
    lab("remove", "m1")
    assert other.ending("Join", claim)[0] == "OK"


def test_a_machine_reads_only_the_files_of_its_own_job(lab, work):
    rack = Client(lab.token("rack", "agent"))
    mine, idle = rack.join("m1"), rack.join("m2")
    waiting_batch(lab, work, "1")
    assignment = Session(mine, hello("m1")).assignment()
    waiting_batch(lab, work, "2")
    build = assignment.job.candidate.build.tree

    def download(client, content):
        digest = hashlib.sha256(content).hexdigest()
        return client.ending("Download", {"tree": build, "digests": [digest]})[0]

    assert download(mine, b"1") == "OK"
    assert download(mine, b"2") == download(idle, b"1") == "PERMISSION_DENIED"
    assert mine.ending("GetBaselines", {"id": assignment.id})[0] == "OK"
    assert idle.ending("GetBaselines", {"id": assignment.id})[0] == "PERMISSION_DENIED"
    lab("cancel", "b1")
    assert download(mine, b"1") == "PERMISSION_DENIED"


@pytest.mark.parametrize("entry", [
    {"path": b"../outside", "kind": "KIND_FOLDER"},
    {"path": b"/absolute", "kind": "KIND_FOLDER"},
    {"path": b"link", "kind": "KIND_LINK", "link_target": b""},
    {"path": b"absent", "kind": "KIND_FILE", "digest": "0" * 64},
])
def test_a_bad_tree_is_refused_at_submit(lab, work, entry):
    waiting_batch(lab, work)
    admin = Client(lab.token_file)
    reports = [part.report for part in admin.open("GetReport", [{"batch": 1}])]
    spec = reports[0].batch.spec
    job = spec.jobs.add()
    job.CopyFrom(next(job for report in reports for job in report.jobs).spec)
    spec.key = ""
    assert admin.ending("Submit", {"spec": spec})[0] == "OK"
    upload = chunk(tree(entry))
    admin("Upload", **upload)
    job.candidate.build.tree = upload["chunk"]["digest"]
    assert admin.ending("Submit", {"spec": spec})[0] in ("INVALID_ARGUMENT", "FAILED_PRECONDITION")
    assert len(lab.json("batches")["batches"]) == 2


def test_limits_on_uploads_and_the_queue(work):
    lab = Lab(work, "--max-upload", "1MiB", "--max-queue", 2)
    suite = work.suite(reported("gemm"))
    for name, content in (("noise", os.urandom(2 << 20)), ("zeros", bytes(2 << 20))):
        refusal = lab("submit", suite, "--candidate", work.build(name, big=content), code=(2, 3))
        assert "MiB" in refusal.stderr and "limit" in refusal.stderr
    waiting_batch(lab, work)
    waiting_batch(lab, work)
    assert "queue" in lab("submit", suite, code=(2, 3)).stderr
    assert len(lab.json("batches")["batches"]) == 2


def test_a_small_request_that_would_fill_the_memory_is_refused(lab):
    ten_million_empty_jobs = b"\x0a\x00" * 10_000_000
    code, message = Client(lab.token_file).ending("EstimateJobs", ten_million_empty_jobs)
    assert code == "INVALID_ARGUMENT" and "512 MiB" in message


def test_a_token_of_another_lab_is_refused_before_its_secret_is_sent(lab, work):
    other = Lab(work, name="other")
    assert "cannot trust" in other("--server", lab.address, "machines", code=(2, 3)).stderr
    assert not any(entry["denied"] for entry in lab.json("audit")["entries"])


def test_a_lost_or_revoked_admin_token_is_recovered(lab, work):
    lost = Cli(work, work.write("lost.token", lab.token_file.read_text()))
    lab.token_file.unlink()
    lab.coordinator.signal(signal.SIGHUP)
    lab.wait_ready()
    assert "does not know the token" in lost("machines", code=(2, 3)).stderr

    lab("token", "revoke", "admin", code=None)
    lab.coordinator.restart()
    lab.coordinator.wait_for("was revoked; for a new one, delete the file")
    lab.token_file.unlink()
    lab.restart()


def test_the_certificate_renews_itself(work):
    lab = Lab(work, "--certificate-lifetime", "15s")
    first = served_certificate(lab)
    until(lambda: served_certificate(lab) != first, "a new certificate")
    lab("machines")


def test_an_admin_brings_their_own_certificate(work):
    def make(name, *more):
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-nodes", "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.crt",
             *more], cwd=work.path, check=True, capture_output=True)

    def flags(key="own.key", authority="root.crt"):
        return ["--tls-certificate", "own.crt", "--tls-key", key, "--tls-authority", authority]

    make("root")
    make("stranger")
    make("own", "-CA", "root.crt", "-CAkey", "root.key", "-addext", "subjectAltName=DNS:*.lab.test")
    lab = Lab(work, *flags())
    assert served_certificate(lab) == ssl.PEM_cert_to_DER_cert((work.path / "own.crt").read_text())
    for wrong, cause in ((flags(key="root.key"), "not the certificate's own"),
                         (flags(authority="stranger.crt"), "does not vouch")):
        refused = work.start("samerig-coordinator", "--data=x", "--listen=127.0.0.1:0", *wrong)
        assert refused.wait() == 1 and cause in refused.stderr
