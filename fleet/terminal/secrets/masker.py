"""What is done to a text before it is kept or shown, by who wrote it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from fleet.terminal import secrets
from fleet.terminal.screen import ESCAPE
from fleet.terminal.secrets import fingerprints
from fleet.terminal.secrets.fingerprints import Fingerprint
from fleet.terminal.secrets.values import Span

PURGED = "[purged]"
BLOT = "*"
STYLE = re.compile(ESCAPE)
LINK = re.compile(r"\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)")
# Whoever approves a command must still see where it runs another.
HIDDEN = r"[;|&`(][a-z./-]{2,}(?!\w)|(?P<hidden>[^\s│┃;|&`$()<>])"
WRAPPED = "\0"  # stands for the end of a row that may go on in the next
WRAP = re.compile(rf"(?<![ │┃])[ │┃]*+{WRAPPED}[ │┃]*+")
NO_WORD = re.compile(r"[ │┃]*+(?!\w++=)[\w+/-]*(?:[a-z][A-Z]|[A-Z]{2}[a-z]|[A-Za-z]\d|\d[A-Za-z])")
MARGIN = 6  # columns that a runtime may leave free


@dataclass(frozen=True)
class Masker:
    """`PurgedSecret.masker()` gives one that knows what has been purged."""

    purged: tuple[Fingerprint, ...] = ()

    def words(self, text: str) -> str:
        """What a person or an agent said."""
        return secrets.masked(self.without_purged(text), sure=True)

    def output(self, text: str) -> str:
        """Any other text: a command, what it printed, an error."""
        return secrets.masked(self.without_purged(text))

    def without_purged(self, text: str) -> str:
        if not self.purged:
            return text
        return secrets.replaced(text, sorted(self.purged_spans(text)), PURGED)

    def purged_spans(self, text: str) -> list[Span]:
        return list(fingerprints.spans(text, self.purged)) if self.purged else []

    def screen(self, capture: str) -> str:
        """Every character keeps its place and its style, so the screen reads as before."""
        return blotted(capture, self.spans_in_rows, HIDDEN, BLOT)

    def spans_in_rows(self, shown: str) -> list[Span]:
        """A row may go on in the next if it is full, or if that opens with what is no word."""
        rows = shown.split("\n")
        widths = [len(row.rstrip(" │┃")) for row in rows]
        full = max(widths) - MARGIN
        ends = [
            WRAPPED if width >= full or NO_WORD.match(following) else "\n"
            for width, following in zip(widths, [*rows[1:], ""], strict=True)
        ]
        marked = "".join(row + end for row, end in zip(rows, ends, strict=True))
        return [*self.spans(shown), *secrets.ignoring(WRAP, marked, self.spans)]

    def spans(self, text: str) -> list[Span]:
        return [*secrets.spans(text), *self.purged_spans(text)]


def blotted(capture: str, find: Callable[[str], Iterable[Span]], hidden: str, blot: str) -> str:
    """Within what `find` finds on a screen, each character that the group `hidden` takes."""
    capture = LINK.sub("", capture)  # its address is not shown, and may be private too
    characters = list(capture)
    pattern = re.compile(f"{ESCAPE}|{hidden}")
    for start, end in secrets.ignoring(STYLE, capture, find):
        for each in pattern.finditer(capture, start, end):
            if each["hidden"]:
                characters[each.start()] = blot
    return "".join(characters)
