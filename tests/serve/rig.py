"""Runs `writgate serve` on loopback, in front of a shop that notes each call and can misbehave."""

import contextlib
import functools
import json
import os
import socket
import subprocess
import threading
import time
import uuid
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import jwt
import yaml
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from python.rig import until
from support.shop import WRITGATE, Shop

HERE = Path(__file__).resolve().parent
ISSUER, AUDIENCE = "https://id.example.com", "https://gate.example.com/mcp"
SHOP_SECRET = "sk_test_4eC39HqLyjWDarjtT1zdp7dc"
VERSION = "2026-07-28"
TASKS = {"extensions": {"io.modelcontextprotocol/tasks": {}}}
STDIO = ("--stdio", "--agent", "support-agent", "--user", "u-1", "--roles", "support")
TRACE = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01"

Call = namedtuple("Call", "method target headers body")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Recorder:
    """An HTTP server. `answer` gives (status, body, headers?), raw bytes, or None to hang up."""

    def __init__(self, answer=None, tls=None):
        self.calls = []
        self.answer = answer or self.as_a_shop
        self.released = threading.Event()
        recorder = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def respond(self):
                body = self.rfile.read(length := int(self.headers.get("Content-Length", 0)))
                if len(body) < length:
                    return
                call = Call(self.command, self.path, self.headers, body)
                recorder.calls.append(call)
                reply = recorder.answer(call)
                if not isinstance(reply, tuple):
                    self.close_connection = True
                    self.wfile.write(reply or b"")
                    return
                status, body, headers = (*reply, {})[:3]
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in ({"Content-Type": "application/json"} | headers).items():
                    self.send_header(name, value)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

            def handle_error(self, *_):
                pass  # `serve` hung up

        self.server = Server(("127.0.0.1", 0), Handler)
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.port = self.server.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,)).start()

    @staticmethod
    def as_a_shop(call):
        if call.method != "GET":
            return 201, {"refund": "re_1"}
        return (404, {}) if "ord_404" in call.target else (200, {"paid": 149})

    def on_writes(self, answer):
        self.answer = lambda call: self.as_a_shop(call) if call.method == "GET" else answer(call)

    def hang(self, call):
        self.released.wait(60)
        return self.as_a_shop(call)

    @property
    def writes(self):
        return [call for call in self.calls if call.method != "GET"]

    def close(self):
        self.released.set()
        self.server.shutdown()
        self.server.server_close()


@functools.cache
def issuer_key(kid):
    """A private key, whose kind the id starts with."""
    if kid.startswith("RS256"):
        return rsa.generate_private_key(65537, 1024 if "weak" in kid else 2048)
    if kid.startswith("EdDSA"):
        return ed25519.Ed25519PrivateKey.generate()
    return ec.generate_private_key(ec.SECP256R1())


def jwk_of(kid, private=False):
    key = issuer_key(kid) if private else issuer_key(kid).public_key()
    jwk = jwt.get_algorithm_by_name(kid[:5]).to_jwk(key, as_dict=True)
    return {name: value for name, value in jwk.items() if name != "key_ops"} | {"kid": kid}


def key_set(*kids):
    return {"keys": [jwk_of(kid) for kid in kids]}


def token(kid="ES256", header=None, **changes):
    claims = {"iss": ISSUER, "aud": AUDIENCE, "sub": "u-1", "client_id": "support-bot"}
    claims |= {"iat": int(time.time()), "exp": int(time.time()) + 600, "roles": ["support"]}
    claims = {name: value for name, value in (claims | changes).items() if value is not None}
    return jwt.encode(claims, issuer_key(kid), kid[:5], {"kid": kid} | (header or {}))


def text_of(result):
    return "\n".join(block.get("text", "") for block in result["content"])


def request_of(result):
    return result["_meta"]["writgate/request"]


@functools.cache
def shared_client():
    return httpx.Client(timeout=30, trust_env=False)


