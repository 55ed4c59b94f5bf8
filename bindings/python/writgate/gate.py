"""The host's side: a gate, and the functions that it guards."""

import asyncio
import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self, TypeVar

from writgate import _json, _marked
from writgate._abi import lib
from writgate._audit import Audit
from writgate._binding import Binding
from writgate._call import Path, ask, make, owned, sized, sized_path
from writgate._database import Database, Loop
from writgate._guard import Guard, check_capability
from writgate._operations import Operations
from writgate._passkeys import Passkeys
from writgate._steps import Steps
from writgate._threads import to_end
from writgate.errors import InvalidError, logger
from writgate.key import Key
from writgate.model import Catalog, InDoubtError, Kind, Outcome, Request, User

F = TypeVar("F", bound=Callable[..., Any])
MAX_BODY = 2**20 + 1024  # enough of an envelope for the gate to find it too large


class Gate(Steps, Operations, Audit, Passkeys):
    """The gate in `folder`. Any number of threads can share it, and it works after a fork."""

    def __init__(self, folder: Path) -> None:
        self._guards: dict[str, Guard] = {}
        self._schemas: dict[str, tuple[str, dict[str, Any]]] = {}  # each with its policy
        self._handle = owned(make(lib.gate_open, *sized_path(folder)), lib.gate_close)

    @classmethod
    def create(cls, folder: Path, audience: str, **options: Any) -> Self:
        """Makes a gate.

        Options: `store`, `receipt_key`, `log_key`, `checkpoint`, `durable_storage` and `by`.
        """
        settings = _json.options(audience=audience, **options)
        lib.gate_close(make(lib.gate_create, *sized_path(folder), *sized(settings)))
        return cls(folder)

    @staticmethod
    def upgrade(folder: Path, store: str | None = None) -> _json.Document:
        """Brings a gate's store to this version's format. `store` is its URL as its owner."""
        return ask(lib.store_upgrade, *sized_path(folder), *sized(_json.options(store=store)))

    def guard(
        self,
        capability: str,
        *,
        facts: Callable[..., Any] | None = None,
        database: Database | None = None,
    ) -> Callable[[F], F]:
        """Makes a function the one that carries out `capability`, and returns it unchanged.

        The function and `facts` get the request's arguments by name, and may be async. `facts`
        may raise `Refuse`, and the function `NothingHappened`. With `database`, the function runs
        in a transaction there, and a crash leaves nothing for a person to settle.
        """
        check_capability(capability)

        def register(function: F) -> F:
            loader = None if facts is None else Binding(facts, takes_all=False)
            provided = _handle_parameter(function, database)
            binding = Binding(function, takes_all=True, provided=provided)
            rehearsal = _rehearsal(function, provided)
            self._add_guard(capability, Guard(binding, loader, rehearsal, database))
            return function

        return register

    def submit(self, envelope: str | bytes, user: User | None) -> Outcome:
        """Verifies, decides, runs the guarded function on `execute`, and gives the agent's reply.

        Raises `InDoubtError` if the write started and its end was not recorded.
        """
        return self._run(lambda: self.verify(envelope, user), None)

    async def asubmit(self, envelope: str | bytes, user: User | None) -> Outcome:
        """As `submit`. If it is cancelled, a write that has started still ends and is recorded."""
        loop = asyncio.get_running_loop()
        return await to_end(self._run, lambda: self.verify(envelope, user), loop)

    async def areply(self, envelope: str | bytes, user: User | None) -> Outcome:
        """As `asubmit`, for a server: a write in doubt is logged, and is the agent's reply."""
        try:
            return await self.asubmit(envelope, user)
        except InDoubtError as error:
            logger.exception("%s", error)
            return error.outcome

    def offered(self, agent: str) -> Catalog:
        """The part of an agent's catalog that has a guarded function here."""
        catalog = self.policy_catalog(agent)
        return replace(catalog, tools=tuple(t for t in catalog.tools if t.name in self._guards))

    def _add_guard(self, capability: str, guard: Guard) -> None:
        if capability in self._guards:
            raise InvalidError(f"{capability} already has a guarded function")
        self._guards[capability] = guard

    def _run(
        self, examine: Callable[[], Request | Outcome], loop: Loop, executor: Key | None = None
    ) -> Outcome:
        """Goes through the steps, and once more if a marker has settled what was in the way."""
        outcome = self._run_once(examine(), loop)
        if outcome is not None:
            doubt = _doubt_in(outcome) if outcome.state is None else None
            if doubt is None or not self._settle_doubt(doubt, loop, executor):
                return outcome
        if (outcome := self._run_once(again := examine(), loop)) is not None:
            return outcome
        return Outcome(Kind.BUSY, again.request, policy=again.policy, retry_after=1)

    def _run_once(self, verified: Request | Outcome, loop: Loop) -> Outcome | None:
        if isinstance(verified, Outcome):
            return verified
        guard = self._guards.get(verified.capability)
        if guard is None:
            return self.refuse(verified, f"This API does not offer {verified.capability}.")
        return guard.run(self, verified, self._schema, loop)

    def _settle_doubt(self, request: str, loop: Loop, executor: Key | None) -> bool:
        """Whether the write had a marker, and its database could be asked."""
        try:
            attempt = self._ask(lib.gate_to_fence, request=request)
            guard = self._guards.get(attempt.get("capability", ""))
            if guard is None or guard.database is None:
                return False
            _marked.refuse_open_transaction()  # a fence must be committed
            _marked.settle(self, guard.database, request, attempt["marker"], loop, executor)
        except Exception:
            logger.exception("could not settle %s, which stays in doubt", request)
            return False
        return True

    def _schema(self, request: Request) -> dict[str, Any]:
        """Of a request's arguments. If the policy has changed since, `decide` will answer busy."""
        policy, schema = self._schemas.get(request.capability, ("", {}))
        if policy != request.policy:
            catalog = self.policy_catalog(request.agent)
            tool = catalog.find(request.capability)
            schema = {} if tool is None else tool.input_schema
            if tool is not None:
                self._schemas[request.capability] = catalog.policy, schema
        return schema


def _doubt_in(outcome: Outcome) -> str | None:
    if outcome.outcome is Kind.IN_DOUBT:
        return outcome.request
    return outcome.held.by if outcome.held and "held_by_doubt" in outcome.codes else None


def _handle_parameter(function: Callable[..., Any], database: Database | None) -> tuple[str, ...]:
    if database is None or database.parameter is None:
        return ()
    if database.parameter not in inspect.signature(function).parameters:
        raise TypeError(f"the function must take `{database.parameter}`, and write through it")
    return (database.parameter,)


def _rehearsal(function: Callable[..., Any], provided: tuple[str, ...]) -> Binding | None:
    if not hasattr(function, "raw_function"):  # the mark of pydantic's `validate_call`
        return None
    from writgate._validating import Validating  # which needs pydantic

    return Validating(function, takes_all=True, provided=provided)
