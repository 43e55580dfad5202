"""Client code for the scripts that run in the box. It ignores the proxy variables."""

import contextlib
import http.client
import json
import os
import socket
import ssl
import sys
import time  # noqa: F401

TOKEN = os.environ.get("TOKEN")


def report(*values):
    print(json.dumps(values[0] if len(values) == 1 else values), flush=True)


def bearer(variable):
    return {"Authorization": "Bearer " + os.environ[variable]}


def wait_for_test():
    sys.stdin.readline()


def read_secret():
    with open(".env") as file:
        return file.read()


def tcp(authority):
    host, _, port = authority.rpartition(":")
    return socket.create_connection((host, int(port)), timeout=20)


def tls(authority, server_name=None):
    name = server_name or authority.rpartition(":")[0]
    return ssl.create_default_context().wrap_socket(tcp(authority), server_hostname=name)


def https(authority):
    return http.client.HTTPSConnection(authority, timeout=20)


def summary(response):
    headers = {name.lower(): value for name, value in response.getheaders()}
    return {"status": response.status, "headers": headers, "body": response.read().decode()}


def fetch(connection, target="/", method="GET", body=None, headers=None):
    connection.request(method, target, body, headers or {})
    return summary(connection.getresponse())


def reply_on(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return summary(response)


def send_raw(connection, text):
    connection.sendall(text.encode("latin-1"))
    return reply_on(connection)


def read_to_end(connection):
    data = b""
    with contextlib.suppress(ConnectionError, ssl.SSLEOFError):
        while part := connection.recv(1 << 16):
            data += part
    return data.decode("latin-1")


def read_until(connection, end):
    data = b""
    while not data.endswith(end) and (part := connection.recv(1)):
        data += part
    return data.decode("latin-1")


def stream_upload(authority, header="Transfer-Encoding: chunked"):
    connection = tls(authority)
    connection.sendall(f"PUT / HTTP/1.1\r\nHost: {authority}\r\n{header}\r\n\r\n".encode())
    return connection


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


def websocket(authority, *headers):
    """Returns the connection and the head of the reply."""
    connection = tls(authority)
    lines = ["GET /socket HTTP/1.1", f"Host: {authority}", "Connection: Upgrade", *headers]
    lines += ["Upgrade: websocket", "Sec-WebSocket-Key: a2V5", "Sec-WebSocket-Version: 13", "\r\n"]
    connection.sendall("\r\n".join(lines).encode())
    return connection, read_until(connection, b"\r\n\r\n")


def send_frame(connection, opcode, payload):
    connection.sendall(bytes([0x80 | opcode, 0x80 | len(payload), 0, 0, 0, 0]) + payload)


def read_frame(connection):
    with connection.makefile("rb", buffering=0) as file:
        first, size = file.read(1)[0], file.read(1)[0]
        return first & 0xF, b"".join(file.read(1) for _ in range(size)).decode("latin-1")
