import os

import pytest

from console.rig import Client, Console, Person, start_chromium, with_card
from support.postgres import Server
from support.shop import POLICY, Shop


@pytest.fixture(scope="package")
def postgres():
    with Server() as server:
        yield server


@pytest.fixture
def shop(request, tmp_path):
    """On SQLite, unless the test or WRITGATE_STORE=postgresql says otherwise."""
    policy = tmp_path / "policy.yaml"
    policy.write_text(with_card(POLICY.read_text()))
    if getattr(request, "param", os.environ.get("WRITGATE_STORE")) != "postgresql":
        return Shop(tmp_path, policy)
    return Shop(tmp_path, policy, init=("--store", request.getfixturevalue("postgres").new_store()))


@pytest.fixture
def console(shop):
    with Console(shop) as running:
        yield running


@pytest.fixture
def client(console):
    return Client(console)


@pytest.fixture(scope="package")
def chromium():
    with start_chromium() as driver:
        yield driver


@pytest.fixture
def person(chromium, console):
    yield Person(chromium, console)
    chromium.remove_virtual_authenticator()
    chromium.delete_all_cookies()
    chromium.get("about:blank")
    chromium.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    # A script's error, or anything that the content security policy blocked.
    log = chromium.get_log("browser")
    assert [e for e in log if e["level"] == "SEVERE" and e["source"] != "network"] == []
