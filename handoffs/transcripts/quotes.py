"""Telling which entries hold lines of a snapshot, however a tool or a hook dressed them. No Django."""

import hashlib
import html
import re
from collections.abc import Set

from fleet.terminal import secrets
from fleet.terminal.secrets.masker import PURGED

LINE_END = re.compile(r"(\n|\\n)")  # also as JSON or a shell's `printf` writes it
LINE_NUMBER = re.compile(r"^[\W\d_]+")
NO_LETTER = re.compile(r"[\W_]+")
FEWEST_LETTERS = 10  # a shorter line could be anybody's


def digest_of(line: str) -> str:
    """Empty for a line that says too little."""
    letters = NO_LETTER.sub("", LINE_NUMBER.sub("", html.unescape(line)))
    if len(letters) < FEWEST_LETTERS:
        return ""
    return hashlib.blake2b(letters.encode(), digest_size=8).hexdigest()


def as_entries_have_them(lines: str) -> set[str]:
    masked = (secrets.masked(lines), secrets.masked(lines, sure=True))
    return {digest_of(line) for text in masked for line in LINE_END.split(text)} - {""}


def without(text: str, digests: Set[str]) -> str:
    def cut(line: str) -> str:
        if digest_of(line) in digests:
            return PURGED
        name, _, value = line.partition(": ")  # as a call's argument of one line is stored
        return f"{name}: {PURGED}" if digest_of(value) in digests else line

    return "".join(map(cut, LINE_END.split(text)))
