"""One reader's place in the log, what it may see there, and how that is written as events."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from django.core.serializers.json import DjangoJSONEncoder
from django.http import HttpRequest, HttpResponse

from fleet import agents, changes
from fleet.access import Caller, teams
from fleet.changes import LoggedChange, sources
from fleet.errors import Problem
from fleet.models import Change

EVENT_STREAM = "text/event-stream"
HANDOVER = "fleet.follower"  # where in a request's ASGI scope `streaming` looks for a follower
POLL_MILLISECONDS = 2000
CATCH_UP_MILLISECONDS = 50


@dataclass(eq=False)
class Follower:
    cursor: int
    agents: Collection[str] | None  # None for every agent, and for what is nobody's
    kinds: Collection[str]
    has_missed: bool = False  # the log no longer reaches back to where it asked to go on

    def take(self, lines: list[LoggedChange]) -> list[LoggedChange]:
        """Move past these, and return the ones that are new and meant for this reader."""
        new = [line for line in lines if line.cursor > self.cursor]
        if new:
            self.cursor = new[-1].cursor
        return [line for line in new if self.wants(line)]

    def wants(self, line: LoggedChange) -> bool:
        return line.kind in self.kinds and (self.agents is None or line.agent in self.agents)

    def look_back(self, count: int) -> list[LoggedChange]:
        """The last that it would have been told of, oldest first."""
        rows = Change.objects.filter(position__lte=self.cursor, kind__in=self.kinds)
        if self.agents is not None:
            rows = rows.filter(agent__name__in=self.agents)
        return changes.lines_of(rows.order_by("-position"), count)[::-1]

    def events_for(self, lines: list[LoggedChange]) -> str:
        return "".join(map(as_event, self.take(lines)))

    def mark(self, event: str) -> str:
        return f"event: {event}\nid: {self.cursor}\ndata: {{}}\n\n"


def follower_for(
    caller: Caller, after: int | None, names: Collection[str] = (), kinds: Collection[str] = ()
) -> Follower:
    """From now on, unless `after` is a cursor."""
    unknown = sorted(set(kinds) - set(sources.kinds()))
    if unknown:
        known = ", ".join(sources.kinds())
        raise Problem("unknown-kind", f"No change is of the kind {unknown[0]!r}. Use {known}.")
    # A person sees every agent. An agent sees itself, and its team if it leads one.
    for name in names:
        caller.may_oversee(agents.find(name))
    if caller.agent and not names:
        names = [agent.name for agent in teams.with_team(caller.agent)]
    follower = Follower(after or 0, set(names) or None, kinds or sources.kinds())
    changes.number_new()
    follower.has_missed = after is not None and not changes.reaches(after)
    if after is None or follower.has_missed:
        follower.cursor = changes.latest()
    return follower


@lru_cache(maxsize=changes.BATCH)  # every follower is sent the same line
def as_event(line: LoggedChange) -> str:
    return f"id: {line.cursor}\ndata: {json.dumps(line._asdict(), cls=DjangoJSONEncoder)}\n\n"


def resumed_from(request: HttpRequest, after: int | None) -> int | None:
    """A browser that reconnects asks for the same address, and says how far it got."""
    last_seen = request.headers.get("Last-Event-ID", "")
    return int(last_seen) if last_seen.isdecimal() and len(last_seen) < 19 else after


def stream_to(request: HttpRequest, follower: Follower) -> HttpResponse:
    """What has changed so far. Our ASGI application keeps the response open after that.

    Under any other server it ends here, and a reader that reconnects is polling.
    """
    opening = follower.mark("missed" if follower.has_missed else "start")
    lines = changes.after(follower.cursor)
    has_more = len(lines) == changes.BATCH
    retry = CATCH_UP_MILLISECONDS if has_more else POLL_MILLISECONDS
    text = f"retry: {retry}\n{opening}{follower.events_for(lines)}{follower.mark('start')}"
    response = HttpResponse(text, content_type=EVENT_STREAM)
    response["Cache-Control"] = "no-store"
    response["X-Accel-Buffering"] = "no"
    if "asgi.scope" in request.META and request.method == "GET" and not has_more:
        request.META["asgi.scope"][HANDOVER] = follower
    return response
