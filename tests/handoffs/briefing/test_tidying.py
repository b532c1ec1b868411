"""Nothing private stays in a worktree once it has been read, since a build may pack it."""

import subprocess
import sys
import tarfile

import pytest

from tests.support import until
from tests.support.documents import snapshot
from tests.support.hooks import fire
from tests.support.panes import Fake

PROJECT = '[project]\nname = "shop"\nversion = "1"\n'


def private_files(agent):
    return sorted(path.name for path in agent.worktree.glob(".fleet/*/*.md"))


def test_a_package_built_after_a_handoff_and_a_transfer_holds_nothing_of_them(service, tmp_path):
    giver = Fake(service, hooks=True)
    taker = Fake(service, hooks=True, worktree=giver.worktree)
    service.fleet("directive", "add", "Never mention the merger.", "--agent", giver.name)
    service.handoff_is(giver.request("clear"), "done")
    assert "merger" in giver.briefing_file()
    service.fleet("transfer", giver.name, taker.name, "--wait")
    assert "merger" in taker.briefing_file()

    until(lambda: not private_files(giver), 30, lambda: str(private_files(giver)))

    (giver.worktree / "pyproject.toml").write_text(PROJECT)
    build = [sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", tmp_path]
    subprocess.run(build, cwd=giver.worktree, check=True, capture_output=True)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as package:
        packed = [package.extractfile(each).read() for each in package if each.isfile()]
    assert packed and not [text for text in packed if b"merger" in text]


@pytest.mark.parametrize(("words", "is_needed"), [(3_000, False), (20_000, True)])
def test_a_briefing_outlasts_the_first_tool_only_if_hooks_could_not_carry_it(
    service, words, is_needed
):
    agent = Fake(service, hooks=True)
    agent.api.post("/snapshots", snapshot(s4="Long. " * words).encode())
    fire(agent, "UserPromptSubmit", prompt="Go on")
    fire(agent, "SessionStart", source="compact")
    path = agent.worktree / f".fleet/briefings/{agent.name}.md"

    def after_a_tool(**arguments):
        fire(agent, "PreToolUse", tool_name="Bash", tool_input=arguments)
        fire(agent, "UserPromptSubmit", prompt="And on")  # it waits until that tool is stored
        return path.exists()

    assert after_a_tool(command=f"cat {path}")
    assert after_a_tool(command="uv build") == is_needed
    fire(agent, "Stop")
    until(lambda: not path.exists())


def test_the_snapshot_of_a_cancelled_handoff_moves_into_the_state_folder(service):
    agent = Fake(service, hooks=True)
    handoff = agent.begin("clear")
    half = f"Half of it <!-- snapshot-nonce: {handoff['nonce']} -->"
    (agent.worktree / f".fleet/restart/{agent.name}.md").write_text(half)
    service.api.post(f"/handoffs/{handoff['id']}/cancel")

    agent.say("Never mind")

    until(lambda: not private_files(agent))
    assert (service.home / f"unarchived/{agent.name}.md").read_text() == half
