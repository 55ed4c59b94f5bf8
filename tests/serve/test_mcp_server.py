"""What MCP clients see: the official ones, and single messages."""

import asyncio
import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client

from python.rig import run, until
from serve.rig import STDIO, TASKS, VERSION, request_of, text_of, token
from support.shop import WRITGATE

CONSOLE = "https://console.example.com"
LARGE = {"order_id": "ord_1", "amount": 60}


def with_client(rig, door, mode, steps, **options):
    async def connect():
        async with httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {token()}"}, trust_env=False
        ) as http:
            if door == "http":
                target = streamable_http_client(rig.serve().url + "/mcp", http_client=http)
            else:
                words = ["serve", str(rig.write_settings()), *STDIO]
                target = StdioServerParameters(command=str(WRITGATE), args=words)
            async with Client(target, mode=mode, **options) as client:
                assert client.protocol_version == ("2025-11-25" if mode == "legacy" else VERSION)
                await steps(client)

    asyncio.run(connect())


@pytest.mark.parametrize("door", ["http", "stdio"])
@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_python_client(rig, door, mode):
    async def steps(client):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert sorted(tools) == ["nightly", "quick_refund", "read_order", "refund"]
        assert tools["refund"].description == "Refund part of an order."
        assert sorted(tools["refund"].input_schema["required"]) == ["amount", "order_id"]
        assert [name for name in tools if tools[name].annotations.read_only_hint] == ["read_order"]

        done = await client.call_tool("refund", LARGE | {"amount": 42})
        assert (done.is_error, done.content[0].text) == (False, '{"refund":"re_1"}')
        denied = await client.call_tool("refund", LARGE | {"amount": 150})
        assert denied.is_error
        assert "more-than-paid: That is more than was paid." in denied.content[0].text
        for hidden in ("anything", "drop_tables"):
            with pytest.raises(MCPError, match="Unknown tool"):
                await client.call_tool(hidden, {})

        waiting = await client.call_tool("refund", LARGE)
        assert not waiting.is_error
        assert "waits for a person's approval" in waiting.content[0].text
        rig.approve(waiting.meta["writgate/request"])
        assert (await client.call_tool("refund", LARGE)).content[0].text == '{"refund":"re_1"}'

    with_client(rig, door, mode, steps)
    assert [call.body for call in rig.shop.writes] == [b'{"amount":42}', b'{"amount":60}']
    assert len(rig.json("log", "search", "--reason", "unknown_capability")["records"]) == 1
    rig.run("log", "verify")


@pytest.mark.parametrize("door", ["http", "stdio"])
@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_client_that_takes_links_is_sent_to_the_console(rig, door, mode):
    rig.settings["console"] = CONSOLE
    links = []

    async def open_link(_context, params):
        links.append(params.url)
        if len(links) == 1:
            rig.approve(params.url.removeprefix(CONSOLE + "/requests/"))
        return types.ElicitResult(action="accept")

    async def call(client, args):
        try:
            return await client.call_tool("refund", args)
        except MCPError as error:
            assert (mode, error.code) == ("legacy", -32042)
            await open_link(None, types.ElicitRequestURLParams(**error.data["elicitations"][0]))
            return await client.call_tool("refund", args)

    async def steps(client):
        assert (await call(client, LARGE)).content[0].text == '{"refund":"re_1"}'
        unanswered = await call(client, LARGE | {"order_id": "ord_2"})
        assert "waits for a person's approval" in unanswered.content[0].text

    with_client(rig, door, mode, steps, elicitation_callback=open_link)
    assert (len(links), len(rig.shop.writes)) == (2, 1)


@pytest.mark.parametrize(("mode", "version"), [("auto", VERSION), ("legacy", "2025-11-25")])
def test_the_typescript_client_over_stdio(rig, node, mode, version):
    seen = json.loads(
        run("node", node / "client.js", mode, WRITGATE, "serve", rig.write_settings(), *STDIO)
    )
    assert (seen["version"], len(seen["tools"])) == (version, 4)
    outcomes = [result["_meta"]["writgate/outcome"] for result in seen["results"]]
    assert (outcomes, len(rig.shop.writes)) == (["execute", "needs_approval"], 1)


