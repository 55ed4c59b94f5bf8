"""The upgrade itself: who may run it, beside what, and what a kill leaves."""

import json
import os
import random
import subprocess
import time
from contextlib import ExitStack

import pytest

from upgrade.versions import PRESENT, Gate, Host, told

MORE_WRITES = 550  # their records fill more than two of the upgrade's commits


@pytest.fixture(scope="session")
def longer(release, past, tmp_path_factory):
    gate = past.gate.copy_to(tmp_path_factory.mktemp("longer") / "copy")
    with Host(release, gate) as host:
        for number in range(MORE_WRITES):
            host.pay(f"more-{number}", 1, customer=f"c-{number % 7}")
    return gate


def records(gate):
    return list(map(json.loads, PRESENT.run("log", "export", *gate.words).stdout.splitlines()))


def check_upgraded_once(past, gate):
    with Host(PRESENT, gate) as host:
        assert host.submit("paid", customer="ann")["receipt"] == past.paid["receipt"]
        assert told(host.submit("running", 1, again="-2")) == "busy"
        assert told(host.submit("more-0", 1, again="-2")) == "denied duplicate"
        left = 100 - len(range(0, MORE_WRITES, 7))
        assert told(host.submit("a", left + 1, customer="c-0")) == "denied customer"
        host.pay("b", left, customer="c-0")
        assert host.resume(past.requests["queued"], "of-queued", "bank")["outcome"] == "execute"
        assert host.resume(past.requests["approved"], "of-approved")["outcome"] == "execute"
    types = [record["type"] for record in records(gate)]
    assert (types.count("upgrade"), types.count("restore")) == (1, 0)
    PRESENT.run("log", "verify", "--checkpoint", gate.folder / "last.checkpoint", *gate.words)


@pytest.mark.parametrize("server", ["postgresql"], indirect=True)
def test_postgresql_waits_for_its_owner_and_says_so(release, old):
    for verb in (["info"], ["log", "verify"], ["pause"]):
        assert "writgate store upgrade" in PRESENT.run(*verb, *old.words, status=2).stderr
    refusal = PRESENT.run("store", "upgrade", *old.words, status=None)
    assert refusal.returncode != 0
    assert "owner" in refusal.stderr
    with Host(release, old) as host:
        host.pay("meanwhile")
    settings = (old.home / "gate.json").read_text()
    old.upgrade()
    assert (old.home / "gate.json").read_text() == settings
    with Host(PRESENT, old) as host:
        assert host.submit("meanwhile")["outcome"] == "replayed"


def test_a_second_upgrade_changes_nothing(old):
    first = PRESENT.json(*old.upgrade_words)
    assert first == {"format": 2, "size": len(records(old))}
    assert PRESENT.json(*old.upgrade_words) == first


def test_an_upgrade_that_is_killed_is_run_again(past, longer, tmp_path):
    whole = longer.copy_to(tmp_path / "whole")
    start = time.monotonic()
    PRESENT.run(*whole.upgrade_words)
    seconds = time.monotonic() - start
    chance = random.Random(os.environ.get("WRITGATE_SEED", "8785"))
    kills = 0
    for turn in range(20 if "WRITGATE_LONG" in os.environ else 2):
        gate = longer.copy_to(tmp_path / f"killed-{turn}")
        # Each run goes on from the last, so short lives put a kill in each part of the work.
        for life in range(1, 9):
            upgrade = subprocess.Popen([PRESENT.command, *gate.upgrade_words])
            try:
                assert upgrade.wait(chance.uniform(0, seconds * life / 8)) == 0
                break
            except subprocess.TimeoutExpired:
                upgrade.kill()
                upgrade.wait()
                kills += 1
        PRESENT.run(*gate.upgrade_words)
        check_upgraded_once(past, gate)
    assert kills > 0


def test_several_processes_upgrade_at_once(past, longer, tmp_path):
    gate = longer.copy_to(tmp_path / "copy")
    words = gate.upgrade_words if gate.server else ["info", *gate.words]
    with ExitStack() as stack:
        all_three = [
            stack.enter_context(subprocess.Popen([PRESENT.command, *words])) for _ in range(3)
        ]
        assert [process.wait(120) for process in all_three] == [0, 0, 0]
    check_upgraded_once(past, gate)


def test_a_released_host_that_is_still_open_fails_and_writes_nothing(release, past, old):
    with Host(release, old) as stale:
        stale.pay("before")
        started = stale.submit("started")["request"]
        PRESENT.run(*old.upgrade_words)
        log = records(old)
        for call in (
            lambda: stale.submit("after"),
            lambda: stale.submit("before"),
            lambda: stale.call("submit", "junk", {}),
            lambda: stale.complete(started),
            lambda: stale.resume(past.requests["approved"], "of-approved"),
            lambda: stale.ask("pause"),
            lambda: stale.ask("log_checkpoint"),
        ):
            with pytest.raises(RuntimeError):
                call()
    assert "format" in release.run("info", *old.words, status=2).stderr
    assert records(old) == log
    with Host(PRESENT, old) as host:
        assert not host.ask("info")["paused"]
        assert host.complete(started)["state"] == "done"
        host.pay("after")
    PRESENT.run("log", "verify", *old.words)


def test_no_write_of_a_busy_released_host_is_lost(release, longer, tmp_path):
    gate = longer.copy_to(tmp_path / "copy")
    started = []
    with Host(release, gate) as stale:
        stale.pay("first")
        with (
            subprocess.Popen([PRESENT.command, *gate.upgrade_words]) as upgrade,
            pytest.raises(RuntimeError),
        ):
            for number in range(20000):
                assert stale.submit(f"busy-{number}")["outcome"] == "execute"
                started.append(f"busy-{number}")
        assert upgrade.returncode == 0
    with Host(PRESENT, gate) as host:
        assert {host.submit(order)["outcome"] for order in started} <= {"busy"}
    PRESENT.run("log", "verify", *gate.words)


def test_a_gate_that_the_release_moved_to_postgresql_upgrades(release, server, tmp_path):
    if not server:
        pytest.skip("it is a move to PostgreSQL")
    gate = Gate.create(release, tmp_path, None)
    with Host(release, gate) as host:
        host.pay("before")
    release.run("store", "migrate", "--to", server.new_store(), *gate.words)
    PRESENT.run("store", "upgrade", *gate.words)
    PRESENT.run("log", "verify", *gate.words)
    with Host(PRESENT, gate) as host:
        assert host.submit("before")["outcome"] == "replayed"
