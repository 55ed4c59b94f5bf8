"""What the pages say is what is so."""

import csv
import io
import json
import re
import sqlite3
import time
from contextlib import closing
from datetime import date, timedelta

import pytest

from console.rig import Console, activate, approvers, many_waiting, open_gate, waiting

on_sqlite = pytest.mark.parametrize("shop", ["sqlite"], indirect=True)


def edit_store(shop, statement, *values):
    with closing(sqlite3.connect(shop.gate / "gate.db", timeout=30)) as db, db:
        assert db.execute(statement, values).rowcount > 0


def kim(shop):
    return shop.new_key("kim", "--approver", "kim", "--roles", "supervisor")


def paid(shop):
    """Gives an approved and paid request, and the indexes of its records."""
    request = waiting(shop)
    shop.run("approve", request, "--key", kim(shop))
    assert shop.resume(request)["outcome"] == "execute"
    shop.complete(request)
    return request, [
        r["index"] for r in shop.json("log", "search", "--request", request)["records"]
    ]


@on_sqlite
@pytest.mark.parametrize("damage", ["vote", "author", "deleted", "garbled", "evidence"])
def test_an_edit_to_the_store_shows_on_every_page(shop, person, damage):
    request, (asked, vote, *_) = paid(shop)
    lines = shop.run("log", "export").stdout.splitlines()
    policy = next(i for i, line in enumerate(lines) if '"type":"policy"' in line)
    person.join("ada", "auditor")
    person.open("/overview")
    person.sees(" records and the store\u2019s state were verified at 20")

    # A gate that meets the edit while it writes a checkpoint pauses, and ends every session.
    checkpointed(shop)

    rewrite = "UPDATE entries SET line = ? WHERE idx = ?"
    index, *edit = {
        "vote": (vote, rewrite, lines[vote].replace("approve", "decline").encode(), vote),
        "author": (policy, rewrite, lines[policy].replace('"by":"', '"by":"x').encode(), policy),
        "deleted": (asked, "DELETE FROM entries WHERE idx BETWEEN ? AND ?", asked, asked + 3),
        "garbled": (vote, rewrite, b"{", vote),
        "evidence": (vote, "UPDATE entries SET erased = 1 WHERE idx = ?", vote),
    }[damage]
    edit_store(shop, *edit)
    failure = f"The log fails verification at record {index}."
    person.sees(failure)
    assert person.all(".notice.good") == []
    for path in ("/", "/search", "/policies", f"/requests/{request}"):
        person.open(path)
        assert failure in person.text()
        assert "No such request" not in person.text()
    if damage == "evidence":
        assert "The store was tampered with." in person.text()
        assert "was erased" not in person.text()


def checkpointed(shop):
    """Waits until the gate has no checkpoint left to write. Gives the log's size."""
    size = len(shop.run("log", "export").stdout.splitlines())
    while int((shop.gate / "checkpoint").read_text().splitlines()[1]) < size:
        time.sleep(0.05)
    return size


@on_sqlite
def test_a_console_that_starts_on_a_log_with_no_policy_record_names_the_record(shop, person):
    activate(shop)
    lost = shop.json("policy", "history")["history"][-1]["index"]
    person.join("ada", "auditor")
    checkpointed(shop)
    person.console.stop()
    edit_store(shop, "DELETE FROM entries WHERE idx = ?", lost)
    with Console(shop, port=person.console.port):
        for path in ("/", "/overview", "/search", "/decided"):
            person.open(path)
            assert f"The log fails verification at record {lost}." in person.text()
            assert "That did not work" in person.text()