def test_a_task_outlives_the_process_and_is_its_users_alone(rig):
    rig.settings["agents"]["other-agent"] = {"client": "other-bot", "key": "other.pem"}
    rig.new_key("other", "--agent", "other-agent")
    first = rig.serve()
    task = first.refund(60, abilities=TASKS)
    assert (task["resultType"], task["status"]) == ("task", "working")
    first.stop()
    served = rig.serve()

    def ask(method="tasks/get", id=task["taskId"], abilities=TASKS, **options):
        return served.rpc(method, {"taskId": id}, abilities=abilities, **options).json()

    assert ask()["result"]["status"] == "working"
    assert ask(abilities={})["error"]["code"] == -32021
    rig.approve(task["taskId"])
    result = until(lambda: ask()["result"].get("result"))
    assert (text_of(result), len(rig.shop.writes)) == ('{"refund":"re_1"}', 1)
    unknown = ask(id="req_" + "0" * 32)
    assert unknown["error"]["code"] == -32602
    for bearer in (token(sub="u-2"), token(client_id="other-bot")):
        assert ask(bearer=bearer) == ask(id="nonsense") == unknown
        stolen = {"name": "refund", "arguments": LARGE, "requestState": task["taskId"]}
        assert served.rpc("tools/call", stolen, bearer).json()["error"]["code"] == -32602


def test_its_user_can_cancel_a_task_that_has_not_started(rig):
    served = rig.serve()

    def ask(method, task, **options):
        return served.rpc(method, {"taskId": task}, abilities=TASKS, **options).json()

    task = served.refund(60, abilities=TASKS)["taskId"]
    assert ask("tasks/cancel", task, bearer=token(sub="u-2"))["error"]["code"] == -32602
    assert rig.state(task) == "needs_approval"
    for _ in range(2):
        assert ask("tasks/cancel", task)["result"] == {"resultType": "complete"}
        ended = ask("tasks/get", task)["result"]
        assert (ended["status"], "result" in ended) == ("cancelled", False)
    (closure,) = rig.json("log", "search", "--type", "closure")["records"]
    assert (closure["request"], closure["key"]) == (task, rig.json("log", "explain", task)["key"])

    again = served.refund(60, abilities=TASKS)["taskId"]
    assert again != task
    rig.approve(again)
    until(lambda: ask("tasks/get", again)["result"]["status"] == "completed")
    assert "result" in ask("tasks/cancel", again)
    assert (rig.state(again), len(rig.shop.writes)) == ("done", 1)
    rig.run("log", "verify")


def test_a_call_that_is_sent_again_gets_the_first_ones_result(rig):
    one, other = rig.serve(), rig.serve()
    rig.shop.on_writes(rig.shop.hang)
    with ThreadPoolExecutor(6) as pool:
        calls = [pool.submit(served.refund) for served in (one, other) * 3]
        until(lambda: len(rig.shop.calls) >= 4)
        rig.shop.released.set()
    results = [call.result() for call in calls]
    results.append(other.call("refund", {"order_id": "ord_1", "amount": 42, "reason": "reworded"}))
    assert {(request_of(r), r["content"][0]["text"]) for r in results} == {
        (request_of(results[0]), '{"refund":"re_1"}')
    }
    assert sum("not run again" in text_of(result) for result in results) == 6
    stranger = one.refund(bearer=token(sub="u-2"))
    assert (stranger["isError"], "re_1" in json.dumps(stranger)) == (True, False)

    waiting = request_of(one.refund(60))
    assert request_of(other.refund(60)) == waiting
    rig.approve(waiting, "decline")
    assert "declined" in text_of(one.refund(60))
    assert len(rig.shop.writes) == 1


@pytest.mark.parametrize("answer", ["approve", "decline"])
def test_a_call_that_waited_hears_its_end_from_any_process_however_late(rig, answer):
    rig.change_policy(lambda all: all["refund"].update(repeat_window="2s"))
    first = rig.serve()
    request = request_of(first.refund(60))
    rig.approve(request, answer)
    rig.await_state(request, "done" if answer == "approve" else "denied")
    first.stop()
    served = rig.serve()
    time.sleep(2.1)
    assert [request_of(served.refund(60)) for _ in range(2)] == [request] * 2
    assert len(rig.shop.writes) == (answer == "approve")
    time.sleep(2.1)
    assert request_of(served.refund(60)) != request


