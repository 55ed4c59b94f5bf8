"""Django and SQLAlchemy under gunicorn, with agents that retry while its workers are killed.

Workers are also stopped past their lease. PostgreSQL is crashed, and its replies to COMMIT are
lost. WRITGATE_KILLS is the number of kills in each test, and WRITGATE_SEED picks other faults.
With WRITGATE_SECONDS, the kills end after that long. tests/once/run makes the long run.
"""

import contextlib
import http.client
import itertools
import json
import os
import random
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import writgate
from once.bank import UNLUCKY, connect, sql
from once.wire import Wire
from python.rig import ENV, listening, running, until
from writgate.dbapi import Database

KILLS = int(os.environ.get("WRITGATE_KILLS", 12))
SEED = int(os.environ.get("WRITGATE_SEED", 1))
SECONDS = float(os.environ.get("WRITGATE_SECONDS", "inf"))
PATIENCE = 300  # seconds with no progress
AGENTS, WORKERS, ACCOUNTS = 32, 4, 200
KILLS_A_CRASH, COMMITS_A_DROP = 100, 15
IN_FLIGHT = ["started", "written", "committed", "settling"]


def post(address, envelope):
    """Gives the reply, or {} if none came whole."""
    with contextlib.closing(http.client.HTTPConnection(*address, timeout=60)) as connection:
        try:
            connection.request("POST", "/agent", envelope)
            body = connection.getresponse().read()
            return json.loads(body)
        except (OSError, http.client.HTTPException, json.JSONDecodeError):
            return {}


def agent(bank, address, number, stop):
    """Gives the amount and the state of each write that it saw end. It abandons some others."""
    choose, ended = random.Random(f"{SEED}-{number}"), {}
    for count in itertools.count():
        if stop.is_set():
            return ended
        note, amount = f"{number}-{count}", choose.randint(1, 99)
        account, retries = choose.randrange(ACCOUNTS), choose.random() < 0.9
        deadline = time.monotonic() + PATIENCE
        while "state" not in (reply := post(address, bank.sign(note, account, amount))):
            assert reply.get("outcome") not in ("denied", "rejected"), reply
            assert time.monotonic() < deadline, reply
            time.sleep(choose.uniform(0.5, 1.3))  # to either side of the lease's end
            if not retries:
                break
        else:
            assert reply["state"] == ("failed" if amount == UNLUCKY else "done"), reply
            assert amount == UNLUCKY or reply["result"] == {"note": note}
            ended[note] = amount, reply["state"]


@contextlib.contextmanager
def gunicorn(site, place, folder):
    """Gives its address. It loads the site once, so that a new worker costs only a fork."""
    (folder / "at").mkdir()
    (folder / "stopped").mkdir()
    env = ENV | {"BANK_DATABASE": place, "WRITGATE_LIBRARY": os.environ["WRITGATE_LIBRARY"]}
    env |= {"WRITGATE_KILLS": str(KILLS), "WRITGATE_SEED": str(SEED)}
    with listening() as (listener, _), (folder / "gunicorn.log").open("w") as log:
        command = [sys.executable, "-m", "gunicorn", f"once.{site}_site", "--preload"]
        command += ["--workers", WORKERS, "--bind", f"fd://{listener.fileno()}", "--timeout", 0]
        options = {"cwd": folder, "env": env, "pass_fds": [listener.fileno()], "stderr": log}
        with running(*command, "--no-control-socket", **options) as master:
            until(lambda: os.listdir(folder / "at") or master.poll() is not None)
            assert master.poll() is None, (folder / "gunicorn.log").read_text()
            yield listener.getsockname()


def deaths(folder, agents):
    """Counts the workers as they die. Each is replaced by one with the next number."""
    start = last = time.monotonic()
    dead, total = 0, folder / "kills"
    while not total.is_symlink() or dead < int(os.readlink(total)):
        if (folder / "at" / str(dead + WORKERS)).exists():
            dead, last = dead + 1, time.monotonic()
            yield dead
            continue
        assert not any(each.done() and each.result() for each in agents)  # which raises its error
        assert time.monotonic() < last + PATIENCE
        if last > start + SECONDS:
            (folder / "enough").touch()
        time.sleep(0.05)


@pytest.mark.parametrize("site", ["django", "sqlalchemy"])
def test_every_acknowledged_write_is_there_once(bank, site, kind, place, server, tmp_path):
    stop, commits, crashes = threading.Event(), itertools.count(1), 0
    with contextlib.ExitStack() as stack:
        wire = stack.enter_context(Wire(server, lambda: False))
        address = stack.enter_context(gunicorn(site, wire.reroute(place), tmp_path))
        wire.drops = lambda: next(commits) % COMMITS_A_DROP == 3
        pool = stack.enter_context(ThreadPoolExecutor(AGENTS))
        stack.callback(stop.set)
        count = min(AGENTS, KILLS // 2)
        agents = [pool.submit(agent, bank, address, number, stop) for number in range(count)]
        for kills in deaths(tmp_path, agents):
            if kind == "postgresql" and kills % KILLS_A_CRASH == 8:
                server.stop("immediate")
                server.start()
                crashes += 1
        stop.set()
        ended = {note: end for each in agents for note, end in each.result().items()}

    # What no agent came back for is left to a worker.
    bank.gate.guard("credit", database=Database(lambda: connect(place)))(lambda connection: None)
    worker = writgate.Worker(bank.gate, lambda _: None)
    until(lambda: worker.run_once() == [] and not list(bank.gate.requests()))

    rows = sql(place, "select note, amount from credits")
    table = dict(rows)
    assert len(table) == len(rows) > 0
    for note, (amount, state) in ended.items():
        assert table.get(note) == (amount if state == "done" else None), note
    assert sorted(card["args"]["note"] for card in bank.gate.requests("done")) == sorted(table)
    assert bank.has_counted(sum(table.values()))

    # No worker died of anything else.
    assert (tmp_path / "gunicorn.log").read_text().count("was sent SIGKILL") == kills
    assert len(os.listdir(tmp_path / "at")) == kills + WORKERS
    steps = Counter((tmp_path / "at" / str(n)).read_text().strip() for n in range(kills))
    records = list(bank.gate.log_search())
    seen = {
        "kills": kills,
        "of a write in flight": sum(steps[step] for step in IN_FLIGHT),
        "stops": len(os.listdir(tmp_path / "stopped")),
        "writes": len(table),
        "taken back": sum(record["type"] == "fence" for record in records),
        "ended by a marker": sum(record.get("from_marker", False) for record in records),
    }
    if kind == "postgresql":
        seen |= {"crashes": crashes, "lost replies": len(wire.dropped)}
    print(f"\n{site} on {kind}: {seen}\nkilled at: {dict(steps)}")
    assert all(seen.values())
