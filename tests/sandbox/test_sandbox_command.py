"""`writgate sandbox run` and the C ABI under it, from outside the process."""

import contextlib
import ctypes
import hashlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.shop import BUILD

SCHEMA = {"properties": {"value": {}}, "required": ["value"]}
ORDINARY_USER = 64123


@pytest.fixture(scope="module")
def installed():
    """A copy of the product that any user can run."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(BUILD / "bin/writgate", folder)
        shutil.copy(BUILD / "lib/libwritgate.so.0", folder)
        (folder / "schema.json").write_text("\ufeff" + json.dumps(SCHEMA) + "\r\n")
        for path in (folder, *folder.iterdir()):
            path.chmod(0o755)
        yield folder


# Only root can run a command as both.
ACCOUNTS = {"this user": {}}
if os.geteuid() == 0:
    ACCOUNTS = {
        "root": {},
        "ordinary user": {"user": ORDINARY_USER, "group": ORDINARY_USER, "extra_groups": []},
    }


@pytest.fixture(params=ACCOUNTS)
def account(request):
    return ACCOUNTS[request.param]


def as_each_user(check):
    """Side by side, for checks that mostly wait."""
    with ThreadPoolExecutor() as pool:
        list(pool.map(check, ACCOUNTS.values()))


@pytest.fixture
def start(installed):
    def started(*words, path=os.environ["PATH"], **account):
        return subprocess.Popen(
            [installed / "writgate", "sandbox", "run", "--schema", "schema.json", *words],
            cwd=installed,
            env={"PATH": path, "LD_LIBRARY_PATH": str(installed)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            **account,
        )

    return started


@pytest.fixture
def run(start):
    """Gives the exit status, and the printed document or else the error."""

    def ran(*words, stdin=b"", **settings):
        process = start(*words, **settings)
        out, err = process.communicate(stdin, timeout=60)
        return process.returncode, json.loads(out) if out else err.decode()

    return ran


def wait_for(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return value


def live_processes():
    """Each one's parent, by its id and start time."""
    found = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            fields = stat.read_text().rpartition(")")[2].split()
            if fields[0] != "Z":
                found[int(stat.parent.name), fields[19]] = int(fields[1])
    return found


def running_sandbox(caller):
    """The caller's descendants, once gVisor has made processes for the code."""

    def descendants():
        processes, found, parents = live_processes(), set(), {caller}
        while children := {key for key, parent in processes.items() if parent in parents}:
            found |= children
            parents = {number for number, _ in children}
        return found if len(found) >= 7 else None

    return wait_for(descendants)


def test_input_and_files_go_in_and_one_document_comes_out(run, account, installed):
    code = installed / "sum.py"
    code.write_text("print('{\"value\": %d}' % (int(input()) + len(open('a/b', 'rb').read())))")
    code.chmod(0o644)
    files = ["--file", code, "--file", f"a/b={code}"]
    assert run(*files, "--", "python3", "sum.py", stdin=b"1000", **account) == (
        0,
        {"status": "ok", "output": {"value": 1000 + code.stat().st_size}},
    )


def test_each_status_is_told_apart(run, account):
    def status(*words):
        code, result = run(*words, **account)
        assert code == 1
        assert "output" not in result
        return result["status"]

    hog = "import time; kept = b'x' * (128 << 20); time.sleep(10)"
    assert status("--timeout", "200ms", "--", "sleep", "10") == "timeout"
    assert status("--memory", "48mb", "--timeout", "1m", "--", "python3", "-c", hog) == "memory"
    assert status("--", "false") == "failed"
    assert status("--", "echo", '{"value": 1, "approved": true}') == "invalid_output"


def test_time_and_memory_are_capped_by_default(start, run):
    def check(account):
        sleeper = start("--", "sleep", "30", **account)
        hog = "import time; kept = b'x' * (300 << 20); time.sleep(10)"
        _, result = run("--timeout", "1m", "--", "python3", "-c", hog, **account)
        assert result["message"] == "the code used more than 256M of memory"
        assert json.loads(sleeper.communicate()[0])["message"] == "the code ran for more than 5s"

    as_each_user(check)


def test_the_command_arrives_as_it_was_typed(run):
    words = ["[a,b]", "", "--json", "--", "--help", "status", "\x01", "-x", "{}", "a b"]
    code = "import json, sys; print(json.dumps({'value': sys.argv[1:]}))"
    assert run("--", "python3", "-c", code, *words)[1]["output"] == {"value": words}


def test_without_gvisor_nothing_runs(run, tmp_path):
    code, message = run("--", "touch", tmp_path / "ran", path=str(tmp_path))
    assert code == 2
    assert "runsc is not on PATH" in message
    assert not (tmp_path / "ran").exists()


