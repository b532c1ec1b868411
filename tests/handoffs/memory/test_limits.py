import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from handoffs.limits import MOST_ENTRIES
from handoffs.models import Directive, Snapshot, Todo

pytestmark = pytest.mark.both_stacks


def working_memory(count, word="r"):
    items = "".join(f"- [auto] {word}{number}\n" for number in range(count))
    return f"## 計画弧・次のステップ\n\nGo on.\n\n## この effort を貫く命令・制約\n\n{items}"


def test_a_post_with_too_many_directives_is_refused_in_few_queries_and_kept_as_a_draft(agent):
    text = working_memory(27_000)
    with CaptureQueriesContext(connection) as queries:
        refusal = agent.call("/snapshots", text, 409)
    assert len(queries) < 15
    assert "27000 directives, and the limit is 200" in refusal["detail"]
    assert agent.read(f"/drafts/{refusal['draft']}/raw") == text.encode()
    assert not Snapshot.objects.exists()
    assert not Directive.objects.exists()


@pytest.mark.parametrize("dry_run", [False, True])
def test_an_import_is_refused_past_the_limit(agent, operator, dry_run):
    path = f"/imports?agent=agent-1&dry_run={dry_run}"
    assert operator.call(path, working_memory(MOST_ENTRIES + 1), 409)["code"] == "too-many"
    agent.call("/directives", {"text": "One."})
    assert operator.call(path, working_memory(MOST_ENTRIES), 409)["code"] == "too-many"
    assert not Snapshot.objects.exists()


def test_consumed_working_memory_adds_no_directives_so_any_length_is_history(agent, operator):
    path = "/imports?agent=agent-1&file_name=working-memory.s1.consumed.md"
    assert operator.call(path, working_memory(MOST_ENTRIES + 1))["new"]
    assert not Directive.objects.exists()


def test_a_handoff_takes_no_directives_from_working_memory(agent):
    handoff = agent.call("/handoffs", {"action": "compact"})
    text = working_memory(MOST_ENTRIES + 1)
    refusal = agent.call(f"/handoffs/{handoff['id']}/snapshot", text, 422)
    assert agent.read(f"/drafts/{refusal['draft']}/raw") == text.encode()
    assert not Directive.objects.exists()


def test_a_full_agent_may_repeat_its_directives_but_not_add_one(agent):
    agent.call("/snapshots", working_memory(MOST_ENTRIES))
    agent.call("/snapshots", working_memory(MOST_ENTRIES))
    agent.call("/snapshots", working_memory(1, word="other"), 409)
    agent.call("/directives", {"text": "One more."}, 409)
    assert Snapshot.objects.count() == 2
    assert Directive.objects.count() == MOST_ENTRIES


def test_a_directive_that_is_too_long_is_refused_in_a_document_too(agent):
    refusal = agent.call("/snapshots", working_memory(1, word="x" * 4000), 422)
    assert "at most 4000 characters" in refusal["detail"]


def test_reopening_a_to_do_needs_room(agent):
    done = agent.call("/todos", {"text": "Old.", "status": "done"})
    Todo.objects.bulk_create(Todo(agent=agent.holder, text=n) for n in range(MOST_ENTRIES))
    agent.call(f"/todos/{done['id']}", {"status": "pending"}, 409)
