"""REST upstreams: facts, the table of outcomes, secrets and TLS."""

import json
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import httpx
import pytest

import writgate
from python.rig import listening, run, until
from serve.rig import HERE, SHOP_SECRET, TRACE, free_port, request_of, text_of, token


def agent_for(rig, served, **options):
    options = {"user": "u-1", "token": token(), "patience": 0} | options
    agent = writgate.Agent(
        served.url + "/agent",
        name="support-agent",
        key=rig.agent_key,
        audience="shop-api",
        **options,
    )
    return rig.cleanup.enter_context(agent)


def test_an_agent_that_signs_writes_once(rig):
    agent = agent_for(rig, rig.serve())
    args = {"order_id": "ord_1", "amount": Decimal("42.10"), "reason": "bent"}
    reply = agent.call("refund", args, id="one")
    assert (reply.outcome, reply.state, reply.result) == ("execute", "done", {"refund": "re_1"})
    again = agent.call("refund", args, id="one")
    assert (again.outcome, again.result, again.receipt) == ("replayed", reply.result, reply.receipt)

    facts, write = rig.shop.calls
    assert (facts.method, facts.target) == ("GET", "/orders/ord_1")
    assert "Idempotency-Key" not in facts.headers
    assert (write.method, write.target) == ("POST", "/orders/ord_1/refunds")
    assert write.body == b'{"amount":42.1,"reason":"bent"}'
    assert write.headers["Idempotency-Key"] == reply.request
    assert write.headers.get_all("Authorization") == [f"Bearer {SHOP_SECRET}"]

    assert agent.call("refund", args | {"amount": 150}).codes == ["rule"]
    read = agent.call("read_order", {"order_id": "ord_1", "detail": "a&b"})
    assert (read.state, read.result) == ("done", {"paid": 149})
    assert rig.shop.calls[-1].target == "/orders/ord_1?detail=a%26b"
    assert len(rig.shop.writes) == 1
    rig.run("log", "verify")


def test_without_a_token_only_unattended_work_is_offered_or_done(rig):
    served = rig.serve()
    agent = agent_for(rig, served, user=None, token=None)
    assert [tool.name for tool in agent.catalog().tools] == ["nightly"]
    assert agent.call("nightly", {}).state == "done"
    claims = {"iss": "support-agent", "sub": "u-1", "aud": "shop-api", "policy": "shop"}
    claims |= {"capability": "anything", "resource": "anything", "args": {}}
    envelope = writgate.Key(rig.agent_key).sign_request(claims)
    for bearer in (None, token(sub="u-2")):
        reply = served.send("POST", "/agent", bearer, content=envelope)
        assert (reply.status_code, reply.json()["reasons"][0]["code"]) == (401, "user_mismatch")
    unrouted = served.send("POST", "/agent", token(), content=envelope)
    assert (unrouted.status_code, unrouted.json()["ran"]) == (404, False)
    assert len(rig.shop.calls) == 1


def test_each_answer_to_a_write_has_its_state(rig):
    rig.settings["upstreams"]["shop"]["timeout"] = "1s"
    served = rig.serve()
    elsewhere = rig.recorder()
    head = b"HTTP/1.1 200 OK\r\n"
    for order, (answer, state) in enumerate(
        [
            ((200, {"a": 1}), "done"),
            ((204, b""), "done"),
            (b"HTTP/1.1 103 Early Hints\r\n\r\n" + head + b"\r\nup to the end", "done"),
            (head + b"Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n", "done"),
            ((200, b'"\\ud800"'), "done"),
            ((200, b"\xff\x00", {"Content-Type": "image/png"}), "done"),
            ((200, b"x" * (8 << 20)), "done"),
            ((200, b"\x01" * (2 << 20)), "done"),
            *(((status, {}), "failed") for status in (400, 401, 404, 422, 429)),
            *(((status, {}), "in_doubt") for status in (408, 409, 500, 503)),
            *(((s, {}, {"Location": elsewhere.url}), "in_doubt") for s in (302, 307, 308)),
            (None, "in_doubt"),
            (b"not HTTP\r\n\r\n", "in_doubt"),
            (head + b"Content-Length: 9\r\n\r\n{}", "in_doubt"),
            (head + b"Content-Length: 2\r\nContent-Length: 3\r\n\r\n{} ", "in_doubt"),
            (rig.shop.hang, "in_doubt"),
        ]
    ):
        rig.shop.on_writes(answer if callable(answer) else lambda _, answer=answer: answer)
        result = served.refund(order=f"ord_{order}")
        told = result["_meta"].get("writgate/state", result["_meta"]["writgate/outcome"])
        assert (told, result["isError"]) == (state, state != "done"), order
        assert rig.state(request_of(result)) == state.replace("in_doubt", "busy")
        if state != "failed":
            assert request_of(served.refund(order=f"ord_{order}")) == request_of(result)
        assert len(rig.shop.writes) == order + 1
    assert elsewhere.calls == []


