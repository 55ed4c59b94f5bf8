"""Times each page of the console on the million-record gate of tests/audit/scale/measure.

    WRITGATE_BUILD=build-release PYTHONPATH=tests:bindings/python \\
    WRITGATE_LIBRARY=build-release/lib/libwritgate.so python -m console.scale GATE

It works on a copy of GATE, to which it adds 10,000 waiting requests.
"""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from console.rig import Client, Console
from support.shop import Shop, order_facts
from writgate import Gate, Key, User


class CopiedShop(Shop):
    def __init__(self, folder, gate):
        self.folder = Path(folder)
        self.gate = shutil.copytree(gate, self.folder / "gate")


def milliseconds(client, path):
    start = time.perf_counter()
    assert client.get(path).status == 200, path
    return (time.perf_counter() - start) * 1000


def fill_inbox(shop):
    with Gate(shop.gate) as gate:
        for agent in (f"agent-{n}" for n in range(1, 21)):
            key = Key(shop.new_key(agent, "--agent", agent))
            for n in range(500):
                order, user = f"ord_9{agent[6:]}{n:06}", User(f"u-{n}", ["support"])
                claims = {"iss": agent, "sub": user.id, "aud": "shop-api", "policy": "shop"}
                claims |= {"capability": "propose_refund", "resource": f"orders/{order}"}
                args = {"order_id": order, "amount": 50, "currency": "EUR", "reason": "broken"}
                request = gate.verify(key.sign_request({**claims, "args": args}), user)
                assert gate.decide(request, order_facts(customer=order)).outcome == "needs_approval"


def main(shop):
    fill_inbox(shop)
    old = shop.json("log", "search", "--type", "approval", "--limit", "1")["records"][0]["request"]
    with Console(shop) as console:
        client = Client(console)
        start = time.perf_counter()
        client.join("ada", "supervisor,auditor")
        print(f"the first inbox after {time.perf_counter() - start:.1f} s", flush=True)
        for words, path in (("Denied", "/overview?period=30d"), ("verified at", "/overview")):
            while words not in client.get(path).text:
                time.sleep(1)
            print(f"{words!r} in {path} after {time.perf_counter() - start:.0f} s", flush=True)
        for path in (
            *("/", "/?sort=largest&page=100", "/?q=u-7", f"/requests/{old}", "/decided"),
            *("/overview?period=30d", "/policies", "/search", "/search?outcome=denied"),
            *("/search?q=agent-7", "/search?q=u-7", "/search?q=ord_7", f"/search?q={old}"),
            *("/search?q=nobody", "/search?until=15d", "/search?outcome=rejected"),
            *("/search?type=policy", "/search?reason=above-ceiling", "/search?reason=none"),
        ):
            median = statistics.median(milliseconds(client, path) for _ in range(7))
            print(f"{path[:46]:<48}{median:8.1f} ms", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(CopiedShop(scratch, sys.argv[1]))
