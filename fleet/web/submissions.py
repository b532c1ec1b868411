"""A form acts once, however often it is submitted.

Each drawing of a form carries a random key, which `fleet/web/once.py` claims before the act. A repeat
waits for the first one's outcome.
"""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass

from django.core.cache import cache
from django.utils.crypto import salted_hmac

from fleet import access
from fleet.errors import Problem
from fleet.models import IdempotentReply
from fleet.web.api import Request
from fleet.web.once import earlier, keep, take

KEY_FIELD = "form_key"
SECRET_SECONDS = 60
REPEAT = "This was already done, and was not done again."
SECRET_GONE = "Its secret is shown only once. If you missed it, make another."


@dataclass(frozen=True)
class Outcome:
    """What a form did. The message is stored for a day, so it quotes nothing that was typed."""

    message: str = ""
    url: str = ""  # the page to show next, if not the one that the form was on
    secret: str = ""  # never stored
    follows: str = ""  # a send's page, whose `#standing` keeps the message true


def once(request: Request, act: Callable[[], Outcome | None]) -> Outcome | None:
    """Act, unless the request's key has acted. A refusal, None or a Problem, spends no key."""
    if not request.POST.get(KEY_FIELD):
        return act()
    while not take(claim := claim_of(request)):
        if outcome := earlier_outcome(request):
            return outcome
    try:
        outcome = act()
    except Problem as problem:
        if problem.code != "outcome-unknown":
            claim.delete()
        raise
    if outcome is None:
        claim.delete()
        return None
    if outcome.secret:
        # A browser shows only the reply to the second of two clicks. This cache is in memory.
        cache.set(secret_slot(claim), outcome.secret, SECRET_SECONDS)
    reply = {"message": outcome.message, "url": outcome.url, "had_secret": bool(outcome.secret)}
    keep(claim, 200, reply)
    return outcome


def earlier_outcome(request: Request) -> Outcome | None:
    """What the first submission with this key did, once it has ended. None if it was refused."""
    claim = claim_of(request)
    while True:
        try:
            first = earlier(claim)
            break
        except Problem as problem:
            if problem.code != "in-progress":
                raise
        time.sleep(0.05)
    if not first:
        return None
    stored = first.body or {}  # a purge may have emptied it
    sentences = [REPEAT, stored.get("message")]
    secret = cache.get(secret_slot(claim), "")
    if stored.get("had_secret") and not secret:
        sentences.append(SECRET_GONE)
    return Outcome(" ".join(filter(None, sentences)), stored.get("url", ""), secret)


def secret_slot(claim: IdempotentReply) -> str:
    return f"form-secret:{claim.user_id}:{claim.key}"


def claim_of(request: Request) -> IdempotentReply:
    """Its digest tells a repeat from a form that was gone back to and changed.

    The fields include the key itself, which is stored nowhere, so no password can be guessed here.
    """
    fields = dict(request.POST.lists())
    fields.pop("csrfmiddlewaretoken", None)
    submitted = json.dumps([request.path, fields], sort_keys=True)
    return IdempotentReply(
        user_id=request.user.pk,
        key=access.digest(request.POST.get(KEY_FIELD, "")),
        request_digest=salted_hmac("fleet.submissions", submitted, algorithm="sha256").hexdigest(),
    )
