"""Approved requests run by themselves, and only with roles that are current."""

import time

from python.rig import until
from serve.rig import TASKS, TRACE, request_of, token


def a_few_passes():
    time.sleep(1.5)


def test_the_newest_token_gives_the_roles(rig):
    served, now = rig.serve(), int(time.time())
    kept = request_of(served.refund(60, meta={"traceparent": TRACE}))
    lost = request_of(served.refund(60, "ord_2", bearer=token(sub="u-2", iat=now - 9)))
    served.rpc("tools/list", bearer=token(sub="u-2", roles=[]))
    served.rpc("tools/list", bearer=token(sub="u-2", iat=now - 5))
    rig.approve(kept)
    rig.approve(lost)
    rig.await_state(kept, "done")
    rig.await_state(lost, "denied")
    assert [(c.target, c.headers["traceparent"]) for c in rig.shop.writes] == [
        ("/orders/ord_1/refunds", TRACE)
    ]


def test_with_no_live_token_a_request_waits_for_one(rig):
    served = rig.serve()
    request = request_of(served.refund(60, bearer=token(exp=int(time.time()) - 1)))
    rig.approve(request)
    a_few_passes()
    assert (rig.state(request), rig.shop.writes) == ("needs_approval", [])
    served.rpc("tools/list")
    rig.await_state(request, "done")


def test_a_lookup_gives_the_roles_and_fails_closed(rig):
    people = {
        "/u-1": (500, {}),
        "/u-2": (404, {}),
        "/u-3": (200, {}),
        "/u-4": (200, {"groups": []}),
    }
    directory = rig.recorder(lambda call: people[call.target])
    rig.settings["upstreams"]["directory"] = {"url": directory.url}
    rig.settings["users"]["lookup"] = {
        "upstream": "directory",
        "http": "GET /{user.id}",
        "roles": "/groups",
    }
    served = rig.serve()
    requests = [
        request_of(served.refund(60, f"ord_{n}", bearer=token(sub=f"u-{n}"))) for n in (1, 2, 3, 4)
    ]
    rig.run("approve", *requests, "--key", rig.boss)
    expected = ["needs_approval", "denied", "needs_approval", "denied"]
    until(lambda: len(directory.calls) >= 4 and list(map(rig.state, requests)) == expected)
    assert rig.shop.writes == []
    people["/u-1"] = (200, {"groups": ["support"]})
    rig.await_state(requests[0], "done")
    assert (rig.state(requests[2]), len(rig.shop.writes)) == ("needs_approval", 1)


def test_racing_workers_run_each_request_once_and_not_while_paused(rig):
    replicas = [rig.serve(), rig.serve()]
    requests = [request_of(replicas[n % 2].refund(60, f"ord_{n}")) for n in range(8)]
    rig.run("pause")
    rig.run("approve", *requests, "--key", rig.boss)
    assert replicas[0].refund(60, "ord_0")["_meta"]["writgate/outcome"] == "needs_approval"
    assert rig.shop.writes == []
    rig.run("unpause")
    for request in requests:
        rig.await_state(request, "done")
    assert sorted(call.headers["Idempotency-Key"] for call in rig.shop.writes) == sorted(requests)


def test_a_doubt_is_left_to_a_person(rig):
    served = rig.serve()
    rig.shop.on_writes(lambda _: None)
    request = request_of(served.refund(tool="quick_refund"))
    rig.await_state(request, "in_doubt")
    a_few_passes()
    assert request_of(served.refund(tool="quick_refund")) == request
    assert len(rig.shop.writes) == 1


def test_an_idempotent_doubt_is_sent_again_and_never_called_failed(rig):
    rig.change_policy(lambda all: all["quick_refund"].update(idempotent_for="1h"))
    served = rig.serve()
    answers = iter([None, (429, {}), (200, {"refund": "re_9"})])
    rig.shop.on_writes(lambda _: next(answers))
    request = request_of(served.refund(tool="quick_refund"))
    until(lambda: rig.state(request) in ("done", "failed") or time.sleep(0.1))
    assert rig.json("status", request, status=None)["result"] == {"refund": "re_9"}
    sent = [(call.headers["Idempotency-Key"], call.body) for call in rig.shop.writes]
    assert sent == [(request, b'{"amount":42}')] * 3


def test_a_write_that_stays_in_doubt_is_left_long_enough_to_resolve(rig):
    rig.change_policy(lambda all: all["quick_refund"].update(idempotent_for="1h"))
    rig.shop.on_writes(lambda _: (409, {"error": "full"}))
    request = request_of(rig.serve().refund(tool="quick_refund"))
    until(lambda: len(rig.shop.writes) == 3)
    rig.await_state(request, "in_doubt")
    a_few_passes()
    rig.run("resolve", request, "--failed", "--note", "The shop has no such refund.")
    assert len(rig.shop.writes) == 3


def test_a_deletion_in_doubt_is_sent_again_although_its_facts_are_gone(rig):
    def answer(call):
        if call.method == "GET":
            return (404, {}) if rig.shop.writes else rig.shop.as_a_shop(call)
        return (200, {}) if len(rig.shop.writes) > 1 else None

    rig.change_policy(lambda all: all["quick_refund"].update(idempotent_for="1h"))
    rig.shop.answer = answer
    rig.await_state(request_of(rig.serve().refund(tool="quick_refund")), "done")
    assert len(rig.shop.writes) == 2


def test_tenants_share_no_request_and_no_roles(rig):
    rig.change_policy(lambda all: all.pop("nightly"), tenants=True)
    rig.settings["users"]["tenant"] = "/org"
    served, acme = rig.serve(), token(org="acme")
    boss = rig.new_key("any", "--approver", "sue", "--roles", "supervisor", "--tenant", "*")
    request = request_of(served.refund(60, bearer=acme))
    assert request_of(served.refund(60, bearer=token(org="other"))) != request
    asked = served.rpc("tasks/get", {"taskId": request}, token(org="other", roles=[]), TASKS)
    assert asked.json()["error"]["code"] == -32602
    rig.run("approve", request, "--key", boss)
    rig.await_state(request, "done")
    assert request_of(served.refund(60, bearer=acme)) == request
    assert len(rig.shop.writes) == 1
