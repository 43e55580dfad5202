"""Calls by a server's usual command and through `dwbox mcp`, and what the policy makes of them."""

import json
import time
from pathlib import Path

import pytest
from harness import output
from mcp_rig import ANY_CALL, HELLO, echoed, wait_for


@pytest.fixture(params=["usual command", "hub outside", "hub inside"])
def connect(request, rig):
    def connect():
        if request.param == "hub inside":
            return rig.spawn(rig.box.command_line("sh", "-c", "dwbox mcp")).greet()
        return rig.hub(cwd="/") if request.param == "hub outside" else rig.direct("a")

    return connect


def test_a_call_is_judged_and_logged(rig, connect):
    rig.server("a")
    rig.rules("""
        @id("no_change") forbid (principal, action == Box::Action::"mcp:call", resource)
        when { context.input has tool && context.input.tool == "change" };""")
    client = connect()
    assert echoed(client.call("echo", price=19.99))["arguments"] == {"price": 19.99}
    error = client.call("change")["error"]
    assert error["code"] == -32001
    assert error["message"] == (
        "policy denied this operation on 'a/change' [policy: no_change]. (tools/call)"
    )
    assert client.finish() == 0
    assert [m["params"]["name"] for m in rig.received("a", "tools/call")] == ["echo"]
    assert [record["target"] for record in rig.box.denials()] == ["a/change"]
    (reply,) = [r["output"] for r in rig.box.log() if r["action"] == "mcp:call" and r["output"]]
    assert reply["reply"] == "result" and reply["microseconds"] > 0
    assert "19.99" not in json.dumps(rig.box.log())


def test_notifications_arrive_in_order_as_they_are_sent(rig, connect):
    rig.server("a")
    client = connect()
    number = client.begin("tools/call", name="announce", _meta={"progressToken": "t"})
    for step in (1, 2):
        assert client.read()["params"] == {"progressToken": "t", "progress": step}
        (rig.folder("a") / f"step{step}").touch()
    assert client.read()["id"] == number
    assert client.read()["method"] == "notifications/tools/list_changed"


def is_running(marker):
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if marker.encode() in path.read_bytes():
                return True
        except OSError:
            continue
    return False


def test_a_server_that_outlives_its_input_is_ended(rig):
    marker = f"600.{time.time_ns()}"
    rig.server("a", 'stop_timeout = "100ms"', flags=["stubborn", marker])
    client = rig.hub()
    assert client.tools() and is_running(marker)
    number = client.begin("tools/call", name="echo", arguments={"sleep": 0.2})
    client.finish()
    assert "result" in client.response(number)
    assert not is_running(marker)


def test_nothing_is_permitted_by_default(rig):
    rig.server("a")
    rig.rules(base="")
    client = rig.direct("a")
    assert client.greeting["result"]["serverInfo"]["name"] == "a"
    assert client.request("ping")["result"] == {}
    for method in ("tools/list", "resources/list", "vendor/anything"):
        assert "[default-deny]" in client.request(method)["error"]["message"]
    assert "[default-deny]" in client.call("echo")["error"]["message"]
    assert rig.received("a", "tools/call") == rig.received("a", "vendor/anything") == []


def test_the_usual_command_needs_a_permit_and_its_own_arguments(rig):
    rig.server("a")
    assert output(rig.box.run("env", "python3", "-c", "print(1)")) == "1\n"
    rig.box.policy(ANY_CALL)
    assert rig.box.run("env", *rig.commands["a"]).returncode == 126
    assert not (rig.folder("a") / "received").exists()


def test_wildcards_pass_the_agents_argument_on(rig):
    rig.server("a", "argument_wildcards = true", flags=["*", "fixed"])
    rig.commands["a"][-2] = "chosen"
    assert rig.direct("a").greeting["result"]["serverInfo"]["version"] == "chosen fixed"
    rig.close()
    refused = rig.box.run("env", *rig.commands["a"][:-1], "other")
    assert refused.returncode == 126 and "no [mcp] table has this command" in refused.stderr


def test_a_server_has_its_own_files_and_limits(rig):
    rig.server("a", 'env.OWN = "yes"')
    rig.box.write("agents.txt", "the agent's")
    (rig.folder("a") / "servers.txt").write_text("the server's")
    script = f"echo $OWN; cat {rig.box.workspace}/agents.txt {rig.folder('a')}/servers.txt"
    client = rig.direct("a")
    seen = echoed(client.call("shell", script=script))
    assert "yes\nthe server's" in seen and "the agent's" not in seen
    client.finish()
    assert rig.box.run("cat", rig.folder("a") / "servers.txt").returncode == 1


