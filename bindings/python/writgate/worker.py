"""Runs approved and queued requests, without waiting for their agent to send them again."""

import asyncio
import inspect
import threading
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import anyio.to_thread

from writgate._json import Document
from writgate._threads import on_loop
from writgate.errors import Error, InvalidError, logger
from writgate.gate import Gate
from writgate.key import Key
from writgate.model import Outcome, User

MAX_PAUSE = 60.0


class Worker:
    """Resumes the ready requests that have a guarded function. Several may share a gate.

    `users` gives a user's current `id` and `roles` by their id, or None if they are gone; it may
    be async, and may take `tenant` too. With `executor`, the worker takes that executor's requests
    in place of the host's.
    """

    def __init__(
        self,
        gate: Gate,
        users: Callable[..., Any],
        *,
        executor: Key | None = None,
        every: float = 1.0,
    ) -> None:
        self._gate = gate
        self._users = users
        self._executor = executor
        self._executor_name = "" if executor is None else _owner(gate, executor)
        self._every = every
        self._loop: asyncio.AbstractEventLoop | None = None
        # A request that stays ready is tried less and less often.
        self._tried: dict[str, tuple[float, float]] = {}  # when it is next due, and its pause
        self._held: dict[str, float] = {}  # when what holds it can have cleared
        self._policy: str | None = None

    def run_once(self, stop: threading.Event | None = None) -> list[Outcome]:
        """One pass. A request that raises is logged, and holds up no other."""
        outcomes, tried = [], {}
        self._forget_cleared_holds()
        self._settle_doubts(stop)
        for card in self._gate.requests("ready", executor=self._executor_name):
            if stop is not None and stop.is_set():
                break
            name = card["request"]
            if card["capability"] not in self._gate._guards:
                continue
            due, pause = tried[name] = self._tried.get(name, (0.0, self._every))
            if time.monotonic() < due or name in self._held:
                continue
            tried[name] = time.monotonic() + pause, min(2 * pause, MAX_PAUSE)
            try:
                resume = partial(self._gate.resume, name, self._user_of(card), self._executor)
                outcomes.append(outcome := self._gate._run(resume, self._loop, self._executor))
                if outcome.retry_after is not None:
                    self._held[name] = time.monotonic() + outcome.retry_after
            except Exception:
                logger.exception("could not run %s", name)
        self._tried = tried
        return outcomes

    def run(self, stop: threading.Event | None = None) -> None:
        """Makes a pass every `every` seconds, until `stop` is set."""
        stop = stop or threading.Event()
        while not stop.is_set():
            try:
                self.run_once(stop)
            except InvalidError:
                raise
            except Error:
                logger.exception("could not list the ready requests")
            stop.wait(self._every)

    async def arun(self) -> None:
        """As `run`, until it is cancelled. The write in hand still ends and is recorded."""
        self._loop, stop = asyncio.get_running_loop(), threading.Event()
        running = asyncio.ensure_future(anyio.to_thread.run_sync(self.run, stop))
        try:
            await asyncio.shield(running)
        finally:
            stop.set()
            with anyio.CancelScope(shield=True):
                await asyncio.wait([running])
            self._loop = None

    def _settle_doubts(self, stop: threading.Event | None) -> None:
        if not any(guard.database for guard in self._gate._guards.values()):
            return
        for card in self._gate.requests("in_doubt", executor=self._executor_name):
            if stop is not None and stop.is_set():
                break
            if card.get("marked"):
                self._gate._settle_doubt(card["request"], self._loop, self._executor)

    def _forget_cleared_holds(self) -> None:
        """A new policy may have raised the limit, so it clears them all."""
        now, policy = time.monotonic(), self._gate.info().get("policy")
        held = self._held.items() if policy == self._policy else ()
        self._held, self._policy = {name: until for name, until in held if until > now}, policy

    def _user_of(self, card: Document) -> User | None:
        if "user" not in card:
            return None
        gone = User(card["user"]["id"], (), card["user"].get("tenant"))
        user = look_up(self._users, gone)
        if isinstance(user, Awaitable):
            user = on_loop(self._loop, user)
        # With no roles, the request of a user who is gone is denied, and stops waiting.
        return User.of(user) or gone


def look_up(users: Callable[..., Any], user: User) -> Any:
    if user.tenant is not None and "tenant" in inspect.signature(users).parameters:
        return users(user.id, tenant=user.tenant)
    return users(user.id)


def _owner(gate: Gate, executor: Key) -> str:
    kid = executor.public["kid"]
    for key in gate.key_list():
        if key["kid"] == kid and key["role"] == "executor":
            return str(key["owner"])
    raise InvalidError(f"the key {kid} is not registered for an executor")
