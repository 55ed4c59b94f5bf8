"""An agent's capabilities as a toolset for Google's Agent Development Kit."""

from collections.abc import Callable
from typing import Any

from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from writgate.agent import Agent
from writgate.model import Tool
from writgate.tools import arun, by_name, stable_id

AgentFor = Callable[[ReadonlyContext], Agent]


def _turn(context: ToolContext) -> str | None:
    """The id of the event in which the model made this call, which a resumed invocation keeps."""
    for event in reversed(context.session.events):
        calls = event.get_function_calls() if event.author == context.agent_name else []
        if any(call.id == context.function_call_id for call in calls):
            return event.id
    return None


class _GatedTool(BaseTool):
    def __init__(self, name: str, tool: Tool, agent_for: AgentFor, wait: float) -> None:
        super().__init__(name=name, description=tool.description)
        self._tool = tool
        self._agent_for = agent_for
        self._wait = wait

    def _get_declaration(self) -> types.FunctionDeclaration:
        return types.FunctionDeclaration(
            name=self.name,
            description=self.description,
            parameters_json_schema=self._tool.input_schema,
        )

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> Any:
        # Not self.name, which a toolset's prefix changes.
        agent, capability = self._agent_for(tool_context), self._tool.name
        turn = _turn(tool_context)
        call = tool_context.session.id, turn, tool_context.function_call_id
        id = None if turn is None else stable_id(agent, capability, args, "adk", *call)
        answer = await arun(agent, capability, args, id, self._wait)
        return {"error" if answer.is_error else "output": answer.text}


class Toolset(BaseToolset):
    """One tool for each capability in the agent's catalog, which each invocation fetches anew.

    Where one runner serves many users, `agent_for` gives each invocation's `agent.acting_for(...)`
    or `agent.under(writ)` from its context. `wait` is for how many seconds a call waits for
    approval. `options` are those of any ADK toolset, such as `tool_filter`.
    """

    def __init__(
        self, agent: Agent, *, agent_for: AgentFor | None = None, wait: float = 0, **options: Any
    ) -> None:
        super().__init__(**options)
        self._agent = agent
        self._agent_for: AgentFor = agent_for or (lambda _: agent)
        self._wait = wait

    async def get_tools(self, readonly_context: ReadonlyContext | None = None) -> list[BaseTool]:
        agent = self._agent if readonly_context is None else self._agent_for(readonly_context)
        catalog = await agent.acatalog()
        tools = (
            _GatedTool(*each, self._agent_for, self._wait) for each in by_name(catalog).items()
        )
        listed = self.tool_filter if isinstance(self.tool_filter, list) else []
        return [
            tool
            for tool in tools
            if tool._tool.name in listed or self._is_tool_selected(tool, readonly_context)
        ]
