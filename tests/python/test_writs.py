import base64
import hashlib
import random
import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import jwt
import pytest

import writgate
from python.rig import USER, refund_args
from writgate import InvalidError, Key, Kind, Worker, Writ


def refund(agent, *values, **options):
    return agent.call("propose_refund", refund_args(*values), **options)


def stock_link(file, claims, **header):
    """A link that PyJWT signs, with no help from Writgate but the key's id."""
    now = int(time.time())
    headers = {"typ": "writgate-writ+jwt", "kid": Key(file).public["kid"]} | header
    claims = {"iat": now, "exp": now + 600} | claims
    return jwt.encode(claims, file.read_text(), "ES256", headers)


def stock_writ(rig, header=None, **changes):
    assert rig.issuer
    claims = {"jti": "task-1", "aud": "shop-api", "agent": "support-agent", "sub": USER.id}
    claims |= {"words": "Refund ord_1001", "grant": {"propose_refund": {"uses": 1}}}
    return stock_link(rig.folder / "chat.pem", claims | changes, **header or {})


def test_a_writ_says_what_it_grants_and_keeps_its_text_out_of_logs(rig):
    writ = rig.writ(id="task-1", expires="1h", words="Refund ord_1001")
    assert (writ.id, writ.agent, writ.user) == ("task-1", "support-agent", USER.id)
    assert writ.capabilities == {"propose_refund"}
    assert timedelta(minutes=55) < writ.expires - datetime.now(UTC) <= timedelta(hours=1)
    assert Writ.read(f"\ufeff{writ}\r\n") == writ
    assert str(writ) not in repr(writ)


def test_an_agent_under_a_writ_can_do_only_what_that_grants(rig, url):
    agent = rig.agent(url, user=None)
    grant = {"args": {"order_id": ["ord_1001"]}, "uses": 2, "total": {"amount": 0.1 + 0.7}}
    task = agent.under(writ := rig.writ({"propose_refund": grant}))
    assert [tool.name for tool in task.catalog().tools] == ["propose_refund"]
    assert agent.writ is None and agent.catalog().find("read_order")

    assert task.call("read_order", {"order_id": "ord_1001"}).codes == ["writ"]
    assert refund(task, 0.5, "ord_2").codes == ["writ"]
    assert refund(task, 0.5).done
    assert "only 0.3 left" in refund(task, 0.31).reasons[0].message
    assert refund(task, 0.3).done
    used = rig.gate.writ_status(writ)["links"][0]["used"]["propose_refund"]
    assert used == {"uses": 2, "total": {"amount": Decimal("0.8")}}


def test_helpers_together_never_spend_more_than_their_parent(rig, url):
    chance = random.Random(17)
    parent = rig.agent(url, writ=rig.writ({"propose_refund": {"total": {"amount": 40}}}))
    part = {"propose_refund": {"total": {"amount": 25}}}
    helpers = [parent.hand_on(Key.generate(rig.folder / f"{n}.pem"), part) for n in range(2)]
    spent = [0, 0]
    for order in range(1, 16):
        who, amount = chance.randrange(2), chance.randint(1, 12)
        fits = spent[who] + amount <= 25 and sum(spent) + amount <= 40
        assert refund(helpers[who], amount, f"ord_{order}").done == fits
        spent[who] += amount * fits
    assert sum(rig.paid) == sum(spent) > 25


def test_only_less_is_handed_on_and_only_to_the_key_that_is_named(rig, url):
    helper, agent = Key.generate(rig.folder / "helper.pem"), rig.agent(url)
    writ = rig.writ()
    for more in ({"read_order": {}}, {"propose_refund": {"args": {"order_id": ["ord_2"]}}}):
        with pytest.raises(writgate.RefusedError, match="only less"):
            rig.key.narrow_writ(writ, helper.public, more)
    with pytest.raises(InvalidError, match="nothing to hand on"):
        agent.hand_on(helper, {})

    less = rig.key.narrow_writ(str(writ), helper.public, {"propose_refund": {}}, expires="1m")
    assert less.id.startswith(f"{writ.id}/") and less.expires < writ.expires
    assert not refund(agent.under(less), 5).done
    assert rig.paid == []


