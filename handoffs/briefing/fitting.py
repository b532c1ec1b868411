"""Fitting a briefing to what hooks may print. The end of its body goes first, never a request."""

from typing import NamedTuple

from handoffs.briefing.accounts import ACCOUNT_BYTES, Account
from handoffs.formats.parts import clip, joined, size, split

HEAD_BYTES = 9_500
LEAST_HEAD_BYTES = 3_000
LEAST_ACCOUNT_BYTES = 1_500
SEAMS_BYTES = 100  # blank lines, and the note of a cut


class Contents(NamedTuple):
    head: str  # the only part that depends on a fresh probe
    gist: str  # which ends the head, however much of that is cut
    account: Account
    body: str


def fit(contents: Contents, room: int, hooks: int = 1) -> list[str]:
    """At most one text for each hook, of about `room` bytes at most."""

    def head(room: int) -> str:
        return joined(clip(contents.head, room - size(contents.gist) - 2), contents.gist)

    whole_head, account = head(HEAD_BYTES), contents.account.text()
    if hooks == 1:
        whole = joined(whole_head, account, contents.body)
        if size(whole) <= room:
            return [whole]
        front_room = max(room - size(contents.body), min(room, HEAD_BYTES)) - SEAMS_BYTES
        body = [contents.body]
    else:
        front_room = HEAD_BYTES
        body = split(contents.body, hooks - 1)
        if len(body) < hooks - 1:
            # The account has the last hook, so that no part moves if another grows meanwhile.
            unused = [""] * (hooks - len(body) - 2)
            return [whole_head, *body, *unused, account] if account else [whole_head, *body]

    least_head = min(size(whole_head), LEAST_HEAD_BYTES)
    account_room = max(front_room - least_head, LEAST_ACCOUNT_BYTES)
    account = contents.account.text(min(account_room, ACCOUNT_BYTES))
    front = joined(head(max(front_room - size(account), least_head)), account)
    return [clip(joined(front, *body), room)] if hooks == 1 else [front, *body]
