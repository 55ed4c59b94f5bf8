"""Bearer tokens: from a real OpenID provider, and made wrong in each way."""

import base64
import hmac
import json
import os
import subprocess
import time

import jwt
import pytest

from python.rig import listening, run, until
from serve.rig import AUDIENCE, ISSUER, VERSION, free_port, jwk_of, key_set, shared_client, token


class Provider:
    """npm's oidc-provider, and a `serve` that knows only its name."""

    def __init__(self, rig, node, kid):
        self.rig, self.node, self.process = rig, node, None
        self.listener, self.url = rig.cleanup.enter_context(listening())
        self.restart(kid)
        port = free_port()
        self.audience = f"http://127.0.0.1:{port}/mcp"
        rig.settings["listen"] = f"127.0.0.1:{port}"
        rig.settings["users"] = {"issuer": self.url, "audience": self.audience}
        rig.settings["users"] |= {"roles": "/realm/roles", "scopes": ["refunds"]}
        self.served = rig.serve()

    def restart(self, kid):
        if self.process:
            self.process.kill()
            self.process.wait()
        number, keys = self.listener.fileno(), json.dumps({"keys": [jwk_of(kid, private=True)]})
        words = ("node", self.node / "issuer.js", number, self.url, keys)
        self.process = self.rig.start(*words, pass_fds=[number], stderr=subprocess.DEVNULL)

    def token(self, **changes):
        form = {"grant_type": "client_credentials", "resource": self.audience, "scope": "refunds"}
        reply = shared_client().post(
            self.url + "/token",
            data=form | changes,
            auth=("support-bot", "secret"),
            headers={"Connection": "close"},
        )
        return reply.json()["access_token"]

    def status(self, bearer):
        return self.served.rpc("tools/list", bearer=bearer).status_code


def test_each_algorithm_and_a_rotation_at_a_real_provider(rig, node):
    provider, earlier = Provider(rig, node, "RS256"), None
    for amount, kid in enumerate(("RS256", "ES256", "EdDSA"), 1):
        if earlier:
            provider.restart(kid)
        bearer = provider.token()
        assert jwt.get_unverified_header(bearer)["alg"] == kid
        until(lambda bearer=bearer: provider.status(bearer) == 200)
        assert provider.served.refund(amount, bearer=bearer)["isError"] is False
        assert not earlier or provider.status(earlier) == 401
        earlier = bearer
    assert provider.status(provider.token(resource="https://other.example/")) == 401
    narrow = provider.served.rpc("tools/list", bearer=provider.token(scope=""))
    assert narrow.status_code == 403
    assert 'error="insufficient_scope"' in narrow.headers["WWW-Authenticate"]
    assert not any(earlier in str(call.headers) for call in rig.shop.calls)


@pytest.mark.parametrize(("mode", "version"), [("auto", VERSION), ("legacy", "2025-11-25")])
def test_the_typescript_client_finds_the_issuer_from_a_401(rig, node, mode, version):
    provider = Provider(rig, node, "ES256")
    env = os.environ | {"ISSUER": provider.url}
    seen = json.loads(run("node", node / "client.js", mode, provider.audience, env=env))
    outcomes = [result["_meta"]["writgate/outcome"] for result in seen["results"]]
    assert (seen["version"], outcomes) == (version, ["execute", "needs_approval"])


def test_the_metadata_is_at_the_declared_url(rig):
    rig.settings["url"] = "https://gate.example.com"
    served = rig.serve()
    path = "/.well-known/oauth-protected-resource/mcp"
    reply = served.send(
        "POST", f"/mcp?access_token={token()}", headers={"Host": "gate.example.com"}
    )
    assert reply.status_code == 401
    assert (
        reply.headers["WWW-Authenticate"]
        == f'Bearer resource_metadata="https://gate.example.com{path}"'
    )
    assert served.send("GET", path).json() == {
        "resource": AUDIENCE,
        "authorization_servers": [ISSUER],
        "bearer_methods_supported": ["header"],
    }


