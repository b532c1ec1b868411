import pytest

from tests.support.rescues import Talker


@pytest.fixture
def shop(db, tmp_path):
    return Talker(tmp_path)
