"""A task's diff has what its agents changed, and names all that it leaves out."""

import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from django.conf import settings

from fleet.repo import marks, scratch
from fleet.repo.changes import since
from fleet.service import jobs
from handoffs import purge, queue, tasks
from handoffs.models import Bundle, Stint
from handoffs.review import diffs, stints
from tests.support.crew import OPERATOR
from tests.support.documents import commit, git
from tests.support.reviews import LINES, begin, changed_lines, finish, in_a_repository

pytestmark = pytest.mark.both_stacks(nightly=True)
KEY = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def shop(ann):
    return in_a_repository(ann)


def files_of(folder):
    plain = (each for each in folder.rglob("*") if each.is_file() and ".fleet" not in each.parts)
    return {each.relative_to(folder): (each.read_bytes(), each.stat().st_mode) for each in plain}


def left_out(diff):
    return {file.name: file.left_out for file in diff.files if file.left_out}


def test_git_applies_it_to_the_worktree_as_it_was(ann, shop, tmp_path):
    for name in ("old.py", "gone.txt", "run.sh"):
        commit(shop, name, f"{name}\n" * 20)
    (shop / "prices.py").write_text(f"before the task\n{LINES}")
    (shop / "notes.txt").write_text("mine\n")
    copy = shutil.copytree(shop, tmp_path / "copy")
    task = begin(ann)
    git(shop, "mv", "old.py", "new name.py")
    git(shop, "commit", "-m", "Rename it")
    (shop / "prices.py").write_text(f"before the task\n{LINES}no end")
    (shop / "gone.txt").unlink()
    (shop / "run.sh").chmod(0o755)
    (shop / "empty").touch()
    for name in ("dos.txt", 'a "b"\tc\n.txt', "値段.txt", "caf\udce9", "-- x"):
        (shop / name).write_bytes(b"one\r\n@@ -1 +1 @@\r\ndiff --git a/old/0 b\x0c\n")
    as_left = files_of(shop)
    diff = finish(ann, task)

    assert files_of(shop) == as_left
    assert (diff.notes, left_out(diff)) == ([], {})
    assert "notes.txt" not in diff.text
    assert "+before the task" not in diff.text
    subprocess.run(["git", "apply"], cwd=copy, input=diff.text.encode(), check=True)
    for folder in (copy, shop):
        shutil.rmtree(folder / ".git")
    assert files_of(copy) == files_of(shop)
    assert [file.status for file in diffs.of(task, diff.views[1].key[:7]).files] == ["renamed"]
    assert not list(Path(settings.FLEET_HOME, "marks").glob(f"{Stint.objects.get().folder}/*"))


