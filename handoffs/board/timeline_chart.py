"""Laying out the timeline. Places and widths are percentages of a row."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from typing import NamedTuple

from django.urls import reverse

from fleet.models import Agent
from fleet.text import moments
from handoffs import status
from handoffs.board.marks import Mark, Shape
from handoffs.status import Status

# Marks of one shape are drawn as one if they lie closer than this, which bounds a row's size.
CLOSEST = 0.8
LEAST_WIDTH = 0.4
MOST_TICKS = 8
SECONDS_BETWEEN_TICKS = (15, 30)
MINUTES_BETWEEN_TICKS = (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 10080)
EDGE = 4  # where a tick's label would be cut off


class Span(NamedTuple):
    since: datetime
    until: datetime
    zone: tzinfo

    @property
    def beginning(self) -> str:
        return self.day_and_time_of(self.since)

    @property
    def end(self) -> str:
        return self.day_and_time_of(self.until)

    def place_of(self, moment: datetime) -> float:
        share = (moment - self.since) / (self.until - self.since)
        return round(100 * min(max(share, 0), 1), 2)

    def time_of(self, moment: datetime) -> str:
        local = moment.astimezone(self.zone)
        is_last_day = local.date() == self.until.astimezone(self.zone).date()
        return f"{local:%H:%M}" if is_last_day else self.day_and_time_of(moment)

    def day_and_time_of(self, moment: datetime) -> str:
        local = moment.astimezone(self.zone)
        return f"{local:%a} {local.day} {local:%b %H:%M}"


@dataclass
class Drawn:
    """One mark, or several of a shape that lie too close together to tell apart."""

    span: Span
    ended_at: datetime
    first: Mark
    marks: list[Mark] = field(default_factory=list)

    @property
    def id(self) -> str:
        """It stays the same as the page is refreshed, and so the focus stays."""
        return f"{self.first.shape}-{self.first.pk}-{self.first.began_at:%d%H%M%S%f}"

    @property
    def path(self) -> str:
        return reverse(self.first.route, args=[self.first.pk])

    @cached_property
    def x(self) -> float:
        return min(self.span.place_of(self.first.began_at), 100 - LEAST_WIDTH)

    @property
    def width(self) -> float:
        return round(max(self.span.place_of(self.ended_at) - self.x, LEAST_WIDTH), 2)

    @cached_property
    def label(self) -> str:
        records = dict.fromkeys((mark.name, mark.pk) for mark in self.marks)  # a turn has pieces
        counts = Counter(name for name, _ in records)
        names = [name if count == 1 else f"{name} × {count}" for name, count in counts.items()]
        when = self.span.time_of(self.first.began_at)
        if any(mark.ended_at is None for mark in self.marks):
            when = f"since {when}"
        elif length := self.ended_at - self.first.began_at:
            when = f"{when} to {self.span.time_of(self.ended_at)} ({length_of(length)})"
        return f"{'; '.join(names)}: {when}"


class Lane(NamedTuple):
    agent: Agent
    drawn: list[Drawn]  # in the order of time, which is also that of the keyboard
    worked: str
    status: Status  # now, whatever the span


class Tick(NamedTuple):
    x: float
    label: str


def lanes_for(shown: list[Agent], oldest_first: list[Mark], span: Span) -> list[Lane]:
    drawn = defaultdict(list)
    worked: dict[int, timedelta] = defaultdict(timedelta)
    last_of: dict[tuple[int, Shape], Drawn] = {}
    for mark in oldest_first:
        last = last_of.get((mark.agent, mark.shape))
        if not last or span.place_of(mark.began_at) - span.place_of(last.ended_at) >= CLOSEST:
            last = last_of[mark.agent, mark.shape] = Drawn(span, mark.began_at, first=mark)
            drawn[mark.agent].append(last)
        ended_at = mark.ended_at or span.until
        last.marks.append(mark)
        last.ended_at = max(last.ended_at, ended_at)
        if mark.shape == Shape.WORK:
            worked[mark.agent] += min(ended_at, span.until) - max(mark.began_at, span.since)
    totals = {pk: length_of(time) for pk, time in worked.items()}
    now = status.of_each(shown)
    return [Lane(each, drawn[each.pk], totals.get(each.pk, ""), now[each.pk]) for each in shown]


def length_of(time: timedelta) -> str:
    """Whole hours would hide up to half of it."""
    hours, seconds = divmod(time.total_seconds(), 3600)
    if not hours:
        return moments.span(seconds)
    minutes = f" {moments.span(seconds)}" if seconds >= 60 else ""
    return f"{hours:.0f} h{minutes}"


def ticks_for(span: Span) -> list[Tick]:
    """At round times of the viewer's own clock. A midnight is named by its day."""
    steps = [timedelta(seconds=seconds) for seconds in SECONDS_BETWEEN_TICKS]
    steps += [timedelta(minutes=minutes) for minutes in MINUTES_BETWEEN_TICKS]
    length = span.until - span.since
    step = next((step for step in steps if length / step <= MOST_TICKS), steps[-1])
    local = span.since.astimezone(span.zone).replace(hour=0, minute=0, second=0, microsecond=0)
    labels = {}  # by place, since two times of the clock fall together as summer time begins
    while local < span.until:
        x = span.place_of(local.astimezone(UTC))
        if EDGE < x < 100 - EDGE:
            if local.second:
                labels[x] = f"{local:%H:%M:%S}"
            elif local.hour or local.minute:
                labels[x] = f"{local:%H:%M}"
            else:
                labels[x] = f"{local:%a} {local.day}"
        local += step
    return [Tick(x, label) for x, label in labels.items()]
