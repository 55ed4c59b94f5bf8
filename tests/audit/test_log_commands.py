"""The log's verbs, as an operator or an auditor types them."""

import contextlib
import csv
import io
import json
import os
import pty
import re
import sqlite3
import subprocess

import pytest

from support.shop import POLICY, WRITGATE, codes, writgate


def pay(shop, *amount, customer="c-1", **request):
    return shop.complete(shop.submit(shop.sign(*amount, **request), customer=customer)["request"])


def saved(shop, name, *words):
    (shop.folder / name).write_text(shop.run(*words).stdout)
    return shop.folder / name


def at_a_terminal(shop, *words, typed=b"", stdout=None):
    """Gives the exit status, and what the screen was sent."""
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": stdout or theirs, "stderr": theirs}
    with subprocess.Popen([WRITGATE, *words, "--gate", shop.gate], **streams) as process:
        os.close(theirs)
        os.write(ours, typed)
        screen = b""
        with contextlib.suppress(OSError):  # which is how a terminal ends
            while piece := os.read(ours, 65536):
                screen += piece
    os.close(ours)
    return process.returncode, screen.decode()


def test_shipped_checkpoints_show_a_whole_folder_that_went_back(shop):
    kept = shop.folder / "checkpoints"
    kept.mkdir()
    assert "no checkpoint" in shop.run("log", "verify", "--checkpoint", kept, status=2).stderr
    (kept / "monday").write_bytes((shop.gate / "checkpoint").read_bytes())
    snapshot = {file: file.read_bytes() for file in shop.gate.iterdir()}
    pay(shop)
    (kept / "tuesday").write_bytes((shop.gate / "checkpoint").read_bytes())
    text = shop.run("log", "verify", "--checkpoint", kept).stdout
    assert "2 of 2 given match, and vouch for the first 6 records" in text

    for file, content in snapshot.items():
        file.write_bytes(content)
    assert "kept elsewhere" in shop.run("log", "verify").stdout
    text = shop.run("log", "verify", "--checkpoint", kept, status=1).stdout
    assert "tuesday: the log ends after 4 records" in text


def test_an_edit_with_sql_is_named(shop):
    pay(shop)
    forged = shop.run("log", "export").stdout.split("\n")[4].replace('"amount":42', '"amount":4')
    with contextlib.closing(sqlite3.connect(shop.gate / "gate.db")) as db, db:
        db.execute("UPDATE entries SET line = ? WHERE idx = 4", [forged.encode()])
    assert "record 4" in shop.run("log", "verify", status=1).stdout


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\n" + text + "\n \n",
        lambda text: text.rstrip("\n"),
    ],
    ids=["as written", "BOM and CRLF", "blank lines", "no last newline"],
)
def test_an_auditor_needs_no_gate_however_the_files_were_saved(shop, resave):
    old = saved(shop, "old", "log", "checkpoint")
    pay(shop)
    key, note = saved(shop, "key", "log", "key"), saved(shop, "note", "log", "checkpoint")
    exports = (
        saved(shop, "plain", "log", "export"),
        saved(shop, "full", "log", "export", "--evidence"),
    )
    proof = saved(shop, "proof", "log", "prove", 4)
    growth = saved(shop, "growth", "log", "prove", "--checkpoint", old)
    for file in (old, key, note, *exports, proof, growth):
        file.write_bytes(resave(file.read_text()).encode())

    def ask(*words, **options):
        return json.loads(
            writgate("log", *words, "--log-key", f"@{key}", "--json", **options).stdout
        )

    for export, signatures in zip(exports, (0, 2), strict=True):
        report = ask("verify", "--export", export, "--checkpoint", note, "--checkpoint", old)
        assert (report["size"], report["covered"], report["signatures"]) == (6, 6, signatures)
    assert ask("verify", "--export", "-", stdin=exports[0].read_bytes())["size"] == 6
    assert json.loads(ask("check-proof", proof)["record"])["outcome"] == "execute"
    assert ask("check-proof", growth, "--checkpoint", old) == {"ok": True, "old_size": 4, "size": 6}
    assert not ask("check-proof", growth, "--checkpoint", note, status=1)["ok"]


def test_a_file_saved_as_utf16_is_named(shop):
    verbs = {"--export": "export", "--checkpoint": "checkpoint", "--log-key": "key"}
    for spoiled in verbs:
        words = []
        for option, verb in verbs.items():
            file = saved(shop, verb, "log", verb)
            if option == spoiled:
                file.write_text(file.read_text(), encoding="utf-16")
            words += [option, f"@{file}" if verb == "key" else file]
        message = writgate("log", "verify", *words, status=2).stderr
        assert f"/{verbs[spoiled]}" in message and "UTF-8" in message


def test_the_open_log_shows_only_public_arguments(shop):
    pay(shop, reason="my secret", customer="cust-77")
    export = shop.run("log", "export").stdout
    assert '"public":{"amount":42,"currency":"EUR"}' in export
    assert not re.search("my secret|cust-77|ord_1001|u-1842|pay_7", export)
    assert shop.run("log", "export", "--from", 5).stdout == export.splitlines(keepends=True)[5]


