"""A POST with an `Idempotency-Key` acts at most once, however often it is sent.

- An `atomic` operation touches only the database, and commits claim, effect and reply together.
  A repeat is rolled back, and after a crash it finds nothing and is the first. On SQLite other
  writers wait meanwhile, so slow reading goes in its `before`, which fills `request.prepared`.
- Any other may wait for a worker, which sees only what is committed, so its claim is committed
  first.
"""

import hashlib
import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import cast

from django.core.handlers.exception import convert_exception_to_response
from django.db import Error as DatabaseError
from django.db import IntegrityError, transaction
from django.http import HttpRequest, HttpResponse, JsonResponse

from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import IdempotentReply
from fleet.web import once
from fleet.web.api import Request, as_problem, refuse
from fleet.web.openapi import LONGEST_KEY, PROBLEM_JSON

Atomic = bool | Callable[[Caller], bool]  # a function, if that depends on who calls
SHOWN_ONCE = ("token", "link")
OUR_SECRET = re.compile(r"fleet_[\w-]{43}", re.ASCII)


def acting_once(
    route: Callable[..., HttpResponse],
    atomic: Atomic,
    before: Callable[[HttpRequest], object] | None,
) -> Callable[..., HttpResponse]:
    def view(request: Request, **in_path: object) -> HttpResponse:
        key = request.headers.get("Idempotency-Key")
        if not key or not hasattr(request, "caller"):
            return route(request, **in_path)
        if len(key) > LONGEST_KEY:
            detail = f"An Idempotency-Key is at most {LONGEST_KEY} characters."
            return refuse(request, Problem("bad-request", detail, 400))
        digest = hashlib.sha256(request.get_full_path().encode() + request.body).hexdigest()
        claim = IdempotentReply(token=request.caller.token, key=key, request_digest=digest)
        with suppress(Problem):  # the operation meets it again, and refuses
            request.prepared = before(request) if before else None

        def act() -> HttpResponse:
            response = convert_exception_to_response(partial(route, **in_path))(request)
            return as_problem(cast(HttpResponse, response))

        try:
            if atomic(request.caller) if callable(atomic) else atomic:
                return all_or_nothing(claim, act)
            if not once.take(claim):
                return replay(claim)
            response = act()
            once.keep(claim, response.status_code, without_secrets(response))
            return response
        except (Problem, DatabaseError) as error:
            return refuse(request, error)

    return view


def all_or_nothing(claim: IdempotentReply, act: Callable[[], HttpResponse]) -> HttpResponse:
    try:
        with transaction.atomic():
            response = act()
            if response.status_code >= 500:
                transaction.set_rollback(True)
            else:
                claim.status, claim.body = response.status_code, without_secrets(response)
                claim.save()
    except IntegrityError:  # the key is taken, so this was a repeat, and all of it is undone
        return replay(claim)
    return response


def replay(claim: IdempotentReply) -> HttpResponse:
    first = once.earlier(claim)
    assert first and first.status
    content_type = PROBLEM_JSON if first.status >= 400 else "application/json"
    return JsonResponse(first.body, status=first.status, content_type=content_type, safe=False)


def without_secrets(response: HttpResponse) -> object:
    """Tokens and sign-in links are left out, also where a screen or a prompt quotes one."""
    body = json.loads(OUR_SECRET.sub("fleet_[hidden]", response.text) or "null")
    if isinstance(body, dict):
        body |= {name: None for name in SHOWN_ONCE if name in body}
    return body
