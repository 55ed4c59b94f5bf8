"""What 0.1.0 decided and stored still holds. The `past` fixture says what that was."""

import json
import shutil
from collections import Counter

import pytest

from upgrade.passkey import ORIGIN
from upgrade.versions import PRESENT, Gate, Host, told


@pytest.fixture
def host(gate):
    """Whatever a test does with it, the log verifies afterwards, against the old checkpoints."""
    with Host(PRESENT, gate) as opened:
        yield opened
    kept = [word for path in gate.folder.glob("*.checkpoint") for word in ("--checkpoint", path)]
    assert len(kept) == 4
    PRESENT.run("log", "verify", *kept, *gate.words)


def test_the_log_only_grows_and_the_gate_is_the_same(past, gate, host):
    info = host.ask("info")
    assert info["size"] > past.info["size"]
    for member in ("gate", "audience", "log_key", "policy", "paused", "restored"):
        assert info[member] == past.info[member]
    assert host.ask("key_list")["keys"] == past.keys
    for name, words in {"log.jsonl": [], "evidence.jsonl": ["--evidence"]}.items():
        export = PRESENT.run("log", "export", *words, *gate.words).stdout
        assert export.startswith((gate.folder / name).read_text())
    checks = PRESENT.json("doctor", *gate.words, status=1)["checks"]
    assert [check["name"] for check in checks if not check["ok"]] == ["doubt"]


def test_ids_stay_used_and_keys_revoked(past, host):
    replay = host.submit("paid", customer="ann")
    assert (replay["outcome"], replay["receipt"]) == ("replayed", past.paid["receipt"])
    assert told(host.submit("paid", 1, customer="ann")) == "rejected id_reused"
    assert host.submit("failed", 20, customer="ann")["state"] == "failed"
    assert told(host.submit("denied", 300)).startswith("denied ceiling")
    assert told(host.submit("declined", 60)) == "denied declined"
    assert told(host.submit("new", key="revoked")) == "rejected revoked_key"


def test_a_retry_under_a_new_id_is_a_duplicate(host):
    for order, amount in [("paid", 40), ("running", 40), ("waiting", 60), ("approved", 60)]:
        assert told(host.submit(order, amount, again="-2", customer="x")) == "denied duplicate"
    assert told(host.submit("queued", 60, again="-2", capability="payout")) == "denied duplicate"
    # Its default, spelt out, is the same write.
    retry = host.submit("half", again="-2", capability="refund_twice_approved", note="none")
    assert told(retry) == "denied duplicate"
    assert told(host.submit("failed", 20, again="-2", customer="ann")) == "execute small"


def test_counts_are_exact(host):
    assert told(host.submit("a", 20.01, customer="ann")) == "denied customer"
    host.pay("b", 20, customer="ann")
    host.pay("paid", 49, again="-2")
    assert told(host.submit("paid", 1.01, again="-3")) == "denied order"
    host.pay("paid", 1, again="-4")


def test_a_running_write_keeps_its_hold_and_its_count_until_it_fails(past, host):
    assert told(host.submit("running", 1, again="-2")) == "busy"
    host.pay("a", 45, customer="bob")
    assert told(host.submit("b", 16, customer="bob")) == "denied customer"
    assert host.complete(past.requests["running"], failed=True)["state"] == "failed"
    host.pay("running", 49, again="-3", customer="bob")
    assert told(host.submit("c", 7, customer="bob")) == "denied customer"


def test_a_running_write_is_completed_once(past, host):
    receipt = host.complete(past.requests["running"])["receipt"]
    assert host.submit("running", customer="bob")["receipt"] == receipt
    assert told(host.submit("running", again="-2")) == "denied duplicate"


def test_a_write_in_doubt_holds_until_it_is_resolved(past, host):
    assert host.submit("doubted", capability="hurried")["outcome"] == "in_doubt"
    assert told(host.submit("doubted", 1, again="-2")) == "busy held_by_doubt"
    host.ask("resolve", request=past.requests["doubted"], state="failed", note="not paid")
    host.pay("doubted", 1, again="-2")


