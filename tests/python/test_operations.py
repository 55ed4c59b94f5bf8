from decimal import Decimal
from functools import partial

import pytest

import writgate
from python.rig import USER
from support.postgres import Server
from support.shop import POLICY, ROOT


def test_keys_are_listed_retired_and_revoked(rig):
    rig.guard()
    waiting = rig.submit(60).request
    rig.gate.key_retire(rig.key.public["kid"], by="ana")
    assert rig.submit(1).codes == ["revoked_key"]
    assert rig.gate.key_revoke(agent="support-agent")["closed"] == 1
    assert rig.gate.status(waiting).outcome is writgate.Kind.DENIED
    assert {key["owner"]: key["state"] for key in rig.gate.key_list()}["support-agent"] == "revoked"


def test_policies_roll_back(rig):
    rig.change_policy()
    assert rig.gate.policy_rollback(1, dry_run=True)["activated"] is False
    rig.gate.policy_rollback(1, by="ana")
    assert rig.gate.policy_history()["active"] == rig.gate.info()["policy"] == "shop@1"
    assert rig.gate.policy_catalog("support-agent") == writgate.policy_catalog(
        POLICY, "support-agent"
    )
    assert rig.gate.doctor()["checks"]


def test_a_policy_is_checked_tested_and_drilled():
    policy = ROOT / "examples" / "refund" / "policy.yaml"
    assert writgate.check_policy(ROOT / "examples" / "python" / "policy.yaml")["ok"]
    assert writgate.check_policy(policy)["policy"] == "shop@1"
    assert writgate.run_policy_tests(policy)["passed"] > 0
    assert writgate.drill(policy)["held"] > 0


def test_the_log_is_searched_verified_exported_and_erased(rig, tmp_path):
    rig.guard()
    requests = [rig.submit(1, f"ord_{n}").request for n in range(1, 6)]
    gate, log_key = rig.gate, rig.gate.log_state()["log_key"]
    assert [r["request"] for r in gate.log_search(outcome="execute", limit=2)] == requests
    assert gate.log_explain(requests[0])["ok"]
    assert gate.report()["capabilities"] and gate.policy_backtest(POLICY)["changed"] == 0

    kept = gate.log_checkpoint()["note"]
    assert writgate.verify_proof(gate.log_prove(3)["proof"], log_key)["index"] == 3
    assert gate.log_erase(subject="ord_1")["requests"] == 1
    assert gate.log_verify(checkpoints=[kept])["ok"]
    (tmp_path / "log").write_text("".join(gate.log_export()))
    assert writgate.verify_export(tmp_path / "log", log_key, checkpoints=[kept])["ok"]


def test_progress_that_raises_stops_the_call(rig):
    with pytest.raises(ZeroDivisionError):
        rig.gate.log_verify(progress=lambda done, total: 1 / 0)


def test_a_restored_backup_starts_paused(rig, tmp_path):
    rig.gate.store_backup(tmp_path / "backup")
    rig.gate.close()
    writgate.restore_store(rig.folder / "gate", tmp_path / "backup")
    with writgate.Gate(rig.folder / "gate") as gate:
        assert gate.info()["restored"]
        assert not gate.unpause(reconciled=True)["restored"]


def test_a_gate_moves_to_postgresql_and_keeps_its_ids(rig):
    rig.guard()
    envelope = rig.sign()
    first = rig.gate.submit(envelope, USER)
    with Server() as server:
        assert writgate.migrate_store(rig.folder / "gate", server.new_store())["size"] > 0
        with writgate.Gate(rig.folder / "gate") as gate:
            assert gate.submit(envelope, USER).receipt == first.receipt
        with pytest.raises(writgate.Error, match="again"):
            rig.submit(1)


def test_metrics_count_outcomes(rig):
    rig.guard()
    rig.submit(500)
    counted = {"capability": "propose_refund", "outcome": "denied", "count": 1}
    assert rig.gate.metrics()["outcomes"] == [counted]
    assert 'worker="a"' in rig.gate.metrics(format="prometheus", labels={"worker": "a"})["text"]


def test_passkey_calls_reach_the_gate(rig):
    gate, origin = rig.gate, "https://shop.example"
    token = gate.passkey_invite(origin, "u-9", ["supervisor"])["token"]
    assert gate.passkey_enrol(origin, token)["name"] == "u-9"
    assert gate.passkey_sign_in(origin)["options"]["challenge"]
    gate.passkey_sign_out("none")
    with pytest.raises(writgate.RefusedError):
        gate.passkey_session(origin, "none")
    with pytest.raises(writgate.RefusedError):
        gate.passkey_ballot(origin, "none", [])
    with pytest.raises(writgate.InvalidError, match="1 to 100 requests"):
        gate.passkey_vote(origin, "none", [], {})


def test_sandboxed_code_gives_output_only_if_it_fits(rig):
    schema = {"properties": {"total": {"type": "number"}}, "required": ["total"]}
    options = {"files": {"echo.sh": "cat"}, "timeout": "60s"}
    run = partial(writgate.run_sandboxed, ["sh", "echo.sh"], schema, **options)
    fits = run(input='{"total": 0.1}', gate=rig.gate)
    assert fits["output"] == {"total": Decimal("0.1")}
    assert next(rig.gate.log_search(newest_first=True))["index"] == fits["record"]
    unfit = run(input=b'{"total": "\0\xff"}')
    assert unfit["status"] == "invalid_output" and "output" not in unfit


def test_a_poll_from_the_last_answers_next_reads_only_new_requests(rig):
    rig.guard()
    first = rig.submit(60, "ord_1").request
    poll = rig.gate.requests("waiting")
    assert [card["request"] for card in poll] == [first]
    second = rig.submit(60, "ord_2").request
    for start in ({"from_": poll.next}, {"from": poll.next}):
        assert [card["request"] for card in rig.gate.requests("waiting", **start)] == [second]
