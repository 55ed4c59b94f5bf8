"""Malfunctions and wrong calls. A denial is not one of them: it is an `Outcome`."""

import logging
from typing import Any

# For failures that have no caller to be raised to.
logger = logging.getLogger("writgate")


class Error(Exception):
    """The base of all that Writgate raises. It permits nothing."""


class InvalidError(Error, ValueError):
    """The caller's input is wrong."""


class PolicyError(Error):
    """A policy does not load, or none is active."""


class NotFoundError(Error, LookupError):
    """There is no such gate, key, request or file."""


class RefusedError(Error):
    """The call is well formed, and not allowed in the present state."""


class SigningError(Error):
    """A key or its HSM cannot be used."""


class StoreError(Error):
    """The store or the file system failed."""


class SandboxError(Error):
    """Code cannot be confined on this machine."""


class OutOfMemoryError(Error, MemoryError):
    """The library could not allocate."""


class InternalError(Error):
    """A fault in Writgate."""


class TransportError(Error):
    """An agent got no outcome. The write may have happened, unless `nothing_ran` is true.

    Either way, `id` is safe to send again.
    """

    def __init__(
        self,
        message: str,
        *,
        status: int | None = None,
        transient: bool = False,
        nothing_ran: bool = False,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.transient = transient
        self.nothing_ran = nothing_ran
        self.id: str | None = None


class Refuse(Exception):
    """Raised by a facts loader to deny a request, with a message for the model."""


class NothingHappened(Exception):
    """Raised by a guarded function that is certain that it changed nothing.

    The request ends as failed, and frees its resource and its share of the limits.
    """

    def __init__(self, message: str, *, result: Any = None) -> None:
        super().__init__(message)
        self.result = {"error": message} if result is None else result
