"""A supervisor at Chromium, whose passkey is its virtual authenticator."""

import json
import re
import shlex
import time

import pytest
from selenium.webdriver import ActionChains, Keys

from console.rig import activate, approvers, many_waiting, waiting
from support.shop import codes, writgate


def passkey(shop):
    (key,) = [key for key in shop.json("key", "list")["keys"] if "passkey" in key]
    return key


@pytest.mark.parametrize("shop", ["sqlite", "postgresql"], indirect=True)
def test_a_supervisor_approves_the_refund_and_sees_it_paid(shop, person):
    request = waiting(shop, reason="arrived in pieces")
    person.join()
    card = person.find(f"#{request}").text
    for part in ("120 EUR", "u-1842", "arrived in pieces", "a supervisor must approve", "149"):
        assert part in card
    assert [row.text.split()[0] for row in person.all(".over")] == ["order-large", "customer-month"]
    assert shop.resume(request)["outcome"] == "needs_approval"

    person.find(".note").send_keys("Photo checked")
    person.press("Approve")
    person.sees("You approved 1 request")
    person.sees("Approved, not yet run")
    assert shop.resume(request)["outcome"] == "execute"
    shop.complete(request)
    person.sees("Done")
    person.press("120 EUR on orders/ord_1001")
    for part in ("Approved by sam (supervisor)", "Photo checked", "Done", "pay_7"):
        person.sees(part)
    assert shop.json("log", "verify")["ok"]


def test_an_auditor_checks_a_passkeys_approval_later_with_no_gate(shop, person):
    request = waiting(shop)
    person.join()
    before = shop.json("log", "verify")["signatures"]
    person.press("Approve")
    person.sees("You approved 1 request")
    assert shop.json("log", "verify")["signatures"] == before + 1
    shop.run("key", "revoke", passkey(shop)["kid"])

    export = shop.folder / "export.jsonl"
    export.write_text(shop.run("log", "export", "--evidence").stdout)
    verify = ("log", "verify", "--export", export, "--log-key", shop.json("log", "key")["log_key"])
    assert json.loads(writgate(*verify, "--json").stdout)["signatures"] == before + 1

    (approval,) = shop.json("log", "search", "--request", request, "--type", "approval")["records"]
    text = export.read_text()
    (flags,) = re.findall(r"(?<=authenticatorData)\W+([\w-]+)", text)
    export.write_text(text.replace(flags, flags[::-1]))
    (problem,) = json.loads(writgate(*verify, "--json", status=1).stdout)["problems"]
    assert problem["index"] == approval["index"]


def test_new_requests_appear_but_move_nothing_under_someone_who_is_deciding(shop, person):
    person.join()
    first = waiting(shop, "ord_1")
    person.sees("orders/ord_1")
    person.find(".note").send_keys("Half a thought")
    second = waiting(shop, "ord_2")
    person.sees("Something has changed")
    assert [card.get_attribute("id") for card in person.all(".request")] == [first]
    assert person.find(".note").get_attribute("value") == "Half a thought"
    person.press("Something has changed. Refresh")
    person.sees("2 waiting")
    assert [card.get_attribute("id") for card in person.all(".request")] == [first, second]
    assert person.find(".note").get_attribute("value") == "Half a thought"


def test_declining_by_keyboard_alone(shop, person):
    request = waiting(shop)
    person.join()
    keys = ActionChains(person.driver)
    for _ in range(16):
        keys.send_keys(Keys.TAB).perform()
        if person.driver.switch_to.active_element.accessible_name == "Note for the log":
            break
    keys.send_keys("Already refunded", Keys.TAB, Keys.ENTER).perform()
    person.sees("You declined 1 request")
    person.sees("Nothing is waiting")
    assert codes(shop.resume(request)) == ["declined"]
    assert "Already refunded" in shop.run("log", "explain", request).stdout


def test_one_touch_decides_a_selection_and_each_request_stands_alone(shop, person):
    requests = [waiting(shop, f"ord_{n}") for n in range(1, 5)]
    person.join()
    assert [card.get_attribute("id") for card in person.all(".request")] == requests
    touches = person.driver.get_credentials()[0].sign_count
    key = shop.new_key("kim", "--approver", "kim", "--roles", "supervisor")
    shop.run("decline", requests[1], "--key", key)

    person.find("#select-all input").click()
    person.find(f"#{requests[3]} .select").click()
    person.press("Approve selected")
    person.sees("You approved 2 requests")
    person.sees("Not counted: 120 EUR on orders/ord_2. This request is declined")
    assert person.driver.get_credentials()[0].sign_count == touches + 1
    assert [approvers(shop, requests[n]) for n in (0, 2, 3)] == [["sam"], ["sam"], []]
    assert not person.find(".select").is_selected()
    assert shop.json("log", "verify")["ok"]


