"""Moving archives in from, and out to, the folders of other tools."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import track

from fleet.client.http import Api, Json
from fleet.errors import Problem
from fleet.home import write_file

T = TypeVar("T")
NO_AGENT = "_none"


def progress(items: list[T], label: str) -> Iterable[T]:
    return track(items, label, console=Console(stderr=True), disable=not sys.stderr.isatty())


def discover(path: Path) -> Iterator[tuple[Path, str]]:
    """Each file to import, with the agent that its place names."""
    if not path.is_dir():
        path.stat()
        yield path, ""
        return
    thrum = path / ".thrum" if (path / ".thrum").is_dir() else path
    trees = [thrum]
    if (redirect := thrum / "redirect").is_file():  # a linked worktree
        trees.append(thrum / redirect.read_text(encoding="utf-8-sig").strip())
    for tree in trees:
        for file in tree.glob("agents/*/sessions/*.md"):
            yield file, file.parents[1].name.replace(NO_AGENT, "")
        yield from ((file, file.stem) for file in tree.glob("restart/*.md"))
    yield from ((file, "") for file in path.glob(".claude-session/working-memory*.md"))
    if not any((path / name).exists() for name in (".git", ".thrum", ".claude-session", "agents")):
        yield from ((file, "") for file in path.glob("*.[mM][dD]"))


def role_of(file: Path, agent: str) -> str:
    for tree in file.parents[1:4]:
        with suppress(OSError, ValueError, KeyError, TypeError):
            identity = json.loads((tree / "identities" / f"{agent}.json").read_bytes())
            return str(identity["agent"]["Role"])[:64]
    return ""


def import_files(api: Api, path: Path, agent: str, dry_run: bool) -> Json:
    files = sorted(discover(path.absolute()), key=lambda found: found[0].name)
    if not files:
        detail = f"{path} holds no .thrum archive, spools or working-memory files."
        raise Problem("nothing-to-import", detail)
    result: Json = {"added": 0, "known": 0, "failed": []}
    for file, owner in progress(files, "Importing"):
        try:
            facts = {"file_name": file.name, "modified": file.stat().st_mtime, "dry_run": dry_run}
            facts |= {"agent": agent or owner, "role": role_of(file, owner)}
            result[
                "added" if api.post("/imports", file.read_bytes(), **facts)["new"] else "known"
            ] += 1
        except (Problem, OSError) as error:
            if isinstance(error, Problem) and error.status in (401, 403):
                raise
            result["failed"].append({"file": str(file), "detail": str(error)})
    return result


def export_files(api: Api, folder: Path, agent: str) -> Json:
    root = folder if folder.name == ".thrum" else folder / ".thrum"
    snapshots = [each for each in api.every("/snapshots", agent=agent) if each["state"] != "purged"]
    written = 0
    for snapshot in progress(snapshots[::-1], "Exporting"):
        content = api.raw(f"/snapshots/{snapshot['id']}/raw")
        saved = datetime.fromisoformat(snapshot["saved_at"])
        stamp = f"{saved:%Y%m%dT%H%M%S}{saved.microsecond // 1000:03}Z"
        sessions = (
            root / "agents" / re.sub(r"[^\w-]", "-", snapshot["agent"] or NO_AGENT) / "sessions"
        )
        names = (sessions / f"{stamp}-restart{f'-{n}' * (n > 0)}.md" for n in count())
        target = next(name for name in names if not name.exists() or name.read_bytes() == content)
        if not target.exists():
            write_file(target, content)
            written += 1
    return {"folder": str(root), "written": written, "already_there": len(snapshots) - written}
