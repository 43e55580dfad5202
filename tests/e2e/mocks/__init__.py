"""Servers on loopback that stand in for the internet and record all that reaches them.

with Mocks(tmp_path) as mocks:
    api = mocks.https("api.test")
    box.config(mocks.gateway_table())
    box.run("curl", api.url + "/v1")
    assert api.requests[0].path == "/v1"
"""

from .certificates import Authority
from .network import Mocks
from .server import HttpMock, Reply, Request, TcpMock

__all__ = ["Authority", "HttpMock", "Mocks", "Reply", "Request", "TcpMock"]
