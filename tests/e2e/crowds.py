"""Clients that are slow, many or wasteful, for a lab on loopback."""

import contextlib
import http.client
import resource
import socket
import ssl
import struct
import zlib

from harness import DEADLINE, Lab, free_port

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
# 127.0.0.1 as one number. The coordinator does not recognise this form as loopback, so it uses TLS.
LOOPBACK_AS_A_NUMBER = "2130706433"


def packed_zeros(megabytes):
    """That many megabytes of zeros, gzipped to about a kilobyte each."""
    packer = zlib.compressobj(wbits=31)
    return b"".join(packer.compress(bytes(1 << 20)) for _ in range(megabytes)) + packer.flush()


def head(method, path, headers=()):
    fields = "".join(f"{name}: {value}\r\n" for name, value in dict(headers).items())
    return f"{method} {path} HTTP/1.1\r\nHost: lab\r\n{fields}\r\n".encode()


def response_on(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    response.body = response.read()
    return response


def frame(kind, flags, stream, payload=b""):
    """One HTTP/2 frame."""
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def open_calls(path, count, request=None):
    """The start of an HTTP/2 connection with gRPC calls that never end their requests."""
    fields = {":method": "POST", ":scheme": "https", ":path": path, ":authority": "lab",
              "content-type": "application/grpc", "te": "trailers"}
    # The first call puts the fields in HPACK's table, and later calls refer to each by one byte.
    spelt = b"".join(b"\x40%c%s%c%s" % (len(name), name.encode(), len(value), value.encode())
                     for name, value in fields.items())
    named = bytes(0x80 + 61 + len(fields) - index for index in range(len(fields)))
    # With a window of 0 for each call, no answer can be sent.
    sent = [b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", frame(4, 0, 0, struct.pack(">HI", 4, 0))]
    for stream in range(1, 2 * count, 2):
        sent.append(frame(1, 4, stream, spelt if stream == 1 else named))
        if request is not None:
            sent.append(frame(0, 0, stream, struct.pack(">BI", 0, len(request)) + request))
    return b"".join(sent)


def is_cut(connection):
    """Whether the server has closed the connection. Discards anything that the server sent."""
    connection.setblocking(False)
    try:
        while connection.recv(1 << 16):
            pass
    except (BlockingIOError, ssl.SSLWantReadError):
        return False
    except OSError:
        pass
    finally:
        connection.settimeout(DEADLINE)
    return True


class RawSocketLab(Lab):
    """A lab with `--http`, and bare connections to both of its ports."""

    def __init__(self, work, *flags, tls=False, **options):
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        self.http_port = free_port()
        host = LOOPBACK_AS_A_NUMBER if tls else "127.0.0.1"
        super().__init__(work, "--http", f"{host}:{self.http_port}", *flags, **options)
        self.grpc_port = int(self.address.split(":")[1])
        self.trust = ssl.create_default_context(cafile=self.data / "tls/authority.crt")
        self.tls = tls
        self._opened = []

    def dial(self, port, source="127.0.0.1"):
        """A TCP connection, which `hang_up` closes."""
        self._opened.append(socket.create_connection(("127.0.0.1", port), DEADLINE, (source, 0)))
        self._opened[-1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self._opened[-1]

    def connect(self, sent=b"", source="127.0.0.1"):
        """Connects to the HTTP port, and sends the bytes `sent`."""
        connection = self.dial(self.http_port, source)
        if self.tls:
            connection = self.trust.wrap_socket(connection, server_hostname="localhost")
            self._opened.append(connection)
        connection.sendall(sent)
        return connection

    def call(self, sent):
        """Connects to the gRPC port, and sends the bytes `sent` unless the server hangs up."""
        trust = ssl.create_default_context(cafile=self.data / "tls/authority.crt")
        trust.set_alpn_protocols(["h2"])
        connection = trust.wrap_socket(self.dial(self.grpc_port), server_hostname="localhost")
        self._opened.append(connection)
        with contextlib.suppress(OSError):
            connection.sendall(sent)
        return connection

    def ask(self, path, body=None, headers=()):
        """A GET, or with a body a POST."""
        length = {} if body is None else {"Content-Length": len(body)}
        sent = head("GET" if body is None else "POST", path, length | dict(headers))
        with self.connect(sent + (body or b"")) as connection:
            return response_on(connection)

    def slow_clients(self, count):
        """Opens connections of four kinds in turn: silent, stalled in the headers, stalled in the
        body, and not reading their answers."""
        starts = [head("GET", "/healthz")[:-2] + b"Padding: " + b"x" * 8000,
                  head("POST", "/login", FORM | {"Content-Length": 16000}) + b"x" * 15000,
                  head("GET", "/chart.min.js") * 50]
        return [self.connect(starts[index % 4 - 1]) if index % 4 else self.dial(self.http_port)
                for index in range(count)]

    def hang_up(self):
        while self._opened:
            self._opened.pop().close()


def drip(connections):
    """Sends one more byte on each connection that is still open."""
    for connection in connections:
        with contextlib.suppress(OSError):
            connection.send(b"x")
