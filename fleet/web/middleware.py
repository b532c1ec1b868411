"""Before any route: whether the request can be read, who calls, and the limits."""

import time
from collections.abc import Callable
from typing import cast

from django.conf import settings
from django.core.cache import cache
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, UnreadablePostError

from fleet import access
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Token
from fleet.web.api import Request, as_problem, problem_response, refusal_for
from fleet.web.charsets import check_charset

Handler = Callable[[HttpRequest], HttpResponse]
TAKE_TOKENS = ("/api/", "/metrics")


def api_middleware(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        try:
            check_address(request)
            check_charset(request)
        except Problem as problem:
            return problem_response(problem)

        if not request.path.startswith(TAKE_TOKENS):
            return get_response(request)
        try:
            return as_problem(guarded(cast(Request, request), get_response))
        except (Problem, DatabaseError) as error:
            return problem_response(refusal_for(error))

    return middleware


def check_address(request: HttpRequest) -> None:
    if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
        raise Problem("bad-request", "The address holds a NUL.", 400)


def guarded(request: Request, get_response: Handler) -> HttpResponse:
    caller = bearer_of(request)
    if not caller or not caller.token:
        return get_response(request)  # the route decides whether it admits a stranger

    request.caller = caller
    if caller.agent:
        count_request(caller.token)
    check_length(request)
    check_body_is_whole(request)
    return get_response(request)


def bearer_of(request: HttpRequest) -> Caller | None:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        return None
    return access.identify(secret.strip())


def count_request(token: Token) -> None:
    limit = settings.FLEET_REQUESTS_PER_MINUTE
    minute = int(time.time() // 60)
    key = f"rate:{token.digest}:{minute}"
    cache.add(key, 0, timeout=120)
    if cache.incr(key) > limit:
        allowed = f"{limit} requests a minute (FLEET_REQUESTS_PER_MINUTE)"
        raise Problem("rate-limited", f"An agent's token makes at most {allowed}.", 429)


def announced_length(request: HttpRequest) -> int:
    length = request.headers.get("Content-Length", "")
    return int(length) if length.isdecimal() else 0


def check_length(request: HttpRequest) -> None:
    if announced_length(request) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        limit = f"{settings.FLEET_SNAPSHOT_BYTES} bytes (FLEET_SNAPSHOT_BYTES)"
        detail = f"The body is too large. A snapshot is at most {limit}."
        raise Problem("snapshot-too-large", detail, 413)
    if "chunked" in request.headers.get("Transfer-Encoding", ""):
        raise Problem("length-required", "Send the body with a Content-Length.", 411)


def check_body_is_whole(request: HttpRequest) -> None:
    """Django takes whatever arrived before the connection ended for the body."""
    try:
        is_whole = len(request.body) >= announced_length(request)
    except UnreadablePostError:
        is_whole = False
    if not is_whole:
        raise Problem("body-cut-short", "Only part of the body arrived. Send it again.", 400)
