"""MCP's own conformance suite, on the scenarios for a server that has only tools."""

import http.client
import json
import subprocess

import pytest
import yaml

from serve.rig import VERSION, token
from support.shop import writgate

CONTENTS = ("simple-text", "image", "audio", "embedded-resource", "mixed-content", "error")
COMMON = ["tools-list", "dns-rebinding-protection", *(f"tools-call-{kind}" for kind in CONTENTS)]
SCENARIOS = {
    "2025-11-25": [*COMMON, "server-initialize", "ping"],
    VERSION: [*COMMON, "http-header-validation", "server-stateless", "caching"],
}
# These need prompts, resources, or tools of the suite's own that log or ask the client something.
NOT_APPLICABLE = {
    "sep-2549-prompts-list-caching-hints",
    "sep-2549-resources-list-caching-hints",
    "sep-2549-resources-templates-list-caching-hints",
    "sep-2575-http-server-no-independent-requests-on-stream",
    "sep-2575-missing-capability-http-400",
    "sep-2575-server-no-log-without-loglevel",
    "sep-2575-server-rejects-undeclared-capability",
}


@pytest.fixture
def url(rig, tools_url):
    """The suite sends no token, so this proxy adds one."""
    folder = rig.folder / "tools"
    writgate("policy", "import", tools_url, "--out", folder, "--roles", "support")
    policy = yaml.safe_load((folder / "policy.yaml").read_text())
    for capability in policy["capabilities"].values():
        capability["effect"] = "read"
        del capability["mode"], capability["approval"]
    (folder / "policy.yaml").write_text(json.dumps(policy | {"version": 2}))
    writgate("policy", "activate", folder / "policy.yaml", "--gate", folder / "gate")

    def forward(call):
        connection = http.client.HTTPConnection("127.0.0.1", served.port)
        headers = {**call.headers, "Authorization": f"Bearer {token()}"}
        connection.request(call.method, call.target, call.body, headers)
        with connection.getresponse() as reply:
            kept = {name: value for name, value in reply.getheaders() if name != "Content-Length"}
            return reply.status, reply.read(), kept

    proxy = rig.recorder(forward)
    made = yaml.safe_load((folder / "serve.yaml").read_text())
    rig.settings |= {name: made[name] for name in ("upstreams", "routes")}
    rig.settings |= {"gate": "tools/gate", "url": proxy.url}
    rig.settings["agents"] = {"assistant": {"client": "support-bot", "key": "tools/agent.pem"}}
    served = rig.serve()
    return proxy.url + "/mcp"


@pytest.mark.parametrize("version", SCENARIOS)
def test_the_conformance_suite(rig, node, url, version):
    suite = ["node", "--import", "./with-glob.js"]
    suite += ["node_modules/@modelcontextprotocol/conformance/dist/index.js", "server"]
    suite += ["--url", url, "--spec-version", version, "--output-dir", rig.folder / "results"]
    for scenario in SCENARIOS[version]:
        subprocess.run([*suite, "--scenario", scenario], cwd=node, capture_output=True, timeout=120)
    reports = list((rig.folder / "results").glob("*/checks.json"))
    assert len(reports) == len(SCENARIOS[version])
    checks = [check for report in reports for check in json.loads(report.read_text())]
    passed = [check for check in checks if check["status"] == "SUCCESS"]
    failed = {
        c["id"]: c.get("errorMessage") for c in checks if c["status"] in ("FAILURE", "WARNING")
    }
    print(f"{len(passed)} checks passed, and {len(failed)} do not apply")
    assert len(passed) >= len(reports)
    assert set(failed) == (NOT_APPLICABLE if version == VERSION else set()), failed
