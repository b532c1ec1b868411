"""An entry's text as a page shows it: inert, and shortened unless the whole is asked for."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

from fleet.terminal.transcripts.entries import Kind
from fleet.text import inert, one_line
from fleet.text.lines import scan
from handoffs.models import Entry
from handoffs.snapshots.comparison import marked_lines
from handoffs.tasks.listing import OCCASIONS

PROSE = (Kind.PROMPT, Kind.REMARK, Kind.ANSWER, Kind.COMPACTION)
MOST_PROSE = 8_000  # characters
MOST_OUTPUT = 2_000
MOST_DIFF_LINES = 80
GIST = 160
LINK_DEFINITION = re.compile(r"[\s>*+-]*\[[^\]]+\]:")


def room_for(entry: Entry) -> int:
    return MOST_PROSE if entry.kind in PROSE or entry.edits else MOST_OUTPUT


class Diff(NamedTuple):
    path: str
    lines: list[tuple[str, str]]  # "added", "removed" or "same", and the line


@dataclass
class Words:
    entry: Entry
    whole: bool = False

    @property
    def is_prose(self) -> bool:
        return self.entry.kind in PROSE

    @property
    def occasion(self) -> str:
        return OCCASIONS.get(self.entry.occasion, "said with a command")

    @property
    def about(self) -> str:
        return one_line(self.entry.about, GIST)

    @property
    def is_markdown(self) -> bool:
        """A model reads comments and link definitions, so a reviewer must see them too."""
        if not self.is_prose:
            return False
        lines = [line for line in scan(self.text).lines if not line.fenced]
        return not any(
            line.prose != line.raw.rstrip() or LINK_DEFINITION.match(line.raw) for line in lines
        )

    @property
    def written(self) -> str:
        """A call's text opens with its tool's name, which the page shows by itself."""
        text = self.entry.text
        if self.entry.kind == Kind.TOOL:
            text = text.removeprefix(self.entry.tool).removeprefix(" ")
        return text.strip("\n")

    @property
    def is_cut(self) -> bool:
        if self.entry.edits:
            return self.diffs != self.whole_diffs
        return not self.whole and len(self.written) > room_for(self.entry)

    @cached_property
    def text(self) -> str:
        """Output keeps both of its ends, since the last lines say how a command ended."""
        if not self.is_cut:
            return inert(self.written)
        if self.is_prose:
            return inert(f"{self.written[:MOST_PROSE]}…")
        each_end = MOST_OUTPUT // 2
        return inert(f"{self.written[:each_end]}\n…\n{self.written[-each_end:]}")

    @property
    def gist(self) -> str:
        """One line that stands for it while it is folded."""
        files = dict.fromkeys(PurePath(edit.path).name for edit in self.entry.file_edits)
        return one_line(", ".join(files) or self.written[:MOST_OUTPUT], GIST)

    @property
    def last_line(self) -> str:
        ending = inert(self.written[-MOST_OUTPUT:]).rstrip()
        return one_line(ending.rpartition("\n")[2], GIST)

    @cached_property
    def whole_diffs(self) -> list[Diff]:
        diffs = []
        for edit in self.entry.file_edits:
            lines = marked_lines(inert(edit.old).splitlines(), inert(edit.new).splitlines())
            diffs.append(Diff(inert(edit.path), lines))
        return diffs

    @cached_property
    def diffs(self) -> list[Diff]:
        if self.whole:
            return self.whole_diffs
        diffs = []
        room = MOST_DIFF_LINES
        for path, lines in self.whole_diffs:
            if room > 0:
                diffs.append(Diff(path, lines[:room]))
            room -= len(lines)
        return diffs

    @property
    def added(self) -> int:
        return sum(mark == "added" for diff in self.whole_diffs for mark, _ in diff.lines)

    @property
    def removed(self) -> int:
        return sum(mark == "removed" for diff in self.whole_diffs for mark, _ in diff.lines)
