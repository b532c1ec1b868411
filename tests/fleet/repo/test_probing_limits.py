"""Whatever a probe cuts short reads "unverified", and never as no change."""

import hashlib
import json

import pytest

from fleet.repo import anchors, fingerprints
from fleet.repo.anchors import probe, watched
from handoffs.formats.changes import condensed, drift
from handoffs.formats.claims import claims
from handoffs.formats.document import parse
from handoffs.formats.findings import uncommitted, work_mark
from tests.support.documents import commit, git, repository, snapshot
from tests.support.odd_files import litter, write

CHANGED = "Cited or uncommitted files that changed: {}."
UNVERIFIED = "Unverified (not read in full, so they may have changed): {}."
LARGE = bytes(fingerprints.HASHED_BYTES)


def since(before, repo):
    return drift(before, probe(repo, cited=watched(before)))


def as_version_0_1_stored(repo, names):
    """It listed every uncommitted file, and read the first 4 MB of the first 500."""
    files = {}
    for name in names[:500]:
        content = (repo / name).read_bytes()
        files[name] = f"{hashlib.sha256(content[: len(LARGE)]).hexdigest()[:16]}:{len(content)}"
    position = {"branch": "main", "tip": git(repo, "rev-parse", "HEAD")}
    return {"failed": {}, **position, "dirty": names, "files": files, "items": []}


def test_the_501st_uncommitted_file_is_watched_and_counted(repo):
    *_, last = litter(repo, 501)
    before = probe(repo)
    assert since(before, repo) == []
    assert work_mark(probe(repo)) == work_mark(before)
    assert uncommitted(before).endswith(" and 486 more")

    last.write_text(last.name.upper())
    assert since(before, repo) == [CHANGED.format("generated/module_000500.py")]
    assert work_mark(probe(repo)) != work_mark(before)


def test_files_that_come_and_go_do_not_disturb_the_others(repo):
    *_, last = litter(repo, 502)
    before = probe(repo)
    write(repo, "first.txt")
    last.unlink()
    assert since(before, repo) == [
        "Newly uncommitted: first.txt.",
        "No longer uncommitted: generated/module_000501.py.",
    ]


def test_twenty_thousand_files_are_kept_in_a_few_hundred_kilobytes(repo):
    *_, last = litter(repo, 20_000)
    before = probe(repo)
    last.write_text("rewritten")
    latest = condensed(before, probe(repo))
    assert len(json.dumps([before, latest])) < 330_000
    assert drift(before, latest) == [CHANGED.format("generated/module_019999.py")]
    assert uncommitted(latest).endswith(" and 19985 more")


def test_files_past_the_limit_read_unverified(repo, monkeypatch):
    monkeypatch.setattr(anchors, "MOST_WATCHED", 600)
    first, *_ = litter(repo, 602)
    before = probe(repo)
    first.unlink()
    assert since(before, repo) == [
        "Unverified (further uncommitted files): only the first 600 of 601 are watched",
        CHANGED.format("generated/module_000000.py"),
    ]


def test_every_cited_path_is_watched_or_reads_unverified(repo, monkeypatch):
    paths = litter(repo, 700)
    commit(repo, ".gitignore", "generated/\n")
    cited = "\n".join(f"- `{path.relative_to(repo)}`" for path in paths)
    claimed = claims(parse(snapshot(s8=cited).encode()))
    before = probe(repo, cited=claimed.paths)
    paths[-1].write_text("rewritten")
    assert since(before, repo) == [CHANGED.format("generated/module_000699.py")]

    monkeypatch.setattr(anchors, "MOST_WATCHED", 600)
    assert since(probe(repo, cited=claimed.paths), repo) == [
        "Unverified (further cited files): only the first 600 of 700 are watched"
    ]


@pytest.mark.parametrize(
    ("content", "line"),
    [(LARGE + b"b", UNVERIFIED), (LARGE + b"ab", CHANGED), (b"b" + LARGE, CHANGED)],
    ids=["its tail", "its size", "its head"],
)
def test_a_change_to_a_large_file_is_named(repo, content, line):
    write(repo, "data.bin", LARGE + b"a")
    before = probe(repo)
    assert since(before, repo) == []
    write(repo, "data.bin", content)
    assert since(before, repo) == [line.format("data.bin")]


def test_a_file_left_unread_for_lack_of_time_is_named_once_it_is_written(repo, monkeypatch):
    monkeypatch.setattr(fingerprints, "BYTES_PER_PROBE", 1)
    *_, last = litter(repo, 2)
    before = probe(repo)
    assert since(before, repo) == []
    last.write_text(last.name.upper())
    assert since(before, repo) == [UNVERIFIED.format("generated/module_000001.py")]


def test_an_uncommitted_repository_inside_ours_reads_unverified(repo):
    repository(repo / "vendor")
    assert since(probe(repo), repo) == [UNVERIFIED.format("vendor/")]


def test_a_change_at_the_end_of_a_long_anchor_is_noticed(repo):
    project = {"Schema": ["cat", str(write(repo.parent, "schema", b"x" * 300 + b"7"))]}
    before = probe(repo, project=project)
    write(repo.parent, "schema", b"x" * 300 + b"8")
    now = probe(repo, project=project)
    [line] = drift(before, now)
    assert line.startswith("Schema: was ")
    [line] = drift(before | {"project": {"Schema": "x" * 200}}, now)
    assert line.startswith("Unverified (Schema)")


def test_anchors_of_version_0_1_compare_as_far_as_they_reach(repo):
    write(repo, "a.txt")
    assert work_mark(as_version_0_1_stored(repo, ["a.txt"])) == work_mark(probe(repo))

    write(repo, "data.bin", LARGE + b"a")
    names = ["a.txt", "data.bin", *(str(path.relative_to(repo)) for path in litter(repo, 499))]
    before = as_version_0_1_stored(repo, names)
    write(repo, "a.txt", b"y")
    assert since(before, repo) == [
        CHANGED.format("a.txt"),
        UNVERIFIED.format("data.bin, generated/module_000498.py"),
    ]
