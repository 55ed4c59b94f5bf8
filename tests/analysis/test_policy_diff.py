"""`policy diff`, and its verdict in `policy check` and `policy activate`."""

import json
import os
import re
import subprocess

import pytest

from support.shop import ROOT, WRITGATE, writgate

REFUND = (ROOT / "examples/refund/policy.yaml").read_text()
BILLING = (ROOT / "examples/policies/billing.yaml").read_text()
HOURS = (ROOT / "examples/policies/configuration.yaml").read_text()
NAMED = BILLING.replace(
    "bank_changes > 0}\n      - {id: rest, allow: true}",
    "bank_changes > 0}\n      - id: asked\n        allow: writ.names('payout')",
)


@pytest.fixture
def versions(tmp_path):
    def write(text, old, new):
        assert old in text
        (tmp_path / "old.yaml").write_text(text)
        changed = text.replace(old, new, 1).replace("version: 1", "version: 2")
        (tmp_path / "new.yaml").write_text(changed)
        return tmp_path / "old.yaml", tmp_path / "new.yaml"

    return write


@pytest.fixture
def without_z3(tmp_path, monkeypatch):
    (tmp_path / "libz3.so.4").write_text("")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path), prepend=os.pathsep)


def report(*words, status=0):
    return json.loads(writgate(*words, "--json", status=status).stdout)


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        (REFUND, '"DE"]', '"DE", "NO"]'),
        (REFUND, "max: 49.99", "max: 99.99"),
        (REFUND, "max: 100, window: 30d", "max: 100000, window: 30d"),
        (REFUND, "max: 5000,", "max: 5000000,"),
        (REFUND, "max: 100, window: 1h", "max: 101, window: 1h"),
        (BILLING, "age_hours: {type: integer}", "age_hours: {type: number}"),
        (BILLING, "goodwill: 1000", "goodwill: 1000000"),
        (BILLING, "maxItems: 200", "maxItems: 201"),
        (BILLING, "* 0.1", "* 0.2"),
        (NAMED, "writ.names('payout')", "writ.names('payout') || writ.names('pay')"),
        (HOURS, "closes: 17", "closes: 18"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_an_example_is_a_case_that_only_the_old_version_passes(versions, tmp_path, text, old, new):
    before, after = versions(text, old, new)
    found = report("policy", "diff", before, after, status=1)
    assert found["verdict"] == "looser"
    cases = tmp_path / "cases.yaml"
    cases.write_text("cases:\n" + found["findings"][0]["case"])
    assert report("policy", "test", before, "--cases", cases)["passed"] == 1
    assert report("policy", "test", after, "--cases", cases, status=1)["failed"] == 1


def test_a_proof_exits_with_0(versions):
    old, new = versions(REFUND, "max: 5000,", "max: 4000,")
    assert writgate("policy", "diff", old, new).stdout.startswith("Verdict: tighter")
    assert writgate("policy", "diff", old, old).stdout.startswith("Verdict: same")


def test_bad_input_is_trouble_and_no_verdict(versions):
    old, new = versions(REFUND, "args.amount < 50", "args.amout < 50")
    assert re.search(
        r"new\.yaml:\d+:\d+: error", writgate("policy", "diff", old, new, status=2).stderr
    )
    assert "time_limit" in writgate(
        "policy", "diff", old, old, "--time-limit", "soon", status=2
    ).stderr.replace("-", "_")
    assert "standard input" in writgate("policy", "diff", "-", "-", status=2).stderr


def test_a_policys_text_cannot_act_on_a_terminal(versions):
    old, new = versions(REFUND, '"DE"]', '"DE", "\\u001b[2J\\u202e"]')
    shown = writgate("policy", "diff", old, new, status=1).stdout
    assert "[2J" in shown
    assert not re.search("[\x1b\u202e]", shown)


def test_check_names_a_rule_that_can_never_decide(versions):
    old, new = versions(REFUND, "allow: args.amount < 50", "allow: args.amount < 0")
    writgate("policy", "check", old, "--strict")
    shown = writgate("policy", "check", new, "--strict", status=1).stdout
    assert "the rule small can never decide: no request matches it" in shown


@pytest.mark.usefixtures("without_z3")
def test_without_z3_nothing_is_proved(versions):
    old, new = versions(REFUND, "max: 5000,", "max: 4000,")
    found = report("policy", "diff", old, new, status=1)
    assert found["verdict"] == "unknown"
    assert "libz3-4" in found["findings"][0]["detail"]
    assert "did not look" in writgate("policy", "check", new, "--strict").stdout


def activate_both(old, new, gate):
    writgate("init", "--audience", "shop", "--gate", gate)
    assert "verdict" not in report("policy", "activate", old, "--gate", gate)
    return writgate("policy", "activate", new, "--gate", gate).stdout


def test_activation_and_rollback_print_the_verdict(versions, tmp_path):
    old, new = versions(REFUND, "same_when: [amount]", "same_when: [amount, reason]")
    shown = activate_both(old, new, tmp_path / "gate")
    assert "Verdict: looser" in shown
    assert "same_when: [amount] becomes [amount, reason]" in shown
    assert report("policy", "rollback", "1", "--gate", tmp_path / "gate")["verdict"] == "tighter"


@pytest.mark.usefixtures("without_z3")
def test_a_gate_without_z3_activates_and_says_unknown(versions, tmp_path):
    shown = activate_both(*versions(REFUND, "max: 5000,", "max: 4000,"), tmp_path / "gate")
    assert "Activated shop@2" in shown
    assert "Verdict: unknown" in shown


@pytest.mark.parametrize(("limit", "status"), [("4000", 0), ("6000", 1)])
def test_the_ci_step_in_the_manual_fails_a_looser_change(tmp_path, limit, status):
    step = re.search(r"^ *- run: (git show .*)", (ROOT / "docs/policy-diff.md").read_text(), re.M)
    (tmp_path / "policy.yaml").write_text(REFUND)
    commit = "git -c user.name=a -c user.email=a@example.com commit -qm policy"
    setup = f"git init -q && git add . && {commit} && git update-ref refs/remotes/origin/main HEAD"
    subprocess.run(["bash", "-c", setup], cwd=tmp_path, check=True)
    (tmp_path / "policy.yaml").write_text(REFUND.replace("max: 5000,", f"max: {limit},"))
    path = f"{WRITGATE.parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "GITHUB_BASE_REF": "main"}
    ran = subprocess.run(["bash", "-c", step[1]], cwd=tmp_path, env=environment, check=False)
    assert ran.returncode == status
