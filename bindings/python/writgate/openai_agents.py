"""An agent's capabilities as tools for the OpenAI Agents SDK."""

import secrets
from collections.abc import Callable
from typing import Any

from agents import FunctionTool, RunContextWrapper
from agents import Tool as SdkTool
from agents.tool_context import ToolContext

from writgate import _json
from writgate.agent import Agent
from writgate.errors import InvalidError
from writgate.model import Tool
from writgate.tools import answer, arun, by_name, stable_id

AgentFor = Callable[[RunContextWrapper[Any]], Agent]


def _arguments(text: str) -> dict[str, Any]:
    try:
        args = _json.decode(text.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise InvalidError(f"the arguments are not JSON: {error}") from error
    if not isinstance(args, dict):
        raise InvalidError("the arguments must be a JSON object")
    return args


def _place(context: ToolContext[Any]) -> list[object]:
    """What a saved state keeps of where a call was made: its run, its turn and its own ids."""
    call = context.tool_call
    response = (getattr(call, "provider_data", None) or {}).get("response_id")
    ids = [response, call and call.id, context.tool_call_id]
    return [context.tool_input, context.usage.requests, *ids]


def _gated(
    name: str, tool: Tool, agent_for: AgentFor, wait: float, strict: bool, **options: Any
) -> FunctionTool:
    # The SDK runs a call again only from a state that was saved while the call awaited the SDK's
    # own approval. A run has no id, and `tool_input` is the one free member of that state.
    def is_enabled(context: RunContextWrapper[Any], _: object) -> bool:
        if gated.needs_approval and context.tool_input is None:
            context.tool_input = {"writgate_run": secrets.token_hex(16)}
        return agent_for(context).may_use(tool.name)

    async def invoke(context: ToolContext[Any], text: str) -> str:
        try:
            args = _arguments(text)
        except InvalidError as error:
            return answer(error).text
        agent, id = agent_for(context), None
        if gated.needs_approval and context.tool_input is not None:
            id = stable_id(agent, tool.name, args, "openai-agents", *_place(context))
        return (await arun(agent, tool.name, args, id, wait, strict)).text

    gated = FunctionTool(
        name=name,
        description=tool.description,
        params_json_schema=tool.input_schema,
        on_invoke_tool=invoke,
        strict_json_schema=strict,
        is_enabled=is_enabled,
        **options,
    )
    return gated


def tools(
    agent: Agent,
    *,
    agent_for: AgentFor | None = None,
    wait: float = 0,
    strict: bool = False,
    **options: Any,
) -> list[SdkTool]:
    """One tool for each capability in the agent's catalog.

    Where one agent serves many users, `agent_for` gives each run's `agent.acting_for(...)` or
    `agent.under(writ)` from its context, and the model sees only what that writ grants. `wait` is
    for how many seconds a call waits for the gate's approvers. `strict` is OpenAI's strict mode.
    `options` go to each `FunctionTool`, such as `needs_approval` and `tool_input_guardrails`.
    """
    return [
        _gated(name, tool, agent_for or (lambda _: agent), wait, strict, **options)
        for name, tool in by_name(agent.catalog(), strict=strict).items()
    ]
