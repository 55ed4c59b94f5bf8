"""Policy files as people save them, files past the limits, and the schema for editors."""

import copy
import json

import jsonschema
import pytest
import yaml

from support.shop import ROOT, writgate

USERS = ROOT / "examples/policies/users.yaml"
SCHEMA = json.loads((ROOT / "docs/policy.schema.json").read_text())
SAVERS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "json": lambda text: json.dumps(yaml.safe_load(text), indent="\t").encode("utf-8-sig"),
}


@pytest.mark.parametrize("form", SAVERS)
def test_a_policy_and_its_cases_decide_the_same_however_they_are_saved(form, tmp_path):
    def results(policy):
        tested = json.loads(writgate("policy", "test", policy, "--json").stdout)
        return writgate("policy", "check", policy, "--json").stdout, {**tested, "file": None}

    ending = "json" if form == "json" else "yaml"
    for source in (USERS, USERS.with_suffix(".test.yaml")):
        (tmp_path / f"{source.stem}.{ending}").write_bytes(SAVERS[form](source.read_text()))
    assert results(tmp_path / f"users.{ending}") == results(USERS)


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(50))
TOO_MUCH = {
    "larger than": "#" * ((8 << 20) + 1),
    "nested more than 64 deep": "a: " + "[" * 500_000,
    "with its aliases written out": LAUGHS,
}


@pytest.mark.parametrize("cause", TOO_MUCH)
def test_a_file_past_a_limit_is_refused(cause, tmp_path):
    file = tmp_path / "big.yaml"
    file.write_text(TOO_MUCH[cause])
    assert cause in writgate("policy", "check", file, status=1).stderr
    assert cause in writgate("policy", "test", USERS, "--cases", file, status=2).stderr


def test_the_published_schema_accepts_every_example():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    policies = [*ROOT.glob("examples/policies/*.yaml"), ROOT / "examples/refund/policy.yaml"]
    for path in policies:
        if not path.name.endswith(".test.yaml"):
            jsonschema.validate(yaml.safe_load(path.read_text()), SCHEMA)


# With every key of the file, and so that leaving out an optional one breaks nothing else.
WHOLE = yaml.safe_load("""
$schema: policy.schema.json
policy: bank
version: 1
description: Payments.
constants: {top: 5}
schemas: {}
tenants: true
capabilities:
  pay:
    description: Pays.
    effect: write
    mode: auto
    reversible: true
    accept_risk: Small sums.
    agents: [bot]
    roles: [clerk]
    unattended: false
    resource: bank
    args: {}
    facts: {}
    public: []
    subject: agent
    same_when: []
    executor: payer
    lease: 1h30m
    repeat_window: 0s
    overwrites: true
    idempotent_for: 24h
    volatile: []
    history: {}
    rules:
      - {id: any, allow: true, message: Fine.}
      - {id: large, approval: false, by: {roles: [finance], count: 2}}
    limits:
      - {id: day, per: [agent], sum: 1, max: 9, window: 24h, over: deny, message: Wait.}
      - {id: month, budget: all, max: 9, window: month, zone: Europe/Paris}
    approval:
      roles: [boss]
      count: 2
      expires: 4h
      max_waiting: 10
      max_waiting_per_user: 5
      max_waiting_per_resource: 5
""")
GONE = object()


def places(value, path=()):
    members = value.items() if isinstance(value, dict) else enumerate(value)
    for key, member in members:
        yield (*path, key), member
        if isinstance(member, dict | list) and key != "constants":
            yield from places(member, (*path, key))


def with_value(path, value):
    whole = parent = copy.deepcopy(WHOLE)
    for key in path[:-1]:
        parent = parent[key]
    if value is GONE:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return whole


def variations():
    yield WHOLE
    for path, value in places(WHOLE):
        wrong = [None, {"unknown": 1}] if not isinstance(value, dict) else [None]
        if isinstance(value, dict) and value and path[-1] != "constants":
            wrong = [{**value, "unknown": 1}]
        elif type(value) is int:
            wrong = [-1, 0, 17]
        elif (
            isinstance(value, str) and path[-1] not in ("subject", "$schema") and "per" not in path
        ):
            wrong = [7, "Two words"]
        for other in (GONE, *wrong):
            yield with_value(path, other)
    pay = ("capabilities", "pay")
    for key, value in [("unattended", True), ("effect", "read"), ("mode", "propose")]:
        yield with_value((*pay, key), value)
    yield with_value((*pay, "rules", 0, "deny"), False)
    yield with_value((*pay, "mode"), "observe")
    for who in ("user", "finance"):
        yield with_value((*pay, "rules", 1, "by"), who)
    for history in ({"of": ["pay"], "same": ["user"], "within": "1h"}, {"of": ["pay"]}):
        yield with_value((*pay, "history"), {"paid": history})
    bare = {"agents": ["bot"], "unattended": True, "resource": "bank", "rules": []}
    limited = {**bare, "mode": "auto", "limits": WHOLE["capabilities"]["pay"]["limits"]}
    for capability in (bare, {**bare, "effect": "read"}, {**bare, "mode": "read_only"}, limited):
        yield with_value(pay, capability)


def test_the_published_schema_agrees_with_the_loader():
    validator = jsonschema.Draft202012Validator(SCHEMA)
    verdicts = []
    for policy in variations():
        done = writgate("policy", "check", "-", stdin=json.dumps(policy), status=None)
        assert done.returncode == (0 if validator.is_valid(policy) else 1), (policy, done.stderr)
        verdicts.append(done.returncode)
    assert verdicts[0] == 0
    assert min(verdicts.count(0), verdicts.count(1)) > 30
