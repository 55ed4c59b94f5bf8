"""A private PostgreSQL server for tests and benchmarks, reached only by a socket in its own folder.

Python uses `Server`. C++ uses postgres.hpp, which runs this file and calls the same methods, one
JSON array a line.
"""

import contextlib
import json
import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import quote

# What docs/postgresql.md grants to the role that hosts run under.
HOST_GRANTS = """
    GRANT SELECT ON writgate_format TO host;
    GRANT SELECT, INSERT ON writgate_records, writgate_evidence TO host;
    GRANT SELECT, INSERT, UPDATE, DELETE ON writgate_state TO host;
    GRANT SELECT, INSERT, DELETE ON writgate_queue TO host;
    GRANT SELECT, INSERT, UPDATE ON writgate_members, writgate_labels TO host;
    GRANT SELECT, UPDATE ON writgate_turn TO host;
"""
POOLER_SETTINGS = """
[databases]
postgres = host={0} port=5432
[pgbouncer]
unix_socket_dir = {0}
listen_port = 6432
auth_type = trust
auth_file = {0}/users
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
max_client_conn = 200
"""
STOP_SIGNALS = {"fast": signal.SIGINT, "immediate": signal.SIGQUIT}


class Server:
    """Has the roles `admin` (a superuser), `keeper` (who owns stores) and `host`.

    Any role made later must give its password.
    """

    def __init__(self, parent=None):
        bindir = subprocess.run(["pg_config", "--bindir"], capture_output=True, check=True)
        self._bin = Path(os.fsdecode(bindir.stdout).strip())
        self._folder = Path(tempfile.mkdtemp(prefix="writgate-pg-", dir=parent))
        self._data = self._folder / "data"
        self._process = None
        self._pooler = None
        self._stores = 0
        # No PG* variable may point a program at another server.
        self._how = {"env": {"PATH": os.environ["PATH"], "LC_ALL": "C"}, "cwd": self._folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            account = pwd.getpwnam("nobody")
            os.chown(self._folder, account.pw_uid, account.pw_gid)
            self._how |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        try:
            self._run("initdb", "--no-sync", "-U", "admin", "-E", "UTF8", "-A", "trust", self._data)
            (self._data / "pg_hba.conf").write_text(
                "local all admin,keeper,host trust\nlocal all all scram-sha-256\n"
            )
            self.start()
            self.sql("CREATE ROLE keeper LOGIN; CREATE ROLE host LOGIN")
        except BaseException:
            self.close()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        if self._pooler is not None:
            self._pooler.kill()
            self._pooler.wait()
        self.stop("immediate")
        shutil.rmtree(self._folder)

    def folder(self):
        """Holds the socket, and the server's files in data/."""
        return str(self._folder)

    def start(self, *settings):
        """Each setting is NAME=VALUE."""
        usual = ["listen_addresses=", f"unix_socket_directories={self._folder}", "port=5432"]
        options = [f"--{setting}" for setting in [*usual, *settings]]
        self._process = self._launch(self._bin / "postgres", "-D", self._data, *options)
        self._await(self._process, self.url("public", "admin"))

    def stop(self, mode="fast"):
        """An "immediate" stop is a crash: the next start recovers from the write-ahead log."""
        if self._process is not None:
            self._process.send_signal(STOP_SIGNALS[mode])
            self._process.wait()
            self._process = None

    def new_schema(self, sql=""):
        """An empty place for one store."""
        self._stores += 1
        schema = f"store_{self._stores}"
        self.sql(
            f"CREATE SCHEMA {schema} AUTHORIZATION keeper;"
            f"GRANT USAGE ON SCHEMA {schema} TO host; {sql}",
            schema,
        )
        return schema

    def url(self, schema, role="keeper"):
        return (
            f"postgresql://{role}@{quote(self.folder(), safe='')}:5432/postgres"
            f"?options=-csearch_path%3D{schema}"
        )

    def pooled_url(self, schema, role="keeper"):
        """By way of PgBouncer, which gives each transaction the next of three connections."""
        url = f"postgresql://{role}@{quote(self.folder(), safe='')}:6432/postgres"
        if self._pooler is None:
            (self._folder / "users").write_text('"keeper" ""\n"host" ""\n')
            (self._folder / "pgbouncer.ini").write_text(POOLER_SETTINGS.format(self._folder))
            program = shutil.which("pgbouncer") or "/usr/sbin/pgbouncer"
            self._pooler = self._launch(program, "pgbouncer.ini")
            self._await(self._pooler, url)
        return f"{url}?schema={schema}"

    def new_store(self):
        """A URL for `writgate init --store`."""
        return self.url(self.new_schema())

    def new_store_on_clock(self, file):
        """The same, where the server reads the time from `file`, as microseconds since 1970."""
        schema = self.new_schema(
            "CREATE FUNCTION clock_timestamp() RETURNS timestamptz SECURITY DEFINER RETURN"
            f" to_timestamp(0) + pg_read_file('{file}')::int8 * interval '1 microsecond'"
        )
        return self.url(schema) + "%2Cpg_catalog"

    def put_aside(self):
        """Copies the files of the stopped server, for `go_back`."""
        subprocess.run(["cp", "-a", self._data, self._folder / "aside"], check=True)

    def go_back(self):
        shutil.rmtree(self._data)
        (self._folder / "aside").rename(self._data)

    def grant_to_host(self, schema):
        self.sql(HOST_GRANTS, schema, "keeper")

    def sql(self, text, schema="public", role="admin"):
        """The rows, one a line."""
        return self._run("psql", "-XqAt", "-d", self.url(schema, role), "-c", text).strip()

    def _launch(self, *command):
        with (self._folder / "log").open("ab") as log:
            return subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self._how
            )

    def _await(self, process, url):
        deadline = time.monotonic() + 120
        while process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(RuntimeError):
                self._run("pg_isready", "-d", url)
                return
            time.sleep(0.02)
        log = (self._folder / "log").read_text()
        raise RuntimeError(f"{process.args[0]} did not start:\n{log}")

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self._bin / program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
            **self._how,
        )
        if done.returncode != 0:
            raise RuntimeError(f"{program} failed: {done.stderr}")
        return done.stdout


def serve():
    """Lives until its standard input ends, so that the server never outlives a test that dies."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with Server(*sys.argv[1:]) as server:
        for line in sys.stdin:
            method, *arguments = json.loads(line)
            try:
                reply = {"answer": getattr(server, method)(*arguments) or ""}
            except RuntimeError as error:
                reply = {"error": str(error)}
            print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    serve()
