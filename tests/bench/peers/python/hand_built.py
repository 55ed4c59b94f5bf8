"""Times whole durable writes through refund_gate.py, at the best of several worker counts."""

import itertools
import multiprocessing
import sqlite3
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import jwt
import orjson
from cryptography.hazmat.primitives.asymmetric import ec
from refund_gate import SCHEMA, Gate, rules

# Processes, and threads in each.
WORKERS = [(1, 1), (1, 2), (1, 4), (1, 16), (1, 64), (2, 1), (2, 2), (3, 1), (4, 1), (8, 1)]
WARM_UP = 1000  # fills the WAL, since syncs are slower while it grows
TRIAL = 1500
RESULT = '{"transaction":"txn_3PqR8c2eZvKYlo2C","status":"succeeded"}'
AGENT_KEY = ec.generate_private_key(ec.SECP256R1())
RECEIPT_KEY = ec.generate_private_key(ec.SECP256R1())
FORK = multiprocessing.get_context("fork")


def sign_calls(lines, count):
    """The workload's allowed refunds in turn, each moved to an order and a customer of its own."""
    allowed = itertools.cycle(line for line in lines if line["answer"] == "allow")
    now = int(time.time())
    calls = []
    for n, line in enumerate(itertools.islice(allowed, count), 1):
        claims = line["claims"] | {
            "args": line["claims"]["args"] | {"order_id": f"ord_{n}"},
            "resource": f"orders/ord_{n}",
            "jti": f"{line['claims']['jti'][:8]}-{n:012x}",
            "iat": now,
            "exp": now + 3600,
        }
        facts = {"order": line["facts"]["order"] | {"customer": f"c-{n}", "refunded": 0}}
        token = jwt.encode(claims, AGENT_KEY, "ES256")
        calls.append((token, orjson.dumps(line["user"]), orjson.dumps(facts)))
    return calls


def start_process(path, lock, all_calls):
    global gate, calls
    gate, calls = Gate(path, lock, AGENT_KEY.public_key(), RECEIPT_KEY), all_calls


def write(numbers):
    for n in numbers:
        answer, entry = gate.decide(*calls[n])
        assert answer == "allow", f"write {n} got the answer {answer}"
        gate.complete(entry, RESULT)


def write_in_threads(numbers, threads):
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(write, (numbers[i::threads] for i in range(threads))))


def per_second(calls, processes, threads):
    """Writes a second on a new database, for the calls after the warm-up."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "gate.db")
        with closing(sqlite3.connect(path)) as db:
            db.executescript(SCHEMA)
        with ProcessPoolExecutor(
            processes, FORK, start_process, (path, FORK.Lock(), calls)
        ) as pool:

            def share_out(numbers):
                shares = (numbers[i::processes] for i in range(processes))
                list(pool.map(write_in_threads, shares, itertools.repeat(threads)))

            share_out(range(WARM_UP))
            start = time.perf_counter()
            share_out(range(WARM_UP, len(calls)))
            seconds = time.perf_counter() - start
        with closing(sqlite3.connect(path)) as db:
            (receipts,) = db.execute("SELECT count(receipt) FROM log").fetchone()
        assert receipts == len(calls), f"{receipts} receipts for {len(calls)} writes"
    return round((len(calls) - WARM_UP) / seconds)


def describe(processes, threads):
    return f"{processes} process{'es' * (processes > 1)} of {threads} thread{'s' * (threads > 1)}"


def main():
    lines = [orjson.loads(line) for line in Path(sys.argv[1]).read_bytes().splitlines()]
    for n, line in enumerate(lines, 1):
        answer = rules(line["claims"], line["facts"]["order"])
        assert answer == line["answer"], f"line {n} of the workload: {answer}, not {line['answer']}"

    calls = sign_calls(lines, WARM_UP + TRIAL)
    trials = {}
    for workers in WORKERS:
        trials[workers] = per_second(calls, *workers)
        print(f"  {describe(*workers)}: {trials[workers]} a second", file=sys.stderr)
    best = max(trials, key=trials.get)
    versions = [f"{name} {version(name)}" for name in ("PyJWT", "cedarpy")]
    result = {
        "per_second": per_second(sign_calls(lines, WARM_UP + 2 * trials[best]), *best),
        "version": ", ".join([*versions, f"SQLite {sqlite3.sqlite_version}"]),
        "workers": describe(*best),
    }
    print(orjson.dumps(result).decode())


if __name__ == "__main__":
    main()