@on_sqlite
def test_while_the_log_fails_requests_can_only_be_stopped(shop, person):
    activate(shop, ("    mode: auto\n", "    mode: auto\n    lease: 1s\n"))
    doubt = shop.submit(shop.sign(10, "ord_9"))["request"]
    _, (_, vote, *_) = paid(shop)
    first, second = waiting(shop, "ord_1"), waiting(shop, "ord_2")
    person.join(roles="supervisor,auditor")
    person.run(
        """window.post = (name, body) => fetch(`/api/${name}`, {
             method: "POST", body, headers: {"Content-Type": "application/json",
               "X-CSRF-Token": document.querySelector("[data-csrf]").dataset.csrf}});
           // The log fails between the ballot and the vote, on a page that does not refresh.
           delete document.querySelector("main").dataset.version;
           const get = navigator.credentials.get.bind(navigator.credentials);
           navigator.credentials.get = async (options) => {
             document.title = "signing";
             while (!(await (await fetch("/pulse")).text()).includes("fails verification"));
             return get(options);
           };"""
    )
    checkpointed(shop)
    person.press("Approve", f"#{first}")
    while person.driver.title != "signing":
        time.sleep(0.02)
    edit_store(shop, "UPDATE entries SET erased = 1 WHERE idx = ?", vote)
    person.sees("Nothing can be approved or resolved while the log fails", hurry=False)
    assert approvers(shop, first) == []
    for decision in ("approve", "done", "failed"):
        ballot = json.dumps({"votes": [{"decision": "decline"}, {"decision": decision}]})
        assert (
            person.run("return post('ballot', arguments[0]).then((r) => r.status)", ballot) == 403
        )

    failure = f"The log fails verification at record {vote}."
    text = person.run("return fetch('/search.csv').then((reply) => reply.text())")
    assert {row["warning"] for row in csv.DictReader(io.StringIO(text))} == {failure}
    person.open("/overview")
    assert "In a checkpoint" not in person.text()
    person.open(f"/requests/{doubt}")
    person.sees("It cannot be resolved here while the log fails verification.")
    assert person.all("[data-action=end]") == []
    person.open("/")
    assert person.all("[value=approve]") == []
    person.press("Decline", f"#{first}")
    person.sees("You declined 1 request")
    person.open(f"/requests/{second}")
    person.press("Cancel this request")
    person.sees("Cancelled by sam")


def test_a_card_says_when_the_policy_has_changed_since_it_was_asked(shop, person):
    request = waiting(shop)
    for name in ("kim", "lee"):
        key = shop.new_key(name, "--approver", name, "--roles", "supervisor")
        shop.run("approve", request, "--key", key)
    person.join(roles="supervisor,auditor")
    person.open(f"/requests/{request}")
    assert "Approvals: 1 of 1 from supervisor. Given by kim, lee." in person.text()
    assert "policy has changed" not in person.text()
    activate(shop, ("> 200", "> 100"), ("per: [agent], sum", "per: [user], sum"))
    person.sees("The policy has changed since this was asked, from shop@1 to shop@2.")
    assert "Why it needed a person under shop@1" in person.text()
    assert "This has its approvals" not in person.text()
    assert "The gate counted it afresh" in person.find(".timeline").text
    person.open(f"/search?q={request}")
    assert "Carried over at this time. It dates from 20" in person.text()
    shop.run("policy", "rollback", 1)
    person.open(f"/requests/{request}")
    assert "policy has changed" not in person.text()
    person.open("/policies")
    assert person.texts(".policy .byline")[0].startswith("Rolled back to this version by")


def test_a_proposal_that_is_about_to_lapse_says_so(shop, person):
    activate(shop, ("expires: 24h", "expires: 50s"), ("mode: auto", "mode: propose"))
    waiting(shop, amount=10)
    person.join()
    person.sees("asked just now, lapses in under a minute")
    assert len(person.texts(".why li")) == 1
    assert "Allowed" not in person.find(".why").text


def test_a_card_has_the_totals_as_they_are_now(shop, person):
    requests = [waiting(shop, f"ord_{n}", 140) for n in (1, 2, 3)]
    key = kim(shop)
    for request in requests[:2]:
        shop.run("approve", request, "--key", key)

    def so_far():
        (row,) = [row for row in person.texts(".totals tr") if "customer-month" in row]
        return " ".join(row.removeprefix("customer-month over 30 days").split()[:-2])

    person.join()
    assert so_far() == "0 + 280 approved"
    for request in requests[:2]:
        assert shop.resume(request)["outcome"] == "execute"
    person.open("/")
    assert so_far() == "280"
    assert "Read just now." in person.find(".facts").text


def test_a_selection_shows_its_sum_and_a_held_request_says_why(shop, person):
    activate(shop, ("max: 5000, window: 24h", "max: 250, window: 1h"))
    requests = [waiting(shop, f"ord_{n}", 100.1, f"c-{n}") for n in (1, 2, 3)]
    person.join(roles="supervisor,auditor")
    person.find("#select-all input").click()
    person.find("#selection .note").send_keys("For other requests")
    person.press("Clear")
    person.find("#select-all input").click()
    assert person.find("#selection .note").get_attribute("value") == ""
    person.sees("3 selected, 300.30 EUR in all")
    assert person.texts("#selection .notice") == [
        "This would pass the limit agent-day: 0 used or approved and 300.3 selected, of at most "
        "250. What does not fit will not run now."
    ]
    shop.run("pause")
    person.sees("The gate is paused")
    person.sees("3 selected")
    person.press("Approve selected")
    person.sees("Held by a pause, until an operator ends it.")
    shop.run("unpause")
    for request in requests[:2]:
        assert (
            shop.resume(request, customer=f"c-{requests.index(request) + 1}")["outcome"]
            == "execute"
        )
    until = shop.json("review", requests[2])["held"]["until"]
    person.sees(f"Held by the limit agent-day until {until[:10]} {until[11:13]}")
    person.sees_no("The gate is paused")
    person.sees("Running")
    assert person.texts(".decided .badge") == ["Running", "Running", "Held"]
    person.open(f"/search?q={requests[2]}")
    assert person.texts(".cause") == ["held by agent-day"]
    person.open("/overview")
    assert "approved or held ones too" in person.find(".endings").text


