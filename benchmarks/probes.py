"""A probe of a worktree full of uncommitted files, beside git's own reading of those files."""

import json
import tempfile
from functools import partial
from pathlib import Path

from benchmarks import compare, timed
from fleet.repo import git
from fleet.repo.anchors import probe
from handoffs.formats.changes import condensed, drift
from tests.support.documents import repository
from tests.support.odd_files import litter


def hash_with_git(repo):
    dirty = git.status(repo).dirty
    git.git(repo, "hash-object", "--stdin-paths", stdin="\n".join(dirty))


def measure(repo, count):
    *_, last = litter(repo, count)
    before = probe(repo)
    ours = timed(partial(probe, repo))
    compare(f"{count:,} files", ours, timed(partial(hash_with_git, repo)), "at most 5")

    last.write_text("rewritten")
    latest = condensed(before, probe(repo))
    print(f"  a snapshot stores {len(json.dumps([before, latest])) // 1000} KB")
    print(" ", *drift(before, latest))


if __name__ == "__main__":
    for count in (20_000, 100_000):
        with tempfile.TemporaryDirectory() as folder:
            measure(repository(Path(folder) / "shop"), count)
