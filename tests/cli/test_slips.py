"""A common slip gets a message with its cause, its place and the way out."""

import json

import pytest

from support.shop import USER, writgate


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("check policy.yaml", "did you mean `writgate policy check`?"),
        ("policy drill policy.yaml", "did you mean `writgate drill`?"),
        ("verify", "did you mean `writgate receipt verify` or `writgate log verify`?"),
        ("keys list", "did you mean `writgate key`?"),
        ("polcy check", "unexpected argument: polcy; see `writgate --help`"),
        ("log search --usr u", "unexpected argument: --usr; see `writgate log search --help`"),
        ("log verify check", "unexpected argument: check; see `writgate log verify --help`"),
        ("init", "--audience is required; see `writgate init --help`"),
        ("policy", "\n  activate "),
    ],
)
def test_a_wrong_command_leads_to_the_right_one(words, advice):
    assert advice in writgate(*words.split(), status=2).stderr


def test_a_file_without_its_at_sign(shop):
    file = shop.folder / "user.json"
    file.write_text(json.dumps(USER))
    said = shop.run("submit", "--user", file, stdin=shop.sign(), status=2).stderr
    assert "--user: the text is not valid JSON" in said and "write --user @FILE" in said
    assert "write --log-key @FILE" in shop.run("log", "verify", "--log-key", file, status=2).stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [("{}".encode("utf-16"), "was saved as UTF-16"), (b'"\xe9"', "is not UTF-8")],
    ids=["utf-16", "latin-1"],
)
def test_a_file_in_another_encoding_is_named(shop, content, cause):
    file = shop.folder / "saved"
    file.write_bytes(content)
    for words in (
        ("key", "add", file, "--agent", "a"),
        ("submit", "--user", f"@{file}"),
        ("approve", "--list", file, "--key", shop.agent_key),
        ("log", "verify", "--checkpoint", file),
    ):
        assert f"{file} {cause}" in shop.run(*words, status=2).stderr


def test_a_misspelt_role_shows_before_anyone_needs_it(shop):
    lack = "no live key can approve propose_refund as supervisor"
    shop.new_key("first", "--approver", "boss", "--roles", "supervsor")
    assert lack in shop.run("doctor").stdout
    again = ("key", "add", shop.folder / "first.jwk", "--approver", "boss", "--roles", "supervisor")
    assert "generate another" in shop.run(*again, status=1).stderr
    shop.new_key("second", "--approver", "boss", "--roles", "supervisor")
    assert lack not in shop.run("doctor").stdout


def test_a_private_key_in_place_of_a_public_one(shop):
    said = shop.run("key", "add", shop.agent_key, "--agent", "a", status=2).stderr
    assert "`writgate key public KEY`" in said


def test_an_approval_says_that_it_runs_nothing(shop):
    request = shop.submit(shop.sign(amount=80))["request"]
    boss = shop.new_key("boss", "--approver", "boss", "--roles", "supervisor")
    assert "sends it again" in shop.run("approve", request, "--key", boss).stdout
    assert "sends it again" not in shop.run("decline", request, "--key", boss).stdout


def test_a_search_names_a_repeated_reason_once(shop):
    assert len(shop.submit(shop.sign(amount="all", reason=1))["reasons"]) == 2
    assert shop.run("log", "search").stdout.count("invalid_args") == 1
