from collections.abc import Iterable
from datetime import datetime
from typing import Annotated

from django.db.models import QuerySet
from ninja import Field, Schema

from fleet import agents, attention
from fleet.access import Caller
from fleet.attention import doctor as health
from fleet.diagnosis import Topic, Verdict
from fleet.models import Episode
from fleet.web.api import OPERATORS, PEOPLE, Capture, Listing, Page
from fleet.web.declaring import OnlyOf, command, operation


class AttentionOut(Schema):
    kind: str
    since: datetime
    detail: str


class EpisodeOut(AttentionOut):
    id: int
    agent: str = Field(alias="agent.name")
    path: str
    resets_at: datetime | None
    tries: int
    next_try_at: datetime | None
    outlook: str = Field(description="What recovery does next, or why it does nothing.")
    capture: Capture = Field(description="The last screen of a process that has ended.")
    resolved_at: datetime | None
    resolution: str


class AgentFindingOut(Schema):
    topic: Topic
    verdict: Verdict
    problem: str
    evidence: str
    mend: str


class CheckOut(Schema):
    subject: str
    ok: bool = Field(description="True only on evidence. `verdict` tells unproven from failed.")
    problem: str
    mend: str
    verdict: Verdict
    findings: list[AgentFindingOut]


@command("attention")
@operation("GET /attention", PEOPLE, Page[EpisodeOut])
def list_episodes(
    agent: OnlyOf = "", all: Annotated[bool, "Those that are over too, the newest first"] = False
) -> QuerySet[Episode]:
    """List the episodes in which an agent needs someone, the most pressing first."""
    everything = Episode.objects.select_related("agent").order_by("-pk")
    episodes = everything if all else attention.open_episodes()
    return episodes.filter(agent=agents.find(agent)) if agent else episodes


@command("attention dismiss ID", says="Dismissed: {agent}, {kind}, from {since}.")
@operation("POST /attention/{id}/dismiss", OPERATORS, EpisodeOut)
def dismiss_episode(caller: Caller, id: Annotated[int, "As `fleet attention` lists it"]) -> Episode:
    """Take an episode off the board, and leave the agent as it is. Recovery stands down."""
    episode = attention.find(id)
    attention.dismiss(caller, episode)
    return episode


@operation("GET /doctor", PEOPLE, Listing[CheckOut])
def doctor() -> Iterable[object]:
    """The server's part of `fleet doctor`."""
    return health.examine()
