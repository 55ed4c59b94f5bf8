"""The values that cross a gate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from enum import StrEnum
from typing import Any, ClassVar, NoReturn
from uuid import UUID

import msgspec

from writgate import _json
from writgate._abi import lib
from writgate._call import parse
from writgate.errors import Error, InvalidError


class Kind(StrEnum):
    EXECUTE = "execute"
    REPLAYED = "replayed"
    NEEDS_APPROVAL = "needs_approval"
    QUEUED = "queued"
    BUSY = "busy"
    IN_DOUBT = "in_doubt"
    DENIED = "denied"
    REJECTED = "rejected"


class State(StrEnum):
    DONE = "done"
    FAILED = "failed"


class Effect(StrEnum):
    READ = "read"
    WRITE = "write"


_DONE = State.DONE  # which Python 3.11 is slow to look up


@dataclass(frozen=True, slots=True)
class User:
    """Who is signed in, by the host's own authentication."""

    id: str
    roles: Sequence[str] = ()
    tenant: str | None = None

    @staticmethod
    def of(user: Any) -> "User | None":
        """From an application's own object or mapping, with `id`, `roles` and maybe `tenant`."""
        if user is None or isinstance(user, User):
            return user
        try:
            if isinstance(user, Mapping):
                name, roles, tenant = user["id"], user["roles"], user.get("tenant")
            else:
                name, roles, tenant = user.id, user.roles, getattr(user, "tenant", None)
        except (KeyError, AttributeError):
            raise InvalidError(f"a user needs `id` and `roles`: {type(user).__name__}") from None
        # An ORM's row is no name: its text could be the same for two tenants.
        tenant = str(tenant) if isinstance(tenant, str | int | UUID) else None
        # An anonymous user's id must not become the name "None".
        return None if name is None else User(str(name), roles, tenant)


@dataclass(frozen=True, slots=True)
class Reason:
    code: str
    message: str = ""
    rule: str | None = None


@dataclass(frozen=True, slots=True)
class Earlier:
    """The request that a duplicate repeats.

    `state` is waiting, approved, queued, running, in_doubt or done.
    """

    request: str
    state: str


@dataclass(frozen=True, slots=True)
class Held:
    """What keeps an allowed request from running, and until when if that is known."""

    by: str
    until: datetime | None = None


@dataclass(frozen=True)  # with no slots, for `_json.reader`
class Outcome:
    """A gate's answer, which is also the reply for the agent."""

    outcome: Kind
    request: str | None = None
    reasons: tuple[Reason, ...] = ()
    policy: str | None = None
    args: dict[str, Any] | None = None
    deadline: datetime | None = None
    retry_after: int | None = None
    state: State | None = None
    result: Any = None
    receipt: str | None = None
    earlier: Earlier | None = None
    held: Held | None = None
    changed: tuple[str, ...] | None = None
    attempt: int | None = None

    @property
    def execute(self) -> bool:
        """Whether the caller of `decide` must do the write now."""
        return self.outcome is Kind.EXECUTE and self.state is None

    @property
    def done(self) -> bool:
        """Whether the request has been carried out, now or earlier."""
        return self.state is _DONE

    @property
    def codes(self) -> list[str]:
        return [reason.code for reason in self.reasons]

    @property
    def http_status(self) -> int:
        brief = {"outcome": self.outcome, "reasons": self.reasons, "state": self.state}
        status: int = lib.outcome_http_status(parse(_json.options(**brief)))
        return status

    def to_json(self) -> bytes:
        members = {member.name: getattr(self, member.name) for member in fields(Outcome)}
        members["reasons"] = [
            {"code": reason.code, "message": reason.message}
            | ({"rule": reason.rule} if reason.rule else {})
            for reason in self.reasons
        ]
        if self.held is not None and self.held.until is None:
            members["held"] = {"by": self.held.by}
        return _json.options(**members)

    def __bool__(self) -> NoReturn:
        # By default `if gate.decide(...)` would be true for a denial.
        raise TypeError("an outcome is neither true nor false; test .execute, .done or .outcome")


@dataclass(frozen=True)
class Reply(Outcome):
    """An outcome as an agent gets it. Calling again with this `id` is the same request."""

    id: str = ""


class InDoubtError(Error):
    """A guarded write started, and its end was not recorded. `__cause__` says why.

    `outcome` is the reply for the agent, and `result` is what the function returned, if it did.
    """

    def __init__(self, outcome: Outcome, result: Any = None) -> None:
        super().__init__(outcome, result)
        self.outcome = outcome
        self.result = result

    def __str__(self) -> str:
        return f"the write {self.outcome.request} is in doubt; complete or resolve it"


@dataclass(frozen=True)
class Request:
    """A verified request, whose arguments have passed their schema. It permits nothing yet.

    `request` is its name, and the idempotency key to pass on to a payment provider. `judged`
    has the path of each argument that the policy reads, or is None if that may be any of them.
    """

    request: str
    agent: str
    capability: str
    effect: Effect
    resource: str
    args: dict[str, Any]
    policy: str
    user: User | None = None
    judged: list[list[str]] | None = None
    # The native request, and the key that it was resumed with. They are no fields.
    _handle: ClassVar[Any] = None
    _executor: ClassVar[Any] = None


@dataclass(frozen=True, slots=True)
class Tool:
    """A capability as a model sees it."""

    name: str
    description: str
    effect: Effect
    input_schema: dict[str, Any]
    resource: str
    unattended: bool


@dataclass(frozen=True, slots=True)
class Catalog:
    policy: str
    tools: tuple[Tool, ...]

    @staticmethod
    def from_json(text: bytes) -> "Catalog":
        # Its schemas only describe, and go to frameworks that cannot write a Decimal as a number.
        return msgspec.json.decode(text, type=Catalog)

    def find(self, name: str) -> Tool | None:
        return next((tool for tool in self.tools if tool.name == name), None)

    def to_json(self) -> bytes:
        return _json.encode(self)
