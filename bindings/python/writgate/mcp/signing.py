"""A local MCP server that holds an agent's key, so that its client and its model need not."""

import secrets
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from writgate import __version__
from writgate.agent import Agent
from writgate.errors import TransportError
from writgate.model import Effect, Kind, Tool
from writgate.tools import answer as answer_for
from writgate.tools import arun, by_name, stable_id

_MAX_OPEN = 10_000
_STILL_OPEN = (
    "The same call later, with the same arguments, is this same request and not a new one."
)
_ASKED_BEFORE = (
    "An earlier call with these arguments got no final answer; this says nothing of that one."
)
_OVERTAKEN = (
    "Not done now: this call only found that your earlier request with these arguments has ended. "
    "You have made other changes since asking, and they may have replaced it. "
    "Only if the write must happen once more, make this call again. The earlier request ended so:"
)


def _listed(name: str, tool: Tool) -> types.Tool:
    return types.Tool(
        name=name,
        description=tool.description,
        input_schema=tool.input_schema,
        annotations=types.ToolAnnotations(read_only_hint=tool.effect is Effect.READ),
    )


def _result(lines: list[str], *, is_error: bool) -> types.CallToolResult:
    content = types.TextContent(type="text", text="\n".join(lines))
    return types.CallToolResult(content=[content], is_error=is_error)


def signing_server(agent: Agent, *, wait: float = 0) -> Server[Any]:
    """Offers the agent's catalog as tools. Whoever can call it acts as the agent and its user.

    `wait` is for how many seconds a call waits for approval.
    """
    # MCP has no id that a client's retry keeps. So while a request is unsettled, the same call
    # again is that request, which is also how a model goes on after an approval.
    open_ids: dict[str, tuple[str, int]] = {}  # each with the count of `writes` when it was made
    writes = 0
    known: dict[str, Tool] = {}

    async def list_tools(
        _context: ServerRequestContext[Any], _page: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        known.update(named := by_name(await agent.acatalog()))
        return types.ListToolsResult(tools=[_listed(*each) for each in named.items()])

    async def call_tool(
        _context: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        nonlocal writes
        if call.name not in known:  # a client may keep its list through a restart of this server
            try:
                known.update(by_name(await agent.acatalog()))
            except TransportError as error:
                return _result([answer_for(error).text], is_error=True)
        capability = known[call.name].name if call.name in known else call.name
        args = call.arguments or {}
        intent = stable_id(agent, capability, args)
        was_open = intent in open_ids
        id, writes_then = entry = open_ids.setdefault(intent, (secrets.token_hex(16), writes))
        if len(open_ids) > _MAX_OPEN:
            del open_ids[next(iter(open_ids))]
        answer = await arun(agent, capability, args, id, wait)
        lines, is_error, outcome = [answer.text], answer.is_error, answer.outcome
        if outcome is None:
            lines += [_ASKED_BEFORE] if was_open else []
        elif was_open and outcome.outcome is Kind.REPLAYED and writes > writes_then:
            # After 3, 1 and 3, the model may be asking or may want 3 again. Only it can say which.
            lines, is_error = [_OVERTAKEN, *lines], True
        elif outcome.done and outcome.receipt is not None:
            writes += 1
        if not answer.settled:
            lines.append(_STILL_OPEN)
        elif open_ids.get(intent) == entry:
            del open_ids[intent]
        return _result(lines, is_error=is_error)

    return Server("writgate", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)
