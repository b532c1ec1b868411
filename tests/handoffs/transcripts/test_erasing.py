import html
import json

import pytest
from django.apps import apps

from fleet import clock
from fleet.models import AuditEntry
from fleet.service import periodic
from handoffs.models import Entry, Transcript
from tests.support import rows
from tests.support.documents import snapshot
from tests.support.transcripts import ClaudeFile, agent_here, follow

pytestmark = [pytest.mark.both_stacks, pytest.mark.django_db]
SECRET = "The <door> code is quokkaberry."


@pytest.fixture
def cart():
    return agent_here("cart")


@pytest.fixture
def file(tmp_path):
    return ClaudeFile(tmp_path / "first.jsonl")


def tables_with(word):
    return [model for model in apps.get_models() if word in str(list(model.objects.values()))]


def read_again(agent, file):
    Transcript.objects.update(offset=0, seal="", memory={})
    return [entry.text for entry in follow(agent, file.path) if not entry.erased]


def test_a_purged_entry_is_in_no_row_and_is_never_read_in_again(cart, file, operator, coordinator):
    sent = operator.call("/sends", {"agent": "cart", "text": SECRET}, **{"Idempotency-Key": "k"})
    operator.call(f"/sends/{sent['id']}/cancel")
    file.prompt(SECRET)
    file.tool("Write", {"file_path": "door.txt", "content": SECRET}, "Written.")
    prompt, call, _ = follow(cart, file.path)

    coordinator.call(f"/transcripts/{prompt.pk}/purge", {"reason": "a secret"}, 403)
    operator.call(f"/transcripts/{prompt.pk}/purge", {"reason": " "}, 422)
    for entry in (prompt, call):
        operator.call(f"/transcripts/{entry.pk}/purge", {"reason": "a secret"})

    assert read_again(cart, file) == ["Written."]
    assert tables_with("quokkaberry") == []
    assert operator.read("/transcripts", q="quokkaberry")["items"] == []
    assert len(operator.read("/agents/cart/transcript")["items"]) == 1
    assert AuditEntry.objects.filter(what="purge", subject=f"entry {call.pk}").exists()

    fork = file.path.with_name("fork.jsonl")
    fork.write_bytes(file.path.read_bytes())
    assert [entry.text for entry in follow(agent_here("other"), fork)] == ["Written."]


def test_a_snapshots_purge_covers_the_entries_that_hold_it(cart, file, operator, tmp_path):
    other, theirs = agent_here("other"), ClaudeFile(tmp_path / "theirs.jsonl")
    harmless, text = snapshot(), snapshot(big_picture=SECRET)
    own = rows.Caller(cart)
    own.call("/snapshots", harmless)
    posted = own.call("/snapshots", text)
    file.prompt(f"Remember this:\n{SECRET}\nThen go on.")
    file.tool("Write", {"file_path": "snapshot.md", "content": harmless}, "First.")
    file.tool("Write", {"file_path": "snapshot.md", "content": text}, "Second.")
    file.tool("Bash", {"command": f"printf {json.dumps(text)} > snapshot.md"}, "Third.")
    numbered = "\n".join(f"{n:6}→{line}" for n, line in enumerate(text.splitlines(), 1))
    file.tool("Read", {"file_path": "snapshot.md"}, numbered)
    theirs.hook_context(text)
    follow(cart, file.path)
    follow(other, theirs.path)
    file.tool("TodoWrite", {"todos": [{"content": SECRET, "status": "pending"}]}, "Planned.")
    file.hook_context(f"Briefing for cart\n{html.escape(text)}")  # not read before the purge

    operator.call(f"/snapshots/{posted['id']}/purge", {"reason": "a secret"})
    kept = read_again(cart, file)
    assert tables_with("quokkaberry") == []
    assert kept[0] == "Remember this:\n[purged]\nThen go on."
    assert harmless.strip() in kept[1]
    assert text.replace(SECRET, "[purged]").strip() in kept[3]
    assert kept[-1].startswith("Briefing for cart")


def test_results_go_after_the_retention_period_and_the_rest_stays(cart, file, operator):
    file.prompt("List it.")
    file.tool("Bash", {"command": "ls"}, "ancient.txt")
    file.answer("Listed.")
    follow(cart, file.path)
    Entry.objects.update(stored_at=clock.ago(31 * 86400))
    file.tool("Bash", {"command": "ls"}, "recent.txt")
    follow(cart, file.path)

    periodic.apply_retention()
    assert read_again(cart, file) == ["List it.", "Bash ls", "Listed.", "Bash ls", "recent.txt"]
    assert tables_with("ancient") == []
    assert cart.replies.count() == 3


def test_the_results_of_an_old_session_stay_for_the_whole_period(cart, file):
    file.tool("Bash", {"command": "ls"}, "old.txt", timestamp=clock.ago(90 * 86400).isoformat())
    follow(cart, file.path)
    periodic.apply_retention()
    assert "old.txt" in read_again(cart, file)
