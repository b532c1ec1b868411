"""Keeping followers' responses open, on the event loop. One thread reads the log for them all.

A view lets a follower in and answers it, as it does any request. It also leaves the follower in
the request's scope, and then `Streams` holds back the end of that answer.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from django.db import Error as DatabaseError
from django.db import close_old_connections

from fleet import changes
from fleet.changes import LoggedChange
from fleet.changes.following import CATCH_UP_MILLISECONDS, HANDOVER, Follower
from fleet.changes.sources import ACCESS
from fleet.errors import first_line_of

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Any, Any, Any], Awaitable[None]]
Outbox = asyncio.Queue[str | None]  # None ends the stream

logger = logging.getLogger(__name__)
ROUND_SECONDS = 0.04
BEAT_SECONDS = 5
MOST_WAITING = 200  # rounds of events that a slow reader may fall behind


class Streams:
    def __init__(self, application: Application) -> None:
        self.application = application
        self.outboxes: dict[Follower, Outbox] = {}
        self.reader = ThreadPoolExecutor(1, thread_name_prefix="changes")
        self.rounds: asyncio.Task[None] | None = None

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        async def send_unless_held(message: Message) -> None:
            if HANDOVER in scope and message["type"] == "http.response.body":
                message = message | {"more_body": True}
            elif HANDOVER in scope:
                headers = [pair for pair in message["headers"] if pair[0] != b"content-length"]
                message = message | {"headers": headers}
            await send(message)

        await self.application(scope, receive, send_unless_held)
        if HANDOVER in scope:
            await self.follow(scope[HANDOVER], receive, send)

    async def follow(self, follower: Follower, receive: Receive, send: Send) -> None:
        outbox = self.outboxes[follower] = Outbox()
        outbox.put_nowait(follower.mark("beat"))
        if not self.rounds or self.rounds.done():
            self.rounds = asyncio.create_task(self.take_rounds())
        leaving = asyncio.create_task(self.end_on_disconnect(follower, receive))
        try:
            while text := await outbox.get():
                await send(body(text, more=True))
            if not leaving.done():
                await send(body(f"retry: {CATCH_UP_MILLISECONDS}\n\n", more=False))
        finally:
            leaving.cancel()
            self.end(follower)

    async def end_on_disconnect(self, follower: Follower, receive: Receive) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        self.end(follower)

    def end(self, follower: Follower) -> None:
        """It loses nothing by this: it comes back with its cursor."""
        with suppress(KeyError):
            self.outboxes.pop(follower).put_nowait(None)

    async def take_rounds(self) -> None:
        """A beat says that the log is being read, so a fault ends every stream."""
        loop = asyncio.get_running_loop()
        next_beat = loop.time() + BEAT_SECONDS
        try:
            while self.outboxes:
                followers = list(self.outboxes)
                cursor = min(follower.cursor for follower in followers)
                lines = await loop.run_in_executor(self.reader, read_after, cursor)
                is_beat = loop.time() > next_beat
                if is_beat:
                    next_beat = loop.time() + BEAT_SECONDS
                if lines or is_beat:
                    self.tell(followers, lines, is_beat)
                await asyncio.sleep(ROUND_SECONDS)
        except DatabaseError as error:
            logger.warning("The log of changes cannot be read: %s", first_line_of(error))
        finally:
            for follower in list(self.outboxes):
                self.end(follower)

    def tell(self, followers: list[Follower], lines: list[LoggedChange], is_beat: bool) -> None:
        access_changed = max((line.cursor for line in lines if line.kind == ACCESS), default=0)
        for follower in followers:
            outbox = self.outboxes.get(follower)
            if not outbox or outbox.qsize() > MOST_WAITING or access_changed > follower.cursor:
                self.end(follower)
                continue
            text = follower.events_for(lines)
            if is_beat:
                text += follower.mark("beat")
            if text:
                outbox.put_nowait(text)


def read_after(cursor: int) -> list[LoggedChange]:
    close_old_connections()
    return changes.after(cursor)


def body(text: str, more: bool) -> Message:
    return {"type": "http.response.body", "body": text.encode(), "more_body": more}
