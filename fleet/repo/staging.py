"""The `.fleet/` folder of a worktree: files that an agent stages, and its briefing."""

import time
from pathlib import Path
from typing import NamedTuple

from fleet.errors import Problem
from fleet.home import write_file


class Staged(NamedTuple):
    content: bytes
    age: float  # in seconds, by the clock of the host that holds the file


def staged_path(worktree: str, agent: str, kind: str = "") -> Path:
    return Path(worktree, ".fleet", "restart", ".".join(filter(None, [agent, kind, "md"])))


def briefing_path(worktree: str, agent: str) -> Path:
    return Path(worktree, ".fleet", "briefings", f"{agent}.md")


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


def read(path: Path, limit: int) -> Staged | None:
    """At most one byte more than `limit`, which is enough to refuse it."""
    refuse_links(path)
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return Staged(file.read(limit + 1), time.time() - path.stat().st_mtime)


def write(path: Path, text: str) -> None:
    prepare(str(path.parents[2]))
    refuse_links(path)
    write_file(path, text)
