"""Fitting a briefing to what hooks may print. The end of its body goes first, never people's words."""

from typing import NamedTuple

from handoffs.carried.account import ACCOUNT_BYTES, Account
from handoffs.formats.parts import PART_BYTES, clip, first, joined, size

HEAD_BYTES = 9_500
LEAST_HEAD_BYTES = 3_000
LEAST_ACCOUNT_BYTES = 1_500
SEAMS_BYTES = 100  # blank lines, and the note of a cut
LEAST_PIECE_BYTES = 1_000
LONGEST_TITLE = 150


class Contents(NamedTuple):
    head: str  # the only part that depends on a fresh probe
    advice: str  # which ends the head, however much of that is cut
    account: Account
    body: list[str]  # sections, each of which begins with its heading


def fit(contents: Contents, room: int, hooks: int = 1) -> list[str]:
    """At most one text for each hook, of about `room` bytes at most."""

    def head(room: int) -> str:
        return joined(clip(contents.head, room - size(contents.advice) - 2), contents.advice)

    whole_head, account = head(HEAD_BYTES), contents.account.text()
    if hooks == 1:
        body = [joined(*contents.body)]
        whole = joined(whole_head, account, *body)
        if size(whole) <= room:
            return [whole]
        front_room = max(room - size(body[0]), min(room, HEAD_BYTES)) - SEAMS_BYTES
    else:
        front_room = HEAD_BYTES
        body = packed(contents.body, hooks - 1)
        if len(body) < hooks - 1:  # each has its own hook, so none moves if another grows meanwhile
            return [whole_head, account, *body] if account else [whole_head, *body]

    least_head = min(size(whole_head), LEAST_HEAD_BYTES)
    account_room = max(front_room - least_head, LEAST_ACCOUNT_BYTES)
    account = contents.account.text(min(account_room, ACCOUNT_BYTES))
    front = joined(head(max(front_room - size(account), least_head)), account)
    return [clip(joined(front, *body), room)] if hooks == 1 else [front, *body]


def packed(sections: list[str], most: int) -> list[str]:
    """Parts may arrive in any order. So a section is split only if it must be, and says so."""
    parts = [""]
    for section in filter(None, sections):
        title = section.partition("\n")[0].lstrip("# ")[:LONGEST_TITLE]
        must_be_split = size(section) > PART_BYTES
        while size(whole := joined(parts[-1], section)) > PART_BYTES:
            if len(parts) == most:
                return [*parts[:-1], clip(whole, PART_BYTES)]
            room = PART_BYTES - size(parts[-1]) - 2
            if must_be_split and room > LEAST_PIECE_BYTES:
                piece = first(section.encode(), room).decode()
                parts[-1] = joined(parts[-1], piece)
                section = f"[Continued from the part before: {title}]\n{section[len(piece) :]}"
            parts.append("")
        parts[-1] = whole
    return parts if parts[0] else []
