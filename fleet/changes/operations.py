from datetime import datetime
from typing import Annotated, Any

from django.http import HttpResponse
from ninja import Field, Schema

from fleet import changes
from fleet.access import Caller
from fleet.changes import following
from fleet.changes.following import EVENT_STREAM
from fleet.web.api import ANYONE, Name, Request
from fleet.web.declaring import OnlyOf, command, operation

Cursor = Annotated[int | None, Field(ge=0, lt=10**18), "A cursor to go on from"]
Agents = Annotated[list[OnlyOf], Field(max_length=200)]
Kinds = Annotated[list[Name], Field(max_length=50), "Only these, such as send or handoff"]

STREAM = {
    "description": "Server-sent events",
    "content": {EVENT_STREAM: {"schema": {"type": "string"}}},
}


class ChangeOut(Schema):
    cursor: int
    at: datetime
    kind: str
    agent: str | None
    record: int = Field(description="The id of the send, handoff or other record that changed")
    state: str


class ChangesOut(Schema):
    items: list[ChangeOut]
    cursor: int = Field(description="Give this as `after` to go on")
    has_more: bool
    missed: bool = Field(description="The log does not reach `after`. It goes on from now.")


@command("events", without="last")
@operation("GET /changes", ANYONE, ChangesOut)
def list_changes(
    caller: Caller,
    after: Cursor = None,
    agent: Agents = [],
    kind: Kinds = [],
    last: Annotated[int, Field(ge=0, le=changes.BATCH)] = 0,
) -> dict[str, Any]:
    """What changed after a cursor, and `last` changes before it. An agent sees only its team's."""
    follower = following.follower_for(caller, after, agent, kind)
    earlier = follower.look_back(last)
    lines = changes.after(follower.cursor)
    return {
        "items": [line._asdict() for line in earlier + follower.take(lines)],
        "cursor": follower.cursor,
        "has_more": len(lines) == changes.BATCH,
        "missed": follower.has_missed,
    }


@operation("GET /changes/stream", ANYONE, None, openapi={"responses": {200: STREAM}})
def stream_changes(
    request: Request, after: Cursor = None, agent: Agents = [], kind: Kinds = []
) -> HttpResponse:
    """The same changes as server-sent events. `Last-Event-ID` takes the place of `after`."""
    after = following.resumed_from(request, after)
    return following.stream_to(request, following.follower_for(request.caller, after, agent, kind))
