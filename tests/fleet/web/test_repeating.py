"""A shared rendering goes to its other viewers without Django, and to nobody else."""

import asyncio
import time
from urllib.request import Request

import pytest
from django.conf import settings

from fleet.web import sharing
from fleet.web.repeating import Repeats
from tests.released.browsing import Browser
from tests.support.crawling import fetch, signed_in
from tests.support.forms import HTMX

VIEWERS = {"ana": "operator", "bo": "operator", "cy": "coordinator"}


def test_one_request_of_each_role_reaches_django():
    reached = []

    async def django(scope, receive, send):
        reached.append(scope["who"])
        await asyncio.sleep(0)
        role = VIEWERS.get(scope["who"], "nobody")
        if scope["who"] in VIEWERS:
            made = sharing.Rendering(
                scope["cursor"], role.encode(), time.monotonic(), role, VIEWERS
            )
            scope[sharing.HANDOVER] = made
        headers = [(b"set-cookie", scope["who"].encode())]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": role.encode()})

    async def ask(who, cursor):
        sent = asyncio.Queue()
        given = {"hx-request": "true", "fleet-cursor": str(cursor)}
        given["cookie"] = f"{settings.SESSION_COOKIE_NAME}={who}"
        scope = {"method": "GET", "path": "/", "query_string": b"", "who": who, "cursor": cursor}
        scope["headers"] = [(name.encode(), value.encode()) for name, value in given.items()]
        await repeats(scope, None, sent.put)
        assert sent.get_nowait()["headers"] in ([], [(b"set-cookie", who.encode())])
        return sent.get_nowait()["body"].decode()

    async def after_a_change():
        await ask("ana", 1)
        return await asyncio.gather(
            *(ask(who, 2) for who in ("ana", "bo", "cy", "stranger", "ana"))
        )

    repeats = Repeats(django)
    answers = asyncio.run(after_a_change())

    assert answers == ["operator", "operator", "coordinator", "nobody", "operator"]
    assert reached == ["ana", "ana", "cy", "stranger"]


@pytest.mark.parametrize("ending", ["disabled", "signed-out"])
def test_whoever_has_lost_access_is_shown_no_later_change(service, ending):
    def board(opener):
        cursor = service.api.get("/changes")["cursor"]
        headers = HTMX | {"Fleet-Cursor": str(cursor)}
        return fetch(Request(f"{service.url}/", headers=headers), opener)

    service.api.post("/users", {"name": ending, "role": "operator"})
    staying, leaving = Browser(service), Browser(service)
    leaving.opener = signed_in(service.api.post("/sign-in-links", {"user": ending})["link"])
    assert [board(each.opener).status for each in (staying, leaving, leaving)] == [200] * 3

    if ending == "disabled":
        service.api.post(f"/users/{ending}", {"active": False})
    else:
        cookies = next(
            each.cookiejar for each in leaving.opener.handlers if hasattr(each, "cookiejar")
        )
        kept = list(cookies)
        leaving.press("/account/", "Sign out")
        for cookie in kept:  # as a copy of the browser's would be
            cookies.set_cookie(cookie)
    service.api.post("/agents", {"name": f"after-{ending}", "runtime": "manual"})

    assert f"after-{ending}" in board(staying.opener).html
    assert board(leaving.opener).status == 401
