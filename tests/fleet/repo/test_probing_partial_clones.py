import pytest

from fleet.repo.anchors import probe
from tests.support.documents import commit, git
from tests.support.odd_files import write


@pytest.fixture
def contacts(tmp_path):
    """The file that exists once the remote has been asked for anything."""
    return tmp_path / "contacts"


@pytest.fixture
def clone(repo, tmp_path, contacts):
    git(repo, "config", "uploadpack.allowFilter", "true")
    git(repo, "config", "uploadpack.allowAnySHA1InWant", "true")
    git(tmp_path, "clone", "--filter=blob:none", repo.as_uri(), "clone")
    script = f'#!/bin/sh\ntouch {contacts}\nexec git upload-pack "$@"\n'
    server = write(tmp_path, "upload-pack", script.encode())
    server.chmod(0o755)
    git(tmp_path / "clone", "config", "remote.origin.uploadpack", str(server))
    return tmp_path / "clone"


def test_no_probe_asks_the_remote_for_a_commit_that_the_clone_lacks(repo, clone, contacts):
    here = git(repo, "rev-parse", "HEAD")
    commit(repo, "tax.py")
    only_there = git(repo, "rev-parse", "HEAD")

    project = {"Kind": ["git", "cat-file", "-t", here]}
    found = probe(clone, {"shas": [here, only_there]}, since=only_there, project=project)

    assert found["failed"] == {}
    assert found["known_commits"] == [here]
    assert not contacts.exists()
    git(clone, "cat-file", "-t", only_there)  # as git does when nothing stops it
    assert contacts.exists()
