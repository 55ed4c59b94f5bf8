"""Exactly once, for a function that writes through a SQLAlchemy session, sync or async."""

import asyncio
import functools
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, event, text
from sqlalchemy.orm import sessionmaker

from writgate import _database
from writgate._database import Loop, Rows, Transaction, check_dialect
from writgate._threads import on_loop, to_end
from writgate.errors import InvalidError

if TYPE_CHECKING:  # it needs greenlet
    from sqlalchemy.ext.asyncio import async_sessionmaker

# The function's own commit() and rollback() then reach only a savepoint.
_JOIN = "create_savepoint"
_text = functools.lru_cache(text)


class _Sessions(_database.Database):
    def __init__(self, sessions: Any, parameter: str) -> None:
        self._engine = sessions.kw.get("bind")
        if not hasattr(self._engine, "connect") or sessions.kw.get("binds"):
            raise InvalidError("the session maker must be bound to one engine")
        self._dialect = check_dialect(self._engine.dialect.name)
        self._sessions = sessions
        self.parameter = parameter


class Database(_Sessions):
    """The guarded function gets a session from `sessions` as its parameter named `parameter`."""

    def __init__(self, sessions: sessionmaker[Any], *, parameter: str = "session") -> None:
        if not isinstance(sessions, sessionmaker):
            raise TypeError("Database takes a sessionmaker; AsyncDatabase takes an async one")
        super().__init__(sessions, parameter)

    @contextmanager
    def transaction(self, loop: Loop) -> Iterator[Transaction]:
        with self._engine.connect() as connection:
            commit = _begin(connection)
            with self._sessions(bind=connection, join_transaction_mode=_JOIN) as session:
                yield Transaction(
                    self._dialect,
                    lambda statement, values: _execute(connection, statement, values),
                    session,
                    session.commit,
                )
            commit(connection)


class AsyncDatabase(_Sessions):
    """As `Database`. It runs on the event loop of `asubmit`, or of a worker's `arun`."""

    def __init__(self, sessions: "async_sessionmaker[Any]", *, parameter: str = "session") -> None:
        super().__init__(sessions, parameter)
        if not hasattr(self._engine, "sync_engine"):
            raise TypeError("AsyncDatabase takes an async_sessionmaker")

    async def acreate_table(self) -> None:
        await to_end(self._create_table, asyncio.get_running_loop())

    async def aremove_markers(self, older_than: timedelta) -> None:
        await to_end(self._remove_markers, older_than, asyncio.get_running_loop())

    def check(self, loop: Loop) -> None:
        if loop is None:
            raise InvalidError(
                "an AsyncDatabase needs an event loop: "
                "await asubmit, arun, acreate_table or aremove_markers"
            )

    @contextmanager
    def transaction(self, loop: Loop) -> Iterator[Transaction]:
        self.check(loop)
        connection = on_loop(loop, self._engine.connect())

        def run(function: Callable[..., Any], *arguments: Any) -> Any:
            return on_loop(loop, connection.run_sync(function, *arguments))

        with ExitStack() as stack:
            stack.callback(lambda: on_loop(loop, connection.close()))
            commit = run(_begin)
            session = self._sessions(bind=connection, join_transaction_mode=_JOIN)
            try:
                yield Transaction(
                    self._dialect,
                    lambda statement, values: run(_execute, statement, values),
                    session,
                    lambda: on_loop(loop, session.commit()),
                )
            finally:
                on_loop(loop, session.close())
            run(commit)


def _begin(connection: Connection) -> Callable[[Connection], None]:
    """Starts a transaction, and gives the only function that can commit it."""
    transaction = connection.begin()
    driver: Any = connection.connection.driver_connection
    # sqlite3 puts BEGIN off, and without it releasing a savepoint would commit.
    if connection.dialect.name == "sqlite" and not driver.in_transaction:
        connection.exec_driver_sql("begin")
    may_commit = False

    @event.listens_for(connection, "commit")
    def refuse(_: Connection) -> None:
        if not may_commit:
            connection.invalidate()  # or the pool could get it back with its transaction open
            raise InvalidError("a guarded function may commit its session, but not its connection")

    def commit(_: Connection) -> None:
        nonlocal may_commit
        may_commit = True
        try:
            transaction.commit()
        except Exception:
            connection.invalidate()  # SQLite keeps a transaction open when its commit fails
            raise

    return commit


def _execute(connection: Connection, statement: str, values: Mapping[str, Any]) -> Rows:
    result = connection.execute(_text(statement), values)
    return [tuple(row) for row in result] if result.returns_rows else []
