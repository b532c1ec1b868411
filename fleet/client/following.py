"""Following the server's log of changes, through lost connections and restarts."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import NamedTuple

from fleet.client.http import Api, Json
from fleet.client.retrying import TRY_LATER
from fleet.errors import Problem

SILENCE_SECONDS = 15  # three beats
RETRY_SECONDS = 1.0
CHANGE = "message"
BEAT = "beat"
MISSED = "missed"
LOST = "lost"


class Event(NamedTuple):
    name: str
    data: Json


class Stream:
    def __init__(self, api: Api, after: int | None = None, **wanted: list[str]) -> None:
        self.api = Api(api.url, api.token, SILENCE_SECONDS)
        self.cursor = after
        self.wanted = wanted
        self.pause = RETRY_SECONDS

    def __iter__(self) -> Iterator[Event]:
        """It ends only with a refusal. Each change comes once."""
        while True:
            try:
                yield from self.read_response()
            except Problem as problem:
                if problem.status not in TRY_LATER:
                    raise
                self.pause = RETRY_SECONDS
                yield Event(LOST, {"detail": problem.detail})
            time.sleep(self.pause)

    def read_response(self) -> Iterator[Event]:
        fields: dict[str, str] = {}
        with closing(self.api.lines("/changes/stream", after=self.cursor, **self.wanted)) as lines:
            for line in lines:
                name, _, value = line.rstrip("\n").partition(": ")
                if name:
                    fields[name] = value
                else:
                    yield from self.take(fields)
                    fields = {}

    def take(self, fields: dict[str, str]) -> Iterator[Event]:
        if "retry" in fields:
            self.pause = int(fields["retry"]) / 1000
        if "id" in fields:
            self.cursor = int(fields["id"])
            yield Event(fields.get("event", CHANGE), json.loads(fields["data"]))


class Bell:
    """Says when something is worth another look. While the stream is down, it always is."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.rung = threading.Event()
        self.is_live = False
        self.is_closed = False
        threading.Thread(target=self.listen, daemon=True).start()

    def listen(self) -> None:
        with suppress(Problem):  # whoever waits will meet the same refusal
            for event in self.stream:
                if self.is_closed:
                    return
                if event.name != BEAT:
                    self.rung.set()
                self.is_live = event.name in (BEAT, CHANGE)
        self.is_live = False

    def wait(self, seconds: float) -> bool:
        has_rung = self.rung.wait(seconds)
        if has_rung:
            self.rung.clear()
        return has_rung or not self.is_live

    def close(self) -> None:
        self.is_closed = True
