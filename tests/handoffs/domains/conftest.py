import json
from pathlib import Path

import pytest

from adepts import worktrees
from tests.support.domains import on_a_branch, shop_with_domains
from tests.support.world import Host, World


class Hand(World):
    """An agent in a linked worktree."""

    def __init__(self, host, main, branch):
        self.tree = on_a_branch(main, branch)
        super().__init__(on=host, name=branch, worktree=str(self.tree), repository="shop")
        worktrees.read_for(self.agent)

    def uses(self, tool, **arguments):
        """What its hook tells it after the call."""
        more = arguments.pop("more", {})
        call = {"tool_name": tool, "tool_input": arguments, "cwd": str(self.tree), **more}
        answer = Path(f"{self.hook('tool-done', **call)}.answer")
        self.report()
        said = answer.read_text() if answer.exists() else ""
        return json.loads(said)["hookSpecificOutput"]["additionalContext"] if said else ""

    def edits(self, name):
        (self.tree / name).write_text("changed\n")
        return self.uses("Edit", file_path=str(self.tree / name))


@pytest.fixture
def main(tmp_path):
    return shop_with_domains(tmp_path / "main")


@pytest.fixture
def hire(db, main, fleet):
    """After `fleet`, which moves the home that holds the mailbox."""
    host = Host()
    with host.patches:
        yield lambda branch: Hand(host, main, branch)


@pytest.fixture
def hand(hire, monkeypatch):
    hand = hire("refunds")
    hand.take("Add refunds to the shop, please.")
    hand.report()
    monkeypatch.chdir(hand.tree)
    return hand
