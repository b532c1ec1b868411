"""What has held agents up: the stops that are over, and the questions that are still open."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple, cast

from django.urls import reverse
from django.utils.text import Truncator
from pydantic import BaseModel, Field

from fleet.attention.needs import Need
from fleet.models import Agent, Episode
from fleet.text import tree
from handoffs.models import Question, Task

LISTED = 5
MOST_EPISODES = 1000
QUESTIONS_LISTED = 4
LONGEST = 200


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


def settled_since(since: datetime, agent: Agent | None = None) -> Settled:
    """Those that shared an alert and ended alike count as one."""
    stops = Episode.objects.filter(kind__in=Episode.RECOVERABLE, resolved_at__gte=since)
    stops = stops.exclude(pk__in=Episode.left_standing())
    if agent:
        stops = stops.filter(agent=agent)
    rows = stops.order_by("-resolved_at").values_list(
        "pk", "alert", "kind", "agent__name", "since", "resolved_at", "resolution", named=True
    )
    groups = defaultdict(list)
    for row in rows[:MOST_EPISODES]:
        alike = (row.alert, row.resolution) if row.alert else row.pk
        groups[alike].append(row)

    listed = list(groups.values())[:LISTED]
    latest = [
        SettledStop(
            kind=group[0].kind,
            agents=sorted({row.agent__name for row in group}),
            since=min(row.since for row in group),
            resolved_at=cast(datetime, group[0].resolved_at),
            resolution=group[0].resolution,
            path=reverse("episode", args=[group[0].pk]),
        )
        for group in listed
    ]
    return Settled(latest, earlier=stops.count() - sum(map(len, listed)))


class Asked(BaseModel):
    agent: str
    text: str = Field(description=f"Without Markdown, and cut after {LONGEST} characters")


class OpenQuestions(BaseModel):
    oldest: list[Asked] = []
    more: int = 0


def questions_of(need: Need) -> OpenQuestions:
    """An episode quotes none, since its words leave in alerts."""
    if need.kind != Episode.Kind.QUESTION:
        return OpenQuestions()
    if need.episodes[0].subject:
        asked = [(task.holder.name, plain(task.question)) for task in waiting_tasks(need)]
        return OpenQuestions(oldest=[Asked(agent=name, text=text) for name, text in asked])
    questions = Question.objects.filter(agent__in=need.agents, is_open=True).order_by("pk")
    oldest = [
        Asked(agent=agent, text=plain(text))
        for agent, text in questions.values_list("agent__name", "text")[:QUESTIONS_LISTED]
    ]
    return OpenQuestions(oldest=oldest, more=max(questions.count() - QUESTIONS_LISTED, 0))


def waiting_tasks(need: Need) -> list[Task]:
    if need.kind != Episode.Kind.QUESTION or not need.episodes[0].subject:
        return []
    waiting = Task.objects.filter(agent__in=need.agents, is_current=True, state=Task.State.WAITING)
    return list(waiting.select_related("agent"))


def plain(question: str) -> str:
    return Truncator(tree.plain(question[: 3 * LONGEST])).chars(LONGEST)