@pytest.mark.parametrize(("alg", "code"), [("Ed25519", -8), ("RS256", -257)])
def test_other_kinds_of_passkey_approve(shop, person, alg, code):
    request = waiting(shop)
    person.driver.get(person.console.invite("sam", "supervisor")["link"])
    person.sees("This link is for sam")
    person.driver.execute_script(
        """
        const create = navigator.credentials.create.bind(navigator.credentials);
        navigator.credentials.create = (options) => {
          const offered = options.publicKey.pubKeyCredParams;
          options.publicKey.pubKeyCredParams = offered.filter(({ alg }) => alg === arguments[0]);
          return create(options);
        };""",
        code,
    )
    person.press("Create a passkey")
    person.sees("Your passkey is ready.")
    person.press("Sign in with a passkey")
    person.sees("120 EUR")
    person.press("Approve")
    person.sees("You approved 1 request")
    assert (passkey(shop)["alg"], approvers(shop, request)) == (alg, ["sam"])


def test_the_agents_markup_stays_text(shop, person):
    markup = """</dd><img src=x onerror="alert(1)"><script>alert('&amp;')</script>{} <b>Approved"""
    request = waiting(shop, reason=markup + "\u202e\nok")
    person.join(roles="supervisor,auditor")
    for path in ("/", f"/requests/{request}"):
        person.open(path)
        words = person.find(".agent").text
        assert "own words" in words
        assert markup + r"\u202e\nok" in words
        assert person.all("main img, main script, main b") == []
    person.open("/search?user=%22%3E%3Cb%3E")
    assert person.find("[name=user]").get_attribute("value") == '"><b>'


def test_an_assertion_for_one_request_is_refused_for_another(shop, person):
    first, second = waiting(shop, "ord_1"), waiting(shop, "ord_2")
    person.join()
    # The passkey is handed the first request's challenge both times, and signs it only the second.
    person.driver.execute_script("""
        const get = navigator.credentials.get.bind(navigator.credentials);
        navigator.credentials.get = async (earlier) => {
          navigator.credentials.get = () => get(earlier);
          throw new Error("put off");
        };""")
    person.press("Approve", f"#{first}")
    person.sees("Put off.")
    person.press("Approve", f"#{second}")
    person.sees("its challenge does not match")
    assert approvers(shop, first) == approvers(shop, second) == []


def test_nothing_is_approved_unless_the_device_verifies_its_owner(shop, person):
    request = waiting(shop)
    person.join()
    person.driver.set_user_verified(False)
    person.press("Approve")
    person.sees("The passkey was not used")
    assert approvers(shop, request) == []


def test_a_revoked_passkey_is_refused_and_its_page_is_cleared(shop, person):
    request = waiting(shop)
    person.join()
    shop.run("key", "revoke", passkey(shop)["kid"])
    person.sees("Your session has ended", hurry=False)
    assert "120" not in person.text()
    person.press("Sign in with a passkey")
    person.sees("This passkey is revoked.")
    assert "120" not in person.text()
    assert approvers(shop, request) == []


def test_a_link_works_once_and_signing_out_ends_the_session(person):
    link = person.console.invite("sam", "supervisor")["link"]
    person.driver.get(link)
    person.sees("This link is for sam, as supervisor.")
    person.press("Create a passkey")
    person.sees("Your passkey is ready.")
    person.press("Sign in with a passkey")
    person.sees("Nothing is waiting")
    person.press("Sign out")
    person.sees("Sign in to Writgate")
    person.driver.get(link)
    person.sees("This link has been used")


def test_what_changed_after_it_was_shown_is_not_approved(shop, person):
    request = waiting(shop)
    person.join()
    shop.complete(shop.submit(shop.sign(amount=10))["request"])
    person.press("Approve")
    person.sees("Not counted")
    person.sees("has changed since this was asked")
    assert person.all("[data-action=voteOne][value=approve]") == []
    assert approvers(shop, request) == []


