"""With `tenants: true`, nobody sees or decides another tenant's request."""

import json
import re

import pytest

from console.rig import activate, approvers
from support.shop import USER, order_facts
from writgate import Gate, InvalidError

AUDIT_PAGES = ("/search", "/search.csv", "/search?type=decision", "/search?q=u-1842", "/overview")


@pytest.fixture
def requests(shop):
    activate(shop, ("policy: shop\n", "policy: shop\ntenants: true\n"))
    names = {}
    for tenant, order in (("acme", "ord_111"), ("zenith", "ord_999")):
        words = (
            "--user",
            json.dumps({**USER, "tenant": tenant}),
            "--facts",
            json.dumps(order_facts()),
        )
        outcome = shop.json("submit", *words, stdin=shop.sign(120, order), status=1)
        names[tenant] = outcome["request"]
    return names


def seen(client, path, requests):
    text = client.get(path).text
    return [tenant for tenant, request in requests.items() if request in text]


def test_a_back_office_with_a_blank_tenant_is_shown_nothing(shop, requests):
    names = list(requests.values())
    with Gate(shop.gate) as gate:
        own = {names[0]: gate.review(names[0], tenant="acme")}
        assert gate.reviews(names, tenant="acme")["reviews"] == own
        assert gate.reviews(names, tenant="*")["reviews"].keys() == set(names)
        assert gate.reviews(names, tenant="", roles=["supervisor"])["reviews"] == {}
        for look in (
            lambda: gate.review(names[0], tenant=""),
            lambda: gate.reviews(names, tenant=""),
            lambda: list(gate.requests(tenant="")),
        ):
            with pytest.raises(InvalidError, match="is empty"):
                look()


@pytest.mark.parametrize("roles", ["supervisor", "auditor", "supervisor,auditor"])
def test_a_person_sees_only_their_tenant(shop, client, requests, roles):
    client.join("sam", roles, "acme")
    other = requests["zenith"]
    inbox = "/" if "supervisor" in roles else "/?show=others"
    assert seen(client, inbox, requests) == ["acme"]
    assert sorted(re.findall(r"<span>(\d+)</span></a>", client.get("/").text)) == ["0", "0", "1"]
    for path in ("/", "/?show=others", "/decided", "/search?tenant=zenith", *AUDIT_PAGES):
        assert not re.search(f"zenith|ord_999|{other}", client.get(path).text), path
    assert "/requests/" not in client.get(f"/search?q={other}").text
    assert client.get(f"/requests/{requests['acme']}").status == 200
    assert client.get(f"/requests/{other}").text == client.get("/requests/req_" + "0" * 32).text
    assert client.get("/policies").status == client.get("/policies/1").status == 403
    assert "Waiting" not in client.post("progress", {"requests": [{"request": other}]}).text
    terms = shop.json("review", other)["terms"]
    assert json.loads(client.post("selection", {"terms": [terms]}).text)["sum"] == ""
    if "auditor" in roles:
        assert seen(client, "/search?q=u-1842", requests) == ["acme"]
        assert "<small>1 request</small>" in client.get("/overview").text


def test_with_no_tenant_nothing_is_seen_even_after_tenants_are_dropped(shop, client, requests):
    client.join("ada", "supervisor,auditor")
    paths = ("/", "/?show=others", "/policies", f"/requests/{requests['acme']}", *AUDIT_PAGES)
    assert {client.get(path).status for path in paths} == {403}
    for request in requests.values():
        shop.run("cancel", request)
    activate(shop, version=3)
    assert client.get("/").status == 200
    assert [seen(client, path, requests) for path in paths] == [[]] * len(paths)


def test_a_person_of_every_tenant_sees_all_and_which_is_whose(client, requests):
    client.join("ada", "supervisor,auditor", "*")
    for path in ("/", "/search"):
        assert seen(client, path, requests) == ["acme", "zenith"]
    assert "tenant <strong>zenith" in client.get("/").text
    page = client.get("/search?q=u-1842").text
    assert "Nothing found without a tenant" in page and "fill in the tenant" in page
    assert "fill in the tenant" not in client.get(f"/search?q={requests['acme']}").text
    assert "No record of this tenant" in client.get("/search?q=u-1842&tenant=acmee").text
    assert "Nothing matches" in client.get("/search?q=u-7&tenant=acme").text
    assert "agent-day" in client.get("/").text
    assert seen(client, "/search?q=ord_999&tenant=zenith", requests) == ["zenith"]


def test_a_passkey_sees_totals_and_decides_only_for_its_tenant(shop, person, requests):
    person.join(tenant="acme")
    assert "customer-month" in person.find(".totals").text
    assert "agent-day" not in person.find(".totals").text  # it counts every tenant's refunds
    other = json.dumps(shop.json("review", requests["zenith"])["terms"])
    person.run("document.querySelector('.request .vote').dataset.terms = arguments[0]", other)
    person.press("Approve")
    person.sees("not registered for the tenant")
    person.press("Approve")
    person.sees("You approved 1 request")
    assert [approvers(shop, request) for request in requests.values()] == [["sam"], []]
