import asyncio
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, make_dataclass
from decimal import Decimal
from typing import Annotated

import anyio
import pydantic
import pytest

import writgate
from python.rig import USER, until
from support.shop import POLICY
from writgate import Kind, State


def test_the_function_runs_once_and_only_on_execute(rig):
    rig.guard()
    envelope = rig.sign(42)
    with ThreadPoolExecutor(8) as pool:
        kinds = [o.outcome for o in pool.map(rig.gate.submit, [envelope] * 32, [USER] * 32)]
    assert kinds.count(Kind.EXECUTE) == 1
    assert rig.submit(60).outcome is Kind.NEEDS_APPROVAL
    assert rig.submit(500).outcome is Kind.DENIED
    assert rig.submit(order="ord_404").reasons[0].message == "There is no such order."
    assert rig.gate.submit(rig.sign(1), writgate.User("u-2")).codes == ["user_mismatch"]
    assert repr(rig.paid) == "[Decimal('42')]"


def test_a_read_gives_its_result_and_needs_no_completing(rig):
    rig.guard()
    reply = rig.submit(capability="read_order", args={"order_id": "ord_1"})
    assert (reply.done, reply.result["paid"], reply.receipt) == (True, Decimal("149.00"), None)


def test_a_capability_with_no_function_is_refused_and_not_offered(rig):
    rig.gate.guard("read_order")(lambda order_id: None)
    assert rig.submit().codes == ["refused"]
    assert [tool.name for tool in rig.gate.offered("support-agent").tools] == ["read_order"]


def test_a_facts_loader_cannot_change_the_arguments(rig):
    def meddling(request: writgate.Request):
        request.args["amount"] = 9000
        return rig.facts("ord_1001")

    rig.gate.guard("propose_refund", facts=meddling)(rig.refund)
    assert rig.submit(5).done and rig.paid == [5]


def test_nor_can_it_change_what_an_argument_holds(rig):
    text = POLICY.read_text().replace("version: 1", "version: 2")
    lines = "reason: {type: array, items: {type: string}}"
    (rig.folder / "next.yaml").write_text(re.sub(r"reason: \{.*\}", lines, text))
    rig.gate.policy_activate(rig.folder / "next.yaml")

    def meddling(reason):
        reason.append("added")
        return rig.facts("ord_1001")

    rig.gate.guard("propose_refund", facts=meddling)(lambda reason, **_: reason)
    assert rig.submit(reason=["damaged"]).result == ["damaged"]


@pytest.mark.parametrize("amount", [7, Decimal("7.5")])
@pytest.mark.parametrize("shape", [Decimal, float])
def test_a_number_arrives_as_its_annotation(rig, shape, amount):
    def refund(amount: shape, **_):
        return [type(amount).__name__, amount]

    rig.guard(refund)
    assert rig.submit(amount).result == [shape.__name__, amount]


def test_a_model_is_written_as_pydantic_writes_it_but_with_exact_numbers(rig):
    class Payment(pydantic.BaseModel):
        parts: dict[int, list[Decimal]]
        link: pydantic.HttpUrl
        secret: pydantic.SecretStr
        card: Annotated[str, pydantic.PlainSerializer(lambda card: card[-2:], when_used="json")]

    parts = {1: ["12345678901234567890.1"]}
    rig.guard(lambda **_: Payment(parts=parts, link="https://a.example", secret="s", card="4242"))
    assert rig.submit().result == {
        "parts": {"1": [Decimal("12345678901234567890.1")]},
        "link": "https://a.example/",
        "secret": "**********",
        "card": "42",
    }


class Model(pydantic.BaseModel):
    amount: Decimal
    currency: str
    reason: str = pydantic.Field(min_length=3)


@dataclass
class Record:
    amount: Decimal
    currency: str
    reason: str


@pytest.mark.parametrize("shape", [Model, Record])
def test_a_model_parameter_takes_the_other_arguments(rig, shape):
    def refund(order_id, body: shape, request: writgate.Request):
        return {"body": body, "key": request.request, "exact": repr(body.amount)}

    rig.guard(refund)
    reply = rig.submit(Decimal("0.1"))
    assert reply.result["body"]["amount"] == Decimal("0.1")
    assert (reply.result["key"], reply.result["exact"]) == (reply.request, "Decimal('0.1')")


def test_a_value_that_the_function_cannot_take_is_denied_before_deciding(rig):
    def refund(order_id, body: Model):
        pytest.fail("it ran")

    rig.guard(refund)
    reply = rig.submit(reason="x")
    assert reply.codes == ["refused"] and "at least 3 characters" in reply.reasons[0].message


