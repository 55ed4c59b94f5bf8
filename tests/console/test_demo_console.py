"""`examples/refund/run --console`."""

import sqlite3
from contextlib import closing

import pytest

from console.rig import Demo
from support.shop import writgate


@pytest.fixture
def console():
    with Demo() as demo:
        yield demo
    assert not demo.gate.exists()


def test_the_demo_pays_the_refund_that_is_approved_and_not_the_one_declined(console, person):
    def refunds(order):
        with closing(sqlite3.connect(console.gate.parent / "orders.db", timeout=30)) as shop:
            rows = shop.execute("SELECT cents FROM refunds WHERE order_id = ?", [order])
            return sorted(cents for (cents,) in rows)

    person.follow(console.link)
    person.sees("2 waiting")
    assert refunds("ord_1002") == []
    person.press("Decline", "[data-label^='18 EUR']")
    person.sees("Declined")
    person.press("Approve", "[data-label^='120 EUR']")
    person.sees("Done")
    assert (refunds("ord_1002"), refunds("ord_1004")) == ([12000], [1900, 2000])
    writgate("log", "verify", "--gate", console.gate)
