"""Webhooks, checked by the Standard Webhooks library."""

import base64
import json

import pytest
from standardwebhooks import Webhook

from python.rig import until
from serve.rig import request_of
from support.shop import POLICY, writgate

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


@pytest.fixture
def receiver(rig):
    made = rig.recorder(lambda _: (200, b"ok"))
    (rig.folder / "hook-secret").write_text(SECRET + "\r\n")
    (rig.folder / "hook-url").write_text(made.url + "/services/T0/private-path")
    rig.settings["notify"] = [{"url": {"file": "hook-url"}, "secret": {"file": "hook-secret"}}]
    return made


def notices(receiver):
    return [Webhook(SECRET).verify(call.body, dict(call.headers)) for call in receiver.calls[:]]


def test_each_event_is_signed_and_holds_no_evidence(rig, receiver):
    rig.settings["console"] = "https://console.example.com"
    rig.settings["notify"][0]["on"] = ["waiting", "decided", "in_doubt", "checkpoint"]
    served = rig.serve()
    approved, declined = (request_of(served.refund(61.25, f"ord_{n}")) for n in (1, 2))
    revoked = request_of(served.refund(61.25, "ord_3", "quick_refund"))
    rig.approve(approved)
    rig.approve(declined, "decline")
    rig.await_state(approved, "done")
    rig.shop.on_writes(lambda _: None)
    doubt = request_of(served.refund(1, "ord_4", "quick_refund"))
    rig.run("key", "revoke", "--agent", "support-agent")
    expected = {("request.waiting", request, None) for request in (approved, declined, revoked)} | {
        ("request.decided", approved, "approve"),
        ("request.decided", declined, "decline"),
        ("request.decided", revoked, "revoked_key"),
        ("request.in_doubt", doubt, None),
    }

    def told():
        about = [n for n in notices(receiver) if "request" in n["data"]]
        return [(n["type"], n["data"]["request"], n["data"].get("decision")) for n in about]

    until(lambda: set(told()) >= expected)
    checkpoint = until(lambda: [n for n in notices(receiver) if n["type"] == "log.checkpoint"])[-1]
    assert len(told()) == len(set(told()))
    (rig.folder / "kept").write_text(checkpoint["data"]["note"])
    rig.run("log", "verify", "--checkpoint", rig.folder / "kept")
    for notice in notices(receiver):
        if request := notice["data"].get("request"):
            assert notice["text"].endswith(f"https://console.example.com/requests/{request}")
            assert "refund by support-agent " in notice["text"]
            assert not any(
                private in json.dumps(notice) for private in ("ord_", "u-1", '"sue"', ": 61.25")
            )


def test_beside_an_embedded_gate_none_is_lost_to_an_outage_or_a_kill(rig, receiver):
    rig.settings = {"gate": "gate", "notify": rig.settings["notify"]}
    (rig.folder / "2.yaml").write_text(POLICY.read_text().replace("version: 1", "version: 2"))
    rig.run("policy", "activate", rig.folder / "2.yaml", "--reset-counts")
    rig.submit(rig.sign(120, "ord_9"))
    receiver.answer = lambda _: (503, {})
    served = rig.serve()
    requests = [rig.submit(rig.sign(120))["request"]]
    until(lambda: len(receiver.calls) >= 2)
    served.process.kill()
    served.process.wait()
    assert "HTTP 503" in served.log.read_text()
    assert "private-path" not in served.log.read_text()
    (refused,) = {call.headers["webhook-id"] for call in receiver.calls}

    requests.append(rig.submit(rig.sign(120, "ord_2"))["request"])
    receiver.calls.clear()
    receiver.answer = lambda _: (204, b"")
    served = rig.serve()
    until(lambda: len(receiver.calls) == 2)
    assert served.stop() == 0
    rig.serve()
    requests.append(rig.submit(rig.sign(120, "ord_3"))["request"])
    until(lambda: len(receiver.calls) >= 3)
    assert [notice["data"]["request"] for notice in notices(receiver)] == requests
    assert receiver.calls[0].headers["webhook-id"] == refused


def test_it_does_not_start_where_it_cannot_keep_its_place(rig, receiver):
    rig.settings["state"] = "shop-token/below-a-file"
    assert 'set "state"' in writgate("serve", rig.write_settings(), status=2).stderr
