"""The stops that are over. Those that shared an alert and ended alike count as one."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from django.urls import reverse
from pydantic import BaseModel

from fleet.models import Agent, Episode

LISTED = 5
MOST_EPISODES = 1000


class SettledStop(BaseModel):
    kind: str
    agents: list[str]
    since: datetime
    resolved_at: datetime
    resolution: str
    path: str


class Settled(NamedTuple):
    latest: list[SettledStop]
    earlier: int  # the episodes that those leave out


class Ended(NamedTuple):
    pk: int
    alert: int | None
    kind: str
    agent: str
    since: datetime
    resolved_at: datetime
    resolution: str


def settled_since(since: datetime, agent: Agent | None = None) -> Settled:
    stops = Episode.objects.filter(kind__in=Episode.RECOVERABLE, resolved_at__gte=since)
    if agent:
        stops = stops.filter(agent=agent)
    columns = stops.order_by("-resolved_at").values_list(
        "pk", "alert", "kind", "agent__name", "since", "resolved_at", "resolution"
    )
    groups = defaultdict(list)
    for ended in map(Ended._make, columns[:MOST_EPISODES]):
        alike = (ended.alert, ended.resolution) if ended.alert else ended.pk
        groups[alike].append(ended)

    listed = list(groups.values())[:LISTED]
    earlier = stops.count() - sum(map(len, listed))
    return Settled([as_one(group) for group in listed], earlier)


def as_one(latest_first: list[Ended]) -> SettledStop:
    last = latest_first[0]
    return SettledStop(
        kind=last.kind,
        agents=sorted({ended.agent for ended in latest_first}),
        since=min(ended.since for ended in latest_first),
        resolved_at=last.resolved_at,
        resolution=last.resolution,
        path=reverse("episode", args=[last.pk]),
    )
