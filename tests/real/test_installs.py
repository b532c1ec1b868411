"""What `fleet install` writes has its effect on the real CLIs, on machines as people have them."""

import json
import secrets

import pytest

from fleet.terminal import runtimes
from tests.support import until
from tests.support.clis import TRUST_HOOKS
from tests.support.documents import repository, snapshot
from tests.support.panes import Real, lines_of
from tests.support.worktrees import linked_worktree, write_json

WRITE_TOOL = {"claude": "Write", "gemini": "write_file"}


@pytest.fixture
def main(service):
    return repository(service.folder / f"main-{secrets.token_hex(3)}")


@pytest.fixture
def worktree(main):
    return linked_worktree(main, f"{main.name}-linked")


def use_tool(agent, tool, **arguments):
    """Have the model call a tool, and return what it is told. A dialog would stop that."""
    earlier = len(agent.requests("tool_result"))
    agent.say(f"TOOL {tool} {json.dumps(arguments)}")
    [result, *_] = until(lambda: agent.requests("tool_result")[earlier:], 60, agent.screen)
    agent.idle()
    return "\n".join(result["new"])


def run(agent, command):
    if agent.runtime == "codex":
        return use_tool(agent, "exec_command", cmd=command)
    tool = "Bash" if agent.runtime == "claude" else "run_shell_command"
    return use_tool(agent, tool, command=command)


def hand_off(agent):
    """A whole compaction, after which hooks have given the model its snapshot."""
    agent.idle()
    handoff = agent.begin()
    agent.stage_and_end_turn(handoff, snapshot(handoff["nonce"], big_picture="Carried across."))
    agent.service.handoff_is(handoff, "done", seconds=60)
    context = "\n".join(agent.turn_with("follow the resume plan")["context"])
    assert "Carried across." in context.partition("Briefing for")[2]
    agent.idle()


@pytest.mark.parametrize("runtime", ["claude", "codex", "gemini"])
def test_in_a_linked_worktree_a_handoff_works_and_only_a_skills_steps_need_no_dialog(
    service, worktree, runtime
):
    agent = Real(service, runtime, worktree=worktree)
    run(agent, f"{service.program} directive add --tag hard 'Never push'")
    [directive] = service.api.get("/directives", agent=agent.name)["items"]
    assert directive["text"] == "Never push"
    assert service.api.get(f"/agents/{agent.name}")["turn_ended_at"]

    if runtime in WRITE_TOOL:
        staged = worktree / f".fleet/restart/{agent.name}.md"
        use_tool(agent, WRITE_TOOL[runtime], file_path=str(staged), content="A snapshot")
        assert staged.read_text().strip() == "A snapshot"

    hand_off(agent)
    agent.say(f"RUN {service.program} brief && {service.program} gate remove 1")
    agent.shows("dialog")


@pytest.mark.parametrize("runtime", ["claude", "codex", "gemini"])
@pytest.mark.nightly
def test_a_handoff_works_from_a_moved_folder(service, tmp_path, runtime):
    install = f"{service.program} install {runtime}"
    options = ["--config-dir", tmp_path / "moved", "--before", install]
    if runtime == "codex":
        options.append(f"--arg={TRUST_HOOKS}")
    agent = Real(service, runtime, *options, hooks=False)
    run(agent, f"{service.program} state set port 80")
    assert "80" in service.fleet("state", "list", "--agent", agent.name)
    hand_off(agent)


def test_claude_shows_the_users_status_line_and_we_read_its_context(service, main, worktree):
    theirs = {"statusLine": {"type": "command", "command": "echo a line of my own"}}
    write_json(main / ".claude/settings.local.json", theirs)
    agent = Real(service, "claude", worktree=worktree)
    agent.say("TOKENS 150000")
    until(lambda: service.api.get(f"/agents/{agent.name}")["context_percent"], 30, agent.screen)
    until(lambda: "a line of my own" in agent.screen(), 30, agent.screen)
    hand_off(agent)


@pytest.mark.nightly
def test_gemini_reads_its_briefing_keeps_our_commands_and_the_users_policies(
    service, main, tmp_path
):
    service.fleet("install", "codex", "--project", main)
    (main / ".gemini").mkdir()
    (main / ".gemini/settings.json").write_text("// Mine\n{}\n")
    policy = tmp_path / "moved/.gemini/policies/mine.toml"
    policy.parent.mkdir(parents=True)
    policy.write_text(
        '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "rm"\n'
        'decision = "deny"\npriority = 1\ndenyMessage = "Not on my machine"\n'
    )
    options = ["--config-dir", tmp_path / "moved", "--record-hooks"]
    agent = Real(service, "gemini", *options, worktree=main)

    briefing = main / ".fleet/briefings/earlier.md"
    briefing.parent.mkdir(exist_ok=True)
    briefing.write_text("Round the cart")
    assert "Round the cart" in use_tool(agent, "read_file", file_path=str(briefing))
    assert "Not on my machine" in run(agent, "rm cart.py")

    agent.say("/fleet-compact now")
    told = "\n".join(agent.turn_with("Skill: fleet-compact")["new"])
    assert "stand for the less-than and greater-than signs" in told
    agent.idle()

    # The escape keeps the mock from taking the subagent's task for the parent's.
    task = '{"agent_name": "generalist", "prompt": "\\u0054OOL list_directory {\\"dir_path\\": \\".\\"}"}'
    agent.say(f"TOOL invoke_agent {task}")
    until(lambda: len(tools_done(agent)) >= 3, 60, agent.screen)
    assert tools_done(agent) == {"read_file": False, "list_directory": True, "invoke_agent": False}

    agent.say('TOOL write_file {"file_path": "notes.md", "content": "x"}')
    agent.shows("dialog")


def tools_done(agent):
    """For each tool that has run, whether we take it for a subagent's."""
    payloads = [line["payload"] for line in lines_of(agent.lab["hooks"])]
    return {
        payload["tool_name"]: runtimes.get("gemini").report("AfterTool", payload)["subagent"]
        for payload in payloads
        if payload["hook_event_name"] == "AfterTool"
    }