def test_open_requests_are_listed(past, host):
    names = {request: name for name, request in past.requests.items()}

    def listed(state):
        return {names[item["request"]] for item in host.ask("requests", state=state)["requests"]}

    assert listed("ready") == {"approved", "touched", "queued"}
    assert listed("waiting") >= {"waiting", "half"}
    assert (listed("running"), listed("in_doubt")) == ({"running"}, {"doubted"})


def test_a_queued_request_is_held_to_its_limit_when_it_starts(past, host):
    """It did not count while it was queued, as a later one does."""
    assert host.submit("a", 41, capability="payout", customer="of-queued")["outcome"] == "queued"
    assert told(host.resume(past.requests["queued"], "of-queued", "bank")) == "denied payouts"


def test_a_queued_request_runs_once_and_then_counts(past, host):
    request = past.requests["queued"]
    assert host.resume(request, "of-queued", "bank")["outcome"] == "execute"
    assert host.complete(request, key="bank")["state"] == "done"
    assert host.resume(request, "of-queued", "bank")["outcome"] == "replayed"
    over = host.submit("a", 41, capability="payout", customer="of-queued")
    assert told(over) == "denied payouts"
    assert host.submit("b", 40, capability="payout", customer="of-queued")["outcome"] == "queued"


@pytest.mark.parametrize("name", ["approved", "touched"])
def test_an_approval_that_was_given_runs_once(past, host, name):
    request = past.requests[name]
    assert host.resume(request, f"of-{name}")["outcome"] == "execute"
    assert host.resume(request, f"of-{name}")["outcome"] == "busy"
    assert host.complete(request)["state"] == "done"


def test_an_old_approval_does_not_cover_other_facts(past, host):
    assert host.resume(past.requests["approved"], "another")["outcome"] == "needs_approval"


def test_waiting_requests_take_the_approvals_that_they_lack(past, host):
    for name in ("waiting", "half"):
        assert host.resume(past.requests[name], f"of-{name}")["outcome"] == "needs_approval"
        host.vote("kim", past.requests[name])
        assert host.resume(past.requests[name], f"of-{name}")["outcome"] == "execute"


def test_passkeys_keep_their_counters_sessions_and_links(past, host):
    assert host.ask("passkey_session", origin=ORIGIN, session=past.session)["name"] == "pat"
    assert host.ask("passkey_enrol", origin=ORIGIN, token=past.link)["name"] == "lee"
    with pytest.raises(RuntimeError, match="has not risen"):
        past.passkey.sign_in(host, counter=6)
    session = past.passkey.sign_in(host, counter=7)
    past.passkey.approve(host, session, past.requests["waiting"], counter=8)
    assert host.resume(past.requests["waiting"], "of-waiting")["outcome"] == "execute"


def test_what_was_erased_stays_erased_and_counted(gate, host):
    replay = host.submit("erased", customer="eve", note="Eve lives at 7 Elm Street")
    assert replay["outcome"] == "replayed"
    host.pay("a", 49, customer="eve")
    assert told(host.submit("b", 12, customer="eve")) == "denied customer"
    host.pay("erased", 49, again="-2")
    assert told(host.submit("erased", 2, again="-3")) == "denied order"
    found = host.ask("log_search", request=replay["request"], details=True)["records"]
    assert [record["erased"] for record in found] == [True, True]
    assert "Elm Street" not in PRESENT.run("log", "export", "--evidence", *gate.words).stdout


def test_old_records_are_found_explained_and_erased(past, gate, host):
    assert len(host.ask("log_search", subject="ann", type="decision")["records"]) == 3
    assert len(host.ask("log_search", resource="orders/paid")["records"]) == 2
    for request in [past.paid["request"], *past.requests.values()]:
        PRESENT.run("log", "explain", request, *gate.words)
    if gate.server:
        gate.use_role("keeper")
    assert PRESENT.json("log", "erase", "--subject", "ann", "--yes", *gate.words)["requests"] == 3


