"""A set of mocks that share one authority, and the config that leads a box to them."""

import json
import socket

from .certificates import Authority
from .server import HttpMock, TcpMock


class Mocks:
    def __init__(self, folder):
        self.authority = Authority(folder / "mock-certificates")
        self.hosts = {}
        self._servers = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for server in self._servers:
            server.close()

    def add(self, server):
        """`server` needs `name`, `address` and `close()`."""
        self._servers.append(server)
        self.hosts[server.name] = server.address
        return server

    def https(self, name, handler=None, **options):
        return self.add(HttpMock(name, handler, self.authority.server_context(name), **options))

    def http(self, name, handler=None, **options):
        return self.add(HttpMock(name, handler, **options))

    def tcp(self, name, handler, **options):
        return self.add(TcpMock(name, handler, **options))

    def refusing_port(self, address="127.0.0.1", port=0):
        """Holds a port without listening on it, so that connections to it are refused."""
        holder = socket.socket()
        self._servers.append(holder)
        holder.bind((address, port))
        return holder.getsockname()[1]

    def gateway_table(self, *lines):
        """The [gateway] table for the mocks made so far, with further `key = value` lines."""
        hosts = ", ".join(f'"{name}" = {json.dumps(to)}' for name, to in self.hosts.items())
        ca_file = f'ca_file = "{self.authority.certificate}"'
        return "\n".join(["[gateway]", f"hosts = {{ {hosts} }}", ca_file, *lines, ""])
