"""The console's guards, and bad input."""

import socket

import pytest

from console.rig import Client, Console


def exchange(console, data):
    with socket.create_connection(("127.0.0.1", console.port), timeout=30) as connection:
        connection.sendall(data)
        return connection.makefile("rb").read()


def test_nothing_is_shown_before_sign_in(shop, client):
    request = shop.submit(shop.sign(amount=120))["request"]
    pages = [client.get(path) for path in ("/", f"/requests/{request}", "/search", "/nowhere")]
    assert {(page.status, page.text) for page in pages} == {(401, pages[0].text)}
    assert "shop-api" not in pages[0].text
    for name in ("ballot", "vote", "progress", "selection", "sign-out"):
        assert client.post(name, {}).status == 401


def test_every_reply_has_the_strict_headers(client):
    for reply in (client.get("/"), client.get("/console.js"), client.send("PUT", "/")):
        policy = reply.getheader("Content-Security-Policy")
        assert policy.startswith("default-src 'none'; script-src 'self';")
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert reply.getheader("Cache-Control") == "no-store"
        assert reply.getheader("X-Content-Type-Options") == "nosniff"


def test_another_host_name_gets_nothing(console, client):
    client.join("sam", "supervisor")
    for host in ("rebound.example", f"127.0.0.1:{console.port}", "localhost", ""):
        reply = client.get("/", headers={"Host": host})
        assert (reply.status, reply.text) == (421, f"This console is at {console.origin}\n")


def test_a_call_needs_the_consoles_origin_and_the_sessions_token(client):
    client.join("sam", "supervisor")
    for headers, status in (
        ({"Origin": "http://localhost:1"}, 403),
        ({"Origin": None}, 403),
        ({"X-CSRF-Token": None}, 403),
        ({"X-CSRF-Token": "A" * 22}, 403),
        ({"Content-Type": "text/plain"}, 415),
    ):
        assert client.post("sign-out", {}, headers).status == status
    assert client.get("/").status == 200
    assert client.post("sign-out", {}).status == 200
    assert client.get("/").status == 401


def test_a_session_alone_approves_nothing(shop, client):
    request = shop.submit(shop.sign(amount=120))["request"]
    client.join("sam", "supervisor")
    statement = {**shop.json("review", request)["terms"], "decision": "approve", "iat": 0}
    assert client.post("vote", {"statements": [statement]}).status == 400
    assert shop.json("review", request)["approvals"]["given"] == []


@pytest.mark.parametrize("body", ["", "[]", "7", "{", '{"response": {}}', "[" * 9999, b"\xff"])
def test_a_bad_body_is_refused(console, client, body):
    headers = {"Origin": console.origin, "Content-Type": "application/json"}
    assert client.send("POST", "/api/enrol", body, headers).status == 400


def test_requests_are_bounded(console, client):
    post = b"POST /api/sign-in HTTP/1.1\r\nContent-Type: application/json\r\n"
    for data, status in (
        (post + b"Content-Length: 1048577\r\n\r\n", b"413"),
        (post + b"Transfer-Encoding: chunked\r\n\r\n", b"411"),
        (post + b"Content-Length: 9\r\nContent-Encoding: gzip\r\n\r\n", b"415"),
        (b"GET /" + b"a" * 300 + b" HTTP/1.1\r\n\r\n", b"414"),
        (b"GET / HTTP/1.1\r\n" + b"A: b\r\n" * 9999 + b"\r\n", b"400"),
        (b"GET / HTTP/1.1\r\nA: " + b"b" * 99999, b"400"),
    ):
        assert exchange(console, data).split()[1] == status
    whole = client.get("/console.css").text
    for count in (2, 2000):
        reply = client.get("/console.css", headers={"Range": "bytes=" + ",".join(["0-"] * count)})
        assert len(reply.text) <= len(whole)


def test_idle_connections_keep_nobody_out(console, client):
    idle = [socket.create_connection(("127.0.0.1", console.port), timeout=30) for _ in range(20)]
    assert client.get("/").status == 401
    for connection in idle:
        with connection:
            assert connection.recv(1) == b""


def test_behind_tls_the_cookie_is_secure_and_passkeys_keep_to_their_origin(shop, client):
    local = client.join("sam", "supervisor")
    assert local.endswith("; Path=/; HttpOnly; SameSite=Lax")
    with Console(shop, "--origin", "https://Gate.Example/") as proxied:
        assert proxied.origin == "https://gate.example"
        remote = Client(proxied)
        session = local.split(";")[0].split("=")[1]
        assert remote.get("/", headers={"Cookie": f"__Host-writgate={session}"}).status == 401
        cookie = remote.join("kim", "supervisor")
        assert cookie.startswith("__Host-writgate=")
        assert cookie.endswith("; Secure")


def test_a_wrong_address_is_explained(shop, console):
    for words, cause in (
        (("--listen", "127.0.0.2:0"), "no TLS of its own"),
        (("--listen", "7420"), "HOST:PORT"),
        (("--listen", "127.0.0.1:70000"), "HOST:PORT"),
        (("--origin", "http://127.0.0.1:7420"), "IP address"),
        (("--listen", f"127.0.0.1:{console.port}"), "already in use"),
    ):
        assert cause in shop.run("console", *words, status=2).stderr