def test_what_cannot_be_shown_is_named_and_nothing_of_the_repositorys_runs(ann, shop, tmp_path):
    commit(shop, ".gitattributes", "*.lfs filter=big\n*.py diff=shown\n")
    for key in ("filter.big.clean", "diff.shown.textconv", "diff.external", "core.fsmonitor"):
        git(shop, "config", key, f"touch {tmp_path}/ran")
    (shop / "there before.csv").write_bytes(b"1,2\n" * 2_000_000)
    task = begin(ann)
    (shop / "dump.sql").write_bytes(b"insert 1;\n" * 5_300_000)
    (shop / "logo.png").write_bytes(b"\x89PNG\0")
    (shop / "latin.txt").write_bytes(b"caf\xe9\n")
    (shop / "model.lfs").write_text("weights\n")
    (shop / "prices.py").write_text(f"{LINES}more\n")
    git(shop, "init", "vendor")
    diff = finish(ann, task)
    assert left_out(diff) == {
        "dump.sql": "too large (50.5 MB)",
        "latin.txt": "binary, or not UTF-8",
        "logo.png": "binary",
        "model.lfs": "a git filter, such as LFS, converts it",
        "vendor/": "a repository of its own",
    }
    assert changed_lines(diff) == ["+more"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("how", ["rebase", "merge", "switch"])
def test_what_came_from_upstream_is_not_counted(ann, shop, how):
    git(shop, "branch", "upstream")
    commit(shop, "earlier.py")
    git(shop, "switch", "upstream")
    commit(shop, "prices.py", f"theirs\n{LINES}")
    commit(shop, "theirs.py")
    git(shop, "switch", "-")
    task = begin(ann)
    if how == "switch":
        git(shop, "switch", "-c", "fresh", "upstream")
    commit(shop, "prices.py", (shop / "prices.py").read_text() + "ours\n", "Round")
    if how != "switch":
        git(shop, how, "upstream")
    diff = finish(ann, task)
    assert changed_lines(diff) == ["+ours"]
    assert [view.label[8:] for view in diff.views[1:]] == ["Round"]
    assert "brought is left out" in diff.notes[0]


def test_a_commit_still_counts_when_others_have_built_on_it(ann, shop, tmp_path):
    task = begin(ann)
    commit(shop, "prices.py", f"{LINES}ours\n")
    git(tmp_path, "clone", str(shop), "other")
    commit(tmp_path / "other", "prices.py", f"{LINES}ours\ntheirs\n", "Build on it")
    git(shop, "pull", str(tmp_path / "other"))
    assert changed_lines(finish(ann, task)) == ["+ours"]


def test_amending_an_earlier_commit_is_the_tasks_work(ann, shop):
    commit(shop, "earlier.py")
    task = begin(ann)
    (shop / "earlier.py").write_text("earlier.py\nours\n")
    git(shop, "commit", "-a", "--amend", "--no-edit")
    assert changed_lines(finish(ann, task)) == ["+ours"]


def test_a_returned_task_leaves_out_the_task_that_came_between(crew, ann, shop):
    first = begin(ann)
    (shop / "prices.py").write_text(f"{LINES}first\nwrong\n")
    finish(ann, first)
    second = begin(ann)
    (shop / "prices.py").write_text(f"{LINES}first\nwrong\nsecond\n")
    (shop / "refunds.py").write_text("refund\n")
    assert changed_lines(finish(ann, second)) == ["+second", "+refund"]
    queue.send_back(OPERATOR, first, "Mend it.")
    crew.run()
    (shop / "prices.py").write_text(f"{LINES}first\nright\nsecond\n")
    assert changed_lines(finish(ann, first)) == ["+first", "+right"]
    assert changed_lines(diffs.of(first, "")) == ["-wrong", "+right"]


def test_it_follows_a_transfer_without_what_else_the_fetch_brings(crew, ann, shop, tmp_path):
    git(tmp_path, "clone", str(shop), "other")
    dan = crew.add("dan", worktree=tmp_path / "other", repository="shop")
    (shop / "earlier.py").write_text("of another task\n")
    task = begin(ann)
    (shop / "prices.py").write_text(f"{LINES}giver\n")
    crew.finished(ann, dan)
    jobs.fetch_bundle(dan.agent_id, Bundle.objects.get().pk)
    (tmp_path / "other/prices.py").write_text(f"{LINES}giver\ntaker\n")
    assert changed_lines(finish(dan, task)) == ["+giver", "+taker"]


def test_a_neighbours_files_are_named_and_left_out(crew, ann, shop):
    dan = crew.add("dan", worktree=shop)
    task = begin(ann)
    dan.hook("prompt", prompt="Write the refunds.")
    dan.hook("tool")
    dan.says("tool", "", edits=[{"path": "refunds.py", "new": "theirs\n"}], at=crew.now())
    dan.says("tool", "", edits=[{"path": "ours.py", "new": "x"}], at=crew.now(), call_id="missed")
    dan.says("result", "No match.", failed=True, at=crew.now(), call_id="missed")
    commit(shop, "ours.py", "ours\n")
    (shop / "refunds.py").write_text("theirs\n")
    crew.run()
    diff = finish(ann, task)
    assert (changed_lines(diff), left_out(diff)) == (["+ours"], {"refunds.py": "dan edited it"})
    assert "dan worked in the same worktree" in diff.notes[0]
    assert left_out(diffs.of(task, "uncommitted")) == {"refunds.py": "dan edited it"}


def test_one_begun_at_the_pane_has_it_while_it_works_waits_and_after_its_worktree(crew, bob):
    ann, shop = bob, Path(bob.agent.worktree)
    git(shop, "init")
    ann.is_asked("Write the price list, please.")
    crew.run()
    task = tasks.current(ann.agent)
    commit(shop, "prices.py", "one\n")
    stints.read_job(task.stints.get().pk)
    assert changed_lines(diffs.of(task, is_fresh=False)) == ["+one"]
    (shop / "prices.py").write_text("one\ntwo\n")
    tasks.ask(ann.agent, "More?")
    crew.run()
    assert changed_lines(diffs.of(task)) == ["+one", "+two"]
    ann.is_asked("yes")
    crew.run()
    shutil.rmtree(shop)
    queue.drop(OPERATOR, task)
    crew.run()
    assert changed_lines(diffs.of(task)) == ["+one", "+two"]
    assert diffs.of(task).notes[0].endswith("since it is gone.")


def test_without_a_repository_it_says_so(bob):
    assert "no git repository" in finish(bob, begin(bob)).notes[0]


def test_a_hook_is_answered_while_git_runs_and_the_prompt_waits(crew, ann, shop, monkeypatch):
    take, seen = marks.take, []

    def slowly(*given):
        ann.hook("tool-done")
        for _ in range(2000):
            if ann.unreported:
                threading.Event().wait(0.01)
        seen.append((ann.unreported, list(ann.submitted)))
        return take(*given)

    monkeypatch.setattr(marks, "take", slowly)
    begin(ann)
    assert seen == [([], [])]


def test_a_mark_that_comes_late_has_what_changed_since_as_it_was_committed(shop):
    (shop / "notes.txt").write_text("mine\n")
    began = (shop / "notes.txt").stat().st_ctime
    while not (shop / "new.py").exists() or (shop / "new.py").stat().st_ctime <= began:
        (shop / "new.py").write_text("early\n")
    commit(shop, "quick.py")
    with scratch.beside(shop) as repository:
        start, late = marks.take(repository, as_of=began)
        names = [change.name for change in since(repository, start).changes]
    assert (late, names) == (["new.py"], ["new.py", "quick.py"])


def test_secrets_are_masked_and_a_purge_reaches_the_rest(crew, ann, shop):
    task = begin(ann)
    (shop / "keys.py").write_text(f'token = "{KEY}"\ndoor = "plum-orchard-71"\n')
    diff = finish(ann, task)
    assert diff.is_masked
    assert KEY not in diff.text + str(Stint.objects.get().changes)

    later = begin(ann)
    purge.purge(OPERATOR, ann.says("answer", "plum-orchard-71"), "a leak", "plum-orchard-71")
    purge.purge_files(ann.agent_id, "")
    assert "plum" not in diffs.of(task).text + str(task.stints.get().changes)
    (shop / "keys.py").write_text("none\n")
    assert left_out(finish(ann, later)) == {"keys.py": "git no longer has it"}
