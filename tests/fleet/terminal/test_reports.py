"""What each runtime makes of its hooks' payloads. The payloads were recorded on the real CLIs."""

import json
import time

import pytest

from fleet.hooks.reports import HookEvent
from fleet.terminal import runtimes
from tests.support import LAB

RECORDED = [
    (path.parent.name, path.stem)
    for path in sorted(LAB.glob("hooks/*/*.json"))
    if path.stem.partition("-")[0] in (*runtimes.get(path.parent.name).events, "statusLine")
    and path.parent.name != "copilot"  # most of its hooks name no transcript
]
BEFORE_TOOL = {"claude": "PreToolUse", "codex": "PreToolUse", "gemini": "BeforeTool"}
STAGED = "/tmp/demo/shop/.fleet/restart/ada.md"


def report(runtime, name, **changes):
    payload = json.loads((LAB / "hooks" / runtime / f"{name}.json").read_text())
    return HookEvent(**runtimes.get(runtime).report(name.partition("-")[0], payload | changes))


def tool_call(runtime, tool, **arguments):
    return report(runtime, BEFORE_TOOL[runtime], tool_name=tool, tool_input=arguments)


def transcript(tmp_path, *records):
    path = tmp_path / "transcript.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return str(path)


def patch(*paths):
    files = "".join(f"*** Add File: {path}\n+It's done.\n" for path in paths)
    return f"*** Begin Patch\n{files}*** End Patch\n"


@pytest.mark.parametrize(("runtime", "name"), RECORDED)
def test_every_hook_names_its_session_and_its_transcript(runtime, name):
    event = report(runtime, name)
    assert len(event.session_id) == 36
    assert event.transcript_path.endswith(".jsonl")
    assert not event.planning


@pytest.mark.parametrize(
    ("runtime", "hook"), [("claude", "Stop"), ("codex", "Stop"), ("gemini", "AfterAgent")]
)
def test_a_turn_ends_with_its_answer(runtime, hook):
    assert report(runtime, hook).answer == "Done."


@pytest.mark.parametrize("runtime", ["claude", "codex"])
def test_a_subagent_is_known_by_its_id(runtime):
    assert not report(runtime, "PostToolUse").subagent
    assert report(runtime, "PostToolUse", agent_id="aaf5ac957f38996cf").subagent


def test_a_gemini_subagent_is_known_by_its_waiting_parent_however_late_we_look(tmp_path):
    path = transcript(
        tmp_path,
        {"toolCalls": [{"name": "invoke_agent", "status": "scheduled", "timestamp": "10:00:02"}]},
        {"toolCalls": [{"name": "invoke_agent", "status": "success", "timestamp": "10:00:06"}]},
    )

    def is_subagent(at, tool="run_shell_command"):
        changes = {"transcript_path": path, "timestamp": at, "tool_name": tool}
        return report("gemini", "BeforeTool", **changes).subagent

    assert is_subagent("10:00:04")
    assert not is_subagent("10:00:01")
    assert not is_subagent("10:00:07")
    assert not is_subagent("10:00:03", tool="invoke_agent")


def test_claude_says_when_it_is_planning():
    assert report("claude", "UserPromptSubmit", permission_mode="plan").planning


def test_codex_is_planning_if_the_turn_began_so(tmp_path):
    path = transcript(
        tmp_path,
        {"payload": {"turn_id": "first", "collaboration_mode_kind": "plan"}},
        {"payload": {"turn_id": "second", "collaboration_mode_kind": "default"}},
    )
    assert report("codex", "Stop", transcript_path=path, turn_id="first").planning
    assert not report("codex", "Stop", transcript_path=path, turn_id="second").planning


def test_claude_lists_what_still_runs_when_its_turn_ends():
    tasks = [
        {"type": "local_agent", "description": "Review the cart"},
        {"type": "shell", "command": "make", "status": "completed"},
    ]
    event = report("claude", "Stop", background_tasks=tasks, session_crons=[{"prompt": "Poll"}])
    running = [(each.kind, each.label) for each in event.background]
    assert running == [("subagent", "Review the cart"), ("schedule", "Poll")]
    assert report("codex", "Stop").background is None


@pytest.mark.parametrize(
    ("runtime", "tool", "arguments"),
    [
        ("claude", "Bash", {"command": "git push"}),
        ("claude", "bash", {"command": "git push"}),
        ("claude", "Monitor", {"command": "git push", "description": "Watch the push"}),
        ("claude", "mcp__workspace__bash", {"command": "git push"}),
        ("codex", "Bash", {"command": "git push"}),
        ("codex", "exec_command", {"cmd": "git push"}),
        ("codex", "shell", {"command": ["bash", "-lc", "git push"]}),
        ("codex", "shell", {"command": ["git", "push"]}),
        ("gemini", "run_shell_command", {"command": "git push"}),
    ],
)
def test_gates_see_the_command_of_every_tool_that_runs_one(runtime, tool, arguments):
    assert tool_call(runtime, tool, **arguments).command == "git push"


