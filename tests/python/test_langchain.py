import asyncio
from decimal import Decimal

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_config
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from python.rig import refund_args
from writgate.langchain import granted, tools
from writgate.tools import tool_name


class Scripted(GenericFakeChatModel):
    offered: tuple = ()

    def bind_tools(self, tools, **_):
        self.offered = tuple(t.name for t in tools)
        shown = {t.name: convert_to_openai_tool(t)["function"]["parameters"] for t in tools}
        assert set(shown["propose_refund"]["properties"]) == set(refund_args())
        return self


def proposal(*values, call="call_0", **changes):
    args = refund_args(*values, **changes)
    return AIMessage("", tool_calls=[{"name": "propose_refund", "args": args, "id": call}])


@pytest.mark.parametrize("is_async", [False, True])
def test_the_model_reads_a_denial_and_corrects_itself(rig, url, is_async):
    script = [proposal(180), proposal(order="\n", call="1"), proposal(19.99, call="2"), "Refunded."]
    graph = create_agent(Scripted(messages=iter(script)), tools(rig.agent(url)))
    question = {"messages": "Refund my order."}
    state = asyncio.run(graph.ainvoke(question)) if is_async else graph.invoke(question)
    denied, unfit, done = (m for m in state["messages"] if isinstance(m, ToolMessage))
    assert denied.status == "error" and "Refunds cannot exceed what was paid." in denied.content
    assert unfit.status == "error" and "args.order_id must match" in unfit.content
    assert (done.status, rig.paid) == ("success", [Decimal("19.99")])


def test_a_node_that_is_run_again_after_a_crash_pays_once(rig, url):
    rig.change_policy("repeat_window: 0s")  # so that only the id can prevent a second payment
    node, crashes = ToolNode(tools(rig.agent(url))), [SystemError()]

    def act(state):
        update = node.invoke(state)
        if crashes:
            raise crashes.pop()
        return update

    builder = StateGraph(MessagesState).add_node(act).add_edge(START, "act")
    graph, thread = builder.compile(InMemorySaver()), {"configurable": {"thread_id": "1"}}
    with pytest.raises(SystemError):
        graph.invoke({"messages": [proposal(5)]}, thread)
    assert "did not repeat it" in graph.invoke(None, thread)["messages"][-1].content
    assert rig.paid == [5]

    # The provider's call id comes again, for other arguments and in another thread.
    graph.invoke({"messages": [proposal(6)]}, thread)
    graph.invoke({"messages": [proposal(5)]}, {"configurable": {"thread_id": "2"}})
    assert rig.paid == [5, 6, 5]


def test_each_run_acts_for_its_own_user(rig, url):
    agent = rig.agent(url)
    made = tools(agent, agent_for=lambda config: agent.acting_for(*config["configurable"]["who"]))
    refund = next(tool for tool in made if tool.name == "propose_refund")
    refund.invoke(proposal(60).tool_calls[0], {"configurable": {"who": ("u-2", "other-token")}})
    assert [card["user"]["id"] for card in rig.gate.requests()] == ["u-2"]


@pytest.mark.parametrize("config", [{}, {"configurable": {"thread_id": "1"}}])
def test_a_call_id_that_the_provider_reuses_is_no_replay(rig, url, config):
    rig.change_policy("repeat_window: 0s")
    script = [proposal(3), proposal(1), proposal(3), "Done.", proposal(3), "Done."]
    saver = InMemorySaver() if config else None
    graph = create_agent(Scripted(messages=iter(script)), tools(rig.agent(url)), checkpointer=saver)
    for _ in range(2):
        graph.invoke({"messages": "Refund my order."}, config)
    assert rig.paid == [3, 1, 3, 3]


def test_nor_is_it_in_a_loop_of_ones_own(rig, url):
    rig.change_policy("repeat_window: 0s")
    refund = next(tool for tool in tools(rig.agent(url)) if tool.name == "propose_refund")
    crashes = []

    def loop(_):
        for amount in (3, 1, 3):
            refund.invoke(proposal(amount).tool_calls[0])
        if crashes:
            raise crashes.pop()

    loop(None)
    assert rig.paid == [3, 1, 3]

    crashes.append(SystemError())
    builder = StateGraph(MessagesState).add_node(loop).add_edge(START, "loop")
    graph, thread = builder.compile(InMemorySaver()), {"configurable": {"thread_id": "1"}}
    with pytest.raises(SystemError):
        graph.invoke({"messages": []}, thread)
    graph.invoke(None, thread)
    assert rig.paid == [3, 1, 3] * 2


def test_a_name_that_providers_refuse_is_mapped_and_mapped_back(rig, url, odd_names):
    made = {tool.name: tool for tool in tools(rig.agent(url))}
    for name in odd_names:
        made[tool_name(name)].invoke({"id": 1})
    assert rig.paid == odd_names


def test_each_run_carries_its_own_writ_and_sees_only_what_that_grants(rig, url):
    agent = rig.agent(url)
    made = tools(agent, agent_for=lambda config: agent.under(config["configurable"]["writ"]))

    @wrap_model_call
    def only_granted(request, handler):
        return handler(request.override(tools=granted(request.tools, get_config())))

    model = Scripted(messages=iter([proposal(5), "Done.", proposal(6), "Done."]))
    graph = create_agent(model, made, middleware=[only_granted])
    for order, answer in [("ord_2", "does not allow this value"), ("ord_1001", "Done.")]:
        config = {"configurable": {"writ": str(rig.writ(order=order))}}
        assert answer in graph.invoke({"messages": "Refund."}, config)["messages"][-2].content
        assert model.offered == ("propose_refund",)
    assert rig.paid == [6]


def test_strict_mode_requires_every_argument_and_drops_the_nulls(rig, url, optional_args):
    (tool,) = (tool for tool in tools(rig.agent(url), strict=True) if tool.name == "set")
    shown = convert_to_openai_tool(tool, strict=True)["function"]["parameters"]
    assert set(shown["required"]) == set(optional_args)
    assert "null" in str(shown["properties"]["note"])
    tool.invoke(optional_args)
    assert rig.paid == [{"id": 1, "level": 3}]