def test_no_connection_is_a_failure_that_frees_the_limit(rig):
    rig.settings["upstreams"]["gone"] = {"url": f"http://127.0.0.1:{free_port()}"}
    rig.route("once_a_day", "gone", http="POST /")
    served = rig.serve()
    for _ in range(2):
        result = served.call("once_a_day", {})
        assert rig.state(request_of(result)) == "failed"
        assert "nothing was changed" in text_of(result)
    assert 'upstream="gone",end="failed"} 2' in served.send("GET", "/metrics").text


def test_facts_that_cannot_be_had_run_nothing(rig):
    agent = agent_for(rig, served := rig.serve())
    assert agent.call("refund", {"order_id": "ord_404", "amount": 1}).codes == ["refused"]
    records = rig.json("info")["size"]
    args = {"order_id": "ord_1", "amount": 1}
    for answer in [(500, {}), (403, {}), (302, {}), None, (200, b"<html>"), (200, {"paid": "x"})]:
        rig.shop.answer = lambda _, answer=answer: answer
        with pytest.raises(writgate.TransportError, match="Nothing ran") as raised:
            agent.call("refund", args, id="kept")
        assert raised.value.nothing_ran
        assert text_of(served.call("refund", args)).endswith("Nothing ran.")
    assert (rig.shop.writes, rig.json("info")["size"]) == ([], records)
    rig.shop.answer = rig.shop.as_a_shop
    assert agent.call("refund", args, id="kept").state == "done"


def test_a_secret_that_an_upstream_repeats_goes_no_further(rig):
    rig.settings["upstreams"]["shop"]["headers"]["X-Key"] = {"env": "KEY", "prefix": "k="}
    served = rig.serve(env={"KEY": "second/secret"})
    shown = ""
    for status in (200, 401, 500):
        rig.shop.on_writes(lambda call, status=status: (status, dict(call.headers)))
        result = served.refund(order=f"ord_{status}")
        shown += json.dumps(result) + rig.run("log", "explain", request_of(result)).stdout
    assert rig.shop.writes[0].headers["X-Key"] == "k=second/secret"
    shown += served.log.read_text() + served.send("GET", "/metrics").text
    assert "[secret]" in shown
    assert SHOP_SECRET not in shown
    assert "second/secret" not in shown


def test_a_traceparent_goes_upstream_and_into_the_log(rig):
    served = rig.serve()
    result = served.refund(meta={"traceparent": TRACE})
    other = served.refund(1, headers={"traceparent": TRACE})
    served.refund(2, meta={"traceparent": TRACE + "\r\nX: y"})
    assert [call.headers["traceparent"] for call in rig.shop.calls] == [TRACE] * 4 + [None] * 2
    context = rig.json("log", "explain", request_of(result))["context"]
    assert context == {"signed_by": "writgate serve", "client": "support-bot"}
    found = rig.json("log", "search", "--trace", TRACE.split("-")[1])["records"]
    assert [r["request"] for r in found] == [request_of(result)] * 2 + [request_of(other)] * 2


def test_an_approved_request_stays_in_its_trace(rig):
    waiting = request_of(rig.serve().refund(60, headers={"traceparent": TRACE}))
    rig.approve(waiting)
    rig.await_state(waiting, "done")
    assert [call.headers["traceparent"] for call in rig.shop.calls] == [TRACE] * 3
    found = rig.json("log", "search", "--trace", TRACE)["records"]
    assert [record["type"] for record in found] == ["decision", "approval", "decision", "result"]


