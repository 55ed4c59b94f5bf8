"""The HTTP door's bounds, the operators' endpoints, draining, and mistakes in the settings."""

import json
import re
import resource
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from python.rig import until
from serve.rig import SHOP_SECRET, STDIO, request_of
from support.shop import ROOT, writgate


def exchange(served, data):
    with socket.create_connection(("127.0.0.1", served.port), timeout=30) as connection:
        connection.sendall(data)
        return connection.makefile("rb").read()


def statuses(replies):
    return [int(status) for status in re.findall(rb"HTTP/1.1 (\d+)", replies)]


def test_ambiguous_or_oversized_requests_are_refused_and_end_the_connection(rig):
    served = rig.serve()
    post = b"POST /agent HTTP/1.1\r\nHost: localhost\r\n"
    chunked = b"Transfer-Encoding: chunked\r\n"
    then = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"
    for data, status in [
        (post + chunked + b"Content-Length: 5\r\n\r\n0\r\n\r\n", 400),
        (post + b"Content-Length: 5\r\n" + chunked + b"\r\n0\r\n\r\n", 400),
        (post + b"Content-Length: 0\r\nContent-Length: 0\r\n\r\n", 400),
        (post + b"Content-Length: +0\r\n\r\n", 400),
        (post + b"Content-Length : 0\r\n\r\n", 400),
        (post + b"Transfer-Encoding: gzip\r\n\r\n", 400),
        (post + b"Transfer-Encoding: identity, chunked\r\n\r\n0\r\n\r\n", 400),
        (post + b"Transfer-Encoding:\r\n chunked\r\n\r\n0\r\n\r\n", 400),
        (post.replace(b"1.1", b"1.0") + chunked + b"\r\n0\r\n\r\n", 400),
        (post + b"A: b\nContent-Length: 0\r\n\r\n", 400),
        (post + b"A: b\rc\r\n\r\n", 400),
        (post + chunked + b"\r\n1;a\nb\r\nx\r\n0\r\n\r\n", 400),
        (post + chunked + b"\r\n" + b"f" * 17 + b"\r\n", 400),
        (post + chunked + b"\r\n1\r\nxx\r\n0\r\n\r\n", 400),
        (post + b"A: b\r\n" * 9999 + b"\r\n", 400),
        (b"GET http://localhost/healthz HTTP/1.1\r\nHost: localhost\r\n\r\n", 400),
        (post + b"Content-Length: 3000000\r\n\r\n", 413),
        (post + chunked + b"\r\n" + (b"80000\r\n" + b"x" * 0x80000 + b"\r\n") * 3, 413),
        (post + b"Content-Encoding: gzip\r\nContent-Length: 0\r\n\r\n", 415),
    ]:
        assert statuses(exchange(served, data + then)) == [status], data[:120]
    with socket.create_connection(("127.0.0.1", served.port), timeout=30) as slow:
        slow.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        slow.sendall(post + chunked + b"\r\n")
        for byte in b"0\r\n\r\n" + then:
            time.sleep(0.002)
            slow.sendall(bytes([byte]))
        assert statuses(slow.makefile("rb").read()) == [400, 200]
    plain = post + chunked + b"\r\n1\r\nx\r\n0\r\nHost: elsewhere.example\r\n\r\n"
    replies = exchange(served, plain + then)
    assert (statuses(replies), b'"malformed"' in replies) == ([400, 200], True)


def test_another_sites_page_gets_nothing(rig):
    served = rig.serve()
    assert served.rpc("tools/list", headers={"Host": "rebound.example"}).status_code == 421
    for origin in ("https://other.example", "http://localhost:1", "null"):
        assert served.rpc("tools/list", headers={"Origin": origin}).status_code == 403
    assert served.rpc("tools/list", headers={"Origin": served.url}).status_code == 200


def test_stalled_clients_keep_nobody_out(rig):
    served = rig.serve()
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
    stalled = []
    for _ in range(1100):
        stalled.append(
            rig.cleanup.enter_context(socket.create_connection(("127.0.0.1", served.port), 5))
        )
        stalled[-1].sendall(b"POST /agent HTTP/1.1\r\n")
    assert served.refund()["isError"] is False
    with pytest.raises(ConnectionResetError):
        if stalled[0].recv(1) == b"":
            raise ConnectionResetError
    assert served.stop() == 0


def test_health_and_metrics_show_no_request_data(rig):
    served = rig.serve()
    served.call("refund", {"order_id": "ord_77", "amount": 1, "reason": "private"})
    assert [served.send("GET", path).status_code for path in ("/healthz", "/readyz", "/x")] == [
        200,
        200,
        404,
    ]
    assert statuses(exchange(served, b"GET /readyz HTTP/1.0\r\n\r\n")) == [200]
    metrics = served.send("GET", "/metrics").text
    assert 'writgate_upstream_calls_total{upstream="shop",end="done"} 2' in metrics
    assert re.search(r'capability="refund",outcome="execute"} 1', metrics)
    assert not re.search("ord_77|private|u-1|req_", metrics)


