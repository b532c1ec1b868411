from pathlib import Path

import pytest

from fleet.models import PurgedSecret
from fleet.repo import staging
from handoffs.models import Spool
from handoffs.snapshots import grounding, outbox, spools
from tests.support import rows, until
from tests.support.panes import Fake

pytestmark = pytest.mark.both_stacks(nightly=True)


class Killed(BaseException):
    """Ends a collection where it stands, as the death of its worker would."""


@pytest.fixture
def writer(db, repo):
    staging.prepare(str(repo))
    return rows.agent("writer", worktree=str(repo))


def stage(agent, kind, text):
    path = staging.staged_path(agent.worktree, agent.name, kind)
    path.write_text(text)
    return path


def stage_spool(agent, title):
    sections = "## What this is\nA shop.\n## Position\n- Next: tax\n## Likely next action\nTax.\n"
    return stage(agent, "spool", f"---\ntitle: {title}\n---\n{sections}")


def saved():
    return [spool.snapshot.big_picture for spool in Spool.objects.order_by("pk")]


def left(agent):
    return [path.name for path in Path(agent.worktree, ".fleet/restart").iterdir()]


def just_before(monkeypatch, owner, name, interruption):
    """The next call of a function is preceded by something else."""
    original = getattr(owner, name)

    def interrupted(*arguments, **named):
        monkeypatch.setattr(owner, name, original)
        interruption()
        return original(*arguments, **named)

    monkeypatch.setattr(owner, name, interrupted)


def die():
    raise Killed


@pytest.mark.parametrize("moment", [(spools, "check_draft"), (Path, "rename"), (Path, "unlink")])
def test_two_workers_at_once_take_a_spool_once(writer, monkeypatch, moment):
    stage_spool(writer, "One")
    just_before(monkeypatch, *moment, lambda: outbox.collect(writer.pk))
    outbox.collect(writer.pk)
    assert saved() == ["One"]
    assert writer.notes.count() == 1
    assert left(writer) == []


@pytest.mark.parametrize("moment", [(grounding, "probe_job"), (Path, "rename"), (Path, "unlink")])
def test_a_file_that_is_rewritten_while_it_is_taken_gives_both_versions(
    writer, monkeypatch, moment
):
    stage_spool(writer, "One")
    just_before(monkeypatch, *moment, lambda: stage_spool(writer, "Two"))
    outbox.collect(writer.pk)
    outbox.collect(writer.pk)
    assert saved() == ["One", "Two"]
    assert left(writer) == []


@pytest.mark.parametrize("moment", [(outbox, "tell"), (Path, "rename"), (Path, "unlink")])
def test_a_worker_that_dies_midway_neither_loses_nor_doubles_a_spool(writer, monkeypatch, moment):
    stage_spool(writer, "One")
    just_before(monkeypatch, *moment, die)
    with pytest.raises(Killed):
        outbox.collect(writer.pk)
    outbox.collect(writer.pk)
    assert saved() == ["One"]
    assert writer.notes.get().text.startswith("Your spool is saved as one-")
    assert left(writer) == []


def test_a_version_that_a_dead_worker_set_aside_is_taken_before_a_newer_one(writer, monkeypatch):
    stage_spool(writer, "One")
    just_before(monkeypatch, Path, "rename", lambda: stage_spool(writer, "Two"))
    just_before(monkeypatch, Path, "hardlink_to", die)
    with pytest.raises(Killed):
        outbox.collect(writer.pk)
    stage_spool(writer, "Three")
    outbox.collect(writer.pk)
    assert saved() == ["One", "Two", "Three"]
    assert left(writer) == []


def test_three_turns_while_the_worker_is_down_give_one_spool(parts):
    agent = Fake(parts, hooks=True)
    parts.stop("worker")
    path = stage_spool(agent, "One")
    for _ in range(3):
        agent.api.post("/events", {"event": "turn-end", "staged": True})
    parts.start("worker")
    until(lambda: not path.exists())
    stage(agent, "todos", "- [ ] Last\n")
    agent.api.post("/events", {"event": "turn-end", "staged": True})
    until(lambda: agent.api.get("/todos")["items"])
    assert [spool["title"] for spool in agent.api.get("/spools")["items"]] == ["One"]


def test_a_finished_to_do_is_not_doubled_when_the_job_is_repeated(writer, monkeypatch):
    stage(writer, "todos", "- [x] Add a test\n")
    just_before(monkeypatch, Path, "rename", die)
    with pytest.raises(Killed):
        outbox.collect(writer.pk)
    outbox.collect(writer.pk)
    assert writer.todos.get().status == "done"


@pytest.mark.parametrize(("kind", "mark"), [("directives", "[auto]"), ("todos", "[x]")])
def test_a_list_past_the_limit_stays_and_the_agent_is_told(writer, kind, mark):
    text = "".join(f"- {mark} r{number}\n" for number in range(201))
    path = stage(writer, kind, text)
    outbox.collect(writer.pk)
    assert path.read_text() == text
    assert "the limit is 200" in writer.notes.get(for_prompt=True).text
    assert not getattr(writer, kind).exists()


def test_a_purged_secret_is_cut_from_staged_files(writer):
    PurgedSecret.remember("tulip-4711")
    stage(writer, "directives", "- [auto] Sign in with tulip-4711.")
    stage(writer, "todos", "- [ ] Rotate tulip-4711.")
    outbox.collect(writer.pk)
    assert writer.directives.get().text == "Sign in with [purged]."
    assert writer.todos.get().text == "Rotate [purged]."
    assert left(writer) == []
