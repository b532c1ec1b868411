"""A POST with an `Idempotency-Key` acts at most once, however often it is sent.

The key is claimed by inserting its row, and the reply is stored in that row for the repeats.

- An `ATOMIC` route commits claim, effect and reply together. A repeat waits for that transaction,
  and after a crash it finds nothing and is the first.
- Any other route may wait for a worker, which sees only what is committed, so its claim is
  committed first. A claim is never given back or taken over: without a reply, nobody can tell a
  request that died before it acted from one that died after, or from one that is only slow.
"""

import hashlib
import json
import re
from collections.abc import Callable
from contextlib import suppress

from django.db import Error as DatabaseError
from django.db import IntegrityError, transaction
from django.http import HttpRequest, HttpResponse, JsonResponse

from fleet import clock, extensions
from fleet.api.base import as_problem, log_storage_failure
from fleet.api.openapi import LONGEST_KEY, PROBLEM_JSON
from fleet.errors import Problem
from fleet.models import IdempotentReply, Token

Handler = Callable[[HttpRequest], HttpResponse]
ATOMIC = ("/api/v1/sends", "/api/v1/snapshots")
ABANDONED_SECONDS = 60  # longer than any route waits for a worker
SHOWN_ONCE = ("token", "link")
OUR_SECRET = re.compile(r"fleet_[\w-]{43}", re.ASCII)


def once(request: HttpRequest, token: Token, key: str, get_response: Handler) -> HttpResponse:
    if len(key) > LONGEST_KEY:
        detail = f"An Idempotency-Key is at most {LONGEST_KEY} characters."
        raise Problem("bad-request", detail, 400)
    # This reads the body, so that a slow upload holds no transaction open.
    digest = hashlib.sha256(request.get_full_path().encode() + request.body).hexdigest()
    claim = IdempotentReply(token=token, key=key, request_digest=digest)
    if request.path in extensions.preparations:
        with suppress(Problem):  # the route meets it again, and refuses
            vars(request)["prepared"] = extensions.preparations[request.path](request)
    if request.path in ATOMIC:
        return all_or_nothing(request, claim, get_response)
    return claim_then_act(request, claim, get_response)


@transaction.atomic
def all_or_nothing(
    request: HttpRequest, claim: IdempotentReply, get_response: Handler
) -> HttpResponse:
    if not take(claim):
        return replay(claim)
    response = as_problem(get_response(request))
    if response.status_code >= 500:
        transaction.set_rollback(True)
    else:
        keep(claim, response)
    return response


def claim_then_act(
    request: HttpRequest, claim: IdempotentReply, get_response: Handler
) -> HttpResponse:
    if not take(claim):
        return replay(claim)
    response = as_problem(get_response(request))
    try:
        keep(claim, response)
    except DatabaseError as error:  # the effect stands, so the caller must still hear of it
        log_storage_failure(error)
    return response


def take(claim: IdempotentReply) -> bool:
    """False if an earlier request has the key."""
    try:
        with transaction.atomic():
            claim.save()
    except IntegrityError:
        return False
    return True


def replay(claim: IdempotentReply) -> HttpResponse:
    first = IdempotentReply.objects.get(token=claim.token, key=claim.key)
    if first.request_digest != claim.request_digest:
        raise Problem("key-reused", "This Idempotency-Key was used for a different request.")
    if first.status:
        content_type = PROBLEM_JSON if first.status >= 400 else "application/json"
        return JsonResponse(first.body, status=first.status, content_type=content_type, safe=False)
    if first.created_at > clock.ago(ABANDONED_SECONDS):
        raise Problem("in-progress", "The first request with this key is still running.", 409)
    detail = (
        "The first request with this key left no reply, and may have taken effect. "
        "Check whether it did before you repeat it under a new key."
    )
    raise Problem("outcome-unknown", detail, 409)


def keep(claim: IdempotentReply, response: HttpResponse) -> None:
    claim.change(status=response.status_code, body=without_secrets(response))


def without_secrets(response: HttpResponse) -> object:
    """Tokens and sign-in links are left out, also where a screen or a prompt quotes one."""
    body = json.loads(OUR_SECRET.sub("fleet_[hidden]", response.text) or "null")
    if isinstance(body, dict):
        body |= {name: None for name in SHOWN_ONCE if name in body}
    return body
