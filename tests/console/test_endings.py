"""An approver resolves a doubt or cancels a request, with a passkey."""

import json
import time

import pytest

from console.rig import activate, waiting
from support.shop import codes, writgate


def verify_export(shop):
    export = shop.folder / "export.jsonl"
    export.write_text(shop.run("log", "export", "--evidence").stdout)
    key = shop.json("log", "key")["log_key"]
    return json.loads(
        writgate("log", "verify", "--export", export, "--log-key", key, "--json").stdout
    )


@pytest.mark.parametrize(
    ("shop", "button", "state"),
    [("sqlite", "It happened", "Done"), ("postgresql", "It did not happen", "Failed")],
    indirect=["shop"],
)
def test_an_approver_resolves_a_doubt(shop, person, button, state):
    activate(shop, ("    mode: auto\n", "    mode: auto\n    lease: 1s\n"))
    request = shop.submit(shop.sign(amount=12.5))["request"]
    person.join()
    while shop.json("status", request, status=None)["outcome"] != "in_doubt":
        time.sleep(0.1)
    before = verify_export(shop)["signatures"]
    person.open(f"/requests/{request}")
    person.press(button)
    person.sees("Resolving needs a note")
    person.find(".doubt .note").send_keys("Asked the bank")
    person.press(button)
    for words in (f"Now {state}", "as resolved by sam, with a passkey", "Asked the bank"):
        person.sees(words)
    assert verify_export(shop)["signatures"] == before + 1
    person.open("/decided")
    (row,) = person.texts(".records tbody tr")
    assert all(part in row for part in (state, "sam", "12.50 EUR"))

    assert shop.json("log", "erase", "--user", "sam", "--yes")["erased"]
    assert "Asked the bank" not in shop.run("log", "export", "--evidence").stdout
    assert shop.json("log", "verify")["ok"]


def test_an_approver_cancels_a_request_as_it_was_shown(shop, person):
    request = waiting(shop)
    person.join()
    person.open(f"/requests/{request}")
    shop.run(
        "approve", request, "--key", shop.new_key("k", "--approver", "kim", "--roles", "supervisor")
    )
    person.press("Cancel this request")
    person.sees("This request has moved on since this was signed")
    person.press("Cancel this request")
    person.sees("Cancelled by sam, with a passkey")
    assert codes(shop.json("status", request)) == ["cancelled"]
    assert verify_export(shop)["ok"]


def test_nobody_is_offered_to_end_their_own_request(shop, client):
    request = waiting(shop)
    client.join("u-1842", "supervisor")
    page = client.get(f"/requests/{request}")
    assert page.status == 200
    assert "Cancel this request" not in page.text
