"""A gate on PostgreSQL, run as docs/postgresql.md says."""

import copy
import json
import os
import re
import shutil

import pytest

from support.postgres import Server
from support.shop import ROOT, Shop, codes, writgate

PASSWORD = "hunter2-sekrit"


@pytest.fixture(scope="module")
def server():
    with Server() as running:
        running.sql(f"CREATE ROLE pat LOGIN PASSWORD '{PASSWORD}' IN ROLE keeper")
        yield running


def another_host(shop, url):
    host = copy.copy(shop)
    host.gate = shutil.copytree(shop.gate, shop.folder / "host")
    settings = host.gate / "gate.json"
    settings.write_text(json.dumps({**json.loads(settings.read_text()), "store": url}))
    return host


def test_the_documented_role_runs_a_host_and_cannot_touch_a_record(server, tmp_path):
    schema = server.new_schema()
    owner = Shop(tmp_path, init=["--store", server.url(schema)])
    page = (ROOT / "docs/postgresql.md").read_text()
    server.sql(re.search(r"```sql\n(.*?)```", page, re.S)[1], schema, "keeper")
    host = another_host(owner, server.url(schema, "host"))

    envelope = owner.sign(amount=80)
    request = host.submit(envelope)["request"]
    boss = host.new_key("boss", "--approver", "boss", "--roles", "supervisor")
    host.run("approve", request, "--key", boss)
    assert host.resume(request)["outcome"] == "execute"
    receipt = host.complete(request)["receipt"]
    assert owner.submit(envelope)["receipt"] == receipt
    assert host.json("doctor")["ok"]
    assert host.json("log", "explain", request)["ok"]
    assert host.json("log", "search", "--subject", "c-1")["records"]
    host.run("store", "backup", tmp_path / "backup.db")

    for table in ("writgate_records", "writgate_evidence"):
        for sql in ("UPDATE {} SET idx = idx", "DELETE FROM {}", "TRUNCATE {}", "DROP TABLE {}"):
            with pytest.raises(RuntimeError, match=r"permission denied|must be owner"):
                server.sql(sql.format(table), schema, "host")
    assert "permission denied" in host.run("log", "erase", "--subject", "c-1", status=2).stderr
    assert owner.json("log", "erase", "--subject", "c-1")["records"] > 0
    assert host.json("log", "search", "--subject", "c-1")["records"] == []
    assert host.submit(envelope)["outcome"] == "replayed"
    assert host.json("log", "verify")["ok"]

    # What the role may change follows from the log, so a change shows.
    server.sql("DELETE FROM writgate_state WHERE get_byte(key, 0) = ascii('R')", schema, "host")
    assert not owner.json("log", "verify", status=1)["ok"]

    owner.run("store", "restore", tmp_path / "backup.db", "--to", server.new_store())
    replay = owner.submit(envelope)  # the restore has taken back the later erasure too
    assert (replay["outcome"], "receipt" in replay) == ("replayed", False)
    assert codes(owner.submit(owner.sign(order="ord_2"))) == ["paused"]


def test_a_gate_moves_and_its_password_shows_nowhere(server, shop):
    envelope = shop.sign()
    shop.complete(shop.submit(envelope)["request"])
    checkpoint = shop.run("log", "checkpoint").stdout
    stale = shutil.copytree(shop.gate, shop.folder / "stale", ignore=lambda *_: ["gate.db"])
    (stale / "gate.db").symlink_to(shop.gate / "gate.db")
    schema = server.new_schema()
    url = server.url(schema, f"pat:{PASSWORD}")

    said = [
        shop.run("store", "migrate", url, status=2),
        shop.run("store", "migrate", "--to", server.url(schema, f"pat:{PASSWORD}x"), status=2),
        shop.run("store", "migrate", "--to", url),
        shop.run("store", "migrate", "--to", url, "--json", status=1),
        writgate("key", "list", "--gate", stale, status=2),
        writgate("init", "--audience", "a", "--store", url, "--gate", stale / "new", status=1),
        shop.run("doctor"),
        shop.run("log", "verify"),
        shop.run("log", "export", "--evidence"),
    ]
    assert "has moved to postgresql://" in said[4].stderr
    assert [done for done in said if PASSWORD in done.stdout + done.stderr] == []
    holding = [file.name for file in shop.gate.iterdir() if PASSWORD.encode() in file.read_bytes()]
    assert holding == ["gate.json"]

    os.remove(shop.gate / "gate.db")
    os.remove(shop.gate / "checkpoint")
    assert shop.run("log", "checkpoint").stdout == checkpoint
    assert shop.submit(envelope)["outcome"] == "replayed"
    assert shop.submit(shop.sign(amount=10))["outcome"] == "needs_approval"
