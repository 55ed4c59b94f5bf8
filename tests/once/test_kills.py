"""Django under gunicorn, with agents that retry while its workers are killed and stopped.

For a long run, set WRITGATE_KILLS to the number of kills on each database. WRITGATE_SEED picks
other faults.
"""

import contextlib
import itertools
import os
import random
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

import writgate
from once.bank import connect, sql
from python.rig import ENV, listening, running, until
from writgate.dbapi import Database

KILLS = int(os.environ.get("WRITGATE_KILLS", 7))
SEED = int(os.environ.get("WRITGATE_SEED", 1))
AGENTS, WORKERS, ACCOUNTS = 5, 4, 12
PAST_THE_LEASE = 1.5


def agent(bank, url, number, stop):
    """Gives the amount and the state of each write that it saw end. It abandons some others."""
    choose, ended = random.Random(f"{SEED}-{number}"), {}
    with httpx.Client(timeout=1, verify=False) as client:
        for count in itertools.count():
            if stop.is_set():
                return ended
            note, amount = f"{number}-{count}", choose.randint(1, 99)
            account, retries = choose.randrange(ACCOUNTS), choose.random() < 0.8
            deadline = time.monotonic() + 60
            while note not in ended:
                reply = {}
                with contextlib.suppress(httpx.TransportError):
                    reply = client.post(url, content=bank.sign(note, account, amount)).json()
                assert reply.get("outcome") not in ("denied", "rejected"), reply
                if "state" in reply:
                    assert reply["state"] == "failed" or reply["result"] == {"note": note}
                    ended[note] = amount, reply["state"]
                elif not retries:
                    break
                else:
                    assert time.monotonic() < deadline, reply
                    time.sleep(0.05)


class Faults:
    def __init__(self, master, folder, server):
        self._master, self._folder, self._server = master, folder, server
        self._choose = random.Random(SEED)
        self._killed = set()  # and listed until gunicorn has reaped them

    def _victim(self, step):
        """One of gunicorn's workers that is at that step of a write, or any of them for None."""

        def found():
            workers = Path(f"/proc/{self._master}/task/{self._master}/children").read_text().split()
            self._killed &= set(workers)
            alive = sorted(set(workers) - self._killed)
            return [w for w in alive if not step or (self._folder / f"{step}-{w}").exists()]

        return int(self._choose.choice(until(found)))

    def run(self):
        for number in range(KILLS):
            step = ["written", "committed", None][number % 3]
            os.kill(victim := self._victim(step), signal.SIGKILL)
            self._killed.add(str(victim))
            time.sleep(self._choose.uniform(0.02, 0.1))
            if number % 50 in (2, 5):
                self._stop("written" if number % 50 == 2 else "committed")
            if number % 50 == 6 and self._server:
                self._server.stop("immediate")
                self._server.start()

    def _stop(self, step):
        os.kill(victim := self._victim(step), signal.SIGSTOP)
        try:
            time.sleep(PAST_THE_LEASE)
        finally:
            os.kill(victim, signal.SIGCONT)


def test_every_acknowledged_write_is_there_once(bank, kind, place, server, tmp_path):
    (tmp_path / "at").mkdir()
    stop = threading.Event()
    with contextlib.ExitStack() as stack:
        listener, url = stack.enter_context(listening())
        command = [sys.executable, "-m", "gunicorn", "once.django_site", "--preload"]
        command += ["--workers", WORKERS, "--bind", f"fd://{listener.fileno()}"]
        env = ENV | {"BANK_DATABASE": place, "WRITGATE_LIBRARY": os.environ["WRITGATE_LIBRARY"]}
        options = {"cwd": tmp_path, "env": env, "pass_fds": [listener.fileno()]}
        master = stack.enter_context(running(*command, "--no-control-socket", **options))
        url += "/agent"
        httpx.get(url, params={"agent": "support-agent"}, timeout=60).raise_for_status()

        pool = stack.enter_context(ThreadPoolExecutor(AGENTS))
        stack.callback(stop.set)
        agents = [pool.submit(agent, bank, url, number, stop) for number in range(AGENTS)]
        Faults(master.pid, tmp_path / "at", server if kind == "postgresql" else None).run()
        stop.set()
        ended = {note: end for each in agents for note, end in each.result().items()}

    # What no agent came back for is left to a worker.
    bank.gate.guard("credit", database=Database(lambda: connect(place)))(lambda connection: None)
    worker = writgate.Worker(bank.gate, lambda _: None)
    until(lambda: worker.run_once() == [] and not list(bank.gate.requests()))

    rows = sql(place, "select note, amount from credits")
    table = dict(rows)
    assert len(table) == len(rows) > KILLS
    for note, (amount, state) in ended.items():
        assert table.get(note) == (amount if state == "done" else None), note
    assert sorted(card["args"]["note"] for card in bank.gate.requests("done")) == sorted(table)
    assert bank.has_counted(sum(table.values()))
    records = list(bank.gate.log_search())
    fenced = sum(record["type"] == "fence" for record in records)
    recovered = sum(record.get("from_marker", False) for record in records)
    print(f"{len(table)} writes, {fenced} taken back, {recovered} completed from their markers")
    assert fenced > 0 and recovered > 0
