import asyncio
from contextlib import asynccontextmanager
from decimal import Decimal
from ipaddress import IPv4Address
from types import SimpleNamespace
from typing import Annotated

import httpx
import pytest
from fastapi import APIRouter, BackgroundTasks, Body, Depends, FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel

import writgate
from python.rig import TOKEN, USER, refund_args, until
from writgate import Kind, State
from writgate.fastapi import Guarded


@pytest.fixture
def call(rig, signed_in):
    """Guards an endpoint, serves it, and makes one refund through it."""

    def call(endpoint, facts=None, **options):
        app, router = FastAPI(), APIRouter(prefix="/v1")
        guarded = Guarded(router, rig.gate, user=signed_in)
        guarded.guard("propose_refund", facts=facts or rig.facts, **options)(endpoint)
        app.include_router(router)
        return rig.agent(rig.serve(app) + "/v1/agent").call("propose_refund", refund_args())

    return call


def post(url, body, token=TOKEN):
    return httpx.post(url, content=body, headers={"Authorization": f"Bearer {token}"})


def test_the_user_comes_from_the_applications_authentication(rig, url):
    assert post(url, rig.sign(), "wrong").status_code == 401
    assert httpx.get(url, params={"agent": "support-agent"}).status_code == 401
    mismatch = post(url, rig.sign(), "other-token")
    assert (mismatch.status_code, mismatch.json()["reasons"][0]["code"]) == (401, "user_mismatch")
    assert rig.paid == []


def test_outcomes_have_their_http_status(rig, url):
    bodies = [rig.sign(1), rig.sign(60), rig.sign(500), "junk", b"\xff" * 3_000_000]
    replies = [post(url, body) for body in bodies]
    assert [reply.status_code for reply in replies] == [200, 202, 403, 400, 400]
    assert replies[-1].json()["reasons"][0]["code"] == "too_large"


def test_dependencies_end_before_the_write_is_called_done(rig, call, signed_in):
    events = []

    def session(request: Request):
        yield request.url.path
        events.append([card["state"] for card in rig.gate.requests()])

    async def refund(
        order_id: str,
        amount: Annotated[Decimal, Body()],
        tasks: BackgroundTasks,
        db: Annotated[str, Depends(session)],
        user=Depends(signed_in),
        currency: str = Body(),
        reason: str = Body(),
        note: str = Body("none"),
    ):
        tasks.add_task(events.append, "mailed")
        return [db, user["desk"], repr(amount), note]

    reply = call(refund, facts=lambda order_id, db=Depends(session): rig.facts(order_id))
    assert reply.result == ["/v1/agent", "Paris", "Decimal('42')", "none"]
    assert events == [[], "mailed", ["running"]]


def test_a_commit_that_fails_as_its_dependency_exits_is_in_doubt(call):
    def session():
        yield
        raise ConnectionError("the commit failed")

    assert call(lambda db=Depends(session), **_: "paid").outcome is Kind.IN_DOUBT


def test_a_dependency_that_refuses_means_that_nothing_happened(call):
    def supervisors_only():
        raise HTTPException(403, "Supervisors only.")

    reply = call(lambda allowed=Depends(supervisors_only), **_: pytest.fail("it ran"))
    assert (reply.state, reply.result) == (State.FAILED, {"error": "Supervisors only."})


def missing(**_):
    raise HTTPException(404, "There is no such order.")


def test_a_404_from_the_facts_is_a_denial(rig, call):
    assert call(rig.refund, facts=missing).reasons[0].message == "There is no such order."


@pytest.mark.parametrize("endpoint", [missing, lambda **_: JSONResponse({}, 502)])
def test_an_http_error_from_the_write_is_in_doubt(call, endpoint):
    assert call(endpoint).outcome is Kind.IN_DOUBT


def test_nothing_happened_passes_through(call):
    def refund(**_):
        raise writgate.NothingHappened("The card has expired.")

    assert call(refund).state is State.FAILED


