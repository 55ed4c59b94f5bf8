"""The steps of one request, as the ABI has them."""

from ctypes import c_void_p
from typing import Any

from writgate import _json
from writgate._abi import DONE, FAILED, NO, OK, lib
from writgate._call import Closable, Handle, make, raise_error, sized, take
from writgate.key import Key, handle_of
from writgate.model import Outcome, Request, User

decode_outcome = _json.decoder(Outcome).decode
_decode_request = _json.decoder(Request).decode


def _user_in(user: User | None) -> tuple[bytes, int]:
    return sized(b"" if user is None else _json.encode(user))


def _examine(executor: Key | None, function: Any, *arguments: Any) -> Request | Outcome:
    pointer, outcome, error = c_void_p(), c_void_p(), c_void_p()
    status = function(*arguments, pointer, outcome, error)
    if status == NO:
        return decode_outcome(take(outcome))
    if status != OK:
        raise_error(status, error)
    handle = Handle(pointer, lib.request_free)
    request = _decode_request(lib.doc_json(lib.request_doc(pointer), b"", None))
    object.__setattr__(request, "_handle", handle)
    if executor is not None:
        object.__setattr__(request, "_executor", executor)
    return request


def signed_args(request: Request) -> dict[str, Any]:
    """A new copy of the arguments that the gate decides on, whatever became of `request.args`."""
    args: dict[str, Any] = _json.decode(
        lib.doc_json(lib.request_doc(request._handle), b"/args", None)
    )
    return args


class Steps(Closable):
    def verify(self, envelope: str | bytes, user: User | None) -> Request | Outcome:
        """Gives a request to load facts for, or the final outcome."""
        return _examine(None, lib.gate_verify, self._open(), *sized(envelope), *_user_in(user))

    def resume(
        self, request: str, user: User | None, executor: Key | None = None
    ) -> Request | Outcome:
        """As `verify`, for a request that waits. `user` has that user's current roles."""
        arguments = (*sized(request), *_user_in(user), handle_of(executor))
        return _examine(executor, lib.gate_resume, self._open(), *arguments)

    def decide(self, request: Request, facts: Any = None) -> Outcome:
        """Decides on facts that were loaded after `verify`. Write only if `.execute` is true."""
        text = _json.encode(facts)
        doc = make(lib.gate_decide, self._open(), request._handle, text, len(text))
        return decode_outcome(take(doc))

    def refuse(self, request: Request, message: str) -> Outcome:
        """Denies in place of deciding. `message` is for the model."""
        doc = make(lib.gate_refuse, self._open(), request._handle, *sized(message))
        return decode_outcome(take(doc))

    def complete(
        self, request: str, result: Any, *, failed: bool = False, executor: Key | None = None
    ) -> Outcome:
        """Records how a write ended. `failed` is only for when nothing happened for certain."""
        text = _json.encode(result)
        ending = (FAILED if failed else DONE, text, len(text), handle_of(executor))
        return decode_outcome(take(make(lib.gate_complete, self._open(), *sized(request), *ending)))
