from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.views import LoginView
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from fleet import access
from fleet.api.base import Request
from fleet.errors import Problem
from fleet.models import Role, Token, User
from fleet.views.base import allow, back, error_page, paged, public, whole_number

MOST_FAILURES, WINDOW_SECONDS = 10, 300
THROTTLED = Problem("too-many-attempts", "Too many failed sign-ins. Wait five minutes.", 429)


def over_limit(key: str) -> bool:
    """Count an attempt. One that succeeds deletes the count."""
    cache.add(key, 0, WINDOW_SECONDS)
    return cache.incr(key) > MOST_FAILURES


@public
def sign_in(request: HttpRequest) -> HttpResponse:
    # By name, since behind a proxy everyone has one address.
    key = f"sign-in:{access.digest(request.POST.get('username', '').strip().lower())}"
    if request.method == "POST" and over_limit(key):
        return error_page(request, THROTTLED)
    response = LoginView.as_view(template_name="fleet/sign_in.html")(request)
    if response.status_code == 302:
        cache.delete(key)
    assert isinstance(response, HttpResponse)
    return response


@public
@require_GET
def sign_in_link(request: HttpRequest, secret: str) -> HttpResponse:
    if user := access.redeem(secret):
        auth.login(request, user)
        return redirect("board")
    if over_limit(f"sign-in-link:{request.META.get('REMOTE_ADDR')}"):
        return error_page(request, THROTTLED)
    detail = "This link was used or has expired. Run `fleet login` for a new one."
    return error_page(request, Problem("link-spent", detail, 403))


@allow(Role.COORDINATOR, "POST")
def sign_out(request: Request) -> HttpResponse:
    auth.logout(request)
    return redirect("sign-in")


@allow(Role.COORDINATOR, "GET", "POST")
def account(request: Request) -> HttpResponse:
    form = SetPasswordForm(access.find_user(request.caller.name), request.POST or None)
    if form.is_valid():
        auth.update_session_auth_hash(request, form.save())
        return back(request, "Your password is set.")
    return render(request, "fleet/account.html", {"form": form})


@allow(Role.OPERATOR, "GET", "POST")
@never_cache
def access_page(request: Request) -> HttpResponse:
    """A new secret is shown in the reply to the POST, so that it is stored nowhere."""
    secret = change_access(request) if request.method == "POST" else ""
    if request.method == "POST" and not secret:
        return back(request)
    tokens = Token.objects.filter(revoked_at=None).select_related("user", "agent").order_by("-pk")
    users = User.objects.order_by("name")
    context = {"users": users, "page": paged(request, tokens), "secret": secret}
    return render(request, "fleet/access.html", context)


def change_access(request: Request) -> str:
    caller, field = request.caller, request.POST.get
    action, name, role = field("action", ""), field("name", "").strip(), field("role", "")
    if action == "token":
        return access.add_token(caller, name, role)[1]
    if action == "link":
        secret = access.sign_in_secret(access.find_user(name))
        caller.audit("sign-in link", name)
        return f"{settings.FLEET_PUBLIC_URL}{reverse('sign-in-link', args=[secret])}"
    if action in ("user", "disable"):
        access.save_user(caller, name, role, active=action == "user")
        messages.success(request, f"Saved {name}.")
        return ""
    token = get_object_or_404(Token, pk=whole_number(field("token", "")))
    if action == "rotate":
        return access.rotate(caller, token)[1]
    access.revoke(caller, token)
    messages.success(request, f"Revoked a token of {token.name}.")
    return ""
