import pytest

from tests.support.world import World


@pytest.fixture
def world(db):
    world = World()
    with world.patches:
        yield world
