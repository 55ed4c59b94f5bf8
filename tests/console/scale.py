"""Times each page of the console on the million-record gate of tests/audit/scale/measure.

    WRITGATE_BUILD=build-release PYTHONPATH=tests python -m console.scale GATE

It works on a copy of GATE, to which it adds a full inbox.
"""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from console.rig import Client, Console
from support.shop import Shop


class CopiedShop(Shop):
    def __init__(self, folder, gate):
        self.folder = Path(folder)
        self.gate = shutil.copytree(gate, self.folder / "gate")
        self.agent_key = self.new_key("agent", "--agent", "support-agent")


def milliseconds(client, path):
    start = time.perf_counter()
    assert client.get(path).status == 200, path
    return (time.perf_counter() - start) * 1000


def main(shop):
    for n in range(50):
        outcome = shop.submit(shop.sign(50, f"ord_{9_000_000 + n}"), customer=f"new-{n}")
        assert outcome["outcome"] == "needs_approval", outcome
    old = shop.json("log", "search", "--type", "approval", "--limit", "1")["records"][0]["request"]
    with Console(shop) as console:
        client = Client(console)
        client.join("ada", "supervisor,auditor")
        print(f"{'/overview, just after starting':<48}{milliseconds(client, '/overview'):8.1f} ms")
        for path in (
            *("/", f"/requests/{old}", "/overview?period=30d", "/policies", "/search"),
            *("/search?outcome=denied", "/search?agent=agent-7", "/search?user=u-7"),
            *("/search?until=15d", f"/search?request={old}", "/search?resource=orders/ord_7"),
            *("/search?user=nobody", "/search?outcome=rejected", "/search?type=policy"),
        ):
            median = statistics.median(milliseconds(client, path) for _ in range(7))
            print(f"{path[:46]:<48}{median:8.1f} ms", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(CopiedShop(scratch, sys.argv[1]))