def test_revoking_a_writ_ends_its_helpers_and_their_waiting_requests(rig, url):
    task = rig.agent(url).under(writ := rig.writ())
    helper = task.hand_on(Key.generate(rig.folder / "helper.pem"), {"propose_refund": {}})
    assert refund(helper, 5).done
    assert refund(helper, 60).outcome is Kind.NEEDS_APPROVAL
    assert rig.gate.writ_revoke(writ.id)["closed"] == 1
    assert not refund(helper, 6).done and not refund(task, 7).done
    Worker(rig.gate, lambda _: USER).run_once()
    assert rig.paid == [5]


def test_a_call_that_is_run_again_under_a_new_writ_pays_once(rig, url):
    rig.change_policy("repeat_window: 0s")
    agent = rig.agent(url)
    assert refund(agent.under(rig.writ()), 5, id="call-1").done
    assert refund(agent.under(rig.writ()), 5, id="call-1").outcome is Kind.REPLAYED
    assert rig.paid == [5]


def test_a_lost_reply_is_not_reported_as_a_denial_once_the_writ_has_ended(rig, url):
    class LosesOneReply(writgate.Http):
        def submit(self, *request):
            reply = super().submit(*request)
            if rig.gate.writ_status(writ)["revoked"]:
                return reply
            rig.gate.writ_revoke(writ.id)
            raise writgate.TransportError("timed out", transient=True)

    agent, writ = rig.agent(LosesOneReply(url)), rig.writ()
    assert refund(agent.under(writ), 5).outcome is Kind.REPLAYED

    # A helper has only its writ to show, so the gate tells it nothing.
    writ, key = rig.writ(), Key.generate(rig.folder / "helper.pem")
    with pytest.raises(writgate.TransportError, match="a reply was lost") as lost:
        refund(agent.under(writ).hand_on(key, {"propose_refund": {}}), 6)
    assert not lost.value.nothing_ran and rig.paid == [5, 6]


def test_a_stock_jwt_library_can_issue_and_narrow(rig, url):
    writ, helper = stock_writ(rig), Key.generate(rig.folder / "helper.pem")
    digest = base64.urlsafe_b64encode(hashlib.sha256(writ.encode()).digest()).rstrip(b"=")
    claims = {"jti": "part", "parent": digest.decode(), "cnf": {"jwk": helper.public}}
    link = stock_link(rig.folder / "agent.pem", claims | {"grant": {"propose_refund": {}}})
    options = {"name": "support-agent", "audience": "shop-api", "token": "demo-token"}
    with writgate.Agent(url, key=helper, writ=f"{writ}~{link}", **options) as agent:
        assert agent.writ.id == "task-1/part"
        assert refund(agent, 5).done
    assert refund(rig.agent(url, writ=writ), 6).codes == ["writ"]  # the helper had its one use


def test_a_writ_for_anything_else_runs_nothing(rig, url):
    agent, now = rig.agent(url), int(time.time())
    by_the_agent = rig.key.issue_writ(
        {"propose_refund": {}}, audience="shop-api", agent="support-agent", user=USER.id
    )
    others = [{"sub": "u-2"}, {"aud": "bank"}, {"agent": "x"}, {"iat": now - 900, "exp": now - 300}]
    for writ in [by_the_agent, *(stock_writ(rig, **changes) for changes in others)]:
        assert refund(agent.under(writ), 5).outcome in (Kind.DENIED, Kind.REJECTED)
    assert refund(agent.under(stock_writ(rig)), 6).done and rig.paid == [6]


def test_a_mistake_in_a_writ_is_named(rig):
    with pytest.raises(InvalidError, match="typ"):
        Writ.read(stock_writ(rig, {"typ": "JWT"}))
    with pytest.raises(InvalidError, match="link 1"):
        rig.agent("http://127.0.0.1", writ="")
    with pytest.raises(InvalidError, match='"use"'):
        rig.writ({"propose_refund": {"use": 1}})
    with pytest.raises(InvalidError, match="order_id"):
        rig.writ({"propose_refund": {"args": {"order_id": "ord_1001"}}})
    with pytest.raises(InvalidError, match=r"^grant\.propose_refund\.total\.amount is nan"):
        rig.writ({"propose_refund": {"total": {"amount": float("nan")}}})
