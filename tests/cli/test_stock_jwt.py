"""PyJWT, which knows nothing of Writgate, as the agent and as the reader of what Writgate signs."""

import hashlib
import json
import time

import jwt
import pytest

from support.shop import codes

ALGORITHMS = [("ES256", "ES256"), ("Ed25519", "EdDSA")]
ARGS = {"reason": "cassé 😀", "order_id": "ord_1001", "currency": "EUR", "amount": 42.0}


def claims():
    now = int(time.time())
    return {
        **{"iss": "support-agent", "sub": "u-1842", "aud": "shop-api", "jti": "stock-1"},
        **{"iat": now, "exp": now + 60, "policy": "shop@1", "capability": "propose_refund"},
        **{"resource": "orders/ord_1001", "args": ARGS, "context": {"model": "scripted"}},
    }


def public_key(shop, name):
    return json.loads((shop.folder / f"{name}.jwk").read_text())


def digest(value):
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.mark.parametrize(("alg", "jose_name"), ALGORITHMS)
def test_a_stock_envelope_is_accepted_and_is_the_same_request_as_ours(shop, alg, jose_name):
    key = shop.new_key("stock", "--agent", "support-agent", alg=alg)
    headers = {"kid": public_key(shop, "stock")["kid"], "typ": "writgate-request+jwt"}
    first = shop.submit(jwt.encode(claims(), key.read_text(), jose_name, headers))
    assert (first["outcome"], first["args"]) == ("execute", ARGS)
    ours = shop.submit(shop.sign(42, reason=ARGS["reason"], request_id="stock-1"))
    assert (ours["outcome"], ours["request"]) == ("busy", first["request"])


@pytest.mark.parametrize(("alg", "jose_name"), ALGORITHMS)
def test_a_stock_library_verifies_our_envelope(shop, alg, jose_name):
    envelope = shop.sign(key=shop.new_key("ours", "--agent", "support-agent", alg=alg))
    key = jwt.PyJWK(public_key(shop, "ours")).key
    assert jwt.decode(envelope, key, [jose_name], audience="shop-api")["args"]["amount"] == 42


def test_a_stock_library_verifies_a_receipt(shop):
    envelope = shop.sign()
    done = shop.complete(shop.submit(envelope)["request"])
    (host,) = [key for key in shop.json("key", "list")["keys"] if key["role"] == "host"]
    receipt = jwt.decode(done["receipt"], jwt.PyJWK(host["jwk"]).key, ["ES256"])
    asked = jwt.decode(envelope, options={"verify_signature": False})
    intent = {name: asked[name] for name in ("iss", "sub", "aud", "capability", "resource", "args")}
    assert (receipt["request"], receipt["state"]) == (done["request"], "done")
    assert (receipt["intent"], receipt["result"]) == (digest(intent), digest(done["result"]))


@pytest.mark.parametrize(("alg", "secret"), [("none", None), ("HS256", "s" * 32)])
def test_other_algorithms_are_rejected(shop, alg, secret):
    headers = {"kid": public_key(shop, "agent")["kid"], "typ": "writgate-request+jwt"}
    assert codes(shop.submit(jwt.encode(claims(), secret, alg, headers))) == ["malformed"]
