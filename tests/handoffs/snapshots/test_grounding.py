"""What probes find, through the database and into a briefing."""

from fleet import dispatch
from fleet.access import Caller, Role
from handoffs import snapshots
from handoffs.briefing.composing import Briefing
from handoffs.models import Snapshot
from handoffs.snapshots import grounding, spools
from tests.support import SAMPLES, rows
from tests.support.documents import commit, git, snapshot
from tests.support.odd_files import LATIN_1_NAME, litter, write
from tests.support.panes import Fake


def grounded(agent, **sections):
    content = snapshot(**sections).encode()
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


def test_a_finding_goes_when_it_stops_holding_and_none_is_added(db, repo):
    write(repo, "cart.py", b"changed")
    agent = rows.agent("agent-1", worktree=str(repo))
    saved = grounded(agent, s2="I am on `dev/tax` at 1234abc. The working tree is clean.")
    assert "written as clean" in Briefing(agent).text()

    git(repo, "switch", "-c", "dev/tax")
    tip = commit(repo, "cart.py", "changed")
    grounding.probe_again(saved, str(repo))

    assert [(each.subject, each.actual) for each in saved.findings.all()] == [("Tip", tip)]
    assert "written as clean" not in Briefing(agent).text()
    write(repo, "cart.py", b"changed again")
    grounding.probe_again(saved, str(repo))
    assert saved.findings.count() == 1


def test_a_snapshots_page_has_its_findings_checked_again(operator, repo, monkeypatch):
    saved = grounded(rows.agent("ada", worktree=str(repo)), s2="I am on branch `tax`.")
    monkeypatch.setattr(grounding, "RECHECK_SECONDS", 0)
    monkeypatch.setattr(
        dispatch, "result_of", lambda job, wait: grounding.ground_job(**job.arguments)
    )
    assert "written as tax" in operator.page(saved.get_absolute_url())
    git(repo, "switch", "-c", "tax")
    assert "written as tax" not in operator.page(saved.get_absolute_url())


def test_a_failed_probe_takes_no_finding_away(db, repo):
    saved = grounded(rows.agent("ada", worktree=str(repo)), s2="I am on branch `tax`.")
    (repo / ".git").rename(repo / "away")
    grounding.probe_again(saved, str(repo))
    assert saved.findings.count() == 1


def test_another_tools_spool_is_not_resumed_as_verified(db, repo):
    agent = rows.agent("agent-1", worktree=str(repo))
    content = (SAMPLES / "spool-clean.md").read_bytes()
    name = snapshots.store(agent, content, snapshots.read(content)).spool.name
    place = spools.Place(agent, str(repo), grounding.probe_job)
    text = spools.resume(Caller(agent.name, Role.AGENT, agent), place, name, False, True)["text"]
    assert "refunds; its spec is not written" in text
    assert "VERIFIED" not in text
