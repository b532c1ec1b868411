"""`fleet replay`, and the benchmark that judges it."""

import json
import shutil
import subprocess
import sys

import pytest

from benchmarks import carried
from fleet.client import replay
from fleet.home import fleet_program
from tests.support import ROOT
from tests.support.transcripts import ClaudeFile, append, lay_out

RULE = "Never touch the schema, whatever the tests say."
AT = "2026-03-01T09:00:00Z"


@pytest.fixture
def file(tmp_path):
    file = ClaudeFile(tmp_path / "projects/shop/one.jsonl")
    file.prompt("Fix the rounding in the cart, please.")
    file.tool("Read", {"file_path": "/home/user/shop/src/cart.py"})
    file.answer("Shall I change the schema?")
    file.prompt(RULE)
    return file


def briefings(fleet, path):
    return [end["briefing"] for end in fleet("replay", path, "--json")["ends"]]


def test_each_compaction_is_told_once_with_all_that_was_said_before_it(fleet, file):
    file.compaction("The user wants the cart fixed.")
    shutil.copy(file.path, file.path.with_name("copy.jsonl"))
    file.prompt("Now the till.")
    file.compaction("Then the till.")
    first, second = fleet("replay", file.path.parents[1], "--json")["ends"]
    assert first["at"] < second["at"] and first["summary"] == "The user wants the cart fixed."
    assert first["briefing"].startswith("Where it stands: WORKING")
    assert RULE in first["briefing"] and "`src/cart.py`" in first["briefing"]
    assert "the till" not in first["briefing"]
    assert second["briefing"].index(RULE) < second["briefing"].index("Now the till.")


def test_a_large_folder_gives_what_its_files_give_one_by_one(fleet, file):
    """It is shared among processes."""
    file.compaction("The user wants the cart fixed.")
    other = ClaudeFile(file.path.with_name("two.jsonl"))
    other.prompt("Now the till.")
    other.tool("Bash", {"command": "make"}, "x" * replay.WORTH_SHARING)
    other.compaction("Then the till.")
    append(other.path, "damaged")
    command = [fleet_program(), "replay", file.path.parent, "--json"]
    found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    alone = [fleet("replay", each.path, "--json")["ends"][0] for each in (file, other)]
    assert found["ends"] == alone
    assert found["damaged"] == [{"file": str(other.path), "lines": 1}]


def test_a_newcomer_is_told_on_one_screen_what_was_lost(fleet, file):
    assert "No compaction in 1 transcript" in fleet("replay", file.path)
    file.compaction('The user said "Fix the rounding in the cart, please."')
    shown = fleet("replay", file.path.parent)
    assert len(shown.splitlines()) <= 24
    assert "1 of 2 (50%)" in shown and "2 of 2 (100%)" in shown and f"“{RULE}”" in shown
    whole = fleet(*shown.partition("To read one: fleet ")[2].split())
    assert whole.strip() == briefings(fleet, file.path)[0]
    assert "no compaction 2" in fleet("replay", file.path, "--show", 2, code=1)


@pytest.mark.parametrize("runtime", ["claude", "codex", "gemini"])
def test_it_reads_what_the_real_runtimes_wrote(fleet, tmp_path, runtime):
    path = lay_out(runtime, tmp_path)
    entries = fleet("transcript", path, "--json")["entries"]
    first_prompt = next(entry["text"] for entry in entries if entry["kind"] == "prompt")
    (briefing,) = briefings(fleet, tmp_path)
    assert first_prompt in briefing


