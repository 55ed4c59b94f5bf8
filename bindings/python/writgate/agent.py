"""The agent's side: signs what a model proposes, and sends it until it has an answer."""

import copy
import random
import secrets
import threading
import time
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import anyio
import anyio.to_thread

from writgate import _json
from writgate._abi import lib
from writgate._call import Path, ask, options_in
from writgate._values import exact_args
from writgate.errors import InvalidError, TransportError
from writgate.key import Key
from writgate.model import Catalog, Effect, Kind, Reply, Tool
from writgate.transport import Http, Transport
from writgate.writ import Grant, Writ

T = TypeVar("T")
# Blocks while it works, yields the seconds to sleep, and so serves sync and async callers alike.
Attempts = Generator[float, None, T]

_MAX_LEAD = 5  # seconds that `iat` may run ahead, of the 30 that a gate allows
# A gate gives these, and any rejection, before it looks whether the request has already run.
_EARLY_DENIALS = frozenset(("unknown_capability", "agent_not_allowed", "role_not_allowed"))
_decode_reply = _json.decoder(Reply).decode


@dataclass
class _Shared:
    """What an agent and its copies for each user have in common."""

    catalog: Catalog | None = None
    earliest: dict[str, int] = field(default_factory=dict)  # by id, while that is not yet past
    swept: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)

    def iat_for(self, id: str) -> int:
        with self.lock:
            now = int(time.time())
            if now != self.swept:
                self.earliest = {other: iat for other, iat in self.earliest.items() if iat > now}
                self.swept = now
            return max(now, self.earliest.get(id, now))

    def spend(self, id: str, iat: int) -> None:
        """A gate decides a denied request or a read again only on a later `iat`."""
        with self.lock:
            self.earliest[id] = max(iat + 1, self.earliest.get(id, 0))


@dataclass
class _Trail:
    """What the attempts of one call may have left at the host."""

    unanswered: int = 0  # envelopes that it may have taken, and gave no outcome for
    is_open: bool = False  # it has said that the request waits, or may be running


