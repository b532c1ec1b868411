"""The one way to wait, for commands and tools: look again when the server pushes a change."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from copy import copy
from functools import partial
from typing import NamedTuple

from fleet.client import progress
from fleet.client.http import TRY_LATER, Api, Json, pauses
from fleet.errors import Problem

SILENCE_SECONDS = 15  # three beats
POLL_SECONDS = 1.0  # while nothing can be pushed, and at most between two looks at a busy fleet
SLOW_POLL_SECONDS = 10.0  # for what only time changes
CHANGE, BEAT, MISSED, LOST = "message", "beat", "missed", "lost"
WORK = ["agent", "ask", "attention", "handoff", "pane", "send", "transfer", "turn"]
TIMEOUT = "timeout"


class Event(NamedTuple):
    name: str
    data: Json


def follow(api: Api, after: int | None = None, **wanted: list[str]) -> Iterator[Event]:
    """The log of changes, each once, through lost connections and restarts. A refusal ends it."""
    api = copy(api)
    api.timeout = SILENCE_SECONDS
    while True:
        pause = POLL_SECONDS
        fields: dict[str, str] = {}
        try:
            with closing(api.lines("/changes/stream", after=after, **wanted)) as lines:
                for line in lines:
                    name, _, value = line.rstrip("\n").partition(": ")
                    if name == "retry":
                        pause = int(value) / 1000
                    elif name:
                        fields[name] = value
                    elif "id" in fields:
                        after = int(fields["id"])
                        yield Event(fields.get("event", CHANGE), json.loads(fields["data"]))
                        fields = {}
        except Problem as problem:
            if problem.status not in TRY_LATER:
                raise
            pause = POLL_SECONDS
            yield Event(LOST, {"detail": problem.detail})
        time.sleep(pause)


class Bell:
    """Says when something is worth another look. While the stream is down, it always is."""

    def __init__(self, events: Iterator[Event]) -> None:
        self.rung = threading.Event()
        self.is_live = False
        self.is_closed = False
        threading.Thread(target=self.listen, args=[events], daemon=True).start()

    def listen(self, events: Iterator[Event]) -> None:
        with suppress(Problem):  # whoever waits will meet the same refusal
            for event in events:
                if self.is_closed:
                    return
                if event.name != BEAT:
                    self.rung.set()
                self.is_live = event.name in (BEAT, CHANGE)
        self.is_live = False

    def wait(self, seconds: float) -> bool:
        return self.rung.wait(seconds) or not self.is_live

    def close(self) -> None:
        self.is_closed = True


class Wait:
    def __init__(self, api: Api, seconds: float, check: Callable[[], None] = lambda: None) -> None:
        self.api = api
        self.check = check  # it may raise, to call the wait off
        self.began = time.monotonic()
        self.deadline = self.began + seconds

    def for_send(self, send: Json) -> Json:
        def is_settled(found: Json) -> bool:
            return found["state"] not in ("queued", "sending")

        look = partial(self.api.get, f"/sends/{send['id']}")
        return self.until(is_settled, send, look, kind=["send"], agent=[send["agent"]])

    def for_workflow(self, kind: str, record: Json) -> Json:
        """A `handoff` or a `transfer`, once it has ended or is held."""

        def is_at_rest(found: Json) -> bool:
            return found["state"] in ("done", "held", "failed", "cancelled")

        look = partial(self.api.get, f"/{kind}s/{record['id']}")
        return self.until(is_at_rest, record, look, kind=[kind])

    def for_answer(self, ask: Json) -> Json:
        """The ask, once it has ended or is held up. It stays open if the time runs out."""

        def has_outcome(found: Json) -> bool:
            return bool(found["state"] != "open" or found["reason"])

        look = partial(self.api.get, f"/asks/{ask['id']}")
        ask = self.until(has_outcome, ask, look, kind=WORK, agent=[ask["agent"]])
        if has_outcome(ask):
            return ask
        return ask | {"reason": TIMEOUT, "detail": f"{ask['agent']} has not answered yet."}

    def give_receipt(self, ask: Json) -> None:
        """Call it only once the outcome is passed on. If it fails, the lead hears twice at worst."""
        if ask["wants_receipt"]:
            with suppress(Problem):
                waited = time.monotonic() - self.began
                self.api.post(f"/asks/{ask['id']}/receipt", {"waited": waited})

    def for_agents(self, names: list[str]) -> Json:
        def have_all_stopped(found: Json) -> bool:
            return all(agent["standing"] != "working" for agent in found["items"])

        look = partial(self.api.get_for_each, "/progress", "agent", names)
        return self.until(have_all_stopped, look(), look, kind=WORK)

    def until(
        self,
        is_over: Callable[[Json], bool],
        found: Json,
        look: Callable[[], Json],
        **wanted: list[str],
    ) -> Json:
        """The last that was found. What is awaited outlives a restart of the server.

        However often it changes, looks grow to a second apart, which spares an agent's rate limit.
        """
        if is_over(found) or time.monotonic() >= self.deadline:
            return found
        with progress.working("Waiting"), closing(Bell(follow(self.api, None, **wanted))) as bell:
            for gap in pauses(0.03, POLL_SECONDS):
                latest = min(time.monotonic() + SLOW_POLL_SECONDS, self.deadline)
                time.sleep(max(min(gap, latest - time.monotonic()), 0))
                self.check()
                while (left := latest - time.monotonic()) > 0:
                    if bell.wait(min(POLL_SECONDS, left)):
                        break
                    self.check()
                bell.rung.clear()
                try:
                    found = look()
                except Problem as problem:
                    if problem.status not in TRY_LATER:
                        raise
                if is_over(found) or time.monotonic() >= self.deadline:
                    break
        return found
