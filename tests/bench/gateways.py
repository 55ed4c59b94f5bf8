"""Tool calls through `writgate serve` and other gateways, to an nginx that answers at once.

wrk, the gateway and the upstream share the machine, and all listen on loopback.
WRITGATE_BENCH_SECONDS is the length of a round, and WRITGATE_BENCH_CALLS that of `serve_million`.
"""

import contextlib
import itertools
import json
import os
import re
import secrets
import shutil
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path

import httpx
import jwt
from cryptography.hazmat.primitives.asymmetric import ec

from support.shop import BUILD, POLICY, WRITGATE, Shop

HERE = Path(__file__).resolve().parent
PEERS = BUILD / "peers"
SECONDS = int(os.environ.get("WRITGATE_BENCH_SECONDS", "4"))
CALLS = int(os.environ.get("WRITGATE_BENCH_CALLS", "1000000"))
ISSUER, AUDIENCE = "https://id.example.com", "https://gate.example.com/mcp"
RESULT = '{"transaction":"txn_3PqR8c2eZvKYlo2C","status":"succeeded"}'
NGINX = """
daemon off; master_process off; pid %d.pid; error_log stderr;
events {}
http {
  access_log off; keepalive_requests 100000000; default_type application/json;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
  uwsgi_temp_path .; scgi_temp_path .;
  %s
}
"""
UPSTREAM = """server {
  listen 127.0.0.1:%d;
  location ~ ^/orders/(\\w+)$ {
    return 200 '{"customer":"$1","status":"paid","country":"FR","currency":"EUR",
                 "paid":260,"refunded":0}';
  }
  location /jwks { return 200 '%s'; }
  location /mcp { return 200 '{"jsonrpc":"2.0","id":1,"result":{"structuredContent":%s}}'; }
  location / { return 200 '%s'; }
}"""
PROXY = """upstream shop { server 127.0.0.1:%d; keepalive 64; }
server {
  listen 127.0.0.1:%d;
  location / { proxy_pass http://shop; proxy_http_version 1.1; proxy_set_header Connection ""; }
}"""


def install_contextforge():
    wanted, venv = HERE / "peers/contextforge/requirements.txt", PEERS / "contextforge"
    if not (venv / wanted.name).exists() or (venv / wanted.name).read_text() != wanted.read_text():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin/pip", "install", "--quiet", "-r", wanted], check=True)
        shutil.copy(wanted, venv)


def install_toolhive():
    # Go writes the module's long list of dependencies beside it, so it gets a copy.
    source = shutil.copytree(HERE / "peers/toolhive", PEERS / "toolhive", dirs_exist_ok=True)
    subprocess.run(["go", "build", "-mod=mod", "-buildvcs=false"], cwd=source, check=True)


