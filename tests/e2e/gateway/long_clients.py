"""`make test-clients`: real toolchains through the gateway, and a stream that takes 90 seconds."""

import os
import time
from pathlib import Path

import pytest
from harness import output
from mocks import Reply
from mocks.git import git_over_http, make_repository
from mocks.protocols import Http2Mock
from network_box import SECRET, route

TOOLS = Path(os.environ["TOOLS"], "clients")

GO = """package main
import ("net/http"; "os")
func main() { if _, err := http.Get(os.Args[1]); err != nil { panic(err) } }
"""
JAVA = """public class Get {
    public static void main(String[] args) throws Exception {
        var uri = java.net.URI.create(args[0]);
        System.out.write(uri.toURL().openStream().readAllBytes());
        System.out.print(java.net.http.HttpClient.newHttpClient().send(
            java.net.http.HttpRequest.newBuilder(uri).build(),
            java.net.http.HttpResponse.BodyHandlers.ofString()).body());
    }
}"""
GRPC = """
import grpc, os, sys
channel = grpc.secure_channel(sys.argv[1], grpc.ssl_channel_credentials())
metadata = [("authorization", "Bearer " + os.environ["TOKEN"])]
print(channel.unary_unary("/echo")(b"one", metadata=metadata))
print(*channel.stream_stream("/echo")(iter([b"two", b"three"]), metadata=metadata))
try:
    channel.unary_unary("/error")(b"", metadata=metadata)
except grpc.RpcError as error:
    print(error.code().name)
"""

# The mock has no packages, so most of these fail, but only after it has answered them.
CLIENTS = {
    "python": "python3 -c 'import sys, urllib.request as u; u.urlopen(sys.argv[1])' $URL",
    "pip": "python3 -m pip download --retries 0 --disable-pip-version-check -i $URL example",
    "uv": f"echo example | {TOOLS}/bin/uv --no-cache pip compile --index-url $URL -",
    "npm": "npm view --no-update-notifier --registry $URL example",
    "go": "go run get.go $URL",
    "cargo": "cargo install --index $URL example",
}


TOOLS_TABLE = f"""
[agent]
env = {{ GOCACHE = "/tmp/go", CARGO_HOME = "/tmp/cargo", npm_config_cache = "/tmp/npm" }}
filesystem = {{ read = ["{TOOLS}", "."], write = ["."] }}
"""


@pytest.mark.parametrize("client", CLIENTS)
def test_c1_each_client_trusts_the_gateway(net, mocks, client):
    api = mocks.https("registry.test", lambda _: Reply(b"", 404))
    net.setup(TOOLS_TABLE)
    net.box.write("get.go", GO)
    result = net.box.sh(f"URL={api.url}; {CLIENTS[client]}", timeout=200)
    assert api.requests, result.stderr


def test_c1_git_trusts_the_gateway(net, mocks, tmp_path):
    remote = mocks.https("git.test", git_over_http(make_repository(tmp_path / "remote.git")))
    net.setup()
    net.sh(f"git ls-remote {remote.url}")
    assert remote.requests


def test_n2_java_needs_no_flags(net, mocks):
    api = mocks.https("api.test")
    net.setup()
    net.box.write("Get.java", JAVA)
    assert output(net.box.run("java", "Get.java", api.url, timeout=200)) == "ok\nok\n"


def test_h3_a_real_grpc_client(net, mocks):
    api = mocks.add(Http2Mock("grpc.test", mocks.authority))
    net.setup(route(api.authority), TOOLS_TABLE)
    printed = output(net.box.run(TOOLS / "bin/python", "-c", GRPC, api.authority))
    assert printed == "b'one'\nb'two' b'three'\nNOT_FOUND\n"
    assert {headers["authorization"] for headers in api.stop()} == {f"Bearer {SECRET}"}


def test_h1_a_slow_stream_arrives_whole(net, mocks):
    def events():
        for pause in 15, 15, 45, 15:
            time.sleep(pause)
            yield b"data: %d\n\n" % pause

    api = mocks.https("api.test", lambda _: Reply(events()))
    net.setup()
    assert net.sh(f"curl -sSN {api.url}", timeout=120).split()[1::2] == ["15", "15", "45", "15"]
