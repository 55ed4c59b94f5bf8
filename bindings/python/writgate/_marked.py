"""One attempt at a write that commits together with its marker, and how a doubt is settled."""

import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from writgate import _json
from writgate._database import Database, Loop, Transaction, current
from writgate._steps import Steps
from writgate._threads import on_loop
from writgate._values import salvaged
from writgate.errors import InvalidError, NothingHappened, logger
from writgate.key import Key
from writgate.model import InDoubtError, Kind, Outcome, Request

# An exception's own text may quote the host's data.
_FAILURE = {"error": "The write failed, and its transaction was rolled back."}
Call = Callable[[Transaction], Any]


class _Fenced(Exception):
    """Rolls back an attempt whose marker was not stored."""


def refuse_open_transaction() -> None:
    """The caller's transaction could roll a write back after its receipt has been signed."""
    if "django.db" not in sys.modules:
        return
    from django.conf import settings
    from django.db import connections

    for connection in connections.all() if settings.configured else ():
        if connection.in_atomic_block:
            # As for Django's own durable blocks, those that wrap a TestCase do not count.
            blocks: Any = connection.atomic_blocks
            is_open = not all(block._from_testcase for block in blocks)
        elif connection.connection is None:
            is_open = not connection.settings_dict["AUTOCOMMIT"]
        else:
            is_open = not connection.autocommit
        if is_open:
            raise InvalidError(
                f"a write cannot run inside an open transaction on Django's {connection.alias!r} "
                "database; use writgate.django.view, or transaction.non_atomic_requests"
            )


def refuse_transaction_of_async_code(loop: Loop) -> None:
    """Django runs an async function's queries on another thread: under `async_to_sync`, on the one
    that called it, which may be inside `atomic`."""
    if "django.db" not in sys.modules:
        return
    from asgiref.sync import AsyncToSync, sync_to_async

    if loop is not None:
        on_loop(loop, sync_to_async(refuse_open_transaction)())
    elif (caller := getattr(AsyncToSync.executors, "current", None)) is not None:
        try:
            check = caller.submit(refuse_open_transaction)
        except RuntimeError:  # that is this very thread, or it has stopped waiting
            return
        check.result()


def _as_json(result: Any) -> bytes:
    try:
        return _json.encode(_json.copy(result))
    except Exception:  # a serializer of the application's can raise anything
        return _json.encode(salvaged(result))


def _result_of(call: Call, database: Database, transaction: Transaction, loop: Loop) -> bytes:
    token = current.set(transaction)
    try:
        result = call(transaction)
        if isinstance(result, Awaitable):
            if not database.crosses_threads:
                raise TypeError("an async function would write outside this transaction")
            result = on_loop(loop, result)
    finally:
        current.reset(token)
    transaction.flush()
    return _as_json(result)


def run_after_commit(transaction: Transaction, loop: Loop) -> None:
    for task in transaction.after_commit:
        try:
            on_loop(loop, task())
        except Exception:
            logger.exception("a background task failed")


def read(call: Call, database: Database, loop: Loop) -> Any:
    """A read needs no marker, and gets its connection as a write does."""
    with database.transaction(loop) as transaction:
        result = _result_of(call, database, transaction, loop)
    run_after_commit(transaction, loop)
    return _json.decode(result)


def write(
    gate: Steps, request: Request, marker: int, call: Call, database: Database, loop: Loop
) -> Outcome | None:
    """Gives None if the attempt committed nothing, and the request can be decided again."""
    name, executor = request.request, request._executor
    failure, result = None, b"null"
    try:
        with database.writing(loop) as transaction:
            try:
                result = _result_of(call, database, transaction, loop)
            except Exception as error:
                if isinstance(error, NothingHappened):
                    failure = error.result
                elif not database.lost_connection(error):  # which another attempt may not meet
                    failure = _FAILURE
                raise
            if not transaction.mark(name, marker, result.decode()):
                raise _Fenced
    except Exception as error:
        if not isinstance(error, NothingHappened | _Fenced):
            logger.exception("an attempt at %s raised", name)
        if failure is None and database.would_fail_again(error):
            failure = _FAILURE
        with _or_doubt(request):
            outcome = settle(gate, database, name, marker, loop, executor, failure)
        return None if outcome.state is None else outcome
    try:
        with _or_doubt(request, result):
            return gate._complete_patiently(request, msgspec.Raw(result), failed=False)
    finally:
        run_after_commit(transaction, loop)


@contextmanager
def _or_doubt(request: Request, result: bytes = b"null") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        doubt = Outcome(Kind.IN_DOUBT, request.request, policy=request.policy)
        raise InDoubtError(doubt, _json.decode(result)) from error


def settle(
    gate: Steps,
    database: Database,
    request: str,
    marker: int,
    loop: Loop,
    executor: Key | None,
    failure: Any = None,
) -> Outcome:
    """Fences an attempt, and tells the gate what the database held."""
    report = database.fence(request, marker, loop)
    if failure is not None:
        report["failure"] = msgspec.Raw(_as_json(failure))
    return gate._settle(executor, request=request, marker=marker, **report)
