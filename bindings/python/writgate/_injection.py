"""Calls a guarded function as FastAPI calls an endpoint, with its dependencies around it.

Each call is a route of its own, which has ended before the gate hears of the result. So a session
that commits as its dependency exits has committed by the time that the write is called done.
"""

import inspect
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import fastapi
from fastapi import params
from fastapi.concurrency import run_in_threadpool
from fastapi.middleware.asyncexitstack import AsyncExitStackMiddleware
from fastapi.routing import APIRoute
from pydantic import TypeAdapter
from pydantic.fields import FieldInfo
from starlette.background import BackgroundTasks
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.types import Message, Scope

from writgate import _json
from writgate._binding import Binding, bare, parameters_of
from writgate.errors import NothingHappened, Refuse, logger
from writgate.model import Request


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
    started: bool = False
    result: Any = None


_current: ContextVar[_Call] = ContextVar("writgate.call")


def _is_injected(parameter: inspect.Parameter) -> bool:
    marks = (parameter.default, *getattr(parameter.annotation, "__metadata__", ()))
    shape = bare(parameter.annotation)
    return any(isinstance(m, params.Depends | params.Header | params.Cookie) for m in marks) or (
        isinstance(shape, type)
        and issubclass(shape, HTTPConnection | fastapi.Response | BackgroundTasks)
    )


async def _known_user() -> Any:
    return await origin.get().user(_current.get().request)


async def _receive() -> Message:
    return {"type": "http.request", "body": b""}


async def _send(_: Message) -> None:
    pass


class _Injected(Binding):
    def __init__(self, function: Callable[..., Any], user: Any, *, takes_all: bool) -> None:
        parameters = parameters_of(function)
        injected = [p.replace(kind=p.KEYWORD_ONLY) for p in parameters if _is_injected(p)]
        provided = {p.name for p in injected}
        # `reason: str = Body("none")` defaults to "none", and `Body()` to nothing.
        marks = {
            p.name: p.default
            for p in parameters
            if isinstance(p.default, FieldInfo) and p.name not in provided
        }
        defaults = {
            name: mark.get_default(call_default_factory=True)
            for name, mark in marks.items()
            if not mark.is_required()
        }
        super().__init__(function, takes_all=takes_all, provided=provided, defaults=defaults)
        self._required |= marks.keys()
        self._user = user
        awaits, self.is_async = self.is_async, True

        async def endpoint(**values: Any) -> fastapi.Response:
            call = _current.get()
            call.started = True
            if awaits:
                result = await function(**call.keywords, **values)
            else:
                result = await run_in_threadpool(lambda: function(**call.keywords, **values))
            call.result = self._shape(await result if isinstance(result, Awaitable) else result)
            return fastapi.Response(background=getattr(result, "background", None))

        endpoint.__signature__ = inspect.Signature(injected)  # type: ignore[attr-defined]
        route = APIRoute("/", endpoint, dependency_overrides_provider=self)
        self._app = AsyncExitStackMiddleware(route.app)

    @property
    def dependency_overrides(self) -> dict[Any, Any]:
        """The application's, and the user, who is known already and whom a worker looks up."""
        app = origin.get().scope.get("app", SimpleNamespace())
        return {**getattr(app, "dependency_overrides", {}), self._user: _known_user}

    def _shape(self, result: Any) -> Any:
        return result

    async def _run(self, call: _Call) -> Any:
        _current.set(call)
        # Without the application's handlers, an exception comes out, and not a response.
        await self._app(
            {**origin.get().scope, "starlette.exception_handlers": ({}, {})}, _receive, _send
        )
        return call.result


class Loader(_Injected):
    def __init__(self, function: Callable[..., Any], user: Any) -> None:
        super().__init__(function, user, takes_all=False)

    async def call(self, request: Request, keywords: dict[str, Any]) -> Any:
        call = _Call(request, keywords)
        try:
            return await self._run(call)
        except HTTPException as error:
            if call.started and error.status_code in (400, 403, 404, 409, 410, 422):
                raise Refuse(str(error.detail)) from error
            raise


class Endpoint(_Injected):
    def __init__(self, function: Callable[..., Any], user: Any, response_model: Any) -> None:
        super().__init__(function, user, takes_all=True)
        if response_model is None:
            response_model = inspect.signature(function, eval_str=True).return_annotation
        is_open = response_model in (None, inspect.Signature.empty) or (
            isinstance(response_model, type) and issubclass(response_model, fastapi.Response)
        )
        self._model = None if is_open else TypeAdapter(response_model)

    def _shape(self, result: Any) -> Any:
        if isinstance(result, fastapi.Response):
            if result.status_code >= 400:
                raise HTTPException(result.status_code)
            body = bytes(result.body)
            return _json.decode(body) if result.media_type == "application/json" else body.decode()
        if self._model is None:
            return result
        # As for any endpoint, the model keeps the fields that it lacks from the caller.
        valid = self._model.validate_python(result, from_attributes=True)
        return self._model.dump_python(valid, by_alias=True)

    async def call(self, request: Request, keywords: dict[str, Any]) -> Any:
        call = _Call(request, keywords)
        try:
            return await self._run(call)
        except Exception as error:
            if call.started:
                raise
            if isinstance(error, HTTPException):
                raise NothingHappened(str(error.detail)) from error
            logger.exception("a dependency of %s failed", request.capability)
            raise NothingHappened("The API could not start on this.") from error