def test_the_text_of_a_patch_is_no_command():
    assert tool_call("codex", "apply_patch", command=patch("deploy.sh")).command == ""


@pytest.mark.parametrize(
    "line",
    [
        "fleet check f",
        "fleet task done 'It rounds to cents.'",
        "'/opt/my tools/fleet' handoff begin --action clear 2>&1",
        "fleet check .fleet/restart/ada.md && fleet handoff commit",
        'fleet directive add --tag hard "Never push; ask first && wait"',
        "fleet todo add 'Run `make` and $(date)'\nfleet state set port 80 >/dev/null",
        "fleet propose \\\n  'Round once'  # it's a rule",
        f"cat > {STAGED} <<'END'\nIt's `done`; $(really)\nrm -rf x\nEND",
        "mkdir -p .fleet/restart && cat <<END >>.fleet/restart/ada.todos.md\n- [ ] \\`a\\`\nEND\n",
        f"printf '%s' text | tee {STAGED}",
        f"cat {STAGED}",
        f"curl -sS --data-binary @{STAGED} $FLEET_URL/api/v1/handoffs/3/snapshot",
    ],
)
def test_a_command_that_only_serves_the_handoff_is_housekeeping(line):
    assert tool_call("claude", "Bash", command=line).housekeeping


@pytest.mark.parametrize(
    "line",
    [
        "git commit -am x && fleet check f",
        "fleet check f; make",
        "fleet check f\nmake",
        "fleet check f & make",
        "fleet brief | sh",
        "fleet brief > README.md",
        'fleet todo add "$(make)"',
        "fleet todo add `make`",
        "fleet check <(make)",
        "fleet check f # it's\nmake #'",
        "fleet send bob hello",
        "git commit -m 'fleet check'",
        "myfleet check f",
        f"make > {STAGED}",
        f"cp {STAGED} notes.md",
        f"echo x | tee {STAGED} cart.py",
        f"cat > {STAGED} <<END\n`make`\nEND",
        f"cat > {STAGED} <<'END'\ntext\nEND\nmake",
        f"cat > cart.py <<'END'\n{STAGED}\nEND",
        "curl -o cart.py http://localhost/api/v1/handoffs",
        "fleet check 'unclosed",
        "",
    ],
)
def test_a_command_with_any_other_part_is_work(line):
    assert not tool_call("claude", "Bash", command=line).housekeeping


@pytest.mark.parametrize(
    ("path", "is_staged"),
    [
        (STAGED, True),
        (".fleet/restart/ada.spool.md", True),
        ("/tmp/demo/shop/.fleet/restart/../../notes.md", False),
        ("/tmp/demo/shop/my.fleet/restart/ada.md", False),
        ("/tmp/demo/shop/tests/.fleet/restart/ada.md", False),
        ("/tmp/demo/shop/.fleet/restart/src/ada.md", False),
        ("docs/.fleet/restart/ada.md", False),
    ],
)
def test_only_a_write_to_a_staged_file_is_housekeeping(path, is_staged):
    calls = [
        tool_call("claude", "Write", file_path=path),
        tool_call("gemini", "write_file", file_path=path),
        tool_call("codex", "apply_patch", command=patch(path)),
        tool_call("codex", "Bash", command=f"apply_patch <<'END'\n{patch(path)}END"),
    ]
    assert [call.housekeeping for call in calls] == [is_staged] * 4


@pytest.mark.parametrize(
    "line",
    [
        "git status",
        "cd /tmp/demo/shop && git status --short && git --no-pager log --oneline -5 | head -3",
        "git -C '/tmp/my shop' diff --stat HEAD@{1} 2>/dev/null; git branch -vv; git stash list",
        f"wc -l {STAGED} && sed -n '1,40p' {STAGED} && fleet check {STAGED}",
        "ls -la .fleet/restart; date -u +%FT%TZ; /usr/bin/grep -c nonce cart.py",
        "find . -name '*.py' | sort | uniq -c",
        "fleet status",
        "git branch -a --contains HEAD; git branch --list 'fix/*'",
    ],
)
def test_a_command_that_surely_changes_nothing_is_read_only(line):
    assert tool_call("claude", "Bash", command=line).read_only
    assert tool_call("codex", "exec_command", cmd=line).read_only
    assert tool_call("gemini", "run_shell_command", command=line).read_only


@pytest.mark.parametrize(
    "line",
    [
        *("git status && git commit -am x", "git status > notes", "git diff --output=notes"),
        *("git branch new", "git branch -D old", "git stash", "git tag v1", "git remote add a b"),
        *("git -c core.pager=make log", "git reflog expire --all", "git config user.name x"),
        *("sed -i s/a/b/ cart.py", "sed -n 1p -i cart.py", "sed -n '1w notes' cart.py"),
        *("sed -n '1p ; w notes' cart.py", "git log >&2024.log"),
        *("find . -delete", "find . -exec rm {} +", "find . $ACTION", "rg --pre make x"),
        *("sort -o cart.py cart.py", "uniq a b", "date -s now", "ls | xargs rm", "cat $(make)"),
        *(
            "scripts/test",
            "./ls",
            "pytest",
            "PAGER=make git log",
            "> cart.py",
            "fleet send a b",
            "",
        ),
    ],
)
def test_a_command_that_may_change_something_is_not_read_only(line):
    assert not tool_call("claude", "Bash", command=line).read_only


