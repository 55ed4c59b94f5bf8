"""A W3C traceparent, from a host or an agent, finds a request's records."""

import json

import pytest

from support.shop import USER, Shop, order_facts, writgate

ONE, OTHER = "0af7651916cd43dd8448eb211c80319c", "4bf92f3577b34da6a3ce929d0e0e4736"


def parent(trace):
    return f"00-{trace}-00f067aa0ba902b7-01"


class Traced(Shop):
    def step(self, *words, trace=None, user=USER, stdin=""):
        user = json.dumps(user | {"traceparent": trace})
        options = ("--user", user, "--facts", json.dumps(order_facts()))
        return self.json(*words, *options, stdin=stdin, status=None)

    def found(self, trace, *words):
        records = self.json("log", "search", "--trace", trace, *words)["records"]
        return [(record["type"], record.get("request")) for record in records]


@pytest.fixture
def shop(tmp_path):
    return Traced(tmp_path)


def test_a_trace_finds_all_that_became_of_its_requests(shop):
    boss = shop.new_key("boss", "--approver", "sue", "--roles", "supervisor")
    waiting = shop.step("submit", stdin=shop.sign(120), trace=parent(ONE))["request"]
    other = shop.step("submit", stdin=shop.sign(5, "ord_2"), trace=parent(OTHER))["request"]
    shop.submit(shop.sign(5, "ord_3"))
    shop.run("approve", waiting, "--key", boss)
    assert shop.step("resume", waiting)["outcome"] == "execute"
    shop.complete(waiting)

    story = [(kind, waiting) for kind in ("decision", "approval", "decision", "result")]
    assert shop.found(ONE) == shop.found(f"00-{ONE}-1111111111111111-00") == story
    assert shop.found(OTHER, "--user", USER["id"]) == [("decision", other)]
    assert shop.found(OTHER, "--user", "u-2") == shop.found("1" * 32) == []
    assert shop.json("log", "explain", waiting)["traceparent"] == parent(ONE)
    shown = shop.json("log", "search", "--request", other, "--details")["records"]
    assert [record["traceparent"] for record in shown] == [parent(OTHER)]
    assert ONE not in shop.run("log", "export").stdout
    shop.run("log", "verify")

    shop.run("log", "erase", "--resource", "orders/ord_1001", "--yes")
    assert shop.found(ONE) == []


def test_an_agents_own_counts_unless_the_host_gives_one(shop):
    def sign(order):
        return writgate(
            *("sign", "--key", shop.agent_key, "--agent", "support-agent", "--policy", "shop"),
            *("--audience", "shop-api", "--user", USER["id"], "--capability", "read_order"),
            *("--resource", f"orders/{order}", "--args", json.dumps({"order_id": order})),
            *("--context", json.dumps({"traceparent": parent(ONE)})),
        ).stdout

    own = shop.step("submit", stdin=sign("ord_1"), trace="nonsense")["request"]
    hosts = shop.step("submit", stdin=sign("ord_2"), trace=parent(OTHER))["request"]
    assert (shop.found(ONE), shop.found(OTHER)) == ([("decision", own)], [("decision", hosts)])
    nobody = shop.step("submit", stdin=sign("ord_3"), trace=parent(OTHER), user={})
    assert nobody["reasons"][0]["code"] == "user_mismatch"
    assert shop.found(OTHER, "--outcome", "rejected") == [("decision", None)]


def test_only_a_valid_header_is_kept(shop):
    valid = parent(ONE)
    wrong = [valid.upper(), valid[:-1], valid + "-x", "ff" + valid[2:], valid.replace("-", "_")]
    wrong += [parent("0" * 32), f"00-{ONE}-{'0' * 16}-01", f"01{valid[2:]}x", ""]
    for number, header in enumerate([*wrong, f"cc{valid[2:]}-more"], 1):
        outcome = shop.step("submit", stdin=shop.sign(1, f"ord_{number}"), trace=header)
        assert outcome["outcome"] == "execute"
    assert shop.found(ONE) == [("decision", outcome["request"])]
    assert shop.json("log", "explain", outcome["request"])["traceparent"] == valid
    refusal = shop.run("log", "search", "--trace", ONE.upper(), status=2).stderr
    assert "32 lower-case hex digits" in refusal
