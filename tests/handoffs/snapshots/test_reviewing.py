"""Questions, comparisons and the log's filters."""

import re

import pytest

from fleet.models import AuditEntry
from tests.support import rows
from tests.support.documents import snapshot
from tests.support.forms import form_in

pytestmark = pytest.mark.both_stacks


def asked(person):
    return [each["text"] for each in person.read("/questions")["items"]]


def leads(html):
    return re.findall(r'class="lead" href="[^"]*">\s*(.*?)\s*</a>', html)


def test_a_dismissed_question_stays_closed_until_it_is_reopened(agent, coordinator):
    agent.call("/snapshots", snapshot(s5="- Ship it?"))
    [question] = coordinator.read("/questions")["items"]
    agent.call(f"/questions/{question['id']}/dismiss", status=403)
    coordinator.call(f"/questions/{question['id']}/dismiss")
    coordinator.call(f"/questions/{question['id']}/dismiss", status=409)
    agent.call("/snapshots", snapshot(s5="- Ship it?\n- When?"))
    assert asked(coordinator) == ["When?"]
    assert AuditEntry.objects.get(what="dismiss question").who == "coordinator"

    form = form_in(coordinator.page("/questions/"), "ReopenQuestion")
    coordinator.post(form.url, form.filled("Reopen", {}))
    assert asked(coordinator) == ["Ship it?", "When?"]


@pytest.mark.parametrize(
    "later",
    [
        "None new; the earlier questions are still open",
        "The earlier questions are still open.",
        "No open questions.",
        "- Question {id} is still open.",
        "- **Question {id}:** ship it?",
    ],
)
def test_a_question_stays_open_once_until_someone_closes_it(agent, coordinator, later):
    agent.call("/snapshots", snapshot(s5="- Ship it?"))
    [question] = coordinator.read("/questions")["items"]
    agent.call("/snapshots", snapshot(s5=later.format(**question)))
    assert asked(coordinator) == ["Ship it?"]


def test_an_agent_settles_its_own_questions_by_their_ids(agent, coordinator):
    agent.call("/snapshots", snapshot(s5="- Ship it?\n- When?"))
    rows.Caller(rows.agent("bob")).call("/snapshots", snapshot(s5="- Why?"))
    ship, _, why = (each["id"] for each in coordinator.read("/questions")["items"])

    agent.call("/snapshots", snapshot(s5=f"- Settled: questions {ship} and {why}. It has shipped."))

    assert asked(coordinator) == ["When?", "Why?"]
    assert "settled by the agent" in coordinator.page("/questions/")
    agent.call("/snapshots", snapshot(s5="- Ship it?"))
    assert asked(coordinator) == ["When?", "Ship it?", "Why?"]


def test_an_imported_history_leaves_only_its_last_questions_open(operator):
    for day, questions in enumerate(["- Ship it?\n- When?", "- When?\n- Why?"], 1):
        text = f"---\nsaved_at: 2020-01-0{day}\n---\n{snapshot(s5=questions)}"
        operator.call("/imports?agent=ada", text)
    assert asked(operator) == ["When?", "Why?"]


def test_a_comparison_keeps_facts_and_the_text_above_the_first_section(agent, coordinator):
    ids = []
    for size, warning in (("2**10", "All is well."), ("2**12", "Do not deploy.")):
        text = snapshot(big_picture=f"The limit in __init__.py is {size} rows.")
        ids.append(agent.call("/snapshots", text.replace("\n\n", f"\n\n{warning}\n\n", 1))["id"])
    html = coordinator.page("/compare/", id=ids[::-1])
    assert "<ins>The limit in __init__.py is 2**<mark>12 </mark>rows.</ins>" in html
    assert "<ins>Do not deploy.</ins>" in html
    assert "2 of 12 parts changed" in html


def test_one_ticked_snapshot_is_kept_while_the_second_is_looked_for(agent, coordinator):
    first = agent.call("/snapshots", snapshot(big_picture="About quokkas."))["id"]
    assert coordinator.get("/compare/", {"id": first}).url == f"/log/?against={first}"
    agent.call("/snapshots", snapshot(big_picture="About wombats."))
    html = coordinator.page("/log/", q="wombats", against=first)
    assert f'<button name="id" value="{first}">' in html


def test_a_purged_snapshot_is_not_compared(agent, operator):
    ids = [agent.call("/snapshots", snapshot())["id"] for _ in range(2)]
    operator.call(f"/snapshots/{ids[0]}/purge", {"reason": "A secret."})
    assert operator.get("/compare/", {"id": ids}).status_code == 410


@pytest.fixture
def two_repositories(agent):
    handoff = agent.call("/handoffs", {"action": "compact"})
    text = snapshot(handoff["nonce"], big_picture="Cart.", s4="At 12345678abcd.")
    agent.call(f"/handoffs/{handoff['id']}/snapshot", text)
    other = rows.Caller(rows.agent("Ledger-2", repository="git.example/books"))
    other.call("/snapshots", snapshot(form="extended", big_picture="Books.", s7="At 9f8e7d6c5b4a."))


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ({"agent": "AGENT-1"}, "Cart."),
        ({"agent": " ledger "}, "Books."),
        ({"repository": "Shop"}, "Cart."),
        ({"repository": "git@git.example:books.git"}, "Books."),
        ({"action": "Compact"}, "Cart."),
        ({"format": "EXTENDED"}, "Books."),
        ({"q": "12345678"}, "Cart."),
        ({"q": "9F8E7D6C"}, "Books."),
    ],
    ids=str,
)
def test_a_filter_takes_what_a_person_would_type(two_repositories, coordinator, typed, found):
    html = coordinator.page("/log/", **typed)
    assert leads(html) == [found]
    assert "1 snapshot." in html


def test_the_filters_offer_names_and_say_when_one_fits_none_or_several(
    two_repositories, coordinator
):
    html = coordinator.page("/log/")
    assert '<option value="Ledger-2">' in html
    assert '<option value="git.example/books">' in html
    assert "2 snapshots." in html
    assert "No agent has “zed”" in coordinator.page("/log/", agent="zed")
    assert "Pick one." in coordinator.page("/log/", repository="example")
    assert len(coordinator.read("/snapshots", agent="ledger-2")["items"]) == 1
