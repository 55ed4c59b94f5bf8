import asyncio
import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import jwt
import pytest
from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse

import writgate
from python.rig import USER, listening, refund_args, until
from writgate import Kind
from writgate.fastapi import Guarded


class Watched(writgate.Http):
    """Notes the claims that it sends, and loses the first `lose` replies."""

    def __init__(self, url, lose=0, **options):
        super().__init__(url, **options)
        self.lose, self.sent, self.heard = lose, [], []

    def submit(self, capability, envelope, token):
        self.sent.append(jwt.decode(envelope, options={"verify_signature": False}))
        self.heard.append("lost")
        reply = super().submit(capability, envelope, token)
        if len(self.sent) <= self.lose:
            raise writgate.TransportError("lost", transient=True)
        self.heard[-1] = json.loads(reply)["outcome"]
        return reply

    def was_one_request(self):
        return len({claims["jti"] for claims in self.sent}) == 1


def test_money_is_exact_there_and_back(rig, url):
    agent = rig.agent(url)
    agent.call("propose_refund", refund_args(0.1))
    reply = agent.call("propose_refund", refund_args(Decimal("0.20")))
    assert repr(reply.result) == "{'refunded': Decimal('0.3')}"


def test_arguments_never_become_claims(rig, url):
    http = Watched(url)
    args = refund_args(sub="u-2", jti="mine", policy="lax")
    assert set(rig.agent(http).call("propose_refund", args).codes) == {"invalid_args"}
    (claims,) = http.sent
    assert (claims["sub"], claims["policy"], len(claims["jti"])) == (USER.id, "shop@1", 32)


@pytest.mark.parametrize("order", [None, "", 7, ["ord_1"], "ord_1/../2", Decimal("1.5")])
def test_the_gate_explains_arguments_that_name_no_resource(rig, url, order):
    reply = rig.agent(url).call("propose_refund", refund_args(order=order))
    assert reply.codes == ["invalid_args"] and "order_id" in reply.reasons[0].message


def test_an_unknown_capability_is_the_gates_to_deny(rig, url):
    assert rig.agent(url).call("delete_all", {}).codes == ["unknown_capability"]


def test_a_timeout_and_busy_keep_the_id(rig, signed_in):
    app, release = FastAPI(), threading.Event()
    guarded = Guarded(app, rig.gate, user=signed_in)
    rig.guard(lambda **args: release.wait(60) and rig.refund(**args), guarded)
    http = Watched(rig.serve(app) + "/agent", timeout=0.3)
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(rig.agent(http).call, "propose_refund", refund_args())
        until(lambda: "busy" in http.heard and "lost" in http.heard)
        release.set()
    assert (call.result().outcome, call.result().done, rig.paid) == (Kind.REPLAYED, True, [42])
    assert http.was_one_request()


def test_a_refusal_after_a_lost_reply_does_not_pass_for_not_done(rig, url):
    class Revoking(Watched):
        def submit(self, *values):
            if self.sent:
                rig.gate.key_revoke(agent="support-agent")
            return super().submit(*values)

    with pytest.raises(writgate.TransportError, match="revoked_key") as raised:
        rig.agent(Revoking(url, lose=1)).call("propose_refund", refund_args(), id="a")
    assert (raised.value.id, rig.paid) == ("a", [42])
    assert rig.agent(url).call("propose_refund", refund_args()).codes == ["revoked_key"]


@pytest.mark.parametrize("amount", [Decimal("NaN"), Decimal("-Infinity"), object(), 2**64 + 1])
def test_what_cannot_be_signed_is_never_sent(rig, url, amount):
    http = Watched(url)
    with pytest.raises(writgate.InvalidError):
        rig.agent(http).call("propose_refund", refund_args(amount))
    assert http.sent == []


def test_a_changed_policy_keeps_the_id(rig, url):
    http = Watched(url)
    agent = rig.agent(http)
    agent.catalog()
    rig.change_policy()
    assert agent.call("propose_refund", refund_args()).done
    assert [claims["policy"] for claims in http.sent] == ["shop@1", "shop@2"]
    assert http.was_one_request()


