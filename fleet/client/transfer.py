"""Moving archives in from, and out to, the folders of other tools."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from fleet.client import progress
from fleet.client.http import Api, Json, OutcomeUnknown
from fleet.client.private_files import keep_out_of_git
from fleet.errors import Problem
from fleet.home import write_file

NO_AGENT = "_none"
# A folder with one of these is a project or an archive, and its own Markdown files are no spools.
SIGNS_OF_A_TREE = (".git", ".thrum", ".claude-session", "agents")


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
            owner = file.parents[1].name
            yield file, "" if owner == NO_AGENT else owner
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
    with progress.each("Importing", files) as taken:
        for file, owner in taken:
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
    with progress.working("Listing snapshots"):
        newest_first = [
            (each["id"], each["agent"], each["saved_at"])
            for each in api.every("/snapshots", agent=agent)
            if each["state"] != "purged"
        ]
    keep_out_of_git(root / "agents")
    keep_out_of_git(root / "transcripts")
    with progress.each("Exporting snapshots", newest_first[::-1]) as snapshots:
        written = sum(export_snapshot(api, root, *each) for each in snapshots)
    return {"folder": str(root), "written": written, "already_there": len(newest_first) - written}


def export_snapshot(api: Api, root: Path, id: int, agent: str | None, saved_at: str) -> bool:
    """Whether it had to be written."""
    content = api.raw(f"/snapshots/{id}/raw")
    owner = re.sub(r"[^\w-]", "-", agent or NO_AGENT)
    saved = datetime.fromisoformat(saved_at)
    stem = f"{saved:%Y%m%dT%H%M%S}{saved.microsecond // 1000:03}Z-restart"
    target = root / "agents" / owner / "sessions" / f"{stem}.md"
    number = 0
    while target.exists() and target.read_bytes() != content:  # another has this name
        number += 1
        target = target.with_stem(f"{stem}-{number}")
    if target.exists():
        return False
    write_file(target, content)
    return True