def test_tls_is_verified(rig):
    key, certificate = rig.folder / "tls.key", rig.folder / "tls.pem"
    run(
        *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
        *("-nodes", "-keyout", key, "-out", certificate, "-subj", "/CN=shop", "-days", 1),
        *("-addext", "subjectAltName=DNS:localhost"),
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    secure = rig.recorder(tls=tls)
    rig.settings["upstreams"] |= {
        "trusted": {"url": f"https://localhost:{secure.port}/v1/", "ca": "tls.pem"},
        "stranger": {"url": f"https://localhost:{secure.port}"},
        "misnamed": {"url": f"https://127.0.0.1:{secure.port}", "ca": "tls.pem"},
    }
    tools = {"anything": "trusted", "other_thing": "stranger", "once_a_day": "misnamed"}
    for tool, upstream in tools.items():
        rig.route(tool, upstream, http="POST /things")
    served = rig.serve()
    states = [served.call(tool, {"a": "b" * 99999})["_meta"]["writgate/state"] for tool in tools]
    assert states == ["done", "failed", "failed"]
    assert served.call("anything", {})["isError"] is False
    assert [call.target for call in secure.calls] == ["/v1/things"] * 2
    assert "self-signed" in served.log.read_text()
    assert "mismatch" in served.log.read_text()


def test_a_hung_upstream_starves_no_other(rig):
    stuck = rig.recorder()
    stuck.answer = stuck.hang
    rig.settings["upstreams"]["stuck"] = {"url": stuck.url, "max_calls": 2}
    rig.route("read_order", "stuck", http="GET /orders/{order_id}")
    served = rig.serve()
    with ThreadPoolExecutor(8) as pool:
        reads = [pool.submit(served.call, "read_order", {"order_id": "a"}) for _ in range(8)]
        until(lambda: len(stuck.calls) == 2)
        assert served.refund()["isError"] is False
        until(lambda: sum(read.done() for read in reads) == 6)
        stuck.released.set()
    texts = sorted(text_of(read.result()) for read in reads)
    assert (
        texts
        == ["The service has too many calls under way. Nothing ran."] * 6 + ['{"paid":149}'] * 2
    )


def test_localstripe_takes_form_bodies(rig):
    listener, url = rig.cleanup.enter_context(listening())
    rig.start(
        sys.executable, HERE / "stripe_server.py", listener.fileno(), pass_fds=[listener.fileno()]
    )
    stripe = httpx.Client(base_url=url, auth=(SHOP_SECRET, ""), timeout=60, trust_env=False)
    card = {"number": "4242424242424242", "exp_month": 12, "exp_year": 2099, "cvc": "123"}
    source = stripe.post("/v1/tokens", data={f"card[{k}]": v for k, v in card.items()}).json()
    buyer = stripe.post("/v1/customers", data={"source": source["id"]}).json()["id"]
    charge = stripe.post("/v1/charges", data={"customer": buyer, "amount": 100, "currency": "eur"})
    charge = charge.json()["id"]

    def for_stripe(capabilities):
        refund = capabilities["refund"]
        refund["args"]["properties"]["order_id"]["pattern"] = "^ch_\\w+$"
        refund["facts"] = {
            "properties": {
                "order": {"properties": {"amount": {"type": "number"}}, "required": ["amount"]}
            },
            "required": ["order"],
        }
        refund["rules"][0]["deny"] = "args.amount > facts.order.amount"

    rig.change_policy(for_stripe)
    rig.settings["upstreams"]["shop"]["url"] = url + "/v1"
    rig.route(http="POST /customers", body="form")
    rig.route("refund", http="POST /refunds", body="form", args={"charge": "{order_id}"})
    facts = {"order": {"upstream": "shop", "http": "GET /charges/{order_id}"}}
    rig.settings["routes"]["refund"]["facts"] = facts
    served = rig.serve()

    assert json.loads(text_of(served.refund(30, charge)))["amount"] == 30
    assert "not run again" in text_of(served.refund(30, charge))
    assert "more than was paid" in text_of(served.refund(101, charge))
    assert "no such order" in text_of(served.refund(1, "ch_none"))
    assert served.refund(0.5, charge)["_meta"]["writgate/state"] == "failed"
    assert stripe.get(f"/v1/charges/{charge}").json()["amount_refunded"] == 30
    odd = {"description": "a&email=b@x.co+ü%41", "metadata": {"k": "v=1&x"}}
    made = json.loads(text_of(served.call("anything", odd)))
    assert {name: made[name] for name in (*odd, "email")} == odd | {"email": None}