def test_a_gate_with_no_policy_is_not_ready(rig):
    writgate("init", "--audience", "new", "--gate", rig.folder / "new")
    rig.settings = {"gate": "new", "listen": "127.0.0.1:0"}
    served = rig.serve()
    assert [served.send("GET", path).status_code for path in ("/healthz", "/readyz")] == [200, 503]


def test_sigterm_lets_a_write_finish(rig):
    served = rig.serve()
    rig.shop.on_writes(rig.shop.hang)

    def is_closed():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", served.port)) != 0

    with ThreadPoolExecutor() as pool:
        call = pool.submit(served.refund)
        until(lambda: rig.shop.writes)
        served.process.terminate()
        until(is_closed)
        rig.shop.released.set()
    assert served.process.wait(30) == 0
    assert rig.state(request_of(call.result())) == "done"


SETTINGS = """\
gate: gate
listen: 127.0.0.1:0
agents:
  support-agent: {client: support-bot, key: agent.pem}
upstreams:
  shop:
    url: http://127.0.0.1:9
    headers: {Authorization: {file: shop-token}}
routes:
  read_order:
    call: {upstream: shop, http: "GET /orders/{order_id}"}
"""


def test_a_mistake_in_the_settings_has_its_place_and_a_suggestion(rig):
    file = rig.folder / "serve.yaml"
    file.write_bytes(b"\xef\xbb\xbf\r\n" + SETTINGS.replace("\n", "\r\n").encode())
    assert writgate("serve", file, "--check").stderr == ""
    rig.new_key("other", "--agent", "other-agent")
    for old, new, line, words in [
        ("upstreams:", "upstream:", 5, 'did you mean "upstreams"?'),
        ("upstream: shop", "upstream: shopp", 11, 'did you mean "shop"?'),
        ("{order_id}", "{orderid}", 11, 'did you mean "order_id"?'),
        ("{order_id}", "{order_id", 11, "braces"),
        ("GET /", "GTE /", 11, 'did you mean "GET"?'),
        ('http: "GET /orders/{order_id}"', "tool: read", 11, "is a REST API"),
        ("127.0.0.1:0", "0.0.0.0:0", 2, "TLS proxy"),
        ("127.0.0.1:0", "8080", 2, "HOST:PORT"),
        ("http://127.0.0.1:9", "http://shop.example", 7, "use https"),
        ("http://127.0.0.1:9", f"https://me:{SHOP_SECRET}@shop.example", 7, "no password"),
        ("{file: shop-token}", f"Bearer {SHOP_SECRET}", 8, "{file: PATH} or {env: NAME}"),
        ("file: shop-token", "file: missing", 8, "No such file"),
        ("file: shop-token", "env: NOT_SET_AT_ALL", 8, "is not set"),
        ("file: shop-token", "file: agent.pem", 8, "one line"),
        ("Authorization", "Content-Length", 8, "itself sets"),
        ("agent.pem", "other.pem", 4, "writgate key add"),
        ("routes:", "gate: again\nroutes:", 9, "given twice"),
        ("  shop:", "  shop:\n    timeout: 30", 7, "such as 500ms"),
        (
            "routes:",
            "users: {issuer: 'https://a.example', audience: b, roles: roles}\nroutes:",
            9,
            '"/roles"',
        ),
        ("    headers", "   headers", 8, "not YAML"),
    ]:
        file.write_text(SETTINGS.replace(old, new))
        error = writgate("serve", file, "--check", status=2).stderr
        assert error.startswith(f"writgate: {file}:{line}:"), error
        assert words in error, error
        assert SHOP_SECRET not in error
    file.write_text(SETTINGS.replace("read_order:", "read_orders:"))
    assert 'did you mean "read_order"?' in writgate("serve", file, "--check").stderr
    assert "--stdio" in writgate("serve", file, "--user", "u", status=2).stderr
    wrong = [word.replace("support-agent", "suport-agent") for word in STDIO]
    assert 'did you mean "support-agent"?' in writgate("serve", file, *wrong, status=2).stderr


def test_the_settings_in_the_docs_load(rig):
    page = (ROOT / "docs/serve.md").read_text()
    (rig.folder / "serve.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.S)[1])
    (rig.folder / "hook-secret").write_text("whsec_" + "A" * 32)
    (rig.folder / "support.pem").write_bytes(rig.agent_key.read_bytes())
    assert json.loads(writgate("serve", rig.folder / "serve.yaml", "--check", "--json").stdout)[
        "ok"
    ]