def test_a_request_in_doubt_stands_out_with_a_command_that_works(shop, person):
    activate(shop, ("    mode: auto\n", "    mode: auto\n    lease: 1s\n"))
    request = shop.submit(shop.sign(amount=12.5))["request"]
    while shop.json("status", request, status=None)["outcome"] != "in_doubt":
        time.sleep(0.1)
    person.join("ada", "auditor")
    assert "1 in doubt" in person.find(".doubt").text
    assert "12.50 EUR" in person.find(".doubt").text
    person.press("Refund order ord_1001", ".doubt")
    person.sees("Do not do it again by hand")
    steps = person.find(".steps").text
    assert "look for 12.50 EUR on orders/ord_1001, at 20" in steps
    assert f"If your service passes on each request\u2019s name, also look up {request}" in steps
    assert person.all("[data-action=end]") == []
    shop.run(*shlex.split(person.texts(".doubt pre")[1])[1:])
    person.sees("Now Failed")


def test_no_page_is_wider_than_the_screen(shop, person):
    request = waiting(shop, reason="x" * 500)
    person.join(roles="supervisor,auditor")
    for path in (
        "/",
        f"/requests/{request}",
        "/overview",
        "/search?key=k",
        "/search",
        "/policies",
        "/policies/1",
    ):
        person.open(path)
        for width in (320, 820, 1280):
            person.resize(width)
            page = person.find("html")
            assert page.get_property("scrollWidth") <= page.get_property("clientWidth"), path


def test_every_control_is_large_enough_to_touch(shop, person):
    many_waiting(shop, 6)
    person.join(roles="supervisor,auditor")
    person.resize(390)
    person.find(".select").click()
    controls = "button, select, summary, a:not(.skip), input:not([type=checkbox]), label"
    for path in ("/", "/search", "/overview", "/policies", "/nowhere"):
        person.open(path)
        small = person.run(
            """return [...document.querySelectorAll(arguments[0])]
                 .filter((e) => e.checkVisibility() && Math.min(e.offsetWidth, e.offsetHeight) < 44)
                 .map((e) => e.outerHTML)""",
            controls,
        )
        assert small == []


def test_a_long_inbox_is_filtered_and_sorted_and_counts_only_what_is_mine(shop, person):
    for n, amount in enumerate((60, 90.5, 70, 140, 80, 55, 65), 1):
        request = waiting(shop, f"ord_{n}", amount)
    shop.run(
        "approve",
        request,
        "--key",
        shop.new_key("kim", "--approver", "kim", "--roles", "supervisor"),
    )
    person.join()
    assert person.texts(".choices a span") == ["6", "0", "1"]
    assert max(card.size["height"] for card in person.all(".request")) < 120
    person.open("/?sort=largest")
    assert person.texts(".amount")[:3] == ["140 EUR", "90.50 EUR", "80 EUR"]
    person.find("[name=q]").send_keys("ORD_3", Keys.ENTER)
    person.sees("1 to 1 of 1")
    person.press("Decline")
    person.sees("You declined 1 request")
    person.press("Decided")
    person.sees("Your own votes")
    (row,) = person.texts(".records tbody tr")
    assert all(part in row for part in ("Declined", "orders/ord_3", "70 EUR"))


def test_each_tier_and_the_user_see_what_waits_for_them(shop, person):
    activate(
        shop,
        (
            "      - id: small\n",
            "      - {id: confirm, approval: true, by: user}\n      - id: small\n",
        ),
    )
    request = waiting(shop)
    person.join("u-1842", "support")
    person.sees("1 waiting for you")
    assert "0 of 1 from the user" in person.text()
    assert "0 of 1 from supervisor" in person.text()
    person.press("Approve")
    person.sees("Nothing is waiting for you")
    assert person.texts(".choices a span") == ["0", "1", "0"]
    assert approvers(shop, request) == ["u-1842"]


def test_joiners_stay_in_words_and_emoji_that_need_them(shop, client):
    needed = "\U0001f469\u200d\U0001f4bb \u0645\u06cc\u200c\u0631\u0648\u0645"
    waiting(shop, reason=needed + " pa\u200did \u0645\u200c\u200c\u0645")
    client.join("sam", "supervisor")
    assert needed + " pa\\u200did \u0645\\u200c\\u200c\u0645" in client.get("/").text