def test_progress_shows_on_a_terminal_alone(shop):
    pay(shop)
    assert "\rVerifying: 100%" in at_a_terminal(shop, "log", "verify")[1]
    assert "\rExporting: 100%" in at_a_terminal(shop, "log", "export", stdout=subprocess.DEVNULL)[1]
    assert shop.run("log", "verify").stderr + shop.run("log", "export").stderr == ""


def test_a_story_fits_a_screen_and_a_report_sums_it_up(shop):
    boss = shop.new_key("boss", "--approver", "the-boss", "--roles", "supervisor")
    request = shop.submit(shop.sign(80, reason="\x1b[2Jbroken"))["request"]
    shop.run("approve", request, "--key", boss, "--note", "Photos checked.")
    shop.resume(request)
    shop.complete(request)
    story = shop.run("log", "explain", request).stdout
    for part in ["u-1842 (support)", "support-agent, key", "amount: 80", '"paid":149', "shop@1"]:
        assert part in story
    for part in ["agent-day: 0 so far + 80", "rule large", "the-boss", "pay_7", "the same answer"]:
        assert part in story
    assert "\x1b" not in story and len(story.splitlines()) <= 40

    report = shop.run("report", "--since", "1h").stdout
    assert "propose_refund (auto): 2 decisions" in report
    assert "1 asked, 1 approved" in report and "100.0% of the answers were yes" in report

    (shop.folder / "new.yaml").write_text(POLICY.read_text().replace("> 200", "> 70"))
    backtest = shop.run("policy", "backtest", shop.folder / "new.yaml").stdout
    assert "would change 1 of 1 decisions" in backtest
    assert re.search(f"{request} +orders/ord_1001 +approval +deny +above-ceiling", backtest)


def test_search_gives_a_table_json_lines_or_csv(shop):
    requests = [pay(shop, 5, order=f"ord_{n}")["request"] for n in (1, 2, 3)]
    search = ["log", "search", "--outcome", "execute"]
    table = shop.run(*search, "--limit", 2).stdout
    assert re.findall(r"req_\w+", table) == requests[:2] and "add --from 8" in table
    lines = shop.run(*search, "--format", "jsonl", "--newest-first").stdout.splitlines()
    assert [json.loads(line)["request"] for line in lines] == requests[::-1]
    sheet = shop.run(*search, "--format", "csv", "--details", "--resource", "orders/ord_2").stdout
    (row,) = csv.DictReader(io.StringIO(sheet))
    assert (row["request"], row["status"], row["user"]) == (requests[1], "done", "u-1842")
    assert json.loads(row["args"])["amount"] == 5
    assert "year first" in shop.run(*search, "--since", "01/02/2027", status=2).stderr


def test_an_agents_words_stay_text_in_a_spreadsheet(shop):
    words = ["=1+1", "+1", "-1", "@SUM(1)", " =1", "\t=1", "\uff1d1", 'a",=1', "a;=1", "a\r\n=1"]
    for number, word in enumerate(words):
        name = word if word.isprintable() else "name"
        envelope = writgate(
            *("sign", "--key", shop.agent_key, "--agent", "support-agent", f"--user={name}"),
            *("--audience", "shop-api", "--policy", "shop", "--capability", "propose_refund"),
            *(f"--resource={name}", "--args", json.dumps({"a": word}), "--id", f"id-{number}"),
        ).stdout
        assert codes(shop.submit(envelope)) == ["user_mismatch"]
    sheet = shop.run("log", "search", "--type", "decision", "--format", "csv", "--details").stdout
    rows = list(csv.DictReader(io.StringIO(sheet)))
    assert [json.loads(row["args"])["a"] for row in rows] == words
    assert rows[0]["resource"] == "'=1+1"
    for separator in ",;\t":
        for row in csv.reader(io.StringIO(sheet), delimiter=separator):
            assert not [cell for cell in row if cell.lstrip().startswith(tuple("=+@\uff1d"))]


def test_follow_gives_each_new_record_once(shop):
    words = [WRITGATE, "log", "search", "--follow", "--from", "3", "--gate", shop.gate]
    # `timeout` ends a read that would never return.
    with subprocess.Popen(["timeout", "120", *words], stdout=subprocess.PIPE) as shipper:
        try:
            seen = [json.loads(shipper.stdout.readline())]
            for order in ("ord_1", "ord_2"):
                pay(shop, order=order)
                seen += [json.loads(shipper.stdout.readline()) for _ in range(2)]
        finally:
            shipper.terminate()
    assert [record["index"] for record in seen] == [3, 4, 5, 6, 7]


def test_erase_says_what_it_will_erase_and_asks(shop):
    pay(shop)
    erase = ["log", "erase", "--subject", "c-1"]
    assert "2 records, of 1 requests" in shop.run(*erase, "--dry-run").stdout
    status, screen = at_a_terminal(shop, *erase, typed=b"n\n")
    assert status == 1 and screen.index("To erase") < screen.index("for good?")
    assert shop.json("log", "verify")["erased"] == 0
    assert at_a_terminal(shop, *erase, typed=b"y\n")[0] == 0
    assert shop.json("log", "verify")["erased"] == 2
    assert "(erased)" in shop.run("log", "search").stdout
    assert "name one" in shop.run("log", "erase", status=2).stderr
