"""A shop behind a real gate, driven through the Python package."""

import contextlib
import functools
import json
import os
import socket
import subprocess
import threading
import time
from collections import defaultdict
from decimal import Decimal

import writgate
from support.shop import POLICY, ROOT

USER = writgate.User("u-1842", ["support"])
TOKEN = "demo-token"
os.environ["no_proxy"] = "127.0.0.1"
# For a child process that imports the package from this checkout.
ENV = {**os.environ, "PYTHONPATH": os.pathsep.join([f"{ROOT}/bindings/python", f"{ROOT}/tests"])}


def refund_args(amount=42, order="ord_1001", **changes):
    return {"order_id": order, "amount": amount, "currency": "EUR", "reason": "damaged", **changes}


def run(*words, **options):
    """Runs a program that must succeed, and returns what it printed."""
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def installed_env(prefix):
    """Points pkg-config and the loader at an installed tree."""
    (library,) = prefix.rglob("libwritgate.so")
    paths = {"PKG_CONFIG_PATH": library.parent / "pkgconfig", "LD_LIBRARY_PATH": library.parent}
    return {name: value for name, value in os.environ.items() if name != "WRITGATE_LIBRARY"} | paths


def until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


@contextlib.contextmanager
def running(*words, **options):
    with subprocess.Popen(list(map(str, words)), text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def listening():
    """A socket on a free port, and the URL of its server."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield listener, f"http://127.0.0.1:{listener.getsockname()[1]}"


class Rig:
    def __init__(self, folder):
        self.folder = folder
        self.gate = writgate.Gate.create(folder / "gate", "shop-api")
        self.key = self.new_key("agent", "agent", "support-agent")
        self.boss = self.new_key("boss", "approver", "u-7", ["supervisor"])
        self.gate.policy_activate(POLICY)
        self.version = 1
        self.paid = []
        self.refunded = defaultdict(Decimal)
        self.cleanup = contextlib.ExitStack()

    def new_key(self, file, *owner):
        key = writgate.Key.generate(self.folder / f"{file}.pem")
        self.gate.key_add(key.public, *owner)
        return key

    @functools.cached_property
    def issuer(self):
        return self.new_key("chat", "issuer", "chat")

    def writ(self, grant=None, order="ord_1001", **options):
        """By default, for refunds of one order."""
        grant = {"propose_refund": {"args": {"order_id": [order]}}} if grant is None else grant
        parties = {"audience": "shop-api", "agent": "support-agent", "user": USER.id}
        return self.issuer.issue_writ(grant, **parties | options)

    def change_policy(self, line=""):
        """Activates the next version, with one more line in the refund capability."""
        self.version += 1
        text = POLICY.read_text().replace("version: 1", f"version: {self.version}")
        file = self.folder / "policy.yaml"
        file.write_text(text.replace("    mode: auto\n", f"    mode: auto\n    {line}\n"))
        self.gate.policy_activate(file)

    def offer(self, *names, args=None, facts=None, reads="true"):
        """Adds writes that take an `id` and `args`, and whose one rule allows if `reads` holds."""
        write = {
            "description": "Set something.",
            "effect": "write",
            "mode": "auto",
            "accept_risk": "It can be set back.",
            "agents": ["support-agent"],
            "roles": ["support"],
            "resource": "things/{id}",
            "repeat_window": "0s",
            "args": {"properties": {"id": {"type": "integer"}, **(args or {})}, "required": ["id"]},
            "rules": [{"id": "fine", "allow": reads}],
            "limits": [{"id": "rate", "per": ["agent"], "max": 1000, "window": "1h"}],
        } | ({"facts": {"properties": facts}} if facts else {})
        self.version += 1
        text = POLICY.read_text().replace("version: 1", f"version: {self.version}")
        added = "".join(f"  {json.dumps(name)}: {json.dumps(write)}\n" for name in names or ["set"])
        file = self.folder / "policy.yaml"
        file.write_text(text.replace("capabilities:\n", f"capabilities:\n{added}"))
        self.gate.policy_activate(file)

    def set(self, id=1, **args):
        """Submits the write that `offer` adds."""
        claims = {"iss": "support-agent", "sub": USER.id, "aud": "shop-api", "policy": "shop"}
        intent = {"capability": "set", "resource": f"things/{id}", "args": {"id": id, **args}}
        return self.gate.submit(self.key.sign_request(claims | intent), USER)

    def facts(self, order_id):
        if order_id == "ord_404":
            raise writgate.Refuse("There is no such order.")
        order = {"customer": order_id, "status": "paid", "country": "FR", "currency": "EUR"}
        return {"order": order | {"paid": Decimal("149.00"), "refunded": self.refunded[order_id]}}

    def refund(self, order_id: str, amount: Decimal, currency: str, reason: str):
        self.paid.append(amount)
        self.refunded[order_id] += amount
        return {"refunded": self.refunded[order_id]}

    def guard(self, function=None, on=None):
        on = on or self.gate
        on.guard("propose_refund", facts=self.facts)(function or self.refund)
        on.guard("read_order")(lambda order_id: self.facts(order_id)["order"])

    def sign(self, *values, capability="propose_refund", args=None, **changes):
        args = args or refund_args(*values, **changes)
        claims = {"iss": "support-agent", "sub": USER.id, "aud": "shop-api", "policy": "shop"}
        intent = {"capability": capability, "resource": f"orders/{args['order_id']}", "args": args}
        return self.key.sign_request(claims | intent)

    def submit(self, *values, **changes):
        return self.gate.submit(self.sign(*values, **changes), USER)

    def vote(self, request=None, decision="approve"):
        request = request or until(lambda: list(self.gate.requests("waiting")))[0]["request"]
        return self.gate.vote(self.boss.sign_vote(self.gate.review(request)["terms"], decision))

    def agent(self, target, **options):
        options = {"user": USER.id, "token": TOKEN, **options}
        agent = writgate.Agent(
            target, name="support-agent", key=self.key, audience="shop-api", **options
        )
        return self.cleanup.enter_context(agent)

    def serve(self, app):
        """Serves an ASGI application until the test ends, and returns its URL."""
        import uvicorn

        listener, url = self.cleanup.enter_context(listening())
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=5))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        self.cleanup.callback(thread.join)
        self.cleanup.callback(setattr, server, "should_exit", True)
        return url
