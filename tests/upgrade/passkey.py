"""A person's passkey, and what their browser does with it."""

import base64
import hashlib
import json
import os

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

ORIGIN = "https://gate.example"
SITE = hashlib.sha256(b"gate.example").digest()


def encoded(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def client_data(kind, begun):
    challenge = begun["options"]["challenge"]
    return json.dumps({"type": kind, "challenge": challenge, "origin": ORIGIN}).encode()


class Passkey:
    def __init__(self, host, name):
        self.key, self.id = Ed25519PrivateKey.generate(), os.urandom(16)
        token = host.ask("passkey_invite", origin=ORIGIN, name=name, roles=["supervisor"])["token"]
        begun = host.ask("passkey_enrol", origin=ORIGIN, token=token)
        self.user = begun["options"]["user"]["id"]
        info = self.key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        cose = bytes.fromhex("a4010103272006215820") + info[-32:]
        response = {
            "clientDataJSON": encoded(client_data("webauthn.create", begun)),
            "authenticatorData": encoded(SITE + b"\x45" + bytes(21) + b"\x10" + self.id + cose),
            "publicKey": encoded(info),
        }
        host.ask("passkey_enrol", origin=ORIGIN, token=token, response=response)

    def sign_in(self, host, counter):
        response = self._assertion(host.ask("passkey_sign_in", origin=ORIGIN), counter)
        return host.ask("passkey_sign_in", origin=ORIGIN, response=response)["session"]

    def approve(self, host, session, request, counter):
        votes = [{"terms": host.ask("review", request=request)["terms"], "decision": "approve"}]
        signed_in = {"origin": ORIGIN, "session": session}
        begun = host.ask("passkey_ballot", votes=votes, **signed_in)
        vote = {"statements": begun["statements"], "response": self._assertion(begun, counter)}
        assert host.ask("passkey_vote", **vote, **signed_in)["requests"] == [{"request": request}]

    def _assertion(self, begun, counter):
        data, client = (
            SITE + b"\x05" + counter.to_bytes(4, "big"),
            client_data("webauthn.get", begun),
        )
        return {
            "id": encoded(self.id),
            "userHandle": self.user,
            "clientDataJSON": encoded(client),
            "authenticatorData": encoded(data),
            "signature": encoded(self.key.sign(data + hashlib.sha256(client).digest())),
        }
