import asyncio
import contextlib
import gc
import types
from typing import Annotated, Any

import pytest
import sqlalchemy
from asgiref.sync import async_to_sync, sync_to_async
from django.core.exceptions import PermissionDenied
from django.core.management import call_command
from django.db import connections, transaction
from django.test import Client, override_settings
from django.urls import path
from fastapi import BackgroundTasks, Depends, FastAPI, HTTPException
from fastapi.testclient import TestClient

import writgate
import writgate.django
from once.bank import sql
from once.hosts import Host, sessions_for
from python.rig import USER
from writgate.fastapi import Guarded
from writgate.sqlalchemy import AsyncDatabase, Database


def test_the_migration_matches_the_model(places):
    call_command("makemigrations", "writgate", check=True, dry_run=True, verbosity=0)


@pytest.mark.parametrize("marked", [False, True])
def test_no_write_runs_inside_an_open_django_transaction(bank, kind, place, marked):
    calls = []
    database = writgate.django.Database(kind) if marked else None
    bank.gate.guard("credit", database=database)(lambda **args: calls.append(args))
    refused = pytest.raises(writgate.InvalidError, match=f"open transaction on Django's '{kind}'")
    with transaction.atomic(kind), refused:
        bank.gate.submit(bank.sign("a"), USER)
    transaction.set_autocommit(False, kind)
    try:
        with refused:
            bank.gate.submit(bank.sign("a"), USER)
    finally:
        transaction.set_autocommit(True, kind)
    assert calls == []
    assert bank.gate.submit(bank.sign("a"), USER).done


@pytest.mark.filterwarnings("ignore:coroutine .*credit. was never awaited")
@pytest.mark.parametrize("way", ["asubmit", "thread", "lambda"])
def test_async_to_sync_does_not_hide_an_open_django_transaction(bank, kind, place, way):
    @sync_to_async  # as Django's async methods do, it runs on the thread that holds the transaction
    def insert(note):
        connections[kind].cursor().execute("insert into credits (note) values (%s)", [note])

    async def credit(note, **_):
        await insert(note)

    async def submit(*note_and_account):
        if way == "thread":
            return await asyncio.to_thread(bank.gate.submit, bank.sign(*note_and_account), USER)
        return await bank.gate.asubmit(bank.sign(*note_and_account), USER)

    bank.gate.guard("credit")((lambda **args: credit(**args)) if way == "lambda" else credit)
    # Only a call shows that a lambda is async, and by then the write has started.
    refusal = writgate.InDoubtError if way == "lambda" else writgate.InvalidError
    # Newer versions of asgiref run another thread's queries outside the transaction.
    expecting = contextlib.suppress if way == "thread" else pytest.raises
    with transaction.atomic(kind), expecting(refusal):
        async_to_sync(submit)("a", 1)
        transaction.set_rollback(True, kind)
    gc.collect()  # the coroutine that was refused warns now, and not in another test
    assert async_to_sync(submit)("b", 2).done
    done = sorted((card["args"]["note"],) for card in bank.gate.requests("done"))
    assert sql(place, "select note from credits order by note") == done
    assert done == [("b",)] or way == "thread"


def test_django_refuses_an_async_function(bank):
    async def credit(**_):
        pass

    with pytest.raises(TypeError, match="outside"):
        bank.gate.guard("credit", database=writgate.django.Database())(credit)


def test_the_django_view_under_atomic_requests(bank, kind, place):
    def user(request):
        if "Authorization" not in request.headers:
            raise PermissionDenied
        return USER

    host = Host(bank, "django", kind, place)
    urls = types.ModuleType("urls")
    urls.urlpatterns = [path("agent", writgate.django.view(bank.gate, user=user))]
    client = Client(enforce_csrf_checks=True, headers={"Authorization": "Bearer t"})
    with override_settings(ROOT_URLCONF=urls):
        assert Client().get("/agent?agent=support-agent").status_code == 403
        assert client.get("/agent").status_code == 400
        assert client.get("/agent?agent=support-agent").json()["tools"][0]["name"] == "credit"
        replies = [
            client.post("/agent", body, "application/jose").json()
            for body in (bank.sign("a"), bank.sign("orphan"), "x" * 2**22)
        ]
    assert [reply.get("state", reply["outcome"]) for reply in replies] == [
        "done",
        "failed",
        "rejected",
    ]
    assert host.notes() == ["a"]


@pytest.mark.parametrize("is_async", [False, True])
def test_fastapi_gives_every_dependency_the_transactions_session(bank, place, is_async):
    def get_db():
        raise AssertionError("behind the gate, the transaction's session stands in")

    def repository(db: Annotated[Any, Depends(get_db)]):
        return db

    insert, seen = sqlalchemy.text("insert into credits (note) values (:note)"), []

    def end(note, tasks):
        tasks.add_task(lambda: seen.append(sql(place, "select note from credits")))
        if note == "bad":
            raise HTTPException(409)
        return {"note": note}

    def credit(
        account: int,
        amount: int,
        note: str,
        tasks: BackgroundTasks,
        db=Depends(get_db),
        repo=Depends(repository),
    ):
        repo.execute(insert, {"note": note})
        db.commit()
        return end(note, tasks)

    async def acredit(
        account: int,
        amount: int,
        note: str,
        tasks: BackgroundTasks,
        db=Depends(get_db),
        repo=Depends(repository),
    ):
        await repo.execute(insert, {"note": note})
        await db.commit()
        return end(note, tasks)

    app, sessions = FastAPI(), sessions_for(place, is_async=is_async)
    database = (AsyncDatabase if is_async else Database)(sessions, parameter="db")
    guarded = Guarded(app, bank.gate, user=lambda: USER)
    guarded.guard("credit", database=database)(acredit if is_async else credit)
    with TestClient(app) as client:
        replies = [client.post("/agent", content=bank.sign(note)).json() for note in ("bad", "a")]
    assert [reply["state"] for reply in replies] == ["failed", "done"]
    assert seen == [[("a",)]]  # the task ran once, after the commit
