"""Drives the built `writgate` command, as an operator, an agent and a host would."""

import json
import os
import subprocess
import uuid
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WRITGATE_BUILD", ROOT / "build")).resolve()
WRITGATE = BUILD / "bin" / "writgate"
POLICY = ROOT / "tests" / "support" / "shop.yaml"
USER = {"id": "u-1842", "roles": ["support"]}


def writgate(*words, stdin="", status=0, **options):
    """Runs the command and checks its exit status, unless `status` is None."""
    done = subprocess.run(
        [WRITGATE, *map(str, words)],
        input=stdin,
        capture_output=True,
        text=isinstance(stdin, str),
        timeout=120,
        check=False,
        **options,
    )
    assert status is None or done.returncode == status, (done.returncode, done.stdout, done.stderr)
    return done


def order_facts(**changes):
    order = {"customer": "c-1", "status": "delivered", "country": "FR", "currency": "EUR"}
    return {"order": {**order, "paid": 149, "refunded": 0, **changes}}


def codes(outcome):
    return [reason["code"] for reason in outcome["reasons"]]


class Shop:
    def __init__(self, folder, policy=POLICY, init=()):
        self.folder = Path(folder)
        self.gate = self.folder / "gate"
        self.run("init", "--audience", "shop-api", *init)
        self.agent_key = self.new_key("agent", "--agent", "support-agent")
        self.run("policy", "activate", policy)

    def run(self, *words, **options):
        return writgate(*words, "--gate", self.gate, **options)

    def json(self, *words, **options):
        return json.loads(self.run(*words, "--json", **options).stdout)

    def generate(self, name, alg="ES256"):
        """Makes NAME.pem and NAME.jwk, and gives both."""
        key, public = self.folder / f"{name}.pem", self.folder / f"{name}.jwk"
        public.write_text(writgate("key", "generate", key, "--alg", alg).stdout)
        return key, public

    def new_key(self, name, *owner, alg="ES256"):
        """Generates a key, and registers it for `owner`."""
        key, public = self.generate(name, alg)
        self.run("key", "add", public, *owner)
        return key

    def sign(
        self, amount=42, order="ord_1001", reason="damaged", request_id=None, key=None, writ=None
    ):
        args = {"order_id": order, "amount": amount, "currency": "EUR", "reason": reason}
        return writgate(
            *("sign", "--key", key or self.agent_key, "--agent", "support-agent"),
            *("--user", USER["id"], "--audience", "shop-api", "--policy", "shop"),
            *("--capability", "propose_refund", "--resource", f"orders/{order}"),
            *("--args", json.dumps(args), "--id", request_id or uuid.uuid4()),
            *(("--writ", writ) if writ else ()),
        ).stdout.strip()

    def submit(self, envelope, **facts):
        return self._decide("submit", stdin=envelope, facts=facts)

    def resume(self, request, *words, **facts):
        return self._decide("resume", request, *words, facts=facts)

    def complete(self, request, *words):
        return self.json("complete", request, "--result", '{"payment": "pay_7"}', *words)

    def _decide(self, *words, facts, stdin=""):
        done = self.run(
            *words,
            *("--json", "--user", json.dumps(USER), "--facts", json.dumps(order_facts(**facts))),
            stdin=stdin,
            status=None,
        )
        outcome = json.loads(done.stdout)
        assert done.returncode == (0 if outcome.get("outcome") == "execute" else 1), done
        return outcome
