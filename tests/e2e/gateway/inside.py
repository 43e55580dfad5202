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
