"""Names and output that are not UTF-8, or that hold NUL."""

import json
import os

import pytest

from fleet.repo import git as probes
from fleet.repo.anchors import probe, watched
from handoffs.formats.changes import drift
from tests.support.documents import git
from tests.support.odd_files import LATIN_1_NAME, write


def is_storable(anchors):
    return b"\\u0000" not in json.dumps(anchors, ensure_ascii=False).encode()


@pytest.mark.parametrize(
    ("name", "shown"), [(LATIN_1_NAME, "caf\\xe9"), ("caf\\xe9", "caf\\xe9"), ("a\rb", "a\rb")]
)
def test_a_change_to_an_oddly_named_file_is_noticed(repo, name, shown):
    path = write(repo, name)
    before = probe(repo)
    assert drift(before, probe(repo)) == []
    path.write_text("y")
    assert drift(before, probe(repo)) == [f"Cited or uncommitted files that changed: {shown}."]


def test_committing_an_oddly_named_file_does_not_change_it(repo):
    write(repo, LATIN_1_NAME)
    before = probe(repo)
    git(repo, "add", ".")
    git(repo, "commit", "--quiet", "-m", "Add it")
    lines = drift(before, probe(repo, cited=watched(before), since=before["tip"]))
    assert lines[2:] == ["No longer uncommitted: caf\\xe9."]


def test_listings_tracker_files_gates_branches_and_anchors_are_spelled_out(repo):
    write(repo, f"docs/tasks/ongoing/{LATIN_1_NAME}/bead.md", b"# Th\xe9\0!")
    write(repo, f"docs/tasks/completed/{LATIN_1_NAME}.md")
    write(repo, "substrate.yaml", b'gate:\n  test: "make\\0test"\n')
    git(repo, "checkout", "--quiet", "-b", LATIN_1_NAME)
    project = {"Says": ["printf", r"a\0\351"], "Fails": ["sh", "-c", r"printf 'b\0\351'; false"]}

    found = probe(repo, project=project)

    assert is_storable(found)
    assert found["branch"] == "caf\\xe9"
    assert found["shipped"] == ["caf\\xe9.md"]
    assert found["items"] == [{"id": "caf\\xe9", "title": "Th\\xe9\\x00!", "status": "open"}]
    assert found["gates"] == {"test": "make\\x00test"}
    assert found["project"] == {"Says": "a\\x00\\xe9"}
    assert found["failed"] == {"anchor Fails": "sh exited with 1: b\\x00\\xe9"}


def test_a_trackers_output_is_spelled_out(repo, tmp_path, monkeypatch):
    listing = write(tmp_path, "items", b'[{"id": 7, "title": "\xe9\\u0000", "status": "open"}]')
    write(tmp_path, "bin/bd", f"#!/bin/sh\ncat {listing}\n".encode()).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    (repo / ".beads").mkdir()
    assert probe(repo)["items"] == [{"id": "7", "title": "\\xe9\\x00", "status": "open"}]


def test_a_repository_in_an_oddly_named_folder_is_probed(repo):
    link = repo.with_name("link")
    link.symlink_to(repo.rename(repo.with_name(LATIN_1_NAME)))
    assert probe(link)["failed"] == {}
    assert probes.repository(link).endswith("/caf\\xe9")


def test_links_that_loop_or_leave_are_watched_without_being_followed(repo):
    (repo / "loop").symlink_to("loop")
    (repo / "out").symlink_to(write(repo.parent, "one"))
    before = probe(repo)
    write(repo.parent, "one", b"not ours to read")
    assert not any("out" in line for line in drift(before, probe(repo)))
    (repo / "out").unlink()
    (repo / "out").symlink_to(repo.parent / "two")
    assert "Cited or uncommitted files that changed: out." in drift(before, probe(repo))