class Agent:
    """Calls the gate at `url` as the agent `name`. A model supplies only a capability and its args.

    `user` is whom it acts for, and `token` is that user's bearer token for the host. `patience` is
    for how many seconds it tries again after `busy`, a timeout or a malfunction. With a `writ`,
    each request carries it, and the catalog has only what it grants.
    """

    def __init__(
        self,
        url: str | Transport,
        *,
        name: str,
        key: Key | Path,
        audience: str,
        user: str | None = None,
        token: str | None = None,
        patience: float = 30,
        writ: Writ | str | None = None,
    ) -> None:
        self.name = name
        self.audience = audience
        self.writ = Writ.read(writ) if isinstance(writ, str) else writ
        self.user = self.writ.user if user is None and self.writ is not None else user
        self._token = token
        self._key = key if isinstance(key, Key) else Key(key)
        self._transport = Http(url) if isinstance(url, str) else url
        self._patience = patience
        self._shared = _Shared()

    def acting_for(self, user: str, token: str | None = None) -> Self:
        """A copy for another user, with the same key, connections and catalog."""
        other = copy.copy(self)
        other.user, other._token = user, token
        return other

    def under(self, writ: Writ | str) -> Self:
        """A copy for one task, which carries its writ. With no user, it acts for the writ's."""
        other = copy.copy(self)
        other.writ = writ if isinstance(writ, Writ) else Writ.read(writ)
        if self.user is None:
            other.user = other.writ.user
        return other

    def hand_on(self, key: Key, grant: Grant, *, expires: str | None = None) -> Self:
        """A helper that signs with `key`, under that part of this agent's writ."""
        if self.writ is None:
            raise InvalidError("an agent with no writ has nothing to hand on")
        helper = self.under(self._key.narrow_writ(self.writ, key.public, grant, expires=expires))
        helper._key = key
        return helper

    def may_use(self, capability: str) -> bool:
        """False for one that its writ does not grant."""
        return self.writ is None or capability in self.writ.capabilities

    def call(
        self,
        capability: str,
        args: Mapping[str, Any],
        *,
        id: str | None = None,
        wait: float = 0,
        context: Mapping[str, str] | None = None,
    ) -> Reply:
        """Makes one request, under one id however often it is sent.

        Pass an `id` of your own to make it the same request after a restart. `wait` is for how
        many seconds to wait for approvers or an executor. `context` is logged and never trusted.
        """
        return _drive(self._call(capability, args, id, wait, context))

    async def acall(
        self,
        capability: str,
        args: Mapping[str, Any],
        *,
        id: str | None = None,
        wait: float = 0,
        context: Mapping[str, str] | None = None,
    ) -> Reply:
        return await _adrive(self._call(capability, args, id, wait, context))

    def catalog(self) -> Catalog:
        """Fetches this agent's capabilities under the active policy."""
        return self._granted(_drive(self._persist(self._fetch_catalog)))

    async def acatalog(self) -> Catalog:
        return self._granted(await _adrive(self._persist(self._fetch_catalog)))

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _granted(self, catalog: Catalog) -> Catalog:
        return replace(catalog, tools=tuple(t for t in catalog.tools if self.may_use(t.name)))

    def _catalog_with(self, capability: str) -> Catalog | None:
        """The catalog that was last fetched, if it has that capability."""
        catalog = self._shared.catalog
        return catalog if catalog is not None and catalog.find(capability) else None

    def _call(
        self,
        capability: str,
        args: Mapping[str, Any],
        id: str | None,
        wait: float,
        context: Mapping[str, str] | None,
    ) -> Attempts[Reply]:
        id = secrets.token_hex(16) if id is None else id
        # A copy, since the caller's may change between attempts.
        claims = {"jti": id, "capability": capability, "args": exact_args(args)}
        if self.writ is not None:
            claims["writ"] = self.writ.text
        if context is not None:
            claims["context"] = dict(context)
        deadline, pause = time.monotonic() + wait, 0.25
        trail = _Trail()
        try:
            while True:
                reply = yield from self._persist(lambda: self._send(claims, trail))
                if trail.unanswered and _says_nothing_of_the_past(reply):
                    codes = ", ".join(reply.codes)
                    raise TransportError(f"a reply was lost, and the retry was refused: {codes}")
                left = deadline - time.monotonic()
                if reply.outcome not in (Kind.NEEDS_APPROVAL, Kind.QUEUED) or left <= 0:
                    return replace(reply, id=id)
                yield min(pause, left)
                pause = min(2 * pause, 5)
        except TransportError as error:
            error.id = id
            error.nothing_ran = not (trail.unanswered or trail.is_open)
            raise

    def _persist(self, attempt: Callable[[], tuple[T, bool]]) -> Attempts[T]:
        """Repeats an attempt, which gives a value and whether that is final."""
        deadline, pause = time.monotonic() + self._patience, 0.05
        while True:
            try:
                value, final = attempt()
                if final or time.monotonic() >= deadline:
                    return value
            except TransportError as error:
                if not error.transient or time.monotonic() >= deadline:
                    raise
            yield pause * random.uniform(1, 1.5)
            pause = min(2 * pause, 2)

    def _fetch_catalog(self) -> tuple[Catalog, bool]:
        try:
            text = self._transport.catalog(self.name, self._token)
            catalog = self._shared.catalog = _read(Catalog.from_json, text, "a catalog")
        except TransportError as error:
            error.nothing_ran = True
            raise
        return catalog, True

    def _send(self, claims: dict[str, Any], trail: _Trail) -> tuple[Reply, bool]:
        capability = claims["capability"]
        catalog = self._catalog_with(capability) or self._fetch_catalog()[0]
        tool = catalog.find(capability)
        iat = self._shared.iat_for(claims["jti"])
        time.sleep(max(0, iat - _MAX_LEAD - time.time()))
        signed = claims | {
            "iss": self.name,
            "aud": self.audience,
            "iat": iat,
            "policy": catalog.policy,
            "resource": _resource(tool, claims["args"], self.user),
        }
        if self.user is not None and not (tool and tool.unattended):
            signed["sub"] = self.user
        envelope = self._key.sign_request(signed)
        trail.unanswered += 1
        try:
            text = self._transport.submit(capability, envelope, self._token)
        except TransportError as error:
            trail.unanswered -= error.nothing_ran
            raise
        reply = _read(_decode_reply, text, "an outcome")
        trail.unanswered -= 1
        trail.is_open |= reply.outcome in (Kind.NEEDS_APPROVAL, Kind.QUEUED, Kind.BUSY)
        if "policy_changed" in reply.codes:
            self._shared.catalog = None
            return reply, False
        is_read = tool is not None and tool.effect is Effect.READ
        if is_read or reply.outcome is Kind.DENIED:
            self._shared.spend(claims["jti"], iat)
        # A gate keeps no result of a read, so one whose reply was lost has to be made again.
        is_lost_read = is_read and reply.outcome is Kind.REPLAYED
        # Without `retry_after`, it stays busy until a person has settled another request's doubt.
        will_clear = reply.outcome is Kind.BUSY and reply.retry_after is not None
        return reply, not (is_lost_read or will_clear)


def _says_nothing_of_the_past(reply: Reply) -> bool:
    return reply.outcome is Kind.REJECTED or not _EARLY_DENIALS.isdisjoint(reply.codes)


def _resource(tool: Tool | None, args: Any, user: str | None) -> str:
    """Where the arguments cannot fill the template, the gate is the one to say what is wrong."""
    if tool is None:
        return "unknown"
    options = options_in(name=tool.name, resource=tool.resource, args=args, user=user)
    return str(ask(lib.tool_adapt, *options).get("resource", tool.resource))


def _read(decode: Callable[[bytes], T], text: bytes, what: str) -> T:
    try:
        return decode(text)
    except ValueError as error:
        raise TransportError(f"the host's answer is not {what}: {error}") from error


def _advance(attempts: Attempts[T]) -> float | tuple[T]:
    try:
        return next(attempts)
    except StopIteration as end:
        return (end.value,)


def _drive(attempts: Attempts[T]) -> T:
    while not isinstance(step := _advance(attempts), tuple):
        time.sleep(step)
    return step[0]


async def _adrive(attempts: Attempts[T]) -> T:
    while True:
        step = await anyio.to_thread.run_sync(_advance, attempts, abandon_on_cancel=True)
        if isinstance(step, tuple):
            return step[0]
        await anyio.sleep(step)
