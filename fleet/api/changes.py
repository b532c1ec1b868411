from datetime import datetime
from typing import Annotated, Any

from django.http import HttpResponse
from ninja import Field, Query, Router, Schema

from fleet import changes
from fleet.api.base import ANYONE, Name, Request
from fleet.changes import following
from fleet.changes.following import EVENT_STREAM

router = Router()
STREAM = {
    "description": "Server-sent events",
    "content": {EVENT_STREAM: {"schema": {"type": "string"}}},
}


class Wanted(Schema):
    after: int | None = Field(None, ge=0, lt=10**18, description="A cursor. With none, from now.")
    agent: list[Name] = Field([], max_length=200)
    kind: list[Name] = Field([], max_length=50)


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


@router.get("/changes", auth=ANYONE, response=ChangesOut)
def list_changes(
    request: Request,
    wanted: Annotated[Wanted, Query()],
    last: Annotated[int, Query(ge=0, le=changes.BATCH)] = 0,
) -> dict[str, Any]:
    """What changed after a cursor, and `last` changes before it. An agent sees only its team's."""
    follower = following.follower_for(request.caller, wanted.after, wanted.agent, wanted.kind)
    earlier = follower.look_back(last)
    lines = changes.after(follower.cursor)
    return {
        "items": [line._asdict() for line in earlier + follower.take(lines)],
        "cursor": follower.cursor,
        "has_more": len(lines) == changes.BATCH,
        "missed": follower.has_missed,
    }


@router.get("/changes/stream", auth=ANYONE, openapi_extra={"responses": {200: STREAM}})
def stream_changes(request: Request, wanted: Annotated[Wanted, Query()]) -> HttpResponse:
    """The same changes as server-sent events. `Last-Event-ID` takes the place of `after`."""
    after = following.resumed_from(request, wanted.after)
    follower = following.follower_for(request.caller, after, wanted.agent, wanted.kind)
    return following.stream_to(request, follower)
