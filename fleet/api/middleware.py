"""Before any route: who calls, the limits, and replay of a repeated `Idempotency-Key`."""

import hashlib
import json
import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import cast

from django.conf import settings
from django.core.cache import cache
from django.db import InterfaceError, OperationalError, transaction
from django.http import HttpRequest, HttpResponse, JsonResponse

from fleet import access, clock
from fleet.api.base import Request, problem_response, storage_failed
from fleet.errors import Problem
from fleet.models import IdempotentReply, Token

Handler = Callable[[HttpRequest], HttpResponse]
# These never wait for a worker, so their effect and their reply are stored in one transaction.
ATOMIC = ("/api/v1/sends", "/api/v1/snapshots")
ABANDONED_SECONDS = 60


def api_middleware(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return problem_response(Problem("bad-request", "The address holds a NUL.", 400))
        if not request.path.startswith(("/api/", "/metrics")):
            return get_response(request)
        try:
            return as_problem(guarded(cast(Request, request), get_response))
        except Problem as problem:
            response = problem_response(problem)
            if problem.status == 429:
                response["Retry-After"] = str(60 - int(time.time()) % 60)
            return response
        except (OperationalError, InterfaceError) as error:
            return problem_response(storage_failed(error))

    return middleware


def guarded(request: Request, get_response: Handler) -> HttpResponse:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not (caller := access.identify(secret.strip())):
        return get_response(request)
    request.caller = caller
    assert caller.token
    if caller.agent:
        count_request(caller.token)
    length = request.headers.get("Content-Length", "")
    if length.isdigit() and int(length) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        limit = f"{settings.FLEET_SNAPSHOT_BYTES} bytes (FLEET_SNAPSHOT_BYTES)"
        raise Problem(
            "snapshot-too-large", f"The body is too large. A snapshot is at most {limit}.", 413
        )
    if "chunked" in request.headers.get("Transfer-Encoding", ""):
        raise Problem("length-required", "Send the body with a Content-Length.", 411)
    if request.method == "POST" and (key := request.headers.get("Idempotency-Key")):
        with transaction.atomic() if request.path in ATOMIC else nullcontext():
            return once(request, caller.token, key, get_response)
    return get_response(request)


def count_request(token: Token) -> None:
    key, limit = f"rate:{token.digest}:{int(time.time() // 60)}", settings.FLEET_REQUESTS_PER_MINUTE
    cache.add(key, 0, 120)
    if cache.incr(key) > limit:
        detail = (
            f"An agent's token makes at most {limit} requests a minute (FLEET_REQUESTS_PER_MINUTE)."
        )
        raise Problem("rate-limited", detail, 429)


def once(request: HttpRequest, token: Token, key: str, get_response: Handler) -> HttpResponse:
    if len(key) > 255:
        raise Problem("bad-request", "An Idempotency-Key is at most 255 characters.", 400)
    digest = hashlib.sha256(request.get_full_path().encode() + request.body).hexdigest()
    reply, first = IdempotentReply.objects.get_or_create(
        token=token, key=key, defaults={"request_digest": digest}
    )
    if reply.request_digest != digest:
        raise Problem("key-reused", "This Idempotency-Key was used for a different request.")
    if reply.status:
        kind = "application/problem+json" if reply.status >= 400 else "application/json"
        return JsonResponse(reply.body, status=reply.status, content_type=kind, safe=False)
    abandoned = {"created_at__lt": clock.ago(ABANDONED_SECONDS)}
    if not first and not reply.change(abandoned, created_at=clock.now()):
        raise Problem("in-progress", "The first request with this key is still running.", 409)
    response = as_problem(get_response(request))
    if response.status_code >= 500:
        if request.path in ATOMIC:
            transaction.set_rollback(True)
        else:
            reply.delete()
        return response
    body = json.loads(response.content or "null")
    if isinstance(body, dict):  # a secret is shown once and never stored
        body |= {name: None for name in ("token", "link") if name in body}
    reply.change(status=response.status_code, body=body)
    return response


def as_problem(response: HttpResponse) -> HttpResponse:
    """Django's own 404, 405 and 500 pages, as problem+json."""
    if response.status_code < 400 or "json" in response.get("Content-Type", ""):
        return response
    code = response.reason_phrase.lower().replace(" ", "-")
    detail = f"{response.reason_phrase}. The routes are in /api/v1/openapi.json."
    problem = problem_response(Problem(code, detail, response.status_code))
    if "Allow" in response:
        problem["Allow"] = response["Allow"]
    return problem
