"""Unfinished items in a repository's tracker: beads, tbd, or plain files."""

import json
import re
from pathlib import Path
from typing import TypedDict

from fleet.repo.git import ProbeFailed, run

FINISHED = ("closed", "done", "tombstone")
COMMANDS = {
    ".beads": ["bd", "list", "--limit", "0", "--json"],  # the default limit cuts silently at 50
    ".tbd/config.yml": ["tbd", "list", "--json"],
}


class Item(TypedDict):
    id: str
    title: str
    status: str


def open_items(root: Path) -> list[Item]:
    for marker, argv in COMMANDS.items():
        if (root / marker).exists():
            return parse(run(root, argv, timeout=15), argv[0])
    return [from_file(path) for path in sorted(root.glob("docs/tasks/ongoing/*/bead.md"))]


def parse(output: str, program: str) -> list[Item]:
    try:
        listing = json.loads(output)
        rows = listing["data"] if isinstance(listing, dict) else listing
        items = [Item(id=row["id"], title=row["title"], status=row["status"]) for row in rows or []]
    except (ValueError, KeyError, TypeError) as error:
        raise ProbeFailed(f"{program} printed something other than a list of items") from error
    return [item for item in items if item["status"] not in FINISHED]


def from_file(path: Path) -> Item:
    title = re.search(r"(?m)^# +(.+)", path.read_text(encoding="utf-8-sig", errors="replace"))
    return Item(id=path.parent.name, title=title[1].strip() if title else "", status="open")
