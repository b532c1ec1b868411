"""The whole cycle on the real CLIs, judged by what their mock model received."""

import json
import re
from pathlib import Path

import pytest

from tests.support import until
from tests.support.documents import commit, git, long_snapshot, snapshot
from tests.support.panes import Real

RESUME = "Your briefing is in your context"
MARKER = "The last line says marzipan."


def briefed(turn):
    """What hooks added to the model's context."""
    return "\n".join(text for text in turn["context"] if "Briefing for" in text)


def test_claude_writes_40_kb_with_its_own_tool_and_gets_it_back_from_the_briefing(service):
    agent = Real(service, "claude", "--record-hooks")
    agent.say("hello")
    agent.idle()
    agent.type("/fleet-compact-extended now")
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
    part = r"\[Briefing for \S+, part (\d+) of \d+\]\n(.*?)(?=\[Briefing for|</system-reminder>|\Z)"
    pieces = dict(re.findall(part, "\n".join(resumed["context"]), re.DOTALL))
    assert MARKER in pieces[max(pieces)]
    assert all(line in "".join(pieces.values()) for line in text.splitlines())
    assert "compacted, not restarted" in briefed(resumed)
    assert git(agent.worktree, "status", "--porcelain") == ""


@pytest.mark.parametrize("runtime", ["claude", "codex", "gemini"])
def test_compact_and_then_clear_each_carry_50_kb_whole(service, runtime):
    agent = Real(service, runtime)
    agent.api.post("/directives", {"text": "Never deploy on Friday.", "tag": "hard"})
    agent.say("hello")
    for number, action in enumerate(["compact", "clear"], 1):
        agent.idle()
        handoff = agent.begin(action)
        text = long_snapshot(handoff["nonce"], 48, f"{MARKER} {action}")
        agent.stage_and_end_turn(handoff, text)
        service.handoff_is(handoff, "done", seconds=45)
        until(lambda n=number: sum(RESUME in p for p in agent.prompts()) == n, 30, agent.screen)
        context = briefed(agent.turn_with(RESUME)).replace("&lt;", "<").replace("&gt;", ">")
        assert all(line in context for line in text.splitlines())
        assert "[hard] Never deploy on Friday." in context
    assert len(agent.requests("compact")) >= 1
    assert "hello" not in agent.turn_with(RESUME)["context"]


@pytest.mark.parametrize("runtime", ["claude", "codex"])
def test_restart_and_sleep_end_the_process_and_brief_a_new_one(service, runtime):
    agent = Real(service, runtime)
    agent.allow_restart()
    agent.say("hello")
    for action in ("restart", "sleep"):
        agent.idle()
        handoff = agent.begin(action)
        late = agent.send(f"sent during the {action}")
        agent.stage_and_end_turn(
            handoff, snapshot(handoff["nonce"], big_picture=f"Before {action}.")
        )
        service.handoff_is(handoff, "done", seconds=45)
        if action == "sleep":
            agent.seen_as("asleep")
            [woken] = service.fleet("wake", agent.name, "--json")["items"]
            service.handoff_is(woken, "done", seconds=45)
        agent.refresh_pane()
        turn = agent.turn_with("You were restarted" if action == "restart" else "been woken")
        assert f"Before {action}." in briefed(turn)
        assert "## Where you are" in briefed(turn)
        assert "hello" not in turn["context"]
        service.send_is(late, "delivered")
        assert agent.turn_with(late["text"])["time"] > turn["time"]
        assert agent.prompts().count(late["text"]) == 1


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
    head = briefed(turn).partition("part 1 of")[2].partition("## Big picture")[0]
    for change in ("was main, is now hotfix", "Add one.py", "Add two.py"):
        assert change in head


@pytest.mark.parametrize("runtime", ["claude", "codex"])
def test_a_failed_compaction_is_held_and_can_be_retried(service, runtime):
    agent = Real(service, runtime)
    agent.say("hello")
    agent.idle()
    agent.control(compact_status=400)
    agent.stage_and_end_turn(handoff := agent.begin())
    assert service.handoff_is(handoff, "held")["reason"] == "action-failed"
    assert not any(RESUME in prompt for prompt in agent.prompts())
    agent.control(compact_status=200)
    service.fleet("handoff", "retry", handoff["id"])
    service.handoff_is(handoff, "done")


