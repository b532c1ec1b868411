"""Unfinished items in a repository's tracker: beads, tbd, or plain files."""

import json
import re
from pathlib import Path
from typing import TypedDict

from fleet.repo.git import ProbeFailed, output_of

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
        if not (root / marker).exists():
            continue
        # A stray byte is left for `spelled`: written out, it would be a broken JSON escape.
        output = output_of(root, argv, timeout=15).decode(errors="surrogateescape")
        try:
            listing = json.loads(output, strict=False)
            rows = listing["data"] if isinstance(listing, dict) else listing
            items = [
                Item(id=str(row["id"]), title=str(row["title"] or ""), status=str(row["status"]))
                for row in rows or []
            ]
        except (ValueError, KeyError, TypeError) as error:
            raise ProbeFailed(f"{argv[0]} printed something other than a list of items") from error
        return [item for item in items if item["status"] not in FINISHED]

    items = []
    for path in sorted(root.glob("docs/tasks/ongoing/*/bead.md")):
        text = path.read_text(encoding="utf-8-sig", errors="backslashreplace")
        heading = re.search(r"(?m)^# +(.+)", text)
        title = heading[1].strip() if heading else ""
        items.append(Item(id=path.parent.name, title=title, status="open"))
    return items
