"""One guarded function, written for each driver."""

import asyncio
import contextlib
from functools import partial

import psycopg
import sqlalchemy
from django.db import connections
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine
from sqlalchemy.orm import sessionmaker

import writgate.dbapi
import writgate.django
import writgate.sqlalchemy
from once.bank import connect, sql
from python.rig import USER

DRIVERS = ["dbapi", "django", "sqlalchemy", "async"]


class Crash(BaseException):
    """Leaves the steps as a process that dies would."""


def sessions_for(place, *, is_async):
    create = create_async_engine if is_async else sqlalchemy.create_engine
    options = {"poolclass": sqlalchemy.NullPool} if is_async else {}  # a loop for each submit
    if place.startswith("postgresql:"):
        address = psycopg.conninfo.conninfo_to_dict(place)
        engine = create("postgresql+psycopg://", connect_args=address, **options)
    else:
        engine = create(f"sqlite{'+aiosqlite' * is_async}:///{place}", **options)

        @sqlalchemy.event.listens_for(getattr(engine, "sync_engine", engine), "connect")
        def check_references(connection, _):
            connection.cursor().execute("pragma foreign_keys = on")

    return (async_sessionmaker if is_async else sessionmaker)(engine)


class Host:
    """Its function inserts a credit, and then calls `then`. The note "orphan" cannot commit."""

    def __init__(self, bank, driver, kind, place):
        self.bank, self.driver, self.place = bank, driver, place
        self.then, self.calls = lambda: None, 0

        def by_dbapi(account: int, amount: int, note: str, connection):
            connection.execute(self._insert(amount, note))
            return self._end(note)

        def by_django(account: int, amount: int, note: str):
            connections[kind].cursor().execute(self._insert(amount, note))
            return self._end(note)

        def by_session(account: int, amount: int, note: str, session):
            session.execute(sqlalchemy.text(self._insert(amount, note)))
            session.commit()
            return self._end(note)

        async def by_async_session(account: int, amount: int, note: str, session):
            await session.execute(sqlalchemy.text(self._insert(amount, note)))
            await session.commit()
            return await asyncio.to_thread(self._end, note)

        if driver == "dbapi":
            function, database = by_dbapi, writgate.dbapi.Database(partial(connect, place))
        elif driver == "django":
            function, database = by_django, writgate.django.Database(kind)
        elif driver == "sqlalchemy":
            sessions = sessions_for(place, is_async=False)
            function, database = by_session, writgate.sqlalchemy.Database(sessions)
        else:
            sessions = sessions_for(place, is_async=True)
            function, database = by_async_session, writgate.sqlalchemy.AsyncDatabase(sessions)
        self.database = database
        bank.gate.guard("credit", database=database)(function)

    def _insert(self, amount, note):
        parent = 404 if note == "orphan" else "null"
        return f"insert into credits (note, amount, parent) values ('{note}', {amount}, {parent})"

    def _end(self, note):
        self.calls += 1
        self.then()
        return {"note": note, "call": self.calls}

    def submit(self, *values, **options):
        envelope = self.bank.sign(*values, **options)
        if self.driver == "async":
            return asyncio.run(self.bank.gate.asubmit(envelope, USER))
        return self.bank.gate.submit(envelope, USER)

    def crash(self, *values, committed, **options):
        def die(*_, **__):
            raise Crash

        target, name = (self.bank.gate, "complete") if committed else (self, "then")
        usual = getattr(target, name)
        setattr(target, name, die)
        with contextlib.suppress(Crash):
            self.submit(*values, **options)
        setattr(target, name, usual)

    def notes(self):
        return sorted(note for (note,) in sql(self.place, "select note from credits"))
