import contextlib
import shutil
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psycopg
import pytest

import writgate
import writgate.dbapi
import writgate.sqlalchemy
from once.bank import POLICY, connect, sql
from once.hosts import DRIVERS, Host, sessions_for
from python.rig import USER, until
from writgate._database import current


@pytest.fixture(params=DRIVERS)
def host(request, bank, kind, place):
    return Host(bank, request.param, kind, place)


@pytest.fixture
def plain(bank, kind, place):
    return Host(bank, "dbapi", kind, place)


def raising(error):
    def then():
        raise error

    return then


def test_a_write_is_done_once_or_fails_at_once(host, bank):
    done = host.submit("a")
    assert (done.done, done.result) == (True, {"note": "a", "call": 1})
    assert host.submit("a").receipt == done.receipt

    assert host.submit("orphan").state == "failed"
    host.then = raising(ValueError("card 4242"))
    failed = host.submit("b")
    assert failed.state == "failed"
    assert b"4242" not in failed.to_json()
    assert host.submit("b").state == "failed"
    host.then = raising(writgate.NothingHappened("Closed."))
    assert host.submit("c").result == {"error": "Closed."}

    host.then = lambda: None
    assert host.submit("d").done
    assert (host.notes(), host.calls) == (["a", "d"], 5)
    assert bank.has_counted(10)


@pytest.mark.parametrize(
    ("driver", "kind"), list(zip(DRIVERS, ["sqlite", "postgresql"] * 2, strict=True))
)
def test_a_retry_or_another_write_settles_a_crash(bank, driver, kind, place):
    host = Host(bank, driver, kind, place)
    for account, note in enumerate(["kept", "lost", "kept-2", "lost-2"]):
        host.crash(note, account, committed="kept" in note)
    until(lambda: len(bank.in_doubt()) == 4)
    assert host.submit("kept", 0).result == {"note": "kept", "call": 1}
    assert host.submit("lost", 1).done
    assert host.submit("next", 2).done
    assert host.submit("next-2", 3).done
    assert host.notes() == ["kept", "kept-2", "lost", "next", "next-2"]
    assert bank.in_doubt() == []
    assert bank.has_counted(25)


def test_a_retry_under_a_new_id_settles_a_crash(bank, kind, place, tmp_path):
    text = POLICY.read_text().replace("version: 1", "version: 2")
    (tmp_path / "2.yaml").write_text(text.replace("repeat_window: 0s", "same_when: [amount]"))
    bank.gate.policy_activate(tmp_path / "2.yaml")
    host = Host(bank, "dbapi", kind, place)
    host.crash("kept", 0, committed=True)
    host.crash("lost", 1, committed=False)
    until(lambda: len(bank.in_doubt()) == 2)
    assert host.submit("kept-again", 0).earlier.state == "done"
    assert host.submit("lost-again", 1).done
    assert host.notes() == ["kept", "lost-again"]


@pytest.mark.parametrize("kind", ["postgresql"])
@pytest.mark.parametrize("driver", ["dbapi", "django", "sqlalchemy"])
def test_a_function_that_hides_a_spoiled_transaction_fails_at_once(bank, driver, kind, place):
    def spoil():
        with contextlib.suppress(Exception):
            current.get().execute("select 1 / 0", {})

    host = Host(bank, driver, kind, place)
    host.then = spoil
    assert host.submit("a").state == "failed"
    assert (host.notes(), host.calls) == ([], 1)


@pytest.mark.parametrize("kind", ["postgresql"])
@pytest.mark.parametrize("step", ["function", "marker"])
def test_a_lost_connection_does_not_fail_the_request(host, server, step):
    def cut():
        server.sql(
            "select pg_terminate_backend(pid, 5000) from pg_stat_activity where usename = 'keeper'"
        )

    def once():
        host.then = lambda: None
        cut()

    assert host.submit("a").done
    if step == "function":  # Django and SQLAlchemy's pool keep the dead connection
        cut()
    else:
        host.then = once
    assert host.submit("b").done
    assert host.notes() == ["a", "b"]


def test_a_worker_settles_and_runs_what_was_approved(plain, bank):
    waiting = plain.submit("approved", 1, 777).request
    bank.gate.vote(bank.boss.sign_vote(bank.gate.review(waiting)["terms"], "approve"))
    plain.crash("approved", 1, 777, committed=False)
    plain.crash("kept", 2, committed=True)
    until(lambda: len(bank.in_doubt()) == 2)
    (outcome,) = writgate.Worker(bank.gate, lambda _: USER).run_once()
    assert (outcome.request, outcome.done) == (waiting, True)
    assert plain.notes() == ["approved", "kept"]
    assert bank.has_counted(782)


