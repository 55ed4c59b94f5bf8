import json
import os
import signal
import subprocess

from once.bank import sql
from python.rig import until
from support.shop import BUILD


def test_the_cpp_example_settles_its_own_crashes(bank, tmp_path):
    file = str(tmp_path / "credits.db")

    def send(note, account, crash=""):
        done = subprocess.run(
            [BUILD / "bin/credits_host", tmp_path / "gate", file],
            input=bank.sign(note, account),
            env=os.environ | {"CRASH": crash},
            stdout=subprocess.PIPE,
            text=True,
            check=False,
        )
        assert done.returncode == (-signal.SIGKILL if crash else 0)
        return None if crash else json.loads(done.stdout)

    first = send("plain", 0)
    assert (first["state"], first["result"]) == ("done", {"credit": 1})
    assert send("plain", 0) == first | {"outcome": "replayed"}

    for account, note in enumerate(["kept", "lost", "kept-2", "lost-2"]):
        send(note, account, "after-commit" if "kept" in note else "before-commit")
    until(lambda: len(bank.in_doubt()) == 4)
    assert send("kept", 0)["result"] == {"credit": 2}
    for note, account in [("lost", 1), ("next", 2), ("next-2", 3)]:
        assert send(note, account)["state"] == "done"

    sql(file, "create unique index one_of_five on credits (note like 'x%') where account = 5")
    assert [send(note, 5)["state"] for note in ("x1", "x2")] == ["done", "failed"]

    notes = [note for (note,) in sql(file, "select note from credits order by note")]
    assert notes == ["kept", "kept-2", "lost", "next", "next-2", "plain", "x1"]
    assert list(bank.gate.requests()) == []
    assert bank.has_counted(35)
