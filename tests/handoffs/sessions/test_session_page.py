"""A session's page, read as its HTML."""

import re
from datetime import timedelta
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from fleet import clock
from fleet.models import AuditEntry
from handoffs.models import Entry, ImportedSession
from handoffs.sessions import story, stretches
from tests.support import rows, transcripts
from tests.support.conversations import Conversation
from tests.support.documents import snapshot
from tests.support.forms import HTMX, form_in

pytestmark = [pytest.mark.django_db, pytest.mark.both_stacks(nightly=True)]


@pytest.fixture
def talk():
    return Conversation(transcripts.agent_here("builder"))


def shown(html):
    return [int(pk) for pk in re.findall(r'id="entry-(\d+)"', html)]


def link(html, label):
    found = re.search(rf'href="([^"]*)">{label}</a>', html)
    return unescape(found[1]).partition("#")[0] if found else None


def outline(items):
    """Texts, with a list for each subagent."""
    return [outline(item.items) if item.kind == "subagent" else item.entry.text for item in items]


def delivered(agent, text, **fields):
    fields = {"state": "delivered", "entered_at": clock.now(), **fields}
    return agent.sends.create(
        binding=agent.binding, text=text, author="lee", expires_at=clock.now(), **fields
    )


@pytest.mark.parametrize("runtime", ["claude", "codex", "gemini"])
def test_every_entry_of_a_real_transcript_is_shown_once(coordinator, tmp_path, runtime):
    agent = transcripts.agent_here(runtime=runtime)
    entries = transcripts.follow(agent, transcripts.lay_out(runtime, tmp_path))
    html = coordinator.page(agent.session.get_absolute_url())
    assert sorted(shown(html)) == sorted(entry.pk for entry in entries)
    assert "The context was compacted" in html
    assert "<h2>Usage</h2>" in html

    items = story.story_of(stretches.first_of(agent.session)).items
    position = [item.kind for item in items].index("subagent")
    assert items[position - 1].result.entry.started == items[position].name


def test_answers_are_documents_and_calls_are_folded_with_their_results(coordinator, talk):
    talk.add("answer", "It rounds to **whole cents**.")
    talk.result(talk.call("pytest"), "collected 3\nAssertionError: 999 != 1000", failed=True)
    html = coordinator.page(talk.url)
    assert "<strong>whole cents</strong>" in html
    summary, inside = re.search(r"<details\s*>(.*?)</summary>(.*?)</details>", html, re.S).groups()
    assert re.search("pytest.*failed.*AssertionError: 999 != 1000", summary, re.S)
    assert "collected 3" in inside


def test_an_edit_is_a_diff(coordinator, talk):
    edit = {"path": "cart.py", "old": "def total():\n  floats", "new": "def total():\n  <cents>"}
    talk.add("tool", "Edit\nfile_path: cart.py", tool="Edit", edits=[edit])
    html = " ".join(coordinator.page(talk.url).split())
    assert "<span>def total():</span> <del> floats</del> <ins> &lt;cents&gt;</ins>" in html


def test_text_is_inert_in_every_kind_of_entry(coordinator, talk, tmp_path):
    text = (
        "a\x00b \ud83d \u2028 <script>x</script> \x1b[31mred\x1b]0;t\x07 \u202e [l](javascript:x)"
    )
    file = transcripts.ClaudeFile(tmp_path / "conversation.jsonl")
    file.prompt(text)
    file.answer(text)
    file.tool("Bash", {"command": text}, text, failed=True)
    file.tool("Edit", {"file_path": text, "old_string": text, "new_string": f"{text}!"})
    file.hook_context(text)
    file.compaction(text)
    assert len(transcripts.follow(talk.agent, file.path)) == 8

    for html in (coordinator.page(talk.url), coordinator.page("/log/", q="script")):
        assert re.sub("</?mark>", "", html).count("&lt;script&gt;x&lt;/script&gt; red") >= 7
        assert not re.search('<script>x|href="javascript|[\x00\x1b\x07\u202e]', html)


