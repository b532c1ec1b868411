"""A form acts once, however often it is submitted.

Each drawing of a form carries a random key. The first submission claims the key with a row, acts,
and writes its outcome there. A repeat waits for that outcome. The claim is committed before the
act, so an act that is cut short may be lost, but is never repeated unasked.
"""

import json
import logging
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass

from django.core.cache import cache
from django.db import Error as DatabaseError
from django.utils.crypto import salted_hmac

from fleet import access, clock, dispatch
from fleet.api.base import Request
from fleet.errors import Problem
from fleet.models import SubmittedForm

logger = logging.getLogger(__name__)
KEY_FIELD = "form_key"
LONGEST_ACT_SECONDS = dispatch.LONGEST_ACT_SECONDS + 5
SECRET_SECONDS = 60
REPEAT = "This was already done, and was not done again."
SECRET_GONE = "Its secret is shown only once. If you missed it, make another."


@dataclass(frozen=True)
class Outcome:
    """What a form did. The message is stored for a day, so it quotes nothing that was typed."""

    message: str = ""
    url: str = ""  # the page to show next, if not the one that the form was on
    secret: str = ""  # never stored


def new_key() -> str:
    return secrets.token_hex(16)


def once(request: Request, act: Callable[[], Outcome | None]) -> Outcome | None:
    """Act, unless the request's key has acted. A refusal, None or a Problem, spends no key."""
    if not request.POST.get(KEY_FIELD):
        return act()
    user = access.find_user(request.caller.name)
    while True:
        claim, first = SubmittedForm.objects.get_or_create(user=user, key=key_of(request))
        if first:
            return act_on_claim(request, claim, act)
        if outcome := earlier_outcome(request):
            return outcome


def act_on_claim(
    request: Request, claim: SubmittedForm, act: Callable[[], Outcome | None]
) -> Outcome | None:
    try:
        outcome = act()
    except Problem as problem:
        if problem.code != "outcome-unknown":
            claim.delete()
        raise
    if outcome is None:
        claim.delete()
    else:
        record(request, claim, outcome)
    return outcome


def record(request: Request, claim: SubmittedForm, outcome: Outcome) -> None:
    if outcome.secret:
        # A browser shows only the reply to the second of two clicks. This cache is in memory.
        cache.set(secret_slot(request), outcome.secret, SECRET_SECONDS)
    stored = {
        "message": outcome.message,
        "url": outcome.url,
        "had_secret": bool(outcome.secret),
        "fingerprint": fingerprint(request),
    }
    try:
        claim.change(outcome=stored)
    except DatabaseError:  # the act stands, so the person must still hear of it
        logger.exception("The outcome of a form was not stored")


def earlier_outcome(request: Request) -> Outcome | None:
    """What the first submission with this key did. None if there was none, or it was refused."""
    claim = settled_claim(request)
    if not claim:
        return None
    stored = claim.outcome or {}
    if stored["fingerprint"] != fingerprint(request):
        detail = "This form was already used for something else. Submit it again to do this too."
        raise Problem("form-used", detail, 409)
    sentences = [REPEAT, stored["message"]]
    secret = cache.get(secret_slot(request), "")
    if stored["had_secret"] and not secret:
        sentences.append(SECRET_GONE)
    return Outcome(" ".join(filter(None, sentences)), stored["url"], secret)


def settled_claim(request: Request) -> SubmittedForm | None:
    """The claim on the request's key, once the submission that holds it has ended."""
    claims = SubmittedForm.objects.filter(user=request.user.pk, key=key_of(request))
    while True:
        claim = claims.first()
        if not claim or claim.outcome is not None:
            return claim
        if claim.created_at < clock.ago(LONGEST_ACT_SECONDS):
            detail = (
                "This form was submitted before, and we cannot tell whether it acted. "
                "Check that in another tab before you submit it again."
            )
            raise Problem("outcome-unknown", detail, 409)
        time.sleep(0.05)


def key_of(request: Request) -> str:
    return access.digest(request.POST.get(KEY_FIELD, ""))


def secret_slot(request: Request) -> str:
    return f"form-secret:{request.user.pk}:{key_of(request)}"


def fingerprint(request: Request) -> str:
    """Tells a repeat from a form that was gone back to and changed.

    The fields include the key itself, which is stored nowhere, so no password can be guessed here.
    """
    fields = dict(request.POST.lists())
    fields.pop("csrfmiddlewaretoken", None)
    submitted = json.dumps([request.path, fields], sort_keys=True)
    return salted_hmac(__name__, submitted, algorithm="sha256").hexdigest()