class Serve:
    def __init__(self, file, *words, env=None):
        self.log = file.with_suffix(f".{uuid.uuid4().hex[:6]}.log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [WRITGATE, "serve", file, "--json", *words],
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | (env or {}),
            )
        with self.process.stdout as output:
            ready = json.loads(output.readline())
        assert "listen" in ready, ready
        self.url = f"http://{ready['listen']}"
        self.port = int(ready["listen"].rpartition(":")[2] or 0)

    def send(self, method, path, bearer=None, headers=None, **options):
        headers = ({"Authorization": f"Bearer {bearer}"} if bearer else {}) | (headers or {})
        return shared_client().request(method, self.url + path, headers=headers, **options)

    def rpc(self, method, params=None, bearer=None, abilities=None, headers=None, meta=None):
        """One request of the current revision of MCP."""
        meta = (meta or {}) | {
            "io.modelcontextprotocol/protocolVersion": VERSION,
            "io.modelcontextprotocol/clientCapabilities": abilities or {},
        }
        params = (params or {}) | {"_meta": meta}
        mirrored = {"MCP-Protocol-Version": VERSION, "Mcp-Method": method}
        if name := params.get("name", params.get("taskId")):
            mirrored["Mcp-Name"] = name
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return self.send(
            "POST", "/mcp", bearer or token(), mirrored | (headers or {}), json=message
        )

    def call(self, tool, args, **options):
        answer = self.rpc("tools/call", {"name": tool, "arguments": args}, **options).json()
        assert "result" in answer, answer
        return answer["result"]

    def refund(self, amount=42, order="ord_1", tool="refund", **options):
        return self.call(tool, {"order_id": order, "amount": amount}, **options)

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)


class Rig(Shop):
    """A gate, its settings to change before `serve`, and all that a test starts."""

    def __init__(self, folder, init=(), policy=HERE / "policy.yaml"):
        super().__init__(folder, policy, init)
        self.cleanup = contextlib.ExitStack()
        self.shop = self.recorder()
        (self.folder / "shop-token").write_bytes(f"\ufeffBearer {SHOP_SECRET}\r\n".encode())
        (self.folder / "jwks.json").write_text(json.dumps(key_set("ES256")))
        refund = {
            "call": {"upstream": "shop", "http": "POST /orders/{order_id}/refunds"},
            "facts": {"order": {"upstream": "shop", "http": "GET /orders/{order_id}"}},
        }
        shop = {"url": self.shop.url, "headers": {"Authorization": {"file": "shop-token"}}}
        self.settings = {
            "gate": "gate",
            "listen": "127.0.0.1:0",
            "users": {"issuer": ISSUER, "audience": AUDIENCE, "keys": "jwks.json"},
            "agents": {"support-agent": {"client": "support-bot", "key": "agent.pem"}},
            "upstreams": {"shop": shop},
            "routes": {
                "refund": refund,
                "quick_refund": refund,
                "read_order": {"call": refund["facts"]["order"]},
                "nightly": {"call": {"upstream": "shop", "http": "POST /nightly"}},
            },
        }

    def recorder(self, *answer, **options):
        return self.cleanup.enter_context(contextlib.closing(Recorder(*answer, **options)))

    def start(self, *words, **options):
        """Runs a program until the test ends."""
        process = self.cleanup.enter_context(subprocess.Popen(list(map(str, words)), **options))
        self.cleanup.callback(process.kill)
        return process

    def route(self, capability="anything", upstream="shop", **call):
        self.settings["routes"][capability] = {"call": {"upstream": upstream, **call}}

    def write_settings(self):
        file = self.folder / "serve.yaml"
        file.write_text(yaml.safe_dump(self.settings))
        return file

    def serve(self, **options):
        served = Serve(self.write_settings(), **options)
        self.cleanup.callback(served.process.wait)
        self.cleanup.callback(served.process.kill)
        return served

    def change_policy(self, change, **keys):
        """Activates the next version, after `change` has had the capabilities."""
        policy = json.loads(json.dumps(yaml.safe_load((HERE / "policy.yaml").read_text())))
        change(policy["capabilities"])
        (self.folder / "next.yaml").write_text(json.dumps(policy | keys | {"version": 2}))
        self.run("policy", "activate", self.folder / "next.yaml", "--reset-counts")

    @functools.cached_property
    def boss(self):
        return self.new_key("boss", "--approver", "sue", "--roles", "supervisor")

    def approve(self, request, verb="approve"):
        self.run(verb, request, "--key", self.boss)

    def state(self, request):
        outcome = self.json("status", request, status=None)
        return outcome.get("state", outcome["outcome"])

    def await_state(self, request, state):
        until(lambda: self.state(request) == state or time.sleep(0.1))