def test_a_retry_with_other_arguments_is_told_which_ones_count(rig):
    served = rig.serve()
    args = {"order_id": "ord_1", "amount": 60, "reason": "torn"}
    request = request_of(served.call("refund", args))
    assert "not used" not in text_of(served.call("refund", args | {"amount": "60.0"}))
    other = served.call("refund", args | {"reason": "late"})
    assert request_of(other) == request
    assert "were not used" in text_of(other)
    assert "torn" in text_of(other)


@pytest.mark.parametrize("gone", [404, 410])
def test_a_deletion_that_is_sent_again_gets_the_first_ones_result(rig, gone):
    def answer(call):
        return (gone, {}) if call.method == "GET" and rig.shop.writes else rig.shop.as_a_shop(call)

    rig.shop.answer = answer
    served = rig.serve()
    first, again = served.refund(), rig.serve().refund()
    assert (request_of(again), again["content"][0]) == (request_of(first), first["content"][0])
    assert (again["isError"], "not run again" in text_of(again)) == (False, True)
    for other in (served.refund(bearer=token(sub="u-2")), served.refund(1)):
        assert "There is no such order." in text_of(other)
        assert request_of(first) not in json.dumps(other)
    assert len(rig.shop.writes) == 1
    rig.run("log", "verify")


def test_a_clients_own_id_makes_one_request(rig):
    rig.route(http="POST /")
    served = rig.serve()
    for options in ({"meta": {"writgate/id": "a"}}, {"headers": {"Idempotency-Key": "a"}}):
        assert served.call("anything", {}, **options)["isError"] is False
    assert "id_reused" in text_of(served.call("anything", {"b": 1}, meta={"writgate/id": "a"}))
    assert len(rig.shop.writes) == 1
    served.call("anything", {}, meta={"writgate/id": "a"}, bearer=token(sub="u-2"))
    served.call("anything", {})
    assert len(rig.shop.writes) == 3


def test_a_new_policy_applies_at_once(rig):
    served = rig.serve()
    served.refund(1)

    def change(capabilities):
        del capabilities["nightly"]
        capabilities["refund"]["description"] = "New words."

    rig.change_policy(change)
    assert served.refund(2)["isError"] is False
    tools = served.rpc("tools/list").json()["result"]["tools"]
    assert [tool["description"] for tool in tools if tool["name"] in ("refund", "nightly")] == [
        "New words."
    ]


def test_bad_arguments_are_explained_to_the_model(rig):
    served = rig.serve()
    for args in ({}, {"order_id": "a\nb", "amount": 1}, {"order_id": ["a"], "amount": "x"}):
        assert "invalid_args" in text_of(served.call("refund", args))
    assert (
        served.rpc("tools/call", {"name": "refund", "arguments": []}).json()["error"]["code"]
        == -32602
    )
    assert rig.shop.calls == []


def test_stdio_answers_bad_lines_and_finishes_its_calls_when_input_ends(rig):
    call = {"jsonrpc": "2.0", "id": "é", "method": "tools/call"}
    call["params"] = {"name": "refund", "arguments": LARGE | {"amount": 1}}
    lines = [b"\xef\xbb\xbf", b"{", b"\xff", b"[]", b'{"jsonrpc":"2.0","id":null,"method":"ping"}']
    lines += [
        b"x" * (2 << 20),
        b'{"jsonrpc":"2.0","method":"notifications/x"}',
        json.dumps(call).encode(),
    ]
    words = [WRITGATE, "serve", rig.write_settings(), *STDIO]
    output = subprocess.run(
        words, input=b"\r\n".join(lines), capture_output=True, check=True
    ).stdout
    *errors, answer = map(json.loads, output.splitlines())
    assert [error["error"]["code"] for error in errors] == [-32700] * 2 + [-32600] * 3
    assert (answer["id"], rig.state(request_of(answer["result"]))) == ("é", "done")
