import subprocess

import psutil

from tests.support import until
from tests.support.documents import repository
from tests.support.strays import Stray, path_with_stand_in


def pane_of(agent):
    return agent.service.api.get(f"/agents/{agent.name}")["pane"]


def panes_of(agent):
    return agent.tmux("list-panes", "-a", "-F", "#{pane_id}").split()


def test_restarts_under_a_shell_keep_the_pane_and_end_in_a_shell(service):
    agent = Stray(service, "fleet-stand-in --model big")
    agent.tmux("new-session", "-d", "cat")
    agent.adopt()

    for _ in range(2):
        agent.hand_off("restart")
        assert pane_of(agent) == agent.pane
        assert agent.process().cmdline()[2:] == ["--model", "big"]

    agent.shows("ready")
    agent.keys("C-d")
    until(lambda: agent.value_of("pane_current_command") == "bash")
    agent.keys('echo "token=[$FLEET_TOKEN]"', "Enter")
    until(lambda: "token=[]" in agent.screen(), what=agent.screen)
    agent.keys("exit", "Enter")
    until(lambda: agent.pane not in panes_of(agent))


def test_a_pane_whose_own_command_is_the_agent_outlasts_a_sleep_and_closes_at_an_exit(service):
    agent = Stray(service, shell=False)
    agent.adopt()

    agent.hand_off("sleep")
    [woken] = service.fleet("wake", agent.name, "--json")["items"]
    service.handoff_is(woken, "done")

    assert panes_of(agent) == [pane_of(agent)] == [agent.pane]
    agent.tmux("new-session", "-d", "cat")
    agent.shows("ready")
    agent.keys("C-d")
    until(lambda: agent.pane not in panes_of(agent))


def test_a_shell_with_another_job_is_left_alone(service):
    agent = Stray(service, "sleep 300 & fleet-stand-in")
    shell = psutil.Process(int(agent.value_of("pane_pid")))
    [job] = [child for child in shell.children() if child.name() == "sleep"]
    agent.adopt()

    agent.hand_off("restart")

    assert shell.children() == [job]
    assert panes_of(agent) == [agent.pane, pane_of(agent)]
    assert len(agent.tmux("list-sessions").splitlines()) == 1
    assert "Stand-in agent" not in agent.screen()
    assert agent.value_of("remain-on-exit") == "off"


def test_binding_records_the_flags_unless_a_command_is_set(service):
    agent = Stray(service, "fleet-stand-in --model big")
    service.fleet("agent", "add", agent.name, "--runtime", "stand-in", "--worktree", agent.worktree)

    agent.bind()
    assert agent.adopt()["command"][1:] == ["--model", "big"]

    service.fleet("agent", "command", agent.name, "--", "fleet-stand-in", "--model", "small")
    agent.bind()
    assert agent.adopt()["command"][1:] == ["--model", "small"]


def test_a_first_launch_that_fails_says_why_and_leaves_nothing(service):
    worktree = repository(service.folder / "first launch")
    socket = service.folder / "first.sock"
    service.sockets.add(socket)
    files = set(worktree.iterdir())
    launch = (
        "launch",
        "first",
        "--runtime",
        "stand-in",
        "--worktree",
        worktree,
        "--socket",
        socket,
    )
    path = path_with_stand_in(service)

    assert "program-missing" in service.fleet(*launch, code=1, PATH="/nowhere")
    assert "bad-variable" in service.fleet(*launch, "--env", "a b=c", code=1)
    said = service.fleet(*launch, "--", "--unknown", code=1, PATH=path)

    assert "unknown option '--unknown'" in said
    assert "no-such-agent" in service.fleet("attach", "first", code=1)
    assert set(worktree.iterdir()) == files
    assert not subprocess.run(
        ["tmux", "-S", socket, "list-panes", "-a"], capture_output=True
    ).stdout
    assert service.fleet(*launch, "--json", PATH=path)["state"] == "ready"
    assert "name-taken" in service.fleet(*launch, code=1, PATH=path)
