"""Restoring, erasing and reporting, as an operator types them."""

import contextlib
import json
import re
import shlex

import pytest

from support.postgres import Server
from support.shop import POLICY, USER, Shop, codes, order_facts


def pay(shop, *amount, customer="c-1", **request):
    return shop.complete(shop.submit(shop.sign(*amount, **request), customer=customer)["request"])


@pytest.mark.parametrize("store", ["SQLite", "PostgreSQL"])
def test_the_runbooks_restore_loses_nothing(tmp_path, store):
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(Server()) if store == "PostgreSQL" else None
        shop = Shop(tmp_path, init=["--store", server.new_store()] if server else [])
        pay(shop, request_id="first")
        running = shop.submit(shop.sign(order="ord_2"))["request"]
        assert shop.json("store", "backup", tmp_path / "backup.db")["size"] == 7
        shop.complete(running)
        shop.run("log", "erase", "--resource", "orders/ord_1001")

        to = ["--to", server.new_store()] if server else []
        text = shop.run("store", "restore", tmp_path / "backup.db", *to).stdout
        assert "Restored 9 records, 2 of them" in text and re.search("lost +nothing", text)
        assert codes(shop.submit(shop.sign(order="ord_3"))) == ["paused"]
        assert shop.json("log", "erase", "--resource", "orders/ord_1001")["records"] == 0
        shop.run("unpause", "--reconciled")
        assert shop.submit(shop.sign(request_id="first"))["outcome"] == "replayed"
        assert shop.submit(shop.sign(1, order="ord_4"))["outcome"] == "execute"
        assert "at record 9" in shop.run("log", "verify").stdout


def test_the_runbooks_restore_of_a_lost_store(shop, tmp_path):
    shop.run("store", "backup", tmp_path / "backup.db")
    pay(shop, request_id="shipped")
    (tmp_path / "shipped.jsonl").write_text(shop.run("log", "export", "--evidence").stdout)
    pay(shop, request_id="lost", order="ord_2")
    lost = shop.json("log", "search", "--resource", "orders/ord_2", "--details")["records"][0]
    (shop.gate / "gate.db").write_bytes(b"torn" * 4096)

    words = "store", "restore", tmp_path / "backup.db", "--later", tmp_path / "shipped.jsonl"
    text = shop.run(*words).stdout
    assert "Restored 6 records" in text and "at least 2 later" in text and "not a database" in text
    write = {name: lost[name] for name in ("agent", "capability", "args", "time")}
    write |= {"id": "lost", "facts": order_facts(), "user": USER, "note": "payment pay_7"}
    (tmp_path / "lost.jsonl").write_text(json.dumps(write))
    shop.run("store", "enter", tmp_path / "lost.jsonl")

    assert shop.submit(shop.sign(request_id="shipped"))["outcome"] == "replayed"
    assert shop.submit(shop.sign(request_id="lost", order="ord_2"))["outcome"] == "replayed"
    assert "84 in all of args.amount" in shop.run("report").stdout
    shop.run("log", "verify")
    (checkpoint,) = shop.gate.glob("checkpoint.lost-*")
    shop.run("log", "verify", "--checkpoint", checkpoint, status=1)


def test_the_command_that_an_erasure_prints_erases_what_it_left(shop):
    pay(shop)
    shop.submit(shop.sign(-1, order="ord_2", reason="I live in Rue des Tilleuls"))
    plan = shop.run("log", "erase", "--subject", "c-1").stdout
    search = "log", "search", "--format", "jsonl", "--details"
    assert "Tilleuls" in shop.run(*search).stdout
    (command,) = re.findall("writgate (log erase .*)", plan)
    shop.run(*shlex.split(command))
    assert "Tilleuls" not in shop.run(*search).stdout
    assert "indexes" in shop.run("log", "erase", "--records", "4,x", status=2).stderr


def test_an_empty_tenant_finds_what_was_logged_with_none(shop, tmp_path):
    pay(shop)
    with_tenants = POLICY.read_text().replace("version: 1", "version: 2\ntenants: true")
    (tmp_path / "tenants.yaml").write_text(with_tenants)
    shop.run(
        "policy", "activate", tmp_path / "tenants.yaml", "--reset-counts", "--rename-resources"
    )
    assert "--tenant" in shop.run("log", "search", "--subject", "c-1", status=2).stderr
    assert len(shop.json("log", "search", "--subject", "c-1", "--tenant", "")["records"]) == 2
    assert shop.json("log", "erase", "--subject", "c-1", "--tenant", "")["records"] == 2


def test_an_observed_capability_with_no_sum_reports_its_numbers(tmp_path):
    lines = POLICY.read_text().replace("mode: auto", "mode: observe").splitlines(keepends=True)
    (tmp_path / "watch.yaml").write_text("".join(line for line in lines if "sum:" not in line))
    shop = Shop(tmp_path, tmp_path / "watch.yaml")
    for number, amount in enumerate([10, 20, 300], 1):
        pay(shop, amount, order=f"ord_{number}")
    text = shop.run("report", "--since", "1mo").stdout
    assert "330 in all of args.amount; a request is usually 20, 95% up to 300, largest 300" in text
    assert "2 allow, 1 deny" in text