def test_a_response_model_hides_what_it_lacks(call):
    class Shown(BaseModel):
        amount: Decimal

    def refund(amount, **_) -> Shown:
        return {"amount": Decimal("0.1"), "card": "4242"}

    assert call(refund).result == {"amount": Decimal("0.1")}


@pytest.mark.parametrize("is_included", [False, True])
def test_so_does_the_functions_own_route(rig, signed_in, is_included):
    class Shown(BaseModel):
        amount: Decimal
        margin: int

    app, router = FastAPI(), APIRouter()
    filters = {"response_model": Shown, "response_model_exclude": {"margin"}}

    @(router if is_included else app).post("/refunds", **filters)
    @Guarded(app, rig.gate, user=signed_in).guard("propose_refund", facts=rig.facts)
    def refund(order_id: str, amount: Decimal, currency: str, reason: str):
        return {"amount": amount, "margin": 3, "card": "4242"}

    app.include_router(router)
    reply = rig.agent(rig.serve(app) + "/agent").call("propose_refund", refund_args(0.1))
    assert reply.result == {"amount": Decimal("0.1")}


@pytest.mark.parametrize("place", ["route", "router", "inclusion"])
@pytest.mark.parametrize("passes", [False, True])
def test_a_routes_own_checks_run_before_the_function(rig, signed_in, place, passes):
    events = []

    def check(user=Depends(signed_in)):
        events.append("check")
        if not passes:
            raise HTTPException(403, "Not this user.")

    def checks(at):
        return [Depends(check)] if at == place else []

    app = FastAPI(dependencies=[Depends(lambda: events.append("app"))])
    router = APIRouter(dependencies=checks("router"))

    @router.post("/refunds", dependencies=checks("route"))
    @Guarded(app, rig.gate, user=signed_in).guard("propose_refund", facts=rig.facts)
    def refund(order_id: str, amount: Decimal, currency: str, reason: str):
        events.append("refund")

    app.include_router(router, dependencies=checks("inclusion"))
    reply = rig.agent(rig.serve(app) + "/agent").call("propose_refund", refund_args())
    assert reply.state is (State.DONE if passes else State.FAILED)
    assert events[events.index("check") :] == (["check", "refund"] if passes else ["check"])


def test_any_result_that_fastapi_can_send_is_recorded(call):
    row = SimpleNamespace(paid=Decimal("12345678901234567890.1"), by=IPv4Address("192.0.2.1"))
    assert call(lambda **_: row).result == {"paid": row.paid, "by": "192.0.2.1"}


def by_default(amount: Decimal = Body(le=40), **_):
    pytest.fail("it ran")


def by_annotation(amount: Annotated[int, Body(le=40)], **_):
    pytest.fail("it ran")


@pytest.mark.parametrize("endpoint", [by_default, by_annotation])
def test_an_endpoints_own_bounds_still_hold(call, endpoint):
    (reason,) = call(endpoint).reasons
    assert reason.message.endswith("this amount: Input should be less than or equal to 40")


def test_a_worker_gives_an_approved_request_its_dependencies(rig, signed_in):
    @asynccontextmanager
    async def lifespan(_):
        users = {USER.id: {"id": USER.id, "roles": USER.roles, "desk": "Lyon"}}
        worker = asyncio.create_task(guarded.work(users.get, every=0.01))
        yield
        worker.cancel()

    def database():
        pytest.fail("the override was not used")

    app = FastAPI(lifespan=lifespan)
    app.dependency_overrides[database] = lambda: "db"
    guarded = Guarded(app, rig.gate, user=signed_in)
    rig.guard(lambda user=Depends(signed_in), db=Depends(database), **_: user["desk"] + db, guarded)
    request = rig.agent(rig.serve(app) + "/agent").call("propose_refund", refund_args(60)).request
    rig.vote(request)
    assert until(lambda: rig.gate.status(request).result) == "Lyondb"
