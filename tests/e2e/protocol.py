"""A client written from the .proto files alone, for what `samerig` and the agent never send."""

import base64
import functools
import hashlib
import os
import queue
import secrets
import ssl
import subprocess
from dataclasses import dataclass

# The tests start programs while channels are open, so gRPC's fork handlers are turned off.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
os.environ["GRPC_VERBOSITY"] = "NONE"

import grpc  # noqa: E402
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory  # noqa: E402

from harness import DEADLINE, ROOT  # noqa: E402


@functools.cache
def methods():
    """The descriptor of every RPC, by name."""
    files = sorted(str(path.relative_to(ROOT / "proto")) for path in ROOT.glob("proto/**/*.proto"))
    compiled = subprocess.check_output(
        ["protoc", "--include_imports", "-o/dev/stdout", *files], cwd=ROOT / "proto")
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(compiled).file:
        pool.Add(file)
    return {
        method.name: method for file in files
        for service in pool.FindFileByName(file).services_by_name.values()
        for method in service.methods
    }


def message_type(descriptor):
    return message_factory.MessageFactory(descriptor.file.pool).GetPrototype(descriptor)


@dataclass
class Token:
    addresses: list
    server_name: str
    authority: bytes
    secret: str

    @classmethod
    def read(cls, path):
        _, *encoded, secret, _ = path.read_text().strip().split(".")
        addresses, name, authority = (base64.urlsafe_b64decode(part + "==") for part in encoded)
        return cls(addresses.decode().split("\n"), name.decode(), authority, secret)


class Client:
    def __init__(self, token_file, secret=None):
        token = Token.read(token_file)
        self.token_file, self.secret = token_file, token.secret if secret is None else secret
        self.channel = grpc.secure_channel(
            token.addresses[0],
            grpc.ssl_channel_credentials(ssl.DER_cert_to_PEM_cert(token.authority).encode()),
            [("grpc.ssl_target_name_override", token.server_name), ("grpc.enable_http_proxy", 0)])

    def open(self, name, requests):
        """Returns the responses, as they come. A request is a dict of fields, or bytes."""
        method = methods()[name]
        request_type = message_type(method.input_type)
        return self.channel.stream_stream(
            f"/{method.containing_service.full_name}/{name}",
            lambda r: r if isinstance(r, bytes) else request_type(**r).SerializeToString(),
            message_type(method.output_type).FromString,
        )(iter(requests), timeout=DEADLINE,
          metadata=[("authorization", f"Bearer {self.secret}")] if self.secret else [])

    def __call__(self, method, /, **fields):
        """Returns the last response."""
        return list(self.open(method, [fields]))[-1]

    def ending(self, method, /, *requests):
        """How the call ends: the name of its code, and its message."""
        return ending(self.open(method, requests))

    def join(self, machine):
        """Joins the lab as `machine`, and returns a client with that machine's own secret."""
        secret = secrets.token_hex(32)
        self("Join", machine=machine, secret=secret)
        return Client(self.token_file, secret)


def ending(responses):
    try:
        list(responses)
    except grpc.RpcError as error:
        return error.code().name, error.details()
    return "OK", ""


def hello(machine, protocol=2, **device):
    """The first request of a session."""
    return {
        "sequence": 1, "hello": {"machine": machine, "protocol": protocol, "instance": machine},
        "machine": {
            "labels": {"machine": machine}, "fingerprint": {"isolation": "ISOLATION_FULL"},
            "devices": [{"id": "cpu", "model": "test"} | device],
        },
    }


class Session:
    """An agent's stream, open until `close`. It runs nothing."""

    def __init__(self, client, first_request):
        self._requests = queue.SimpleQueue()
        self._requests.put(first_request)
        self.responses = client.open("Session", iter(self._requests.get, None))
        self.first = next(self.responses)

    def send(self, request):
        self._requests.put(request)

    def assignment(self):
        response = self.first
        while not response.attempts:
            response = next(self.responses)
        return response.attempts[0].assignment

    def close(self):
        self._requests.put(None)
        return ending(self.responses)


def chunk(content, digest=None):
    """The request that uploads one small blob, as a Zstandard frame of one raw block."""
    frame = b"\x28\xb5\x2f\xfd\x00\x58" + (len(content) << 3 | 1).to_bytes(3, "little") + content
    return {"chunk": {
        "digest": digest or hashlib.sha256(content).hexdigest(), "data": frame, "last": True}}


def tree(*entries):
    """A serialised Tree."""
    descriptor = methods()["Upload"].input_type.file.message_types_by_name["Tree"]
    return message_type(descriptor)(entries=entries).SerializeToString()
