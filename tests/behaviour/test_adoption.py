"""A CLI that a person started is taken on where it runs."""

import pytest

from tests.support.clis import CLIS, as_options
from tests.support.documents import git, repository
from tests.support.strays import RealStray
from tests.support.worktrees import linked_worktree


@pytest.mark.shows("Adoption")
@pytest.mark.usually_on("codex")
def test_a_restart_keeps_the_pane_the_flags_and_the_config_folder(service, runtime):
    worktree = linked_worktree(repository(service.folder / f"{runtime} main"), f"{runtime}-linked")
    config = service.folder / f"{runtime}-config"
    flags = [*CLIS[runtime].flags, *CLIS[runtime].allowing_commands]
    options = ["--config-dir", config, *as_options(flags)]
    agent = RealStray(service, runtime, *options, worktree=worktree)
    old = agent.process()

    found = agent.adopt()
    assert (found["worktree"], found["needs_restart"]) == (str(worktree), True)
    agent.hand_off("restart")

    assert not old.is_running()
    assert agent.seen_as("ready")["pane"] == agent.pane
    assert agent.process().cmdline()[-len(flags) :] == flags
    assert str(config) in agent.process().environ().values()
    assert "Before the restart." in "\n".join(agent.turn_with("You were restarted")["context"])
    assert agent.adopt()["notes"] == []
    assert git(worktree, "status", "--porcelain") == ""
