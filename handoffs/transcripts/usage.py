"""Tokens and their estimated cost: by agent, day, model, repository or session."""

from collections import defaultdict
from datetime import UTC, datetime, tzinfo
from enum import StrEnum
from typing import NamedTuple

from django.db.models import QuerySet
from pydantic import BaseModel, Field

from fleet.access import Caller
from fleet.models import Agent, Session
from fleet.terminal.transcripts.entries import Tokens
from handoffs.models import ModelReply, Transcript
from handoffs.transcripts.usage_sums import Subtotal, subtotals


class By(StrEnum):
    AGENT = "agent"
    DAY = "day"
    MODEL = "model"
    REPOSITORY = "repository"
    SESSION = "session"


COLUMNS = {
    By.AGENT: "agent_id",
    By.DAY: "model",
    By.MODEL: "model",
    By.REPOSITORY: "transcript_id",
    By.SESSION: "session_id",
}


class Usage(BaseModel):
    replies: int = Field(description="Calls of a model, those of subagents included")
    tokens: Tokens = Field(description="`input` leaves out cached tokens")
    total_tokens: int
    cost: float | None = Field(description="US dollars at list prices; null if none is known")
    unpriced_tokens: int = Field(description="Those that `cost` leaves out")
    unpriced_models: list[str]


class UsageRow(Usage):
    key: str = Field(description="The agent, day, model, repository or session's id")
    agent: str = Field(description="Whose session it is, in a report by session")


class UsageReport(BaseModel):
    by: By
    since: datetime | None
    time_zone: str
    items: list[UsageRow] = Field(description="Days oldest first, and all else costliest first")
    total: Usage


class Heading(NamedTuple):
    key: str
    agent: str = ""


def visible_to(caller: Caller, agent: Agent | None = None) -> QuerySet[ModelReply]:
    """The named agent's, or else all that the caller may see: an agent's own, and its team's."""
    if not agent:
        return caller.overseen(ModelReply.objects.all())
    caller.may_oversee(agent)
    return agent.replies.all()


def total_of(replies: QuerySet[ModelReply]) -> Usage:
    return sum_of(subtotals(replies, "model"))


def report(
    replies: QuerySet[ModelReply], by: By, since: datetime | None = None, zone: tzinfo = UTC
) -> UsageReport:
    parts = subtotals(replies, COLUMNS[by], since, days_in=zone if by == By.DAY else None)
    groups = defaultdict(list)
    for heading, part in zip(headings_of(parts, by, zone), parts, strict=True):
        groups[heading].append(part)
    rows = [
        UsageRow(key=heading.key, agent=heading.agent, **dict(sum_of(group)))
        for heading, group in groups.items()
    ]
    if by != By.DAY:
        rows.sort(key=lambda row: (-(row.cost or 0), -row.total_tokens, row.key))
    return UsageReport(by=by, since=since, time_zone=str(zone), items=rows, total=sum_of(parts))


def headings_of(parts: list[Subtotal], by: By, zone: tzinfo) -> list[Heading]:
    if by == By.DAY:
        return [Heading(part.began_at.astimezone(zone).date().isoformat()) for part in parts]
    if by == By.MODEL:
        return [Heading(part.model) for part in parts]
    ids = {part.value for part in parts}
    if by == By.AGENT:
        agents = Agent.objects.only("name").in_bulk(ids)
        known = {pk: Heading(agent.name) for pk, agent in agents.items()}
    elif by == By.SESSION:
        sessions = Session.objects.select_related("agent").only("agent__name").in_bulk(ids)
        known = {pk: Heading(str(pk), session.agent.name) for pk, session in sessions.items()}
    else:  # an imported conversation may have no more than its folder to say where the work was
        places = Transcript.objects.select_related("agent").only("agent__repository", "folder")
        files = places.in_bulk(ids)
        known = {pk: Heading(file.agent.repository or file.folder) for pk, file in files.items()}
    return [known.get(part.value, Heading("")) for part in parts]


def sum_of(parts: list[Subtotal]) -> Usage:
    costs = [part.cost for part in parts if part.cost is not None]
    unpriced = [part for part in parts if part.cost is None]
    tokens = sum((part.tokens for part in parts), Tokens())
    return Usage(
        replies=sum(part.replies for part in parts),
        tokens=tokens,
        total_tokens=count_of(tokens),
        cost=None if unpriced and not costs else round(sum(costs), 6),
        unpriced_tokens=sum(count_of(part.tokens) for part in unpriced),
        unpriced_models=sorted({part.model for part in unpriced}),
    )


def count_of(tokens: Tokens) -> int:
    return tokens.input + tokens.output + tokens.cache_read + tokens.cache_write
