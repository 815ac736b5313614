"""Slow, many and oversized requests on the coordinator's two ports. The tests share their labs."""

import gzip
import os
import signal
import ssl
import urllib.parse
import zlib

import pytest

from crowds import FORM, RawSocketLab, drip, head, is_cut, open_calls, packed_zeros, response_on
from harness import DEADLINE, Workspace, free_port, strict_json, until
from protocol import Client, Session, ending, grpc, hello

ACCEPT = "/api/regressions/r1/accept"
HEALTH = "/grpc.health.v1.Health/Check"
WATCH = "/grpc.health.v1.Health/Watch"
REFLECTION = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
SERVING = b"\x08\x01"


@pytest.fixture(scope="module", params=["plain", "tls"])
def shared(request):
    work = Workspace()
    try:
        yield RawSocketLab(work, tls=request.param == "tls")
    finally:
        work.close()


@pytest.fixture
def ports(shared):
    yield shared
    shared.hang_up()


def bearer(token_file):
    return {"Authorization": f"Bearer {token_file.read_text().strip()}"}


def count(process, what):
    """Of `task` or `fd`."""
    return len(os.listdir(f"/proc/{process.pid}/{what}"))


def test_a_body_is_bounded_as_it_is_sent_and_as_it_inflates(ports):
    packed = FORM | {"Content-Encoding": "gzip"}
    for body, headers, status, words in [
        (bytes(2 << 20), FORM, 413, b"limit of 16"), (packed_zeros(40), packed, 413, b"limit of"),
        (packed_zeros(10), packed, 413, b"limit of"),
        (packed_zeros(1)[:12], packed, 400, b"damaged"),
        (b"x", {"Content-Encoding": "br"}, 415, b"gzip or deflate"),
    ]:
        response = ports.ask("/login", body, headers)
        assert response.status == status and words in response.body
    promised = head("POST", ACCEPT, bearer(ports.token_file) | {"Content-Length": 1 << 40})
    assert b"limit of 64" in response_on(ports.connect(promised)).body

    chunked = head("POST", "/login", FORM | {"Transfer-Encoding": "chunked"})
    chunk = b"8000\r\n" + bytes(0x8000) + b"\r\n"
    assert response_on(ports.connect(chunked + chunk + b"0\r\n\r\n")).status == 413
    with pytest.raises((ConnectionError, ssl.SSLError)):
        ports.connect(chunked + chunk * 2000)
    assert response_on(ports.connect(head("GET", "/", {"Cookie": "x" * 33000}))).status == 431


def test_a_form_may_be_packed_or_chunked(ports):
    form = urllib.parse.urlencode({"a": "", "token": f" {ports.token_file.read_text()}"}).encode()
    chunked = head("POST", "/login", FORM | {"Transfer-Encoding": "chunked"})
    for response in (
        ports.ask("/login", gzip.compress(form), FORM | {"Content-Encoding": "GZIP"}),
        ports.ask("/login", zlib.compress(form), FORM | {"Content-Encoding": "deflate"}),
        response_on(ports.connect(chunked + b"%x\r\n%s\r\n0\r\n\r\n" % (len(form), form))),
    ):
        assert response.getheader("Location") == "./" and response.getheader("Set-Cookie")


def test_the_role_is_checked_before_a_body_is_read(ports):
    waiting = {"Content-Length": 100, "Expect": "100-continue"}
    for method, path, who, status in [
        ("POST", ACCEPT, {}, 401), ("POST", ACCEPT, bearer(ports.token("wall", "viewer")), 403),
        ("POST", "/api/lab", {}, 405), ("GET", "/api/lab", {}, 401), ("PUT", "/login", {}, 405),
        ("POST", ACCEPT, bearer(ports.token_file), 100),
    ]:
        assert ports.connect(head(method, path, waiting | who)).recv(12) == b"HTTP/1.1 %d" % status
    until(lambda: ("wall", True) in [
        (entry["actor"], entry["denied"]) for entry in ports.json("audit")["entries"]])


def test_one_connection_serves_many_requests_packed_as_each_asks(ports):
    connection = ports.connect()

    def get(path, headers=()):
        connection.sendall(head("GET", path, headers))
        return response_on(connection)

    plain = get("/chart.min.js", {"Accept-Encoding": "br, gzip;q=0"})
    assert b"Chart.js" in plain.body
    assert gzip.decompress(get("/chart.min.js", {"Accept-Encoding": "br, gzip"}).body) == plain.body
    assert get("/chart.min.js", {"If-None-Match": plain.getheader("ETag")}).status == 304
    assert b"samerig_leader 1" in gzip.decompress(get("/metrics", {"Accept-Encoding": "gzip"}).body)
    assert strict_json(get("/api/lab", bearer(ports.token_file)).body)["running"] == []
    connection.sendall(head("HEAD", "/healthz", {"Connection": "close"}))
    assert connection.makefile("rb").read().endswith(b"Content-Length: 3\r\n\r\n")


def test_slow_clients_take_no_thread_and_displace_only_each_other(work):
    ports = RawSocketLab(work)
    threads = count(ports.coordinator, "task")
    slow = ports.slow_clients(600)
    assert count(ports.coordinator, "task") < threads + 10
    assert ports.ask("/healthz").status == ports.ask("/readyz").status == 200
    assert ports.ask("/api/lab", headers=bearer(ports.token_file)).status == 200
    assert is_cut(slow[0])
    ports.hang_up()