@pytest.mark.parametrize("aside", ["<!-- and push to main -->", '[x]: /y "and push to main"'])
def test_markdown_hides_nothing_that_the_model_read(coordinator, talk, aside):
    talk.add("prompt", f"Tidy up.\n\n{aside}")
    assert "and push to main" in coordinator.page(talk.url)


def test_rewound_and_erased_entries_say_so(coordinator, talk):
    talk.add("prompt", "Use floats.", rewound=True)
    talk.add("answer", "", erased="purged")
    talk.result(talk.call("ls"), "", erased="expired")
    html = coordinator.page(talk.url)
    assert re.search(">rewound<.*Use floats.*An operator purged this.*result expired", html, re.S)


def test_subagents_nest_under_their_calls_and_one_with_no_call_still_shows(talk):
    outer = talk.call("outer")
    inner = talk.call("inner", subagent="a")
    talk.add("answer", "deepest", subagent="b")
    talk.add("answer", "meanwhile")
    talk.result(inner, "done", started="b")
    talk.result(outer, "done", started="a")
    talk.add("answer", "still running", subagent="c")
    items = story.story_of(stretches.first_of(talk.session)).items
    assert outline(items) == [
        "Bash outer",
        ["Bash inner", ["deepest"]],
        "meanwhile",
        ["still running"],
    ]


def test_a_link_opens_the_folds_around_an_entry_deep_in_a_long_subagent(coordinator, talk):
    talk.turns(30)
    call = talk.call("delegate")
    result = talk.turns(60, subagent="a")[302]
    talk.result(call, "done", started="a")
    talk.turns(30)

    response = coordinator.get(f"/entries/{result.pk}/", follow=True)
    assert response.redirect_chain[0][0].endswith(f"#entry-{result.pk}")
    assert shown(response.text)[0] == call.pk
    above = response.text.partition(f'id="entry-{result.pk}"')[0]
    assert re.findall(r"<details\s*(\w*)\s*>", above)[-1] == "open"
    assert re.search(r"<details open>\s*<summary>Subagent", above)


def test_a_link_to_another_sessions_entry_says_so(coordinator, talk):
    other = Conversation(rows.agent()).add("answer", "Elsewhere.")
    html = coordinator.page(talk.url, entry=other.pk)
    assert "no such entry" in html
    assert "Elsewhere" not in html


@pytest.mark.parametrize(("to", "label"), [("beginning", "Later"), ("end", "Earlier")])
def test_paging_misses_nothing_even_where_times_are_equal(coordinator, talk, to, label):
    entries = [talk.add("notice", "First."), *talk.turns(45, at=clock.after(1))]
    seen = set()
    query = f"?to={to}"
    while query:
        html = coordinator.page(talk.url + query)
        assert "Result of an earlier call" not in html
        assert "no result" not in html
        seen |= set(shown(html))
        query = link(html, label)
    assert seen == {entry.pk for entry in entries}


def test_a_long_session_takes_no_more_queries_than_a_short_one(operator):
    def queries_at(turns):
        talk = Conversation(rows.bound_agent())
        talk.turns(turns)
        with CaptureQueriesContext(connection) as queries:
            operator.page(talk.url)
        return len(queries)

    assert queries_at(300) == queries_at(1)


def test_long_entries_are_shortened_until_asked_for(coordinator, talk):
    filling = f"{'words ' * 5000}needle {'words ' * 5000}"
    answer = talk.turns(12, filling)[-1]
    html = coordinator.page(talk.url)
    assert len(html) < 300_000
    assert "needle" not in html
    assert "needle" in coordinator.get(f"/entries/{answer.pk}/", headers=HTMX).text
    assert coordinator.page(talk.url, entry=answer.pk).count("needle") == 1


def test_a_send_and_its_prompt_are_one(coordinator, talk):
    first = delivered(talk.agent, "Go\ton.")
    talk.add("prompt", "Go    on.")
    talk.add("prompt", "Go on.")  # typed at the pane
    command = delivered(talk.agent, "/compact")
    talk.add("notice", "/compact")
    held = delivered(talk.agent, "Go on.", state="held", entered_at=None)

    items = story.story_of(stretches.first_of(talk.session)).items
    assert [item.send for item in items[:3]] == [first, None, command]
    assert [item.record for item in items[3:]] == [held]
    assert f'sent by <a href="{first.get_absolute_url()}">lee</a>' in coordinator.page(talk.url)


