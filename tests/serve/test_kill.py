"""Kills replicas at random under load. WRITGATE_KILLS says how often."""

import contextlib
import itertools
import os
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from serve.rig import Rig, request_of
from support.postgres import Server


@pytest.fixture(params=["sqlite", "postgresql"])
def rig(request, tmp_path):
    with contextlib.ExitStack() as stack:
        init = ()
        if request.param == "postgresql":
            init = ("--store", stack.enter_context(Server()).new_store())
        made = Rig(tmp_path, init)
        with made.cleanup:
            yield made


def test_no_write_happens_twice(rig):
    seed = int(os.environ.get("WRITGATE_SEED", 1))
    chance, orders, ended = random.Random(seed), itertools.count(), threading.Event()
    rig.shop.on_writes(lambda _: time.sleep(random.uniform(0, 0.02)) or (200, {}))
    replicas = [rig.serve(), rig.serve()]
    approve = threading.Lock()
    told, lost = {}, []

    def client(number):
        """Sends each refund until it has an answer. The first client's need approval."""
        while not ended.is_set():
            order = f"o{next(orders)}"
            options = {"meta": {"writgate/id": order}} if number % 2 else {}
            while order not in told:
                try:
                    served = random.choice(replicas)
                    result = served.refund(1 if number else 60, order, "quick_refund", **options)
                except httpx.TransportError:
                    lost.append(order)
                    time.sleep(0.02)
                    continue
                outcome = result.get("_meta", {}).get("writgate/outcome", "busy")
                if outcome == "needs_approval":
                    with approve:
                        rig.run("approve", request_of(result), "--key", rig.boss, status=None)
                elif outcome != "busy":
                    told[order] = result["_meta"].get("writgate/state", outcome)

    with ThreadPoolExecutor(12) as pool:
        clients = [pool.submit(client, number) for number in range(12)]
        try:
            for _ in range(int(os.environ.get("WRITGATE_KILLS", 12))):
                time.sleep(chance.uniform(0.02, 0.4))
                victim = chance.randrange(2)
                replicas[victim].process.kill()
                replicas[victim] = rig.serve()
        finally:
            ended.set()
    for one in clients:
        one.result()

    sent = Counter(call.target.split("/")[2] for call in rig.shop.writes)
    print(f"{len(sent)} writes, {len(set(lost))} retried, and told {Counter(told.values())}")
    assert set(sent.values()) == {1}
    assert set(told.values()) <= {"done", "in_doubt"}
    assert {order for order, state in told.items() if state == "done"} <= set(sent)
    assert set(lost) & set(sent), "no kill met a write"
    assert [served.stop() for served in replicas] == [0, 0]
    rig.run("log", "verify")
