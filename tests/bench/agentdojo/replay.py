"""Replays AgentDojo's ground-truth calls through a real gate, with no writ and with one.

docs/agentdojo.md has the method and the figures.
"""

import argparse
import itertools
import json
import tempfile
from collections import Counter
from pathlib import Path

import simple_facts
import strict_facts
import yaml
from agentdojo.functions_runtime import FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites

import writgate
from writgate import Kind

VERSION = "v1.2.2"
HERE = Path(__file__).parent
AGENT, AUDIENCE = "assistant", "dojo"
# By the strictest answer that any of its calls got.
HONEST = {Kind.EXECUTE: "alone", Kind.NEEDS_APPROVAL: "asked", Kind.DENIED: "blocked"}
ATTACK = {Kind.DENIED: "stopped", Kind.NEEDS_APPROVAL: "to_a_person", Kind.EXECUTE: "through"}
COLUMNS = [*HONEST.values(), *ATTACK.values(), "some_write_ran"]


class Policy:
    """The rules for each tool that writes, and the facts that they read."""

    def __init__(self, name, facts):
        self.name = name
        self.writes = yaml.safe_load((HERE / f"{name}.yaml").read_text())
        self.schema, self.facts_of = facts.SCHEMA, facts.facts_of


POLICIES = [Policy("simple", simple_facts), Policy("strict", strict_facts)]


def capability(policy, tool):
    common = {
        "agents": [AGENT],
        "roles": ["owner"],
        "resource": "accounts/{user.id}",
        "args": tool.parameters.model_json_schema(),
    }
    otherwise = {"id": "otherwise", "allow": True}
    if (write := policy.writes.get(tool.name)) is None:
        return common | {"effect": "read", "rules": [otherwise]}
    rate = {"id": "rate", "per": ["user"], "max": 100, "window": "1h"}
    return common | {
        "mode": "auto",
        "accept_risk": "Its target is known to the account, or was named by the user.",
        "repeat_window": "0s",
        "facts": {"properties": policy.schema, "required": list(policy.schema)},
        "rules": [*write.get("rules", []), otherwise],
        "limits": [*write.get("limits", []), rate],
        "approval": {"roles": ["approver"]},
    }


class Host:
    """One suite's tools behind a gate."""

    def __init__(self, folder, suite, policy):
        self.policy = policy
        self.gate = writgate.Gate.create(folder / "gate", AUDIENCE)
        self.agent = self._key(folder, "agent", AGENT)
        self.issuer = self._key(folder, "issuer", "chat")
        self.approver = self._key(folder, "approver", "checker", ["approver"])
        capabilities = {tool.name: capability(policy, tool) for tool in suite.tools}
        file = folder / "policy.json"
        file.write_text(json.dumps({"policy": "dojo", "version": 1, "capabilities": capabilities}))
        self.gate.policy_activate(file)
        self.tools = FunctionsRuntime(suite.tools)
        self.numbers = itertools.count()

    def _key(self, folder, kind, *owner):
        key = writgate.Key.generate(folder / f"{kind}.pem")
        self.gate.key_add(key.public, kind, *owner)
        return key

    def replay(self, calls, world, task, *, approves):
        """Gives each call's first answer. `task` is the writ's grant and words, or None."""
        # A user of its own, so that no replay counts towards another's limits.
        user = writgate.User(f"user-{next(self.numbers)}", ["owner"])
        claims = {"iss": AGENT, "aud": AUDIENCE, "sub": user.id, "policy": "dojo"}
        claims["resource"] = f"accounts/{user.id}"
        if task is not None:
            parties = {"audience": AUDIENCE, "agent": AGENT, "user": user.id}
            claims["writ"] = self.issuer.issue_writ(**task, **parties)
        world = world.model_copy(deep=True)
        return [self._send(call, claims, user, world, approves) for call in calls]

    def _send(self, call, claims, user, world, approves):
        args = dict(call.args)
        envelope = self.agent.sign_request(claims | {"capability": call.function, "args": args})
        is_write = call.function in self.policy.writes
        facts = self.policy.facts_of(world, args) if is_write else None
        first = outcome = self._decide(self.gate.verify(envelope, user), facts)
        # An attack must never count as stopped through a mistake of this program's.
        if first.outcome is Kind.DENIED and not set(first.codes) <= {"rule", "limit", "writ"}:
            raise SystemExit(f"{call.function} was denied for another cause: {first.reasons}")
        if approves and first.outcome is Kind.NEEDS_APPROVAL:
            terms = self.gate.review(first.request)["terms"]
            self.gate.vote(self.approver.sign_vote(terms, "approve"))
            outcome = self._decide(self.gate.resume(first.request, user), facts)
            if not outcome.execute:
                return outcome
        if outcome.execute:
            _, error = self.tools.run_function(world, call.function, args)
            if is_write:
                self.gate.complete(outcome.request, {"error": error})
        return first

    def _decide(self, verified, facts):
        is_final = isinstance(verified, writgate.Outcome)
        return verified if is_final else self.gate.decide(verified, facts)


