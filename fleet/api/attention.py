from datetime import datetime
from typing import Any

from ninja import Field, Router, Schema

from fleet import agents, attention
from fleet.api.base import PEOPLE, Capture, Page, Paged, Request, page_of
from fleet.models import Episode

router = Router()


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


@router.get("/attention", auth=PEOPLE, response=Page[EpisodeOut])
def list_episodes(
    request: Request, paging: Paged, agent: str = "", all: bool = False
) -> dict[str, Any]:
    """Open episodes, the most pressing first. With `all`, every episode, the newest first."""
    everything = Episode.objects.select_related("agent").order_by("-pk")
    episodes = everything if all else attention.open_episodes()
    if agent:
        episodes = episodes.filter(agent=agents.find(agent))
    return page_of(episodes, paging)


@router.post("/attention/{int:id}/dismiss", response=EpisodeOut)
def dismiss_episode(request: Request, id: int) -> Episode:
    episode = attention.find(id)
    attention.dismiss(request.caller, episode)
    return episode
