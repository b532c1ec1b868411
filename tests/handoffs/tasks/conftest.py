import pytest

from tests.support.rescues import Talker


@pytest.fixture
def shop(db, tmp_path, monkeypatch):
    monkeypatch.setenv("FLEET_HOME", str(tmp_path / "home"))
    return Talker(tmp_path)
