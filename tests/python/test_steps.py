import copy
import dataclasses
import json
import os
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import writgate
from python.rig import USER, until
from writgate import Kind, State, _call, _json


def test_a_write_in_three_steps_has_a_receipt_and_replays(rig):
    envelope = rig.sign(Decimal("12.30"))
    request = rig.gate.verify(envelope, USER)
    assert (request.effect, request.user.id) == (writgate.Effect.WRITE, USER.id)
    decision = rig.gate.decide(request, rig.facts("ord_1001"))
    assert decision.execute and decision.deadline > datetime.now(UTC)
    assert repr(decision.args["amount"]) == "Decimal('12.3')"

    result = {"total": Decimal("12345678901234567890.123456789")}
    reply = rig.gate.complete(request.request, result)
    assert (reply.execute, reply.done, reply.result) == (False, True, result)
    host_key = next(key["jwk"] for key in rig.gate.key_list() if key["role"] == "host")
    assert writgate.verify_receipt(reply.receipt, host_key, result)["request"] == request.request
    with pytest.raises(writgate.InvalidError, match="another result"):
        writgate.verify_receipt(reply.receipt, host_key, None)
    assert rig.gate.verify(envelope, USER) == dataclasses.replace(reply, outcome=Kind.REPLAYED)


def test_a_careless_test_of_an_outcome_raises(rig):
    denied = rig.gate.decide(rig.gate.verify(rig.sign(500), USER), rig.facts("ord_1001"))
    with pytest.raises(TypeError, match=r"\.execute"):
        bool(denied)
    assert (denied.execute, denied.done, denied.http_status) == (False, False, 403)


def test_an_outcome_is_written_as_the_command_line_writes_it(rig):
    from support.shop import writgate as command

    rig.guard()
    for outcome in (rig.submit(Decimal("0.1")), rig.submit(60), rig.submit(500)):
        shown = command(
            "status", outcome.request, "--json", "--gate", rig.folder / "gate", status=None
        )
        theirs, ours = (
            json.loads(shown.stdout),
            json.loads(rig.gate.status(outcome.request).to_json()),
        )
        for written in (theirs, ours):
            written["deadline"] = datetime.fromisoformat(written.get("deadline", "2000-01-01"))
        assert ours == theirs


def test_statuses_are_exceptions(rig, tmp_path):
    (tmp_path / "bad.yaml").write_text("policy: shop\nversoin: 2\n")
    request = rig.gate.verify(rig.sign(), USER)
    with pytest.raises(writgate.NotFoundError):
        writgate.Gate(tmp_path / "absent")
    with pytest.raises(writgate.PolicyError, match=r"bad\.yaml:2"):
        rig.gate.policy_activate(tmp_path / "bad.yaml")
    with pytest.raises(writgate.InvalidError, match="facts"):
        rig.gate.decide(request, {"order": {}})
    with pytest.raises(writgate.InvalidError, match="socket has no JSON form"):
        rig.gate.decide(request, type("socket", (), {})())
    with pytest.raises(writgate.InvalidError):
        rig.gate.decide(request, {"order": {"paid": Decimal("NaN")}})
    with pytest.raises(writgate.InvalidError, match="NULL"):
        rig.gate.decide(dataclasses.replace(request), {})
    assert rig.gate.verify("\udc00", USER).codes == ["malformed"]


def test_a_copy_of_a_request_shares_its_handle_and_none_is_pickled(rig):
    request = rig.gate.verify(rig.sign(), USER)
    assert dataclasses.asdict(request)["args"]["amount"] == 42
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(request)
    request = copy.deepcopy(request)
    assert rig.gate.decide(request, rig.facts("ord_1001")).execute


def test_closing_waits_for_calls_in_other_threads(rig):
    gate, answers = writgate.Gate(rig.folder / "gate"), []

    def ask_until_closed():
        with pytest.raises(writgate.InvalidError, match="the gate is closed"):
            while True:
                answers.append(gate.info())

    with ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(ask_until_closed) for _ in range(4)]
        until(lambda: len(answers) > 50)
        gate.close()
    assert [job.result() for job in jobs] == [None] * 4


def test_a_call_that_waits_releases_the_gil(rig):
    import sqlite3

    rig.guard()
    (store,) = (p for p in (rig.folder / "gate").iterdir() if p.suffix in (".db", ".sqlite"))
    request = rig.gate.verify(rig.sign(), USER)
    other = sqlite3.connect(store, isolation_level=None, check_same_thread=False)
    other.execute("BEGIN IMMEDIATE")
    # Only Python code can end the wait, and it runs only if `decide` has let go of the GIL.
    threading.Timer(0.1, other.rollback).start()
    assert rig.gate.decide(request, rig.facts("ord_1001")).execute
    assert not other.in_transaction


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_gate_works_after_a_fork(rig):
    import asyncio

    rig.guard()
    assert asyncio.run(rig.gate.asubmit(rig.sign(1), USER)).done
    envelope = rig.sign(2)
    if (child := os.fork()) == 0:
        try:
            asyncio.run(asyncio.wait_for(rig.gate.asubmit(envelope, USER), 20))
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    again = rig.gate.submit(envelope, USER)
    assert (again.outcome, again.state, rig.paid) == (Kind.REPLAYED, State.DONE, [1])


NUMBERS = st.integers(-(10**37), 10**37) | st.builds(
    lambda digits, exponent: Decimal(f"{digits}E{exponent}"),
    st.integers(-(10**37), 10**37),
    st.integers(-60, 60),
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.text() | NUMBERS,
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@settings(derandomize=True, database=None, deadline=None)
@given(VALUES)
def test_any_value_crosses_the_abi_exactly(value):
    assert _json.decode(writgate.inert(value)) == value
    assert _json.decode(_call.lib.doc_json(_call.parse(_json.encode(value)), b"", None)) == value
