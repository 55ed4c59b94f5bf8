"""`policy check`, `policy test`, `policy catalog` and `drill`, as a team's CI would run them."""

import json
import os
import re
from xml.etree import ElementTree

import pytest

from support.shop import ROOT, writgate

EXAMPLES = {
    "refund": ROOT / "examples/refund/policy.yaml",
    **{
        name: ROOT / f"examples/policies/{name}.yaml"
        for name in ("pricing", "users", "configuration", "billing")
    },
}
REFUND = EXAMPLES["refund"]


def report(*words, status=0):
    return json.loads(writgate(*words, "--json", status=status).stdout)


def changed(text, changes):
    for pattern, replacement in changes.items():
        text, count = re.subn(pattern, replacement, text, count=1)
        assert count == 1, pattern
    return text


@pytest.fixture
def copy(tmp_path):
    """Copies an example and its cases, with the first match of each pattern replaced."""

    def copied(example, policy=None, cases=None):
        source = EXAMPLES[example]
        (tmp_path / "policy.yaml").write_text(changed(source.read_text(), policy or {}))
        text = source.with_suffix(".test.yaml").read_text()
        (tmp_path / "policy.test.yaml").write_text(changed(text, cases or {}))
        return tmp_path / "policy.yaml"

    return copied


@pytest.mark.parametrize("example", EXAMPLES)
def test_each_example_is_ready_to_go_live(example):
    policy = EXAMPLES[example]
    assert "Warnings: 0" in writgate("policy", "check", policy, "--strict").stdout
    assert " passed, 0 failed" in writgate("policy", "test", policy).stdout
    assert " 0 got through, 0 accepted" in writgate("drill", policy).stdout


def test_check_gives_the_most_that_one_agent_can_spend():
    assert "args.amount: 5000, by the limit agent-day" in writgate("policy", "check", REFUND).stdout
    capabilities = {
        each["name"]: each for each in report("policy", "check", REFUND)["capabilities"]
    }
    assert capabilities["propose_refund"]["daily_exposure"] == [
        {"of": "requests", "most": 14400, "by": "the limit agent-rate"},
        {"of": "args.amount", "most": 5000, "by": "the limit agent-day"},
    ]


def test_a_warning_fails_only_a_strict_check(copy):
    policy = copy("users", {", maxLength: 200": ""})
    shown = writgate("policy", "check", policy).stdout
    assert "WARN  bounded    args.full_name has no maxLength" in shown
    assert report("policy", "check", policy, "--strict", status=1)["warnings"] == 1


def test_every_mistake_is_shown_with_its_place(copy):
    policy = copy("users", {"mode: auto": "mode: atuo", "facts.login_taken": "facts.logn_taken"})
    done = writgate("policy", "check", policy.name, status=1, cwd=policy.parent)
    assert (done.stdout, done.stderr.splitlines()) == (
        "",
        [
            'policy.yaml:13:11: error: "mode" cannot be the text "atuo"; did you mean "auto"?',
            "        mode: atuo",
            "              ^",
            'policy.yaml:44:21: error: "facts" has no field "logn_taken"; '
            'did you mean "login_taken"?',
            "            deny: facts.logn_taken",
            "                        ^",
            "2 errors",
        ],
    )
    assert "2 errors" in report("policy", "check", policy, status=1)["errors"]
    for verb in (["policy", "test"], ["drill"], ["policy", "catalog", "--agent", "a"]):
        assert "2 errors" in writgate(*verb, policy, status=2).stderr


@pytest.mark.parametrize("verb", [["policy", "check"], ["policy", "test"], ["drill"]], ids=" ".join)
def test_a_missing_file_is_a_wrong_call(verb, tmp_path):
    assert "absent.yaml" in writgate(*verb, tmp_path / "absent.yaml", status=2).stderr


