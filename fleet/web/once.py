"""Acting once: under an `Idempotency-Key` of the API, or the one-time key of a form.

The first request claims the key by inserting its row, acts, and keeps its reply in that row for the
repeats. A claim is never taken over: without a reply, nobody can tell a request that died before it
acted from one that died after, or from one that is only slow.
"""

import logging

from django.db import Error as DatabaseError
from django.db import IntegrityError, transaction

from fleet import clock
from fleet.errors import Problem, first_line_of
from fleet.models import IdempotentReply

logger = logging.getLogger(__name__)
ABANDONED_SECONDS = 60  # longer than any request waits for a worker


def take(claim: IdempotentReply) -> bool:
    """False if an earlier request has the key."""
    try:
        with transaction.atomic():
            claim.save()
    except IntegrityError:
        return False
    return True


def keep(claim: IdempotentReply, status: int, body: object) -> None:
    """An effect that is committed stands, so its caller must hear of it even if this fails."""
    try:
        claim.change(status=status, body=body)
    except DatabaseError as error:
        logger.error("A reply was not stored: %s", first_line_of(error))


def earlier(claim: IdempotentReply) -> IdempotentReply | None:
    """The first request with this key, with its reply. None if there was none."""
    first = IdempotentReply.objects.filter(
        token=claim.token_id, user=claim.user_id, key=claim.key
    ).first()
    if not first:
        return None
    if claim.token and first.request_digest != claim.request_digest:
        raise Problem("key-reused", "This Idempotency-Key was used for a different request.")
    if not first.status and first.created_at > clock.ago(ABANDONED_SECONDS):
        raise Problem("in-progress", "The first request with this key is still running.", 409)
    if not first.status:
        detail = (
            "This was submitted before and left no reply, so we cannot tell whether it acted. "
            "Check that before you submit it anew."
        )
        raise Problem("outcome-unknown", detail, 409)
    if first.request_digest != claim.request_digest:
        detail = "This form was already used for something else. Submit it again to do this too."
        raise Problem("form-used", detail, 409)
    return first
