import asyncio
import json
from decimal import Decimal

import pytest
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults
from pydantic_ai.messages import (
    ModelMessagesTypeAdapter,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_ai.models.function import FunctionModel

from python.rig import USER, refund_args
from writgate import Worker
from writgate.pydantic_ai import Toolset
from writgate.tools import tool_name


def proposal(amount, call="call_0"):
    return ToolCallPart("propose_refund", json.dumps(refund_args(amount)), call)


def run(toolset, *script, prompt="Refund my order.", shown=None, **options):
    steps = iter(script)

    def model(_, info):
        assert all(tool.parameters_json_schema["properties"] for tool in info.function_tools)
        if shown is not None:
            shown.update({tool.name: tool for tool in info.function_tools})
        return ModelResponse([next(steps, TextPart("Done."))])

    agent = Agent(FunctionModel(model), toolsets=[toolset], output_type=[str, DeferredToolRequests])
    return asyncio.run(agent.run(prompt, **options))


def resume(toolset, paused, *script):
    """As another process would, from the saved messages."""
    history = ModelMessagesTypeAdapter.validate_json(paused.all_messages_json())
    yes = DeferredToolResults(approvals={c.tool_call_id: True for c in paused.output.approvals})
    return run(toolset, *script, prompt=None, message_history=history, deferred_tool_results=yes)


def heard(result):
    parts = (part for message in result.new_messages() for part in message.parts)
    return [part for part in parts if isinstance(part, ToolReturnPart)]


def test_the_model_reads_denials_and_corrects_itself(rig, url):
    script = [proposal(amount, f"call_{amount}") for amount in (180, 170, 160, 19.99)]
    *denied, done = heard(run(Toolset(rig.agent(url)), *script))
    assert [part.outcome for part in denied] == ["failed"] * 3
    assert "Refunds cannot exceed what was paid." in denied[0].content
    assert (done.content, rig.paid) == ('Done.\nResult: {"refunded":19.99}', [Decimal("19.99")])


def test_by_default_the_model_is_told_that_a_call_waits(rig, url):
    (waiting,) = heard(run(Toolset(rig.agent(url)), proposal(60)))
    assert "waits for a person's approval" in waiting.content and waiting.outcome == "success"


@pytest.mark.parametrize("worker", [False, True])
def test_a_run_pauses_for_the_gates_approvers_and_pays_once(rig, url, worker):
    rig.change_policy("repeat_window: 0s")  # so that only the id can prevent a second payment
    toolset = Toolset(rig.agent(url), pause=True)
    paused = run(toolset, proposal(60))
    request = paused.output.metadata["call_0"]["request"]
    paused = resume(toolset, paused)  # the framework's own yes is no vote
    assert paused.output.metadata["call_0"]["request"] == request and rig.paid == []
    rig.vote(request)
    if worker:
        Worker(rig.gate, lambda _: USER).run_once()
    for _ in range(2):
        (done,) = heard(resume(Toolset(rig.agent(url), pause=True), paused))
        assert done.content.startswith("Done.")
    assert rig.paid == [60]


def test_a_resumed_run_hears_of_a_decline(rig, url):
    toolset = Toolset(rig.agent(url), pause=True)
    paused = run(toolset, proposal(60))
    rig.vote(decision="decline")
    (declined,) = heard(resume(toolset, paused))
    assert "declined" in declined.content and rig.paid == []


def test_the_frameworks_own_approval_resumed_twice_pays_once(rig, url):
    rig.change_policy("repeat_window: 0s")
    toolset = Toolset(rig.agent(url)).approval_required()
    paused = run(toolset, proposal(5))
    resume(toolset, paused)
    assert "did not repeat it" in heard(resume(toolset, paused))[0].content
    assert rig.paid == [5]


def test_a_call_id_that_the_provider_reuses_is_no_replay(rig, url):
    rig.change_policy("repeat_window: 0s")
    toolset = Toolset(rig.agent(url))
    first = run(toolset, proposal(3), proposal(1), proposal(3))
    run(toolset, proposal(3), message_history=first.all_messages())
    run(toolset, proposal(3))
    assert rig.paid == [3, 1, 3, 3, 3]


def test_each_run_acts_for_its_own_user(rig, url):
    agent = rig.agent(url)
    toolset = Toolset(agent, agent_for=lambda run: agent.acting_for(*run.deps))
    run(toolset, proposal(60), deps=("u-2", "other-token"))
    assert [card["user"]["id"] for card in rig.gate.requests()] == ["u-2"]


def test_a_name_that_providers_refuse_is_mapped_and_mapped_back(rig, url, odd_names):
    calls = [ToolCallPart(f"shop_{tool_name(name)}", {"id": 1}) for name in odd_names]
    run(Toolset(rig.agent(url)).prefixed("shop"), *calls)
    assert rig.paid == odd_names


def test_each_run_carries_its_own_writ_and_sees_only_what_that_grants(rig, url):
    agent, shown = rig.agent(url), {}
    toolset = Toolset(agent, agent_for=lambda context: agent.under(context.deps))
    for order, answer in [("ord_2", "does not allow this value"), ("ord_1001", "Done.")]:
        result = run(toolset, proposal(5), shown=shown, deps=rig.writ(order=order))
        assert answer in heard(result)[0].content
    assert (list(shown), rig.paid) == (["propose_refund"], [5])


def test_strict_mode_requires_every_argument_and_drops_the_nulls(rig, url, optional_args):
    shown = {}
    run(Toolset(rig.agent(url), strict=True), ToolCallPart("set", optional_args), shown=shown)
    assert shown["set"].strict
    assert set(shown["set"].parameters_json_schema["required"]) == set(optional_args)
    assert rig.paid == [{"id": 1, "level": 3}]
