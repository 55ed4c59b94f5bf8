import os

import pytest

from support.shop import BUILD, Shop

os.environ["WRITGATE_LIBRARY"] = str(BUILD / "lib" / "libwritgate.so")  # for the Python package


@pytest.fixture
def shop(tmp_path):
    """A new gate with the refund policy and one agent, driven through the command line."""
    return Shop(tmp_path)
