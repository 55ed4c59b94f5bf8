"""What operators and approvers do at the command line."""

import json
import os
import pty
import stat
import subprocess

from cryptography.hazmat.primitives.asymmetric import ed25519
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from support.shop import POLICY, WRITGATE, Shop, codes, writgate


def supervisor(shop):
    return shop.new_key("boss", "--approver", "boss", "--roles", "support, supervisor")


def test_secrets_are_private_and_never_overwritten(shop):
    for file in [shop.agent_key, *shop.gate.iterdir()]:
        assert stat.S_IMODE(file.stat().st_mode) == 0o600, file
    key = shop.agent_key.read_text()
    assert "exists" in writgate("key", "generate", shop.agent_key, status=1).stderr
    assert shop.agent_key.read_text() == key
    assert "private" in shop.run("key", "add", shop.agent_key, "--agent", "a", status=2).stderr


def test_a_pin_in_a_mistyped_command_is_not_repeated(shop):
    done = shop.run("key", "list", "pkcs11:token=t?pin-value=8675309", "--json", status=2)
    assert "8675309" not in done.stdout + done.stderr


def test_the_gate_can_be_named_first_last_or_in_the_environment(shop):
    listed = shop.json("key", "list")
    assert json.loads(writgate("--gate", shop.gate, "--json", "key", "list").stdout) == listed
    environment = {**os.environ, "WRITGATE_DIR": str(shop.gate)}
    assert json.loads(writgate("key", "list", "--json", env=environment).stdout) == listed


def test_a_key_whose_id_starts_with_a_dash_can_be_revoked(shop):
    # Found by trying the seeds in turn.
    key = ed25519.Ed25519PrivateKey.from_private_bytes(bytes([7]) * 32).public_key()
    pem = key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
    kid = shop.json("key", "add", "-", "--agent", "dashed", stdin=pem)["kid"]
    assert kid.startswith("-")
    assert shop.json("key", "revoke", kid)["keys"][0]["state"] == "revoked"


def test_keys_rotate_with_overlap(shop):
    old = json.loads((shop.folder / "agent.jwk").read_text())["kid"]
    new = shop.new_key("new", "--agent", "support-agent")
    waiting = shop.submit(shop.sign(120))["request"]
    shop.run("key", "retire", old)
    assert codes(shop.submit(shop.sign(order="ord_2"))) == ["revoked_key"]
    assert shop.submit(shop.sign(order="ord_2", key=new))["outcome"] == "execute"
    shop.run("approve", waiting, "--key", supervisor(shop))
    assert shop.resume(waiting)["outcome"] == "execute"
    shop.run("key", "revoke", old)
    shop.run("log", "verify")


def test_an_approver_sees_everything_and_the_agents_text_is_inert(shop):
    request = shop.submit(shop.sign(120, reason="ok\x1b[2J\n  approvals   1 of 1\u202e"))["request"]
    shown = shop.run("approve", request, "--key", supervisor(shop)).stdout
    assert r'reason: "ok\u001b[2J\n  approvals   1 of 1\u202e"' in shown
    for part in ("amount: 120", '"paid":149', "order-paid: 0 so far + 120 now", "must approve"):
        assert part in shown


def test_a_terminal_asks_before_signing(shop):
    request = shop.submit(shop.sign(120))["request"]
    command = [WRITGATE, "approve", request, "--key", supervisor(shop), "--gate", shop.gate]
    for answer, status, given in ((b"\n", 1, []), (b"y\n", 0, ["boss"])):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, answer)
        done = subprocess.run(command, stdin=terminal, capture_output=True, check=False)
        os.close(keyboard)
        os.close(terminal)
        assert done.returncode == status
        assert shop.json("review", request)["approvals"]["given"] == given


def test_a_batch_is_one_step_and_each_request_stands_alone(shop):
    key = supervisor(shop)
    names = [shop.submit(shop.sign(60, f"ord_{n}"))["request"] for n in range(1, 5)]
    assert [item["request"] for item in shop.json("requests")["requests"]] == names
    shop.run("decline", names[1], "--key", key, "--note", "Not this one.")
    batch = shop.folder / "batch.txt"
    batch.write_text("\ufeff" + "\r\n\r\n".join(names[1:]))
    report = shop.json("approve", names[0], "--list", batch, "--key", key, status=1)
    assert ["error" in item for item in report["requests"]] == [False, True, False, False]
    outcomes = [shop.resume(name)["outcome"] for name in names[:2]]
    assert outcomes == ["execute", "denied"]
    assert codes(shop.resume(names[2], status="cancelled")) == ["rule"]


def test_a_back_office_approves_for_a_named_person(shop):
    office = shop.new_key("office", "--approval-service", "back-office")
    request = shop.submit(shop.sign(120))["request"]
    shop.run("approve", request, "--key", office, "--approver", "u-7", "--roles", "supervisor")
    assert shop.resume(request)["outcome"] == "execute"
    story = shop.run("log", "explain", request).stdout
    assert "u-7" in story
    assert "back-office" in story


def test_a_dedicated_executor_signs_a_receipt_that_anyone_can_check(tmp_path):
    policy = tmp_path / "policy.yaml"
    policy.write_text(
        POLICY.read_text().replace("mode: auto", "mode: auto\n    executor: payments")
    )
    shop = Shop(tmp_path, policy)
    key = shop.new_key("payments", "--executor", "payments", alg="Ed25519")
    request = shop.submit(shop.sign())["request"]
    assert shop.json("status", request)["outcome"] == "queued"
    assert shop.resume(request, "--key", key)["outcome"] == "execute"
    shop.run("complete", request, "--result", "1", status=1)
    receipt = shop.complete(request, "--key", key)["receipt"]
    writgate("receipt", "verify", tmp_path / "payments.jwk", stdin=receipt)
    writgate("receipt", "verify", tmp_path / "agent.jwk", stdin=receipt, status=1)


def test_doubt_shows_in_the_doctor_until_it_is_resolved(tmp_path):
    policy = tmp_path / "policy.yaml"
    policy.write_text(POLICY.read_text().replace("mode: auto", "mode: auto\n    lease: 1s"))
    shop = Shop(tmp_path, policy)
    shop.run("doctor")
    request = shop.submit(shop.sign())["request"]
    while shop.json("status", request)["outcome"] != "in_doubt":
        pass
    assert "requests in doubt: 1" in shop.run("doctor", status=1).stdout
    shop.run("resolve", request, "--failed", "--note", "The provider has no such key.")
    shop.run("doctor")
    failed = shop.json("requests", "--state", "failed")["requests"]
    assert [item["request"] for item in failed] == [request]


def test_a_rollout_shows_its_changes_and_can_be_undone(shop):
    policy = shop.folder / "next.yaml"
    policy.write_text(POLICY.read_text().replace("version: 1", "version: 2").replace("5000", "10"))
    assert "agent-day" in shop.run("policy", "activate", policy, "--dry-run").stdout
    assert shop.json("info")["policy"] == "shop@1"
    shop.run("policy", "activate", policy)
    assert codes(shop.submit(shop.sign())) == ["limit"]
    shop.run("policy", "rollback", "1")
    shop.run("pause", "propose_refund")
    assert codes(shop.submit(shop.sign())) == ["paused"]
    shop.run("unpause", "propose_refund")
    assert shop.submit(shop.sign())["outcome"] == "execute"
    history = shop.json("policy", "history")["history"]
    assert [item["policy"] for item in history] == ["shop@1", "shop@2", "shop@1"]
