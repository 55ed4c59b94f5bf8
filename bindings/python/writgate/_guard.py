"""Takes one verified request through its facts, its decision, its function and its completion."""

from asyncio import AbstractEventLoop
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from writgate import _json, _marked
from writgate._binding import Binding
from writgate._database import Database, Transaction
from writgate._steps import Steps
from writgate._threads import on_loop, refuse_to_block
from writgate._values import salvaged
from writgate.errors import InvalidError, NothingHappened, Refuse
from writgate.model import Effect, InDoubtError, Kind, Outcome, Request, State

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
    database: Database | None = None

    def __post_init__(self) -> None:
        if self.database and self.function.is_async and not self.database.crosses_threads:
            raise TypeError("an async function would write outside this database's transaction")

    def run(
        self,
        gate: Steps,
        request: Request,
        schema: Callable[[Request], Any],
        loop: AbstractEventLoop | None,
    ) -> Outcome | None:
        """Gives None if an attempt was taken back, and the request can be decided again."""
        function, loader, database, facts = self.function, self.facts, self.database, None
        if request.effect is not _READ:
            _marked.refuse_open_transaction()
        if database is not None:
            database.check(loop)
        if function.is_async:
            refuse_to_block("await asubmit")
            if request.effect is not _READ:
                _marked.refuse_transaction_of_async_code(loop)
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

        def call(transaction: Transaction) -> Any:
            return function.call_in(transaction, request, keywords)

        if database is not None and request.effect is not _READ:
            decided = gate._decide_marked(request, facts)
            if isinstance(decided, Outcome):
                return decided
            return _marked.write(gate, request, decided, call, database, loop)
        if (objection := gate._objection(request, facts)) is not None:
            return objection

        result, failed = None, False
        try:
            try:
                if database is None:
                    result = function.call(request, keywords)
                else:
                    result = _marked.read(call, database, loop)
                if type(result) is not dict and isinstance(result, Awaitable):
                    pending, result = result, None
                    if not function.is_async and request.effect is not _READ:
                        _marked.refuse_transaction_of_async_code(loop)
                    result = on_loop(loop, pending)
            except NothingHappened as failure:
                result, failed = failure.result, True
            if request.effect is _READ:
                return _read(request, result, failed)
            return gate._complete_patiently(request, result, failed=failed)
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
