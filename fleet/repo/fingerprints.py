"""Telling whether a file has changed, from a few characters about it.

A file's fingerprint is `digest:size`. One that was not read to its end has `:stamp` added, the
time of its last change, and one that was not read at all has an empty digest.
"""

# ruff: noqa: PTH114, PTH116

import hashlib
import os
import stat
from enum import Enum, auto
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fleet.text import on_disk

HASHED_BYTES = 4 * 1024 * 1024  # of one file
BYTES_PER_PROBE = 1024 * 1024 * 1024
SHORT_DIGEST = 8
MISSING = ""
FOLDER = "folder"


class Verdict(Enum):
    SAME = auto()
    CHANGED = auto()
    UNVERIFIED = auto()


class Fingerprint(NamedTuple):
    digest: str
    size: str = ""
    stamp: str = ""

    @property
    def is_whole(self) -> bool:
        return not self.stamp and int(self.size or 0) <= HASHED_BYTES


def shorten(fingerprint: str) -> str:
    digest, colon, rest = fingerprint.partition(":")
    return digest[:SHORT_DIGEST] + colon + rest


def compare(before: str | None, after: str | None) -> Verdict:
    """None stands for a file that the probe did not look at."""
    if before is None or after is None:
        return Verdict.UNVERIFIED
    old = Fingerprint(*shorten(before).split(":"))
    new = Fingerprint(*shorten(after).split(":"))
    if old.is_whole and new.is_whole:
        return Verdict.SAME if old == new else Verdict.CHANGED
    if old.size != new.size:
        return Verdict.CHANGED
    if old.digest and new.digest and old.digest != new.digest:
        return Verdict.CHANGED
    if old.stamp and old.stamp == new.stamp:
        return Verdict.SAME
    return Verdict.UNVERIFIED


def digests(root: Path, worktree: Path, names: list[str]) -> dict[str, str]:
    """Each name's fingerprint. Paths outside the repository are left out: they are not ours."""
    hasher = FileHasher(root, worktree)
    found = {name: hasher.fingerprint(name) for name in dict.fromkeys(names)}
    return {name: fingerprint for name, fingerprint in found.items() if fingerprint is not None}


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


class FileHasher:
    """Reads the files of one probe. It works on plain strings, as pathlib would double its time."""

    def __init__(self, root: Path, worktree: Path) -> None:
        self.root = os.path.realpath(root).rstrip("/") + "/"
        self.worktree = os.path.realpath(worktree) + "/"
        self.bytes_left = BYTES_PER_PROBE
        self.real_folder = cache(os.path.realpath)

    def fingerprint(self, name: str) -> str | None:
        path = self.locate(name)
        if not self.is_inside(path):
            return None
        if os.path.islink(path):
            target = os.path.realpath(path)
            if not self.is_inside(target):
                return digest(os.fsencode(target))
            path = target
        try:
            status = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            return MISSING
        except OSError:
            return None
        if stat.S_ISREG(status.st_mode):
            return self.read(path, status)
        return FOLDER if stat.S_ISDIR(status.st_mode) else MISSING

    def locate(self, name: str) -> str:
        """Git names a file from the root. An agent may also name it from its own folder."""
        if name.startswith("/"):
            path = name
        elif os.path.lexists(self.root + name):
            path = self.root + name
        elif os.path.lexists(self.root + on_disk(name)):
            path = self.root + on_disk(name)
        else:
            path = self.worktree + name
        folder, _, last = path.rpartition("/")
        return os.path.normpath(f"{self.real_folder(folder + '/').rstrip('/')}/{last}")

    def is_inside(self, path: str) -> bool:
        return f"{path}/".startswith(self.root)

    def read(self, path: str, status: os.stat_result) -> str:
        size = status.st_size
        unread = f":{size}:{status.st_ctime_ns}"
        if self.bytes_left <= 0:
            return unread
        try:
            with open(path, "rb") as file:
                content = file.read(min(size, HASHED_BYTES))
        except OSError:
            return unread
        self.bytes_left -= len(content)
        if size > HASHED_BYTES:
            return digest(content) + unread
        return f"{digest(content)}:{size}"
