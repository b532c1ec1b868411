"""Keeping links true when a migration moves journal entries, and sections of an index."""

import os
import posixpath
import re
from dataclasses import dataclass
from urllib.parse import quote

from adepts.workpad import references
from adepts.workpad.files import Pad
from fleet.text.lines import scan

REFERENCE = re.compile(
    r"(?P<opening>\]\(|^ {0,3}\[[^\[\]^]+\]:[ \t]+)(?P<address>[^()\s<]+)"
    rf"|{references.BARE_ADDRESS}|(?P<name>{references.BARE_NAME})"
)


def anchor_of(heading: str) -> str:
    """As GitHub makes it."""
    return re.sub(r"[^\w\s-]", "", heading.lower()).strip().replace(" ", "-")


@dataclass
class Relinker:
    """Every path is from the top of the workpad, and nothing has moved yet."""

    pad: Pad
    moves: dict[str, str]  # the new path of a file, or of a `file#section`, by its old one

    def text(self, text: str, old_path: str, new_path: str) -> str:
        """The text of the file at `old_path`, as it must read at `new_path`. Code is left alone."""

        def mended(found: re.Match[str]) -> str:
            if found["address"]:
                return found["opening"] + self.link(found["address"], old_path, new_path)
            if found["name"]:
                return self.mention(found["name"], old_path)
            return found[0]

        lines = scan(text).lines
        return "\n".join(
            line.raw if line.fenced else REFERENCE.sub(mended, line.raw) for line in lines
        )

    def link(self, address: str, old_path: str, new_path: str) -> str:
        """Any Markdown reader must be able to follow it, so it starts at its own folder."""
        if references.is_outside(address):
            return address
        name = references.name_in(address)
        _, hash_sign, section = address.partition("#")
        old_folder = posixpath.dirname(old_path)
        as_written = posixpath.normpath(posixpath.join(old_folder, name)) if name else old_path
        old_target = references.path_of(self.pad, old_folder, name) or as_written
        target = self.moves.get(f"{old_target}#{section}") or self.moves.get(old_target, old_target)
        if not name and target == new_path:
            return address
        new_folder = posixpath.dirname(new_path)
        starts_where_it_did = name.startswith("/") or (bool(name) and new_folder == old_folder)
        if target == old_target and starts_where_it_did:
            return address
        path = os.path.relpath(self.pad.root / target, self.pad.root / new_folder)
        return quote(path) + hash_sign + section

    def mention(self, name: str, old_path: str) -> str:
        """A name in prose or backticks keeps the starting point that its writer chose."""
        found = references.locate(self.pad, posixpath.dirname(old_path), name)
        if not found:
            return name
        start, target = found
        if target in self.moves:
            return os.path.relpath(self.pad.root / self.moves[target], start)
        return name
