"""Writs at the command line."""

import json

import pytest

from support.shop import codes, writgate

GRANT = {"propose_refund": {"args": {"order_id": ["ord_1", "ord_2", "ord_3"]}, "uses": 2}}


def issue(shop, key, grant=GRANT, name="task"):
    file = shop.folder / f"{name}.writ"
    done = writgate(
        *("writ", "issue", "--key", key, "--audience", "shop-api", "--agent", "support-agent"),
        *("--user", "u-1842", "--id", name, "--words", "Refund ord_1\x1b[2J"),
        *("--grant", json.dumps(grant)),
    )
    file.write_text(done.stdout)
    return file


@pytest.fixture
def task(shop):
    return issue(shop, shop.new_key("front", "--issuer", "chat"))


def refund(shop, order, **signing):
    outcome = shop.submit(shop.sign(10, order, **signing), customer=order)
    if outcome["outcome"] != "execute":
        return codes(outcome)
    shop.complete(outcome["request"])
    return "ran"


def narrow(shop, task, grant, status=0):
    key, public = shop.generate("helper", "EdDSA")
    done = writgate(
        *("writ", "narrow", "--key", shop.agent_key, "--to", public, "--id", "part"),
        *("--grant", json.dumps(grant)),
        stdin=task.read_text(),
        status=status,
    )
    (shop.folder / "part.writ").write_text(done.stdout)
    return {"key": key, "writ": shop.folder / "part.writ"} if status == 0 else done.stderr


def test_a_helper_and_its_parent_share_the_uses(shop, task):
    helper = narrow(shop, task, {"propose_refund": {"args": {"order_id": ["ord_2"]}}})
    assert refund(shop, "ord_1", **helper) == ["writ"]
    assert refund(shop, "ord_2", **helper) == "ran"
    assert refund(shop, "ord_9", writ=task) == ["writ"]
    assert refund(shop, "ord_1", writ=task) == "ran"
    assert refund(shop, "ord_3", writ=task) == ["writ"]
    assert 'used      propose_refund: {"uses":2}' in shop.run("writ", "show", task).stdout
    shop.run("log", "verify")


def test_narrowing_refuses_to_widen(shop, task):
    assert "read_order" in narrow(shop, task, {"read_order": {}}, status=1)


def test_revoking_a_link_leaves_its_parent(shop, task):
    helper = narrow(shop, task, {"propose_refund": {}})
    assert "No request has been made" in shop.run("writ", "revoke", "task/part").stdout
    assert refund(shop, "ord_1", **helper) == ["writ"]
    assert refund(shop, "ord_1", writ=task) == "ran"


def test_the_log_shows_the_chain_with_the_words_inert(shop, task):
    helper = narrow(shop, task, {"propose_refund": {}})
    request = shop.submit(shop.sign(10, "ord_1", **helper))["request"]
    other = shop.submit(shop.sign(10, "ord_7"))["request"]
    explained = shop.run("log", "explain", request).stdout
    assert "task/part" in explained
    assert r"Refund ord_1\u001b[2J" in explained
    found = shop.run("log", "search", "--writ", "task").stdout
    assert request in found
    assert other not in found


def test_a_writ_file_works_as_an_editor_saves_it(shop, task):
    task.write_bytes(b"\xef\xbb\xbf" + task.read_bytes().strip() + b"\r\n\r\n")
    assert refund(shop, "ord_1", writ=task) == "ran"
    assert "propose_refund" in writgate("writ", "show", task).stdout


def test_only_an_issuer_issues(shop):
    assert refund(shop, "ord_1", writ=issue(shop, shop.agent_key)) == ["writ"]
