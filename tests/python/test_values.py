"""Facts and arguments cross exactly, and no result keeps a write from being recorded."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pydantic
import pytest
from fastapi import FastAPI
from hypothesis import given, settings
from hypothesis import strategies as st

import writgate
from writgate import _json, tools
from writgate._values import encode_facts, exact_args
from writgate.fastapi import Guarded

NUMBER = {"type": ["number", "null"]}
NO_DEBT = "!has(facts.debt) || facts.debt == null || facts.debt < 1"
INF, NAN = float("inf"), float("nan")


class Account(pydantic.BaseModel):
    debt: float


@dataclass
class Row:
    debt: float


def guard(rig, facts, on=None):
    (on or rig.gate).guard("set", facts=lambda: facts)(lambda id: rig.paid.append(id))


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"debt": INF}, "facts.debt is inf"),
        ({"debt": NAN}, "facts.debt is nan"),
        ({"debt": Decimal("-Infinity")}, "facts.debt is -Infinity"),
        ({"debt": 0, "past": [(1, NAN)]}, r"facts.past\[0\]\[1\] is nan"),
        (Account(debt=INF), "facts.debt is inf"),
        (Row(NAN), "facts.debt is nan"),
        (None, "gave None"),
    ],
)
def test_a_fact_does_not_vanish(rig, facts, message):
    rig.offer(facts={"debt": NUMBER}, reads=NO_DEBT)
    guard(rig, facts)
    with pytest.raises(writgate.InvalidError, match=message):
        rig.set()
    assert rig.paid == [] and list(rig.gate.requests()) == []


@pytest.mark.parametrize("shape", [dict, Account, Row])
def test_a_float_has_15_digits(rig, shape):
    rig.offer(facts={"debt": NUMBER}, reads="has(facts.debt) && facts.debt == 0.8")
    guard(rig, shape(debt=0.1 + 0.7))
    assert rig.set().done


@settings(derandomize=True, database=None, deadline=None)
@given(st.integers(-(10**12), 10**12), st.integers(0, 10**12))
def test_a_sum_of_floats_is_the_sum_of_their_cents(first, second):
    second = second if first >= 0 else -second
    sent = _json.decode(encode_facts({"sum": first / 100 + second / 100}))
    assert sent["sum"] == Decimal(first + second) / 100


@pytest.mark.parametrize("age", [timedelta(2, 5, 7), timedelta(microseconds=-1)])
def test_a_timedelta_may_have_microseconds(rig, age):
    rig.offer(facts={"age": {"type": "string", "format": "duration"}}, reads="has(facts.age)")
    guard(rig, {"age": age, "undeclared": datetime(2027, 2, 7)})
    assert rig.set().done


def test_half_an_emoji_in_an_undeclared_fact_does_no_harm(rig):
    rig.offer(facts={"debt": NUMBER}, reads=NO_DEBT)
    guard(rig, {"debt": 0, "title": "cut \ud83d", "\udc00": 1})
    assert rig.set().done


def test_a_time_without_a_zone_names_the_fact_and_the_mend(rig):
    rig.offer(facts={"at": {"type": "string", "format": "date-time"}}, reads="has(facts.at)")
    guard(rig, facts := {"at": datetime(2027, 2, 7)})
    with pytest.raises(writgate.InvalidError, match=r"facts\.at .*tzinfo"):
        rig.set()
    facts["at"] = datetime.now(UTC)
    assert rig.set().done


@pytest.mark.parametrize("load", [lambda: {"debt": NAN}, lambda: None, lambda: {}["secret"]])
def test_the_model_is_told_that_nothing_ran(rig, signed_in, load, caplog):
    rig.offer(facts={"debt": NUMBER}, reads=NO_DEBT)
    app = FastAPI()
    Guarded(app, rig.gate, user=signed_in).guard("set", facts=load)(lambda id: rig.paid.append(id))
    agent = rig.agent(rig.serve(app) + "/agent", patience=0.1)
    answer = tools.run(agent, "set", {"id": 1}, None, 0)
    assert answer.text.startswith("Not done: nothing ran") and "secret" not in answer.text
    assert rig.paid == [] and "before anything ran" in caplog.text


IDS = [2**53 + 1, 812345678901234567, 2**63 - 1, -(2**63), 2**64 - 1]


@pytest.mark.parametrize("id", IDS)
def test_a_64_bit_id_is_not_rounded_on_its_way_to_be_signed(id):
    assert exact_args({"id": id, "all": (id, Decimal(id))}) == {"id": id, "all": [id, id]}
    with pytest.raises(writgate.InvalidError, match=r"args\.id is a float that is too large"):
        exact_args({"id": float(id)})


def test_a_64_bit_id_is_handed_over_exactly(rig, url):
    rig.offer(args={"owner": {"type": "integer"}})

    @rig.gate.guard("set")
    def write(owner: int, request: writgate.Request):
        return [owner, request.resource]

    for owner in IDS:
        id = min(owner, 2**63 - 1)
        reply = rig.agent(url).call("set", {"id": id, "owner": owner})
        assert reply.result == [owner, f"things/{id}"]


class Broken(pydantic.BaseModel):
    @pydantic.model_serializer
    def fail(self):
        raise RuntimeError


def nested(levels):
    value = []
    for _ in range(levels):
        value = [value]
    return value


def circle():
    value = {"ok": 1}
    value["self"] = value
    return value


RESULTS = {
    "surrogate": (lambda: {"title": "cut \ud83d"}, {"title": "cut \ufffd"}),
    "nan": (lambda: [NAN, Decimal("NaN"), 1], [None, None, 1]),
    "object": (lambda: {"id": 7, "row": object()}, {"id": 7, "row": "<object>"}),
    "serializer": (lambda: [Broken(), 1], ["<Broken>", 1]),
    "circle": (circle, {"ok": 1, "self": "<dict>"}),
    "keys": (lambda: {(1, 2): 3, None: 4}, ...),
    "digits": (lambda: [10**5000, 2**200], ...),
    "deep": (lambda: nested(5000), ...),
    "large": (lambda: "x" * 20_000_000, ...),
}


@pytest.mark.parametrize("host", ["gate", "fastapi"])
@pytest.mark.parametrize("kind", RESULTS)
def test_a_write_that_finished_is_recorded_whatever_its_result(rig, signed_in, host, kind):
    make, kept = RESULTS[kind]
    rig.offer()
    if host == "gate":
        rig.gate.guard("set")(lambda id: make())
        reply = rig.set()
        assert kept is ... or reply.result == kept
    else:
        app = FastAPI()
        Guarded(app, rig.gate, user=signed_in).guard("set")(lambda id: make())
        reply = rig.agent(rig.serve(app) + "/agent").call("set", {"id": 1})
    assert reply.done and rig.gate.status(reply.request).done
    assert tools.describe(reply).encode().startswith(b"Done.")


def test_so_is_one_whose_result_does_not_fit_its_response_model(rig, signed_in):
    rig.offer()
    app = FastAPI()
    guarded = Guarded(app, rig.gate, user=signed_in)
    guarded.guard("set", response_model=Account)(lambda id: {"password": "secret"})
    reply = rig.agent(rig.serve(app) + "/agent").call("set", {"id": 1})
    assert reply.done and "secret" not in str(reply.result)


def test_so_is_a_failure(rig):
    def write(id):
        raise writgate.NothingHappened("cut \ud83d")

    rig.offer()
    rig.gate.guard("set")(write)
    assert rig.set().state is writgate.State.FAILED
