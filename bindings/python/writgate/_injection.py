"""Calls a guarded function as FastAPI calls an endpoint, with its dependencies around it.

Each call is a route of its own, which has ended before the gate hears of the result. So a session
that commits as its dependency exits has committed by the time that the write is called done.
"""

import inspect
from collections.abc import Awaitable, Callable, Collection
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

import fastapi
from fastapi import params
from fastapi.concurrency import run_in_threadpool
from fastapi.middleware.asyncexitstack import AsyncExitStackMiddleware
from fastapi.routing import APIRoute, iter_route_contexts
from starlette.background import BackgroundTasks
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Scope

from writgate._binding import bare, parameters_of
from writgate._database import Database, Transaction, current
from writgate._responses import Responder
from writgate._validating import Validating
from writgate.errors import NothingHappened, Refuse, logger
from writgate.model import Effect, Request


@dataclass(frozen=True)
class Origin:
    """Where a request came from: its HTTP scope, and the application's own object for its user."""

    scope: Scope
    user: Callable[[Request], Awaitable[Any]]


async def _gates_user(request: Request) -> Any:
    return request.user


# What a worker's requests have, since no HTTP request brought them.
NOWHERE = Origin(
    {"type": "http", "method": "POST", "path": "/", "query_string": b"", "headers": []}, _gates_user
)
origin: ContextVar[Origin] = ContextVar("writgate.origin", default=NOWHERE)


@dataclass
class _Call:
    request: Request
    keywords: dict[str, Any]
    respond: Callable[[Any], Any] = lambda result: result
    started: bool = False
    result: Any = None
    # With a database, background tasks wait here for the commit.
    later: list[Callable[[], Any]] | None = None


_current: ContextVar[_Call] = ContextVar("writgate.call")


def _is_injected(parameter: inspect.Parameter) -> bool:
    marks = (parameter.default, *getattr(parameter.annotation, "__metadata__", ()))
    shape = bare(parameter.annotation)
    return any(isinstance(m, params.Depends | params.Header | params.Cookie) for m in marks) or (
        isinstance(shape, type)
        and issubclass(shape, HTTPConnection | fastapi.Response | BackgroundTasks)
    )


async def _defer_tasks(tasks: fastapi.BackgroundTasks) -> None:
    """All dependencies of a call share this one list with its function."""
    current.get().after_commit.append(tasks)


async def _known_user() -> Any:
    return await origin.get().user(_current.get().request)


async def _handle() -> Any:
    return current.get().handle


def _dependency_of(function: Callable[..., Any], name: str) -> Any:
    for parameter in parameters_of(function):
        for mark in (parameter.default, *getattr(parameter.annotation, "__metadata__", ())):
            if parameter.name == name and isinstance(mark, params.Depends):
                return mark.dependency or bare(parameter.annotation)
    raise TypeError(f"the function must take `{name}` through Depends, and write through it")


async def _receive() -> Message:
    return {"type": "http.request", "body": b""}


async def _send(_: Message) -> None:
    pass