def test_refusals_that_had_no_summary_yet_are_logged(release, server, tmp_path):
    def junk_logged(version):
        count, export = Counter(), version.run("log", "export", *gate.words).stdout
        for record in map(json.loads, export.splitlines()):
            count.update(record.get("refusals", {}))
            count.update(reason["code"] for reason in record.get("reasons", []))
        return count["malformed"]

    gate, sent = Gate.create(release, tmp_path, server), 0
    while junk_logged(release) == sent:  # a background job may have come before the kill
        assert sent < 1000
        with Host(release, gate) as host:
            for _ in range(130):  # strangers have an allowance of 100
                assert told(host.call("submit", "junk", {})) == "rejected malformed"
                sent += 1
            host.kill()
    gate.upgrade()
    assert junk_logged(PRESENT) == sent
    PRESENT.run("log", "verify", *gate.words)


def test_a_denial_that_had_no_record_stands(release, server, tmp_path):
    gate = Gate.create(release, tmp_path, server)
    with Host(release, gate) as host:
        host.pay("a", 49, customer="ann")
        running = host.submit("b", 49, customer="ann")["request"]
        for number in range(60):  # each takes over 20 of the agent's allowance of 1,000
            host.submit(f"large-{number}", 300, note="x" * 90000)
        size = host.ask("info")["size"]
        envelope = host.sign("c", note="x" * 90000)
        assert told(host.call("submit", envelope, {"customer": "ann"})) == "denied customer"
        assert host.ask("info")["size"] == size
        host.complete(running, failed=True)
    gate.upgrade()
    with Host(PRESENT, gate) as host:
        assert told(host.call("submit", envelope, {"customer": "ann"})) == "denied customer"


def test_exports_proofs_and_receipts_verify_with_no_gate(past):
    kept = past.gate.folder
    key = ["--log-key", f"@{kept}/log.key"]
    notes = ["--checkpoint", kept / "early.checkpoint", "--checkpoint", kept / "last.checkpoint"]
    for export in ("log.jsonl", "evidence.jsonl"):
        PRESENT.run("log", "verify", "--export", kept / export, *key, *notes)
    PRESENT.run("log", "check-proof", kept / "record.proof", *key)
    (kept / "host.jwk").write_text(json.dumps(past.keys[0]["jwk"]))
    check = ["receipt", "verify", kept / "host.jwk", "--result", '{"paid": 1}']
    PRESENT.run(*check, stdin=past.paid["receipt"])


def test_an_auditor_with_the_release_sees_that_the_log_has_only_grown(release, gate, host):
    host.pay("new")
    host.ask("log_checkpoint")
    earlier = ["--checkpoint", gate.folder / "last.checkpoint"]
    proof = gate.folder / "growth.proof"
    proof.write_text(PRESENT.run("log", "prove", *earlier, *gate.words).stdout)
    release.run("log", "check-proof", proof, "--log-key", f"@{gate.folder}/log.key", *earlier)


@pytest.mark.parametrize("store", ["upgraded", "as it was", "lost"])
def test_a_backup_is_restored(past, old, store):
    backup = old.folder / "backup.db"
    before = backup.read_bytes()
    if store == "upgraded":
        old.upgrade()
        PRESENT.run("info", *old.words)
    if store == "lost" and old.server:
        old.sql(f"DROP SCHEMA {old.schema} CASCADE")
    if store == "lost" and not old.server:
        shutil.move(old.home / "gate.db", old.folder / "lost.db")
    target = ["--to", old.server.new_store()] if old.server else []
    PRESENT.run("store", "restore", backup, *target, "--yes", *old.words)
    assert backup.read_bytes() == before
    with Host(PRESENT, old) as host:
        assert host.ask("info")["restored"]
        assert host.ask("status", request=past.paid["request"])["receipt"] == past.paid["receipt"]
    PRESENT.run("log", "verify", "--checkpoint", old.folder / "last.checkpoint", *old.words)
