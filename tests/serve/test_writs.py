"""A writ that comes with a call: in a header, in `_meta`, or from --writ."""

import json

import pytest

from serve.rig import STDIO, TASKS, request_of, text_of, token
from support.shop import writgate

GRANT = {"refund": {"args": {"order_id": ["ord_1"]}, "uses": 2}, "nightly": {}}
WIDE = {"refund": {}, "read_order": {}}


@pytest.fixture
def issue(rig):
    key = rig.new_key("front", "--issuer", "chat")

    def issue(grant, key=key):
        return writgate(
            *("writ", "issue", "--key", key, "--audience", "shop-api", "--user", "u-1"),
            *("--agent", "support-agent", "--grant", json.dumps(grant)),
        ).stdout.strip()

    return issue


def in_header(writ):
    return {"headers": {"Writgate-Writ": writ}}


def in_meta(writ):
    return {"meta": {"writgate/writ": writ}}


def names_in(answer):
    return sorted(tool["name"] for tool in answer["result"]["tools"])


@pytest.mark.parametrize("sent", [in_header, in_meta])
def test_a_writ_narrows_the_tools_and_binds_each_call(rig, issue, sent):
    rig.change_policy(lambda capabilities: capabilities["refund"].update(writ="required"))
    served, writ = rig.serve(), sent(issue(GRANT))
    assert names_in(served.rpc("tools/list", **writ).json()) == ["nightly", "refund"]
    assert len(names_in(served.rpc("tools/list").json())) == 4

    first, waiting = served.refund(1, **writ), served.refund(60, **writ)
    assert request_of(served.refund(1, **writ)) == request_of(first)
    rig.approve(request_of(waiting))
    rig.await_state(request_of(waiting), "done")
    assert served.call("nightly", {}, **writ)["isError"] is False
    for denied in (
        served.refund(2),
        served.refund(3, **writ),
        served.refund(4, "ord_2", **sent(issue(GRANT))),
        served.refund(5, bearer=token(sub="u-2"), **sent(issue(GRANT))),
        served.refund(6, **sent(issue(WIDE, rig.agent_key))),
        served.call("read_order", {"order_id": "ord_1"}, **writ),
    ):
        assert text_of(denied).startswith("Denied.\n- writ: ")
    assert [call.body for call in rig.shop.writes] == [b'{"amount":1}', b'{"amount":60}', b"{}"]
    story = rig.json("log", "explain", request_of(first))
    assert story["writ"]["capabilities"] == ["nightly", "refund"]
    rig.run("log", "verify")


def test_a_malformed_writ_is_an_error_and_never_no_writ(rig, issue):
    served, writ = rig.serve(), issue(GRANT)
    call = {"name": "refund", "arguments": {"order_id": "ord_1", "amount": 1}}
    wrong = ["", "nonsense", writ[:40], f"{writ}, {writ}"]
    cases = [(in_header(text), "The header Writgate-Writ holds no writ: ") for text in wrong]
    cases += [(in_meta(text), "writgate/writ in _meta holds no writ: ") for text in wrong]
    cases += [(in_meta(value), "must be a string") for value in (None, 7, [writ])]
    for options, message in cases:
        for method, params in (("tools/list", {}), ("tools/call", call)):
            error = served.rpc(method, params, **options).json()["error"]
            assert (error["code"], message in error["message"]) == (-32602, True), error
    signing = served.send("POST", "/agent", token(), **in_header(writ))
    assert (signing.status_code, "in the envelope" in signing.text) == (400, True)
    assert rig.shop.calls == []


def test_a_message_cannot_replace_the_headers_writ(rig, issue):
    rig.route(http="POST /")
    served, wide = rig.serve(), issue(WIDE | {"anything": {}})
    writ = issue(GRANT | {"anything": {"uses": 1}})
    call = {"name": "refund", "arguments": {"order_id": "ord_2", "amount": 1}}
    error = served.rpc("tools/call", call, **in_header(writ), **in_meta(wide)).json()["error"]
    assert "cannot replace the writ of the header" in error["message"]
    args = {"writ": wide, "_meta": {"writgate/writ": wide}}
    assert served.call("anything", args, **in_header(writ), **in_meta(writ))["isError"] is False
    assert "- writ: " in text_of(served.call("anything", args, **in_header(writ)))
    assert len(rig.shop.writes) == 1


def test_a_writ_hides_earlier_requests_for_tools_that_it_lacks(rig, issue):
    served, writ = rig.serve(), in_header(issue({"read_order": {}}))
    task = served.refund(60, abilities=TASKS)["taskId"]
    for method in ("tasks/get", "tasks/cancel"):
        answer = served.rpc(method, {"taskId": task}, abilities=TASKS, **writ).json()
        assert answer["error"]["message"] == "There is no such task."
    assert "- writ: " in text_of(served.refund(60, **writ))
    assert rig.state(task) == "needs_approval"


def test_a_file_binds_all_of_a_run_over_stdio(rig, issue):
    file, settings = rig.folder / "task.writ", rig.write_settings()
    file.write_bytes(f"\ufeff{issue(GRANT)}\r\n".encode())

    def refund(order, **more):
        return "tools/call", {
            "name": "refund",
            "arguments": {"order_id": order, "amount": 1},
        } | more

    messages = [("tools/list", {}), refund("ord_1"), refund("ord_2")]
    messages += [refund("ord_2", _meta={"writgate/writ": w}) for w in (issue(WIDE), "", None)]
    lines = "".join(
        json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}) + "\n"
        for number, (method, params) in enumerate(messages)
    )
    printed = writgate("serve", settings, *STDIO, "--writ", file, stdin=lines).stdout
    answers = sorted(map(json.loads, printed.splitlines()), key=lambda answer: answer["id"])
    listed, done, denied, *refused = answers
    assert names_in(listed) == ["nightly", "refund"]
    assert (done["result"]["isError"], "- writ: " in text_of(denied["result"])) == (False, True)
    assert [answer["error"]["code"] for answer in refused] == [-32602] * 3
    assert "cannot replace the writ of --writ" in refused[0]["error"]["message"]
    assert [call.target for call in rig.shop.writes] == ["/orders/ord_1/refunds"]

    assert "Writgate-Writ" in writgate("serve", settings, "--writ", file, status=2).stderr
    file.write_text("")
    for name, message in (
        (file, 'task.writ" holds no writ'),
        (f"{file}.x", "task.writ.x"),
        ("", ""),
    ):
        assert message in writgate("serve", settings, *STDIO, "--writ", name, status=2).stderr
