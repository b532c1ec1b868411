"""An agent comes back in its own tmux window, and in its worktree wherever that has gone."""

import pytest

from tests.support import until
from tests.support.strays import SHELL, Stray

pytestmark = pytest.mark.guarantee(8)


def windows_of(agent):
    form = "#{session_name}:#{window_index} #{?automatic-rename,,#{window_name}} #{window_panes}"
    return agent.tmux("list-windows", "-a", "-F", form).splitlines()


def adopted(service, **where):
    agent = Stray(service, **where)
    agent.adopt()
    service.fleet("recovery", "alert", "--agent", agent.name)
    return agent


def test_after_a_reboot_agents_have_the_same_sessions_and_windows(service):
    first = Stray(service, where=["-s", "shop #1", "-n", "api"])
    second, third = (Stray(service, socket=first.socket) for _ in range(2))
    first.tmux("move-window", "-s", second.pane, "-t", "shop #1:4")
    first.tmux("rename-window", "-t", second.pane, "code review")
    first.tmux("join-pane", "-s", third.pane, "-t", second.pane)
    agents = [second, third, first]
    for agent in agents:
        agent.adopt()
        service.fleet("recovery", "alert", "--agent", agent.name)
    before = windows_of(first)

    service.end_tmux(first.socket)
    service.sockets.add(first.socket)
    for agent in agents:
        agent.needs("gone")
        service.fleet("revive", agent.name)

    assert windows_of(first) == before == ["shop #1:0 api 1", "shop #1:4 code review 2"]


@pytest.mark.nightly
def test_it_takes_the_shell_that_a_plugin_has_restored_in_its_place(service):
    agent = adopted(service, where=["-s", "shop", "-n", "api"])
    service.end_tmux(agent.socket)
    service.sockets.add(agent.socket)
    agent.tmux("new-session", "-d", "-s", "shop", "-n", "api", "-c", agent.worktree, *SHELL)
    agent.needs("gone")

    service.fleet("revive", agent.name)

    assert windows_of(agent) == ["shop:0 api 1"]


def test_a_renamed_worktree_is_an_episode_until_the_agent_is_moved(service, tmp_path):
    agent = Stray(service, "fleet-stand-in --deny $PWD/secrets")
    agent.adopt()
    service.fleet("recovery", "alert", "--agent", agent.name)
    move = ("agent", "move", agent.name)
    repository = service.api.get(f"/agents/{agent.name}")["repository"]
    service.api.post("/directives", {"text": "No force pushes.", "repository": repository})
    assert "still-at-work" in service.fleet(*move, tmp_path, code=1)

    renamed = agent.worktree.rename(agent.worktree.with_name(f"{agent.name} again"))

    assert f"fleet agent move {agent.name} DIR" in agent.needs("worktree")["detail"]
    agent.kill()
    agent.needs("crashed")
    assert "worktree-gone" in service.fleet("revive", agent.name, code=1)
    assert "no-such-folder" in service.fleet(*move, tmp_path / "nowhere", code=1)
    assert f"fleet revive {agent.name}" in service.fleet(*move, renamed)

    service.fleet("revive", agent.name)
    process = agent.runtime_process()
    assert (process.cwd(), process.cmdline()[-1]) == (str(renamed), f"{renamed}/secrets")
    assert "No force pushes." in service.fleet("directive", "list", "--agent", agent.name)
    until(lambda: not agent.attention(), 30, agent.episodes)
