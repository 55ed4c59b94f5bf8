"""Owners at the command line."""

import json
import shutil

import pytest

from support.shop import POLICY, Shop, codes, writgate

OWNERS = ("ann", "bo", "cy")


@pytest.fixture
def owned(shop):
    shop.run("owners", "set", "--quorum", 2, *(shop.generate(name)[1] for name in OWNERS))
    return shop


def propose_a_higher_limit(shop):
    file = shop.folder / "higher.yaml"
    text = POLICY.read_text().replace("version: 1", "version: 2")
    file.write_text(text.replace("max: 5000", "max: 5000000"))
    return shop.json("policy", "activate", file, status=1)["change"]


def sign(shop, change, *names):
    for name in names:
        done = shop.json("change", "sign", change, "--key", shop.folder / f"{name}.pem", "--yes")
    return done["applied"]


def test_an_owner_signs_on_their_own_machine_after_seeing_the_diff(owned):
    change = propose_a_higher_limit(owned)
    file, signature = owned.folder / "change.json", owned.folder / "ann.sig"
    file.write_text(owned.run("change", "show", change, "--json").stdout)
    done = writgate("change", "sign", "--file", file, "--key", owned.folder / "ann.pem", "--yes")
    assert "looser" in done.stderr
    assert "5000000" in done.stderr
    signature.write_text(done.stdout)
    assert not owned.json("change", "sign", change, "--signature", signature)["applied"]
    assert not sign(owned, change, "ann")
    assert sign(owned, change, "bo")
    assert "ann, bo" in owned.run("policy", "history").stdout


def test_an_owner_is_not_shown_one_policy_to_sign_another(owned):
    shown = owned.run("change", "show", propose_a_higher_limit(owned), "--json").stdout
    file = owned.folder / "change.json"
    file.write_text(shown.replace("max: 5000000", "max: 5001"))
    assert file.read_text() != shown
    key = owned.folder / "ann.pem"
    done = writgate("change", "sign", "--file", file, "--key", key, "--yes", status=None)
    assert done.returncode != 0
    assert done.stdout == ""


def test_an_owner_sees_whose_key_a_change_of_owners_replaces(owned):
    keys = [f"ann={owned.generate('other')[1]}", f"dee={owned.generate('dee')[1]}"]
    kept = owned.json("owners", "list")["owners"][1]
    (owned.folder / "kept.jwk").write_text(json.dumps(kept["jwk"]))
    keys.append(f"bo={owned.folder / 'kept.jwk'}")
    change = owned.json("owners", "set", "--quorum", 1, *keys, status=1)["change"]
    shown = owned.json("change", "show", change)
    file = owned.folder / "change.json"
    file.write_text(json.dumps(shown))
    told = writgate("change", "show", "--file", file).stdout
    for line in ("quorum was 2", "ann gets a new key", "cy is no longer", "dee becomes an owner"):
        assert line in told
    assert len(shown["changes"]) == 4
    shown["previous_terms"]["owners"]["quorum"] = 1
    file.write_text(json.dumps(shown))
    assert "previous_terms" in writgate("change", "show", "--file", file, status=2).stderr


def test_a_key_counts_once_the_owners_have_signed(owned):
    key, public = owned.generate("second")
    change = owned.json("key", "add", public, "--agent", "support-agent", status=1)["change"]
    assert change in owned.run("change", "list").stdout
    assert codes(owned.submit(owned.sign(key=key))) == ["unknown_key"]
    assert sign(owned, change, "ann", "cy")
    assert owned.submit(owned.sign(key=key))["outcome"] == "execute"


def test_an_auditor_checks_the_log_and_an_export_against_the_owners_they_know(owned):
    assert sign(owned, propose_a_higher_limit(owned), "bo", "cy")
    known, others = owned.folder / "known.jwks", owned.folder / "others.jwks"
    known.write_text("".join((owned.folder / f"{name}.jwk").read_text() for name in OWNERS))
    others.write_text("".join(owned.generate(name)[1].read_text() for name in ("x", "y")))
    export, log_key = owned.folder / "log.jsonl", owned.json("info")["log_key"]
    export.write_text(owned.run("log", "export", "--evidence").stdout)
    for file, status in ((known, 0), (owned.gate / "owners.json", 0), (others, 1)):
        owned.run("log", "verify", "--owners", file, status=status)
        writgate(
            *("log", "verify", "--export", export, "--log-key", log_key, "--owners", file),
            status=status,
        )


def test_a_gate_with_no_owners_fails_an_audit_that_expects_some(owned, tmp_path):
    (tmp_path / "other").mkdir()
    other = Shop(tmp_path / "other")
    other.run("log", "verify", "--owners", owned.gate / "owners.json", status=1)
    assert "owners set" in other.run("doctor").stdout


def test_the_list_shows_a_key_that_an_old_store_would_revive(shop):
    kid = json.loads((shop.folder / "agent.jwk").read_text())["kid"]
    shop.run("store", "backup", shop.folder / "old.db")
    shop.run("key", "revoke", kid)
    for file in shop.gate.glob("gate.db*"):
        file.unlink()
    shutil.copy(shop.folder / "old.db", shop.gate / "gate.db")
    refused = [key["kid"] for key in shop.json("key", "list")["keys"] if key.get("refused")]
    assert refused == [kid]
    assert "live, but refused here" in shop.run("key", "list").stdout
