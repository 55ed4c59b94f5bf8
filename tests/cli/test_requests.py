import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.shop import BUILD, ROOT, USER, codes, order_facts, writgate


def test_a_refund_is_executed_once_and_then_replayed(shop):
    envelope = shop.sign(42.5)
    first = shop.submit(envelope + "\r\n")
    assert (first["outcome"], first["args"]["amount"]) == ("execute", 42.5)
    done = shop.complete(first["request"])
    assert done["state"] == "done"
    again = shop.submit(envelope)
    assert (again["outcome"], again["receipt"]) == ("replayed", done["receipt"])
    assert shop.json("status", first["request"]) == again


def test_twelve_processes_with_one_envelope_get_one_execute(shop):
    envelope = shop.sign()
    with ThreadPoolExecutor(12) as pool:
        outcomes = [outcome["outcome"] for outcome in pool.map(shop.submit, [envelope] * 12)]
    assert sorted(outcomes) == ["busy"] * 11 + ["execute"]


def test_concurrent_processes_never_pass_a_limit_though_the_facts_lag(shop):
    def refund(amount):
        envelope = shop.sign(amount)
        while (outcome := shop.submit(envelope, refunded=0))["outcome"] == "busy":
            pass
        if outcome["outcome"] != "execute":
            return 0
        shop.complete(outcome["request"])
        return amount

    with ThreadPoolExecutor(8) as pool:
        paid = [amount for amount in pool.map(refund, range(17, 25)) if amount]
    assert len(paid) == 2
    assert sum(paid) < 50


def test_facts_come_from_a_command_that_sees_the_verified_request(shop):
    seen, facts = shop.folder / "seen.json", shop.folder / "facts.json"
    facts.write_text("\ufeff" + json.dumps(order_facts(), indent=2), newline="\r\n")
    submit = ("submit", "--user", json.dumps(USER), "--facts-from")
    envelope = shop.sign()

    failed = shop.run(*submit, "exit 1", stdin=envelope, status=2)
    assert "nothing was decided" in failed.stderr
    assert shop.json(*submit, f"cat > {seen}; cat {facts}", stdin=envelope)["outcome"] == "execute"
    assert json.loads(seen.read_text())["args"]["order_id"] == "ord_1001"

    missing = shop.sign(order="ord_9")
    refused = shop.json(*submit, "echo No such order.; exit 44", stdin=missing, status=1)
    assert refused["reasons"] == [{"code": "refused", "message": "No such order."}]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--user", "{id: 1}"), "--user: the text is not valid JSON: line 1, column 2"),
        (("--user", '{"id": "u-1842", "role": []}'), 'did you mean "roles"?'),
        (("--user", json.dumps(USER)), "order"),
        (("--user", json.dumps(USER), "--facts", '{"order": 1}'), "order"),
        (("--user", "@nowhere.json"), "cannot read nowhere.json"),
        (("--usr", "x"), "unexpected argument: --usr"),
    ],
)
def test_a_wrong_call_names_its_cause_and_leaves_the_id_free(shop, words, cause):
    envelope = shop.sign()
    assert cause in shop.run("submit", *words, stdin=envelope, status=2).stderr
    assert shop.submit(envelope)["outcome"] == "execute"


@pytest.mark.parametrize(
    ("junk", "code"),
    [(b"", "malformed"), (b"\xff\x00..", "malformed"), (b"a" * 20_000_000, "too_large")],
    ids=["empty", "binary", "huge"],
)
def test_junk_is_rejected_with_its_code(shop, junk, code):
    assert codes(shop.json("submit", stdin=junk, status=1)) == [code]


def test_the_c_host_is_short_and_complete(shop):
    assert len((ROOT / "examples/c/host.c").read_text().splitlines()) < 60

    def host(envelope):
        command = [BUILD / "bin/c_host", shop.gate]
        done = subprocess.run(command, input=envelope, capture_output=True, text=True, check=False)
        return json.loads(done.stdout), done.stderr

    envelope = shop.sign()
    reply, payments = host(envelope)
    assert (reply["state"], payments) == ("done", "paying 42 EUR\n")
    assert host(envelope) == ({**reply, "outcome": "replayed"}, "")
    assert codes(host(shop.sign(order="ord_9"))[0]) == ["refused"]
    assert codes(host("junk")[0]) == ["malformed"]


def test_every_verb_has_help():
    def verbs(*path):
        text = writgate(*path, "--help").stdout
        listed = [
            line.split()[0]
            for line in text.partition("Subcommands:\n")[2].split("\n\n")[0].splitlines()
            if line[2:3].strip()
        ]
        assert "--json" in text
        return [found for verb in listed for found in verbs(*path, verb)] or [" ".join(path)]

    assert {"init", "key add", "policy activate", "submit", "log verify"} <= set(verbs())
