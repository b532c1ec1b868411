"""Giving a shared rendering to its other viewers from the event loop, with no thread and no query.

One change makes every open page ask at once. The first request goes to Django, and the rest wait
for its answer. Only a browser that was still signed in after that was rendered gets it in this way.
"""

import asyncio
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from django.conf import settings
from django.http import parse_cookie
from django.urls import Resolver404, resolve

from fleet.changes.streaming import Application, Message, Receive, Send
from fleet.web.pages import whole_number
from fleet.web.sharing import HANDOVER, Rendering, Viewers

MOST_WAITS = 2  # since an answer may turn out to be one person's


class Region(NamedTuple):
    role: str
    host: bytes
    path: str
    query: bytes


class Repeats:
    def __init__(self, application: Application) -> None:
        self.application = application
        self.viewers: Viewers = {}  # of the latest rendering. They only say which to look for.
        self.answers: dict[Region, tuple[Rendering, Message]] = {}  # each with its headers
        self.under_way: dict[Region, asyncio.Event] = {}

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"]) if scope.get("method") == "GET" else {}
        if headers.get(b"hx-request") != b"true" or not is_shared(scope["path"]):
            await self.application(scope, receive, send)
            return
        cookies = parse_cookie(headers.get(b"cookie", b"").decode("latin-1"))
        session = cookies.get(settings.SESSION_COOKIE_NAME, "")
        heard_of = whole_number(headers.get(b"fleet-cursor", b"").decode("latin-1"))
        role = self.viewers.get(session, "")
        region = Region(role, headers.get(b"host", b""), scope["path"], scope["query_string"])

        for waits in range(MOST_WAITS + 1):
            if region in self.answers:
                rendering, start = self.answers[region]
                if rendering.will_do_for(heard_of) and rendering.viewers.get(session) == role:
                    await send(start)
                    await send({"type": "http.response.body", "body": rendering.content})
                    return
            if not role or region not in self.under_way or waits == MOST_WAITS:
                break
            await self.under_way[region].wait()
        await self.ask_django(region, scope, receive, send)

    async def ask_django(
        self, region: Region, scope: Message, receive: Receive, send: Send
    ) -> None:
        """The others go on once the headers are known, so that a slow reader holds up nobody."""
        answered = self.under_way.setdefault(region, asyncio.Event())

        def let_others_go_on() -> None:
            answered.set()
            if self.under_way.get(region) is answered:
                del self.under_way[region]

        async def note_and_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                if HANDOVER in scope and message["status"] == 200:
                    self.keep(region, scope[HANDOVER], message)
                let_others_go_on()
            await send(message)

        try:
            await self.application(scope, receive, note_and_send)
        finally:
            let_others_go_on()

    def keep(self, region: Region, rendering: Rendering, start: Message) -> None:
        headers = [pair for pair in start["headers"] if pair[0].lower() != b"set-cookie"]
        self.viewers = rendering.viewers
        self.answers = {key: each for key, each in self.answers.items() if each[0].will_do_for(0)}
        self.answers[region._replace(role=rendering.role)] = rendering, start | {"headers": headers}


@lru_cache(maxsize=1000)
def is_shared(path: str) -> bool:
    with suppress(Resolver404):
        return hasattr(resolve(path).func, "is_shared")
    return False
