"""`writgate log archive`, beside a host that goes on writing."""

import contextlib
import subprocess
import time

import pytest

import writgate
from support.postgres import Server
from support.shop import USER, WRITGATE, Shop, order_facts


def open_host(shop):
    """Gives the gate, and a function that pays the refund with a number."""
    gate, key = writgate.Gate(shop.gate), writgate.Key(shop.agent_key)

    def facts(order_id):
        return order_facts(customer=f"of-{order_id}")

    @gate.guard("propose_refund", facts=facts)
    def refund(order_id, amount, currency, reason):
        return {"payment": order_id}

    def pay(number):
        args = {"order_id": f"ord_{number}", "amount": 1, "currency": "EUR", "reason": "late"}
        claims = {"iss": "support-agent", "sub": USER["id"], "aud": "shop-api", "policy": "shop"}
        claims |= {"capability": "propose_refund", "resource": f"orders/ord_{number}"}
        envelope = key.sign_request(claims | {"args": args, "jti": f"id-{number}"})
        return gate.submit(envelope, writgate.User(**USER))

    return gate, pay


@pytest.mark.parametrize("store", ["SQLite", "PostgreSQL"])
def test_archiving_survives_a_kill_and_an_erasure_reaches_its_files(tmp_path, store):
    with Server() if store == "PostgreSQL" else contextlib.nullcontext() as server:
        shop = Shop(tmp_path, init=["--store", server.new_store()] if server else [])
        gate, pay = open_host(shop)
        with gate:
            first, *_ = [pay(number) for number in range(1, 280)]
            old = gate.log_checkpoint()["note"]
            before = shop.run("log", "export", "--evidence").stdout
            folder = tmp_path / "archive"
            assert gate.log_archive(before="1y6mo", to=folder)["archived"] == 0

            archive = ["log", "archive", "--before", "0s", "--to", folder]
            for written in ("*.jsonl*", "*.evidence*"):
                with subprocess.Popen([WRITGATE, *archive, "--gate", shop.gate]) as run:
                    while run.poll() is None and not any(folder.glob(written)):
                        time.sleep(0.001)
                    run.kill()
                assert gate.log_verify(checkpoints=[old])["ok"]
            assert "4 archived records that the gate still needs" in shop.run(*archive).stdout
            assert sorted(file.suffix for file in folder.iterdir()) == [".evidence", ".jsonl"]
            assert shop.run("log", "export", "--evidence").stdout.startswith(before)
            assert pay(1).outcome == "replayed"

        assert shop.json("log", "erase", "--subject", "of-ord_1")["records"] == 2
        moved = folder.rename(tmp_path / "moved")
        text = shop.run("log", "verify").stdout
        assert "as far as it can" in text and "the records 0 to 511 are archived" in text
        assert "--archive" in shop.run("log", "prove", 4, status=2).stderr
        shop.run("log", "prove", 4, "--archive", moved)
        assert "--archive" in shop.run("report", status=2).stderr
        assert shop.json("report", "--archive", moved)["records"] > 512
        assert shop.json("log", "verify", "--archive", moved)["erased"] == 2
        assert "erased" in shop.run("log", "explain", first.request, "--archive", moved).stdout
        assert (
            '"of-ord_1"' not in shop.run("log", "export", "--evidence", "--archive", moved).stdout
        )

        # The files and the rest of the log are one export.
        whole = "".join(file.read_text() for file in sorted(moved.glob("*.jsonl")))
        whole += shop.run("log", "export", "--from", 512).stdout
        key = shop.run("log", "key").stdout.strip()
        shop.run("log", "verify", "--export", "-", "--log-key", key, stdin=whole)

        shop.run("store", "backup", tmp_path / "backup.db")
        shop.run(
            "store",
            "restore",
            tmp_path / "backup.db",
            *(["--to", server.new_store()] if server else []),
        )
        assert shop.json("log", "verify", "--archive", moved)["archived"] == 512
