"""Work goes from one real worktree to another, whole, and costs the taker nothing of its own."""

import os
import shutil

import pytest

from fleet.errors import Problem
from fleet.repo import packing, unpacking
from tests.support.documents import commit, git, repository


@pytest.fixture
def main(tmp_path):
    folder = tmp_path / "main"
    repository(folder)
    commit(folder, ".gitignore", ".env\nbuild/\n")
    commit(folder, "cart.py", "total = 1\n")
    commit(folder, "old/tax.py")
    return folder


@pytest.fixture
def giver(main):
    folder = main.with_name("giver")
    git(main, "worktree", "add", "-b", "rounding", folder)
    commit(folder, "rounding.py", "CENTS = 2\n")
    (folder / "cart.py").write_text("total = 2\n")
    (folder / "notes.md").write_text("Refunds are next.\n")
    return folder


also_in_a_clone = pytest.mark.parametrize("taker", ["linked worktree", "clone"], indirect=True)


@pytest.fixture
def taker(request, main):
    folder = main.with_name("taker")
    if getattr(request, "param", "") == "clone":
        git(main, "clone", "--no-local", "--single-branch", main, folder)
        git(folder, "switch", "-c", "spare")
    else:
        git(main, "worktree", "add", "-b", "spare", folder)
    return folder


def move(giver, taker, given_away=None):
    return unpacking.unpack(taker, packing.pack(giver, taker), "bob", given_away or {})


def files_in(folder, with_git=False):
    paths = [each for each in folder.rglob("*") if each.is_symlink() or each.is_file()]
    return {
        each.relative_to(folder): (
            each.readlink() if each.is_symlink() else (each.read_bytes(), os.access(each, os.X_OK))
        )
        for each in paths
        if with_git or ".git" not in each.relative_to(folder).parts
    }


def refusal_of(giver, taker):
    before = files_in(taker), git(taker, "status", "-b", "--porcelain=v2")
    with pytest.raises(Problem) as refused:
        move(giver, taker)
    assert (files_in(taker), git(taker, "status", "-b", "--porcelain=v2")) == before
    return refused.value.detail


@also_in_a_clone
def test_commits_and_every_kind_of_uncommitted_file_arrive_as_they_were(giver, taker):
    (giver / "logo.bin").write_bytes(bytes(range(256)))
    (giver / os.fsdecode(b"caf\xe9 -n\n*.txt")).write_bytes(b"crlf\r\n")
    (giver / "run").write_text("#!/bin/sh\n")
    (giver / "run").chmod(0o755)
    (giver / "link").symlink_to("/etc/hostname")
    git(giver, "mv", "old/tax.py", "tax.py")
    shutil.rmtree(giver / "old", ignore_errors=True)
    (giver / "old").write_text("A file where a folder was.\n")

    assert move(giver, taker) == ("spare", 1, 9)
    assert files_in(taker) == files_in(giver)
    assert git(taker, "rev-parse", "HEAD") == git(giver, "rev-parse", "HEAD")
    assert git(taker, "diff", "--cached") == ""
    git(taker, "fsck", "--strict")


def test_ignored_files_and_other_repositories_stay_behind(giver, taker):
    (giver / ".env").write_text("KEY=1\n")
    repository(giver / "vendor")
    packed = packing.pack(giver, taker)
    unpacking.unpack(taker, packed, "bob", {})
    assert packed.left_out == ["vendor/"]
    assert not (taker / ".env").exists()
    assert not (taker / "vendor").exists()


def test_a_file_that_was_just_taken_out_of_git_and_ignored_stays_behind(giver, taker):
    git(giver, "rm", "--cached", "rounding.py")
    (giver / ".gitignore").write_text("rounding.py\n")
    (giver / "rounding.py").write_text("KEY = 'private'\n")
    move(giver, taker)
    assert not (taker / "rounding.py").exists()


def test_packing_changes_no_file_of_the_giver_or_of_its_repository(main, giver, taker):
    git(giver, "add", "notes.md")
    before = files_in(giver, with_git=True), files_in(main, with_git=True)
    packing.pack(giver, taker)
    assert (files_in(giver, with_git=True), files_in(main, with_git=True)) == before


@also_in_a_clone
def test_no_program_of_either_repository_is_run(tmp_path, main, giver, taker):
    hooks, ran = tmp_path / "hooks", tmp_path / "ran"
    hooks.mkdir()
    for name in ("post-index-change", "reference-transaction", "post-checkout", "monitor"):
        (hooks / name).write_text(f"#!/bin/sh\ntouch {ran}\n")
        (hooks / name).chmod(0o755)
    for folder in (giver, taker):
        git(folder, "config", "core.hooksPath", hooks)
        git(folder, "config", "core.fsmonitor", hooks / "monitor")
    move(giver, taker)
    assert (taker / "notes.md").exists()
    assert not ran.exists()


def test_a_file_that_a_filter_converts_is_refused_and_the_filter_is_not_run(tmp_path, giver, taker):
    git(giver, "config", "filter.crypt.clean", f"touch {tmp_path}/ran")
    (giver / ".gitattributes").write_text("cart.py filter=crypt\n")
    assert "converts cart.py" in refusal_of(giver, taker)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["cart.py", "notes.md", "rounding.py"])