def test_too_little_to_compact_is_shown(service):
    agent = Real(service, "claude")
    agent.submit(handoff := agent.begin())
    assert "compact" in service.handoff_is(handoff, "held")["detail"].partition("failed:")[2]
    assert agent.prompts() == []


@pytest.mark.parametrize("runtime", ["claude", "codex"])
def test_a_compaction_without_a_snapshot_is_unplanned_and_still_briefed(service, runtime):
    agent = Real(service, runtime)
    agent.api.post("/snapshots", snapshot(big_picture="From an hour of work.").encode())
    agent.say("hello")
    agent.idle()
    first = agent.api.get("/whoami")["session"]
    agent.type("/compact")
    second = until(lambda: (now := agent.api.get("/whoami")["session"]) != first and now)
    agent.say("go on")
    assert re.search(
        r"with no handoff.*Big picture, \d+ s ago\s+From an hour",
        briefed(agent.turn_with("go on")),
        re.S,
    )
    assert agent.api.get("/whoami")["session"] == second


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
    assert "\n".join(result["context"]).count("Your context is nearly full") == 1
    assert handoff["nonce"] in "\n".join(result["new"])
    assert not any("Autopilot requests" in prompt for prompt in agent.prompts())


def test_codex_reports_its_own_figure_for_context_use(service):
    agent = Real(service, "codex")
    agent.say("TOKENS 95000")
    percent = until(lambda: service.api.get(f"/agents/{agent.name}")["context_percent"])
    assert 45 < percent < 55


@pytest.mark.parametrize("runtime", ["claude", "codex", "gemini"])
def test_a_gate_denies_a_command_and_an_unlock_is_good_once(service, runtime):
    allowed = {"claude": ["--arg=--allowedTools=Bash"], "gemini": ["--arg=--yolo"]}
    agent = Real(service, runtime, *allowed.get(runtime, ["--arg=-s", "--arg=workspace-write"]))
    directive = service.fleet(
        "directive", "add", "No deploys.", "--tag", "hard", "--agent", agent.name, "--json"
    )
    gate = service.fleet("gate", "add", directive["id"], "deployed", "--json")
    command = "echo x >> deployed"
    prompt = f'TOOL exec_command {{"cmd": "{command}"}}' if runtime == "codex" else f"RUN {command}"
    for attempt in (1, 2, 3):
        if attempt == 2:
            service.fleet("gate", "unlock", gate["id"])
        agent.say(prompt)
        until(lambda n=attempt: len(agent.requests("tool_result")) == n, 30, agent.screen)
    assert "No deploys." in "\n".join(agent.requests("tool_result")[0]["new"])
    assert (agent.worktree / "deployed").read_text() == "x\n"


def test_claude_calls_an_mcp_tool_as_itself(service):
    config = {"mcpServers": {"fleet": {"command": service.program, "args": ["mcp"]}}}
    options = [f"--arg=--mcp-config={json.dumps(config)}", "--arg=--allowedTools=mcp__fleet"]
    options += ["--env", "ENABLE_TOOL_SEARCH=false"]
    agent = Real(service, "claude", *options)
    agent.api.post("/snapshots", snapshot(big_picture="Found through MCP.").encode())

    def tool_is_offered():
        count = len(agent.requests())
        agent.say("hello")
        until(lambda: len(agent.requests()) > count)
        return "mcp__fleet__read_briefing" in agent.requests()[-1]["tools"]

    until(tool_is_offered, 60)
    agent.say("TOOL mcp__fleet__read_briefing {}")
    [result] = until(lambda: agent.requests("tool_result"), 30, agent.screen)
    assert f"Briefing for {agent.name}" in "\n".join(result["new"])
    assert "Found through MCP." in "\n".join(result["new"])
