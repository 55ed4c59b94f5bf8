"""A verifier of exports with evidence, written from docs/log-format.md alone.

It raises AssertionError or InvalidSignature. It does not make decisions again, or read passkeys.
"""

import base64
import hashlib
import json
import re

import jwt
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

SIGNED = {  # the member of the evidence: its typ, the member that names its key, that key's roles
    "envelope": ("request", "key", {"agent"}),
    "approval": ("approval", "key", {"approver", "approval_service"}),
    "cancellation": ("cancel", "key", {"agent"}),
    "claim": ("claim", "executor_key", {"executor"}),
    "receipt": ("receipt", "executor_key", {"executor", "host"}),
}
MOVES = {  # the type of a record that has a state: the states that it may lead from, and to
    "decision": ("new denied read waiting queued", "waiting queued running read denied"),
    "approval": ("waiting queued", "declined"),
    "closure": ("waiting queued", "denied cancelled"),
    "doubt": ("waiting queued running", "running"),
    "fence": ("running", "waiting queued denied"),
    "resolution": ("running", "done failed"),
    "result": ("running done failed", "done failed"),
    "entered": ("new denied", "done"),
}


def sha256(data):
    return hashlib.sha256(data).digest()


def digest(value):
    """Right for ASCII member names and short numbers."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return sha256(text.encode()).hex()


def root(leaves):
    if len(leaves) == 1:
        return leaves[0]
    k = 1 << ((len(leaves) - 1).bit_length() - 1)
    return sha256(b"\1" + root(leaves[:k]) + root(leaves[k:]))


def open_checkpoint(note, log_key):
    """Gives its size and root."""
    origin, key_id, key = log_key.split("+", 2)
    key = base64.b64decode(key)
    text, signatures = note.split("\n\n")
    text += "\n"
    signed = base64.b64decode(re.search(f"^— {origin} (.*)$", signatures, re.M)[1])
    assert signed[:4].hex() == key_id
    if key[0] == 1:
        assert signed[:4] == sha256(origin.encode() + b"\n" + key)[:4]
        ed25519.Ed25519PublicKey.from_public_bytes(key[1:]).verify(signed[4:], text.encode())
    else:
        assert key[0] == 2 and signed[:4] == sha256(key[1:])[:4]
        public = serialization.load_der_public_key(key[1:])
        public.verify(signed[4:], text.encode(), ec.ECDSA(hashes.SHA256()))
    name, size, top = text.splitlines()
    assert name == origin
    return int(size), base64.b64decode(top)


def split(text):
    """Gives the bytes of a record's line, and of its evidence or None."""
    rest = text.removeprefix('{"record":').removesuffix("}")
    end = json.JSONDecoder().raw_decode(rest)[1]
    return rest[:end].encode(), rest[end:].removeprefix(',"evidence":').encode() or None


class Outsider:
    def __init__(self, log_key):
        self.log_key = log_key
        self.leaves, self.records = [], []
        self.keys, self.requests, self.missing = {}, {}, set()
        self.signatures = self.format = 0

    def verify(self, export, note):
        for text in export.split("\n")[:-1]:
            self.add(*split(text))
        assert not self.missing
        if note is None:
            return self
        size, top = open_checkpoint(note, self.log_key)
        assert size <= len(self.leaves) and root(self.leaves[:size]) == top
        return self

    def add(self, line, sealed):
        record, index = json.loads(line), len(self.leaves)
        assert len(line) <= 65535 and record["index"] == index
        assert record["prev"] == (self.leaves[-1].hex() if index else "0" * 64)
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", record["time"])
        assert (record["type"] == "init") == (index == 0)
        assert index or record["log_key"] == self.log_key
        if record["type"] in ("init", "upgrade"):
            self.format = record["format"]
        self.leaves.append(sha256(b"\0" + line))
        self.records.append(record)

        evidence = {}
        if sealed:
            assert sha256(sealed).hex() == record["evidence"]
            evidence = json.loads(sealed)
        elif "evidence" in record:
            assert record["type"] not in ("key", "policy", "clock", "upgrade")
            self.missing.add(index)
        if record["type"] == "erasure":
            self.missing -= set(record["records"])
        elif record["type"] == "key":
            self.keys.setdefault(record["key"], {}).update(record)

        request = self.requests.setdefault(record["request"], {}) if "request" in record else {}
        assert record.get("after") == request.get("last")
        request["last"] = index
        if "state" in record:
            before, after = MOVES[record["type"]]
            assert request.get("state", "new") in before.split()
            assert record["state"] in after.split()
            assert record["type"] != "fence" or request["marked"]
            request["state"] = record["state"]
            if record["type"] == "decision":
                request |= {"record": index, "intent": evidence.get("intent")}
                request["marked"] = "marked" in record
                if record["state"] == "waiting" and "asked" not in record:
                    request["round"] = index
        for name in SIGNED.keys() & evidence.keys():
            self.check_claims(name, self.open(name, record, evidence), record, evidence, request)

    def open(self, name, record, evidence):
        typ, member, roles = SIGNED[name]
        key, header = self.keys[record[member]], jwt.get_unverified_header(evidence[name])
        assert (header["typ"], header["kid"]) == (f"writgate-{typ}+jwt", record[member])
        assert key["role"] in roles and (key["role"] != "agent" or key["agent"] == record["agent"])
        if record.get("outcome") != "rejected":
            may_be_retired = name == "receipt" or (name == "envelope" and "after" in record)
            assert key["action"] == "add" or (key["action"] == "retire" and may_be_retired)
        public = jwt.PyJWK(key["jwk"])
        message, payload, signature = re.fullmatch(r"(.*\.(.*))\.(.*)", evidence[name]).groups()
        signature = jwt.utils.base64url_decode(signature)
        assert public.Algorithm.verify(message.encode(), public.key, signature)
        self.signatures += 1
        return json.loads(jwt.utils.base64url_decode(payload))

    def check_claims(self, name, claims, record, evidence, request):
        if name == "envelope":
            assert claims["iss"] == record["agent"]
            parts = {"iss", "sub", "aud", "capability", "resource", "args"} & claims.keys()
            assert digest({part: claims[part] for part in parts}) == evidence["intent"]
            assert record.get("public", {}).items() <= claims["args"].items()
            return
        if name == "cancellation":
            assert claims["request"] == record["request"]
            return
        wanted = {"gate": self.records[0]["gate"], "request": record["request"]}
        if name == "approval":
            asked = self.records[request["record" if self.format == 1 else "round"]]
            wanted |= {"decision": record["decision"], "record": asked["index"]}
            if "evaluator" in asked:
                wanted["evidence"] = asked["evidence"]
        if name == "receipt":
            wanted |= {"state": request["state"], "result": digest(evidence["result"])}
        if name != "claim" and request["intent"]:
            wanted["intent"] = request["intent"]
        assert wanted.items() <= claims.items()
