"""What a model is shown and told, and what an agent makes of each answer."""

import ast
import asyncio
import graphlib
import json
import re
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import pytest
from fastapi import FastAPI, Response
from hypothesis import given, settings
from hypothesis import strategies as st

import writgate
from python.rig import listening, refund_args
from writgate import User, tools
from writgate._steps import _user_json, decode_outcome

NAMES = st.from_regex(r"[a1][a_.:-]{0,3}|[A-Za-z0-9][A-Za-z0-9_.:-]{55,63}", fullmatch=True)


@settings(derandomize=True, database=None, deadline=None, max_examples=30)
@given(st.sets(NAMES, max_size=20))
def test_tool_names_suit_every_provider_and_stay_apart(capabilities):
    names = {tools.tool_name(each) for each in capabilities}
    assert len(names) == len(capabilities)
    assert all(re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name) for name in names)
    assert all(tools.tool_name(name) == name for name in names)


def test_a_capability_named_as_anothers_tool_is_an_error(rig):
    rig.offer("a.b", tools.tool_name("a.b"))
    with pytest.raises(writgate.InvalidError, match="one tool name"):
        tools.by_name(rig.gate.policy_catalog("support-agent"))


class Canned:
    """A host that has the rig's catalog, and gives one reply."""

    def __init__(self, rig, **reply):
        self.gate, self.reply, self.sent = rig.gate, reply, 0

    def catalog(self, agent, token):
        return self.gate.policy_catalog(agent).to_json()

    def submit(self, capability, envelope, token):
        self.sent += 1
        return json.dumps(self.reply).encode()

    def close(self):
        pass


def ask(rig, host, **options):
    return tools.run(rig.agent(host, **options), "propose_refund", refund_args(), None, 0)


@pytest.mark.parametrize(
    ("state", "words", "is_error"),
    [
        ("waiting", "will run once", False),
        ("approved", "will run", False),
        ("queued", "will run", False),
        ("running", "is running", False),
        ("in_doubt", "may or may not have run", True),
        ("done", "has already run", True),
    ],
)
def test_a_duplicate_says_what_became_of_the_first(rig, state, words, is_error):
    earlier = {"request": "r-1", "state": state}
    host = Canned(rig, outcome="denied", reasons=[{"code": "duplicate"}], earlier=earlier)
    answer = ask(rig, host)
    assert words in answer.text and "r-1" in answer.text and "Denied" not in answer.text
    assert answer.is_error is is_error


def test_an_agent_stops_when_a_doubt_holds_it_up(rig):
    reason = {"code": "held_by_doubt", "message": "r-1 is in doubt."}
    answer = ask(rig, host := Canned(rig, outcome="busy", reasons=[reason]))
    assert host.sent == 1 and "Do not try again" in answer.text and "r-1" in answer.text

    ask(rig, host := Canned(rig, outcome="busy", retry_after=1), patience=0.2)
    assert host.sent > 1


def test_a_hold_is_not_told_as_a_plain_denial(rig):
    held = ask(rig, Canned(rig, outcome="denied", held={"by": "daily"}, retry_after=90))
    assert "held back by daily" in held.text and not (held.is_error or held.settled)
    assert "90 s" in ask(rig, Canned(rig, outcome="denied", retry_after=90)).text


@pytest.mark.parametrize("until", [{}, {"until": "2027-02-07T00:00:00Z"}])
def test_a_host_passes_on_what_the_gate_says_of_other_requests(until):
    earlier = {"request": "r-1", "state": "approved"}
    said = {"outcome": "denied", "reasons": [], "earlier": earlier, "held": {"by": "x", **until}}
    assert json.loads(decode_outcome(json.dumps(said)).to_json()) == said


def test_a_users_tenant_is_sent_only_if_it_is_a_name():
    def sent(**more):
        as_object, as_mapping = SimpleNamespace(id=7, roles=[], **more), {"id": 7, "roles": []}
        assert User.of(as_object) == User.of(as_mapping | more)
        return json.loads(_user_json(User.of(as_object)))

    assert sent(tenant=12) == {"id": "7", "roles": [], "tenant": "12"}
    assert sent() == sent(tenant=None) == sent(tenant=object()) == {"id": "7", "roles": []}


def test_an_http_500_is_reported_plainly_with_the_port(rig):
    app = FastAPI()
    app.get("/agent")(lambda: Response(rig.gate.policy_catalog("support-agent").to_json()))
    app.post("/agent")(lambda: 1 / 0)
    url = rig.serve(app) + "/agent"
    text = ask(rig, url, patience=0).text
    assert f"{url.removeprefix('http://')} answered HTTP 500 Internal Server Error" in text
    assert "not known whether this was done" in text


def test_a_host_that_was_never_reached_ran_nothing(rig):
    with listening() as (_, url):
        pass
    assert ask(rig, url, patience=0).text.startswith("Not done: nothing ran")


def test_a_failure_after_a_lost_reply_is_not_told_as_nothing_ran(rig):
    class Lossy(Canned):
        def submit(self, capability, envelope, token):
            self.sent += 1
            first = self.sent == 1
            raise writgate.TransportError("down", transient=first, nothing_ran=not first)

    assert "not known whether this was done" in ask(rig, Lossy(rig)).text


def test_the_packages_imports_run_one_way():
    root, imports = Path(writgate.__file__).parent, {}
    for file in root.rglob("*.py"):
        module = ".".join(file.relative_to(root.parent).with_suffix("").parts)
        imports[module] = {
            name
            for node in ast.walk(ast.parse(file.read_text()))
            if isinstance(node, ast.ImportFrom)
            for name in (node.module, *(f"{node.module}.{each.name}" for each in node.names))
        }
    assert "writgate.errors" in graphlib.TopologicalSorter(imports).static_order()


@pytest.mark.parametrize("is_async", [False, True])
def test_an_agent_that_has_no_catalog_yet_converts_too(rig, url, optional_args, is_async):
    call = rig.agent(url), "set", optional_args | {"id": "1"}, None, 0
    answer = asyncio.run(tools.arun(*call)) if is_async else tools.run(*call)
    assert (answer.is_error, rig.paid) == (False, [{"id": 1, "level": 3}])


def test_a_models_floats_are_treated_as_any_callers_are(rig, url):
    rig.offer()
    rig.gate.guard("set")(lambda id: rig.paid.append(id))
    agent = rig.agent(url)
    agent.catalog()
    rounded = tools.run(agent, "set", {"id": float(2**53 + 1)}, None, 0)
    assert rounded.text.startswith("Not sent") and "args.id is a float" in rounded.text

    tools.run(agent, "propose_refund", refund_args(0.1 + 0.7), None, 0)
    assert rig.paid == [Decimal("0.8")]
