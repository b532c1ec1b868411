"""Waiting for agents, for the command and for MCP. Each looks again when a change is pushed."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial

from fleet.client.following import Bell, Stream
from fleet.client.http import Api, Json
from fleet.client.retrying import TRY_LATER
from fleet.errors import Problem

LEAST_GAP = 0.15  # seconds between two looks, which keeps an agent within its rate limit
POLL_SECONDS = 1.0  # while nothing can be pushed
SLOW_POLL_SECONDS = 10.0  # for what only time changes
KINDS = ["agent", "ask", "attention", "handoff", "pane", "send", "transfer", "turn"]
TIMEOUT = "timeout"
AT_REST = ("done", "held", "failed", "cancelled")  # for a handoff or a transfer


@dataclass
class Wait:
    api: Api
    seconds: float
    sleep: Callable[[float], None] = time.sleep  # it may raise, to call the wait off
    began: float = field(default_factory=time.monotonic)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.began

    def for_answer(self, ask: Json) -> Json:
        """The ask, once it has ended or is held up. It stays open if the time runs out."""
        ask = self.until(has_outcome, ask, partial(self.api.get, f"/asks/{ask['id']}"))
        if has_outcome(ask):
            return ask
        return ask | {"reason": TIMEOUT, "detail": f"{ask['agent']} has not answered yet."}

    def give_receipt(self, ask: Json) -> None:
        """Call it only once the outcome is passed on. If it fails, the lead hears twice at worst."""
        if ask["wants_receipt"]:
            with suppress(Problem):
                self.api.post(f"/asks/{ask['id']}/receipt", {"waited": self.elapsed})

    def for_agents(self, names: list[str]) -> Json:
        look = partial(self.api.get_for_each, "/progress", "agent", names)
        return self.until(have_all_stopped, look(), look)

    def for_handoff(self, handoff: Json) -> Json:
        look = partial(self.api.get, f"/handoffs/{handoff['id']}")
        return self.until(is_at_rest, handoff, look)

    def for_transfer(self, transfer: Json) -> Json:
        look = partial(self.api.get, f"/transfers/{transfer['id']}")
        return self.until(is_at_rest, transfer, look)

    def until(self, is_over: Callable[[Json], bool], found: Json, look: Callable[[], Json]) -> Json:
        """The last that was found. What is awaited outlives a restart of the server."""
        if is_over(found) or self.elapsed >= self.seconds:
            return found
        with closing(Bell(Stream(self.api, kind=KINDS))) as bell:
            while not is_over(found) and self.elapsed < self.seconds:
                self.await_news(bell)
                try:
                    found = look()
                except Problem as problem:
                    if problem.status not in TRY_LATER:
                        raise
        return found

    def await_news(self, bell: Bell) -> None:
        longest = min(self.elapsed + SLOW_POLL_SECONDS, self.seconds)
        self.sleep(LEAST_GAP)
        while self.elapsed < longest and not bell.wait(min(POLL_SECONDS, longest - self.elapsed)):
            self.sleep(0)


def has_outcome(ask: Json) -> bool:
    return bool(ask["state"] != "open" or ask["reason"])


def have_all_stopped(progress: Json) -> bool:
    return all(agent["standing"] != "working" for agent in progress["items"])


def is_at_rest(record: Json) -> bool:
    return record["state"] in AT_REST
