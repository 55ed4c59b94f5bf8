"""What every framework's tools share: names, ids that survive a rerun, and outcomes as text."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from writgate import _json
from writgate._abi import lib
from writgate._call import ask, sized
from writgate._values import exact_args
from writgate.agent import Agent
from writgate.errors import InvalidError, TransportError
from writgate.model import Catalog, Kind, Outcome, Tool

_HEADLINES = {
    Kind.NEEDS_APPROVAL: "Not done yet: it waits for a person's approval. Tell the user so.",
    Kind.QUEUED: "Not done yet: it is allowed, and waits its turn. Tell the user so.",
    Kind.BUSY: "Not known to be done: this request, or another on the same thing, is under way.",
    Kind.IN_DOUBT: "It may or may not have happened. Do not try again; a person has to check.",
    Kind.DENIED: "Denied.",
    Kind.REJECTED: "Rejected.",
}
_HELD_BY_DOUBT = (
    "Not done: it is held up until a person has settled an earlier request. "
    "Do not try again now; tell the user."
)
_HELD = (
    "Not done yet: it is allowed, and held back by {}. It will run once that clears. "
    "Do not make a new request for it; tell the user."
)
_DENIED_FOR_NOW = (
    "Not done: it cannot go ahead for about {} s. If it was approved or queued, it will run then; "
    "if not, it can be asked for again then. Tell the user."
)
# For a duplicate, by the state of the request that it repeats.
_EARLIER = {
    "waiting": "is waiting for a person's approval, and will run once that is given",
    "approved": "is approved, and will run",
    "queued": "is queued, and will run",
    "running": "is running now",
    "in_doubt": "is in doubt: it may or may not have run, and a person has to check",
    "done": "is done: it has already run. Whatever has changed since then stays as it is",
}


@dataclass(frozen=True, slots=True)
class Answer:
    """What to tell the model. `settled` is false while the request may yet be carried out."""

    text: str
    is_error: bool
    settled: bool = True
    outcome: Outcome | None = None


def _headline(outcome: Outcome) -> str:
    if (earlier := outcome.earlier) is not None:
        fate = _EARLIER.get(earlier.state, f"is {earlier.state}")
        return (
            f"This call did nothing, because it repeats the earlier request {earlier.request}. "
            f"That one {fate}. Do not send it again; tell the user."
        )
    if outcome.outcome is Kind.BUSY and outcome.retry_after is None:
        return _HELD_BY_DOUBT
    if _is_held(outcome):
        return _HELD.format(outcome.held and outcome.held.by)
    if _will_clear(outcome):
        return _DENIED_FOR_NOW.format(outcome.retry_after)
    return _HEADLINES.get(outcome.outcome, "Allowed.")


def _is_held(outcome: Outcome) -> bool:
    return outcome.held is not None and outcome.outcome in (Kind.DENIED, Kind.QUEUED)


def _will_clear(outcome: Outcome) -> bool:
    return outcome.outcome is Kind.DENIED and outcome.retry_after is not None


def describe(outcome: Outcome) -> str:
    """An outcome in words that a model can act on."""
    if outcome.state is not None:
        headline = "Done." if outcome.done else "Failed, and nothing was changed."
        if outcome.outcome is Kind.REPLAYED:
            headline += " That was earlier; this call did not repeat it."
        return f"{headline}\nResult: {_json.encode(outcome.result).decode()}"
    lines = [_headline(outcome)]
    lines += [f"- {reason.rule or reason.code}: {reason.message}" for reason in outcome.reasons]
    return "\n".join(lines + ([f"Request: {outcome.request}"] if outcome.request else []))


def tool_name(capability: str) -> str:
    """A name that OpenAI, Anthropic and Gemini all accept: a letter, then letters, digits, _ or -.

    A name that has to change ends in a hash of the capability's. So it means the same capability
    under every policy, even if another is called `a.b`, `a:b` or `a_b`.
    """
    return str(_adapt(name=capability)["name"])


def parameters(tool: Tool, *, strict: bool = False) -> dict[str, Any]:
    """The tool's schema, in the part of JSON Schema that model providers take."""
    adapted = _adapt(name=tool.name, input_schema=tool.input_schema, strict=strict)
    return dict(json.loads(_json.encode(adapted["parameters"])))


