"""Single-threaded workers, as gunicorn has them, on a PostgreSQL server some way off.

Each sync of the server's disk takes 2 ms. The same signed refunds, under the same three limits, go
through Writgate's Python package and through plain SQL with row locks, which keeps no chain and no
evidence. It prints writes a second, as JSON.
"""

import argparse
import json
import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from support.postgres import Server
from support.shop import BUILD, ROOT

os.environ["WRITGATE_LIBRARY"] = str(BUILD / "lib/libwritgate.so")
sys.path.insert(0, str(ROOT / "bindings/python"))

import writgate

AMOUNT = 12
LIMITS = {"order": 200, "customer": 1000, "agent": 10**9}
POLICY = """
policy: shop
version: 1
capabilities:
  refund:
    mode: auto
    reversible: true
    agents: {agents}
    roles: [support]
    resource: orders/{{order}}
    args:
      properties: {{order: {{type: integer}}, amount: {{type: integer, minimum: 1}}}}
      required: [order, amount]
    facts: {{properties: {{customer: {{type: string}}}}, required: [customer]}}
    rules: [{{id: small, allow: args.amount < 50}}]
    limits:
      - {{id: order, per: [resource], sum: args.amount, max: {order}, window: forever}}
      - {{id: customer, per: [facts.customer], sum: args.amount, max: {customer}, window: 30d}}
      - {{id: agent, per: [agent], sum: args.amount, max: {agent}, window: 24h}}
"""
TABLES = """
    CREATE TABLE requests (id text PRIMARY KEY, receipt text);
    CREATE TABLE totals (scope text PRIMARY KEY, spent numeric NOT NULL);
    CREATE TABLE journal (number bigserial PRIMARY KEY, entry text NOT NULL);
"""


class SlowServer(Server):
    def _launch(self, *command):
        disk = shutil.copy(BUILD / "lib/libbench_disk.so", self.folder())  # where its user may read
        return super()._launch("env", f"LD_PRELOAD={disk}", *command)


@contextmanager
def far_store(folder, round_trip):
    with SlowServer() as server:
        server.stop()
        server.start("max_connections=300")
        schema = server.new_schema()
        server.sql(TABLES, schema, "keeper")
        ends = [f"{place}/.s.PGSQL.5432" for place in (folder, server.folder())]
        command = [BUILD / "bin/bench_network", *ends, str(round_trip)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as network:
            try:
                network.stdout.readline()
                yield f"{server.url(schema)}&host={folder}"
            finally:
                network.terminate()


def refund_of(agent, order):
    claims = {"iss": agent, "sub": "u-1", "aud": "shop-api", "policy": "shop"}
    args = {"order": order, "amount": AMOUNT}
    return claims | {"capability": "refund", "resource": f"orders/{order}", "args": args}


@contextmanager
def fleet(folder, url, agent):
    key, user = writgate.Key(folder / f"{agent}.pem"), writgate.User("u-1", ["support"])
    with writgate.Gate(folder / "gate") as gate:

        @gate.guard("refund", facts=lambda order: {"customer": f"of-{order}"})
        def refund(order: int, amount: int):
            return {"refunded": amount}

        yield lambda order: gate.submit(key.sign_request(refund_of(agent, order)), user).done


@contextmanager
def plain_sql(folder, url, agent):
    """Three round trips, of which the first two are the transaction that decides."""
    import jwt
    import psycopg
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    key = load_pem_private_key((folder / f"{agent}.pem").read_bytes(), None)
    public_key = key.public_key()

    def write(order):
        envelope = jwt.encode(refund_of(agent, order) | {"jti": str(uuid.uuid4())}, key, "ES256")
        request = jwt.decode(envelope, public_key, ["ES256"], audience="shop-api")["jti"]
        with database.pipeline():
            database.execute("BEGIN")
            database.execute("INSERT INTO requests VALUES (%s)", [request])
            totals = database.execute(
                "INSERT INTO totals SELECT unnest(%s::text[]), %s ON CONFLICT (scope)"
                " DO UPDATE SET spent = totals.spent + excluded.spent RETURNING spent",
                [[f"orders/{order}", f"of-{order}", agent], AMOUNT],
            )
        if any(spent > most for (spent,), most in zip(totals, LIMITS.values(), strict=True)):
            return False
        with database.pipeline():
            database.execute("INSERT INTO journal (entry) VALUES (%s)", [envelope])
            database.execute("COMMIT")
        database.execute(
            "WITH noted AS (INSERT INTO journal (entry) VALUES (%(receipt)s))"
            " UPDATE requests SET receipt = %(receipt)s WHERE id = %(id)s",
            {"id": request, "receipt": jwt.encode({"request": request}, key, "ES256")},
        )
        return True

    with psycopg.connect(url, autocommit=True) as database:
        yield write


def work(way, place, everyone, seconds, rates):
    first = uuid.uuid4().int % 10**9 * 10**6
    with way(*place) as write:
        write(first)
        everyone.wait(120)
        start, count = time.monotonic(), 0
        while time.monotonic() < start + seconds:
            count += 1
            if not write(first + count):
                sys.exit("a refund was refused")
        rates.put(count / (time.monotonic() - start))


def rate(way, places, seconds):
    everyone, rates = multiprocessing.Barrier(len(places)), multiprocessing.SimpleQueue()
    workers = [
        multiprocessing.Process(target=work, args=(way, place, everyone, seconds, rates))
        for place in places
    ]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    if any(worker.exitcode for worker in workers):
        sys.exit("a worker failed")
    return sum(rates.get() for _ in workers)


def make_gate(folder, url, agents):
    (folder / "policy.yaml").write_text(POLICY.format(agents=json.dumps(agents), **LIMITS))
    with writgate.Gate.create(folder / "gate", "shop-api", store=url) as gate:
        for agent in agents:
            gate.key_add(writgate.Key.generate(folder / f"{agent}.pem").public, "agent", agent)
        gate.policy_activate(folder / "policy.yaml")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=16)
    parser.add_argument("--round-trip", type=int, default=2000, metavar="MICROSECONDS")
    parser.add_argument("--seconds", type=float, default=5, help="of each round")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    agents = [f"agent-{number}" for number in range(options.workers)]
    layouts = {
        "one_worker": agents[:1],
        "one_agent": agents[:1] * options.workers,
        "many_agents": agents,
    }
    samples = defaultdict(list)
    with tempfile.TemporaryDirectory() as name, far_store(name, options.round_trip) as url:
        folder = Path(name)
        make_gate(folder, url, agents)
        for layout in [*layouts] * options.rounds:
            places = [(folder, url, agent) for agent in layouts[layout]]
            for way in (fleet, plain_sql):
                samples[f"{way.__name__}/{layout}"].append(rate(way, places, options.seconds))
    print(json.dumps({name: statistics.median(rates) for name, rates in samples.items()}))


if __name__ == "__main__":
    main()
