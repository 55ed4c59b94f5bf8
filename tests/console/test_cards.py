"""What a card says: the policy's own title, amount and changes, and the request's writ."""

import html
import json
import re

import pytest

from console.rig import CARD, activate, many_waiting, waiting
from support.shop import USER, writgate


def text_of(client, path):
    page = client.get(path)
    assert page.status == 200
    return " ".join(html.unescape(re.sub("<[^>]*>", "", page.text)).split())


def test_a_card_has_old_values_beside_new_even_while_it_is_closed(shop, person):
    change = "      changes: [{name: Price, old: facts.order.paid - 44.5, new: args.amount}]\n"
    activate(shop, (CARD, CARD + change))
    many_waiting(shop, 6, 79.9)
    person.join(roles="supervisor,auditor")
    assert person.texts(".compact h2")[0] == "Refund order ord_1"
    assert person.texts(".compact .moves dd") == ["104.50 to 79.90"] * 6
    person.open("/search?q=ord_1")
    (row,) = person.texts(".records tbody tr")
    assert "Refund order ord_1" in row and "Price: 104.50 to 79.90" in row
    text = person.run("return fetch('/search.csv?q=ord_1').then((reply) => reply.text())")
    assert text.endswith('"Refund order ord_1","Price: 104.50 to 79.90",""\r\n')


def test_the_amount_is_the_cards_and_is_never_guessed(shop, client):
    client.join("ada", "supervisor,auditor")
    activate(shop, ("amount: args.amount\n", "amount: args.amount / 100\n"))
    in_cents = waiting(shop, "ord_1")
    activate(shop, (CARD, ""), version=3)
    plain = waiting(shop, "ord_2")
    for path in ("/", f"/requests/{in_cents}", "/search", "/search?type=decision"):
        assert "1.20 EUR" in text_of(client, path)
        assert "120 EUR" not in text_of(client, path)
    assert "Refund part or all of a paid order." in text_of(client, f"/requests/{plain}")


def sign_with_writ(shop, issuer, words):
    grant = {"args": {"order_id": ["ord_7"]}, "uses": 2, "total": {"amount": 140}}
    common = ("--audience", "shop-api", "--agent", "support-agent", "--user", USER["id"])
    writ = shop.folder / "task.writ"
    writ.write_text(
        writgate(
            *("writ", "issue", "--key", issuer, *common, "--id", "task-1", "--words", words),
            *("--grant", json.dumps({"propose_refund": grant})),
        ).stdout
    )

    def sign(amount):
        args = {"order_id": "ord_7", "amount": amount, "currency": "EUR", "reason": "broken"}
        return writgate(
            *("sign", "--key", shop.agent_key, *common, "--policy", "shop", "--writ", writ),
            *("--capability", "propose_refund", "--resource", "orders/ord_7"),
            *("--args", json.dumps(args)),
        ).stdout.strip()

    return sign


@pytest.mark.parametrize("shop", ["sqlite", "postgresql"], indirect=True)
def test_a_writ_is_shown_and_finds_its_requests(shop, client):
    sign = sign_with_writ(shop, shop.new_key("chat", "--issuer", "chat"), "Refund <b>ord_7</b>")
    shop.complete(shop.submit(sign(10))["request"])
    request = shop.submit(sign(120))["request"]
    waiting(shop, "ord_8")
    client.join("ada", "supervisor,auditor")
    for path in ("/", f"/requests/{request}"):
        for words in (
            "Refund <b>ord_7</b>",
            "Issued by chat for u-1842",
            "task-1: only order_id ord_7; used 1 of 2 times; amount 10 of at most 140.",
        ):
            assert words in text_of(client, path)
    (kid,) = [key["kid"] for key in shop.json("key", "list")["keys"] if key["owner"] == "chat"]
    for query in ("writ=task-1", "q=task-1", f"key={kid}&capability=propose_refund"):
        assert "2 results" in text_of(client, f"/search?{query}")
    assert "add: issuer key of chat" in text_of(client, "/search?type=key")

    shop.run("writ", "revoke", "task-1")
    helper = "A" * 43
    shop.run("writ", "revoke", "--helper", helper)
    assert "140. Revoked" in text_of(client, f"/requests/{request}")
    assert "writ task-1" in text_of(client, "/search?type=revocation")
    assert f"revoke: helper key {helper}" in text_of(client, "/search?type=key")


def test_the_words_of_a_writ_that_no_issuer_signed_are_not_shown(shop, client):
    shop.submit(sign_with_writ(shop, shop.agent_key, "The boss agrees")(120))
    client.join("ada", "auditor")
    pages = ["/search", *re.findall(r'href="(/requests/\w+)"', client.get("/search").text)]
    assert "Rejected" in text_of(client, "/search") or "Denied" in text_of(client, "/search")
    for path in pages:
        assert "The boss agrees" not in text_of(client, path)


def test_owners_who_signed_are_told_from_a_name_that_was_typed(shop, client):
    client.join("ada", "auditor")
    for name in ("ann", "bo", "spare"):
        public = writgate("key", "generate", shop.folder / f"{name}.pem").stdout
        (shop.folder / f"{name}.jwk").write_text(public)
    shop.run("owners", "set", "--quorum", 2, shop.folder / "ann.jwk", shop.folder / "bo.jwk")
    policy = shop.folder / "policy.yaml"
    policy.write_text(policy.read_text().replace("version: 1", "version: 2"))
    for words in (
        ("policy", "activate", policy),
        ("key", "add", shop.folder / "spare.jwk", "--agent", "support-agent"),
    ):
        change = shop.json(*words, status=1)["change"]
        for name in ("ann", "bo"):
            shop.run(
                "change", "sign", change, "--key", shop.folder / f"{name}.pem", "--yes", status=None
            )

    signed, typed = "the owners ann, bo, who signed", "(a name that was typed, not signed)"
    newer, older = text_of(client, "/policies").split(
        "Widening the gate takes 2 of the owners ann, bo"
    )
    assert (signed in newer, typed in newer, signed in older, typed in older) == (
        True,
        False,
        False,
        True,
    )
    keys = text_of(client, "/search?type=key")
    assert keys.count(signed) == 1
    assert keys.index(signed) < keys.index(typed)
    assert "any 2 of ann, bo" in text_of(client, "/search?type=owners")
    assert '"ann, bo"' in client.get("/search.csv?type=policy").text


def test_the_overview_shows_how_full_each_agents_limits_are(shop, person):
    shop.complete(shop.submit(shop.sign(10.5, "ord_1"))["request"])
    waiting(shop, "ord_2")
    person.join("ada", "auditor")
    person.open("/overview")
    assert [text.split() for text in person.texts(".fill")] == [
        ["support-agent", "10.5", "of", "5000"],
        ["support-agent", "1", "of", "600"],
    ]
    assert person.find("meter").get_property("value") == 10.5
    assert "agent-day over 24 hours" in person.text()
    assert "Other limits, such as those for each tenant" in person.text()


def test_the_report_counts_one_in_the_singular(shop):
    waiting(shop)
    assert "(auto): 1 decision\n" in shop.run("report").stdout
