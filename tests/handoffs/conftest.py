import pytest

from tests.support.crew import Crew


@pytest.fixture
def crew(db):
    crew = Crew()
    with crew.patches:
        yield crew