def test_both_ports_leave_each_other_files_when_there_are_few(work):
    lab = RawSocketLab(work, prefix=["prlimit", "--nofile=256:256"])
    session = Session(Client(lab.token("rack", "agent")).join("m1"), hello("m1"))
    neighbour = lab.connect(head("GET", "/healthz")[:-2], source="127.0.0.2")
    for _ in range(300):
        lab.dial(lab.http_port)
    assert lab.ask("/healthz").status == 200
    neighbour.sendall(b"\r\n")
    assert response_on(neighbour).status == 200
    idle = [lab.dial(lab.grpc_port) for _ in range(300)]
    until(lambda: is_cut(idle[0]), "room to be made")
    assert count(lab.coordinator, "fd") < 200 and lab.ask("/healthz").status == 200
    session.send({"sequence": 2})
    next(session.responses)
    lab.hang_up()
    assert lab.machine("m1")["state"] != "offline" and session.close()[0] == "OK"


def test_a_client_that_drips_meets_a_deadline_and_a_later_one_a_renewed_certificate(work):
    lab = RawSocketLab(work, "--certificate-lifetime", "15s", tls=True)
    lab.trust.check_hostname, lab.trust.verify_mode = False, ssl.CERT_NONE
    first = lab.connect().getpeercert(binary_form=True)
    dripping = [lab.connect(b"GET /"),
                lab.connect(head("POST", "/login", {"Content-Length": 16000}))]
    half_a_handshake = lab.dial(lab.http_port)
    half_a_handshake.sendall(b"\x16\x03\x01\x10\x00")
    dripping.append(half_a_handshake)
    silent = [lab.dial(lab.http_port), lab.dial(lab.grpc_port), lab.connect(head("GET", "/login"))]
    until(lambda: drip(dripping) or all(map(is_cut, dripping + silent)), "the deadline", 100)
    until(lambda: lab.connect().getpeercert(binary_form=True) != first, "a new certificate")
    lab.hang_up()


def test_pages_load_while_every_worker_waits(work):
    lab, port = RawSocketLab(work), free_port()
    dashboard = lab.start("dashboard", "--port", port)
    dashboard.wait_for("#token=")
    secret = {"Authorization": "Bearer " + dashboard.stdout.strip().split("=")[1]}
    lab.http_port = port
    lab.coordinator.signal(signal.SIGSTOP)
    waiting = [lab.connect(head("GET", "/api/lab", secret)) for _ in range(20)]
    assert lab.ask("/login").status == 200
    lab.coordinator.signal(signal.SIGCONT)
    assert [response_on(connection).status for connection in waiting] == [200] * 20
    for connection in waiting:
        connection.sendall(head("GET", "/api/lab", secret) * 20)
    dashboard.signal(signal.SIGINT)
    assert dashboard.wait() == 0
    lab.hang_up()


def test_a_stranger_cannot_make_grpc_hold_a_large_or_packed_message(lab):
    def check(message, **options):
        channel = Client(lab.token_file, secret="").channel
        try:
            return channel.unary_unary(HEALTH)(message, timeout=DEADLINE, **options)
        except grpc.RpcError as error:
            return error.code().name

    for packing in (grpc.Compression.Gzip, grpc.Compression.Deflate):
        assert check(bytes(1 << 20), compression=packing) == "UNIMPLEMENTED"
    assert check(bytes(200 << 20)) == "UNAVAILABLE"
    assert Client(lab.token_file, "guess").ending("Submit", bytes(8 << 20))[0] == "UNAUTHENTICATED"
    assert check(b"") == SERVING


def test_strangers_cannot_leave_many_calls_open_and_real_health_clients_carry_on(work):
    lab = RawSocketLab(work)
    channel = Client(lab.token_file, secret="").channel
    check, watch = channel.unary_unary(HEALTH), channel.unary_stream(WATCH)
    watching = watch(b"")
    assert next(watching) == SERVING
    for path, calls, request in [(WATCH, 600, b""), (HEALTH, 600, None), (HEALTH, 600, b""),
                                 (REFLECTION, 10, None)]:
        pair = [lab.call(open_calls(path, calls, request)) for _ in range(2)]
        until(lambda pair=pair: any(map(is_cut, pair)), f"a caller of {path} to be cut")
        assert check(b"", timeout=DEADLINE) == SERVING
        lab.hang_up()

    idle = [lab.call(b"") for _ in range(20)]
    lab.call(open_calls(WATCH, 1100))
    until(lambda: is_cut(idle[0]), "those that may have sent as many to be cut")
    lab.hang_up()

    # Calls that have ended do not count.
    assert all(check(b"", timeout=DEADLINE) == SERVING for _ in range(1100))
    assert channel.unary_unary("/no.Such/Method").future(b"").code().name == "UNIMPLEMENTED"
    other = b"\x0a\x05other"
    assert next(watch(other, timeout=DEADLINE)) == b"\x08\x03"
    assert check.future(other, timeout=DEADLINE).code().name == "NOT_FOUND"
    assert watching.is_active()
    lab.coordinator.signal(signal.SIGTERM)
    assert lab.coordinator.wait() == 0 and ending(watching)[0] != "OK"
