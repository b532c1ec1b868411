"""Before any route: whether the request can be read, who calls, and the limits."""

import codecs
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

from django.conf import settings
from django.core.cache import cache
from django.core.signals import request_started
from django.db import Error as DatabaseError
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, UnreadablePostError
from django.utils.http import parse_header_parameters

from fleet import access
from fleet.errors import Problem
from fleet.web.api import Request, as_problem, problem_response, refusal_for

Handler = Callable[[HttpRequest], HttpResponse]
TAKE_TOKENS = ("/api/", "/metrics")
UTF_8_TEXT = ("utf-8", "ascii")
SET_ASIDE = "fleet.content_type_set_aside"


def api_middleware(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return problem_response(Problem("bad-request", "The address holds a NUL.", 400))
        if SET_ASIDE in request.META:
            detail = "Send UTF-8 text, with `charset=utf-8` or no charset in its Content-Type."
            return problem_response(Problem("unsupported-charset", detail, 415))
        if not request.path.startswith(TAKE_TOKENS):
            return get_response(request)
        try:
            admit(cast(Request, request))
            return as_problem(get_response(request))
        except (Problem, DatabaseError) as error:
            return problem_response(refusal_for(error))

    return middleware


def admit(request: Request) -> None:
    """Give the request its `caller`, and hold it to the limits."""
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    caller = access.identify(secret.strip()) if scheme.lower() == "bearer" else None
    if not caller or not caller.token:
        return  # the route decides whether it admits a stranger
    request.caller = caller

    if caller.agent:
        key = f"rate:{caller.token.digest}:{int(time.time() // 60)}"
        cache.add(key, 0, timeout=120)
        if cache.incr(key) > settings.FLEET_REQUESTS_PER_MINUTE:
            limit = f"{settings.FLEET_REQUESTS_PER_MINUTE} requests a minute (FLEET_REQUESTS_PER_MINUTE)"
            raise Problem("rate-limited", f"An agent's token makes at most {limit}.", 429)

    announced = request.headers.get("Content-Length", "")
    length = int(announced) if announced.isdecimal() else 0
    if length > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        limit = f"{settings.FLEET_SNAPSHOT_BYTES} bytes (FLEET_SNAPSHOT_BYTES)"
        detail = f"The body is too large. A snapshot is at most {limit}."
        raise Problem("snapshot-too-large", detail, 413)
    if "chunked" in request.headers.get("Transfer-Encoding", ""):
        raise Problem("length-required", "Send the body with a Content-Length.", 411)
    with suppress(UnreadablePostError):
        # Django takes whatever arrived before the connection ended for the body.
        if len(request.body) >= length:
            return
    raise Problem("body-cut-short", "Only part of the body arrived. Send it again.", 400)


@receiver(request_started)
def set_other_charsets_aside(environ: dict[str, Any] | None = None, **_: object) -> None:
    """Requests are UTF-8, and the middleware refuses one that claims anything else.

    Django decodes by the claimed charset while it builds the request, which is before any
    middleware and outside its handling of errors. So the claim is taken away as the request starts.
    """
    if not environ:
        return
    with suppress(LookupError, ValueError):
        parameters = parse_header_parameters(environ.get("CONTENT_TYPE", ""))[1]
        if codecs.lookup(parameters.get("charset") or "utf-8").name in UTF_8_TEXT:
            return
    environ[SET_ASIDE] = environ.pop("CONTENT_TYPE")