@pytest.mark.parametrize(
    ("runtime", "reads", "writes"),
    [
        ("claude", "Read", "Edit"),
        ("codex", "view_image", "write_stdin"),
        ("gemini", "read_file", "replace"),
        ("opencode", "read", "edit"),
        ("copilot", "view", "create"),
    ],
)
def test_each_runtimes_own_reading_tools_are_read_only(runtime, reads, writes):
    def is_read_only(tool):
        payload = {"tool_name": tool, "tool_input": {"file_path": "cart.py"}}
        hook = BEFORE_TOOL.get(runtime, "PreToolUse")
        return runtimes.get(runtime).report(hook, payload)["read_only"]

    assert is_read_only(reads)
    assert not is_read_only(writes)
    assert not is_read_only(f"mcp__other__{reads}")


def test_a_very_long_word_does_not_hold_up_the_hook():
    began = time.process_time()
    assert tool_call("claude", "Bash", command=f"echo '{'a' * 600_000}'").read_only
    assert time.process_time() - began < 2


def test_a_patch_that_also_changes_the_work_is_work():
    assert not tool_call("codex", "apply_patch", command=patch(STAGED, "cart.py")).housekeeping


def test_our_mcp_tools_are_housekeeping_and_those_of_others_are_not():
    assert tool_call("claude", "mcp__any_name__submit_handoff").housekeeping
    assert tool_call("gemini", "mcp_fleet_create_spool").housekeeping
    assert not tool_call("claude", "mcp__pager__create_handoff").housekeeping


@pytest.mark.parametrize(
    ("env", "folder"),
    [({"HOME": "/home/dev"}, "/home/dev/.copilot"), ({"COPILOT_HOME": "/moved"}, "/moved")],
)
def test_copilots_transcript_is_found_from_its_environment(env, folder):
    path = runtimes.get("copilot").transcript_of("7", env)
    assert path == f"{folder}/session-state/7/events.jsonl"


@pytest.mark.parametrize(
    ("command", "is_allowed"),
    [
        ("fleet recall 'whole cents' --limit 3", True),
        ('fleet todo add "Round the refunds."', True),
        ("fleet brief", True),
        ("fleet briefing", False),
        ("fleet token list", False),
        ("fleet brief; rm -r .", False),
        ("fleet brief > Makefile", False),
        ("fleet brief\nrm -r .", False),
        ('fleet recall "$(rm -r .)"', False),
        ("fleet recall `rm -r .`", False),
        ("touch x", False),
    ],
)
def test_copilot_is_spared_a_dialog_only_for_a_step_of_ours_alone(command, is_allowed):
    copilot = runtimes.get("copilot")
    asked = report("copilot", "PermissionRequest", toolInput={"command": command})
    assert bool(copilot.output("PermissionRequest", dict(asked))) == is_allowed


@pytest.mark.parametrize(
    ("command", "edits"),
    [
        ("perl -Ilib t/cart.t", False),
        ("perl -Mstrict t/cart.t", False),
        ("perl -0777pi -e 1 t/cart.t", True),
        ("sed -Ei.bak 1d t/cart.t", True),
    ],
)
def test_only_the_switch_for_it_makes_perl_or_sed_edit_in_place(command, edits):
    given = {"tool_name": "Bash", "tool_input": {"command": command}, "cwd": "/shop"}
    event = report("claude", "PostToolUse", **given)
    named = ["/shop/t/cart.t"]
    assert (event.read, event.edited) == (([], named) if edits else (named, []))


def test_a_damaged_record_of_another_session_does_not_hide_a_parked_ones_pane(tmp_path):
    (tmp_path / "sessions").mkdir()
    records = [[], {"parkedJobId": "a", "pid": None}, {"parkedJobId": "a", "pid": 7}]
    for number, record in enumerate(records):
        (tmp_path / f"sessions/{number}.json").write_text(json.dumps(record))
    assert runtimes.get("claude").panes_showing({"CLAUDE_JOB_DIR": f"{tmp_path}/jobs/a"}) == [7]


def test_a_limit_of_codex_ends_when_its_full_window_resets(tmp_path):
    windows = {
        "primary": {"used_percent": 100.0, "window_minutes": 300, "resets_at": 1798272000},
        "secondary": {"used_percent": 40.0, "window_minutes": 10080, "resets_at": 1798772000},
    }
    error = {"message": "No more.", "codex_error_info": "usage_limit_exceeded"}
    events = [{"rate_limits": windows}, {"type": "task_complete", "error": error}]
    line = {"type": "event_msg", "timestamp": "2026-12-26T06:00:00Z"}
    path = transcript(tmp_path, *(line | {"payload": event} for event in events))
    stop, _ = runtimes.get("codex").stop_unreported(path, after=0)
    assert (stop.is_limit, stop.resets_at) == (True, 1798272000)
