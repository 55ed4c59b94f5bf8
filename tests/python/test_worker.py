import asyncio
import threading

import pytest

import writgate
from python.rig import USER, until
from writgate import Kind, Worker
from writgate.worker import look_up

USERS = {USER.id: USER}.get


def test_it_runs_what_was_approved_and_nothing_else(rig):
    rig.guard()
    approved, declined, waiting = (rig.submit(60, f"ord_{n}").request for n in (1, 2, 3))
    rig.vote(approved)
    rig.vote(declined, "decline")
    assert [(o.request, o.done) for o in Worker(rig.gate, USERS).run_once()] == [(approved, True)]
    assert rig.paid == [60]
    assert rig.gate.status(waiting).outcome is Kind.NEEDS_APPROVAL


def test_the_request_of_a_user_who_is_gone_is_denied(rig):
    rig.guard()
    rig.vote(rig.submit(60).request)
    assert [o.codes for o in Worker(rig.gate, {}.get).run_once()] == [["role_not_allowed"]]


def test_a_queued_request_needs_its_executors_key(rig):
    key = rig.new_key("payments", "executor", "payments")
    rig.change_policy("executor: payments")
    rig.guard()
    assert rig.submit().outcome is Kind.QUEUED
    assert Worker(rig.gate, USERS).run_once() == []
    with pytest.raises(writgate.InvalidError, match="not registered for an executor"):
        Worker(rig.gate, USERS, executor=rig.boss)
    (outcome,) = Worker(rig.gate, USERS, executor=key).run_once()
    assert writgate.verify_receipt(outcome.receipt, key.public)["iss"] == "payments"


def test_one_failure_holds_up_no_other(rig, caplog):
    rig.guard(lambda amount, **_: 1 // (amount - 60))
    for amount in (60, 61):
        rig.vote(rig.submit(amount, f"ord_{amount}").request)
    assert [outcome.result for outcome in Worker(rig.gate, USERS).run_once()] == [1]
    assert "ZeroDivisionError" in caplog.text


def test_a_paused_request_is_not_tried_until_the_pause_ends(rig):
    rig.guard()
    rig.vote(rig.submit(60).request)
    rig.gate.pause()
    worker = Worker(rig.gate, USERS, every=30)
    assert worker.run_once() == []
    rig.gate.unpause()
    assert [outcome.done for outcome in worker.run_once()] == [True]


def test_the_loop_runs_until_it_is_stopped(rig):
    rig.guard()
    stop = threading.Event()
    thread = threading.Thread(target=Worker(rig.gate, USERS, every=0.01).run, args=(stop,))
    thread.start()
    try:
        rig.vote(rig.submit(60).request)
        assert until(lambda: rig.paid) == [60]
    finally:
        stop.set()
        thread.join()


def test_a_cancelled_loop_finishes_the_write_in_hand(rig):
    async def main():
        async def refund(**_):
            task.cancel()
            await asyncio.sleep(0.05)

        async def users(name):
            return USERS(name)

        rig.guard(refund)
        request = (await rig.gate.asubmit(rig.sign(60), USER)).request
        rig.vote(request)
        task = asyncio.create_task(Worker(rig.gate, users).arun())
        await asyncio.wait([task], timeout=60)
        assert task.cancelled() and rig.gate.status(request).done

    asyncio.run(main())


def test_it_does_not_ask_again_before_a_hold_can_clear(rig, monkeypatch):
    rig.guard()
    rig.vote(rig.submit(60).request)
    waits = [3600, 1]

    def held(*_):
        return writgate.Outcome(Kind.DENIED, retry_after=waits.pop())

    monkeypatch.setattr(rig.gate, "_run", held)
    worker = Worker(rig.gate, USERS, every=0)
    assert (len(worker.run_once()), worker.run_once()) == (1, [])
    assert until(worker.run_once)[0].retry_after == 3600
    assert worker.run_once() == []
    monkeypatch.undo()
    rig.change_policy()  # which might have raised the limit
    assert len(worker.run_once()) == 1


def test_a_user_is_looked_up_in_their_tenant():
    user = writgate.User("7", tenant="acme")
    assert look_up(lambda id, tenant=None: (id, tenant), user) == ("7", "acme")
    assert look_up({"7": user}.get, user) is user
