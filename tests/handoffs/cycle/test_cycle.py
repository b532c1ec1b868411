"""The cycle through a real worker and real tmux."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from fleet.home import fleet_program
from tests.support import free_port, until
from tests.support.documents import commit, git, repository, snapshot
from tests.support.freezing import frozen
from tests.support.panes import Fake
from tests.support.service import Service


def kinds(agent):
    """What was submitted, in short."""
    names = {"snapshot to": "ask", "briefing is in": "resume"}
    return [next((n for words, n in names.items() if words in t), t) for t in agent.submitted()]


def hand_off(agent, action="compact"):
    agent.idle()
    return agent.service.handoff_is(agent.request(action), "done")


@pytest.mark.parametrize("hooks", [True, False])
@pytest.mark.both_stacks
def test_a_request_runs_the_cycle_and_other_sends_wait_for_it(service, hooks):
    agent = Fake(service, "pace=0.2", hooks=hooks)
    handoff = service.fleet("handoff", "request", agent.name, "--action", "compact", "--json")
    assert (
        service.refusal("/handoffs", {"agent": agent.name, "action": "clear"}).code
        == "handoff-live"
    )
    service.send_is(agent.send("afterwards"), "delivered")
    assert service.fleet("handoff", "show", handoff["id"], "--json")["state"] == "done"
    assert kinds(agent) == ["ask", "/compact", "resume", "afterwards"]
    assert git(agent.worktree, "status", "--porcelain") == ""


@pytest.mark.guarantee(1)
@pytest.mark.both_stacks
def test_each_bad_snapshot_has_its_own_cause_and_starts_no_action(service, tmp_path):
    agent, elsewhere = Fake(service), repository(tmp_path / "other")
    as_agent = {"FLEET_TOKEN": agent.token, "cwd": elsewhere}
    texts = {
        "missing": None,
        "empty": lambda nonce: "",
        "stale": snapshot,
        "nonce-missing": lambda nonce: snapshot(nonce)[:300],
        "nonce-mismatch": lambda nonce: snapshot("of-last-time"),
        "section-missing": lambda nonce: snapshot(nonce, s6=""),
        "not-a-snapshot": lambda nonce: f"Some notes.\n<!-- snapshot-nonce: {nonce} -->",
        "wrong-agent": lambda nonce: f"---\nagent: {Fake(service).name}\n---\n{snapshot(nonce)}",
    }
    for cause, text in texts.items():
        handoff = service.fleet("handoff", "begin", "--action", "compact", "--json", **as_agent)
        path = Path(handoff["path"])
        assert path == agent.worktree / f".fleet/restart/{agent.name}.md"
        if text:
            path.write_text(text(handoff["nonce"]))
            os.utime(path, (0, time.time() - 400 * (cause == "stale")))
        assert service.fleet("handoff", "commit", "--json", code=1, **as_agent)["cause"] == cause
        assert service.api.get(f"/handoffs/{handoff['id']}")["causes"][0]["cause"] == cause
        service.fleet("handoff", "cancel", handoff["id"])
    handoff = agent.begin()
    (astray := elsewhere / "snapshot.md").write_text(snapshot(handoff["nonce"]))
    assert "(wrong-path)" in service.fleet("handoff", "commit", astray, code=1, **as_agent)
    assert agent.submitted() == service.api.get("/snapshots", agent=agent.name)["items"] == []
    astray.rename(path) if astray.stat().st_dev == path.stat().st_dev else shutil.move(astray, path)
    assert "Now end your turn" in service.fleet("handoff", "commit", **as_agent)
    service.handoff_is(handoff, "done")


def test_a_refused_snapshot_goes_back_a_bounded_number_of_times(service):
    agent = Fake(service, "writes-nothing", hooks=True)
    held = service.handoff_is(agent.request(), "held")
    assert held["reason"] == "missing"
    assert kinds(agent) == ["ask"] * 3
    assert "refused (missing)" in agent.submitted()[-1]
    agent.say("an operator can talk to it meanwhile")
    agent.idle()
    agent.submit(held)
    service.handoff_is(held, "done")


@pytest.mark.both_stacks(nightly=True)
def test_a_held_compact_is_not_overtaken_and_work_after_the_snapshot_voids_it(service):
    agent = Fake(service, hooks=True)
    agent.paste("a person's draft")
    agent.shows("draft")
    agent.submit(handoff := agent.begin())
    held = service.handoff_is(handoff, "held")
    assert service.api.get(f"/sends/{held['send']}")["text"] == "/compact"
    assert agent.submitted() == []
    agent.keys("Enter")
    done = service.handoff_is(handoff, "done")
    assert kinds(agent) == ["a person's draft", "ask", "/compact", "resume"]
    assert done["nonce"] != handoff["nonce"]
    states = [each["state"] for each in service.api.get("/snapshots", agent=agent.name)["items"]]
    assert states == ["kept", "superseded"]


def test_an_agent_that_never_stops_working_is_asked_twice_more_and_then_held(service):
    agent = Fake(service, hooks=True)
    agent.say("spin")
    handoff = agent.begin()
    for _ in range(3):
        used = handoff["nonce"]
        agent.submit(handoff)
        agent.api.post("/events", {"event": "tool", "command": "make"})
        handoff = service.handoff_is(handoff, "requested", "held")
    assert (handoff["reason"], handoff["nonce"]) == ("stale", used)
    assert agent.submitted() == ["spin"]


def test_subagents_hold_any_action_and_shells_only_those_that_end_the_process(service):
    agent = Fake(service, hooks=True)
    agent.allow_restart()
    agent.say("start shell")
    hand_off(agent)
    assert "shell: watch the tests" in agent.briefing_file()
    for task, action in [("shell", "restart"), ("subagent", "compact")]:
        agent.say(f"start {task}")
        agent.idle()
        held = service.handoff_is(agent.request(action), "held")
        assert held["reason"] == "running-work"
        service.fleet("handoff", "cancel", held["id"])
    assert kinds(agent).count("/compact") == 1


def test_a_draft_holds_a_restart(service):
    agent = Fake(service)
    agent.allow_restart()
    agent.paste("x")
    agent.shows("draft")
    agent.submit(handoff := agent.begin("restart"))
    assert service.handoff_is(handoff, "held")["reason"] == "draft"
    agent.keys("BSpace")
    service.handoff_is(handoff, "done")


@pytest.mark.both_stacks(nightly=True)
def test_an_agent_that_exits_fails_its_handoff_and_cannot_begin_another(service):
    agent = Fake(service)
    handoff = agent.begin()
    agent.keys("C-d")
    assert service.handoff_is(handoff, "failed")["reason"] == "exited"
    agent.seen_as("exited")
    assert service.refusal("/handoffs", {"action": "compact"}, agent.api).code == "no-pane"


def test_an_agent_whose_briefing_cannot_be_fetched_is_told_how_to_get_it(tmp_path):
    env = {"FLEET_TOKEN": "any", "FLEET_URL": f"http://127.0.0.1:{free_port()}"}
    hook = [fleet_program(), "hook", tmp_path, "claude", "SessionStart"]
    done = subprocess.run(hook, env=env, input=b'{"source": "compact"}', capture_output=True)
    assert "fleet brief" in json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]


@pytest.mark.both_stacks(nightly=True)
def test_with_the_server_down_hooks_return_and_the_handoff_goes_on_from_files(parts):
    agent = Fake(parts, "compact-waits", hooks=True)
    directive = parts.api.post(
        "/directives", {"agent": agent.name, "text": "No pushes.", "tag": "hard"}
    )
    parts.fleet("gate", "add", directive["id"], "git push")
    handoff = agent.begin()
    parts.stop("worker")
    with frozen(parts, "serve"):  # worse than down: it never answers
        agent.type(f"snapshot to {handoff['path']}, with snapshot-nonce: {handoff['nonce']}")
        until(Path(handoff["path"]).exists)
        agent.shows("ready")
        parts.stop("serve")
    parts.start("worker")
    until(lambda: "/compact" in agent.submitted())
    parts.stop("worker")
    agent.log.with_suffix(".go").touch()
    agent.shows("ready")
    parts.start("worker")
    until(lambda: kinds(agent)[-1] == "resume")
    assert f".fleet/briefings/{agent.name}.md" in agent.submitted()[-1]
    assert "Rounding in the shop is mended" in agent.briefing_file()
    rules = json.loads((parts.home / f"gates/{agent.name}.json").read_text())
    assert [rule["pattern"] for rule in rules] == ["git push"]


def test_a_turn_taken_while_the_server_was_down_still_voids_the_snapshot(parts):
    agent = Fake(parts, hooks=True)
    parts.stop("worker")
    agent.submit(handoff := agent.begin())
    parts.stop("serve")
    agent.type("decide something new")
    until(lambda: "Carried on" in agent.screen())
    parts.start("serve")
    parts.start("worker")
    parts.handoff_is(handoff, "done")
    assert kinds(agent) == ["decide something new", "ask", "/compact", "resume"]


@pytest.mark.both_stacks(nightly=True)
def test_every_live_state_has_a_deadline_that_ends_in_held():
    with Service(up=False, FLEET_HANDOFF_STEP_SECONDS=1) as service:
        agent = Fake(service, "compact-waits", hooks=True)
        handoff = agent.begin()
        assert "No valid snapshot" in service.handoff_is(handoff, "held")["detail"]
        agent.submit(handoff)
        until(lambda: "action has ended" in service.api.get(f"/handoffs/{handoff['id']}")["detail"])
        assert kinds(agent) == ["/compact"]  # however long a compaction takes
        agent.log.with_suffix(".go").touch()
        service.handoff_is(handoff, "done")


@pytest.mark.both_stacks(nightly=True)
def test_autopilot_stops_after_three_handoffs_without_progress(service):
    agent = Fake(service, "stays-full", hooks=True)
    service.fleet("autopilot", "handoff", "--agent", agent.name)
    agent.say("work")
    assert "no progress" in until(
        lambda: service.api.get("/autopilot", agent=agent.name)["paused"], 90
    )
    assert kinds(agent).count("/compact") == 3
    said = f"{agent.name} stopped in a handoff. Autopilot stopped."
    until(lambda: said in str(service.api.get("/alerts")))


@pytest.mark.both_stacks(nightly=True)
def test_a_directive_passes_five_cycles_and_a_clear_word_for_word(service):
    agent = Fake(service, hooks=True)
    order = "Never deploy on Friday -- not even <!-- hotfixes -->."
    directive = service.fleet("directive", "add", order, "--agent", agent.name, "--json")
    for action in ["compact"] * 5 + ["clear"]:
        hand_off(agent, action)
        assert f"[auto] {order} (from operator)" in agent.briefing_file()
    service.fleet("directive", "retire", directive["id"])
    assert "Friday" not in service.fleet("brief", FLEET_TOKEN=agent.token)


@pytest.mark.both_stacks(nightly=True)
def test_a_fleet_sleeps_survives_a_reboot_and_wakes(parts):
    agents = [Fake(parts, hooks=True), Fake(parts, hooks=True)]
    for agent in agents:
        agent.allow_restart()
    for handoff in parts.fleet("sleep", "--all", "--json")["items"]:
        parts.handoff_is(handoff, "done")
    for agent in agents:
        parts.end_tmux(agent.socket)
        parts.sockets.add(agent.socket)
    for name in ("worker", "serve"):
        parts.stop(name)
        parts.start(name)
    shutil.rmtree(agents[1].worktree)
    assert [each["state"] for each in parts.api.get("/agents")["items"]] == ["asleep"] * 2
    assert parts.api.get("/snapshots", agent=agents[1].name, q="rounding")["items"]
    woken = {each["agent"]: each for each in parts.fleet("wake", "--all", "--json")["items"]}
    parts.handoff_is(woken[agents[0].name], "done")
    assert "been woken" in agents[0].submitted()[-1]
    assert parts.handoff_is(woken[agents[1].name], "held")["reason"] == "worktree-missing"


@pytest.mark.both_stacks(nightly=True)
def test_a_launched_pane_has_its_own_token_and_none_of_the_services_settings(service):
    other = Fake(service)
    other.tmux("set-environment", "-g", "FLEET_TOKEN", other.token)
    name, tree = f"{other.name}-2", repository(service.folder / f"#{other.name} it's")
    where = ["--worktree", tree, "--socket", other.socket]
    launched = service.fleet("launch", name, "--runtime", "stand-in", *where, "--json")
    import psutil

    process = psutil.Process(
        int(other.tmux("display", "-p", "-t", launched["pane"], "#{pane_pid}"))
    )
    assert process.cwd() == str(tree)
    me = service.fleet("whoami", "--json", FLEET_TOKEN=process.environ()["FLEET_TOKEN"])
    assert me["name"] == name
    assert "name-taken" in service.fleet("launch", name, "--runtime", "stand-in", *where, code=1)
    restart = service.fleet("handoff", "request", name, "--action", "restart", "--json")
    service.handoff_is(restart, "done")
    assert not process.is_running()
    assert service.api.get(f"/agents/{name}")["pane"] == launched["pane"]


@pytest.mark.both_stacks(nightly=True)
def test_the_batch_of_findings_reaches_the_agent_and_the_repository_wins(service):
    agent = Fake(service, hooks=True)
    agent.say("spin")
    commit(agent.worktree, "src/rates.py")
    tip = commit(agent.worktree, "tax.py")
    claims = (
        "- Branch: `feature`\n- Tip: 1234abc\n- `tax.py`, committed as 9f9f9f9\n- `src/gone.py`"
    )
    handoff = agent.begin()
    Path(handoff["path"]).write_text(text := snapshot(handoff["nonce"], s2=claims))
    told = until(
        lambda: agent.api.post("/events", {"event": "tool-done", "housekeeping": True})["context"]
    )
    found = agent.submit(handoff, text)["findings"]
    assert [(f["kind"], f["claimed"]) for f in found] == [
        ("conflict", "feature"),
        ("conflict", "1234abc"),
        ("unverifiable", "9f9f9f9"),
        ("unverifiable", "src/gone.py"),
    ]
    assert [f["actual"] for f in found[:2]] == ["main", tip]
    assert all(finding["text"] in told for finding in found)
    assert service.refusal(f"/findings/{found[0]['id']}", {"keep": "agent"}).code == "reason-needed"
    service.fleet(
        "handoff", "keep", found[0]["id"], "--reason", "It is next.", FLEET_TOKEN=agent.token
    )
    (agent.worktree / "tax.py").write_text("changed")
    briefing = agent.api.get("/briefing")["text"]
    assert briefing.index("files that changed: tax.py") < briefing.index("because: It is next.")


@pytest.mark.both_stacks
def test_a_sandboxed_agent_stages_directives_todos_and_a_spool_as_files(service):
    agent = Fake(service, hooks=True)
    folder = agent.worktree / ".fleet/restart"
    spool = "---\ntitle: Tax: rates\n---\n## What this is\nTax.\n## Position\n- Branch: dev\n## Likely next action\nGo."
    files = {
        "directives": "\ufeff- [HARD] No deploys.\r\n",
        "todos": "- [ ] Add a test\n- [x] Old",
        "spool": spool,
    }
    for kind, text in files.items():
        (folder / f"{agent.name}.{kind}.md").write_text(text)
    agent.say("staged")
    until(lambda: agent.api.get("/todos")["items"])
    briefing = agent.api.get("/briefing")["text"]
    assert "[hard] No deploys." in briefing
    assert "[pending] Add a test" in briefing
    assert "written as dev" in agent.api.post("/events", {"event": "prompt"})["context"]
    (folder / f"{agent.name}.spool.md").write_text(
        spool.replace("title:", "resolve: [default]\ntitle:")
    )
    agent.say("resolved")
    assert until(lambda: agent.api.get("/spools")["items"])[0]["title"] == "Tax: rates"


def test_an_agent_with_only_curl_runs_the_cycle_as_the_docs_show(service):
    from tests.support import ROOT

    script = (
        (ROOT / "docs/how-to/mcp-and-curl.md")
        .read_text()
        .partition("## With only curl")[2]
        .split("```")[1]
    )
    token = service.fleet("agent", "add", "by-hand", "--runtime", "manual", "--json")["token"]
    (service.folder / "snapshot.md").write_text(snapshot(big_picture="Carried by curl."))
    env = service.env | {"FLEET_TOKEN": token}
    done = subprocess.run(
        ["sh", "-ec", script.removeprefix("sh")],
        env=env,
        cwd=service.folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "Type /compact" in done.stdout
    assert "compacted, not restarted" in done.stdout
    assert "Carried by curl." in done.stdout
