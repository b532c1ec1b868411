import subprocess
from functools import partial

import pytest

from fleet import clock
from fleet.client import mcp
from fleet.client.blaming import question_about
from fleet.errors import Problem
from fleet.repo import git
from handoffs.models import Commit
from tests.support import rows
from tests.support.transcripts import ClaudeFile, agent_here, follow

pytestmark = pytest.mark.django_db(transaction=True)
OWN = "def total(cart):\n"
WRITTEN = "    return sum(item.price for item in cart)\n}\n"


def run_git(folder, *words):
    who = ("-c", "user.name=A", "-c", "user.email=a@example.com")
    subprocess.run(["git", *who, *words], cwd=folder, check=True, capture_output=True)


def commit(folder):
    run_git(folder, "add", "-A")
    run_git(folder, "commit", "-m", "More")


def blame(caller, target):
    question = question_about(str(target))
    return caller.read("/blame", **{name: value for name, value in question.items() if value})


@pytest.fixture
def shop(tmp_path):
    folder = tmp_path / "shop"
    run_git(tmp_path, "init", "shop")
    (folder / "cart.py").write_text(OWN)
    commit(folder)
    return folder


@pytest.fixture
def writer(shop, tmp_path):
    agent = agent_here("writer", worktree=str(shop), repository=git.repository(shop))
    file = ClaudeFile(tmp_path / "talk.jsonl")
    file.prompt("Add up the prices in the cart.", cwd=str(shop))
    follow(agent, file.path)
    edit = {"file_path": f"{shop}/cart.py", "old_string": OWN, "new_string": OWN + WRITTEN}
    file.tool("Edit", edit)
    file.tool("Bash", {"command": "git commit -m Add"}, "[main 12ab34c] Add")
    file.tool("Bash", {"command": "git commit -qm More"})
    (shop / "cart.py").write_text(OWN + WRITTEN)
    follow(agent, file.path)
    return agent


def test_an_uncommitted_line_names_its_agent_task_and_request(operator, shop, writer, monkeypatch):
    monkeypatch.chdir(shop)
    found = blame(operator, "cart.py:2")
    assert (found["agent"], found["task"]) == ("writer", writer.tasks.get().pk)
    assert found["entry"] == writer.entries.get(tool="Edit").pk
    assert found["asked"] == "Add up the prices in the cart."


def test_a_line_is_found_from_a_clone_after_a_rename_and_a_move(operator, shop, writer, tmp_path):
    commit(shop)
    run_git(shop, "mv", "cart.py", "till.py")
    commit(shop)
    run_git(tmp_path, "clone", "shop", "copy")
    (tmp_path / "copy/till.py").write_text(f"import os\n{OWN}{WRITTEN}")
    assert blame(operator, tmp_path / "copy/till.py:3")["agent"] == "writer"


@pytest.mark.parametrize("way", ["squash", "rebase"])
def test_a_line_is_found_after_its_commit_was_rewritten(operator, shop, writer, way):
    run_git(shop, "branch", "-m", "trunk")
    run_git(shop, "switch", "-c", "prices")
    commit(shop)
    run_git(shop, "switch", "trunk")
    (shop / "tax.py").write_text("RATE = 19\n")
    commit(shop)
    if way == "squash":
        run_git(shop, "merge", "--squash", "prices")
        commit(shop)
    else:
        run_git(shop, "rebase", "trunk", "prices")

    assert question_about(f"{shop}/cart.py:2")["committed_at"]
    assert blame(operator, shop / "cart.py:2")["entry"] == writer.entries.get(tool="Edit").pk


def test_the_command_prints_who_wrote_it_and_what_was_asked(
    operator, shop, writer, fleet, monkeypatch
):
    monkeypatch.setattr("fleet.client.commands.tasks.Api", partial(rows.ApiInPlace, operator))
    entry = writer.entries.get(tool="Edit")

    said = fleet("blame", f"{shop}/cart.py:2")
    assert said.startswith("writer, ")
    assert f"task {writer.tasks.get().pk}, session {entry.session_id}, entry {entry.pk}" in said
    assert said.endswith(
        f"/entries/{entry.pk}/\nA person had asked:\n    Add up the prices in the cart.\n"
    )
    assert fleet("blame", "12ab34c", "--json")["agent"] == "writer"
    assert fleet("blame", f"{shop}/cart.py:1").startswith("Not known. ")


def test_an_agents_tool_names_the_call(shop, writer, monkeypatch):
    monkeypatch.setattr(mcp, "Api", partial(rows.ApiInPlace, rows.Caller(writer)))
    monkeypatch.chdir(shop)
    found = mcp.server._tool_manager.get_tool("blame").fn(target="cart.py:2")
    assert found["entry"] == writer.entries.get(tool="Edit").pk


def test_no_agent_is_named_for_a_persons_line_a_common_one_or_another_repositorys(
    operator, shop, writer, tmp_path
):
    run_git(tmp_path, "init", "other")
    (tmp_path / "other/cart.py").write_text(OWN + WRITTEN)
    for target in ("shop/cart.py:1", "shop/cart.py:3", "other/cart.py:2"):
        found = blame(operator, tmp_path / target)
        assert found["agent"] is None and found["detail"]


def test_an_agent_learns_nothing_of_a_strangers_work(shop, writer):
    stranger = rows.Caller(rows.agent("stranger"))
    assert blame(rows.Caller(writer), shop / "cart.py:2")["agent"] == "writer"
    assert blame(stranger, shop / "cart.py:2")["agent"] is None
    assert blame(stranger, "12ab34c")["agent"] is None


def test_a_hash_finds_its_call_even_if_git_printed_none(operator, writer):
    Commit.objects.create(agent=writer, sha="fe" * 20, subject="More", at=clock.now())
    printed, quiet = writer.entries.filter(tool="Bash")
    assert blame(operator, "12ab34c" + "0" * 33)["entry"] == printed.pk
    assert blame(operator, "fefefefe")["entry"] == quiet.pk
    assert [hit["id"] for hit in operator.read("/transcripts/hits", q="fefefefe")["items"]] == [
        quiet.pk
    ]


def test_nothing_of_the_repositorys_settings_is_run(shop):
    (shop / ".gitattributes").write_text("* filter=a diff=a\n")
    for key in ("filter.a.clean", "diff.a.textconv", "core.fsmonitor"):
        run_git(shop, "config", key, f"touch {shop}/ran; cat")
    assert question_about(f"{shop}/cart.py:1")["committed_at"]
    assert not (shop / "ran").exists()


@pytest.mark.parametrize("target", ["cart.py", "cart.py:0", "cart.py:2", "gone.py:1", ".:1"])
def test_a_line_that_does_not_exist_is_refused(shop, target):
    with pytest.raises(Problem):
        question_about(f"{shop}/{target}")