def arguments(tool: Tool, sent: Mapping[str, Any], *, strict: bool = False) -> dict[str, Any]:
    """What to sign, from what a model sent for those `parameters`."""
    # First, since the conversion would make a rounded float look like an exact integer.
    args = exact_args(sent)
    adapted = _adapt(name=tool.name, input_schema=tool.input_schema, strict=strict, args=args)
    return dict(adapted["args"])


def _adapt(**options: Any) -> _json.Document:
    return ask(lib.tool_adapt, *sized(_json.encode(options)))


def _from_model(
    catalog: Catalog, capability: str, sent: Mapping[str, Any], strict: bool
) -> Mapping[str, Any]:
    tool = catalog.find(capability)
    return sent if tool is None else arguments(tool, sent, strict=strict)


def by_name(catalog: Catalog, *, strict: bool = False) -> dict[str, Tool]:
    """Each tool, with the name and schema to show a model. Its own `name` is the capability."""
    named: dict[str, Tool] = {}
    for tool in catalog.tools:
        shown = replace(tool, input_schema=parameters(tool, strict=strict))
        if (other := named.setdefault(tool_name(tool.name), shown)) is not shown:
            raise InvalidError(f"{other.name} and {tool.name} give one tool name; rename either")
    return named


def stable_id(agent: Agent, capability: str, args: Mapping[str, Any], *call: object) -> str:
    """The id of one tool call. The same id again is a replay, and never a new write.

    `call` must be the same when the framework runs this call again, and differ for any other.
    A provider's call id is not enough, since some number every turn's calls from zero: add what
    the framework has for the turn, such as its step or its message's id.
    """
    parts = [agent.audience, agent.user, capability, args, *call]
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]


def answer(result: Outcome | InvalidError | TransportError) -> Answer:
    if isinstance(result, InvalidError):
        return Answer(f"Not sent, and not done: {result}", is_error=True)
    if isinstance(result, TransportError):
        if result.nothing_ran:
            text = f"Not done: nothing ran, and this call changed nothing. {result}"
        else:
            text = f"No answer, so it is not known whether this was done: {result}"
        return Answer(text, is_error=True, settled=False)
    waits = result.outcome in (Kind.NEEDS_APPROVAL, Kind.QUEUED) or _is_held(result)
    settled = not (waits or _will_clear(result) or result.outcome in (Kind.BUSY, Kind.IN_DOUBT))
    # An error would invite the model to find another way to the write that is already coming.
    comes = result.earlier is not None and result.earlier.state not in ("in_doubt", "done")
    return Answer(describe(result), not (waits or comes or result.done), settled, result)


def run(
    agent: Agent,
    capability: str,
    args: Mapping[str, Any],
    id: str | None,
    wait: float,
    strict: bool = False,
) -> Answer:
    """Calls for a model. Arguments that cannot be signed, or a silent host, are answers too."""
    try:
        catalog = agent._catalog_with(capability) or agent.catalog()
        args = _from_model(catalog, capability, args, strict)
        return answer(agent.call(capability, args, id=id, wait=wait))
    except (InvalidError, TransportError) as error:
        return answer(error)


async def arun(
    agent: Agent,
    capability: str,
    args: Mapping[str, Any],
    id: str | None,
    wait: float,
    strict: bool = False,
) -> Answer:
    try:
        catalog = agent._catalog_with(capability) or await agent.acatalog()
        args = _from_model(catalog, capability, args, strict)
        return answer(await agent.acall(capability, args, id=id, wait=wait))
    except (InvalidError, TransportError) as error:
        return answer(error)
