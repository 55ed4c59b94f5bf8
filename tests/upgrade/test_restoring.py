"""A backup of 0.1.0, with the records that came after it."""

import pytest

from upgrade.versions import PRESENT, Gate, Host, told


@pytest.mark.parametrize("later", ["in the old store", "in the upgraded store", "in an export"])
def test_records_after_a_released_backup_are_taken_back(release, tmp_path, later):
    gate = Gate.create(release, tmp_path, None)
    backup, export = tmp_path / "backup.db", tmp_path / "later.jsonl"
    with Host(release, gate) as host:
        host.pay("erased", customer="eve", note="Eve lives at 7 Elm Street")
    release.run("store", "backup", backup, *gate.words)
    kept = backup.read_bytes()
    with Host(release, gate) as host:
        host.pay("later", customer="ann")
    release.run("log", "erase", "--subject", "eve", "--yes", *gate.words)
    export.write_text(release.run("log", "export", "--evidence", *gate.words).stdout)

    if later == "in the upgraded store":
        with Host(PRESENT, gate) as host:
            host.pay("latest")
    words = ["--later", export] if later == "in an export" else []
    if words:
        for file in gate.home.glob("gate.db*"):
            file.unlink()
    answer = PRESENT.json("store", "restore", backup, *words, *gate.words)

    assert (answer["lost"], answer["whole"]) == (0, not words)
    assert backup.read_bytes() == kept
    assert PRESENT.json("log", "verify", *gate.words)["erased"] == 2
    assert len(PRESENT.json("log", "search", "--subject", "ann", *gate.words)["records"]) == 2
    with Host(PRESENT, gate) as host:
        assert told(host.submit("later", customer="ann")) == "replayed"
