"""An agent's capabilities as tools for LangChain and LangGraph."""

from collections.abc import Callable
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, ToolException

from writgate.agent import Agent
from writgate.tools import Answer, arun, run, stable_id


class _GatedTool(BaseTool):
    agent_for: Callable[[RunnableConfig], Agent]
    wait: float

    # A tool with a JSON schema has no other way to its call's id. This also keeps an argument
    # named "config" apart from LangChain's.
    def _to_args_and_kwargs(
        self, tool_input: str | dict[str, Any], tool_call_id: str | None
    ) -> tuple[tuple[str, ...], dict[str, Any]]:
        return (), {"args": self._parse_input(tool_input, tool_call_id), "call": tool_call_id}

    def _request(
        self, args: dict[str, Any], call: str | None, config: RunnableConfig
    ) -> tuple[Agent, str, dict[str, Any], str | None, float]:
        agent = self.agent_for(config)
        thread = config.get("configurable", {}).get("thread_id")
        id = stable_id(agent, self.name, args, "langchain", thread, call) if call else None
        return agent, self.name, args, id, self.wait

    def _run(self, args: dict[str, Any], call: str | None, config: RunnableConfig) -> str:
        return _text(run(*self._request(args, call, config)))

    async def _arun(self, args: dict[str, Any], call: str | None, config: RunnableConfig) -> str:
        return _text(await arun(*self._request(args, call, config)))


def _text(answer: Answer) -> str:
    if answer.is_error:
        raise ToolException(answer.text)  # which reaches the model as a message with that status
    return answer.text


def tools(
    agent: Agent,
    *,
    agent_for: Callable[[RunnableConfig], Agent] | None = None,
    wait: float = 0,
) -> list[BaseTool]:
    """One tool for each capability in the agent's catalog.

    Where one graph serves many users, `agent_for` gives each run's `agent.acting_for(...)` from
    its config. `wait` is for how many seconds a call waits for approval.
    """
    return [
        _GatedTool(
            name=tool.name,
            description=tool.description,
            args_schema=tool.input_schema,
            handle_tool_error=True,
            agent_for=agent_for or (lambda _: agent),
            wait=wait,
        )
        for tool in agent.catalog().tools
    ]
