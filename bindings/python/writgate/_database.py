"""The table of markers and its statements, for any driver. docs/exactly-once.md explains them."""

import functools
import re
import time
from abc import ABC, abstractmethod
from asyncio import AbstractEventLoop
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from writgate.errors import InvalidError

Rows = Sequence[Sequence[Any]]
Loop = AbstractEventLoop | None

_LOCK_TIMEOUT_MS = 1000
_TABLE = """
    create table if not exists writgate_markers (
      request text primary key, attempt bigint not null, result text)"""
_MARK = """
    insert into writgate_markers (request, attempt, result)
    select cast(:request as text), cast(:marker as bigint), cast(:result as text)
    where cast(:marker as bigint) >
      coalesce((select attempt from writgate_markers where request = '' {lock}), 0)
    on conflict (request) do update set attempt = excluded.attempt, result = excluded.result
    where writgate_markers.result is null and writgate_markers.attempt < excluded.attempt
    returning attempt"""
# Without the lock, a transaction's old snapshot could hide that its fence has been removed.
_MARKS = {"postgresql": _MARK.format(lock="for share"), "sqlite": _MARK.format(lock="")}
# The horizon is the fence of the request ''.
_FENCE = """
    insert into writgate_markers (request, attempt) values (:request, :marker)
    on conflict (request) do update set attempt = excluded.attempt
    where writgate_markers.result is null and writgate_markers.attempt < excluded.attempt"""
_READ = "select request, attempt, result from writgate_markers where request in (:request, '')"
# A horizon that went by the clock alone could land in the future, and stop every write.
_NEWEST_BEFORE = "select coalesce(max(attempt), 0) from writgate_markers where attempt <= :time"
_REMOVE = """
    delete from writgate_markers
    where request <> '' and attempt <= (select attempt from writgate_markers where request = '')"""
# SQLite waits for its write lock only in a transaction that has read nothing yet.
_TAKE_WRITE_LOCK = "delete from writgate_markers where 0"


@functools.lru_cache
def pyformat(statement: str) -> str:
    """With %(name)s for each :name."""
    return re.sub(r":(\w+)", r"%(\1)s", statement)


class RolledBackError(InvalidError):
    """The database has ended the transaction under the function."""


@dataclass(frozen=True)
class Transaction:
    dialect: str
    # Runs a statement whose parameters are written :name, and gives its rows.
    execute: Callable[[str, Mapping[str, Any]], Rows]
    # What the guarded function writes through, and how to send what that has held back.
    handle: Any = None
    flush: Callable[[], object] = lambda: None
    after_commit: list[Callable[[], Any]] = field(default_factory=list)

    def mark(self, request: str, marker: int, result: str) -> bool:
        """Whether the write may commit."""
        values = {"request": request, "marker": marker, "result": result}
        return bool(self.execute(_MARKS[self.dialect], values))


# That of the guarded function which is running.
current: ContextVar[Transaction] = ContextVar("writgate.transaction")


class Database(ABC):
    """Where a guarded function writes. A subclass supplies the transactions."""

    # The guarded function's parameter that gets the transaction's handle, if it needs one.
    parameter: str | None = None
    # Whether a function can use the transaction from an event loop or another thread.
    crosses_threads = True

    @abstractmethod
    def transaction(self, loop: Loop) -> AbstractContextManager[Transaction]:
        """Commits at its end, or rolls back on an exception. Nothing inside it can commit."""

    def would_fail_again(self, error: Exception) -> bool:
        """A constraint is broken, or the function caught an error that spoiled its transaction."""
        kinds = ("IntegrityError", "InFailedSqlTransaction", "TransactionManagementError")
        return isinstance(error, RolledBackError) or any(
            _is_a(each, kind) for each in (error, error.__cause__) for kind in kinds
        )

    def lost_connection(self, error: Exception) -> bool:
        """By psycopg's own error, which an ORM gives as the cause of its own."""
        errors: list[Any] = [error, error.__cause__]
        return any(
            # No SQLSTATE came, or one for a broken connection or a server that is stopping.
            (each.sqlstate or "08").startswith(("08", "57P"))
            for each in errors
            if hasattr(each, "sqlstate") and _is_a(each, "OperationalError")
        )

    def check(self, loop: Loop) -> None:  # noqa: B027
        """Raises if no transaction could be made from here."""

    def create_table(self) -> None:
        """Makes `writgate_markers`, unless it is there."""
        self._create_table(None)

    def remove_markers(self, older_than: timedelta) -> None:
        """Removes the markers of older attempts. None as old as those can commit afterwards."""
        self._remove_markers(older_than, None)

    @contextmanager
    def writing(self, loop: Loop) -> Iterator[Transaction]:
        with self.transaction(loop) as transaction:
            if transaction.dialect == "sqlite":
                transaction.execute(_TAKE_WRITE_LOCK, {})
            yield transaction

    def fence(self, request: str, marker: int, loop: Loop) -> dict[str, Any]:
        """Stops that attempt from committing, and gives what `writgate_gate_settle` asks for."""
        with self.transaction(loop) as transaction, _impatient(transaction):
            transaction.execute(_FENCE, {"request": request, "marker": marker})
        with self.transaction(loop) as transaction:
            rows = {row[0]: row for row in transaction.execute(_READ, {"request": request})}
        removed = rows[""][1] if "" in rows else 0
        # Only a fence at or below the horizon can be gone already, and the horizon stands for it.
        _, attempt, result = rows.get(request, (request, removed, None))
        return {"attempt": attempt, "result": result, "removed": removed}

    def _create_table(self, loop: Loop) -> None:
        with self.transaction(loop) as transaction:
            transaction.execute(_TABLE, {})
            transaction.execute(_FENCE, {"request": "", "marker": 0})

    def _remove_markers(self, older_than: timedelta, loop: Loop) -> None:
        if older_than < timedelta(0):
            raise InvalidError("older_than cannot be negative")
        before = time.time_ns() // 1000 - older_than // timedelta(microseconds=1)
        with self.writing(loop) as transaction:
            horizon = transaction.execute(_NEWEST_BEFORE, {"time": before})[0][0]
            transaction.execute(_FENCE, {"request": "", "marker": horizon})
        with self.writing(loop) as transaction:
            transaction.execute(_REMOVE, {})


def _is_a(error: object, name: str) -> bool:
    """Each driver and ORM has classes of its own, under the names that PEP 249 gives them."""
    return any(kind.__name__ == name for kind in type(error).__mro__)


def check_dialect(dialect: str) -> str:
    if dialect not in _MARKS:
        raise InvalidError(f"markers need PostgreSQL or SQLite, and this database is {dialect}")
    return dialect


@contextmanager
def _impatient(transaction: Transaction) -> Iterator[None]:
    """A stopped process can hold the row's lock for any time."""
    if transaction.dialect == "postgresql":
        transaction.execute(f"set local lock_timeout = {_LOCK_TIMEOUT_MS}", {})
        yield
        return
    usual = transaction.execute("pragma busy_timeout", {})[0][0]
    transaction.execute(f"pragma busy_timeout = {_LOCK_TIMEOUT_MS}", {})
    try:
        yield
    finally:
        transaction.execute(f"pragma busy_timeout = {usual}", {})