def test_an_approval_that_ended_says_why(shop, person):
    first, second = waiting(shop, amount=60), waiting(shop, amount=70)
    person.join()
    person.find("#select-all input").click()
    person.sees("Some are on the same resource.")
    person.press("Approve selected")
    person.sees("You approved 2 requests")
    shop.resume(first)
    shop.complete(first)
    person.sees("To be checked again")
    assert shop.resume(second, refunded=60)["outcome"] == "needs_approval"
    person.open("/")
    card = person.find(f"#{second}").text
    assert "asked again just now" in card
    assert "any approval from then has ended: order.refunded changed from 0 to 60" in card
    assert "another write ran on its resource" in card
    person.open("/decided")
    ended, stood = person.texts(".records tbody tr")
    assert "Refund order ord_1001" in ended
    assert re.search(r"this approval ended\s.*order.refunded changed from 0 to 60", ended)
    assert "ended" not in stood


def test_a_revoked_approvers_vote_is_marked(shop, person):
    request = waiting(shop)
    shop.run("approve", request, "--key", kim(shop))
    person.join()
    person.sees("Nothing is waiting for you")
    (kid,) = [key["kid"] for key in shop.json("key", "list")["keys"] if key["owner"] == "kim"]
    shop.run("key", "revoke", kid)
    person.sees("An approval by kim no longer counts")
    person.open(f"/requests/{request}")
    person.sees("Approved by kim (supervisor), with a key that is now revoked")


def test_clearing_a_page_shows_the_rest_and_ticks_and_notes_outlast_paging(shop, person):
    many_waiting(shop, 53, 50)
    person.join()
    person.sees("53 waiting for you")
    person.find(".select").click()
    person.find(".request summary").click()
    person.find(".request .note").send_keys("Half a thought")
    person.press("Next")
    person.sees("51 to 53 of 53")
    person.find("#select-all input").click()
    person.sees("4 selected, 200 EUR in all")
    person.press("Previous")
    person.sees("1 to 50 of 53")
    assert person.find(".request .note").get_attribute("value") == "Half a thought"
    person.press("Next")
    person.sees("51 to 53 of 53")
    person.sees("4 selected, 200 EUR in all")
    person.press("Decline selected")
    person.sees("You declined 4 requests")
    assert len(person.all(".request")) == 49
    person.find("#select-all input").click()
    person.find(".select").click()
    person.press("Approve selected")
    person.sees("You approved 48 requests")
    person.sees("48 approved, not yet run")
    assert person.find("#news").size["height"] < 200
    assert person.texts(".request .byline code") == ["orders/ord_2"]


@pytest.mark.parametrize("arrives", [True, False])
def test_it_finds_out_what_became_of_a_vote_with_no_reply(shop, person, arrives):
    request = waiting(shop)
    person.join()
    person.run(
        """const send = fetch;
        window.fetch = async (path, options) => {
          if (path !== "/api/vote") return send(path, options);
          if (arguments[0]) await send(path, options);
          throw new TypeError("Failed to fetch");
        };""",
        arrives,
    )
    person.press("Approve")
    person.sees("You approved 1 request" if arrives else "Your vote did not arrive.")
    assert approvers(shop, request) == (["sam"] if arrives else [])


@pytest.mark.parametrize("is_paid", [True, False])
def test_a_second_vote_says_that_it_added_nothing(shop, person, is_paid):
    request = waiting(shop)
    person.join()
    shop.run(
        "approve",
        request,
        "--key",
        shop.new_key("own", "--approver", "sam", "--roles", "supervisor"),
    )
    if is_paid:
        shop.resume(request)
        shop.complete(request)
    person.press("Approve")
    person.sees("You had already approved 120 EUR on orders/ord_1001, so this vote added nothing.")
    assert "Not counted" not in person.text()


