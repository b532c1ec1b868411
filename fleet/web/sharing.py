"""Rendering a live region once for all who have it open."""

import hashlib
import threading
import time
from functools import lru_cache, wraps
from typing import NamedTuple

from django.contrib.auth import HASH_SESSION_KEY, SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session as BrowserSession
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse

from fleet import changes, clock
from fleet.models import User
from fleet.web.api import Request
from fleet.web.pages import View, whole_number
from fleet.web.submitting import is_htmx

Viewers = dict[str, str]  # the role of each browser that is signed in, by its session's key

HANDOVER = "fleet.rendering"  # where in a request's ASGI scope `repeating` looks for one
FRESH_SECONDS = 1
KEPT_SECONDS = 10
SHARE_OF_THE_TIME = 0.1  # that one view may take while changes never stop
BURST_SECONDS = 1  # that it may take beyond its share


class Rendering(NamedTuple):
    cursor: int  # it shows every change up to this one
    content: bytes
    made_at: float
    role: str
    viewers: Viewers  # looked up afterwards, so it shows nothing from after anyone's access ended

    def will_do_for(self, heard_of: int) -> bool:
        return self.cursor >= heard_of and time.monotonic() - self.made_at < FRESH_SECONDS


class Budget:
    """Keeps pages from crowding out sends and hooks."""

    def __init__(self) -> None:
        self.paid_off_at = 0.0

    def spend(self, seconds: float) -> None:
        self.paid_off_at = max(self.paid_off_at, time.monotonic()) + seconds / SHARE_OF_THE_TIME

    @property
    def is_used_up(self) -> bool:
        return self.paid_off_at - time.monotonic() > BURST_SECONDS / SHARE_OF_THE_TIME


def shared_by_viewers(view: View) -> View:
    """One change makes every open page ask at once. The first renders, and the others wait."""
    rendering = threading.Lock()
    budget = Budget()

    def render(request: Request, key: str) -> Rendering:
        began = time.thread_time()
        cursor, content = changes.latest(), view(request).content
        is_personal = drew_a_form(request)  # its CSRF token and its key are one person's
        viewers = {} if is_personal else signed_in()
        made = Rendering(cursor, content, time.monotonic(), request.caller.role, viewers)
        budget.spend(time.thread_time() - began)
        if not is_personal:
            cache.set(key, made, KEPT_SECONDS)
        return made

    @wraps(view)
    def sharing(request: Request) -> HttpResponse:
        if not is_htmx(request):
            return view(request)
        path = hashlib.sha256(request.get_full_path().encode()).hexdigest()
        key = f"fragment:{request.caller.role}:{path}"
        heard_of = whole_number(request.headers.get("Fleet-Cursor", ""))
        shared = cache.get(key)
        if shared and budget.is_used_up and not shared.will_do_for(heard_of):
            return HttpResponse(shared.content, headers={"Fleet-Behind": "ask again"})
        with rendering:
            shared = cache.get(key)
            if not shared or not shared.will_do_for(heard_of):
                shared = render(request, key)
        if shared.viewers and "asgi.scope" in request.META:
            request.META["asgi.scope"][HANDOVER] = shared
        return HttpResponse(shared.content)

    sharing.is_shared = True  # type: ignore[attr-defined]
    return sharing


def signed_in() -> Viewers:
    """Django's own check of a session, for all of them in two queries."""
    users = User.objects.filter(is_active=True)
    roles = {(str(user.pk), user.get_session_auth_hash()): user.role for user in users}
    sessions = BrowserSession.objects.filter(expire_date__gt=clock.now())
    held = {key: holder_of(data) for key, data in sessions.values_list("pk", "session_data")}
    return {key: roles[holder] for key, holder in held.items() if holder in roles}


@lru_cache(maxsize=5000)
def holder_of(session_data: str) -> tuple[str, str]:
    session = SessionStore().decode(session_data)
    return session.get(SESSION_KEY, ""), session.get(HASH_SESSION_KEY, "")


def drew_a_form(request: HttpRequest) -> bool:
    """Django sets this whenever a template asks for the CSRF token."""
    return bool(request.META.get("CSRF_COOKIE_NEEDS_UPDATE"))
