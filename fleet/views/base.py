"""What all pages share: roles, errors as messages, paging and the content security policy."""

import hashlib
from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.cache import cache
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme

from fleet.access import Caller
from fleet.api.base import Paging, Request, page_of
from fleet.errors import Problem
from fleet.inputs import unstorable
from fleet.models import Role, User

View = Callable[..., HttpResponse]
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def content_security_policy(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.setdefault("Content-Security-Policy", POLICY)
        return response

    return middleware


def public(view: View) -> View:
    view.roles = None  # type: ignore[attr-defined]
    return view


def allow(role: Role, *methods: str) -> Callable[[View], View]:
    """Let in `role`, and operators. A Problem becomes a message on the page that the user was on."""
    roles, methods = {role, Role.OPERATOR}, methods or ("GET", "HEAD")

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
            user = request.user
            if not isinstance(user, User):
                if request.headers.get("HX-Request"):  # the page stays, with all that was typed
                    return HttpResponse(status=401)
                return redirect_to_login(
                    request.get_full_path() if request.method == "GET" else "/"
                )
            if user.role not in roles:
                return error_page(
                    request, Problem("forbidden", "Only an operator may do this.", 403)
                )
            if request.method not in methods:
                return HttpResponseNotAllowed(methods)
            cast(Request, request).caller = Caller(user.name, user.role)
            try:
                if unstorable(dict(request.POST)):
                    raise Problem("bad-request", "The form holds a NUL character. Remove it.")
                return view(request, **arguments)
            except Problem as problem:
                if request.method != "POST":
                    return error_page(request, problem)
                messages.error(request, problem.detail)
                return back(request)

        guarded.roles = roles  # type: ignore[attr-defined]
        return guarded

    return decorate


def shared_by_viewers(view: View) -> View:
    """Render a polled fragment once a second, however many browsers have it open."""

    @wraps(view)
    def sharing(request: Request) -> HttpResponse:
        if not request.headers.get("HX-Request"):
            return view(request)
        path = hashlib.sha256(request.get_full_path().encode()).hexdigest()
        if (content := cache.get(key := f"fragment:{request.caller.role}:{path}")) is None:
            content = view(request).content
            if not request.META.get("CSRF_COOKIE_NEEDS_UPDATE"):  # a form's token is one person's
                cache.set(key, content, 1)
        return HttpResponse(content)

    return sharing


def error_page(request: HttpRequest, problem: Problem) -> HttpResponse:
    return render(request, "problem.html", problem.as_json(), status=problem.status)


def back(request: HttpRequest, message: str = "") -> HttpResponse:
    if message:
        messages.success(request, message)
    referer = request.headers.get("Referer", "")
    return redirect(
        referer if url_has_allowed_host_and_scheme(referer, request.get_host()) else "/"
    )


def whole_number(text: str, default: int = 0) -> int:
    return int(text) if text.isdecimal() and len(text) < 12 else default


def paged(request: HttpRequest, rows: "QuerySet[Any]") -> dict[str, Any]:
    number = min(max(whole_number(request.GET.get("page", ""), 1), 1), 1_000_000)
    return page_of(rows, Paging(page=number, limit=50)) | {"previous_page": number - 1}
