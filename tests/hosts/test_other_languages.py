"""The example hosts, built against an installed Writgate and called by the Python agent."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import httpx
import pytest

from python.rig import TOKEN, installed_env, refund_args, run, running
from support.shop import ROOT
from writgate import Kind


def go(folder, env):
    source = ROOT / "examples" / "go"
    assert run("gofmt", "-l", source) == ""
    # With no settings of the developer's, Go fetches nothing and uploads no telemetry.
    env = env | {"GOTOOLCHAIN": "local", "GOPROXY": "off", "XDG_CONFIG_HOME": folder}
    # In place, Go's cache would keep another run's prefix: pkg-config's answer is not in its key.
    shutil.copytree(source, folder, dirs_exist_ok=True)
    run("go", "build", "-o", "shop", cwd=folder, env=env)
    return [folder / "shop", "-listen", "127.0.0.1:0"]


def node(folder, env):
    left_out = shutil.ignore_patterns("node_modules")
    shutil.copytree(ROOT / "examples" / "node", folder, ignore=left_out, dirs_exist_ok=True)
    assert '"resolved"' not in (folder / "package-lock.json").read_text(), "it names a registry"
    quietly = ["--no-audit", "--no-fund", "--no-update-notifier"]
    run("npm", "ci", "--ignore-scripts", *quietly, cwd=folder)
    return ["node", folder / "server.js", "gate", 0]


@pytest.fixture(scope="module", params=[go, node])
def command(request, prefix, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("host"), installed_env(prefix))


@pytest.fixture
def url(command, prefix, rig):
    options = {"cwd": rig.folder, "env": installed_env(prefix), "stdout": subprocess.PIPE}
    with running(*command, **options) as host:
        yield host.stdout.readline().strip()


def test_refunds_are_exact_decided_and_approved(rig, url):
    agent = rig.agent(url)

    def refund(*values, **options):
        return agent.call("propose_refund", refund_args(*values, reason="cassé 📦"), **options)

    assert refund(Decimal("0.1")).done
    assert refund(Decimal("0.2")).result == {"refunded": Decimal("0.3")}
    assert refund(180).outcome is Kind.DENIED
    assert refund(1, "ord_404").reasons[0].message == "There is no such order."
    waiting = refund(60)
    assert refund(60, id=waiting.id).outcome is Kind.NEEDS_APPROVAL
    rig.vote(waiting.request)
    rig.change_policy()
    assert refund(60, id=waiting.id).result == {"refunded": Decimal("60.3")}


def test_racing_callers_pay_once(rig, url):
    agent = rig.agent(url)
    with ThreadPoolExecutor(16) as pool:
        calls = [
            pool.submit(agent.call, "propose_refund", refund_args(), id="a") for _ in range(16)
        ]
    assert sorted(call.result().outcome for call in calls) == [Kind.EXECUTE] + [Kind.REPLAYED] * 15
    assert {call.result().result["refunded"] for call in calls} == {42}


def test_bad_input_is_rejected(url):
    assert httpx.post(url, content="a.b.c").status_code == 401
    for body, code in [
        (b"", "malformed"),
        (b"\xff\0", "malformed"),
        (b"a" * 1_100_000, "too_large"),
    ]:
        reply = httpx.post(url, content=body, headers={"Authorization": f"Bearer {TOKEN}"})
        assert (reply.status_code, reply.json()["reasons"][0]["code"]) == (400, code)
