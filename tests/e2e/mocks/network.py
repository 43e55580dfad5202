"""A set of mocks that share one authority, and the config that leads a box to them."""

import json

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

    def gateway_table(self, *lines):
        """The [gateway] table for the mocks made so far, with further `key = value` lines."""
        hosts = ", ".join(f'"{name}" = {json.dumps(to)}' for name, to in self.hosts.items())
        ca_file = f'ca_file = "{self.authority.certificate}"'
        return "\n".join(["[gateway]", f"hosts = {{ {hosts} }}", ca_file, *lines, ""])