@pytest.mark.parametrize("permitted", [True, False])
def test_the_clients_answer_to_a_server_is_judged(rig, permitted):
    rig.server("a")
    rig.rules(f"""
        forbid (principal, action == Box::Action::"mcp:call", resource)
        when {{ context.input.method == "{"other" if permitted else "roots/list"}" }};""")
    client = rig.hub()
    number = client.begin("tools/call", name="ask")
    question = client.read()
    assert question["method"] == "roots/list"
    client.send(id=question["id"], result={"roots": []})
    answer = echoed(client.response(number))
    assert answer["id"] == "q" and ("result" in answer) == permitted


def test_cancelling_reaches_the_server_under_its_own_id(rig):
    rig.server("a")
    client = rig.direct("a")
    number = client.begin("tools/call", name="echo", arguments={"sleep": 60})
    (call,) = wait_for(lambda: rig.received("a", "tools/call"))
    client.send(method="notifications/cancelled", params={"requestId": number})
    (notice,) = wait_for(lambda: rig.received("a", "notifications/cancelled"))
    assert notice["params"]["requestId"] == call["id"]
    assert client.finish() == 0 and client.others == []
    assert "cancelled" in [(record["output"] or {}).get("reply") for record in rig.box.log()]


def test_rule_and_server_see_one_spelling_of_a_uri(rig):
    rig.server("a")
    rig.rules("""
        forbid (principal, action == Box::Action::"mcp:call", resource)
        when { context.input has uri && context.input.uri == "file:///etc/secret" };""")
    client = rig.direct("a")
    for uri in ("FILE://localhost/etc/x/../%73ecret#y", "file:/etc//secret"):
        assert client.request("resources/read", uri=uri)["error"]["code"] == -32001
    assert client.request("resources/read", uri="file:///etc%2Fsecret")["error"]["code"] == -32602
    result = client.request("resources/read", uri="file:///a/./b")["result"]
    assert result["contents"][0]["uri"] == "file:///a/b"


def test_arguments_and_results_are_logged_when_asked(rig):
    rig.server("a", "log = { arguments = true, results = true }")
    client = rig.hub()
    client.call("sum", total=4711)
    client.finish()
    (reply,) = [r["output"] for r in rig.box.log() if r["action"] == "mcp:call" and r["output"]]
    assert json.loads(reply["arguments"]) == {"total": 4711}
    assert json.loads(reply["result"])["structuredContent"] == {"total": 4711}


def test_files_serve_as_streams(rig):
    rig.server("a")
    hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}
    call = {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "echo"}}
    rig.box.write("in", f"{json.dumps(hello)}\r\n\n{json.dumps(call)}")
    lines = output(rig.box.sh("dwbox mcp <in >out && cat out")).splitlines()
    assert echoed(json.loads(lines[1]))["server"] == "a"


BAD_FRAMES = [
    ("{not json", None, -32700),
    ('[{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"echo"}}]', None, -32600),
    ('{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"a","name":"b"}}', 9, -32700),
    ('{"jsonrpc":"2.0","id":9,"method":"ping","method":"tools/call"}', 9, -32700),
    ('{"jsonrpc":"1.0","id":9,"method":"tools/call"}', 9, -32600),
    ('{"jsonrpc":"2.0","id":null,"method":"tools/call","params":{"name":"echo"}}', None, -32600),
    ('{"jsonrpc":"2.0","id":9,"method":"tools/call\\u0000"}', 9, -32600),
    ('{"jsonrpc":"2.0","id":9,"method":"tools/call","params":["echo"]}', 9, -32600),
    ('{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":7}}', 9, -32602),
    ('{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"e","Name":"x"}}', 9, -32602),
    ('{"jsonrpc":"2.0","id":9,"method":"ping","params":' + "[" * 999 + "]" * 999 + "}", 9, -32700),
    ('{"jsonrpc":"2.0","id":9,"method":"ping","x":"' + "x" * (33 << 20) + '"}', None, -32600),
]


def test_bad_frames_get_an_error_and_never_reach_the_server(rig):
    rig.server("a")
    client = rig.direct("a")
    client.send(method="tools/call", params={"name": "echo"})
    for frame, number, code in BAD_FRAMES:
        client.write(frame)
        answer = client.read()
        assert (answer["id"], answer["error"]["code"]) == (number, code), frame[:200]
    assert client.request("ping")["result"] == {}
    methods = [message["method"] for message in rig.received("a")]
    assert methods == ["initialize", "notifications/initialized", "ping"]


def test_what_a_server_garbles_costs_only_that_call(rig):
    rig.server("a")
    client = rig.direct("a")
    assert "result" in client.call("echo", raw="a line of logging")
    twice = '{"jsonrpc":"2.0","id":ID,"result":{"a":1,"a":2}}'
    assert "duplicate" in client.call("echo", raw=twice)["error"]["message"]
    odd = '{"jsonrpc":"2.0","id":ID,"result":{"a":"\\ud83d","b":18446744073709551616}}'
    assert client.call("echo", raw=odd)["result"] == {"a": "\ufffd", "b": 2.0**64}
    assert "more than 32 MiB" in client.call("echo", huge=33 << 20)["error"]["message"]
    assert "result" in client.call("echo") and client.others == []
