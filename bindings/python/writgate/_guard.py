"""Takes one verified request through its facts, its decision, its function and its completion."""

import time
from asyncio import AbstractEventLoop
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any

from writgate import _json
from writgate._abi import lib
from writgate._binding import Binding
from writgate._call import take
from writgate._steps import Steps, decode_outcome, unshared_args
from writgate._threads import on_loop, refuse_to_block
from writgate.errors import InDoubtError, NothingHappened, Refuse, StoreError
from writgate.model import Effect, Kind, Outcome, Request, State

# Seconds between attempts to record a write that has happened.
_COMPLETION_PAUSES = (0.05, 0.25, 1.0)


def _settled(value: Any, loop: AbstractEventLoop | None) -> Any:
    is_awaitable = type(value) is not dict and isinstance(value, Awaitable)
    return on_loop(loop, value) if is_awaitable else value


@dataclass(frozen=True, slots=True)
class Guard:
    function: Binding
    facts: Binding | None

    def run(self, gate: Steps, request: Request, loop: AbstractEventLoop | None) -> Outcome:
        if self.function.is_async:
            refuse_to_block("await asubmit")
        # All that can go wrong short of the write does so before `decide`, and leaves no doubt.
        try:
            keywords = self.function.bind(request, unshared_args(request))
            facts = None
            if self.facts is not None:
                loading = self.facts.call(request, self.facts.bind(request, request.args))
                facts = _settled(loading, loop)
        except Refuse as refusal:
            return gate.refuse(request, str(refusal))
        execute, decision = gate._decide(request, facts)
        if not execute:
            return decode_outcome(take(decision))
        lib.doc_free(decision)  # it holds only what the request does

        result, failed = None, False
        try:
            try:
                result = _settled(self.function.call(request, keywords), loop)
            except NothingHappened as failure:
                result, failed = failure.result, True
            if request.effect is Effect.WRITE:
                return _complete(gate, request, result, failed)
        except Exception as error:
            if request.effect is Effect.READ:
                raise
            doubt = Outcome(Kind.IN_DOUBT, request.request, policy=request.policy)
            raise InDoubtError(doubt, result) from error
        state = State.FAILED if failed else State.DONE
        result = _json.copy(result)
        return Outcome(
            Kind.EXECUTE, request.request, (), request.policy, state=state, result=result
        )


def _complete(gate: Steps, request: Request, result: Any, failed: bool) -> Outcome:
    pauses = iter(_COMPLETION_PAUSES)
    while True:
        try:
            return gate.complete(request.request, result, failed=failed, executor=request._executor)
        except StoreError:
            if (pause := next(pauses, None)) is None:
                raise
            time.sleep(pause)
