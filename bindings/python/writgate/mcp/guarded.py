"""A gate inside an MCP server, and how an agent reaches it.

A guarded tool takes one argument, the envelope, and answers with the outcome as JSON text.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, get_origin
from urllib.parse import quote

from mcp import Client, MCPError, types
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken
from mcp.server.mcpserver import Context, MCPServer

from writgate._binding import bare, parameters_of
from writgate._guard import Guard, check_capability
from writgate._threads import on_loop, refuse_to_block
from writgate._validating import Validating
from writgate.errors import TransportError
from writgate.gate import F, Gate
from writgate.model import Request, User
from writgate.tools import answer
from writgate.transport import failure_in, nothing_ran

_CATALOG = "writgate://catalog/{agent}"
_context: ContextVar[Context | None] = ContextVar("writgate.mcp", default=None)


def _is_context(annotation: Any) -> bool:
    shape = get_origin(bare(annotation)) or bare(annotation)
    return isinstance(shape, type) and issubclass(shape, Context)


class _WithContext(Validating):
    """Fills a `Context` parameter, as the SDK does. In a worker there is none to give."""

    def __init__(self, function: Callable[..., Any], *, takes_all: bool) -> None:
        provided = [p.name for p in parameters_of(function) if _is_context(p.annotation)]
        super().__init__(function, takes_all=takes_all, provided=provided)

    def call(self, request: Request, keywords: dict[str, Any]) -> Any:
        return self.function(**keywords, **dict.fromkeys(self._provided, _context.get()))


class Guarded:
    """Guards tools of `server`, and publishes each agent's catalog as a resource.

    `user` gets the access token that the server verified, or None, and gives an object or a mapping
    with `id` and `roles`, or None. It may be async.
    """

    def __init__(
        self, server: MCPServer[Any], gate: Gate, *, user: Callable[[AccessToken | None], Any]
    ) -> None:
        self.gate = gate
        self._server = server
        self._user = user

        @server.resource(_CATALOG, mime_type="application/json")
        async def writgate_catalog(agent: str) -> str:
            """An agent's capabilities, with the arguments to sign for each."""
            return (await asyncio.to_thread(gate.offered, agent)).to_json().decode()

    def guard(
        self, capability: str, *, facts: Callable[..., Any] | None = None
    ) -> Callable[[F], F]:
        """As `Gate.guard`, in place of `@server.tool()`. The tool gets the capability's name."""
        check_capability(capability)

        def register(function: F) -> F:
            loader = None if facts is None else _WithContext(facts, takes_all=False)
            self.gate._add_guard(capability, Guard(_WithContext(function, takes_all=True), loader))
            description = f"Takes a request for {capability} that a Writgate agent has signed."
            self._server.add_tool(self._submit, name=capability, description=description)
            return function

        return register

    async def _submit(self, envelope: str, context: Context) -> types.CallToolResult:
        _context.set(context)
        try:
            user = await asyncio.to_thread(self._user, get_access_token())
            user = await user if isinstance(user, Awaitable) else user
            outcome = await self.gate.areply(envelope, User.of(user))
        except Exception as error:
            reply, is_error = nothing_ran(error), True
        else:
            reply, is_error = outcome.to_json(), answer(outcome).is_error
        # Text, since structured content would take money through floats.
        content = types.TextContent(type="text", text=reply.decode())
        return types.CallToolResult(content=[content], is_error=is_error)


class McpTransport:
    """Gives an `Agent` a connected MCP client in place of a URL. Use the agent's async calls.

    The user is whoever the client's own connection is authenticated as.
    """

    def __init__(self, client: Client, *, timeout: float = 10) -> None:
        self._client = client
        self._timeout = timeout
        self._loop = asyncio.get_running_loop()

    def catalog(self, agent: str, token: str | None) -> bytes:
        uri = _CATALOG.format(agent=quote(agent, safe=""))
        # A cached catalog would name the old policy again after `policy_changed`.
        return _text(self._wait(lambda: self._client.session.read_resource(uri)).contents).encode()

    def submit(self, capability: str, envelope: str, token: str | None) -> bytes:
        result = self._wait(lambda: self._client.call_tool(capability, {"envelope": envelope}))
        text = _text(result.content)
        if not text.startswith("{"):
            # The SDK's words for a tool that raised, which is a malfunction of the host.
            raise TransportError(text, transient=text.startswith("Error executing tool"))
        if (failure := failure_in(text.encode(), "the MCP server answered")) is not None:
            raise failure
        return text.encode()

    def close(self) -> None:
        """The client stays its owner's to close."""

    def _wait(self, start: Callable[[], Awaitable[Any]]) -> Any:
        refuse_to_block("await acall or acatalog")
        try:
            return on_loop(self._loop, asyncio.wait_for(start(), self._timeout))
        except TimeoutError as error:
            raise TransportError("the MCP server did not answer in time", transient=True) from error
        except MCPError as error:
            raise TransportError(f"the MCP server answered: {error}") from error


def _text(blocks: list[Any]) -> str:
    return "".join(getattr(block, "text", "") for block in blocks)
