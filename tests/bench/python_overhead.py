"""Measures what the Python binding adds to a durable write through C.

Batches of refunds go through one gate in turn: from a C loop, from a guarded function, and from the
three steps in Python. A ratio is Python's speed over C's, as the median over the rounds, so adding
under 15% is a ratio above 0.87. It needs the Release build in $WRITGATE_BUILD, and a C compiler.
"""

import argparse
import ctypes
import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from decimal import Decimal
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WRITGATE_BUILD", ROOT / "build-release")).resolve()
os.environ["WRITGATE_LIBRARY"] = str(BUILD / "lib" / "libwritgate.so")
sys.path.insert(0, str(ROOT / "bindings" / "python"))

import writgate  # noqa: E402

BATCH = 50
USER = writgate.User("u-1842", ["support"])
PAID = Decimal("149.00")


def facts(order_id):
    order = {"customer": order_id, "status": "paid", "country": "FR", "currency": "EUR"}
    return {"order": order | {"paid": PAID, "refunded": 0}}


def refund(order_id: str, amount: Decimal, currency: str, reason: str):
    return {"refunded": amount}


def make_gate(folder, key):
    policy = folder / "policy.yaml"
    text = (ROOT / "tests" / "support" / "shop.yaml").read_text()
    policy.write_text(re.sub(r"max: (600|5000)\b", "max: 1000000000", text))
    gate = writgate.Gate.create(folder / "gate", "shop-api")
    gate.key_add(key.public, "agent", "support-agent")
    gate.policy_activate(policy)
    gate.guard("propose_refund", facts=facts)(refund)
    return gate


def envelopes(key):
    claims = {"iss": "support-agent", "sub": USER.id, "aud": "shop-api", "policy": "shop"}
    for number in itertools.count(1):
        order, amount = f"ord_{number}", Decimal(100 + number % 4000) / 100
        args = {"order_id": order, "amount": amount, "currency": "EUR", "reason": "damaged"}
        intent = {"capability": "propose_refund", "resource": f"orders/{order}", "args": args}
        yield key.sign_request(claims | intent).encode()


def writers(folder, gate):
    loop, source = folder / "loop.so", Path(__file__).with_suffix(".c")
    flags = [f"-I{ROOT}/include", f"-L{BUILD}/lib", "-lwritgate", f"-Wl,-rpath,{BUILD}/lib"]
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", loop, source, *flags], check=True)
    write_all = ctypes.CDLL(str(loop)).write_all
    handle = ctypes.c_void_p(gate._open())

    def in_steps(envelope):
        request = gate.verify(envelope, USER)
        decision = gate.decide(request, facts(request.args["order_id"]))
        return gate.complete(decision.request, refund(**decision.args))

    return {
        "c": lambda batch: write_all(handle, (ctypes.c_char_p * BATCH)(*batch), BATCH),
        "python_guard": lambda batch: sum(gate.submit(e, USER).done for e in batch),
        "python_steps": lambda batch: sum(in_steps(e).done for e in batch),
    }


def measure(folder, rounds, clock):
    key = writgate.Key.generate(folder / "agent.pem")
    with make_gate(folder, key) as gate:
        ways, supply = writers(folder, gate), envelopes(key)
        times = {name: [] for name in ways}
        for order in itertools.islice(itertools.cycle(itertools.permutations(ways)), rounds):
            for name in order:
                batch = list(itertools.islice(supply, BATCH))
                start = clock()
                done = ways[name](batch)
                times[name].append((clock() - start) / BATCH)
                if done != BATCH:
                    raise SystemExit(f"{name} did only {done} of {BATCH} writes")
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--rounds", type=int, default=120)
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    # In the build folder, since /tmp may be in memory, where nothing is durable.
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        times = measure(Path(folder), options.rounds, clock)
    micros = {name: round(statistics.median(spent) * 1e6) for name, spent in times.items()}
    in_c = times.pop("c")
    ratios = {
        f"{name}_vs_c": round(statistics.median(c / p for c, p in zip(in_c, spent, strict=True)), 3)
        for name, spent in times.items()
    }
    if options.json:
        print(json.dumps({"ratios": ratios, "microseconds": micros}))
        return
    for name, spent in micros.items():
        print(f"{name:20}{spent:6} µs a write")
    for name, ratio in ratios.items():
        print(f"{name:20}{ratio:6.2f}, adding {1 / ratio - 1:.1%}")


if __name__ == "__main__":
    main()
