"""The timeline draws each agent's work, waits, stops and handoffs, in the viewer's own time."""

import html
import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from fleet.models import Turn
from handoffs.board import marks
from handoffs.board.timeline_chart import Span, ticks_for
from handoffs.models import Transfer
from tests.support import rows
from tests.support.nights import episode, hours_ago, turn
from tests.support.transcripts import ClaudeFile, agent_here, follow

pytestmark = pytest.mark.both_stacks
MARK = re.compile(r'class="mark-(\w+)" href="([^"]+)"\s+aria-label="([^"]+)"')
NIGHT = {"since": "2026-03-01 22:00", "until": "2026-03-02 08:00", "tz": "Asia/Tokyo"}


def at(hour, minute=0):
    """In the night that `NIGHT` shows."""
    return datetime(2026, 3, 1 if hour > 12 else 2, hour, minute, tzinfo=ZoneInfo("Asia/Tokyo"))


def marks_in(page):
    return [(shape, path, html.unescape(label)) for shape, path, label in MARK.findall(page)]


@pytest.fixture
def ada(db):
    return agent_here("ada")


def test_each_mark_says_what_and_when_and_leads_to_its_record(coordinator, ada):
    ada.turns.create(started_at=at(23), ended_at=at(1))
    episode(ada, "limit", 1, 0).change(since=at(1), resolved_at=at(4))
    episode(ada, "question", 1).change(since=at(0))
    episode(ada, "crashed", 1, 0).change(since=at(5), resolved_at=at(5, 2))
    ada.handoffs.create(action="compact", state="done", created_at=at(6), deadline=at(7))
    ada.sessions.create(cause="unplanned", created_at=at(7))

    page = coordinator.page("/timeline/", **NIGHT)
    assert [(shape, label) for shape, _, label in marks_in(page)] == [
        ("work", "turn: Sun 1 Mar 23:00 to 01:00 (2 h)"),
        ("question", "question: since 00:00"),
        ("wait", "limit: 01:00 to 04:00 (3 h)"),
        ("stop", "crashed: 05:00 to 05:02 (2 min)"),
        ("handoff", "compact handoff, done: 06:00"),
        ("unplanned", "compacted by itself: 07:00"),
    ]
    assert '<rect x="10.0%" y="15" width="20.0%"' in page
    for _, path, _ in marks_in(page):
        assert coordinator.get(path, follow=True).status_code == 200


def test_a_transfer_is_on_the_rows_of_both_agents(coordinator, ada):
    Transfer.objects.create(
        giver=ada, taker=agent_here("bo"), state="done", handed_at=at(2), deadline=at(3)
    )
    gave, took = marks_in(coordinator.page("/timeline/", **NIGHT))
    assert gave[2] == "gave its work to bo: 02:00"
    assert took[2] == "took work from ada: 02:00"
    assert coordinator.get(gave[1]).status_code == 200


def test_what_reaches_beyond_the_span_is_cut_at_its_edges(coordinator, ada):
    ada.turns.create(started_at=at(13), ended_at=at(14))
    ada.turns.create(started_at=at(20))
    page = coordinator.page("/timeline/", **NIGHT)
    assert [label for _, _, label in marks_in(page)] == ["turn: since Sun 1 Mar 20:00"]
    assert re.search(r'<rect x="0(\.0)?%" y="15" width="100(\.0)?%"', page)
    assert "worked 10 h" in page


@pytest.mark.parametrize(
    ("turns", "dialogs", "drawn", "total"),
    [
        ([(1, 7)], [(2, 3), (4, 6)], [(1, 2), (3, 4), (6, 7)], "worked 3 h"),
        ([(1, None)], [(2, None)], [(1, 2)], "worked 1 h"),
        ([(1, None)], [(2, 6)], [(1, 2), (6, 8)], "worked 3 h"),
        ([(1, 3), (4, 7)], [(2, 5)], [(1, 2), (5, 7)], "worked 3 h"),
        ([(1, 7)], [(2, 5), (3, 4)], [(1, 2), (5, 7)], "worked 3 h"),
        ([(3, 5)], [(1, 2), (6, 7)], [(3, 5)], "worked 2 h"),
        ([(20, 10)], [(21, 1), (2, 9)], [(1, 2)], "worked 1 h"),
        ([(20, None)], [(21, None)], [], "no work"),
    ],
)
def test_time_at_a_dialog_is_neither_counted_nor_drawn_as_work(
    coordinator, ada, turns, dialogs, drawn, total
):
    for began, ended in turns:
        ada.turns.create(started_at=at(began), ended_at=ended and at(ended))
    for began, ended in dialogs:
        episode(ada, "dialog", 1, 0).change(since=at(began), resolved_at=ended and at(ended))

    page = coordinator.page("/timeline/", **NIGHT)
    assert f"<small>{total}</small>" in page
    bars = re.findall(r'<rect x="([\d.]+)%" y="15" width="([\d.]+)%"', page)
    hours = [(float(x) / 10 - 2, (float(x) + float(width)) / 10 - 2) for x, width in bars]
    assert hours == drawn
    assert len(set(re.findall(r'id="(work-[^"]+)"', page))) == len(drawn)


