"""What the log finds in transcripts, for `fleet search` and `fleet sessions list`."""

from datetime import datetime
from typing import Any

from django.urls import reverse
from ninja import Field, Router, Schema

from fleet.api.base import ANYONE, Page, Paged, Request, page_of
from fleet.terminal.transcripts.entries import Kind
from handoffs.models import Entry
from handoffs.reading import listing

router = Router(auth=ANYONE)


class SessionOut(Schema):
    id: int
    agent: str = Field(alias="agent.name")
    cause: str
    runtime: str
    created_at: datetime
    ended_at: datetime | None
    opening: str = Field(description="The first words of a person or of the agent")


class HitOut(Schema):
    id: int
    agent: str = Field(alias="agent.name")
    session: int = Field(alias="session_id")
    kind: Kind
    at: datetime
    snippet: str
    path: str = Field(description="Of the page that shows it")

    @staticmethod
    def resolve_path(entry: Entry) -> str:
        return reverse("entry", args=[entry.pk])


@router.get("/transcripts/sessions", response=Page[SessionOut])
def list_sessions(request: Request, paging: Paged, agent: str = "") -> dict[str, Any]:
    """Those with only a transcript, and those that ended in a rescue. Newest first."""
    page = page_of(listing.sessions_without_snapshot(request.caller, listing.Scope(agent)), paging)
    listing.add_openings(page["items"])
    return page


@router.get("/transcripts/hits", response=Page[HitOut])
def list_hits(request: Request, paging: Paged, q: str = "", agent: str = "") -> dict[str, Any]:
    """Newest first. Each has the words around its match, in place of its whole text."""
    page = page_of(listing.entries_matching(request.caller, q, listing.Scope(agent)), paging)
    for entry in page["items"]:
        entry.snippet = "**".join(listing.snippet_parts(entry, q))
    return page
