"""What every framework's tools share: ids that survive a rerun, and outcomes as text."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from writgate import _json
from writgate.agent import Agent
from writgate.errors import InvalidError, TransportError
from writgate.model import Kind, Outcome, State

_HEADLINES = {
    Kind.NEEDS_APPROVAL: "Not done yet: it waits for a person's approval. Tell the user so.",
    Kind.QUEUED: "Not done yet: it is allowed, and waits its turn. Tell the user so.",
    Kind.BUSY: "Not known to be done: this request, or another on the same thing, is under way.",
    Kind.IN_DOUBT: "It may or may not have happened. Do not try again; a person has to check.",
    Kind.DENIED: "Denied.",
    Kind.REJECTED: "Rejected.",
}


@dataclass(frozen=True, slots=True)
class Answer:
    """What to tell the model. `settled` is false while the request may yet be carried out."""

    text: str
    is_error: bool
    settled: bool = True


def describe(outcome: Outcome) -> str:
    """An outcome in words that a model can act on."""
    if outcome.state is not None:
        headline = "Done." if outcome.done else "Failed, and nothing was changed."
        if outcome.outcome is Kind.REPLAYED:
            headline += " That was earlier; this call did not repeat it."
        return f"{headline}\nResult: {_json.encode(outcome.result).decode()}"
    lines = [_HEADLINES.get(outcome.outcome, "Allowed.")]
    lines += [f"- {reason.rule or reason.code}: {reason.message}" for reason in outcome.reasons]
    return "\n".join(lines + ([f"Request: {outcome.request}"] if outcome.request else []))


def stable_id(agent: Agent, capability: str, args: Mapping[str, Any], *call: object) -> str:
    """The id of one tool call. `call` is how the framework knows it, such as a session and an id.

    Some providers number every turn's calls from zero, so the request itself is part of the id.
    """
    parts = [agent.audience, agent.user, capability, args, *call]
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]


def answer(result: Outcome | InvalidError | TransportError) -> Answer:
    if isinstance(result, InvalidError):
        return Answer(f"Not sent, and not done: {result}", is_error=True)
    if isinstance(result, TransportError):
        text = f"No answer, so it is not known whether this was done: {result}"
        return Answer(text, is_error=True, settled=False)
    waits = result.outcome in (Kind.NEEDS_APPROVAL, Kind.QUEUED)
    settled = not waits and result.outcome not in (Kind.BUSY, Kind.IN_DOUBT)
    return Answer(describe(result), not waits and result.state is not State.DONE, settled)


def run(
    agent: Agent, capability: str, args: Mapping[str, Any], id: str | None, wait: float
) -> Answer:
    """Calls for a model. Arguments that cannot be signed, or a silent host, are answers too."""
    try:
        return answer(agent.call(capability, args, id=id, wait=wait))
    except (InvalidError, TransportError) as error:
        return answer(error)


async def arun(
    agent: Agent, capability: str, args: Mapping[str, Any], id: str | None, wait: float
) -> Answer:
    try:
        return answer(await agent.acall(capability, args, id=id, wait=wait))
    except (InvalidError, TransportError) as error:
        return answer(error)
