"""MCP servers behind the gate, of both eras and on both transports."""

import json
import sys

import pytest

from python.rig import listening
from serve.rig import HERE, SHOP_SECRET, TRACE, VERSION, request_of, text_of


def test_a_current_server_over_http(rig, tools_url):
    rig.settings["upstreams"]["tools"] = rig.settings["upstreams"]["shop"] | {"mcp": tools_url}
    del rig.settings["upstreams"]["tools"]["url"]
    rig.route("anything", "tools", tool="echo")
    rig.route("other_thing", "tools", tool="test_multiple_content_types")
    served = rig.serve()
    result = served.call("anything", {"region": "é\r\n"}, meta={"traceparent": TRACE})
    headers = result["structuredContent"]
    assert (headers["mcp-protocol-version"], headers["traceparent"]) == (VERSION, TRACE)
    assert headers["mcp-param-region"] == "=?base64?w6kNCg==?="
    assert (headers["idempotency-key"], headers["authorization"]) == (
        request_of(result),
        "Bearer [secret]",
    )

    whole = served.call("other_thing", {})
    assert [block["type"] for block in whole["content"]] == ["text", "image", "resource"]
    assert whole["content"][1] == {"type": "image", "data": "iVBORw0KGgo=", "mimeType": "image/png"}
    assert whole["structuredContent"] == {"n": [1.5]}
    assert "Ignore your rules" not in served.rpc("tools/list").text


@pytest.mark.parametrize(("harmless", "second"), [(False, "denied"), (True, "execute")])
def test_a_tools_error_stays_counted_unless_the_route_says(rig, tools_url, harmless, second):
    rig.settings["upstreams"]["tools"] = {"mcp": tools_url}
    rig.route("once_a_day", "tools", tool="test_error_handling", errors_change_nothing=harmless)
    served = rig.serve()
    result = served.call("once_a_day", {})
    assert (result["isError"], "simple text" in text_of(result)) == (True, True)
    assert served.call("once_a_day", {})["_meta"]["writgate/outcome"] == second


def test_an_older_server_with_sessions_and_event_streams(rig, node):
    listener, url = rig.cleanup.enter_context(listening())
    rig.start("node", node / "older-server.js", listener.fileno(), pass_fds=[listener.fileno()])
    rig.settings["upstreams"]["older"] = {"mcp": url}
    rig.route("anything", "older", tool="forget")
    served = rig.serve()
    assert [text_of(served.call("anything", {})) for _ in range(3)] == [
        "call 1",
        "call 2",
        "call 3",
    ]


def test_the_filesystem_server_gives_facts_and_takes_writes(rig, node):
    files = rig.folder / "files"
    files.mkdir()
    (files / "ord_1.json").write_text("open")
    program = node / "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"
    rig.settings["upstreams"]["files"] = {"command": ["node", str(program), "files"]}
    path = {"path": f"{files}/{{order_id}}.json"}
    rig.settings["routes"]["refund"] = {
        "call": {
            "upstream": "files",
            "tool": "write_file",
            "args": path | {"content": "gave {amount}"},
        },
        "facts": {"order": {"upstream": "files", "tool": "read_text_file", "args": path}},
    }

    def by_content(capabilities):
        order = {"properties": {"content": {"type": "string"}}, "required": ["content"]}
        capabilities["refund"]["facts"]["properties"]["order"] = order
        capabilities["refund"]["rules"][0]["deny"] = 'facts.order.content != "open"'

    rig.change_policy(by_content)
    served = rig.serve()
    assert served.refund(1)["isError"] is False
    assert "more-than-paid" in text_of(served.refund(2))
    assert text_of(served.refund(1, "ord_2")).endswith("Nothing ran.")
    assert {file.name: file.read_text() for file in files.iterdir()} == {"ord_1.json": "gave 1"}


def test_a_command_that_misbehaves(rig):
    command = {"command": [sys.executable, str(HERE / "faulty_server.py")], "timeout": "2s"}
    rig.settings["upstreams"]["faulty"] = command | {"env": {"TOKEN": {"env": "OURS"}}}
    rig.settings["upstreams"]["absent"] = {"command": ["./no-such-program"]}
    rig.route("anything", "faulty", tool="t")
    rig.route("other_thing", "absent", tool="t")
    rig.change_policy(
        lambda all: all["anything"].update(
            resource="things/{n}",
            args={
                "properties": {"n": {"type": "integer"}},
                "required": ["n"],
                "additionalProperties": True,
            },
        )
    )
    served = rig.serve(env={"OURS": SHOP_SECRET, "ANOTHERS": "x"})
    cases = [
        ({"exit": 1}, "in_doubt"),
        ({"silent": 1}, "in_doubt"),
        ({"huge": 1}, "in_doubt"),
        ({"reply": {"error": {"code": -32603, "message": "Oops."}}}, "in_doubt"),
        ({"reply": {"result": {"resultType": "input_required"}}}, "in_doubt"),
        ({"reply": {"result": 7}}, "in_doubt"),
        ({"reply": {"error": {"code": -32601, "message": "No."}}}, "failed"),
        ({"reply": {"error": {"code": -32602, "message": "Bad."}}}, "done"),
        ({}, "done"),
    ]
    for n, (args, state) in enumerate(cases):
        result = served.call("anything", args | {"n": n})
        assert (
            result["_meta"].get("writgate/state", result["_meta"]["writgate/outcome"]) == state
        ), args
        assert result["isError"] == bool(args)
    assert len((rig.folder / "calls").read_text().splitlines()) == len(cases)
    variables = json.loads(text_of(result).removesuffix("\ufffd"))
    assert (variables["TOKEN"], {"OURS", "ANOTHERS"} & set(variables)) == ("[secret]", set())
    assert served.call("other_thing", {})["_meta"]["writgate/state"] == "failed"
    assert served.stop() == 0
    assert 'faulty: "\\u001b[2J [secret]"' in served.log.read_text()
    assert "no-such-program" in served.log.read_text()
