"""Measures what a marker adds to a guarded write.

Two gates take batches of credits in turn. Both functions insert the same row and commit it durably:
one in a transaction of its own, and the other with `database=`. The figure is the median over the
rounds of their ratio. It needs the Release build in $WRITGATE_BUILD, and PostgreSQL's programs.
"""

import argparse
import contextlib
import itertools
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.setdefault("WRITGATE_BUILD", str(ROOT / "build-release"))).resolve()
os.environ["WRITGATE_LIBRARY"] = str(BUILD / "lib" / "libwritgate.so")
sys.path[:1] = [str(ROOT / "bindings" / "python"), str(ROOT / "tests")]

import django  # noqa: E402
import sqlalchemy  # noqa: E402
from django.conf import settings  # noqa: E402
from django.db import connections, transaction  # noqa: E402

import writgate.dbapi  # noqa: E402
import writgate.django  # noqa: E402
import writgate.sqlalchemy  # noqa: E402
from once.bank import CREDITS, Bank, connect, django_database, sql  # noqa: E402
from once.hosts import sessions_for  # noqa: E402
from python.rig import USER  # noqa: E402
from support.postgres import Server  # noqa: E402

BATCH = 25


def by_django(kind, place):
    def marked(account: int, amount: int, note: str):
        with connections[kind].cursor() as cursor:
            cursor.execute("insert into credits (note, amount) values (%s, %s)", [note, amount])
        return {"note": note}

    return transaction.atomic(kind)(marked), marked, writgate.django.Database(kind)


def by_sqlalchemy(kind, place):
    sessions = sessions_for(place, is_async=False)
    insert = sqlalchemy.text("insert into credits (note, amount) values (:note, :amount)")

    def marked(account: int, amount: int, note: str, session):
        session.execute(insert, {"note": note, "amount": amount})
        return {"note": note}

    def plain(account: int, amount: int, note: str):
        with sessions.begin() as session:
            return marked(account, amount, note, session)

    return plain, marked, writgate.sqlalchemy.Database(sessions)


def by_dbapi(kind, place):
    """Each write opens a connection, with a marker or without."""
    slots = "?, ?" if kind == "sqlite" else "%s, %s"

    def marked(account: int, amount: int, note: str, connection):
        connection.execute(f"insert into credits (note, amount) values ({slots})", [note, amount])
        return {"note": note}

    def plain(account: int, amount: int, note: str):
        with contextlib.closing(connect(place)) as connection, connection:
            return marked(account, amount, note, connection)

    return plain, marked, writgate.dbapi.Database(lambda: connect(place))


def compare(folder, rounds, plain, marked, database):
    database.create_table()
    banks, times, numbers = {}, {"plain": [], "marked": []}, itertools.count()
    with contextlib.ExitStack() as stack:
        for name, function, where in [("plain", plain, None), ("marked", marked, database)]:
            banks[name] = Bank(Path(tempfile.mkdtemp(dir=folder)))
            stack.enter_context(banks[name].gate).guard("credit", database=where)(function)
        for order in itertools.islice(itertools.cycle(itertools.permutations(banks)), rounds):
            for name in order:
                bank = banks[name]
                batch = [
                    bank.sign(f"{folder.name}-{n}", n) for n in itertools.islice(numbers, BATCH)
                ]
                start = time.perf_counter()
                done = sum(bank.gate.submit(envelope, USER).done for envelope in batch)
                times[name].append((time.perf_counter() - start) / BATCH)
                if done != BATCH:
                    raise SystemExit(f"{folder.name} did only {done} of {BATCH} {name} writes")
    ratio = statistics.median(m / p for p, m in zip(times["plain"], times["marked"], strict=True))
    micros = {f"{name}_us": round(statistics.median(spent) * 1e6) for name, spent in times.items()}
    return micros | {"added": round(ratio - 1, 3)}


def measure(folder, server, rounds):
    places = {"sqlite": str(folder / "bank.db"), "postgresql": server.new_store()}
    sql(places["sqlite"], "pragma journal_mode = wal")
    databases = {kind: django_database(place) for kind, place in places.items()}
    settings.configure(DATABASES=databases | {"default": {}})
    django.setup()
    figures = {}
    for kind, place in places.items():
        sql(place, CREDITS)
        for driver in (by_django, by_sqlalchemy, by_dbapi):
            name = f"{driver.__name__.removeprefix('by_')}_{kind}"
            (folder / name).mkdir()
            figures[name] = compare(folder / name, rounds, *driver(kind, place))
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--rounds", type=int, default=30)
    options = parser.parse_args()
    # Not in /tmp, which may be in memory, where nothing is durable.
    with tempfile.TemporaryDirectory(dir=BUILD) as folder, Server() as server:
        figures = measure(Path(folder), server, options.rounds)
    if options.json:
        print(json.dumps(figures))
        return
    for name, each in figures.items():
        plain, marked, added = each.values()
        print(f"{name:24}{plain:6} µs a write, {marked:6} µs with a marker, adding {added:.1%}")


if __name__ == "__main__":
    main()
