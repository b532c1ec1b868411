"""Comparing and merging texts by their lines. git compares them, in time that difflib cannot keep."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from fleet.repo import git
from fleet.repo.scratch import PATIENCE_SECONDS

HUNK = re.compile(r"^@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@", re.MULTILINE)
FILE = re.compile(r"^diff --git a/old/(\d+) .*\n(?:[^@].*\n){0,3}", re.MULTILINE)
NO_SETTINGS = {"GIT_DIR": "/dev/null", "GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}


def split(text: str) -> list[str]:
    """With their ends. As for git, only a line feed ends one."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def compare(pairs: Sequence[tuple[str, str]], context: int = 3) -> list[str]:
    """The hunks of each pair, as a unified diff has them."""
    patches = [""] * len(pairs)
    with TemporaryDirectory(prefix="fleet-diff-") as name:
        for side, folder in enumerate([Path(name, "old"), Path(name, "new")]):
            folder.mkdir()
            for number, pair in enumerate(pairs):
                (folder / str(number)).write_bytes(pair[side].encode())
        words = [
            "git",
            "diff",
            "--no-index",
            "--no-renames",
            "--text",
            f"-U{context}",
            "old",
            "new",
        ]
        output = git.output_of(Path(name), words, "", PATIENCE_SECONDS, NO_SETTINGS, fine=(0, 1))
    _, *found = FILE.split(git.as_text(output))
    for key, patch in zip(found[::2], found[1::2], strict=True):
        patches[int(key)] = patch
    return patches


class Replacement(NamedTuple):
    start: int  # of the old lines, counted from 0
    end: int
    lines: list[str]


def replacements(patch: str, changed: str) -> Iterator[Replacement]:
    """Of a patch with no context."""
    lines = split(changed)
    for hunk in HUNK.finditer(patch):
        old, removed, new, added = (int(number or 1) for number in hunk.groups())
        start = old - bool(removed)
        yield Replacement(start, start + removed, lines[new - 1 : new - 1 + added])


def merge(ancestor: str, one: str, other: str) -> str:
    """With the changes of both. Where git would see a conflict, the new lines of both stay."""
    if ancestor == one or one == other:
        return other
    if ancestor == other:
        return one
    patches = compare([(ancestor, one), (ancestor, other)], context=0)
    gone: set[int] = set()
    new: dict[int, list[str]] = {}  # by the old line that they precede
    for patch, changed in zip(patches, (one, other), strict=True):
        for start, end, lines in replacements(patch, changed):
            gone.update(range(start, end))
            if new.setdefault(start, []) != lines:
                new[start] += lines
    merged: list[str] = []
    for number, line in enumerate([*split(ancestor), ""]):
        merged += new.get(number, [])
        merged += [line] if line and number not in gone else []
    return "".join([*(line.removesuffix("\n") + "\n" for line in merged[:-1]), *merged[-1:]])
