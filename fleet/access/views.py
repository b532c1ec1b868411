"""Signing in, one's own account, and the operators' page of users and tokens."""

from typing import Any

from django import forms
from django.contrib import auth
from django.contrib.auth.views import LoginView
from django.core.exceptions import NON_FIELD_ERRORS
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods
from django_htmx.http import reselect, retarget

from fleet import access
from fleet.access import audit, own_token
from fleet.access.forms import (
    THROTTLED,
    AddToken,
    AddUser,
    ChangeToken,
    ChangeUser,
    SetPassword,
    SignIn,
    SignInByLink,
    SignOut,
    over_limit,
)
from fleet.errors import Problem
from fleet.models import Role, Token, User
from fleet.web.api import Request
from fleet.web.base_form import ActionForm, FilterForm, choices
from fleet.web.pages import allow, error_page, paged, public
from fleet.web.submissions import Outcome
from fleet.web.submitting import go_on, posted_row, refused, submit


class SignInView(LoginView):
    template_name = "fleet/sign_in.html"
    authentication_form = SignIn

    def form_invalid(self, form: Any) -> HttpResponse:
        response = super().form_invalid(form)
        if form.has_error(NON_FIELD_ERRORS, THROTTLED.code):
            response.status_code = THROTTLED.status
        return response


@public
def sign_in(request: HttpRequest) -> HttpResponse:
    response = SignInView.as_view()(request)
    assert isinstance(response, HttpResponse)
    return response


@public
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def sign_in_link(request: HttpRequest, secret: str) -> HttpResponse:
    """Only the button spends it, since chats and mail scanners fetch every link that they see."""
    link = access.usable_link(secret)
    if link and request.method != "POST":
        return render(request, "fleet/sign_in_link.html", {"form": SignInByLink(), "link": link})
    if link and link.change({"used": False}, used=True):
        auth.login(request, link.user)
        return redirect("board")
    if over_limit(f"sign-in-link:{request.META.get('REMOTE_ADDR', '')}"):
        return error_page(request, THROTTLED)
    detail = "This link was used or has expired. Run `fleet login` for a new one."
    return error_page(request, Problem("link-spent", detail, 403))


@allow(Role.COORDINATOR, "POST")
def sign_out(request: Request) -> HttpResponse:
    return submit(request, SignOut, None)


@allow(Role.COORDINATOR, "GET", "POST")
def account(request: Request) -> HttpResponse:
    if request.method == "POST":
        return submit(request, SetPassword, access.find_user(request.caller.name))
    return render(request, "fleet/account.html")


@allow(Role.OPERATOR, "GET", "POST")
@never_cache
def access_page(request: Request) -> HttpResponse:
    if request.method == "GET":
        return users_and_tokens(request)
    form = posted_access_form(request)
    outcome = form.submit()
    if not outcome:
        return refused(request, form)
    if not outcome.secret:
        return go_on(request, outcome)
    # A secret is shown in the reply to the POST itself, so that it is stored nowhere.
    page = users_and_tokens(request, outcome)
    return retarget(reselect(page, "#main"), "#main")


def posted_access_form(request: Request) -> ActionForm[Any]:
    if "token" in request.POST:
        token = posted_row(request, "token", Token.objects.all())
        return ChangeToken(request, token, request.POST)
    if request.POST.get("action") in ChangeUser.ACTIONS:
        user = access.find_user(request.POST.get("name", "").strip())
        return ChangeUser(request, user, request.POST)
    if "holder" in request.POST:
        return AddToken(request, None, request.POST)
    return AddUser(request, None, request.POST)


def users_and_tokens(request: Request, outcome: Outcome | None = None) -> HttpResponse:
    tokens = Token.objects.filter(revoked_at=None).select_related("user", "agent")
    context = {
        "users": User.objects.order_by("name"),
        "page": paged(request, tokens.order_by("-pk")),
        "own_digest": access.digest(own_token.read()),
        "outcome": outcome,
    }
    return render(request, "fleet/access.html", context)


class AuditFilter(FilterForm):
    who = forms.ChoiceField(required=False, choices=lambda: choices(audit.every("who"), "Anyone"))
    what = forms.ChoiceField(
        required=False, choices=lambda: choices(audit.every("what"), "Anything")
    )
    subject = forms.CharField(
        label="On", required=False, widget=forms.SearchInput({"placeholder": "An agent or a user"})
    )


@allow(Role.COORDINATOR)
def audit_page(request: Request) -> HttpResponse:
    filters = AuditFilter(request.GET)
    page = paged(request, audit.entries(**filters.chosen))
    context = {"filters": filters, "page": page, "lines": audit.lines(page["items"])}
    return render(request, "fleet/audit.html", context)
