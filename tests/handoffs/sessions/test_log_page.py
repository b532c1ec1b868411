"""Finding sessions and entries, in the log and through the API."""

import re

import pytest

from tests.support import rows
from tests.support.conversations import Conversation
from tests.support.documents import snapshot

pytestmark = [pytest.mark.django_db, pytest.mark.both_stacks]


@pytest.fixture
def talk(agent):
    """Its first session has a snapshot, and its second has none."""
    Conversation(agent.holder).add("prompt", "Start on the cart.")
    agent.call("/snapshots", snapshot(big_picture="The quokka module is done."))
    agent.holder.open_session("cleared")
    talk = Conversation(agent.holder)
    talk.add("notice", "A hook's words.")
    talk.add("prompt", "Now rename the quokka module.")
    return talk


@pytest.mark.parametrize("path", ["/log/", "/agents/agent-1/log/"])
def test_a_session_with_no_snapshot_is_listed_by_its_first_words(coordinator, talk, path):
    rows.agent("silent")
    leads = re.findall(r'class="lead" href="([^"]*)">\s*(.*?)\s*</a>', coordinator.page(path))
    assert leads[0] == (talk.url, "Now rename the quokka module.")
    assert [words for _, words in leads[1:]] == ["The quokka module is done."]


def test_a_rescue_stands_for_its_session_and_is_marked_as_derived(coordinator, talk):
    successor = talk.agent.open_session("unplanned")
    rescue = talk.agent.rescues.create(
        session=talk.session, successor=successor, headline="Rename it.", text="What was asked."
    )
    html = coordinator.page("/log/")
    assert re.search(rf'derived<.*"{rescue.get_absolute_url()}">Rename it.*is done', html, re.S)
    assert "Now rename" not in html
    assert "What was asked." in coordinator.page(talk.url)

    assert "· reviewed" not in html
    coordinator.call(f"/sessions/{talk.session.pk}/review", {})
    assert "· reviewed" in coordinator.page("/log/")


def test_a_search_folds_our_own_echoes_below_the_original(coordinator, talk):
    talk.add("notice", "A hook repeats the quokka.")
    talk.add("compaction", "A summary repeats the quokka.")
    talk.add("prompt", "[fleet] Our prompt repeats the quokka.", by_person=False)
    talk.add("result", "# Briefing for agent-1\nIts file repeats the quokka.")

    above, fold, below = coordinator.page("/log/", q="quokka").partition("4 in briefings")
    assert fold and "Now rename the <mark>" in above
    assert (above.count("repeats"), below.count("repeats")) == (0, 4)


def test_one_search_finds_both_and_a_hit_leads_to_its_entry(coordinator, talk):
    html = coordinator.page("/log/", q="quokka")
    assert "The quokka module is done." in html
    address = re.search(r'href="([^"]*)">Now rename the <mark>quokka</mark>', html)[1]
    assert coordinator.get(address).url.startswith(f"{talk.url}?entry=")


@pytest.mark.parametrize("query", ["", "quokka"])
@pytest.mark.parametrize(
    ("filters", "has_snapshot", "has_transcript"),
    [
        ({"agent": "agent-1", "repository": "git.example/shop", "since": "2020-01-01"}, True, True),
        ({"kind": "snapshots"}, True, False),
        ({"kind": "transcripts"}, False, True),
        ({"format": "standard"}, True, False),
        ({"kind": "transcripts", "format": "standard"}, False, False),
        ({"agent": "other"}, False, False),
        ({"repository": "other"}, False, False),
        ({"until": "2020-01-01"}, False, False),
        ({"since": "0001-01-01", "tz": "Asia/Tokyo"}, True, True),
        ({"until": "9999-12-31", "tz": "America/Chicago"}, True, True),
    ],
)
def test_filters_narrow_both(coordinator, talk, query, filters, has_snapshot, has_transcript):
    html = coordinator.page("/log/", q=query, **filters)
    assert ("module is done" in html) == has_snapshot
    assert ("Now rename" in html) == has_transcript


def test_hits_go_on_to_a_second_page_when_snapshots_do_not(coordinator, talk):
    talk.turns(60)
    assert "page=2" in coordinator.page("/log/", q="fine")
    assert coordinator.page("/log/", q="fine", page=2).count("<mark>") == 10


def test_a_search_of_too_many_words_is_refused_at_its_field(coordinator, talk):
    assert "at most 32 words" in coordinator.page("/log/", q="word " * 40)


def test_an_agent_finds_only_its_own_transcripts(agent, talk):
    neighbour = rows.Caller(rows.agent("agent-2", repository="git.example/shop"))
    assert neighbour.read("/transcripts/hits", q="quokka", agent="agent-1")["items"] == []
    assert neighbour.read("/transcripts/sessions")["items"] == []

    (hit,) = agent.read("/transcripts/hits", q="quokka")["items"]
    assert hit["snippet"] == "Now rename the **quokka** module."
    (session,) = agent.read("/transcripts/sessions")["items"]
    assert session["id"] == hit["session"] == talk.session.pk
