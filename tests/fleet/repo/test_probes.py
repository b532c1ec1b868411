import pytest

from fleet.repo import git as probes
from fleet.repo.anchors import probe
from handoffs.formats.changes import drift
from handoffs.formats.document import parse
from handoffs.formats.findings import differences
from tests.support.beads import tracker
from tests.support.documents import commit, git, snapshot


def test_an_unchanged_repository_has_no_drift_and_is_left_untouched(repo):
    commit(repo, "substrate.yaml", "gate:\n  test: touch ran\n")
    commit(repo, "docs/tasks/ongoing/tax/bead.md", "# Work out tax")
    (repo / "new file.txt").write_text("x")
    found = probe(repo)
    assert (found["gates"], found["dirty"]) == ({"test": "touch ran"}, ["new file.txt"])
    assert found["items"] == [{"id": "tax", "title": "Work out tax", "status": "open"}]
    assert drift(found, probe(repo)) == []
    assert not (repo / "ran").exists()


def test_a_linked_worktree_has_its_own_branch_and_the_same_repository(repo, tmp_path):
    git(repo, "worktree", "add", "-b", "side", str(tmp_path / "side"))
    assert probe(tmp_path / "side")["branch"] == "side"
    assert probes.repository(tmp_path / "side") == probes.repository(repo)


def test_a_detached_head_and_a_rebased_away_tip_are_drift(repo):
    commit(repo, "a.py")
    before = probe(repo)
    git(repo, "checkout", "--detach", "HEAD~")
    commit(repo, "b.py")
    lines = "\n".join(drift(before, probe(repo, since=before["tip"])))
    for words in ("is now (detached)", "commits are on main", "Add b.py"):
        assert words in lines


def test_a_repository_without_commits_gains_its_first(tmp_path):
    git(tmp_path, "init", "-b", "main")
    before = probe(tmp_path)
    assert (before["tip"], before["failed"]) == ("", {})
    commit(tmp_path, "a.py")
    assert "Add a.py" in "\n".join(drift(before, probe(tmp_path)))


@pytest.mark.guarantee(4)
def test_a_probe_that_failed_reads_unverified(repo):
    before = probe(repo)
    assert drift(before, probe(repo / "gone"))[0].startswith("Unverified (git)")
    assert "anchor head" in probe(repo, project={"head": ["false"]})["failed"]


def test_an_operators_anchor_is_compared_and_watched(repo):
    anchor = {"Schema": ["cat", "cart.py"]}
    before = probe(repo, project=anchor)
    [found] = differences(parse(snapshot(s2="- Schema: 0007").encode()), before)
    assert (found.claimed, found.actual) == ("0007", "cart.py")
    (repo / "cart.py").write_text("0008")
    assert "Schema: was cart.py, is now 0008." in drift(before, probe(repo, project=anchor))


def test_a_cited_path_outside_the_repository_is_not_read(repo):
    (repo.parent / "secret.txt").write_text("x")
    assert probe(repo, cited=["../secret.txt"])["files"] == {}


@pytest.mark.parametrize(
    "address",
    [
        "git@Git.example:garden/plot.git",
        "https://me:pw@git.example/garden/plot/",
        "ssh://git@git.example:22/garden/plot",
    ],
)
def test_the_addresses_of_one_remote_are_one_repository(address):
    assert probes.same_remote(address) == "git.example/garden/plot"


def test_the_real_bd_gives_all_its_open_items_or_reads_unverified(repo, tmp_path, monkeypatch):
    statuses = {7: "in_progress", 9: "closed"}
    rows = ", ".join(f"('shop-{n}', 'Task', '{statuses.get(n, 'open')}')" for n in range(1, 63))
    with tracker(repo, tmp_path, monkeypatch) as sql:
        assert sql(f"INSERT INTO shop.issues (id, title, status) VALUES {rows}")
        found = probe(repo)
    assert len(found["items"]) == 61
    document = parse(snapshot(s2="- shop-3 is done; shop-9 is still open").encode())
    assert [(each.kind, each.subject) for each in differences(document, found)] == [
        ("conflict", "Item shop-3"),
        ("conflict", "Item shop-9"),
        ("omitted", "Item shop-7"),
    ]
    lines = drift(found, probe(repo))  # its database has gone
    assert lines[0].startswith("Unverified (items): bd")
    assert not any("Items closed" in line for line in lines)