def test_what_became_of_a_vote_stays_until_it_is_dismissed(shop, person):
    request = waiting(shop)
    person.join()
    shop.run("cancel", request)
    person.press("Approve")
    person.sees("Not counted")
    waiting(shop, "ord_2")
    person.sees("orders/ord_2")  # the page has loaded itself again
    person.sees("Not counted")
    person.press("Dismiss")
    person.open("/")
    assert "Not counted" not in person.text()


def test_each_request_shows_its_present_state(shop, person):
    activate(
        shop,
        ("expires: 24h", "expires: 1s"),
        ("    mode: auto\n", "    mode: auto\n    lease: 1s\n"),
    )
    requests = {"Lapsed": waiting(shop, "ord_1")}
    for state, order in (("Failed", "ord_2"), ("In doubt", "ord_3")):
        requests[state] = shop.submit(shop.sign(10, order))["request"]
    shop.complete(requests["Failed"], "--failed")
    person.join("ada", "auditor")
    while shop.json("status", requests["In doubt"], status=None)["outcome"] != "in_doubt":
        time.sleep(0.1)
    person.open("/search?capability=propose_refund")
    assert sorted(person.texts(".records .badge")) == sorted(requests)
    person.open("/search?outcome=execute")
    assert person.texts(".records td:nth-child(2)") == [
        "Allowed, now In doubt",
        "Allowed, now Failed",
    ]
    assert person.all(".good") == []
    for state, request in requests.items():
        person.open(f"/requests/{request}")
        assert person.texts(".event")[-1] == f"Now {state}"
        assert person.all(".good") == []
    person.open(f"/requests/{requests['Lapsed']}")
    assert "It waited too long, and never ran." in person.text()


def test_the_overview_has_the_figures_of_the_report(shop, person):
    paid(shop)
    shop.complete(shop.submit(shop.sign(10.5, "ord_2"), customer="c-2")["request"])
    shop.run("cancel", waiting(shop, "ord_3"))
    shop.submit(shop.sign(500, "ord_4"))
    # Large requests use up the agent's allowance of records soonest.
    with open_gate(shop) as ask:
        for n in range(1, 141):
            assert ask(f"ord_{n}", 10, reason="x" * 30000).outcome != "execute"
    shop.run("log", "checkpoint")
    person.join("ada", "auditor")
    waits = re.search("median (.+), 95%.*longest (.+)", shop.run("report").stdout).groups()
    for period in ("24h", "7d", "30d"):
        report = shop.json("report", "--since", period)
        (refunds,) = [one for one in report["capabilities"] if one["name"] == "propose_refund"]
        person.open(f"/overview?period={period}")
        endings = dict(text.lower().split() for text in person.texts(".endings > div"))
        assert (endings["done"], endings["cancelled"]) == ("2", "1")
        assert endings == {state: str(count) for state, count in refunds["requests"].items()}
        assert "130.5 in 2 requests done" in person.text()
        assert re.search(rf"in a flood\s+{sum(report['summarised'].values())}\b", person.text())
        assert 0 <= int(waits[1].removesuffix(" s")) - refunds["approvals"]["wait"]["max"] < 1
        assert "{} as a rule, and {} at most".format(*waits) in person.text()
    denied = refunds["outcomes"]["denied"]
    person.press(f"Denied {denied}")
    person.sees(f"{denied} results,")
    keys = shop.json("key", "list")["keys"]
    (kid,) = [key["kid"] for key in keys if key["owner"] == "support-agent"]
    person.open(f"/search?q={kid}")
    assert "Refusals" in person.texts(".records .badge")


def test_the_overview_counts_an_archive_or_says_that_it_cannot(shop, person):
    with open_gate(shop) as ask:
        assert {ask(f"ord_{n}", 500).outcome for n in range(1, 261)} == {"denied"}
    archive = shop.folder / "archive"
    assert shop.json("log", "archive", "--before", "0s", "--to", archive)["archived"] > 0
    person.join("ada", "auditor")
    person.open("/overview")
    person.sees("260 requests")
    archive.rename(shop.folder / "moved")
    person.open("/overview")
    person.sees("Part of this period is archived")


def test_a_search_until_a_date_has_that_whole_day(shop, person):
    request = waiting(shop)
    day = date.fromisoformat(shop.json("review", request)["time"][:10])
    person.join("ada", "auditor")
    for spelling in ("%Y-%m-%d", "%Y/%m/%d", "%d %b %Y"):
        person.open(f"/search?q=ord_1001&since={day:{spelling}}&until={day:{spelling}}")
        person.sees("1 result,")
    person.open(f"/search?q=ord_1001&until={day - timedelta(days=1)}")
    person.sees("Nothing matches")