def part(value):
    data = value if isinstance(value, bytes) else json.dumps(value).encode()
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def test_each_wrong_token_is_refused(rig):
    keys = key_set("ES256", "RS256", "EdDSA", "RS256-weak", "ES256-enc")
    keys["keys"][-1]["use"] = "enc"
    (rig.folder / "jwks.json").write_text("\ufeff" + json.dumps(keys))
    lure = rig.recorder(lambda _: (200, key_set("ES256-own")))
    rig.settings["users"]["tenant"] = "/org"
    served, now = rig.serve(), int(time.time())

    def signed(*kid, **changes):
        return token(*kid, **{"org": "acme"} | changes)

    head, claims, signature = signed().split(".")
    public = json.dumps(jwk_of("RS256")).encode()
    keyed = f"{part({'alg': 'HS256', 'kid': 'RS256'})}.{claims}"
    with pytest.warns(jwt.InsecureKeyLengthWarning):
        weak = signed("RS256-weak")
    for number, bearer in enumerate(
        [
            "opaque",
            f"{head}.{claims}.",
            f"{head}.{claims}.{signature}=",
            f"{head}.{claims}.{part(bytes(64))}",
            f"{head}.{signed(sub='u-2').split('.')[1]}.{signature}",
            f"{part({'alg': 'none'})}.{claims}.",
            f"{keyed}.{part(hmac.digest(public, keyed.encode(), 'sha256'))}",
            signed(
                "ES256-own", header={"jku": lure.url, "x5u": lure.url, "jwk": jwk_of("ES256-own")}
            ),
            signed("ES256-own", header={"kid": "ES256"}),
            signed("EdDSA", header={"kid": "ES256"}),
            signed("ES256-enc"),
            weak,
            signed(header={"crit": ["x"], "x": 1}),
            signed(header={"typ": "logout+jwt"}),
            signed(iss=lure.url),
            signed(iss=ISSUER + "/"),
            signed(aud=None),
            signed(aud=f"x {AUDIENCE}"),
            signed(aud=["x"]),
            signed(exp=None),
            signed(exp=now - 60),
            signed(exp=str(now + 60)),
            signed(nbf=now + 120),
            signed(iat=now + 120),
            signed(sub=None),
            signed(org=None),
            signed(cnf={"jkt": "x"}),
        ]
    ):
        for reply in (
            served.rpc("tools/list", bearer=bearer),
            served.send("POST", "/agent", bearer),
        ):
            assert reply.status_code == 401, number
            assert 'error="invalid_token"' in reply.headers["WWW-Authenticate"]
    assert served.rpc("tools/list", bearer=signed(client_id="stranger")).status_code == 403
    for bearer in (
        signed("RS256", aud=["x", AUDIENCE]),
        signed("EdDSA", nbf=now + 5),
        signed(client_id=None, azp="support-bot"),
    ):
        assert served.rpc("tools/list", bearer=bearer).status_code == 200
    assert lure.calls == []


def test_a_token_that_was_taken_ends_with_its_time_or_its_key(rig):
    served = rig.serve()
    brief, lasting = token(exp=int(time.time()) - 28), token()
    assert [served.rpc("tools/list", bearer=b).status_code for b in (brief, lasting)] == [200, 200]
    until(lambda: served.rpc("tools/list", bearer=brief).status_code == 401)
    (rig.folder / "jwks.json").write_text(json.dumps(key_set("EdDSA")))
    until(lambda: served.rpc("tools/list", bearer=lasting).status_code == 401)
    assert served.refund(bearer=token("EdDSA", roles="a support"))["isError"] is False
    assert (
        served.refund(1, bearer=token("EdDSA", roles=None))["_meta"]["writgate/outcome"] == "denied"
    )


def test_an_emptied_key_set_ends_every_token(rig):
    served = rig.serve()
    assert served.rpc("tools/list").status_code == 200
    (rig.folder / "jwks.json").write_text('{"keys": []}')
    assert served.send("GET", "/readyz").status_code == 503
    assert served.rpc("tools/list").status_code == 401


def test_an_issuer_that_cannot_be_believed_admits_nobody(rig):
    issuer = rig.recorder(
        lambda _: (200, key_set("ES256") | {"issuer": ISSUER, "jwks_uri": issuer.url})
    )
    rig.settings["users"] = {"issuer": issuer.url, "audience": AUDIENCE}
    served, start = rig.serve(), time.monotonic()
    assert {
        served.rpc("tools/list", bearer=token(iss=issuer.url)).status_code for _ in range(30)
    } == {503}
    assert served.send("GET", "/readyz").status_code == 503
    assert len(issuer.calls) <= 2 + time.monotonic() - start
    assert "metadata is of the issuer" in served.log.read_text()
