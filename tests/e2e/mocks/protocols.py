"""Handlers and servers for what is not plain HTTP/1.1: WebSocket, HTTP/2 and a company's proxy."""

import base64
import contextlib
import hashlib
import json
import socket
import subprocess
import threading
from pathlib import Path

from .server import Reply

WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
TEXT, BINARY = 1, 2


def echo_bytes(wire):
    while True:
        wire.send(wire.read_some())


def websocket_echo(request, greeting=b"hello"):
    """Sends `greeting` with the 101, then echoes short frames, adding them to `request.body`."""

    def frame(opcode, payload):
        return bytes([0x80 | opcode, len(payload)]) + payload

    key = request.header("sec-websocket-key") + WEBSOCKET_GUID
    accept = base64.b64encode(hashlib.sha1(key.encode()).digest())
    head = b"HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    request.wire.send(head + b"Sec-WebSocket-Accept: %s\r\n\r\n" % accept + frame(TEXT, greeting))
    while True:
        first, size = request.wire.read(2)
        mask, masked = request.wire.read(4), request.wire.read(size & 0x7F)
        payload = bytes(byte ^ mask[at % 4] for at, byte in enumerate(masked))
        request.body += payload
        request.wire.send(frame(first & 0xF, payload))


def company_proxy(password, ports):
    """A handler that wants `user:password`, and tunnels CONNECT to those loopback `ports`."""
    wanted = "Basic " + base64.b64encode(f"user:{password}".encode()).decode()

    def pump_down(upstream, wire):
        with contextlib.suppress(OSError):
            while data := upstream.recv(1 << 16):
                wire.send(data)

    def handler(request):
        if request.header("proxy-authorization") != wanted:
            return Reply(b"", 407, [("Proxy-Authenticate", "Basic")])
        if request.method != "CONNECT":
            return Reply(b"from the proxy\n")
        with socket.create_connection(("127.0.0.1", ports[request.target])) as upstream:
            request.wire.send(b"HTTP/1.1 200 OK\r\n\r\n")
            threading.Thread(target=pump_down, args=[upstream, request.wire], daemon=True).start()
            while True:
                upstream.sendall(request.wire.read_some())

    return handler


class Http2Mock:
    """Speaks only HTTP/2; http2_server.js lists its paths. Without an authority it has no TLS."""

    address = "127.0.0.1"

    def __init__(self, name, authority=None):
        script = Path(__file__).with_name("http2_server.js")
        files = authority.issue(name) if authority else []
        self._process = subprocess.Popen(["node", script, *files], stdout=subprocess.PIPE)
        self.name, self.port = name, int(self._process.stdout.readline())
        self.authority = f"{name}:{self.port}"
        self.url = f"{'https' if authority else 'http'}://{self.authority}"

    def stop(self):
        """Ends the server and returns the headers of each request that it saw."""
        self._process.kill()
        return [json.loads(line) for line in self._process.stdout]

    def close(self):
        with self._process:
            self._process.kill()
