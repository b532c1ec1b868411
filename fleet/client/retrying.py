"""Making a POST act once, even when its answer is lost: it is repeated under one key."""

import os
import time
from collections.abc import Callable

from fleet.errors import Problem

KEY_VARIABLE = "FLEET_IDEMPOTENCY_KEY"
FIRST_PAUSE = 0.25
LONGEST_PAUSE = 4.0
TRY_LATER = (429, 502, 503, 504)
LISTINGS = {
    "sends": "fleet sends list --all",
    "snapshots": "fleet sessions list",
    "handoffs": "fleet handoff list",
    "spools": "fleet spool list",
    "agents": "fleet agent list",
    "directives": "fleet directive list",
    "todos": "fleet todo list",
}

# By request digest. A process that is asked again, such as the MCP server, takes the key up again.
unsettled_keys: dict[str, str] = {}


class Unanswered(Problem):
    """The request went out, so the server may have acted on it."""


class OutcomeUnknown(Problem):
    def __init__(self, path: str, key: str) -> None:
        listing = LISTINGS.get(path.split("/")[1], "fleet audit")
        detail = (
            "The server gave no answer, so this may or may not have been done. "
            f"To find out: `{listing}`. "
            f"To repeat it safely, put {KEY_VARIABLE}={key} before the same command."
        )
        super().__init__("outcome-unknown", detail, 504, idempotency_key=key)


def post_once(
    attempt: Callable[[str], bytes], path: str, request: object, patience: float
) -> bytes:
    """Call `attempt` with one Idempotency-Key until its outcome is known, or `patience` is up."""
    import hashlib

    digest = hashlib.sha256(repr((path, request)).encode()).hexdigest()[:16]
    known_key = unsettled_keys.pop(digest, "")
    key = known_key or os.environ.get(KEY_VARIABLE) or os.urandom(8).hex()
    try:
        # With the digest, one key serves a command that makes several requests.
        answer = persist(lambda: attempt(f"{key}-{digest}"), patience, in_doubt=bool(known_key))
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(OutcomeUnknown(path, key).detail)
        raise
    if answer is None:
        unsettled_keys[digest] = key
        raise OutcomeUnknown(path, key)
    return answer


def persist(attempt: Callable[[], bytes], patience: float, in_doubt: bool) -> bytes | None:
    """The answer, or None if the outcome stays unknown. A refusal that settles it is raised."""
    deadline = time.monotonic() + patience
    pause = FIRST_PAUSE
    while True:
        try:
            return attempt()
        except Problem as problem:
            if may_have_acted(problem):
                in_doubt = True
            elif not in_doubt or is_verdict(problem):
                raise
            elif problem.status not in TRY_LATER:
                return None
        if time.monotonic() + pause > deadline:
            return None
        time.sleep(pause)
        pause = min(pause * 2, LONGEST_PAUSE)


def may_have_acted(problem: Problem) -> bool:
    return isinstance(problem, Unanswered) or problem.code == "in-progress"


def is_verdict(problem: Problem) -> bool:
    """Whether it speaks for earlier attempts too. A token may have ended since, even by them."""
    return problem.status < 500 and problem.status not in (401, 429)
