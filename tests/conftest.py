import os

import pytest

from support.shop import BUILD, Shop

os.environ["WRITGATE_LIBRARY"] = str(BUILD / "lib" / "libwritgate.so")  # for the Python package


@pytest.fixture
def shop(tmp_path):
    """A new gate with the refund policy and one agent, driven through the command line."""
    return Shop(tmp_path)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Folders run side by side. The tests of one share their fixtures, and so run in turn."""
    for item in items:
        folder = item.path.relative_to(config.rootpath / "tests").parts[0]
        item.add_marker(pytest.mark.xdist_group(folder))
