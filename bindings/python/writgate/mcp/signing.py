"""A local MCP server that holds an agent's key, so that its client and its model need not."""

import secrets
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from writgate import __version__
from writgate.agent import Agent
from writgate.model import Effect, Tool
from writgate.tools import arun, stable_id

_MAX_OPEN = 10_000


def _listed(tool: Tool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.input_schema,
        annotations=types.ToolAnnotations(read_only_hint=tool.effect is Effect.READ),
    )


def signing_server(agent: Agent, *, wait: float = 0) -> Server[Any]:
    """Offers the agent's catalog as tools. Whoever can call it acts as the agent and its user.

    `wait` is for how many seconds a call waits for approval.
    """
    # MCP has no id that a client's retry keeps. So while a request is unsettled, the same call
    # again is that request, which is also how a model goes on after an approval.
    open_ids: dict[str, str] = {}

    async def list_tools(
        _context: ServerRequestContext[Any], _page: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listed(t) for t in (await agent.acatalog()).tools])

    async def call_tool(
        _context: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        args = call.arguments or {}
        intent = stable_id(agent, call.name, args)
        id = open_ids.setdefault(intent, secrets.token_hex(16))
        if len(open_ids) > _MAX_OPEN:
            del open_ids[next(iter(open_ids))]
        answer = await arun(agent, call.name, args, id, wait)
        text = answer.text
        if not answer.settled:
            text += "\nThe same call later, with the same arguments, only asks how this one stands."
        elif open_ids.get(intent) == id:
            del open_ids[intent]
        content = types.TextContent(type="text", text=text)
        return types.CallToolResult(content=[content], is_error=answer.is_error)

    return Server("writgate", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)
