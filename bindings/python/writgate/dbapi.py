"""Exactly once, for a function that writes through sqlite3 or psycopg."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from writgate import _database
from writgate._database import Loop, RolledBackError, Rows, Transaction, pyformat
from writgate.errors import InvalidError


class Database(_database.Database):
    """`connect` gives a connection for one transaction, which is closed afterwards.

    The guarded function gets it as its parameter named `parameter`, and cannot commit it.
    """

    def __init__(self, connect: Callable[[], Any], *, parameter: str = "connection") -> None:
        self._connect = connect
        self.parameter = parameter

    @contextmanager
    def transaction(self, loop: Loop) -> Iterator[Transaction]:
        with closing(self._connect()) as connection:
            begin = _on_sqlite if isinstance(connection, sqlite3.Connection) else _on_psycopg
            with begin(connection) as transaction:
                yield transaction


def _no_commit(action: int, *_: object) -> int:
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_TRANSACTION else sqlite3.SQLITE_OK


@contextmanager
def _on_sqlite(connection: sqlite3.Connection) -> Iterator[Transaction]:
    def execute(statement: str, values: Mapping[str, Any]) -> Rows:
        if not connection.in_transaction:  # as after an ON CONFLICT ROLLBACK that was caught
            raise RolledBackError("SQLite has rolled the transaction back")
        with closing(connection.cursor()) as cursor:
            cursor.row_factory = None
            return cursor.execute(statement, dict(values)).fetchall()

    if not connection.in_transaction:
        connection.execute("begin")
    connection.set_authorizer(_no_commit)
    try:
        yield Transaction("sqlite", execute, connection)
    finally:
        connection.set_authorizer(None)
    connection.execute("commit")  # on an exception, closing rolls back


@contextmanager
def _on_psycopg(connection: Any) -> Iterator[Transaction]:
    if not hasattr(connection, "pgconn"):
        kind = f"{type(connection).__module__}.{type(connection).__qualname__}"
        raise InvalidError(f"connect must give a connection of sqlite3 or psycopg 3, not {kind}")
    from psycopg.rows import tuple_row

    def execute(statement: str, values: Mapping[str, Any]) -> Rows:
        with connection.cursor(row_factory=tuple_row) as cursor:
            cursor.execute(pyformat(statement), values)
            return list(cursor) if cursor.description else []

    with connection.transaction():
        yield Transaction("postgresql", execute, connection)
    connection.commit()  # if `connect` had run a statement, that block was only a savepoint