@pytest.mark.parametrize("how", ["untouched by git", "staged", "ignored"])
def test_the_takers_own_version_of_a_file_is_never_overwritten(giver, taker, name, how):
    (taker / name).write_text("Mine.\n")
    if how == "staged":
        git(taker, "add", name)
    if how == "ignored":
        (taker / ".gitignore").write_text(f"{name}\n")
    assert f"your own work in {name}." in refusal_of(giver, taker)


def test_nothing_is_written_through_a_link_or_over_a_folder_of_the_taker(tmp_path, giver, taker):
    commit(giver, "docs/a.md")
    (taker / "docs").symlink_to(tmp_path)
    (taker / "notes.md/build").mkdir(parents=True)
    (taker / "notes.md/build/out").write_text("Ignored, and mine.\n")
    assert "docs, notes.md/build/out." in refusal_of(giver, taker)


def test_the_takers_other_work_stays_as_it_was(giver, taker):
    (taker / "mine.py").write_text("staged\n")
    git(taker, "add", "mine.py")
    (taker / "old/tax.py").write_text("edited\n")
    move(giver, taker)
    changed = [" M cart.py", "A  mine.py", " M old/tax.py", "?? notes.md"]
    assert git(taker, "status", "-b", "--porcelain").splitlines()[1:] == changed


@also_in_a_clone
def test_a_taker_with_commits_of_its_own_is_told_how_to_go_on_and_then_can(giver, taker):
    commit(taker, "mine.py")
    tip = git(giver, "rev-parse", "--short=12", "HEAD")
    assert f"`git merge {tip}`" in refusal_of(giver, taker)
    git(taker, "merge", "--no-edit", tip)
    assert move(giver, taker) == ("spare", 0, 2)
    assert (taker / "cart.py").read_text() == "total = 2\n"

    commit(taker, "cart.py", "total = 3\n")
    assert "your own work in cart.py." in refusal_of(giver, taker)


@pytest.mark.parametrize("has_moved_on", [False, True])
def test_a_trunk_gets_no_commits_of_another_branch(tmp_path, main, giver, has_moved_on):
    if has_moved_on:
        git(main, "update-ref", "refs/remotes/origin/main", commit(main, "later.py"))
    trunk = git(main, "branch", "--show-current")
    before = git(main, "rev-parse", trunk)
    assert move(giver, main).branch == "rounding-bob"
    assert git(main, "rev-parse", trunk) == before
    assert files_in(main) == files_in(giver)


def test_a_merge_that_is_under_way_is_left_alone(giver, taker):
    git(taker, "switch", "-c", "side")
    commit(taker, "side.py")
    git(taker, "switch", "spare")
    git(taker, "merge", "--no-ff", "--no-commit", "side")
    assert "A merge is under way" in refusal_of(giver, taker)


@also_in_a_clone
def test_work_that_comes_back_replaces_what_it_had_left_but_no_later_edit(giver, taker):
    there = packing.pack(giver, taker)
    unpacking.unpack(taker, there, "bob", {})
    commit(taker, "cart.py", "total = 3\n")
    (taker / "notes.md").unlink()

    (giver / "cart.py").write_text("A later edit.\n")
    with pytest.raises(Problem, match=r"own work in cart\.py"):
        move(taker, giver, there.uncommitted)
    (giver / "cart.py").write_text("total = 2\n")
    assert move(taker, giver, there.uncommitted) == ("rounding", 1, 0)
    assert files_in(giver) == files_in(taker)
    assert git(giver, "status", "--porcelain") == ""


def test_for_another_host_what_is_pushed_is_left_to_its_remote(tmp_path, main):
    here, there = tmp_path / "here", tmp_path / "there"
    git(main, "clone", main, there)
    commit(main, "pushed.py")
    git(main, "clone", main, here)
    commit(here, "unpushed.py")
    packed = packing.pack(here, None)
    with pytest.raises(Problem, match="Run `git fetch`"):
        unpacking.unpack(there, packed, "bob", {})
    git(there, "fetch")
    assert unpacking.unpack(there, packed, "bob", {}).commits == 2
    assert files_in(there) == files_in(here)


def test_work_from_before_the_first_commit_moves_too(tmp_path):
    for name in ("one", "two"):
        git(tmp_path, "init", name)
    (tmp_path / "one/a.py").write_text("a\n")
    assert move(tmp_path / "one", tmp_path / "two")[1:] == (0, 1)
    assert (tmp_path / "two/a.py").read_text() == "a\n"


def test_work_over_the_limit_is_refused_before_it_is_read(giver, taker):
    with (giver / "dump.sql").open("wb") as file:
        file.truncate(100 * 1024**3)
    assert "and we move 50" in refusal_of(giver, taker)


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_is_not_overwritten(giver, taker, flag):
    git(taker, "update-index", flag, "cart.py")
    (taker / "cart.py").write_text("total = 3\n")
    assert "your own work in cart.py" in refusal_of(giver, taker)

    (taker / "cart.py").write_text("total = 1\n")
    move(giver, taker)
    assert files_in(taker) == files_in(giver)
