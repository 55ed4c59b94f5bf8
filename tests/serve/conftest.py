import filecmp
import shutil
import sys

import pytest

from python.rig import listening, run, running
from serve.rig import HERE, Rig
from support.shop import BUILD


@pytest.fixture
def rig(tmp_path):
    made = Rig(tmp_path)
    with made.cleanup:
        yield made


@pytest.fixture(scope="session")
def node():
    """A copy of the folder node/ with its packages, which is kept in the build folder."""
    folder, lock = BUILD / "serve-node", HERE / "node" / "package-lock.json"
    assert '"resolved"' not in lock.read_text(), "it names a registry"
    left_out = shutil.ignore_patterns("node_modules")
    shutil.copytree(lock.parent, folder, ignore=left_out, dirs_exist_ok=True)
    installed = folder / "installed.json"
    if not (installed.exists() and filecmp.cmp(installed, lock, shallow=False)):
        run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", cwd=folder)
        shutil.copy(lock, installed)
    return folder


@pytest.fixture(scope="package")
def tools_url():
    with listening() as (listener, url):
        number = listener.fileno()
        with running(sys.executable, HERE / "tools_server.py", number, pass_fds=[number]):
            yield url + "/mcp"
