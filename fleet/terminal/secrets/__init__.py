"""Finding and masking secrets. Some have no shape and no name, so finding them is no promise.

There are two strengths. What a program printed is masked generously, since a leak costs more than a
lost value. What a person or an agent said is handed to a successor word for word, so with `sure`
only what can be nothing but a secret is masked.

`keys` knows secrets by their own shape, `named` by the name before them, and `places` by where they
stand in a command, a header or an address. `values` tells a secret from code and placeholders, and
`clues` says which of the rules a text needs.
All of it takes time in proportion to the text: no pattern may scan far and then fail.
"""

import re
from bisect import bisect
from collections.abc import Callable, Iterable

from fleet.terminal.secrets import keys, named, places
from fleet.terminal.secrets.clues import Clues
from fleet.terminal.secrets.values import Span

MASK = "[masked]"
COLOUR = re.compile(r"\x1b\[[\d;:]{0,60}[mK]")
CLUES = Clues([*keys.CLUES, *named.CLUES, *places.CLUES])


def spans(text: str, sure: bool = False) -> list[Span]:
    """In order. They may overlap."""
    if "\x1b[" in text:
        return ignoring(COLOUR, text, lambda plain: plain_spans(plain, sure))
    return plain_spans(text, sure)


def plain_spans(text: str, sure: bool) -> list[Span]:
    content = text.encode(errors="replace")
    clues = CLUES.found_in(content)
    if not clues:
        return []
    lowered = content.lower().decode()  # `str.lower` may change the length
    found = [*keys.spans(text, clues, sure), *named.spans(text, lowered, clues, sure)]
    return sorted([*found, *places.spans(text, lowered, clues, sure)])


def ignoring(gaps: re.Pattern[str], text: str, find: Callable[[str], Iterable[Span]]) -> list[Span]:
    """What `find` finds once the gaps are closed, as spans of the whole text."""
    closed_at, left_out = [], [0]
    for gap in gaps.finditer(text):
        closed_at.append(gap.start() - left_out[-1])
        left_out.append(left_out[-1] + len(gap[0]))
    return [
        (start + left_out[bisect(closed_at, start)], end + left_out[bisect(closed_at, end - 1)])
        for start, end in find(gaps.sub("", text))
    ]


def masked(text: str, sure: bool = False) -> str:
    found = spans(text, sure)
    return replaced(text, found, MASK) if found else text


def lines_with_one(text: str) -> list[int]:
    """The number of each line on which something begins that is surely a secret."""
    line_ends = [end.start() for end in re.finditer("\n", text)]
    return sorted({bisect(line_ends, start) + 1 for start, _ in spans(text, sure=True)})


def replaced(text: str, in_order: list[Span], mark: str) -> str:
    pieces = []
    position = 0
    for start, end in in_order:
        if start >= position:
            pieces += [text[position:start], mark]
        position = max(position, end)
    return "".join([*pieces, text[position:]])
