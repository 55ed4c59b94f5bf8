"""The console behind nginx with TLS, set up as docs/console.md says."""

import re
import shutil
import socket
import subprocess
import time

import pytest

from console.rig import Console, Service, approvers, waiting
from support.shop import ROOT


class Nginx(Service):
    def __init__(self, folder, port, console_port):
        key, certificate = folder / "tls.key", folder / "tls.pem"
        request = ["req", "-x509", "-nodes", "-subj", "/CN=localhost", "-newkey", "ec"]
        request += ["-pkeyopt", "ec_paramgen_curve:P-256"]
        subprocess.run(
            ["openssl", *request, "-keyout", key, "-out", certificate],
            check=True,
            capture_output=True,
        )
        server = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/console.md").read_text(), re.S)[1]
        for old, new in (
            ("max-age=31536000", "max-age=0"),  # or later tests could not use http://localhost
            ("listen 443", f"listen 127.0.0.1:{port}"),
            ("127.0.0.1:7420", f"127.0.0.1:{console_port}"),
            ("/etc/ssl/approvals.pem", certificate),
            ("/etc/ssl/private/approvals.key", key),
        ):
            assert old in server
            server = server.replace(old, str(new))
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        scratch = "".join(f"{kind}_temp_path {folder / kind};" for kind in kinds)
        (folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}"
            f"http {{ access_log off; {scratch} {server} }}"
        )
        program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
        assert program, "this test needs nginx"
        self.process = subprocess.Popen([program, "-e", "stderr", "-c", folder / "nginx.conf"])
        while not (folder / "nginx.pid").exists():
            assert self.process.poll() is None
            time.sleep(0.02)


@pytest.fixture
def console(shop):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (
        Console(shop, "--origin", f"https://localhost:{port}") as running,
        Nginx(shop.folder, port, running.port),
    ):
        yield running


def test_a_passkey_approves_through_the_proxy(shop, person):
    request = waiting(shop)
    person.join()
    (cookie,) = person.driver.get_cookies()
    assert cookie["secure"]
    assert cookie["name"].startswith("__Host-")
    person.press("Approve")
    person.sees("You approved 1 request")
    assert approvers(shop, request) == ["sam"]
