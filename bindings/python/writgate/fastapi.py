"""Guards a FastAPI application's endpoints."""

from collections.abc import Awaitable, Callable, Collection
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Query, Response
from fastapi import Request as HttpRequest
from fastapi.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from writgate._database import Database
from writgate._guard import Guard, check_capability
from writgate._injection import NOWHERE, Endpoint, Loader, Origin, origin
from writgate.gate import MAX_BODY, F, Gate
from writgate.model import Request, User
from writgate.transport import is_transient, nothing_ran
from writgate.worker import Worker, look_up

_NO_STORE = {"Cache-Control": "no-store"}


class Guarded:
    """Adds to `app` the one URL that agents call: POST takes an envelope, GET gives the catalog.

    `user` is the application's own dependency for who is signed in. It gives an object or a
    mapping with `id` and `roles`, or None where an agent may act for nobody. `skip` names the
    dependencies of a guarded function's own route that do not apply behind the gate.
    """

    def __init__(
        self,
        app: FastAPI | APIRouter,
        gate: Gate,
        *,
        user: Callable[..., Any],
        path: str = "/agent",
        skip: Collection[Callable[..., Any]] = (),
    ) -> None:
        self.gate = gate
        self._app = app
        self._user = user
        self._skip = skip

        @app.get(path, dependencies=[Depends(user)])
        def writgate_catalog(agent: Annotated[str, Query(max_length=256)]) -> Response:
            """An agent's capabilities."""
            return Response(gate.offered(agent).to_json(), 200, _NO_STORE, "application/json")

        @app.post(path)
        async def writgate_submit(
            http: HttpRequest, signed_in: Annotated[Any, Depends(user)]
        ) -> Response:
            """Takes a signed request as application/jose, and answers with its outcome."""

            async def known(_: Request) -> Any:
                return signed_in

            origin.set(Origin(http.scope, known))
            envelope = await _body(http)
            try:
                outcome = await gate.areply(envelope, User.of(signed_in))
            except HTTPException as error:  # from the facts, or from one of their dependencies
                status, headers = error.status_code, {**(error.headers or {}), **_NO_STORE}
                body = nothing_ran(error, transient=is_transient(status))
                return Response(body, status, headers, "application/json")
            except Exception as error:
                return Response(nothing_ran(error), 500, _NO_STORE, "application/json")
            retry = {"Retry-After": str(outcome.retry_after)} if outcome.retry_after else {}
            headers = _NO_STORE | retry
            return Response(outcome.to_json(), outcome.http_status, headers, "application/json")

    def guard(
        self,
        capability: str,
        *,
        facts: Callable[..., Any] | None = None,
        response_model: Any = None,
        database: Database | None = None,
    ) -> Callable[[F], F]:
        """As `Gate.guard`, in place of `@app.post`. The function and `facts` keep their `Depends`.

        An HTTPException such as 404 from `facts` denies the request, with its detail. With
        `database`, the session of its transaction stands in for the function's own dependency.
        """
        check_capability(capability)

        def register(function: F) -> F:
            loader = None if facts is None else Loader(facts, self._user)
            endpoint = Endpoint(
                function, self._user, response_model, self._app, self._skip, database
            )
            self.gate._add_guard(capability, Guard(endpoint, loader, database=database))
            return function

        return register

    async def work(self, users: Callable[..., Any], **options: Any) -> None:
        """Runs a `Worker` until it is cancelled. What `users` gives stands in for `user`."""

        async def current(request: Request) -> Any:
            user = await run_in_threadpool(look_up, users, request.user) if request.user else None
            return await user if isinstance(user, Awaitable) else user

        origin.set(Origin({**NOWHERE.scope, "app": self._app}, current))
        await (await run_in_threadpool(Worker, self.gate, users, **options)).arun()


async def _body(http: HttpRequest) -> bytes:
    body = bytearray()
    async for chunk in http.stream():
        body += chunk
        if len(body) > MAX_BODY:
            break
    return bytes(body)
