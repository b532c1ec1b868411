import pytest

from tests.support.crew import Crew


@pytest.fixture
def crew(db):
    crew = Crew()
    with crew.patches:
        yield crew


@pytest.fixture
def ann(crew, repo):
    return crew.add("ann", worktree=str(repo), repository="shop")


@pytest.fixture
def bob(crew, tmp_path):
    (tmp_path / "bob").mkdir()
    return crew.add("bob", worktree=str(tmp_path / "bob"), repository="shop")


@pytest.fixture
def cy(crew, tmp_path):
    (tmp_path / "cy").mkdir()
    return crew.add("cy", worktree=str(tmp_path / "cy"), repository="shop")