def install_peers(parts):
    if "contextforge" in parts:
        install_contextforge()
    if "toolhive" in parts:
        install_toolhive()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Bench(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.upstream = folder, free_port()
        self.first_orders = itertools.count(0, 10_000_000)
        key = ec.generate_private_key(ec.SECP256R1())
        public = jwt.get_algorithm_by_name("ES256").to_jwk(key.public_key(), as_dict=True)
        self.keys = json.dumps({"keys": [public | {"kid": "k", "alg": "ES256"}]})
        claims = {"iss": ISSUER, "aud": AUDIENCE, "azp": "bot", "exp": int(time.time()) + 7200}
        self.tokens = [
            jwt.encode(claims | {"sub": f"u-{n}", "roles": ["support"]}, key, "ES256", {"kid": "k"})
            for n in range(500)
        ]

    def __enter__(self):
        self.nginx(self.upstream, UPSTREAM % (self.upstream, self.keys, RESULT, RESULT))
        return super().__enter__()

    def start(self, port, *words, **options):
        words = list(map(str, words))
        process = subprocess.Popen(words, cwd=self.folder, stdout=subprocess.DEVNULL, **options)
        self.enter_context(process)
        self.callback(process.terminate)
        while process.poll() is None:
            with contextlib.suppress(httpx.TransportError):
                httpx.get(f"http://127.0.0.1:{port}/health", timeout=120, trust_env=False)
                return process
            time.sleep(0.1)
        sys.exit(f"{words[0]} ended with {process.returncode}")

    def nginx(self, port, servers):
        (self.folder / f"{port}.conf").write_text(NGINX % (port, servers))
        self.start(port, "/usr/sbin/nginx", "-e", "stderr", "-p", self.folder, "-c", f"{port}.conf")

    def load(self, url, seconds, callers=64, tool="propose_refund", version="2026-07-28"):
        (self.folder / "tokens").write_text("\n".join(self.tokens))
        words = ["wrk", "-t1", f"-c{callers}", f"-d{seconds}s", "--timeout", "60s"]
        words += ["-s", HERE / "tool_calls.lua", url, "--", str(next(self.first_orders))]
        words += [tool, version, self.folder / "tokens"]
        printed = subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout
        run = json.loads(printed.splitlines()[-1])
        if run["bad"] or not run["good"]:
            sys.exit(f"{url} gave {run['good']} right answers, and {run['bad']} wrong ones")
        return run | {"per_second": run["good"] / run["seconds"]}

    def median(self, url, **options):
        self.load(url, max(1, SECONDS // 2), **options)
        runs = [self.load(url, SECONDS, **options) for _ in range(3)]
        return {name: statistics.median(run[name] for run in runs) for name in runs[0]}

    def writgate(self):
        """With the policy of the library's own benchmark, so each call loads facts as well."""
        policy = re.sub(r"max: (5000|600),", r"max: \g<1>000000,", POLICY.read_text())
        (self.folder / "policy.yaml").write_text(policy)
        Shop(self.folder, self.folder / "policy.yaml")
        (self.folder / "jwks.json").write_text(self.keys)
        port, order = free_port(), {"upstream": "shop", "http": "GET /orders/{order_id}"}
        refund = {"upstream": "shop", "http": "POST /orders/{order_id}/refunds"}
        settings = {
            "gate": "gate",
            "listen": f"127.0.0.1:{port}",
            "users": {"issuer": ISSUER, "audience": AUDIENCE, "keys": "jwks.json"},
            "agents": {"support-agent": {"client": "bot", "key": "agent.pem"}},
            # The calls that one round leaves behind overlap with the next.
            "upstreams": {"shop": {"url": f"http://127.0.0.1:{self.upstream}", "max_calls": 256}},
            "routes": {"propose_refund": {"call": refund, "facts": {"order": order}}},
        }
        (self.folder / "serve.yaml").write_text(json.dumps(settings))
        return self.start(port, WRITGATE, "serve", "serve.yaml"), f"http://127.0.0.1:{port}/mcp"


def serve(folder):
    with Bench(folder) as bench:
        _, url = bench.writgate()
        many, one = bench.median(url), bench.median(url, callers=1)
    figures = {"serve": many["per_second"], "serve/one_caller": one["per_second"]}
    return figures | {f"serve {name}": many[name] for name in ("p50_ms", "p99_ms")}


def serve_million(folder):
    figures, calls = {}, 0
    with Bench(folder) as bench:
        process, url = bench.writgate()
        for count in (CALLS // 10, CALLS // 2, CALLS):
            while calls < count:
                calls += bench.load(url, SECONDS)["good"]
            status = Path(f"/proc/{process.pid}/status").read_text()
            figures[f"serve peak_mb_at_{count}"] = (
                int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024
            )
    return figures


def nginx(folder):
    with Bench(folder) as bench:
        bench.nginx(port := free_port(), PROXY % (bench.upstream, port))
        return {"nginx": bench.median(f"http://127.0.0.1:{port}/mcp")["per_second"]}


def toolhive(folder):
    rule = (
        'permit(principal, action == Action::"call_tool", resource == Tool::"propose_refund")'
        ' when { principal.claim_roles.contains("support") && resource.arg_currency == "EUR" };'
    )
    cedar = {"policies": [rule], "entities_json": "[]"}
    (folder / "authz.json").write_text(
        json.dumps({"version": "1.0", "type": "cedarv1", "cedar": cedar})
    )
    with Bench(folder) as bench:
        port, upstream = free_port(), f"http://127.0.0.1:{bench.upstream}"
        words = (port, upstream, upstream + "/jwks", ISSUER, AUDIENCE, "authz.json")
        bench.start(port, PEERS / "toolhive/toolhive", *words, stderr=subprocess.DEVNULL)
        url = f"http://127.0.0.1:{port}/mcp"
        runs = [bench.median(url, callers=n, version="2025-11-25") for n in (8, 64)]
    return {"toolhive": max(run["per_second"] for run in runs)}


def contextforge(folder):
    """The best of its two doors, with a worker a core, no rate limit and no access log."""
    names = "JWT_SECRET_KEY AUTH_ENCRYPTION_SECRET BASIC_AUTH_PASSWORD PLATFORM_ADMIN_PASSWORD"
    env = {name: secrets.token_urlsafe(48) for name in [*names.split(), "DEFAULT_USER_PASSWORD"]}
    off = "RATE_LIMITING MCPGATEWAY_CATALOG MCPGATEWAY_A2A TOKEN_USAGE_LOGGING"
    env |= {f"{name}_ENABLED": "false" for name in off.split()}
    env |= {"PATH": os.environ["PATH"], "HOME": str(folder), "DATABASE_URL": "sqlite:///./mcp.db"}
    env |= {"SSRF_ALLOW_LOCALHOST": "true", "CACHE_TYPE": "memory", "DISABLE_ACCESS_LOG": "true"}
    python, port = PEERS / "contextforge/bin/python", free_port()
    subprocess.run(
        [python, "-m", "mcpgateway.bootstrap_db"],
        cwd=folder,
        env=env,
        check=True,
        capture_output=True,
    )
    make_token = [
        python,
        "-m",
        "mcpgateway.utils.create_jwt_token",
        "--username",
        "admin@example.com",
    ]
    token = subprocess.run(
        [*make_token, "--exp", "120", "--admin"],
        cwd=folder,
        env=env,
        check=True,
        capture_output=True,
        text=True,
    ).stdout.split()[-1]
    with Bench(folder) as bench:
        words = ["--host", "127.0.0.1", "--port", port, "--workers", os.cpu_count()]
        words += ["--no-access-log", "--log-level", "error"]
        quiet = {"env": env, "stderr": subprocess.DEVNULL}  # it reports each call that wrk leaves
        bench.start(port, python, "-m", "uvicorn", "mcpgateway.main:app", *words, **quiet)
        bench.tokens, url = [token], f"http://127.0.0.1:{port}"
        tool = {"name": "refund", "url": f"http://127.0.0.1:{bench.upstream}/refunds"}
        tool |= {"integration_type": "REST", "request_type": "POST", "visibility": "public"}
        headers = {"Authorization": f"Bearer {token}"}
        made = httpx.post(
            url + "/tools", json={"tool": tool}, headers=headers, timeout=60, trust_env=False
        )
        made.raise_for_status()
        options = {"callers": 8, "tool": "refund", "version": "2025-11-25"}
        runs = [bench.median(url + door, **options) for door in ("/mcp/", "/rpc")]
    return {"contextforge": max(run["per_second"] for run in runs)}
