"""In an agent's pane or folder, a person's commands need no name. They still speak as before."""

from fleet.terminal import runtimes
from tests.support import until
from tests.support.documents import repository
from tests.support.panes import Agent, Fake


def test_the_nearest_worktree_says_who_is_meant(service):
    outer = Fake(service)
    inner = Agent(service, "manual", worktree=repository(outer.worktree / "inner"))
    below = outer.worktree / "src"
    below.mkdir(exist_ok=True)

    assert f"For {outer.name}" in service.fleet("send", "--wait", "Go on.", cwd=below)
    until(lambda: outer.submitted() == ["Go on."])
    assert service.fleet("agent", "show", "--json", cwd=inner.worktree)["name"] == inner.name
    service.fleet("todo", "add", "Round the prices.", cwd=below)
    assert "Round the prices." in service.fleet("todo", "list", "--agent", outer.name)
    assert service.fleet("whoami", "--json", cwd=below)["role"] == "operator"

    assert "required: text" in service.fleet("send", inner.name, cwd=below, code=2)
    assert "required: name" in service.fleet("agent", "retire", cwd=below, code=2)
    assert "required: name" in service.fleet("agent", "show", code=2)
    under_an_agent = {runtimes.get("codex").session_variables[0]: "1"}
    service.fleet("send", "Go on.", cwd=below, code=2, **under_an_agent)
    assert "identity-hidden" in service.fleet("todo", "list", cwd=below, code=1, **under_an_agent)


def test_in_a_shared_worktree_only_the_pane_says(service):
    first = Fake(service)
    second = Agent(service, "manual", worktree=first.worktree)
    refusal = service.fleet("agent", "show", cwd=first.worktree, code=2)
    assert "Several agents work here" in refusal and second.name in refusal

    in_its_pane = {"TMUX": f"{first.socket},1,0", "TMUX_PANE": first.pane}
    shown = service.fleet("agent", "show", "--json", cwd=first.worktree, **in_its_pane)
    assert shown["name"] == first.name
