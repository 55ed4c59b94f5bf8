"""What an auditor reads, and what others may not."""

import csv
import html
import io
import re

from console.rig import activate, many_waiting, waiting


def legend(page):
    return dict(re.findall(r'<a class="(\w+)" href[^>]*>[^<]*<strong>(\d+)', page.text))


def test_an_auditor_follows_the_chart_to_a_decision(shop, person):
    shop.complete(shop.submit(shop.sign(amount=10, order="ord_1"))["request"])
    shop.submit(shop.sign(amount=120, order="ord_2"))
    shop.submit(shop.sign(amount=500, order="ord_3"))
    person.join("ada", "auditor")
    person.press("For others 1")
    person.sees("This is for someone with the role supervisor to decide.")
    assert person.all(".vote[data-terms], .select") == []

    person.press("Overview")
    person.sees("were verified at")
    assert len(person.all(".plot rect")) == 3
    person.press("Denied 1")
    person.sees("500 EUR")
    assert len(person.all(".records tbody tr")) == 1
    person.find(".records a").click()
    person.sees("Refunds cannot exceed what was paid.")
    person.sees("same answer when decided again")


def test_the_chart_counts_each_decision_once_as_the_log_grows(shop, client):
    client.join("ada", "auditor")
    for count in (1, 2, 3):
        shop.submit(shop.sign(amount=500, order=f"ord_{count}"))
        for period in ("24h", "7d", "30d"):
            assert legend(client.get(f"/overview?period={period}")) == {"denied": str(count)}


def test_search_and_inbox_go_page_by_page(shop, client):
    requests = many_waiting(shop, 52)
    client.join("ada", "auditor")

    def follow(path, label):
        seen = []
        while path:
            page = client.get(html.unescape(path)).text
            seen.append(re.findall(r'href="/requests/(\w+)"', page))
            path = "".join(re.findall(rf'href="([^"]*)">{label}', page))
        return seen

    assert follow("/?show=others", "Next") == [requests[:50], requests[50:]]
    # The oldest request has a record on each page, and is listed once.
    shop.run("cancel", requests[0])
    pages = [[requests[0], *requests[:2:-1]], requests[2:0:-1]]
    assert follow("/search?capability=+propose_refund+", "Older") == pages
    assert "52 results" in client.get("/search?q=u-1842").text


def test_search_finds_records_by_their_kind_and_rule(shop, client):
    shop.submit(shop.sign(amount=500, order="ord_1"))
    declined = shop.submit(shop.sign(amount=120, order="ord_2"))["request"]
    key = shop.new_key("kim", "--approver", "kim", "--roles", "supervisor")
    shop.run("decline", declined, "--key", key)
    client.join("ada", "auditor")

    def events(query):
        return re.findall(r'<span class="badge \w+">([^<]+)', client.get(f"/search?{query}").text)

    assert events("type=approval") == ["Declined"]
    assert events("reason=above-ceiling") == ["Denied"]
    assert events("outcome=needs_approval") == ["Needs approval", "Declined"]
    for word in ("ord_2", "orders/ord_2", declined):
        assert events(f"q=+{word}") == ["Declined"]
    for word in ("u-1842", "c-1", "support-agent", "propose_refund"):
        assert events(f"q={word}")[:2] == ["Declined", "Denied"]
    assert events("resource=orders/ord") == []
    (kid,) = [key["kid"] for key in shop.json("key", "list")["keys"] if key["owner"] == "kim"]
    assert events(f"q={kid}") == ["Declined", "Key"]
    assert "add: approver key of kim" in client.get("/search?type=key").text


def test_a_search_downloads_as_a_file_with_no_formula(shop, client):
    request = waiting(shop, amount=120.5)
    name = '=1+1,"x"'
    shop.run(
        "decline", request, "--key", shop.new_key("k", "--approver", name, "--roles", "supervisor")
    )
    client.join("ada", "auditor")
    reply = client.get("/search.csv?type=approval")
    assert reply.getheader("Content-Disposition").startswith("attachment")
    (row,) = csv.DictReader(io.StringIO(reply.text.removeprefix("\ufeff")))
    assert (row["request"], row["state"], row["amount"]) == (request, "declined", "120.5")
    assert row["who"] == "'" + name


