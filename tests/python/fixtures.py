"""Fixtures that the tests of the package, of packaging and of other hosts share."""

import pytest

from python.rig import Rig, run
from support.shop import BUILD


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path)
    with rig.gate, rig.cleanup:
        yield rig


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """What `cmake --install` gives, moved afterwards to show that it holds no absolute path."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")
