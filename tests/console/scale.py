"""Times each page of the console on a gate with a million records, and 10,000 requests waiting.

    WRITGATE_BUILD=build-release PYTHONPATH=tests:bindings/python \\
    WRITGATE_LIBRARY=build-release/lib/libwritgate.so python -m console.scale GATE

The build needs the targets writgate, writgate_cli and fill_log. GATE is made if it is not there,
and that of tests/audit/scale/measure will do. The waiting requests are added to a copy. With
--postgres the copy is moved to a PostgreSQL server of its own. Each time is the median of seven.
After the pages come the searches and the count that are behind them, in this process.
"""

import argparse
import contextlib
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from console.rig import Client, Console, open_gate, with_card
from support.postgres import Server
from support.shop import BUILD, POLICY, WRITGATE, Shop
from writgate import Gate


class CopiedShop(Shop):
    def __init__(self, folder, gate):
        self.folder = Path(folder)
        self.gate = shutil.copytree(gate, self.folder / "gate")


def print_time(name, call):
    def once():
        start = time.perf_counter()
        call()
        return (time.perf_counter() - start) * 1000

    print(f"{name[:46]:<48}{statistics.median(once() for _ in range(7)):8.1f} ms", flush=True)


def time_page(client, path):
    def get():
        assert client.get(path).status == 200, path

    print_time(path, get)


def time_searches(shop, request):
    with Gate(shop.gate) as gate:
        print_time("request_counts", gate.request_counts)
        for query in (
            *({}, {"agent": "agent-7"}, {"user": "u-7"}, {"subject": "c-12"}, {"request": request}),
            *({"resource": "orders/ord_7"}, {"outcome": "rejected"}, {"type": "policy"}),
            *({"reason": "above-ceiling"}, {"reason": "none"}, {"writ": "none"}, {"until": "15d"}),
            {"agent": "agent-7", "outcome": "denied"},
        ):
            options = {**query, "newest_first": True, "details": True}
            print_time(f"search {query}", lambda page=options: next(gate.log_search(**page), None))


def add_card(shop):
    with Gate(shop.gate) as gate:
        text = gate.policy_text("shop@1")["text"]
    policy = shop.folder / "policy.yaml"
    policy.write_text(with_card(text).replace("version: 1", "version: 2"))
    shop.run("policy", "activate", policy)


def fill_inbox(shop, count):
    for agent in range(1, 21):
        name = f"agent-{agent}"
        with open_gate(shop, name, shop.new_key(name, "--agent", name)) as ask:
            for n in range(count // 20):
                assert ask(f"ord_9{agent}{n:06}", 50, f"u-{n}").outcome == "needs_approval"


def main(shop):
    old = shop.json("log", "search", "--type", "approval", "--limit", "1")["records"][0]["request"]
    with Console(shop) as console:
        client = Client(console)
        start = time.perf_counter()
        client.join("ada", "supervisor,auditor")
        print(f"the first inbox after {time.perf_counter() - start:.1f} s", flush=True)
        for words, path in (("Denied", "/overview?period=30d"), ("verified at", "/overview")):
            while words not in client.get(path).text:
                assert time.perf_counter() - start < 1800, f"{path} never had {words!r}"
                time.sleep(1)
            print(f"{words!r} in {path} after {time.perf_counter() - start:.0f} s", flush=True)
        for path in (
            *("/", "/?sort=largest&page=100", "/?q=u-7", f"/requests/{old}", "/decided"),
            *("/overview?period=30d", "/policies", "/search", "/search?outcome=denied"),
            *("/overview", "/policies/2"),
            *("/search?q=agent-7", "/search?q=u-7", "/search?q=ord_7", f"/search?q={old}"),
            *("/search?q=nobody", "/search?until=15d", "/search?outcome=rejected"),
            *("/search?type=policy", "/search?reason=above-ceiling", "/search?reason=none"),
        ):
            time_page(client, path)
    time_searches(shop, old)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gate")
    parser.add_argument("--records", type=int, default=1000000, help="if GATE must be made")
    parser.add_argument("--waiting", type=int, default=10000)
    parser.add_argument("--postgres", action="store_true")
    wanted = parser.parse_args()
    if not Path(wanted.gate).exists():
        fill = [BUILD / "bin" / "fill_log", wanted.gate, POLICY, str(wanted.records)]
        subprocess.run(fill, check=True, stdout=subprocess.DEVNULL)
    with contextlib.ExitStack() as stack:
        copy = CopiedShop(stack.enter_context(tempfile.TemporaryDirectory()), wanted.gate)
        add_card(copy)
        fill_inbox(copy, wanted.waiting)
        if wanted.postgres:
            url = stack.enter_context(Server()).new_store()
            # Not through Shop.run, which gives up after two minutes.
            move = ["store", "migrate", "--to", url, "--yes", "--gate", copy.gate]
            subprocess.run([WRITGATE, *move], check=True)
        main(copy)