class _Injected(Validating):
    def __init__(self, function: Callable[..., Any], user: Any, *, takes_all: bool) -> None:
        parameters = parameters_of(function)
        injected = [p.replace(kind=p.KEYWORD_ONLY) for p in parameters if _is_injected(p)]
        super().__init__(function, takes_all=takes_all, provided={p.name for p in injected})
        self._user = user
        awaits, self.is_async = self.is_async, True

        async def endpoint(**values: Any) -> fastapi.Response:
            call = _current.get()
            call.started = True
            if awaits:
                result = await function(**call.keywords, **values)
            else:
                result = await run_in_threadpool(lambda: function(**call.keywords, **values))
            call.result = call.respond(await result if isinstance(result, Awaitable) else result)
            background = getattr(result, "background", None)
            if call.later is None:
                return fastapi.Response(background=background)
            if background is not None and background not in call.later:
                call.later.append(background)
            return fastapi.Response(background=BackgroundTasks())

        endpoint.__signature__ = inspect.Signature(injected)  # type: ignore[attr-defined]
        self._endpoint = endpoint

    def _as_app(self, checks: list[params.Depends]) -> ASGIApp:
        route = APIRoute(
            "/", self._endpoint, dependencies=checks, dependency_overrides_provider=self
        )
        return AsyncExitStackMiddleware(route.app)

    @property
    def dependency_overrides(self) -> dict[Any, Any]:
        """The application's, and the user, who is known already and whom a worker looks up."""
        app = origin.get().scope.get("app", SimpleNamespace())
        return {**getattr(app, "dependency_overrides", {}), self._user: _known_user}

    async def _run(self, app: ASGIApp, call: _Call) -> Any:
        _current.set(call)
        # Without the application's handlers, an exception comes out, and not a response.
        scope = {**origin.get().scope, "starlette.exception_handlers": ({}, {})}
        # The query is not signed, and would fill a dependency's parameters unseen by the policy.
        await app(scope | {"query_string": b""}, _receive, _send)
        return call.result


class Loader(_Injected):
    def __init__(self, function: Callable[..., Any], user: Any) -> None:
        super().__init__(function, user, takes_all=False)
        self._app = self._as_app([])

    async def call(self, request: Request, keywords: dict[str, Any]) -> Any:
        call = _Call(request, keywords)
        try:
            return await self._run(self._app, call)
        except HTTPException as error:
            if call.started and error.status_code in (400, 403, 404, 409, 410, 422):
                raise Refuse(str(error.detail)) from error
            raise


class Endpoint(_Injected):
    def __init__(
        self,
        function: Callable[..., Any],
        user: Any,
        response_model: Any,
        router: Any,
        skip: Collection[Any],
        database: Database | None,
    ) -> None:
        super().__init__(function, user, takes_all=True)
        self._response_model = response_model
        self._router = router
        self._skip = skip
        self._routed: dict[int, tuple[ASGIApp, Responder]] = {}
        self._has_database = database is not None
        name = None if database is None else database.parameter
        self._stand_ins = {} if name is None else {_dependency_of(function, name): _handle}

    @property
    def dependency_overrides(self) -> dict[Any, Any]:
        return super().dependency_overrides | self._stand_ins

    def call_in(self, transaction: Transaction, request: Request, keywords: dict[str, Any]) -> Any:
        return self.call(request, keywords, transaction.after_commit)

    def _as_routed(self) -> tuple[ASGIApp, Responder]:
        """Made at the first call, since the function's own route may be added after its guard."""
        app = origin.get().scope.get("app", self._router)
        if id(app) not in self._routed:
            contexts = iter_route_contexts([*self._router.routes, *app.routes])
            own: list[Any] = [route for route in contexts if route.endpoint is self.function]
            # These have run already, at the URL that agents call.
            shared = [d for r in (self._router, app) for d in getattr(r, "router", r).dependencies]
            checks = [
                d
                for route in own
                for d in route.dependencies
                if d not in shared and d.dependency not in self._skip
            ]
            if self._has_database:
                checks.append(params.Depends(_defer_tasks))
            responder = Responder(self.function, self._response_model, own[0] if own else None)
            self._routed[id(app)] = (self._as_app(checks), responder)
        return self._routed[id(app)]

    async def call(
        self,
        request: Request,
        keywords: dict[str, Any],
        later: list[Callable[[], Any]] | None = None,
    ) -> Any:
        call = _Call(request, keywords, later=later)
        try:
            app, responder = self._as_routed()
            call.respond = partial(responder, has_written=request.effect is Effect.WRITE)
            return await self._run(app, call)
        except Exception as error:
            if call.started:
                raise
            if isinstance(error, HTTPException):
                raise NothingHappened(str(error.detail)) from error
            logger.exception("could not start on %s", request.capability)
            raise NothingHappened("The API could not start on this.") from error
