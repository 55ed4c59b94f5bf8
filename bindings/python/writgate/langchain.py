"""An agent's capabilities as tools for LangChain and LangGraph."""

import threading
from collections.abc import Callable, Iterable
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, ToolException

from writgate.agent import Agent
from writgate.tools import Answer, arun, by_name, run, stable_id

_MAX_REMEMBERED = 10_000
# By a task's attempt and a call id: the last request under that id, and how many came before it.
_uses: dict[tuple[Any, ...], tuple[str, int]] = {}
_uses_lock = threading.Lock()


def _request_id(
    agent: Agent, capability: str, args: dict[str, Any], call: str | None, config: RunnableConfig
) -> str | None:
    """An id that comes again only when LangGraph runs this very call again.

    A task's namespace is drawn from its checkpoint. So it is the same after a crash, an interrupt
    or a retry, and differs in each step and each run. Outside a graph, each call is a new one.
    """
    settings = config.get("configurable", {})
    task = config.get("metadata", {}).get("langgraph_checkpoint_ns") or settings.get(
        "checkpoint_ns"
    )
    if not call or not task:
        return None
    id = stable_id(agent, capability, args, "langchain", settings.get("thread_id"), task, call)
    # A node with a loop of its own can take several turns of the model within one task.
    info = getattr(settings.get("__pregel_runtime"), "execution_info", None)
    if info is None:
        return id
    key = task, info.node_first_attempt_time, info.node_attempt, call
    with _uses_lock:
        last, turn = _uses.pop(key, (id, 0))
        turn += last != id
        _uses[key] = id, turn
        if len(_uses) > _MAX_REMEMBERED:
            del _uses[next(iter(_uses))]
    return f"{id}-{turn}" if turn else id


class _GatedTool(BaseTool):
    capability: str
    agent_for: Callable[[RunnableConfig], Agent]
    wait: float
    strict: bool

    # A tool with a JSON schema has no other way to its call's id. This also keeps an argument
    # named "config" apart from LangChain's.
    def _to_args_and_kwargs(
        self, tool_input: str | dict[str, Any], tool_call_id: str | None
    ) -> tuple[tuple[str, ...], dict[str, Any]]:
        return (), {"args": self._parse_input(tool_input, tool_call_id), "call": tool_call_id}

    def _request(
        self, args: dict[str, Any], call: str | None, config: RunnableConfig
    ) -> tuple[Agent, str, dict[str, Any], str | None, float, bool]:
        agent = self.agent_for(config)
        id = _request_id(agent, self.capability, args, call, config)
        return agent, self.capability, args, id, self.wait, self.strict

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
    strict: bool = False,
) -> list[BaseTool]:
    """One tool for each capability in the agent's catalog.

    Where one graph serves many users, `agent_for` gives each run's `agent.acting_for(...)` or
    `agent.under(writ)` from its config. `wait` is for how many seconds a call waits for approval.
    `strict` goes with `bind_tools(..., strict=True)`.
    """
    return [
        _GatedTool(
            name=name,
            capability=tool.name,
            description=tool.description,
            args_schema=tool.input_schema,
            handle_tool_error=True,
            agent_for=agent_for or (lambda _: agent),
            wait=wait,
            strict=strict,
        )
        for name, tool in by_name(agent.catalog(), strict=strict).items()
    ]


def granted(tools: Iterable[BaseTool], config: RunnableConfig) -> list[BaseTool]:
    """The tools to show the model in one run: all but those that the run's writ does not grant."""
    return [
        tool
        for tool in tools
        if not isinstance(tool, _GatedTool) or tool.agent_for(config).may_use(tool.capability)
    ]
