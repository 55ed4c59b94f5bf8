import time
from types import SimpleNamespace

import pytest

from support.postgres import Server
from upgrade.passkey import ORIGIN, Passkey
from upgrade.versions import Gate, Host, build_release, told


@pytest.fixture(scope="session")
def release():
    return build_release()


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def server(request, release):
    if request.param == "sqlite":
        yield None
        return
    with Server() as running:
        yield running


def leave_requests(host, past):
    """One in each state, on an order that is named after it."""
    past.paid = host.pay("paid", customer="ann")
    host.pay("paid-too", customer="ann", note="a second order")
    host.pay("failed", customer="ann", amount=20, failed=True)
    host.pay("erased", customer="eve", note="Eve lives at 7 Elm Street")
    assert told(host.submit("denied", 300)).startswith("denied ceiling")
    past.requests = {
        "running": host.submit("running", customer="bob"),
        "doubted": host.submit("doubted", capability="hurried"),
        "queued": host.submit("queued", 60, capability="payout"),
        "half": host.submit("half", capability="refund_twice_approved"),
        **{name: host.submit(name, 60) for name in ("waiting", "approved", "touched", "declined")},
    }
    past.requests = {name: outcome["request"] for name, outcome in past.requests.items()}
    host.vote("sam", past.requests["approved"])
    host.vote("sam", past.requests["half"])
    host.vote("sam", past.requests["declined"], "decline")
    past.passkey = Passkey(host, "pat")
    past.session = past.passkey.sign_in(host, counter=5)
    past.passkey.approve(host, past.session, past.requests["touched"], counter=6)
    past.link = host.ask("passkey_invite", origin=ORIGIN, name="lee", roles=["supervisor"])["token"]


@pytest.fixture(scope="session")
def past(release, server, tmp_path_factory):
    """A gate that 0.1.0 has run, and what its users kept. Tests change only copies of it."""
    gate = Gate.create(release, tmp_path_factory.mktemp("released"), server)
    past = SimpleNamespace(gate=gate)

    def keep(name, *words):
        (gate.folder / name).write_text(release.run(*words, *gate.words).stdout)

    gate.add_key(release, "bank", "--executor", "bank")
    for name in ("sam", "kim"):
        gate.add_key(release, name, "--approver", name, "--roles", "supervisor")
    revoked = gate.add_key(release, "revoked", "--agent", "support-agent")
    release.run("key", "revoke", revoked, *gate.words)
    keep("early.checkpoint", "log", "checkpoint")
    with Host(release, gate) as host:
        leave_requests(host, past)
    if server:
        gate.use_role("keeper")
    release.run("log", "erase", "--subject", "eve", "--yes", *gate.words)
    if server:
        gate.use_role("host")
    with Host(release, gate) as host:
        while host.ask("status", request=past.requests["doubted"])["outcome"] != "in_doubt":
            time.sleep(0.05)
        past.keys = host.ask("key_list")["keys"]
        past.info = host.ask("info")

    keep("last.checkpoint", "log", "checkpoint")
    keep("log.key", "log", "key")
    keep("log.jsonl", "log", "export")
    keep("evidence.jsonl", "log", "export", "--evidence")
    keep("record.proof", "log", "prove", 3)
    release.run("store", "backup", gate.folder / "backup.db", *gate.words)
    release.run("log", "verify", *gate.words)
    return past


@pytest.fixture
def old(past, tmp_path):
    return past.gate.copy_to(tmp_path / "copy")


@pytest.fixture
def gate(old):
    old.upgrade()
    return old
