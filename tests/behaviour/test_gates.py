"""A gate denies a shell command before it runs."""

import pytest

from tests.support.clis import CLIS, as_options
from tests.support.panes import Real


@pytest.mark.shows("Gates")
def test_a_gate_denies_a_command_and_an_unlock_is_good_once(service, runtime):
    agent = Real(service, runtime, *as_options(CLIS[runtime].allowing_commands))
    directive = service.fleet(
        "directive", "add", "No deploys.", "--tag", "hard", "--agent", agent.name, "--json"
    )
    gate = service.fleet("gate", "add", directive["id"], "deployed", "--json")
    prompt = agent.cli.run("echo x >> deployed")

    assert "No deploys." in agent.result_of(prompt)
    service.fleet("gate", "unlock", gate["id"])
    assert "No deploys." not in agent.result_of(prompt)
    assert "No deploys." in agent.result_of(prompt)
    assert (agent.worktree / "deployed").read_text() == "x\n"