def test_a_bad_filter_is_named(client):
    client.join("ada", "auditor")
    page = client.get("/search?since=yesterday")
    assert page.status == 400
    assert "Since must be a date" in page.text.split('class="notice bad"')[-1]
    assert client.get("/search?user=%FF").status == 400
    assert client.get("/search?from=x").status == 400


def test_policy_history_shows_the_differences(shop, client):
    shop.run("pause")
    changes = activate(shop, ("max: 5000", "max: 4000"))["changes"]
    client.join("ada", "auditor")
    page = html.unescape(client.get("/policies").text)
    assert changes
    assert all(change in page for change in changes)
    assert (
        page.index("shop@2")
        < page.index("Active")
        < page.index("was paused")
        < page.index("shop@1")
    )
    text = html.unescape(client.get("/policies/2").text)
    lost, gained = (re.findall(f"<{tag} class=\\w+>(.*)", text) for tag in ("del", "ins"))
    assert [line.replace("1", "2").replace("5000", "4000") for line in lost] == gained
    assert (len(gained), gained[0]) == (2, "version: 2")
    assert "Tighter: no request" in text
    assert "Only a paid or delivered order can be refunded." in text
    assert [client.get(f"/policies/{n}").status for n in (0, 1, 3, "x")] == [404, 200, 404, 404]
    shop.run("policy", "rollback", 1)
    assert "Looser: it allows" in client.get("/policies/3").text


def test_a_long_rule_a_new_capability_and_a_reset_are_shown(shop, person):
    countries = ", ".join(f'"X{n}"' for n in range(50))
    activate(shop, ('"DE"]', f'{countries}, "DE"]'))
    text = (shop.folder / "policy-2.yaml").read_text().replace("version: 2", "version: 3")
    reads = text[text.index("  read_order:") : text.index("  propose_refund:")]
    text += reads.replace("read_order", "read_parcel").replace("any-order", "any-parcel")
    policy = shop.folder / "policy-3.yaml"
    policy.write_text(
        text.replace('"DE"]', '"NL"]').replace("[facts.order.customer]", "[facts.order.country]")
    )
    shop.complete(shop.submit(shop.sign())["request"])
    shop.run("log", "erase", "--user", "u-1842", "--yes")  # so that it cannot be counted again
    shop.run("policy", "activate", policy, "--reset-counts")

    person.join("ada", "auditor")
    person.press("Policies")
    person.sees("Counts were reset")
    assert re.search(r'"X49", "DE"\]\)" becomes .*"X49", "NL"\]\)"', person.text())
    assert "\\" not in person.text()
    person.press("Text and differences")
    person.sees("Looser: it allows")
    assert "- id: any-parcel" in [line.strip() for line in person.texts(".diff ins")]
    assert '"X49", "NL"]' in "".join(person.texts(".diff ins"))


def test_an_approver_sees_only_what_their_roles_may_approve(shop, client):
    request = shop.submit(shop.sign(amount=120, reason="private words"))["request"]
    client.join("hal", "hr")
    pages = {"/": 200, f"/requests/{request}": 404, "/search": 403, "/overview": 403}
    for path, status in {**pages, "/policies": 403}.items():
        page = client.get(path)
        assert page.status == status
        assert not re.search("private words|ord_1001|u-1842", page.text)
    assert client.get(f"/requests/{request}").text == client.get("/requests/req_" + "0" * 32).text

    assert "Waiting" not in client.post("progress", {"requests": [{"request": request}]}).text

    client.join("sam", "supervisor")
    assert "Waiting" in client.post("progress", {"requests": [{"request": request}]}).text
    assert "private words" in client.get(f"/requests/{request}").text
    assert client.get("/search").status == 403


def test_an_erased_request_keeps_its_timeline(shop, client):
    request = shop.submit(shop.sign(reason="private words"))["request"]
    shop.complete(request)
    assert shop.json("log", "erase", "--user", "u-1842", "--yes")["erased"]
    client.join("ada", "auditor")
    page = client.get(f"/requests/{request}").text
    assert "Its evidence was erased." in page
    assert "private words" not in page
    assert "42 EUR" in page
    assert "42 EUR" in client.get("/search").text
