"""Lists that read only their newest rows give the same pages as a sort of all would."""

import random

import pytest

from fleet import clock
from handoffs.models import Entry, Task, Transcript
from handoffs.snapshots import search
from handoffs.transcripts import log
from tests.support import rows

pytestmark = pytest.mark.both_stacks


def paged_through(caller, path):
    found, page = [], 1
    while page:
        answer = caller.read(path, page=page, limit=3)
        found += [each["id"] for each in answer["items"]]
        page = answer["next_page"]
    return found


@pytest.fixture
def entries(db):
    """Of three agents, which arrived in no order and share some moments."""
    chance, made = random.Random(1), []
    moments = [clock.ago(60 * minutes) for minutes in range(15)]
    for count in (20, 8, 1):
        agent = rows.agent()
        place = {"agent": agent, "session": agent.session, "kind": "answer", "text": "cart"}
        place["transcript"] = Transcript.objects.create(agent=agent, path=agent.name)
        made += [Entry(key=key, at=chance.choice(moments), **place) for key in range(count)]
    chance.shuffle(made)
    Entry.objects.bulk_create(made)
    search.add_entries({entry.pk: search.index_words(entry.text) for entry in made})
    return made


def test_the_entries_of_all_agents_come_newest_first(operator, entries):
    entries.sort(key=lambda entry: (entry.at, entry.pk), reverse=True)

    assert paged_through(operator, "/transcripts") == [entry.pk for entry in entries]


def test_only_too_many_matches_are_cut_to_the_last_that_arrived(entries, monkeypatch):
    assert len(log.matching(Entry.objects.all(), "cart", among=4)) == len(entries)

    monkeypatch.setattr(log, "MOST_SORTED", 10)

    assert list(log.matching(Entry.objects.all(), "cart", among=4)) == entries[::-1][:4]


def test_queued_tasks_come_in_their_order_and_then_the_others_newest_first(operator):
    def add(state, position):
        return Task.objects.create(state=state, position=position, is_current=False).pk

    second, first = add("queued", 2), add("queued", 1)
    dropped = [add("dropped", position) for position in range(8)]

    assert paged_through(operator, "/tasks") == [first, second, *dropped[::-1]]
