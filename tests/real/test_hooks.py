"""Hooks of the real CLIs in the situations that they used to miss."""

import json
from pathlib import Path

import pytest

from tests.support import until
from tests.support.documents import long_snapshot, snapshot
from tests.support.panes import Real
from tests.support.unplanned import compact_unplanned, missing_lines


@pytest.mark.parametrize("runtime", ["claude", "codex"])
def test_a_cli_that_compacts_by_itself_is_briefed_whole_with_the_web_server_stopped(parts, runtime):
    agent = Real(parts, runtime)
    text = long_snapshot("", 40, "The last line says marzipan.")
    agent.api.post("/snapshots", text.encode())
    parts.stop("serve")
    for number in range(2):
        assert missing_lines(text, compact_unplanned(agent, number)) == []


def test_in_plan_mode_the_answer_is_the_snapshot_and_no_dialog_opens(service):
    agent = Real(service, "claude", "--arg=--permission-mode=plan", "--record-hooks")
    agent.say("hello")
    agent.idle()
    handoff = agent.begin()
    text = snapshot(handoff["nonce"], big_picture="Given as an answer.")

    agent.type(f"TOOL Write {json.dumps({'file_path': handoff['path'], 'content': text})}")
    [denied] = until(lambda: agent.requests("tool_result"), 30, agent.screen)
    assert "Give the whole snapshot as your answer" in "\n".join(denied["new"])
    told = agent.turn_with("Your snapshot was refused")
    assert "You are in plan mode" in "\n".join(told["new"])

    service.handoff_is(handoff, "held")  # the mock model answers nothing unless told to
    agent.idle()
    agent.type("SAY " + text.replace("\n", "\\n"))
    done = service.handoff_is(handoff, "done", seconds=60)
    assert service.api.get(f"/snapshots/{done['snapshot']}")["big_picture"] == "Given as an answer."
    assert "PermissionRequest" not in Path(agent.lab["hooks"]).read_text()


@pytest.mark.parametrize("runtime", ["codex", "gemini"])
@pytest.mark.nightly
def test_in_plan_mode_other_clis_hand_off_from_their_answer_too(service, runtime):
    options = ["--arg=--approval-mode=plan"] if runtime == "gemini" else []
    agent = Real(service, runtime, *options)
    agent.say("hello")
    agent.idle()
    if runtime == "codex":
        agent.keys("BTab")
    until(lambda: "plan" in "".join(agent.screen().splitlines()[-7:]).lower(), 30, agent.screen)

    handoff = service.handoff_is(agent.request("clear"), "held", seconds=60)
    assert "give the whole snapshot as your answer" in handoff["detail"]
    agent.idle()
    agent.type("SAY " + snapshot(handoff["nonce"]).replace("\n", "\\n"))
    service.handoff_is(handoff, "done", seconds=60)


def test_a_subagent_is_not_told_to_hand_off_and_the_handoff_waits_for_it(service):
    agent = Real(service, "claude", "--arg=--allowedTools=Bash")
    work = "RUN touch started; until test -e go; do sleep 0.1; done"
    call = {"description": "wait", "prompt": work, "run_in_background": True}
    for_the_subagent = json.dumps(call).replace("RUN", "\\u0052UN")  # hidden from the mock for now
    agent.say(f"TOOL Agent {for_the_subagent}")
    until((agent.worktree / "started").exists, 60, agent.screen)
    agent.idle()

    agent.stage_and_end_turn(handoff := agent.begin())
    assert service.handoff_is(handoff, "held")["reason"] == "running-work"
    assert agent.requests("compact") == []

    (agent.worktree / "go").touch()  # its end is news to the agent, which has to write again
    asked_again = until(
        lambda: [p for p in agent.prompts() if "so it is stale" in p], 60, agent.screen
    )
    assert len(asked_again) == 1
    for result in agent.requests("tool_result"):
        assert "snapshot" not in "\n".join(result["new"])
    handoff = service.handoff_is(handoff, "held")
    agent.idle()
    agent.stage_and_end_turn(handoff)
    service.handoff_is(handoff, "done", seconds=60)
