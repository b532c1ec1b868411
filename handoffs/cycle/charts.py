"""The coordinates for the chart of an agent's context use."""

from datetime import datetime
from typing import TypedDict

from fleet.models import Agent, Session
from handoffs.models import Autopilot

CHART_WIDTH = 600
CHART_HEIGHT = 100
MARGIN = 4
MOST_READINGS = 300
MOST_MARKS = 100


class Chart(TypedDict, total=False):
    points: str
    marks: list[tuple[float, Session]]
    start: datetime


def height_of(percent: float) -> float:
    return CHART_HEIGHT - min(percent, 100)


def threshold_height(agent: Agent, setting: Autopilot) -> float | None:
    """One in tokens has a place only if a reading has shown how large the window is."""
    tokens = setting.threshold_tokens or setting.sooner_at_tokens
    by_share = None if setting.threshold_tokens else height_of(setting.threshold)
    if not tokens:
        return by_share
    measured = agent.sessions.filter(context_percent__gt=0, context_tokens__gt=0).order_by("pk")
    latest = measured.last()
    if not latest or not latest.context_percent or not latest.context_tokens:
        return by_share
    percent = latest.context_percent * tokens / latest.context_tokens
    return max(round(height_of(percent), 1), by_share or 0)


def chart(agent: Agent) -> Chart:
    """The latest readings, with a mark where each session began. Empty if there are none."""
    newest_first = agent.readings.exclude(percent=None).order_by("-pk")[:MOST_READINGS]
    readings = list(reversed(newest_first))
    if not readings:
        return {}
    start = readings[0].created_at
    sessions = list(agent.sessions.filter(created_at__gt=start).order_by("pk")[:MOST_MARKS])
    end = max(each.created_at for each in (readings[-1], *sessions))
    seconds = max((end - start).total_seconds(), 1)

    def across(moment: datetime) -> float:
        share = (moment - start).total_seconds() / seconds
        return round(MARGIN + share * (CHART_WIDTH - 2 * MARGIN), 1)

    points = [f"{across(each.created_at)},{height_of(each.percent or 0):.1f}" for each in readings]
    return {
        "points": " ".join([points[0], *points]),  # so that a lone reading is drawn as a dot
        "marks": [(across(session.created_at), session) for session in sessions],
        "start": start,
    }