def test_a_short_dialog_leaves_one_turn_and_takes_no_other_agents_time(coordinator, ada):
    for agent in (ada, agent_here("bo")):
        agent.turns.create(started_at=at(1), ended_at=at(3))
    episode(ada, "dialog", 1, 0).change(since=at(2), resolved_at=at(2, 2))
    page = coordinator.page("/timeline/", **NIGHT)
    assert re.findall(r"<small>worked ([^<]+)", page) == ["1 h 58 min", "2 h"]
    assert marks_in(page)[0][2].startswith("turn: 01:00 to 03:00")


def test_a_turn_leads_to_its_prompt(coordinator, ada, tmp_path):
    file = ClaudeFile(tmp_path / ".claude/projects/shop/one.jsonl")
    file.prompt("Fix the cart")
    [prompt] = follow(ada, file.path)
    begun = ada.turns.create(started_at=prompt.at)
    assert f"entry={prompt.pk}" in coordinator.get(f"/turns/{begun.pk}/").url


def test_with_no_span_given_it_begins_just_before_the_first_mark(coordinator, ada):
    turn(ada, 30, 29)
    turn(ada, 2, 1)
    [x] = re.findall(r'<rect x="([\d.]+)%" y="15"', coordinator.page("/timeline/"))
    assert 2 < float(x) < 4


def many_turns(agent, count):
    starts = (hours_ago(20) + timedelta(seconds=30 * number) for number in range(count))
    Turn.objects.bulk_create(
        Turn(agent=agent, started_at=start, ended_at=start + timedelta(seconds=6))
        for start in starts
    )


def test_marks_too_close_to_tell_apart_are_one_that_counts_them(coordinator, ada):
    many_turns(ada, 2000)
    page = coordinator.page("/timeline/", since="24h")
    [(_, _, label)] = marks_in(page)
    assert label.startswith("turn × 2000")
    assert "worked 3 h 20 min" in page


def test_a_span_with_too_much_in_it_begins_later_and_says_so(coordinator, ada, monkeypatch):
    monkeypatch.setattr(marks, "MOST_OF_A_KIND", 100)
    many_turns(ada, 200)
    page = coordinator.page("/timeline/", since="24h")
    assert "so this begins later" in page
    assert marks_in(page)[0][2].startswith("turn × 100")


def test_a_large_fleet_is_paged(coordinator):
    for _ in range(51):
        rows.agent()
    assert coordinator.page("/timeline/").count('aria-label="What ') == 50
    assert coordinator.page("/timeline/", page=2).count('aria-label="What ') == 1


@pytest.mark.parametrize(
    ("query", "refusal"),
    [
        ({"since": "40d"}, "31 days at most"),
        ({"since": "1h", "until": "2h"}, "before it ends"),
        ({"since": "soon"}, "is not a time"),
        ({"until": "0001-01-01"}, "too long ago"),
        ({"tz": "Mars/Base"}, "no known time zone"),
    ],
)
def test_a_span_that_cannot_be_drawn_is_refused_by_name(coordinator, ada, query, refusal):
    page = coordinator.page("/timeline/", **query)
    assert refusal in page
    assert 'class="lanes"' not in page


def test_the_hours_follow_the_viewers_clock_through_the_start_of_summer_time():
    since = datetime(2026, 3, 28, 22, 30, tzinfo=UTC)
    span = Span(since, since + timedelta(hours=5), ZoneInfo("Europe/Berlin"))
    ticks = [(tick.x, tick.label) for tick in ticks_for(span)]
    assert ticks == [(10, "Sun 29"), (30, "01:00"), (50, "03:00"), (70, "04:00"), (90, "05:00")]
