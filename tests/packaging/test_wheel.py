"""Runs the README's two programs outside the checkout, each time in a new virtual environment."""

import os
import re
import shutil
import sys
import zipfile

import pytest

from python import cached
from python.documents import code_in
from python.rig import listening, run, running
from support.shop import ROOT

EXAMPLES = ROOT / "examples" / "python"
ENV = {k: v for k, v in os.environ.items() if not k.startswith(("WRITGATE_", "PYTHONPATH"))}
TOOLS = os.path.dirname(sys.executable)  # has a patchelf that is new enough for auditwheel
PINS = ["--constraint", ROOT / "tests" / "requirements.txt"]
# What every manylinux system has.
SYSTEM = r"(linux-vdso|ld-linux.*|libc|libm|libdl|libpthread|libgcc_s|libstdc\+\+|libz)\.so"


def readme_programs():
    blocks = code_in("README.md", "python")
    return {
        "host.py": next(code for code in blocks if "Guarded(" in code),
        "agent.py": next(code for code in blocks if "Agent(" in code),
    }


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    uv = [sys.executable, "-m", "uv", "build", "--wheel", "--no-build-isolation"]
    uv += ["--python", sys.executable, "--out-dir", folder / "plain"]
    env = ENV | {"PATH": f"{TOOLS}:{os.environ['PATH']}"}
    with cached.build_folder() as build, cached.ccache_under(ROOT) as ccache:
        run(*uv, *cached.wheel_flags(build), ROOT, env=env | ccache)
    (plain,) = (folder / "plain").glob("*.whl")
    run(sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", folder, plain, env=env)
    return next(folder.glob("*.whl"))


def run_readme(folder):
    """`folder` holds an environment with the package. Returns what two runs of the agent print."""
    python, writgate = folder / "venv/bin/python", folder / "venv/bin/writgate"
    here = {"cwd": folder, "env": ENV | {"PATH": f"{python.parent}:{ENV['PATH']}"}}
    for name in ("shop.py", "policy.yaml"):
        shutil.copy(EXAMPLES / name, folder)
    (setting_up,) = (code for code in code_in("docs/python.md", "sh") if "writgate init" in code)
    run("bash", "-e", "-o", "pipefail", "-c", setting_up, **here)
    with listening() as (listener, url):
        for name, code in readme_programs().items():
            (folder / name).write_text(code.replace("http://127.0.0.1:8000", url))
        serve = [python, "-m", "uvicorn", "host:app", "--fd", listener.fileno()]
        with running(*serve, pass_fds=[listener.fileno()], **here):
            printed = run(python, "agent.py", **here) + run(python, "agent.py", **here)
    run(writgate, "log", "verify", "--gate", "gate", **here)
    return printed


DONE = "execute {'by': 'u-1842', 'refunded': Decimal('42.1')}\ndenied None\n"


def test_the_readme_shows_the_examples_in_ten_lines_each():
    for name, code in readme_programs().items():
        assert code == (EXAMPLES / name).read_text()
        assert len(code.splitlines()) <= 10


def test_the_repaired_wheel_runs_the_readme_on_its_own_libraries(wheel, tmp_path):
    uv = [sys.executable, "-m", "uv"]
    run(*uv, "venv", "--python", sys.executable, tmp_path / "venv")
    packages = [f"{wheel}[fastapi]", "uvicorn"]
    run(*uv, "pip", "install", "--python", tmp_path / "venv/bin/python", *PINS, *packages)
    assert run_readme(tmp_path) == DONE

    (native,) = tmp_path.glob("venv/lib/*/site-packages/writgate/native")
    for program in (native / "bin/writgate", native / "lib/libwritgate.so.0"):
        outside = [line for line in run("ldd", program).splitlines() if str(tmp_path) not in line]
        assert [line for line in outside if not re.search(SYSTEM, line)] == []


def test_the_wheel_is_typed_and_serves_every_python(wheel):
    from writgate import __version__

    assert wheel.name.startswith(f"writgate-{__version__}-py3-none-manylinux")
    assert "writgate/py.typed" in zipfile.ZipFile(wheel).namelist()


def commit_of_the_working_tree(folder):
    for name in run("git", "ls-files", "-coz", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "Test"]):
        run(*git, *words)
    return folder


def test_pip_installs_from_git(tmp_path):
    source = f"git+file://{commit_of_the_working_tree(tmp_path / 'origin')}"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "venv/bin/python", "install"]
    pip += ["--no-compile", *PINS, *cached.wheel_flags("build")]
    with cached.ccache_under(tmp_path) as ccache:
        env = ENV | ccache | {"TMPDIR": str(tmp_path)}  # where pip clones it
        run(*pip, source, "fastapi", "uvicorn", env=env, cwd=tmp_path)
    assert run_readme(tmp_path) == DONE
