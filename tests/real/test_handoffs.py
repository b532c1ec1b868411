"""What is particular to one real CLI in a handoff, judged by what its mock model received."""

import json
import re
from pathlib import Path

import pytest

from tests.support import until
from tests.support.documents import commit, git, long_snapshot, snapshot
from tests.support.panes import Real
from tests.support.unplanned import briefed

RESUME = "Your briefing is in your context"
MARKER = "The last line says marzipan."


def test_claude_writes_40_kb_with_its_own_tool_and_gets_it_back_from_the_briefing(service):
    agent = Real(service, "claude", "--record-hooks")
    agent.say("hello")
    agent.idle()
    agent.type("/fleet-compact extended now")
    told = "\n".join(agent.turn_with("Hand off")["context"])
    handoff = agent.api.get("/handoffs")["items"][0]
    assert handoff["path"] in told
    assert handoff["nonce"] in told
    service.handoff_is(handoff, "held")  # the mock model writes nothing unless told to
    agent.api.post(f"/handoffs/{handoff['id']}/cancel")

    agent.idle()
    handoff = agent.begin(form="extended")
    text = long_snapshot(handoff["nonce"], 40, MARKER)
    assert len(text.encode()) > 40_000
    agent.type(f"TOOL Write {json.dumps({'file_path': handoff['path'], 'content': text})}")
    done = service.handoff_is(handoff, "done", seconds=60)

    assert service.api.raw(f"/snapshots/{done['snapshot']}/raw") == text.encode()
    assert "PermissionRequest" not in Path(agent.lab["hooks"]).read_text()
    resumed = agent.turn_with(RESUME)
    [compaction] = agent.requests("compact")
    assert [turn for turn in agent.requests() if turn["time"] > compaction["time"]] == [resumed]
    # Claude Code may show the file again by itself, so look only inside our numbered parts.
    part = r"\[Briefing for \S+, part (\d+) of \d+\][^\n]*\n(.*?)(?=\[Briefing for|</system-reminder>|\Z)"
    pieces = dict(re.findall(part, "\n".join(resumed["context"]), re.DOTALL))
    assert MARKER in pieces[max(pieces)]
    assert all(line in "".join(pieces.values()) for line in text.splitlines())
    assert "compacted, not restarted" in briefed(resumed)
    assert git(agent.worktree, "status", "--porcelain") == ""


def test_saved_under_claude_and_resumed_under_codex(service):
    agent = Real(service, "claude")
    codex = agent.start_lab("codex", False, "80x30")
    agent.allow_restart(codex, "codex")
    agent.paste("a draft")  # holds the request, which the mock model could not answer
    agent.shows("draft")
    handoff = agent.request("restart", runtime="codex")
    agent.submit(handoff, snapshot(handoff["nonce"], big_picture="Written under Claude."))
    agent.keys("C-u")
    service.handoff_is(handoff, "done", seconds=45)
    assert "Written under Claude." in briefed(agent.turn_with(RESUME, codex))
    assert service.api.get(f"/agents/{agent.name}")["runtime"] == "codex"
    assert len(service.api.get("/snapshots", agent=agent.name)["items"]) == 1


@pytest.mark.guarantee(4)
def test_the_resume_waits_for_a_slow_compaction_and_opens_with_the_drift(service):
    agent = Real(service, "claude")
    agent.say("hello")
    agent.idle()
    agent.control(compact_seconds=4)
    agent.stage_and_end_turn(handoff := agent.begin())
    service.handoff_is(handoff, "acting")
    git(agent.worktree, "switch", "-c", "hotfix")
    commit(agent.worktree, "one.py")
    commit(agent.worktree, "two.py")
    assert not any(RESUME in prompt for prompt in agent.prompts())
    service.handoff_is(handoff, "done")
    turn = agent.turn_with(RESUME)
    assert turn["time"] > agent.requests("compact")[0]["time"] + 4
    head = briefed(turn).partition("# Briefing for")[2].partition("## Big picture")[0]
    for change in ("was main, is now hotfix", "Add one.py", "Add two.py"):
        assert change in head


def test_too_little_to_compact_is_shown(service):
    agent = Real(service, "claude")
    agent.submit(handoff := agent.begin())
    assert "compact" in service.handoff_is(handoff, "held")["detail"].partition("failed:")[2]
    assert agent.prompts() == []


@pytest.mark.nightly
def test_codex_hands_off_from_its_sandbox_after_a_person_reviews_its_hooks(service):
    agent = Real(service, "codex", hooks=False, bind=False)
    settings = agent.launch_settings()
    variables = [f"--env={name}={value}" for name, value in settings["env"].items()]
    where = ["--worktree", agent.worktree, "--socket", agent.socket]
    service.fleet(
        "launch",
        agent.name,
        "--runtime",
        "codex",
        *where,
        *variables,
        "--",
        "-s",
        "workspace-write",
    )
    agent.refresh_pane()
    send = agent.send("$fleet-compact")
    until(lambda: service.api.get(f"/sends/{send['id']}")["reason"] == "dialog", 60, agent.screen)
    assert not service.api.get(f"/sends/{send['id']}")["typed"]
    for key in ("2", "Enter"):
        service.fleet("dialog", "answer", agent.name, key, "--screen", agent.screen_token())
    service.send_is(send, "delivered")
    handoff = until(lambda: agent.api.get("/handoffs")["items"])[0]
    assert handoff["nonce"] in "\n".join(agent.turn_with("Hand off")["context"])
    service.handoff_is(handoff, "held")
    service.api.post(f"/handoffs/{handoff['id']}/cancel")

    agent.idle()
    handoff = agent.begin()
    (agent.worktree / "draft.md").write_text(snapshot(handoff["nonce"]))
    script = f"curl -sm2 {service.url}/healthz || cp draft.md .fleet/restart/{agent.name}.md"
    agent.type(f"TOOL exec_command {json.dumps({'cmd': script})}")
    service.handoff_is(handoff, "done", seconds=60)
    assert "whole cents" in briefed(agent.turn_with(RESUME))


def test_autopilot_tells_an_agent_whose_turn_never_idles(service):
    agent = Real(service, "claude", "--arg=--allowedTools=Bash")
    service.fleet("autopilot", "handoff", "--agent", agent.name, "--threshold", 30)
    agent.control(input_tokens=150_000)
    agent.say("RUN until test -e go; do sleep 0.1; done")
    handoff = until(lambda: agent.api.get("/handoffs")["items"], 30, agent.screen)[0]
    agent.control(input_tokens=1200)
    (agent.worktree / "go").touch()
    [result] = until(lambda: agent.requests("tool_result"))
    assert "\n".join(result["context"]).count("finish the edit in hand") == 1
    assert handoff["nonce"] in "\n".join(result["new"])
    assert not any("Autopilot requests" in prompt for prompt in agent.prompts())
