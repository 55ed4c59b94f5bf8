import asyncio
import json
from decimal import Decimal

import pytest
from agents import Agent, RunConfig, Runner, RunState, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call

from python.rig import USER, refund_args
from writgate import Worker
from writgate.openai_agents import tools
from writgate.tools import tool_name

set_tracing_disabled(True)
DONE = [assistant_message("Done.")]


def proposal(amount, call="call_0"):
    return [function_call("propose_refund", refund_args(amount), call_id=call)]


def support(made, *script):
    return Agent(name="support", model=ScriptedModel(script), tools=made)


def run(agent, start="Refund my order.", **options):
    config = RunConfig(tracing_disabled=True)
    return asyncio.run(Runner.run(agent, start, run_config=config, **options))


def heard(result):
    return [item.output for item in result.new_items if item.type == "tool_call_output_item"]


def approved(agent, saved):
    state = asyncio.run(RunState.from_string(agent, saved))
    for call in state.get_interruptions():
        state.approve(call)
    return state


def test_the_model_reads_a_denial_and_corrects_itself(rig, url):
    agent = support(tools(rig.agent(url)), proposal(180), proposal(19.99, "call_1"), DONE)
    denied, done = heard(run(agent))
    shown = {tool.name: tool.params_json_schema for tool in agent.model.first_call.tools}
    assert set(shown["propose_refund"]["properties"]) == set(refund_args())
    assert "Refunds cannot exceed what was paid." in denied
    assert (done, rig.paid) == ('Done.\nResult: {"refunded":19.99}', [Decimal("19.99")])


@pytest.mark.parametrize("text", ['{"amount": ', "[1]", '{"amount": NaN}'])
def test_arguments_that_are_no_object_are_not_sent(rig, url, text):
    call = [function_call("propose_refund", text, call_id="call_0")]
    (answer,) = heard(run(support(tools(rig.agent(url)), call, DONE)))
    assert answer.startswith("Not sent, and not done")


def test_a_call_that_needs_the_gates_approval_runs_once_it_is_given(rig, url):
    (waiting,) = heard(run(support(tools(rig.agent(url)), proposal(60), DONE)))
    assert "waits for a person's approval" in waiting and rig.paid == []
    rig.vote()
    Worker(rig.gate, lambda _: USER).run_once()
    assert rig.paid == [60]


@pytest.mark.parametrize("context", [None, {"desk": "Paris"}])
def test_a_saved_run_that_is_resumed_twice_pays_once(rig, url, context):
    rig.change_policy("repeat_window: 0s")  # so that only the id can prevent a second payment

    def process(*script):
        return support(tools(rig.agent(url), needs_approval=True), *script)

    saved = run(process(proposal(5)), context=context).to_state().to_string()
    assert rig.paid == []
    first, again = (heard(run(a, approved(a, saved)))[0] for a in (process(DONE), process(DONE)))
    assert "did not repeat it" in again and "did not repeat it" not in first
    assert rig.paid == [5]


def test_a_saved_run_goes_on_after_the_gates_approval(rig, url):
    agent = support(tools(rig.agent(url), needs_approval=True), proposal(60), DONE, DONE)
    saved = run(agent).to_state().to_string()
    assert "waits for a person's approval" in heard(run(agent, approved(agent, saved)))[0]
    rig.vote()
    assert heard(run(agent, approved(agent, saved))) == ['Done.\nResult: {"refunded":60}']


@pytest.mark.parametrize("needs_approval", [False, True])
def test_a_call_id_that_the_provider_reuses_is_no_replay(rig, url, needs_approval):
    rig.change_policy("repeat_window: 0s")
    made = tools(rig.agent(url), needs_approval=needs_approval)
    for amount in (3, 1, 3):
        result = run(agent := support(made, proposal(amount), DONE))
        if needs_approval:
            run(agent, approved(agent, result.to_state().to_string()))
    assert rig.paid == [3, 1, 3]


def test_each_run_acts_for_its_own_user(rig, url):
    agent = rig.agent(url)
    made = tools(agent, agent_for=lambda run: agent.acting_for(*run.context))
    run(support(made, proposal(60), DONE), context=("u-2", "other-token"))
    assert [card["user"]["id"] for card in rig.gate.requests()] == ["u-2"]


def test_a_name_that_providers_refuse_is_mapped_and_mapped_back(rig, url, odd_names):
    calls = [[function_call(tool_name(n), json.dumps({"id": 1}), call_id=n)] for n in odd_names]
    run(support(tools(rig.agent(url)), *calls, DONE))
    assert rig.paid == odd_names


def test_each_run_carries_its_own_writ_and_sees_only_what_that_grants(rig, url):
    agent = rig.agent(url)
    made = tools(agent, agent_for=lambda run: agent.under(run.context))
    for order, answer in [("ord_2", "does not allow this value"), ("ord_1001", "Done.")]:
        assistant = support(made, proposal(5), DONE)
        assert answer in heard(run(assistant, context=rig.writ(order=order)))[0]
        assert [tool.name for tool in assistant.model.first_call.tools] == ["propose_refund"]
    assert rig.paid == [5]


def test_strict_mode_requires_every_argument_and_drops_the_nulls(rig, url, optional_args):
    call = [function_call("set", optional_args, call_id="call_0")]
    run(assistant := support(tools(rig.agent(url), strict=True), call, DONE))
    (shown,) = (tool for tool in assistant.model.first_call.tools if tool.name == "set")
    assert shown.strict_json_schema
    assert set(shown.params_json_schema["required"]) == set(optional_args)
    assert "null" in str(shown.params_json_schema["properties"]["note"])
    assert rig.paid == [{"id": 1, "level": 3}]
