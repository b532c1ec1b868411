"""Real CLIs that change their folder, are restored by a plugin, or start with no hooks of ours."""

import shlex
from pathlib import Path

import pytest

from fleet.attention import recovery_prompts
from fleet.terminal import processes, runtimes
from tests.support import until
from tests.support.clis import CLIS, as_options
from tests.support.documents import git, repository
from tests.support.strays import RealStray
from tests.support.worktrees import linked_worktree

pytestmark = pytest.mark.guarantee(8)


def adopt(agent):
    found = agent.adopt()
    agent.service.fleet("recovery", "alert", "--agent", agent.name)
    return found


def record_of(agent):
    return agent.service.api.get(f"/agents/{agent.name}")


def has_saved(agent, words):
    """Claude Code writes a turn a moment after its end. Until then there is nothing to resume."""
    transcripts = Path(agent.lab["home"]).glob(f".{agent.runtime}/*/**/*.jsonl")
    return any(words in path.read_text(errors="replace") for path in transcripts)


def remembers(agent, words):
    agent.say("Where were we?")
    return words in "\n".join(agent.turn_with("Where were we?")["context"])


def test_claude_needs_no_restart_and_is_followed_into_a_worktree(service):
    main = repository(service.folder / "entered")
    (main / "own.json").write_text("{}")
    agent = RealStray(service, "claude", "--arg=--settings=own.json", worktree=main)
    assert adopt(agent)["notes"] == []
    agent.say("hello")
    until(lambda: "% of context used" in agent.screen(), 30, agent.screen)
    agent.idle()

    agent.result_of('TOOL EnterWorktree {"name": "fix"}')
    agent.idle()
    agent.worktree = main / ".claude/worktrees/fix"

    assert record_of(agent)["worktree"] == str(agent.worktree)
    agent.hand_off("restart")
    process = agent.runtime_process()
    assert (process.cwd(), process.cmdline()[-1]) == (
        str(agent.worktree),
        f"--settings={main}/own.json",
    )
    assert "worktree-fix" in "\n".join(agent.turn_with("You were restarted")["context"])
    assert agent.episodes() == []


@pytest.mark.parametrize(
    ("flags", "goes_on"),
    [("--disallowedTools WebFetch", True), pytest.param("", False, marks=pytest.mark.nightly)],
)
def test_one_that_a_plugin_has_restored_is_bound_and_not_doubled(service, flags, goes_on):
    agent = RealStray(service, "claude", *as_options(["--disallowedTools", "WebFetch"]), hooks=True)
    adopt(agent)
    agent.stream_until_stopped("SLOW 300")
    shell = ["env", "-i", *map("=".join, agent.runtime_process().environ().items())]
    agent.tmux("new-window", "-d", "cat")
    agent.tmux("kill-pane", "-t", agent.pane)
    agent.needs("gone")
    line = f"{shlex.join(shell)} claude --continue {flags}"
    agent.pane = agent.tmux("new-window", "-P", "-F", "#{pane_id}", "-c", agent.worktree, line)

    revived = service.fleet("revive", agent.name, "--json")

    assert revived["pane"] == agent.pane
    running = processes.every(runtimes.get("claude"))
    assert [each.cwd() for each in running].count(str(agent.worktree)) == 1
    if goes_on:
        assert "differs" not in revived["revival"]
        agent.turn_with(recovery_prompts.RESUMED)
    else:
        assert "differs in its command, so it is not told to go on" in revived["revival"]
        agent.hand_off("restart")
        assert "WebFetch" in agent.runtime_process().cmdline()


@pytest.mark.nightly
def test_codex_loads_our_hooks_in_one_restart_that_keeps_its_conversation(service):
    agent = RealStray(service, "codex", *as_options(CLIS["codex"].flags))
    agent.type("The till is yours.")
    agent.turn_with("The till is yours.")

    [note] = adopt(agent)["notes"]
    assert f"`fleet revive {agent.name}` resumes" in note
    agent.quit()
    assert "in its own conversation" in service.fleet("revive", agent.name)

    assert remembers(agent, "The till is yours.")
    until(lambda: record_of(agent)["context_percent"] is not None, 30, agent.screen)


@pytest.mark.nightly
@pytest.mark.parametrize(
    ("runtime", "resumes"), [("claude", True), ("codex", True), ("opencode", False)]
)
def test_one_whose_worktree_was_moved_is_revived_there(service, runtime, resumes):
    main = repository(service.folder / f"{runtime} shop")
    worktree = linked_worktree(main, f"{runtime}-old")
    agent = RealStray(service, runtime, worktree=worktree, hooks=True)
    if runtime == "codex":  # as a person's answer would, where the lab trusts only the worktree
        with Path(agent.lab["home"], ".codex/config.toml").open("a") as config:
            config.write(f'[projects."{main}"]\ntrust_level = "trusted"\n')
    adopt(agent)
    agent.say("The till is yours.")
    agent.idle()
    if resumes:
        until(lambda: has_saved(agent, "The till is yours."))
    agent.kill()
    agent.needs("crashed")
    moved = worktree.with_name(f"{runtime}-new")
    git(main, "worktree", "move", worktree, moved)

    service.fleet("agent", "move", agent.name, moved)

    assert ("in its own conversation" in service.fleet("revive", agent.name)) == resumes
    assert agent.runtime_process().cwd() == str(moved)
    assert remembers(agent, "The till is yours.")  # in a new one, from its briefing
