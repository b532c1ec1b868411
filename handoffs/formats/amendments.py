"""Lines such as `<!-- todo-done: 12 15 -->`, by which a document changes what its agent keeps.

They need no command, so they work in a sandbox and in plan mode.
"""

import re
from typing import NamedTuple

from handoffs.formats.document import Document

# A runtime may escape the brackets in what our hook says, and its agent may copy them so.
COMMENT = re.compile(r"[-*` ]{0,8}(?:<|&lt;)!--(?P<inside>.*)--(?:>|&gt;)`?")
NUMBER = re.compile(r"\b\d{1,9}\b", re.ASCII)
NUMBERS = re.compile(r"(?>(?:[#\s,]|\d|and)*)", re.ASCII)
NUMBER_AND_TEXT = re.compile(r"#?(\d{1,9})[:,]?\s(.*)", re.ASCII)
MOST_NUMBERS = 500


class Amendment(NamedTuple):
    verb: str
    rest: str

    @property
    def numbers(self) -> list[int]:
        """Those that it opens with. A number in a remark after them names nothing."""
        opening = NUMBERS.match(self.rest)
        assert opening  # it matches the empty text too
        return [int(number) for number in NUMBER.findall(opening[0])[:MOST_NUMBERS]]

    @property
    def number_and_text(self) -> tuple[int, str] | None:
        found = NUMBER_AND_TEXT.fullmatch(self.rest)
        return (int(found[1]), found[2].strip()) if found else None


def amendments(document: Document) -> list[Amendment]:
    """Each is a line of its own. One in a code block or in a sentence is only quoted."""
    found = []
    for line in document.scanned.lines:
        if not line.fenced and (comment := COMMENT.fullmatch(line.raw.strip())):
            verb, colon, rest = comment["inside"].partition(":")
            if colon:
                found.append(Amendment(verb.strip().lower(), rest.strip()))
    return found
