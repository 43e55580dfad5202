"""Streamable HTTP: servers behind the gateway, and `dwbox mcp --listen`."""

import http.client
import json
import signal
import urllib.parse

import pytest
from harness import output
from mcp_rig import HELLO, NETWORK, WEB_ONLY, listen, wait_for
from mocks import Mocks, Reply

TOKEN = {"MAIL_TOKEN": "the-real-token"}
TOOL = {"name": "look", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}


class Service:
    """It answers in JSON, or with `breaks` on a stream that the client has to resume."""

    def __init__(self):
        self.session, self.health, self.breaks, self.owed = "one", 200, False, None

    def __call__(self, request):
        events = [("Content-Type", "text/event-stream")]
        if request.path == "/health":
            return Reply(status=self.health)
        if request.header("last-event-id") == "7":
            return Reply(headers=events, body=f"id: 8\r\ndata: {self.owed}\r\n\r\n".encode())
        if request.method != "POST":
            return Reply(status=405)
        message = json.loads(request.body)
        method = message["method"]
        if method != "initialize" and request.header("mcp-session-id") != self.session:
            return Reply(status=404)
        if "id" not in message:
            return Reply(status=202)
        result = {
            "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}},
            "tools/list": {"tools": [TOOL]},
            "tools/call": {"content": [], "session": self.session},
        }[method]
        self.owed = json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result})
        if self.breaks:
            return Reply(headers=events, body=b"id: 7\nretry: 10\ndata:\n\n")
        headers = [("Content-Type", "application/json"), ("Mcp-Session-Id", self.session)]
        return Reply(headers=headers, body=self.owed.encode())


@pytest.fixture
def web(rig, tmp_path):
    with Mocks(tmp_path) as mocks:
        service = Service()
        mock = mocks.https("mail.test", service)
        mock.service = service
        rig.table(mocks.gateway_table())
        rig.table(f'[mcp.web]\ntype = "http"\nurl = "{mock.url}/mcp"')
        rig.table('secret.ref = "env://MAIL_TOKEN"')
        rig.rules(WEB_ONLY)
        yield mock


def test_a_server_gets_its_credential_its_session_and_a_new_one_when_needed(rig, web):
    client = rig.hub(env=TOKEN)
    assert client.call("look")["result"]["session"] == "one"
    assert {request.header("authorization") for request in web.requests} == {
        "Bearer the-real-token"
    }
    assert web.requests[-1].header("mcp-protocol-version") == "2025-06-18"
    web.service.session = "two"
    assert client.call("look")["result"]["session"] == "two"
    web.service.breaks = True
    assert client.call("look")["result"]["session"] == "two"


def test_the_agent_cannot_use_a_servers_permits_or_credential(rig, web):
    script = f'echo "[$MAIL_TOKEN]"; curl -s -d x {web.url}/mcp'
    shown = output(rig.box.sh(script, env=TOKEN))
    assert shown.startswith("[]") and "[default-deny]" in shown
    rig.rules(f"permit (principal, {NETWORK}, resource);")
    assert "is not for `agent`" in output(rig.box.sh(script, env=TOKEN))
    assert web.requests == []


def test_a_server_needs_network_permits(rig, web):
    rig.rules()
    assert "[default-deny]" in rig.hub(env=TOKEN).call("web__look")["error"]["message"]
    assert web.requests == []


def test_a_health_url_is_checked(rig, web):
    rig.table(f'health = {{ url = "{web.url}/health", interval = "50ms", failures = 1000 }}')
    rig.hub(env=TOKEN).call("look")
    web.service.health = 500
    wait_for(lambda: rig.status("web").get("health") == "unhealthy")
    web.service.health = 200
    wait_for(lambda: rig.status("web").get("health") == "healthy")


def test_the_listener_admits_only_the_token_and_the_loopback(rig):
    rig.server("a")
    hub, url, token = listen(rig)
    hello = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO})
    call = '{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"echo"}}'

    def send(body, method="POST", **headers):
        connection = http.client.HTTPConnection(urllib.parse.urlsplit(url).netloc, timeout=30)
        headers = {"Authorization": f"Bearer {token}"} | headers
        connection.request(method, "/mcp", body, {k.replace("_", "-"): headers[k] for k in headers})
        response = connection.getresponse()
        text = response.read().decode()
        connection.close()
        return response.status, response.getheader("Mcp-Session-Id"), text

    assert send(hello, Authorization="Bearer wrong")[0] == send(hello, Authorization="")[0] == 401
    assert send(hello, Origin="https://page.test")[0] == send(hello, Host="page.test")[0] == 403
    assert send(call)[0] == send(f"[{hello}]")[0] == 400
    assert send("", Content_Length=str(64 << 20))[0] == 413
    session = {"Mcp_Session_Id": send(hello)[1]}
    assert send(call, MCP_Protocol_Version="1999-01-01", **session)[0] == 400
    assert '"result"' in send(call, **session)[2]
    assert send(None, "DELETE", **session)[0] == 200
    assert send(call, **session)[0] == 404
    assert len(rig.received("a", "tools/call")) == 1
    hub.process.send_signal(signal.SIGTERM)
    assert hub.process.wait(30) == 128 + signal.SIGTERM


def test_listening_needs_a_good_token(rig):
    rig.server("a")
    assert rig.box.dwbox("mcp", "--listen=0").returncode == 2
    short = rig.box.dwbox("mcp", "--listen=0", "--token-file", rig.box.write("token", "short"))
    assert short.returncode == 125 and "at least 16" in short.stderr