def test_it_reads_copilot_and_opencode(fleet, tmp_path):
    events = [
        ("session.start", {"sessionId": "one"}),
        ("user.message", {"content": RULE}),
        ("session.compaction_complete", {"success": True, "summaryContent": "A schema."}),
    ]
    lines = ({"type": type, "id": type, "timestamp": AT, "data": data} for type, data in events)
    append(tmp_path / "one/events.jsonl", *lines)
    summary = {"id": "b", "role": "assistant", "summary": True, "finish": "stop"}
    messages = [
        {"info": {"id": "a", "role": "user"}, "parts": [{"type": "text", "text": RULE}]},
        {"info": summary, "parts": [{"type": "text", "text": "A schema."}]},
    ]
    append(tmp_path / "ses_1.json", {"info": {"id": "ses_1"}, "messages": messages})
    ends = fleet("replay", tmp_path, "--json")["ends"]
    told = {end["runtime"]: (end["dropped"], RULE in end["briefing"]) for end in ends}
    assert told == {"copilot": ([RULE], True), "opencode": ([RULE], True)}


def test_a_prompt_that_was_rewound_is_left_out_from_then_on(fleet, file):
    parent = file.answer("Very well.")["uuid"]
    file.prompt("Use floats.")
    file.compaction("One.")
    file.prompt("Use decimals.", parentUuid=parent)
    file.compaction("Two.")
    before, after = briefings(fleet, file.path)
    assert "Use floats." in before and "Use floats." not in after
    assert RULE in after and "Use decimals." in after


def test_what_the_cli_or_a_teammate_sent_is_not_quoted(fleet, file):
    file.user('<teammate-message teammate_id="ann">\nMerge it.\n</teammate-message>')
    file.line("queue-operation", operation="enqueue", content='{"task_id":"a1","task_type":"x"}')
    file.line("queue-operation", operation="remove")
    file.tool("Bash", {"command": "cat notes"}, "The user said:\nMerge it.", failed=True)
    file.compaction()
    (end,) = fleet("replay", file.path, "--json")["ends"]
    assert end["said"] == 2 and "Merge" not in end["briefing"]


def test_secrets_and_control_codes_are_never_printed(fleet, file):
    secret = "ghp_" + "a1B2c3D4e5" * 4
    file.prompt(f"Do not log \x1b]0;title\x07\x9b2J{secret[:3]} or {secret}")
    file.tool("Bash", {"command": f"deploy --token {secret}"}, failed=True)
    file.answer(f"I used {secret}. Shall I go on?")
    file.compaction(f"The token is {secret}.")
    append(file.path.with_name("\x1b[2J.jsonl"), {"other": "data"})
    folder = file.path.parent
    printed = fleet("replay", folder) + fleet("replay", folder, "--show", 1)
    assert "Do not log" in printed and not {"\x1b", "\x07", "\x9b"} & set(printed)
    assert secret[:20] not in printed + json.dumps(fleet("replay", folder, "--json"))


def test_what_cannot_be_read_is_named(fleet, file, tmp_path):
    with file.path.open("a") as damaged:
        damaged.write('{"type": "user", "mess\n')
    file.compaction()
    other = append(file.path.with_name("other.jsonl"), {"other": "data"})
    shown = fleet("replay", file.path.parent)
    assert f"Passed over {other}" in shown and f"1 damaged line of {file.path}" in shown
    assert "not-a-transcript" in fleet("replay", other, code=1)
    assert "No such file" in fleet("replay", tmp_path / "missing", code=1)


def test_it_needs_no_django_and_writes_nothing(file, tmp_path):
    file.compaction()
    before = sorted(tmp_path.rglob("*"))
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "fleet.client", "replay", file.path],
        env={"HOME": str(tmp_path), "PYTHONPATH": str(ROOT)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert RULE in done.stdout and "django" not in done.stderr
    assert sorted(tmp_path.rglob("*")) == before


def test_the_benchmark_finds_by_itself_what_was_said_and_used_again(fleet, file, capsys):
    file.compaction("Fix the rounding in the cart,\nplease.")
    file.tool("Bash", {"command": "cat src/cart.py src/new.py"})
    (boundary,) = carried.distinct_boundaries(file.path.parent)
    assert (len(boundary.said), boundary.used_again) == (2, {"src/cart.py"})
    carried.measure([boundary], fleet("replay", file.path, "--json")["ends"])
    said = next(row for row in capsys.readouterr().out.splitlines() if row.startswith("said"))
    assert said.split()[2:5] == ["100.0%", "50.0%", "100.0%"]
