"""Moving archives in from, and out to, the folders of other tools."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import track

from fleet.client.http import Api, Json, OutcomeUnknown
from fleet.client.private_files import keep_out_of_git
from fleet.errors import Problem
from fleet.home import write_file

T = TypeVar("T")
NO_AGENT = "_none"
# A folder with one of these is a project or an archive, and its own Markdown files are no spools.
SIGNS_OF_A_TREE = (".git", ".thrum", ".claude-session", "agents")


def progress(items: list[T], label: str) -> Iterable[T]:
    return track(items, label, console=Console(stderr=True), disable=not sys.stderr.isatty())


def discover(path: Path) -> Iterator[tuple[Path, str]]:
    """Each file to import, with the agent that its place names."""
    if not path.is_dir():
        path.stat()  # raises if it is missing
        yield path, ""
        return
    root = path / ".thrum" if (path / ".thrum").is_dir() else path
    trees = [root]
    if (root / "redirect").is_file():  # a linked worktree
        trees.append(root / (root / "redirect").read_text(encoding="utf-8-sig").strip())
    for tree in trees:
        for file in tree.glob("agents/*/sessions/*.md"):
            yield file, file.parents[1].name.replace(NO_AGENT, "")
        for file in tree.glob("restart/*.md"):
            yield file, file.stem
    for file in path.glob(".claude-session/working-memory*.md"):
        yield file, ""
    if not any((path / name).exists() for name in SIGNS_OF_A_TREE):
        for file in path.glob("*.[mM][dD]"):
            yield file, ""


def role_of(file: Path, agent: str) -> str:
    for tree in file.parents[1:4]:
        with suppress(OSError, ValueError, KeyError, TypeError):
            identity = json.loads((tree / "identities" / f"{agent}.json").read_bytes())
            return str(identity["agent"]["Role"])[:64]
    return ""


def import_files(api: Api, path: Path, agent: str, dry_run: bool) -> Json:
    files = sorted(discover(path.absolute()), key=lambda found: found[0].name)
    if not files:
        detail = f"{path} holds no .thrum archive, spools, working-memory files or transcripts."
        raise Problem("nothing-to-import", detail)
    result: Json = {"added": 0, "known": 0, "failed": []}
    for file, owner in progress(files, "Importing"):
        try:
            answer = api.post(
                "/imports",
                file.read_bytes(),
                file_name=file.name,
                modified=file.stat().st_mtime,
                agent=agent or owner,
                role=role_of(file, owner),
                dry_run=dry_run,
            )
        except (Problem, OSError) as error:
            is_shut_out = isinstance(error, Problem) and error.status in (401, 403)
            if is_shut_out or isinstance(error, OutcomeUnknown):  # as every other file would be
                raise
            result["failed"].append({"file": str(file), "detail": str(error)})
        else:
            result["added" if answer["new"] else "known"] += 1
    return result


def export_files(api: Api, folder: Path, agent: str) -> Json:
    root = folder if folder.name == ".thrum" else folder / ".thrum"
    newest_first = api.every("/snapshots", agent=agent)
    snapshots = [each for each in newest_first if each["state"] != "purged"]
    snapshots.reverse()
    keep_out_of_git(root / "agents")
    keep_out_of_git(root / "transcripts")
    written = 0
    for snapshot in progress(snapshots, "Exporting"):
        content = api.raw(f"/snapshots/{snapshot['id']}/raw")
        owner = re.sub(r"[^\w-]", "-", snapshot["agent"] or NO_AGENT)
        saved = datetime.fromisoformat(snapshot["saved_at"])
        stem = f"{saved:%Y%m%dT%H%M%S}{saved.microsecond // 1000:03}Z-restart"
        target = root / "agents" / owner / "sessions" / f"{stem}.md"
        number = 0
        while target.exists() and target.read_bytes() != content:  # another has this name
            number += 1
            target = target.with_stem(f"{stem}-{number}")
        if not target.exists():
            write_file(target, content)
            written += 1
    return {"folder": str(root), "written": written, "already_there": len(snapshots) - written}
