"""What a script relies on: each verb's exit status, and one JSON document under --json."""

import base64
import json

from support.shop import POLICY, USER, Shop, order_facts


def test_each_verb_gives_its_status_and_one_document(shop):
    def answer(status, *words, stdin=""):
        document = shop.json(*words, status=status, stdin=stdin)
        assert isinstance(document, dict), words
        assert status != 2 or document["error"], words
        return document

    boss = shop.new_key("boss", "--approver", "sue", "--roles", "supervisor")
    host = ("--user", json.dumps(USER), "--facts", json.dumps(order_facts()))
    approved = answer(1, "submit", *host, stdin=shop.sign(120))["request"]
    declined = answer(1, "submit", *host, stdin=shop.sign(120, "ord_2"))["request"]
    for status, *words in [
        (0, "key", "generate", shop.folder / "spare.pem"),
        (0, "key", "list"),
        (2, "key", "retire", "no-such-key"),
        (0, "policy", "check", POLICY),
        (0, "policy", "backtest", POLICY),
        (0, "policy", "activate", POLICY),
        (0, "policy", "history"),
        (0, "policy", "rollback", 1),
        (2, "policy", "rollback", 9),
        (0, "policy", "catalog", "--agent", "support-agent"),
        (0, "requests", "--state", "waiting"),
        (0, "status", approved),
        (2, "status", "req_" + "0" * 32),
        (1, "resume", approved, *host),
        (1, "approve", approved, "--key", shop.agent_key),
        (0, "approve", approved, "--key", boss),
        (0, "decline", declined, "--key", boss),
        (1, "complete", declined, "--result", "{}"),
        (0, "pause", "propose_refund"),
        (1, "resume", approved, *host),
        (0, "unpause", "propose_refund"),
        (2, "resume", approved, *host[:2]),
        (0, "resume", approved, *host),
        (1, "resolve", approved, "--done", "--note", "It is not in doubt yet."),
        (0, "complete", approved, "--result", "{}"),
        (1, "resume", approved, *host),
        (0, "log", "key"),
        (0, "log", "checkpoint"),
        (0, "log", "prove", 3),
        (0, "log", "explain", approved),
        (0, "log", "search"),
        (0, "log", "erase", "--subject", "c-1"),
        (0, "log", "verify"),
        (0, "report"),
        (0, "doctor"),
        (0, "key", "revoke", "--agent", "support-agent"),
        (0, "store", "backup", shop.folder / "backup"),
        (0, "store", "restore", shop.folder / "backup"),
        (2, "store", "migrate"),
        (2, "no-such-verb"),
    ]:
        answer(status, *words)


def test_an_executors_public_half_with_another_private_half_completes_nothing(tmp_path):
    policy = tmp_path / "policy.yaml"
    policy.write_text(POLICY.read_text().replace("mode: auto", "mode: auto\n    executor: pay"))
    shop = Shop(tmp_path, policy)
    key = shop.new_key("pay", "--executor", "pay")
    request = shop.submit(shop.sign())["request"]
    assert shop.resume(request, "--key", key)["outcome"] == "execute"

    first, *body, last = key.read_text().splitlines()
    der = bytearray(base64.b64decode("".join(body)))
    der[der.index(b"\x02\x01\x01\x04\x20") + 36] ^= 1  # RFC 5915: the private key's last byte
    key.write_text(f"{first}\n{base64.encodebytes(der).decode()}{last}\n")
    refusal = shop.json("complete", request, "--result", "{}", "--key", key, status=2)
    assert "halves do not match" in refusal["error"]
    assert shop.json("status", request)["outcome"] == "busy"
