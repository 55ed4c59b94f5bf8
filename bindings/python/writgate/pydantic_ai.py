"""An agent's capabilities as a toolset for Pydantic AI."""

from collections.abc import Callable
from typing import Any

from pydantic_ai import ApprovalRequired, RunContext, ToolDefinition
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ModelResponse
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool
from pydantic_core import SchemaValidator, core_schema

from writgate.agent import Agent
from writgate.model import Kind
from writgate.tools import arun, by_name, stable_id

# The gate checks the arguments, and its reasons go back to the model.
_ANY_OBJECT = SchemaValidator(core_schema.dict_schema(core_schema.str_schema()))


def _turn(context: RunContext[Any]) -> list[object] | None:
    """The response in which the model made this call, as a saved history keeps it.

    A resumed run has an id of its own, and its history keeps the id of the run that paused.
    """
    for message in reversed(context.messages):
        if isinstance(message, ModelResponse) and any(
            call.tool_call_id == context.tool_call_id for call in message.tool_calls
        ):
            return [message.run_id, message.timestamp.timestamp()]
    return None


class Toolset(AbstractToolset[Any]):
    """One tool for each capability in the agent's catalog, which each step fetches anew.

    Where one agent serves many users, `agent_for` gives each run's `agent.acting_for(...)` or
    `agent.under(writ)` from its context. `wait` is for how many seconds a call waits for approval.
    With `pause`, a call that still waits then ends the run with `DeferredToolRequests`, to be
    resumed after the vote. `strict` is OpenAI's strict mode.
    """

    def __init__(
        self,
        agent: Agent,
        *,
        agent_for: Callable[[RunContext[Any]], Agent] | None = None,
        wait: float = 0,
        pause: bool = False,
        strict: bool = False,
        id: str | None = None,
    ) -> None:
        self._agent_for = agent_for or (lambda _: agent)
        self._wait = wait
        self._pause = pause
        self._strict = strict
        self._id = id
        self._capabilities: dict[str, str] = {}

    @property
    def id(self) -> str | None:
        return self._id

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        named = by_name(await self._agent_for(ctx).acatalog(), strict=self._strict)
        self._capabilities |= {name: tool.name for name, tool in named.items()}
        return {
            name: ToolsetTool(
                toolset=self,
                tool_def=ToolDefinition(
                    name=name,
                    description=tool.description,
                    parameters_json_schema=tool.input_schema,
                    strict=self._strict,
                ),
                max_retries=ctx.max_retries,
                args_validator=_ANY_OBJECT,
            )
            for name, tool in named.items()
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> str:
        agent, capability, turn = self._agent_for(ctx), self._capabilities[name], _turn(ctx)
        call = "pydantic-ai", turn, ctx.tool_call_id
        id = None if turn is None else stable_id(agent, capability, tool_args, *call)
        answer = await arun(agent, capability, tool_args, id, self._wait, self._strict)
        outcome = answer.outcome
        if self._pause and id and outcome is not None and outcome.outcome is Kind.NEEDS_APPROVAL:
            raise ApprovalRequired({"request": outcome.request})
        if answer.is_error:
            raise ToolFailed(answer.text)  # ModelRetry would end the run at the second denial
        return answer.text
