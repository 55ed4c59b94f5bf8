"""The released Writgate and the present one, and gates that either can be run on."""

import fcntl
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.shop import BUILD, ROOT

RELEASE = "f2e9094"  # 0.1.0
HERE = Path(__file__).parent
# What 0.1.0's docs/postgresql.md grants to the role that hosts run under.
RELEASED_GRANTS = """
    GRANT SELECT ON writgate_format TO host;
    GRANT SELECT, INSERT ON writgate_records, writgate_evidence TO host;
    GRANT SELECT, INSERT, UPDATE, DELETE ON writgate_state TO host;
    GRANT UPDATE ON writgate_lock TO host;
"""


class Version:
    def __init__(self, build):
        self.command = build / "bin/writgate"
        self.library = build / "lib/libwritgate.so"

    def run(self, *words, stdin="", status=0):
        done = subprocess.run(
            [self.command, *map(str, words)],
            input=stdin,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert status is None or done.returncode == status, done.stderr + done.stdout
        return done

    def json(self, *words, **options):
        return json.loads(self.run(*words, "--json", **options).stdout)


PRESENT = Version(BUILD)


def build_release():
    """WRITGATE_RELEASED_BUILD names a build of it that is already made."""
    if given := os.environ.get("WRITGATE_RELEASED_BUILD"):
        return Version(Path(given))
    git = ["git", "-C", ROOT]
    known = [*git, "cat-file", "-e", f"{RELEASE}^{{commit}}"]
    if (
        not shutil.which("git")
        or subprocess.run(known, capture_output=True, check=False).returncode
    ):
        pytest.skip(f"git does not have the released commit {RELEASE} here")
    folder = ROOT / f"build-{RELEASE}"
    source, build, finished = folder / "source", folder / "build", folder / "finished"
    source.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            archive = subprocess.run([*git, "archive", RELEASE], capture_output=True, check=True)
            subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
            options = ["-DCMAKE_BUILD_TYPE=Plain", "-DCMAKE_CXX_FLAGS=-O0"]
            subprocess.run([source / "cmake/build", build, *options, "writgate_cli"], check=True)
            finished.touch()
    return Version(build)


class Gate:
    """A folder with gate/ and its users' keys. On PostgreSQL it has a schema of its own."""

    def __init__(self, folder, server):
        self.folder, self.home, self.server = folder, folder / "gate", server
        self.schema = server and server.new_schema()

    @classmethod
    def create(cls, version, folder, server):
        gate = cls(folder, server)
        store = ["--store", gate.url("keeper")] if server else []
        version.run("init", "--audience", "shop-api", *store, *gate.words)
        if server:
            gate.sql(RELEASED_GRANTS)
            gate.use_role("host")
        gate.add_key(version, "agent", "--agent", "support-agent")
        version.run("policy", "activate", HERE / "policy.yaml", *gate.words)
        return gate

    def copy_to(self, folder):
        shutil.copytree(self.folder, folder)
        copy = Gate(folder, self.server)
        if self.server:
            dump = ["pg_dump", "--table", f"{self.schema}.*", self.url("keeper")]
            script = subprocess.check_output(dump, text=True).replace(self.schema, copy.schema)
            load = ["psql", "-Xq1", "-v", "ON_ERROR_STOP=1", "-f", "-", copy.url("keeper")]
            subprocess.check_output(load, input=script, text=True)
            copy.use_role("host")
        return copy

    @property
    def words(self):
        return ["--gate", self.home]

    @property
    def upgrade_words(self):
        owner = ["--store", self.url("keeper")] if self.server else []
        return ["store", "upgrade", *owner, *self.words]

    def upgrade(self):
        """All that an operator must do, which on SQLite is nothing."""
        if self.server:
            PRESENT.run(*self.upgrade_words)

    def add_key(self, version, name, *owner):
        public = version.run("key", "generate", self.key(name)).stdout
        return version.json("key", "add", "-", *owner, *self.words, stdin=public)["kid"]

    def key(self, name):
        return name and str(self.folder / f"{name}.pem")

    def url(self, role):
        return self.server.url(self.schema, role)

    def use_role(self, role):
        settings = json.loads((self.home / "gate.json").read_text())
        (self.home / "gate.json").write_text(json.dumps(settings | {"store": self.url(role)}))

    def sql(self, text):
        self.server.sql(text, self.schema, "keeper")


class Host:
    """A process with the gate open. A call that the library refuses raises RuntimeError."""

    def __init__(self, version, gate):
        self.gate, self.killed = gate, False
        self.process = subprocess.Popen(
            [sys.executable, "-I", HERE / "host.py", version.library, gate.home],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.communicate(timeout=120)
        assert exception[0] or self.killed or self.process.returncode == 0

    def kill(self):
        self.killed = True
        self.process.kill()

    def call(self, *method_and_arguments):
        print(json.dumps(method_and_arguments), file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline() or '{"error": "the host has ended"}')
        if "error" in reply:
            raise RuntimeError(reply["error"])
        return reply["answer"]

    def ask(self, name, /, **options):
        return self.call("ask", name, options)

    def sign(self, order, amount=40, *, again="", capability="refund", key="agent", **args):
        """Its id is the order's name, and then `again`."""
        claims = {"iss": "support-agent", "sub": "u-1", "aud": "shop-api", "policy": "shop"}
        claims |= {"jti": order + again, "capability": capability, "resource": f"orders/{order}"}
        claims["args"] = {"order": order, "amount": amount, **args}
        return self.call("sign", self.gate.key(key), claims)

    def submit(self, order, amount=40, *, customer=None, **options):
        """Each order has a customer of its own, unless one is named."""
        envelope = self.sign(order, amount, **options)
        return self.call("submit", envelope, {"customer": customer or f"of-{order}"})

    def pay(self, order, amount=40, *, failed=False, **options):
        started = self.submit(order, amount, **options)
        assert started["outcome"] == "execute", started
        return self.complete(started["request"], failed=failed)

    def resume(self, request, customer, key=None):
        return self.call("resume", request, {"customer": customer}, self.gate.key(key))

    def complete(self, request, *, failed=False, key=None):
        return self.call("complete", request, failed, self.gate.key(key))

    def vote(self, key, request, decision="approve"):
        return self.call("vote", self.gate.key(key), request, decision)


def told(outcome):
    """The outcome, and each reason's rule or else its code."""
    reasons = [reason.get("rule") or reason["code"] for reason in outcome["reasons"]]
    return " ".join([outcome["outcome"], *reasons])