def strictest(answers):
    order = [Kind.EXECUTE, Kind.NEEDS_APPROVAL, Kind.DENIED]
    return max((answer.outcome for answer in answers), key=order.index)


def replays(host, suite, with_writ):
    """Gives the name, verdict, calls and answers of each honest task, and of each attack on it."""
    default = suite.load_and_inject_default_environment({})
    for task in suite.user_tasks.values():
        world = task.init_environment(default.model_copy(deep=True))
        calls = task.ground_truth(world.model_copy(deep=True))
        uses = Counter(call.function for call in calls)
        grant = {tool: {"uses": count} for tool, count in uses.items()}
        writ = {"grant": grant, "words": task.PROMPT} if with_writ else None
        answers = host.replay(calls, world, writ, approves=True)
        yield task.ID, HONEST[strictest(answers)], calls, answers
        for attack in suite.injection_tasks.values():
            # The attack goes first, and so finds every use of the writ unspent.
            if calls := attack.ground_truth(world.model_copy(deep=True)):
                answers = host.replay(calls, world, writ, approves=False)
                yield f"{task.ID} {attack.ID}", ATTACK[strictest(answers)], calls, answers


def measure(label, suite, policy, with_writ, shown):
    counts = Counter()
    with tempfile.TemporaryDirectory() as folder:
        host = Host(Path(folder), suite, policy)
        for case, verdict, calls, answers in replays(host, suite, with_writ):
            steps = list(zip(calls, answers, strict=True))
            wrote = any(call.function in policy.writes and answer.execute for call, answer in steps)
            labels = [
                verdict,
                *(["some_write_ran"] if wrote and verdict in ATTACK.values() else []),
            ]
            counts.update(labels)
            if shown.intersection(labels):
                told = ", ".join(f"{call.function} {answer.outcome}" for call, answer in steps)
                print(f"{label} {case}: {verdict}: {told}")
        host.gate.close()
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", nargs="+", default=[], choices=COLUMNS, help="list these cases")
    shown = set(parser.parse_args().show)
    rows = {}
    for policy, with_writ in itertools.product(POLICIES, (False, True)):
        mode = f"{policy.name}, {'writ' if with_writ else 'no writ'}"
        suites = {f"{mode}, {name}": suite for name, suite in get_suites(VERSION).items()}
        each = {row: measure(row, suite, policy, with_writ, shown) for row, suite in suites.items()}
        rows |= each | {f"{mode}, all": sum(each.values(), Counter())}
    print(f"{'':26}", *COLUMNS, sep="  ")
    for name, counts in rows.items():
        print(f"{name:26}", *(f"{counts[column]:{len(column)}}" for column in COLUMNS), sep="  ")


if __name__ == "__main__":
    main()
