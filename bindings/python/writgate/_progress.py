"""Long calls, which can report how far they are."""

import os
import threading
from collections.abc import Callable
from typing import Any

from writgate import _abi
from writgate._call import ask
from writgate._json import Document

# Gets how much is done and the total, which is 0 when unknown. Raising stops the call.
Progress = Callable[[int, int], object]

# fork() holds the GIL while it waits for calls to return, and a call that reports needs the GIL.
# So a fork waits for those first, here, where it has let the GIL go.
_reporting = threading.Condition(threading.Lock())
_calls: list[None] = []


def _before_fork() -> None:
    _reporting.acquire()
    _reporting.wait_for(lambda: not _calls)


os.register_at_fork(
    before=_before_fork, after_in_parent=_reporting.release, after_in_child=_reporting.release
)


def ask_slowly(function: Any, progress: Progress | None, *arguments: Any) -> Document:
    if progress is None:
        return ask(function, *arguments, _abi.Progress(), None)
    raised: list[BaseException] = []

    def report(_: object, done: int, total: int) -> int:
        try:
            progress(done, total)
        except BaseException as error:
            raised.append(error)
        return len(raised)

    with _reporting:
        _calls.append(None)
    try:
        return ask(function, *arguments, _abi.Progress(report), None)
    finally:
        with _reporting:
            _calls.pop()
            _reporting.notify_all()
        if raised:
            raise raised[0] from None
