from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.transaction import atomic

from writgate import _database
from writgate._database import Loop, Rows, Transaction, check_dialect, pyformat


class Database(_database.Database):
    """The guarded function runs in an atomic block on the database `using`."""

    crosses_threads = False  # each thread has its own connection

    def __init__(self, using: str = DEFAULT_DB_ALIAS) -> None:
        self._using = using

    def check(self, loop: Loop) -> None:
        check_dialect(connections[self._using].vendor)

    @contextmanager
    def transaction(self, loop: Loop) -> Iterator[Transaction]:
        connection = connections[self._using]

        def execute(statement: str, values: Mapping[str, Any]) -> Rows:
            with connection.cursor() as cursor:
                cursor.execute(pyformat(statement), values or None)
                return cursor.fetchall() if cursor.description else []

        try:
            with atomic(self._using, durable=True):
                yield Transaction(connection.vendor, execute)
        except Exception:
            # Django replaces a broken connection only between requests, and a fence comes next.
            if not connection.in_atomic_block:
                connection.close_if_unusable_or_obsolete()
            raise