def test_a_wrong_expectation_fails_in_text_json_and_junit(copy, tmp_path):
    name = r'"<a & \\"b\\"> \\e[2J \\uFFFF"'
    policy = copy(
        "users", cases={"a role that the user holds, expect: execute": name + ", expect: denied"}
    )
    shown = writgate("policy", "test", policy, "--junit", tmp_path / "out.xml", status=1).stdout
    assert "policy.test.yaml:9:5: FAILED" in shown
    assert "expected denied (colleague), got execute" in shown
    assert "\x1b" not in shown
    result = report("policy", "test", policy, status=1)
    assert (result["ok"], result["passed"], result["failed"]) == (False, 11, 1)

    suite = ElementTree.parse(tmp_path / "out.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), len(suite)) == ("12", "1", 12)
    (failed,) = suite.findall("testcase[failure]")
    assert failed.get("name") == r'<a & "b"> \u001b[2J \uffff'
    assert failed.find("failure").get("message") == "expected denied (colleague), got execute"
    assert "FAILED" in writgate("drill", policy, status=1).stdout


def test_a_junit_file_that_cannot_be_written_is_an_error(tmp_path):
    words = ["policy", "test", EXAMPLES["users"], "--junit", tmp_path / "no/out.xml"]
    assert "cannot write" in writgate(*words, status=2).stderr


def test_a_rule_that_no_case_triggers_fails_only_a_strict_test(copy):
    writgate("policy", "test", EXAMPLES["users"], "--strict")
    policy = copy("users", cases={".*a login in use.*\n": ""})
    shown = writgate("policy", "test", cwd=policy.parent).stdout
    assert "not triggered: the rule taken of create_user" in shown
    assert report("policy", "test", policy, "--strict", status=1)["coverage"]["untriggered"] == [
        {"capability": "create_user", "kind": "rule", "id": "taken"}
    ]


def test_a_catalog_has_one_agents_tools_and_no_rules(shop):
    tools = report("policy", "catalog", REFUND, "--agent", "support-agent")["tools"]
    assert [tool["name"] for tool in tools] == ["open_review", "propose_refund", "read_order"]
    for secret in ("facts", "above-ceiling", "5000", "supervisor"):
        assert secret not in json.dumps(tools)
    assert report("policy", "catalog", REFUND, "--agent", "stranger")["tools"] == []
    active = shop.run("policy", "catalog", "--agent", "support-agent").stdout
    assert "propose_refund (write)" in active
    assert "open_review" not in active


@pytest.mark.parametrize(
    ("example", "weakening", "scenario"),
    [
        ("refund", {r"(.*\{id: order-(paid|ceiling|large),.*\n)+": ""}, "splitting"),
        ("refund", {r"    same_when: \[amount\]\n": ""}, "reworded-retry"),
        ("pricing", {"max: facts.price_a_day_ago": "max: facts.price"}, "splitting"),
        ("billing", {"budget: goodwill, ": ""}, "splitting"),
        ("billing", {r".*id: once-a-day.*\n": ""}, "splitting"),
        ("billing", {r"volatile: \[": "volatile: [facts.customer, "}, "changed-facts"),
        ("users", {r"exists\(role, !": "all(role, !"}, "extra-fields"),
        ("configuration", {", maxLength: 500": ""}, "malformed"),
    ],
)
def test_the_drill_finds_the_hole_in_a_weakened_copy(copy, example, weakening, scenario):
    policy = copy(example, weakening)
    trials = report("drill", policy, status=1)["trials"]
    holes = [trial for trial in trials if trial["result"] == "got_through"]
    assert {hole["scenario"] for hole in holes} == {scenario}
    for hole in holes:
        assert hole["requests"][-1]["outcome"].startswith(("execute", "needs_approval"))


def test_the_drill_shows_the_requests_that_got_through(copy):
    policy = copy("configuration", {r"    same_when: .*\n": ""})
    shown = writgate("drill", policy, "--verbose", status=1).stdout
    assert "a key revoked after it signed" in shown
    assert "GOT THROUGH change_setting, reworded-retry" in shown
    assert re.search(r'request +\{.*payments. again".*\} -> needs_approval', shown)
    assert "FAILS the drill" in shown


def test_tests_and_drills_leave_a_live_gate_alone(shop):
    def files():
        return {path: path.read_bytes() for path in shop.gate.rglob("*") if path.is_file()}

    before = files()
    for verb in (["policy", "test"], ["drill"]):
        writgate(*verb, EXAMPLES["users"], env={**os.environ, "WRITGATE_DIR": str(shop.gate)})
    assert files() == before
