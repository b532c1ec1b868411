"""What all pages share: roles, error pages, paging and the content security policy."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from django.contrib.auth.views import redirect_to_login
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.shortcuts import render

from fleet import changes
from fleet.access import Caller
from fleet.changes.following import EVENT_STREAM
from fleet.errors import Problem
from fleet.models import Role, User
from fleet.text import is_storable
from fleet.web import submissions
from fleet.web.api import PAGE_SIZE, Paging, Request, page_of
from fleet.web.submitting import go_on, is_htmx

View = Callable[..., HttpResponse]
LAST_PAGE = 1_000_000
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; manifest-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'"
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
    """Let in `role`, and operators. A Problem that no form has shown becomes an error page."""
    roles = {role, Role.OPERATOR}
    methods = methods or ("GET", "HEAD")

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
            user = request.user
            if not isinstance(user, User):
                return ask_to_sign_in(request)
            request = cast(Request, request)
            request.caller = Caller(user.name, user.role)
            if not is_htmx(request):
                request.cursor = changes.latest()
            if user.role not in roles:
                refusal = Problem("forbidden", "Only an operator may do this.", 403)
                return error_page(request, refusal)
            if request.method not in methods:
                return HttpResponseNotAllowed(methods)
            try:
                return respond(request, view, arguments)
            except Problem as problem:
                return error_page(request, problem)

        guarded.roles = roles  # type: ignore[attr-defined]
        return guarded

    return decorate


def ask_to_sign_in(request: HttpRequest) -> HttpResponse:
    if is_htmx(request) or request.headers.get("Accept") == EVENT_STREAM:
        return HttpResponse(status=401)  # the page stays, with all that was typed
    return redirect_to_login(request.get_full_path() if request.method == "GET" else "/")


def respond(request: Request, view: View, arguments: dict[str, Any]) -> HttpResponse:
    if not is_storable(dict(request.POST)):
        raise Problem("bad-request", "The form holds a NUL character. Remove it.")
    try:
        return view(request, **arguments)
    except Http404:
        # A form that deletes its subject, such as a draft, finds nothing when it is repeated.
        if outcome := submissions.earlier_outcome(request):
            return go_on(request, outcome)
        raise


def error_page(request: HttpRequest, problem: Problem) -> HttpResponse:
    return render(request, "problem.html", problem.as_json(), status=problem.status)


def whole_number(text: str, default: int = 0) -> int:
    if text.isdecimal() and len(text) < 12:
        return int(text)
    return default


def page_number(request: HttpRequest) -> int:
    asked_for = whole_number(request.GET.get("page", ""))
    return min(max(asked_for, 1), LAST_PAGE)


def paged(request: HttpRequest, rows: "QuerySet[Any]") -> dict[str, Any]:
    number = page_number(request)
    page = page_of(rows, Paging(page=number, limit=PAGE_SIZE))
    return {**page, "previous_page": number - 1}
