"""The steps of one request, as the ABI has them.

Every write pays for this code, after a wait for the disk has left the processor's caches cold. So
it spells out what the other calls leave to helpers.
"""

import time
from collections.abc import Callable
from ctypes import c_void_p
from typing import Any, NoReturn

from writgate import _json
from writgate._abi import DONE, FAILED, NO, OK, lib
from writgate._call import Closable, Handle, make, options_in, raise_error, sized, take
from writgate._json import encode
from writgate._values import encode_facts, explained, salvaged, stand_in, whole_characters
from writgate.errors import InvalidError, StoreError
from writgate.key import Key, handle_of
from writgate.model import Outcome, Request, User

# Seconds between attempts to record a write that has happened.
_COMPLETION_PAUSES = (0.05, 0.25, 1.0)

decode_outcome: Callable[[bytes], Outcome] = _json.reader(Outcome)
_decode_request: Callable[[bytes], Request] = _json.reader(Request)
_verify, _decide, _complete = lib.gate_verify, lib.gate_decide, lib.gate_complete
_request_doc, _request_free = lib.request_doc, lib.request_free
_doc_json, _doc_free = lib.doc_json, lib.doc_free


class _RequestHandle(Handle):
    __slots__ = ()

    def __del__(self, free: Any = _request_free) -> None:
        free(self)


def _examined(
    status: int, pointer: c_void_p, outcome: c_void_p, error: c_void_p
) -> Request | Outcome:
    if status == OK:
        handle = _RequestHandle(pointer.value or 0)
        request = _decode_request(_doc_json(_request_doc(handle), b"", None))
        request.__dict__["_handle"] = handle
        return request
    if status != NO:
        raise_error(status, error)
    return decode_outcome(take(outcome))


def _user_json(user: User | None) -> bytes:
    if isinstance(user, User) and user.tenant is None:
        return encode({"id": user.id, "roles": user.roles})
    return b"" if user is None else encode(user)


def _raise_for_facts(status: int, error: c_void_p, facts: Any) -> NoReturn:
    try:
        raise_error(status, error)
    except InvalidError as refusal:
        raise explained(refusal, facts) from None


class Steps(Closable):
    def verify(self, envelope: str | bytes, user: User | None) -> Request | Outcome:
        """Gives a request to load facts for, or the final outcome."""
        signed = envelope if type(envelope) is bytes else sized(envelope)[0]
        who = _user_json(user)
        gate = self._handle or self._open()
        pointer, outcome, error = c_void_p(), c_void_p(), c_void_p()
        status = _verify(gate, signed, len(signed), who, len(who), pointer, outcome, error)
        return _examined(status, pointer, outcome, error)

    def resume(
        self, request: str, user: User | None, executor: Key | None = None
    ) -> Request | Outcome:
        """As `verify`, for a request that waits. `user` has that user's current roles."""
        who = sized(_user_json(user))
        outputs = c_void_p(), c_void_p(), c_void_p()
        status = lib.gate_resume(self._open(), *sized(request), *who, handle_of(executor), *outputs)
        verified = _examined(status, *outputs)
        if isinstance(verified, Request):
            object.__setattr__(verified, "_executor", executor)
        return verified

    def decide(self, request: Request, facts: Any = None) -> Outcome:
        """Decides on facts that were loaded after `verify`. Write only if `.execute` is true."""
        text, doc, error = encode_facts(facts), c_void_p(), c_void_p()
        status = _decide(self._handle or self._open(), request._handle, text, len(text), doc, error)
        if status > NO:
            _raise_for_facts(status, error, facts)
        return decode_outcome(take(doc))

    def _objection(self, request: Request, facts: Any) -> Outcome | None:
        """As `decide`, with None for `execute`, whose outcome adds nothing for a guard."""
        text, doc, error = encode_facts(facts), c_void_p(), c_void_p()
        status = _decide(self._handle or self._open(), request._handle, text, len(text), doc, error)
        if status == OK:
            _doc_free(doc)
            return None
        if status != NO:
            _raise_for_facts(status, error, facts)
        return decode_outcome(take(doc))

    def _decide_marked(self, request: Request, facts: Any) -> Outcome | int:
        """As `decide`, for a write with a marker. It gives the marker's number for `execute`."""
        text, doc, error = encode_facts(facts), c_void_p(), c_void_p()
        status = lib.gate_decide_marked(self._open(), request._handle, *sized(text), doc, error)
        if status > NO:
            _raise_for_facts(status, error, facts)
        return int(_json.decode(take(doc))["marker"]) if status == OK else decode_outcome(take(doc))

    def _settle(self, executor: Key | None, **report: Any) -> Outcome:
        doc = make(lib.gate_settle, self._open(), *options_in(**report), handle_of(executor))
        return decode_outcome(take(doc))

    def refuse(self, request: Request, message: str) -> Outcome:
        """Denies in place of deciding. `message` is for the model."""
        doc = make(
            lib.gate_refuse, self._open(), request._handle, *sized(whole_characters(message))
        )
        return decode_outcome(take(doc))

    def complete(
        self, request: str, result: Any, *, failed: bool = False, executor: Key | None = None
    ) -> Outcome:
        """Records how a write ended. `failed` is only for when nothing happened for certain.

        The write has ended whatever `result` holds, so what cannot be kept of it is replaced.
        """
        # Encoding runs the application's serializers, which can raise anything.
        try:
            text = encode(result)
            if b"NaN" in text or b"Infinity" in text:
                _json.decode(text)  # before 0.23, msgspec writes such a Decimal, which is no JSON
        except Exception:
            pass
        else:
            try:
                return self._record(request, text, failed, executor)
            except InvalidError:
                pass
        try:
            return self._record(request, encode(salvaged(result)), failed, executor)
        except InvalidError:
            text = encode(stand_in("The gate could not take the result."))
        return self._record(request, text, failed, executor)

    def _complete_patiently(self, request: Request, result: Any, *, failed: bool) -> Outcome:
        name, executor = request.request, request._executor
        for pause in _COMPLETION_PAUSES:
            try:
                return self.complete(name, result, failed=failed, executor=executor)
            except StoreError:
                time.sleep(pause)
        return self.complete(name, result, failed=failed, executor=executor)

    def _record(self, request: str, text: bytes, failed: bool, executor: Key | None) -> Outcome:
        name, doc, error = request.encode(), c_void_p(), c_void_p()
        gate, state = self._handle or self._open(), FAILED if failed else DONE
        key = None if executor is None else executor._open()
        status = _complete(gate, name, len(name), state, text, len(text), key, doc, error)
        if status > NO:
            raise_error(status, error)
        reply = _doc_json(doc, b"", None)
        _doc_free(doc)
        return decode_outcome(reply)
