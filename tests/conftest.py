import pytest

from support.shop import Shop


@pytest.fixture
def shop(tmp_path):
    """A new gate with the refund policy and one agent, driven through the command line."""
    return Shop(tmp_path)
