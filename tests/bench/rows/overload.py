"""Health checks and heartbeats while slow or wasteful clients with no token flood both ports."""

import contextlib
import itertools
import threading
import time
from collections.abc import Callable, Iterator
from statistics import median
from typing import Any

from e2e import crowds, protocol
from figures import MB, Figure, mb, ms
from usage import peak_memory

SLOW_CLIENTS = 1000
SECONDS = 15


@contextlib.contextmanager
def repeating(action: Callable[[], object], pause: float) -> Iterator[list[float]]:
    """Gives the seconds that each round took. A round that fails, fails the benchmark."""
    took: list[float] = []
    done = threading.Event()

    def repeat() -> None:
        while not done.wait(pause):
            start = time.monotonic()
            action()
            took.append(time.monotonic() - start)

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield took
        assert thread.is_alive()
    finally:
        done.set()
        thread.join()


def crowd(lab: Any) -> None:
    """Keeps SLOW_CLIENTS slow clients at the HTTP port, and replaces them all every 3 seconds."""
    slow: list[Any] = []
    end = time.monotonic() + SECONDS
    while time.monotonic() < end:
        crowds.drip(slow[1::4] + slow[2::4])
        replaced, slow = slow, lab.slow_clients(SLOW_CLIENTS)
        for connection in replaced:
            connection.close()
        time.sleep(3)


def withstand(work: Any, tls: bool) -> Iterator[Figure]:
    lab = crowds.RawSocketLab(work, tls=tls, name=f"lab-{tls}")
    machine = protocol.Client(lab.token("probe", "agent")).join("probe")
    session, sequence = protocol.Session(machine, protocol.hello("probe")), itertools.count(2)
    packed = crowds.FORM | {"Content-Encoding": "gzip"}
    bodies = itertools.cycle([(crowds.packed_zeros(400), packed), (crowds.packed_zeros(10), packed),
                              (bytes(2 * MB), crowds.FORM)])

    def check_health() -> None:
        assert lab.ask("/healthz").status == 200

    def beat() -> None:
        session.send({"sequence": next(sequence)})
        next(session.responses)

    def post() -> None:
        assert lab.ask("/login", *next(bodies)).status == 413

    before = peak_memory(lab.coordinator.pid)
    with repeating(check_health, 0.05) as checks, repeating(beat, 0.01) as beats:
        with repeating(post, 0.001) as posts:
            crowd(lab)
    grown = peak_memory(lab.coordinator.pid) - before
    lab.hang_up()
    session.close()
    yield Figure(f"{SLOW_CLIENTS:,} slow clients and {len(posts):,} oversized bodies over "
                 f"{'HTTPS' if tls else 'HTTP'}: the coordinator grows by", mb(grown),
                 f"from {mb(before)}", "50 MB", grown < 50 * MB)
    for what, waits in (("/healthz", checks), ("a heartbeat", beats)):
        yield Figure(f"{what} meanwhile", f"median {ms(median(waits))}, longest {ms(max(waits))}",
                     f"all {len(waits):,} answered")


def withstand_on_grpc(work: Any) -> Figure:
    lab = crowds.RawSocketLab(work, name="lab-grpc")
    before = peak_memory(lab.coordinator.pid)
    for packing in [protocol.grpc.Compression.Gzip, protocol.grpc.Compression.NoCompression] * 3:
        stranger = protocol.Client(lab.token_file, secret="")
        check = stranger.channel.unary_unary("/grpc.health.v1.Health/Check")
        with contextlib.suppress(protocol.grpc.RpcError):
            check(bytes(200 * MB), compression=packing)
    for _ in range(SLOW_CLIENTS):
        lab.dial(lab.grpc_port)
    lab("machines")
    grown = peak_memory(lab.coordinator.pid) - before
    lab.hang_up()
    return Figure(f"messages of 200 MB, packed and not, and {SLOW_CLIENTS:,} idle connections over "
                  "gRPC: the coordinator grows by", mb(grown), f"from {mb(before)}", "50 MB",
                  grown < 50 * MB)


def withstand_open_calls(work: Any) -> Figure:
    lab = crowds.RawSocketLab(work, name="lab-calls")
    before = peak_memory(lab.coordinator.pid)
    health = "/grpc.health.v1.Health/"
    kinds = [crowds.open_calls(path, 1000, request) for path, request in [
        (health + "Watch", b""), (health + "Check", None), ("/no.Such/Method", None),
        ("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", None)]]
    for sent in kinds * 128:
        lab.call(sent)
    lab("machines")
    grown = peak_memory(lab.coordinator.pid) - before
    lab.hang_up()
    return Figure("1,000 gRPC calls left open on each of 512 connections: the coordinator grows by",
                  mb(grown), f"from {mb(before)}")


def measure(work: Any, _inputs: object) -> Iterator[Figure]:
    yield from withstand(work, tls=False)
    yield from withstand(work, tls=True)
    yield withstand_on_grpc(work)
    yield withstand_open_calls(work)