def test_a_gvisor_that_cannot_start_is_not_the_codes_failure(run, installed):
    broken = installed / "broken"
    broken.mkdir(mode=0o755)
    (broken / "runsc").write_text("#!/bin/sh\necho 'ptrace is not permitted' >&2\nexit 1\n")
    (broken / "runsc").chmod(0o755)
    code, message = run("--", "true", path=f"{broken}:{os.environ['PATH']}")
    assert code == 2
    assert "gVisor did not start" in message
    assert "ptrace is not permitted" in message


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "needs a command"),
        (["--memory", "lots", "--", "true"], "must be a size"),
        (["--memory", "256", "--", "true"], "from 32M"),
        (["--timeout", "5", "--", "true"], "must be a duration"),
        (["--file", "missing.py", "--", "true"], "missing.py"),
        (["--file", "../a=schema.json", "--", "true"], "cannot name a file"),
        (["--file", "schema.json", "--file", "./schema.json", "--", "true"], "two files"),
    ],
)
def test_a_wrong_call_names_its_cause(run, words, cause):
    code, message = run(*words)
    assert code == 2
    assert cause in message


@pytest.mark.parametrize("ending", ["timeout", "killed", "suspended"])
def test_nothing_is_left_behind(start, ending):
    def check(account):
        words = ["--timeout", "1m" if ending == "killed" else "3s"]
        with start(*words, "--", "sh", "-c", "sleep 60 & sleep 60", **account) as caller:
            try:
                caller.stdin.close()
                sandbox = running_sandbox(caller.pid)
                for number, _ in sandbox:
                    with contextlib.suppress(OSError):
                        status = Path(f"/proc/{number}/status").read_text()
                        assert "\nUid:\t0\t" not in status
                        assert status.partition("Cpus_allowed_list:")[2].split()[0].isdigit()
                if ending == "timeout":
                    assert caller.wait() == 1
                    assert not sandbox & live_processes().keys()
                else:
                    caller.send_signal(signal.SIGKILL if ending == "killed" else signal.SIGSTOP)
                    wait_for(lambda: not sandbox & live_processes().keys())
            finally:
                caller.kill()

    mounts = Path("/proc/self/mounts").read_text()
    as_each_user(check)
    assert Path("/proc/self/mounts").read_text() == mounts


def test_a_caller_killed_while_starting_leaves_nothing(start, installed):
    mark = uuid.uuid4().hex

    def marked():
        for command in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                if mark.encode() in command.read_bytes():
                    return True
        return False

    for delay in range(0, 60, 4):
        words = ["--timeout", "1m", "--file", f"{mark}=schema.json", "--", "sleep", "60"]
        with start(*words) as caller:
            caller.stdin.close()
            time.sleep(delay / 1000)
            caller.kill()
    wait_for(lambda: not marked())


def test_a_run_is_recorded_without_showing_its_data(run, shop):
    def digest(text):
        return hashlib.sha256(text).hexdigest()

    def exported(index, *words):
        return shop.run("log", "export", *words).stdout.splitlines()[index]

    given, output = b'{"value": 42.0}', b'{"value":42}'
    _, result = run("--gate", shop.gate, "--", "cat", stdin=given)
    _, failure = run("--gate", shop.gate, "--", "false")
    line = exported(result["record"])
    record = json.loads(line)
    assert (record["type"], record["status"]) == ("sandbox", "ok")
    assert record["code"] == digest(b'{"command":["cat"],"files":{}}')
    for hidden in (digest(given), digest(output)):
        assert hidden not in line
        assert hidden in exported(result["record"], "--evidence")
    assert json.loads(exported(failure["record"]))["status"] == "failed"
    shop.run("log", "verify")


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_fork_and_a_run_do_not_wait_for_each_other():
    library = ctypes.CDLL(str(BUILD / "lib/libwritgate.so"))
    job = {"command": ["sh", "a"], "files": {"a": "sleep 1; echo {}"}, "timeout": "1m"}
    options = json.dumps({**job, "schema": {}}).encode()
    result, statuses = ctypes.c_void_p(), []

    def call():
        size, none = ctypes.c_size_t(len(options)), ctypes.c_size_t(0)
        place = ctypes.byref(result)
        statuses.append(library.writgate_sandbox_run(None, options, size, None, none, place, None))

    thread = threading.Thread(target=call)
    thread.start()
    sandbox = running_sandbox(os.getpid())
    child = os.fork()
    if child == 0:
        time.sleep(60)
        os._exit(0)
    try:
        assert sandbox & live_processes().keys()
        thread.join(30)
        assert statuses == [0]
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        thread.join()
        library.writgate_doc_free(result)
