"""Views that only a runtime's files tell from its own conversation."""

import json
import os
from types import SimpleNamespace

import pytest

from fleet.terminal import runtimes
from fleet.terminal.screen import Screen
from tests.support import LAB

SHOWN = '{"title": "shop work"}'  # the name on the captured composer


def screen(name):
    return Screen((LAB / "screens" / f"{name}.ansi").read_text())


@pytest.mark.parametrize(
    ("ours", "other", "is_held"),
    [
        ({"name": SHOWN}, {"name": "Other", "unwatched": True}, False),
        ({"name": SHOWN}, {"name": "Other"}, False),  # that one is in another terminal
        ({"name": "Ours", "unwatched": True}, {"name": SHOWN}, True),
        ({"name": "Ours", "unwatched": True}, {"name": SHOWN, "unwatched": True}, True),
        ({"name": "Ours"}, {"name": SHOWN}, True),  # ours is in another terminal
    ],
)
def test_claude_is_held_while_it_shows_another_background_session(tmp_path, ours, other, is_held):
    sessions = tmp_path / ".claude/sessions"
    sessions.mkdir(parents=True)
    records = [{"parkedJobId": "a"}, {"jobId": "a", **ours}, {"jobId": "b", **other}, []]
    for pid, record in enumerate(records):
        (sessions / f"{pid}.json").write_text(json.dumps(record))
    (sessions / "9.json").write_text('{"half')
    process = SimpleNamespace(pid=0, environment=lambda: {"HOME": str(tmp_path)})
    shown = screen("claude/idle-empty-background-session-w80")

    assert bool(runtimes.get("claude").lookalike_view(shown, process, "")) is is_held


def test_codexs_cut_footer_holds_sends_only_once_it_has_a_subagent(tmp_path):
    codex, transcript = runtimes.get("codex"), tmp_path / "rollout.jsonl"
    cut = screen("codex/idle-empty-footer-cut-short-w40")
    transcript.write_text('{"payload":{"type":"function_call","name":"exec_command"}}\n')
    assert not codex.lookalike_view(cut, None, str(transcript))

    transcript.write_text('{"payload":{"type":"function_call","name":"spawn_agent"}}\n')
    assert "larger" in codex.lookalike_view(cut, None, str(transcript))
    whole = screen("codex/idle-empty-main-thread-w80")
    assert not codex.lookalike_view(whole, None, str(transcript))


@pytest.mark.parametrize("folder", ["sessions/2027/01/02", "archived_sessions"])
@pytest.mark.parametrize(("source", "is_its_own"), [("user", True), ("tui_side_chat", False)])
def test_a_side_chat_is_told_from_a_fork_even_once_closed(tmp_path, folder, source, is_its_own):
    (tmp_path / folder).mkdir(parents=True)
    head = {"type": "session_meta", "payload": {"thread_source": source}}
    (tmp_path / folder / "rollout.jsonl").write_text(json.dumps(head) + "\n")
    named = str(tmp_path / "sessions/2027/01/02/rollout.jsonl")
    payload = {"session_id": "second", "source": "fork", "transcript_path": named}

    report = runtimes.get("codex").report("SessionStart", payload)

    expected = (False, "second", named) if is_its_own else (True, "", "")
    assert (report["subagent"], report["session_id"], report["transcript_path"]) == expected


def test_codex_is_never_found_in_its_side_chat(tmp_path):
    paths = [tmp_path / "rollout-own.jsonl", tmp_path / "rollout-side.jsonl"]
    for age, (path, source) in enumerate(zip(paths, ("user", "tui_side_chat"), strict=True)):
        head = {"id": path.stem, "source": "cli", "thread_source": source}
        path.write_text(json.dumps({"payload": head}) + "\n")
        os.utime(path, (age, age))

    found = runtimes.get("codex").conversation_of(1, {}, list(map(str, paths)))

    assert found == ("rollout-own", str(paths[0]))
