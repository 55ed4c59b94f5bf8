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
_CONTAINERS = frozenset((dict, list))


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


def _user_json(user: User | None) -> bytes:
    return b"" if user is None else _json.encode(user)


def unshared_args(request: Request) -> dict[str, Any]:
    """The arguments, in values that no later change to `request.args` can reach."""
    args = request.args
    return args if _CONTAINERS.isdisjoint(map(type, args.values())) else _json.copy(args)


class Steps(Closable):
    def verify(self, envelope: str | bytes, user: User | None) -> Request | Outcome:
        """Gives a request to load facts for, or the final outcome."""
        who = _user_json(user)
        return _examine(None, lib.gate_verify, self._open(), *sized(envelope), who, len(who))

    def resume(
        self, request: str, user: User | None, executor: Key | None = None
    ) -> Request | Outcome:
        """As `verify`, for a request that waits. `user` has that user's current roles."""
        arguments = (*sized(request), *sized(_user_json(user)), handle_of(executor))
        return _examine(executor, lib.gate_resume, self._open(), *arguments)

    def decide(self, request: Request, facts: Any = None) -> Outcome:
        """Decides on facts that were loaded after `verify`. Write only if `.execute` is true."""
        return decode_outcome(take(self._decide(request, facts)[1]))

    def _decide(self, request: Request, facts: Any) -> tuple[bool, c_void_p]:
        """Whether to execute, and the outcome for the caller to free."""
        text, doc, error = _json.encode(facts), c_void_p(), c_void_p()
        status = lib.gate_decide(self._open(), request._handle, text, len(text), doc, error)
        if status > NO:
            raise_error(status, error)
        return status == OK, doc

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
