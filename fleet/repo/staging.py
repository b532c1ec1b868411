"""The `.fleet/` folder of a worktree: files that an agent stages, and its briefing."""

import hashlib
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fleet.errors import Problem
from fleet.home import write_file

ASIDE = ".aside-"


class Staged(NamedTuple):
    content: bytes
    age: float  # in seconds, by the clock of the host that holds the file


class Version(NamedTuple):
    """One writing of a file. It is the same however often it is read, and under any name."""

    content: bytes
    written_ns: int

    @property
    def key(self) -> str:
        return f"{self.written_ns}:{hashlib.sha256(self.content).hexdigest()}"


def staged_path(worktree: str, agent: str, kind: str = "") -> Path:
    name = f"{agent}.{kind}.md" if kind else f"{agent}.md"
    return Path(worktree, ".fleet", "restart", name)


def briefing_path(worktree: str, agent: str) -> Path:
    return Path(worktree, ".fleet", "briefings", f"{agent}.md")


def briefings_of(worktree: str, agent: str) -> list[Path]:
    """Its own, and those of transfers to it. None behind a link, which could lead anywhere."""
    own = briefing_path(worktree, agent)
    is_behind_a_link = any(each.is_symlink() for each in own.parents[:2])
    if not worktree or not own.parent.is_dir() or is_behind_a_link:
        return []
    return [*own.parent.glob(own.name), *own.parent.glob(f"{agent}.transfer-*.md")]


def refuse_links(path: Path) -> None:
    """A link could lead a read or a write out of the worktree."""
    if any(part.is_symlink() for part in (path, *path.parents[:2])):
        raise Problem("wrong-path", f"{path} is or lies behind a symbolic link. Use a plain file.")


def prepare(worktree: str) -> None:
    if not Path(worktree).is_dir():
        raise Problem("worktree-missing", f"The worktree {worktree} does not exist.")
    folder = Path(worktree, ".fleet")
    refuse_links(folder / "restart" / "_")
    (folder / "restart").mkdir(parents=True, exist_ok=True)
    if not (folder / ".gitignore").exists():
        write_file(folder / ".gitignore", "*\n", 0o644)


def remove_folder(worktree: Path) -> list[Path]:
    """Undoes `prepare`, and returns the staged files, which stay. An editor's files stay too."""
    folder = worktree / ".fleet"
    restart, briefings, ignore = (folder / name for name in ("restart", "briefings", ".gitignore"))
    if any(each.is_symlink() for each in (folder, restart, briefings)):
        return []
    shutil.rmtree(briefings, ignore_errors=True)
    staged = sorted(restart.glob("*"))
    if not staged:
        with suppress(OSError):
            restart.rmdir()
        with suppress(OSError):
            if ignore.read_bytes() == b"*\n":
                ignore.unlink()
            folder.rmdir()
    return staged


def write(path: Path, text: str) -> None:
    worktree = path.parents[2]
    prepare(str(worktree))
    refuse_links(path)
    write_file(path, text)


def read(path: Path, limit: int) -> Staged | None:
    version = read_version(path, limit)
    if not version:
        return None
    return Staged(version.content, age=time.time() - version.written_ns / 1e9)


def read_version(path: Path, limit: int) -> Version | None:
    """At most one byte more than `limit`, which is enough to refuse it."""
    refuse_links(path)
    if not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
            return Version(content, os.fstat(file.fileno()).st_mtime_ns)
    except FileNotFoundError:
        return None


def remove_if_unchanged(path: Path, content: bytes) -> bool:
    """False if the file has been rewritten since it held `content`. It is then kept.

    The agent could write between a comparison and a deletion, so the file is first set aside.
    """
    stem = path.stem.partition(ASIDE)[0]
    aside = path.with_stem(f"{stem}{ASIDE}{time.time_ns()}")
    try:
        path.rename(aside)
    except FileNotFoundError:  # another worker was quicker
        return True
    found = read_version(aside, len(content))
    if found and found.content != content:
        # Unlike a rename, a link replaces no newer file. If it fails, `waiting` finds this one.
        with suppress(OSError):
            path.hardlink_to(aside)
            aside.unlink()
        return False
    aside.unlink(missing_ok=True)
    return True


def waiting(path: Path) -> list[Path]:
    """Where the versions of a staged file may lie, oldest first."""
    set_aside = sorted(path.parent.glob(f"{path.stem}{ASIDE}*.md"))
    return [*set_aside, path]