def test_a_read_whose_reply_was_lost_is_made_again(rig, url):
    reply = rig.agent(Watched(url, lose=1)).call("read_order", {"order_id": "ord_1"}, id="a")
    assert reply.result["paid"] == 149
    # Another process does not know which `iat` was last.
    assert rig.agent(url).call("read_order", {"order_id": "ord_1"}, id="a").result["paid"] == 149


def test_a_denied_id_is_decided_again_within_the_same_second(rig, url):
    agent = rig.agent(url)
    rig.gate.pause()
    denied = agent.call("propose_refund", refund_args())
    rig.gate.unpause()
    assert denied.codes == ["paused"]
    assert agent.call("propose_refund", refund_args(), id=denied.id).done


@pytest.mark.parametrize(("decision", "paid"), [("approve", [60]), ("decline", [])])
def test_it_waits_for_a_person_without_blocking_the_loop(rig, url, decision, paid):
    async def main():
        agent = rig.agent(url)
        call = asyncio.create_task(agent.acall("propose_refund", refund_args(60), wait=60))
        await asyncio.to_thread(rig.vote, None, decision)
        return await call

    assert (asyncio.run(main()).done, rig.paid) == (bool(paid), paid)


def test_asking_again_and_again_does_not_run_ahead_of_the_clock(rig, url):
    http = Watched(url)
    agent = rig.agent(http)
    assert all(agent.call("propose_refund", refund_args(), id="a").done for _ in range(10))
    assert http.sent[-1]["iat"] <= time.time() and rig.paid == [42]


def test_waiting_ends(rig, url):
    reply = rig.agent(url).call("propose_refund", refund_args(60), wait=0.1)
    assert reply.outcome is Kind.NEEDS_APPROVAL


def test_a_silent_host_raises_with_the_id_to_use_again(rig):
    with listening() as (_, url), pytest.raises(writgate.TransportError) as raised:
        rig.agent(writgate.Http(url, timeout=0.05), patience=0.1).call("read_order", {}, id="a")
    assert raised.value.id == "a"


def test_a_bad_token_fails_at_once_and_is_never_quoted(rig, url):
    with pytest.raises(writgate.TransportError) as raised:
        rig.agent(url, token="wrong").catalog()
    assert (raised.value.status, raised.value.transient) == (401, False)
    with pytest.raises(writgate.TransportError) as raised:
        rig.agent(url, token="se\ncret").catalog()
    assert "cret" not in str(raised.value)


def test_a_redirect_is_not_followed(rig):
    app, reached = FastAPI(), []
    app.get("/agent")(lambda: RedirectResponse("/elsewhere"))
    app.get("/elsewhere")(lambda: reached.append(True))
    http = writgate.Http(rig.serve(app) + "/agent", follow_redirects=True)
    with pytest.raises(writgate.TransportError, match="redirects are not followed"):
        rig.agent(http).catalog()
    assert reached == []


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_has_its_own_connection(rig):
    app, ports = FastAPI(), []

    @app.get("/agent")
    def catalog(request: Request):
        ports.append(request.client.port)
        return {"policy": "shop@1", "tools": []}

    agent = rig.agent(rig.serve(app) + "/agent")
    agent.catalog()
    if (child := os.fork()) == 0:
        try:
            agent.catalog()
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    parents, childs = ports
    assert childs != parents


def test_one_users_cookie_is_not_sent_for_another(rig):
    app, seen = FastAPI(), []

    @app.get("/agent")
    def catalog(request: Request, response: Response):
        seen.append(request.cookies)
        response.set_cookie("session", "of-the-first-user")
        return {"policy": "shop@1", "tools": []}

    agent = rig.agent(rig.serve(app) + "/agent")
    agent.catalog()
    agent.acting_for("u-2", "other-token").catalog()
    assert seen == [{}, {}]
