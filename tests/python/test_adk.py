import asyncio
from decimal import Decimal

import pytest
from google.adk.agents import LlmAgent
from google.adk.apps import App, ResumabilityConfig
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai import types

from python.rig import refund_args
from writgate.adk import Toolset
from writgate.tools import tool_name


class Scripted(BaseLlm):
    """Proposes each amount in turn, and keeps what the tools answered."""

    model: str = "scripted"
    amounts: list
    heard: list
    call: str | None = None
    offered: tuple = ()

    async def generate_content_async(self, llm_request, stream=False):
        shown = {d.name: d for d in llm_request.config.tools[0].function_declarations}
        self.offered = tuple(shown)
        schema = shown["propose_refund"].parameters_json_schema
        assert set(schema["properties"]) == set(refund_args())
        parts = llm_request.contents[-1].parts
        self.heard += [part.function_response.response for part in parts if part.function_response]
        part = types.Part(text="Refunded.")
        if self.amounts:
            args = refund_args(self.amounts.pop(0))
            part = types.Part.from_function_call(name="propose_refund", args=args)
            part.function_call.id = self.call
        yield LlmResponse(content=types.Content(role="model", parts=[part]))


class Chat:
    def __init__(self, toolset, *amounts, user="u-1842", **options):
        self.model = Scripted(amounts=list(amounts), heard=[])
        agent = LlmAgent(name="support", model=self.model, tools=[toolset], **options)
        resumable = ResumabilityConfig(is_resumable=True)
        app = App(name="shop", root_agent=agent, resumability_config=resumable)
        self.runner, self.user = InMemoryRunner(app=app), user
        opening = self.runner.session_service.create_session(app_name="shop", user_id=user)
        self.session = asyncio.run(opening).id

    def restart(self, events):
        """Goes on in a new session store, which holds what a killed process would have saved."""
        self.runner = InMemoryRunner(app=self.runner.app)
        store, names = self.runner.session_service, {"app_name": "shop", "user_id": self.user}
        session = asyncio.run(store.create_session(**names, session_id=self.session))
        for event in events:
            asyncio.run(store.append_event(session, event))

    def saved(self):
        names = {"app_name": "shop", "user_id": self.user, "session_id": self.session}
        return asyncio.run(self.runner.session_service.get_session(**names)).events

    def run(self, **how):
        how = how or {"new_message": types.UserContent("Refund my order.")}

        async def main():
            events = self.runner.run_async(user_id=self.user, session_id=self.session, **how)
            return [event async for event in events]

        asyncio.run(main())
        return self.model.heard


def test_the_model_reads_a_denial_and_corrects_itself(rig, url):
    denied, done = Chat(Toolset(rig.agent(url)), 180, 19.99).run()
    assert "Refunds cannot exceed what was paid." in denied["error"]
    assert (done["output"], rig.paid) == ('Done.\nResult: {"refunded":19.99}', [Decimal("19.99")])


def test_an_invocation_that_is_resumed_after_a_crash_pays_once(rig, url):
    rig.change_policy("repeat_window: 0s")  # so that only the id can prevent a second payment
    crashes = [SystemError()]

    def crash_once(**_):
        if crashes:
            raise crashes.pop()

    chat = Chat(Toolset(rig.agent(url)), 5, 5, after_tool_callback=crash_once)
    with pytest.raises(SystemError):
        chat.run()
    question, call = chat.saved()[:2]
    assert rig.paid == [5] and call.get_function_calls()
    chat.restart([question, call])
    again, new = chat.run(invocation_id=call.invocation_id)
    assert "did not repeat it" in again["output"]
    assert new["output"] == 'Done.\nResult: {"refunded":10}'


def test_each_invocation_acts_for_its_own_user(rig, url):
    agent = rig.agent(url, user=None, token=None)
    toolset = Toolset(agent, agent_for=lambda run: agent.acting_for(run.user_id, "other-token"))
    (waiting,) = Chat(toolset, 60, user="u-2").run()
    assert "waits for a person's approval" in waiting["output"]
    assert [card["user"]["id"] for card in rig.gate.requests()] == ["u-2"]


def test_a_call_id_that_the_provider_reuses_is_no_replay(rig, url):
    rig.change_policy("repeat_window: 0s")
    chat = Chat(Toolset(rig.agent(url)), 3, 1, 3)
    chat.model.call = "call_0"
    chat.run()
    chat.model.amounts.append(3)
    chat.run()
    assert rig.paid == [3, 1, 3, 3]


def test_a_name_that_providers_refuse_is_mapped_and_mapped_back(rig, url, odd_names):
    script = [tool_name(name) for name in odd_names]

    class CallsEach(Scripted):
        async def generate_content_async(self, llm_request, stream=False):
            part = types.Part(text="Done.")
            if script:
                part = types.Part.from_function_call(name=script.pop(0), args={"id": 1})
            yield LlmResponse(content=types.Content(role="model", parts=[part]))

    chat = Chat(Toolset(rig.agent(url), tool_filter=odd_names))
    chat.runner.agent.model = CallsEach(amounts=[], heard=[])
    chat.run()
    assert rig.paid == odd_names


def test_each_run_carries_its_own_writ_and_sees_only_what_that_grants(rig, url):
    agent = rig.agent(url)
    chat = Chat(Toolset(agent, agent_for=lambda context: agent.under(context.state["writ"])))
    for order in ("ord_2", "ord_1001"):
        chat.model.amounts.append(5)
        writ = str(rig.writ(order=order))
        heard = chat.run(new_message=types.UserContent("Refund."), state_delta={"writ": writ})
        assert chat.model.offered == ("propose_refund",)
    assert "does not allow this value" in heard[0]["error"] and "Done." in heard[1]["output"]
    assert rig.paid == [5]