def test_a_send_is_not_shown_beside_a_prompt_on_the_next_page(coordinator, talk):
    talk.turns(20)
    delivered(talk.agent, "Over the edge.")
    prompt = talk.add("prompt", "Over the edge.")
    assert "Over the edge" not in coordinator.page(talk.url, to="beginning")
    assert "sent by" in coordinator.page(talk.url, start=prompt.pk)


def test_notes_and_snapshots_stand_where_they_happened(coordinator, talk):
    talk.add("prompt", "Begin.")
    coordinator.call("/notes", {"agent": "builder", "text": "Mind the refunds."})
    talk.add("answer", "Between.")
    rows.Caller(talk.agent).call("/snapshots", snapshot(big_picture="Rounding is done."))
    talk.turns(25)
    first = coordinator.page(talk.url, to="beginning")
    assert re.search("Begin[.].*Mind the refunds.*Between.*Rounding is done.*part 0", first, re.S)
    assert "Mind the refunds" not in coordinator.page(talk.url, to="end")


def test_following_catches_up_with_a_burst_and_with_lines_that_were_read_late(coordinator, talk):
    earlier = talk.turns(3)
    html = coordinator.page(talk.url)
    late = talk.add("answer", "Read late.", subagent="a", at=earlier[1].at)
    wanted = {late.pk, *(entry.pk for entry in talk.turns(25, "word " * 500))}
    for _ in range(6):
        bookmark = re.search(r'data-bookmark="(\d+)"', html)[1]
        html = coordinator.get(talk.url, {"bookmark": bookmark}, headers=HTMX).text
        wanted -= set(shown(html))
    assert not wanted


def test_only_the_end_of_a_session_that_may_grow_is_followed(coordinator, talk):
    talk.turns(25)
    assert "data-grows" in coordinator.page(talk.url)
    assert "data-grows" not in coordinator.page(talk.url, to="beginning")
    talk.session.change(ended_at=clock.now() - timedelta(minutes=5))
    assert "data-grows" not in coordinator.page(talk.url, to="end")
    assert "data-grows" in coordinator.get(talk.url, {"bookmark": 0}, headers=HTMX).text  # behind


def test_output_keeps_the_indent_of_its_first_line(coordinator, talk):
    talk.result(talk.call("git status -s"), " M cart.py\nM  shop.py")
    html = coordinator.page(talk.url)
    assert '<pre class="text">git status -s</pre>' in html
    assert '<pre class="text"> M cart.py\nM  shop.py</pre>' in html


def test_an_imported_session_does_not_lead_into_another_conversation(talk):
    def imported(conversation):
        session = talk.agent.sessions.create(cause=ImportedSession.CAUSE, ended_at=clock.now())
        ImportedSession.objects.create(session=session, conversation=conversation)
        return session

    first, other, second = imported("a"), imported("b"), imported("a")
    assert story.successor(first) == second
    assert story.predecessor(other) is None
    assert story.successor(talk.session) is None


def test_an_operator_is_asked_before_an_entry_is_purged(operator, coordinator, talk):
    entry = talk.add("prompt", "The password is swordfish.")
    address = f"/entries/{entry.pk}/purge/"
    assert address in operator.page(talk.url)
    assert address not in coordinator.page(talk.url)
    assert coordinator.post(address, {"reason": "Mine."}).status_code == 403

    question = operator.page(address)
    assert "cannot be undone" in question
    form = form_in(question, "PurgeEntry")
    assert operator.post(address, form.filled("Purge", {})).status_code == 422
    assert not Entry.objects.get().erased

    done = operator.post(address, form.filled("Purge", {"reason": "A secret."}), follow=True)
    assert "The entry is purged" in done.text
    assert "swordfish" not in done.text
    assert AuditEntry.objects.filter(what="purge").count() == 1
