"""Takes one verified request through its facts, its decision, its function and its completion."""

import time
from asyncio import AbstractEventLoop
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from writgate import _json
from writgate._binding import Binding
from writgate._steps import Steps
from writgate._threads import on_loop, refuse_to_block
from writgate._values import salvaged
from writgate.errors import InvalidError, NothingHappened, Refuse, StoreError
from writgate.model import Effect, InDoubtError, Kind, Outcome, Request, State

# Seconds between attempts to record a write that has happened.
_COMPLETION_PAUSES = (0.05, 0.25, 1.0)
_READ = Effect.READ


def check_capability(capability: object) -> None:
    """A bare `@gate.guard` would otherwise guard nothing, and lose the function."""
    if not isinstance(capability, str):
        raise TypeError('guard takes the name of a capability, as in guard("propose_refund")')


@dataclass(frozen=True, slots=True)
class Guard:
    function: Binding
    facts: Binding | None
    # For a function that validates its arguments again as it is called: what it will make of them.
    rehearsal: Binding | None = None

    def run(
        self,
        gate: Steps,
        request: Request,
        schema: Callable[[Request], Any],
        loop: AbstractEventLoop | None,
    ) -> Outcome:
        function, loader, facts = self.function, self.facts, None
        if function.is_async:
            refuse_to_block("await asubmit")
        # All that can go wrong short of the write does so before `decide`, and leaves no doubt.
        try:
            keywords = function.bind(request)
            if self.rehearsal is None:
                function.check(request, keywords, schema)
            else:
                self.rehearsal.check(request, self.rehearsal.bind(request), schema)
            if loader is not None:
                facts = loader.call(request, loader.bind(request))
                if type(facts) is not dict and isinstance(facts, Awaitable):
                    facts = on_loop(loop, facts)
                if facts is None:  # a forgotten `return` would pass where all facts are optional
                    raise InvalidError(
                        f"the facts function of {request.capability} gave None; return the facts, "
                        "or {} if there are none, or raise Refuse"
                    )
        except Refuse as refusal:
            return gate.refuse(request, str(refusal))
        if (objection := gate._objection(request, facts)) is not None:
            return objection

        result, failed = None, False
        try:
            try:
                result = function.call(request, keywords)
                if type(result) is not dict and isinstance(result, Awaitable):
                    result = on_loop(loop, result)
            except NothingHappened as failure:
                result, failed = failure.result, True
            if request.effect is _READ:
                return _read(request, result, failed)
            name, executor = request.request, request._executor
            for pause in _COMPLETION_PAUSES:
                try:
                    return gate.complete(name, result, failed=failed, executor=executor)
                except StoreError:
                    time.sleep(pause)
            return gate.complete(name, result, failed=failed, executor=executor)
        except Exception as error:
            if request.effect is _READ:
                raise
            doubt = Outcome(Kind.IN_DOUBT, request.request, policy=request.policy)
            raise InDoubtError(doubt, result) from error


def _read(request: Request, result: Any, failed: bool) -> Outcome:
    try:
        result = _json.copy(result)
    except InvalidError:
        result = salvaged(result)
    state = State.FAILED if failed else State.DONE
    return Outcome(Kind.EXECUTE, request.request, (), request.policy, state=state, result=result)