@pytest.mark.parametrize("kind", ["postgresql"])
@pytest.mark.parametrize("isolation", ["read committed", "repeatable read"])
@pytest.mark.parametrize("removes", [False, True])
def test_a_slow_attempt_that_wakes_after_the_fence_commits_nothing(bank, place, isolation, removes):
    def isolated():
        connection = connect(place)
        connection.isolation_level = psycopg.IsolationLevel[isolation.upper().replace(" ", "_")]
        return connection

    database, wake, calls = writgate.dbapi.Database(isolated), threading.Event(), []

    @bank.gate.guard("credit", database=database)
    def credit(account, amount, note, connection):
        calls.append(call := len(calls))
        connection.execute("insert into credits (amount) values (%s)", [call])
        assert call > 0 or wake.wait(30)
        return call

    with ThreadPoolExecutor() as pool:
        slow = pool.submit(bank.gate.submit, bank.sign("a"), USER)
        until(lambda: calls and bank.in_doubt())
        assert bank.gate.submit(bank.sign("a"), USER).result == 1
        if removes:
            database.remove_markers(timedelta(0))
            assert sql(place, "select request from writgate_markers") == [("",)]
        wake.set()
        assert slow.result().result == 1
    assert sql(place, "select amount from credits") == [(1,)]


def test_it_stays_in_doubt_while_the_database_cannot_be_asked(plain, bank, place):
    plain.crash("a", committed=False)
    (card,) = until(bank.in_doubt)
    with contextlib.closing(connect(place)) as stopped:
        stopped.execute(f"insert into writgate_markers values ('{card['request']}', 1, '1')")
        assert plain.submit("a").outcome == "in_doubt"
    assert plain.submit("a").done
    assert plain.notes() == ["a"]


def test_a_removed_marker_is_not_taken_for_a_write_that_never_happened(plain, bank):
    plain.crash("a", committed=True)
    plain.database.remove_markers(timedelta(0))
    until(bank.in_doubt)
    assert plain.submit("a").outcome == "in_doubt"
    assert plain.submit("b", 2).done
    plain.database.remove_markers(timedelta(days=1))
    assert len(sql(plain.place, "select * from writgate_markers where result is not null")) == 1
    assert plain.notes() == ["a", "b"]
    with pytest.raises(writgate.InvalidError, match="negative"):
        plain.database.remove_markers(timedelta(days=-1))


def test_removing_markers_under_a_clock_that_is_ahead_stops_no_later_write(plain, monkeypatch):
    assert plain.submit("a").done
    next_year = time.time_ns() + 365 * 86400 * 10**9
    with monkeypatch.context() as patch:
        patch.setattr(time, "time_ns", lambda: next_year)
        plain.database.remove_markers(timedelta(days=90))
    assert sql(plain.place, "select request from writgate_markers") == [("",)]
    assert plain.submit("b").done


@pytest.mark.parametrize("committed", [False, True])
def test_a_commit_that_gets_no_reply(plain, committed):
    real, lost = plain.database.transaction, [ConnectionError()]

    @contextlib.contextmanager
    def transaction(loop):
        with real(loop) as opened:
            yield opened
            if lost and not committed:
                raise lost.pop()
        if lost:
            raise lost.pop()

    plain.database.transaction = transaction
    assert plain.submit("a").result == {"note": "a", "call": 1 if committed else 2}
    assert plain.notes() == ["a"]


def test_a_gate_that_forgot_the_id_does_not_write_again(bank, kind, place, tmp_path):
    bank.gate.close()
    shutil.copytree(tmp_path / "gate", tmp_path / "snapshot")
    bank.gate = writgate.Gate(tmp_path / "gate")
    first = Host(bank, "dbapi", kind, place).submit("a")
    bank.gate.close()
    bank.gate = writgate.Gate(tmp_path / "snapshot")
    restored = Host(bank, "dbapi", kind, place)
    restored.calls = 10
    again = restored.submit("a")
    assert (again.done, again.result, restored.calls) == (True, first.result, 11)
    assert restored.notes() == ["a"]


@pytest.mark.parametrize("driver", ["dbapi", "sqlalchemy"])
def test_a_function_cannot_commit_without_its_marker(bank, place, driver):
    insert = "insert into credits (amount) values (1)"

    def by_dbapi(connection, **_):
        connection.execute(insert)
        connection.commit()

    def by_session(session, **_):
        session.connection().exec_driver_sql(insert)
        session.connection().commit()

    if driver == "dbapi":
        function, database = by_dbapi, writgate.dbapi.Database(lambda: connect(place))
    else:
        sessions = sessions_for(place, is_async=False)
        function, database = by_session, writgate.sqlalchemy.Database(sessions)
    bank.gate.guard("credit", database=database)(function)
    assert bank.gate.submit(bank.sign("a"), USER).state == "failed"
    assert sql(place, "select * from credits") == []


@pytest.mark.parametrize("isolation_level", ["", None])
def test_a_new_table_and_a_result_with_no_json_form(bank, tmp_path, isolation_level):
    file = str(tmp_path / "new.db")
    database = writgate.dbapi.Database(
        lambda: sqlite3.connect(file, isolation_level=isolation_level)
    )
    database.create_table()
    database.create_table()
    with pytest.raises(TypeError, match="must take `connection`"):
        bank.gate.guard("credit", database=database)(lambda **_: None)
    bank.gate.guard("credit", database=database)(lambda connection, **_: [object(), None])
    assert bank.gate.submit(bank.sign("a"), USER).result == ["<object>", None]
    results = sql(file, "select result from writgate_markers order by request")
    assert results == [(None,), ('["<object>",null]',)]
