"""What probes find, through the database and into a briefing."""

from fleet.access import Caller, Role
from handoffs import snapshots
from handoffs.briefing.composing import Briefing
from handoffs.models import Snapshot
from handoffs.snapshots import grounding, spools
from tests.support import SAMPLES, rows
from tests.support.documents import snapshot
from tests.support.odd_files import LATIN_1_NAME, litter, write
from tests.support.panes import Fake


def grounded(agent):
    content = snapshot().encode()
    stored = snapshots.store(agent, content, snapshots.read(content))
    grounding.ground(stored)
    return Snapshot.objects.get(pk=stored.pk)


def test_a_clear_completes_in_a_worktree_with_names_that_are_not_utf_8(service):
    agent = Fake(service, hooks=True)
    write(agent.worktree, f"docs/tasks/ongoing/{LATIN_1_NAME}.md")
    write(agent.worktree, "docs/tasks/ongoing/tea/bead.md", b"# Th\xe9\0!")
    agent.idle()

    service.handoff_is(agent.request("clear"), "done")

    assert "Ongoing specs: caf\\xe9.md, tea" in agent.briefing_file()
    assert "tea [open] Th\\xe9\\x00!" in agent.briefing_file()
    assert "Nothing: the branch" in agent.briefing_file()


def test_a_briefing_names_the_last_of_many_files_and_counts_them_all(db, repo):
    litter(repo, 600)
    last = write(repo, f"z-{LATIN_1_NAME}")
    agent = rows.agent("agent-1", worktree=str(repo))
    saved = grounded(agent)
    last.write_text("y")

    grounding.probe_again(saved, str(repo))

    text = Briefing(agent).text()
    assert "files that changed: z-caf\\xe9." in text
    assert "module_000014.py and 586 more" in text
    assert "inventory" not in Snapshot.objects.get().latest_anchors


def test_a_spool_names_the_last_of_many_files_and_counts_them_all(db, repo):
    *_, last = litter(repo, 600)
    agent = rows.agent("agent-1", worktree=str(repo))
    place = spools.Place(agent, str(repo), grounding.probe_job)
    spool = spools.create("", place, (SAMPLES / "spool-clean.md").read_bytes(), ["default"])
    last.write_text("rewritten")

    resumed = spools.resume(Caller(agent.name, Role.AGENT, agent), place, spool.name, False, False)

    assert "module_000014.py and 585 more" in resumed["text"]
    assert "with 600 uncommitted files" in resumed["position"]
    assert resumed["drift"] == [
        "Cited or uncommitted files that changed: generated/module_000599.py."
    ]


def test_a_name_that_version_0_1_stored_unspelled_is_the_same_name(repo, db):
    write(repo, f"docs/tasks/ongoing/{LATIN_1_NAME}.md")
    now = grounding.probe_job(str(repo))
    old = Snapshot(anchors=now | {"ongoing": [f"{LATIN_1_NAME}.md"]})
    assert grounding.drift(old, now) == []