def taking(shape):
    def refund(order_id, body: shape):
        pytest.fail("it ran")

    return refund


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (taking(pydantic.create_model("Short", amount=Decimal, reason=str)), "for currency"),
        (taking(make_dataclass("Short", ["amount", "reason"])), "for currency"),
        (lambda order_id, amount, reason: None, "no parameter for currency"),
        (lambda order, **rest: None, "no value for order"),
    ],
)
def test_a_wrong_signature_starts_nothing(rig, function, message):
    rig.guard(function)
    with pytest.raises(TypeError, match=message):
        rig.submit()
    assert list(rig.gate.requests()) == []


def test_a_generator_cannot_be_guarded(rig):
    with pytest.raises(TypeError, match="not yield"):
        rig.guard(lambda **_: (yield))


def test_a_failing_facts_loader_leaves_the_id_free(rig):
    sources = iter([{}, {"ord_1001": rig.facts("ord_1001")}])
    rig.gate.guard("propose_refund", facts=lambda order_id: next(sources)[order_id])(rig.refund)
    envelope = rig.sign()
    with pytest.raises(KeyError):
        rig.gate.submit(envelope, USER)
    assert rig.gate.submit(envelope, USER).done


def test_an_unexpected_ending_is_in_doubt_until_resolved(rig):
    rig.change_policy("lease: 1s")
    rig.guard(lambda **_: 1 / 0)
    envelope = rig.sign()
    with pytest.raises(writgate.InDoubtError) as raised:
        rig.gate.submit(envelope, USER)
    name = raised.value.outcome.request
    until(lambda: rig.gate.status(name).outcome is Kind.IN_DOUBT)
    assert rig.gate.submit(envelope, USER).outcome is Kind.IN_DOUBT
    assert rig.gate.resolve(name, State.FAILED, "Asked the bank.").state is State.FAILED


def test_nothing_happened_fails_and_frees_the_resource(rig):
    def refund(amount, **_):
        if amount == 49:
            raise writgate.NothingHappened("The card has expired.")

    rig.guard(refund)
    reply = rig.submit(49)
    assert (reply.state, reply.result) == (State.FAILED, {"error": "The card has expired."})
    assert rig.submit(48).done


def test_completion_outlasts_a_failing_store(rig, monkeypatch):
    complete, faults = rig.gate.complete, [writgate.StoreError("locked")] * 2

    def flaky(*values, **options):
        if faults:
            raise faults.pop()
        return complete(*values, **options)

    monkeypatch.setattr(rig.gate, "complete", flaky)
    rig.guard()
    assert rig.submit().done and rig.paid == [42]


def test_an_async_function_runs_on_the_callers_loop(rig):
    async def refund(**_):
        return id(asyncio.get_running_loop())

    async def main():
        with pytest.raises(RuntimeError, match="asubmit"):
            rig.submit(1)
        assert (await rig.gate.asubmit(rig.sign(1), USER)).result == await refund()

    rig.guard(refund)
    asyncio.run(main())
    assert rig.submit(2).done


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("how", ["task", "scope"])
def test_a_cancelled_write_still_ends_and_is_recorded(rig, is_async, how):
    started, release = threading.Event(), threading.Event()

    def slow(**_):
        started.set()
        return release.wait(60)

    async def slow_async(**_):
        return await asyncio.to_thread(slow)

    async def submit(scope):
        with scope:
            await rig.gate.asubmit(envelope, USER)

    async def main():
        scope = anyio.CancelScope()
        task = asyncio.create_task(submit(scope))
        await asyncio.to_thread(started.wait, 60)
        (task if how == "task" else scope).cancel()
        await asyncio.sleep(0.05)
        assert not task.done()
        release.set()
        await asyncio.wait([task])
        assert task.cancelled() or scope.cancelled_caught

    envelope = rig.sign()
    rig.guard(slow_async if is_async else slow)
    asyncio.run(main())
    assert rig.gate.submit(envelope, USER).result is True


def test_more_async_writes_than_threads_all_end(rig):
    async def refund(**args):
        return await asyncio.to_thread(rig.refund, **args)

    async def main():
        envelopes = [rig.sign(1, f"ord_{n}") for n in range(1, 201)]
        return await asyncio.gather(*(rig.gate.asubmit(e, USER) for e in envelopes))

    rig.guard(refund)
    assert [reply.done for reply in asyncio.run(main())] == [True] * 200


def test_a_guard_without_its_capability_is_refused(rig):
    with pytest.raises(TypeError, match="the name of a capability"):
        rig.gate.guard(lambda order_id: None)
