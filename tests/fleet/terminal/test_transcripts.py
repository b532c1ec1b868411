"""The readers, through `fleet transcript` and batch by batch. The older shapes are written here."""

import copy
import json
import os
import random
import subprocess
import sys
import tracemalloc
from collections import Counter

import pytest

from fleet.terminal import runtimes
from fleet.terminal.transcripts import files, stores
from fleet.terminal.transcripts.entries import Edit, PlanItem, Tokens
from fleet.terminal.transcripts.masking import fit_to_keep
from tests.support.carried import latest_plan
from tests.support.transcripts import SAMPLES, ClaudeFile, append, lay_out, records_of

RUNTIMES = ["claude", "codex", "gemini"]
AT = "2025-12-01T10:00:00.000Z"
PATCH = "*** Begin Patch\n*** Update File: cart.py\n@@\n a\n-b\n+c\n*** Add File: new.py\n+d\n*** End Patch"


class Read:
    def __init__(self, runtime, path):
        stretches = files.read_whole(path, runtimes.get(runtime).transcript_reader)
        batches = [stretch.batch for stretch in stretches]
        self.entries = list({k: e for batch in batches for k, e in batch.entries.items()}.values())
        replies = {key: reply for batch in batches for key, reply in batch.replies.items()}
        self.keys = {*replies, *(entry.key for entry in self.entries)}
        self.tokens = sum((reply.tokens for reply in replies.values()), Tokens())
        self.rewinds = [rewind for batch in batches for rewind in batch.rewinds]
        self.skipped = sum(batch.skipped for batch in batches)

    def of(self, kind):
        return [entry for entry in self.entries if entry.kind == kind]

    def texts(self, kind):
        return [entry.text for entry in self.of(kind)]


@pytest.mark.parametrize(
    ("runtime", "prompts", "tokens"),
    [
        ("claude", 4, {"input": 1800, "output": 180, "cache_read": 8100, "cache_write": 900}),
        ("codex", 4, {"input": 2400, "output": 160, "cache_read": 7200, "cache_write": 0}),
        ("gemini", 7, {"input": 2700, "output": 185, "cache_read": 8100, "cache_write": 0}),
    ],
)
def test_the_command_tells_the_runtime_and_counts_subagents(
    fleet, tmp_path, runtime, prompts, tokens
):
    found = fleet("transcript", lay_out(runtime, tmp_path), "--json")
    assert (found["runtime"], found["tokens"], found["skipped"]) == (runtime, tokens, 0)
    assert all(set(entry) == {"kind", "text", "at", "subagent"} for entry in found["entries"])
    own = Counter(entry["kind"] for entry in found["entries"] if not entry["subagent"])
    assert (own["prompt"], own["tool"], own["result"], own["compaction"]) == (prompts, 3, 3, 1)
    alone = fleet("transcript", SAMPLES / f"{runtime}-subagent.jsonl", "--json")["entries"]
    assert alone == [entry for entry in found["entries"] if entry["subagent"]]


def test_the_command_prints_no_control_codes_and_refuses_other_files(fleet, tmp_path):
    assert "\x1b" not in fleet("transcript", SAMPLES / "claude.jsonl")
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path / "pipe", tmp_path, SAMPLES / "README.md", append(tmp_path / "empty")):
        assert "not-a-transcript" in fleet("transcript", path, code=1)
    assert "No such file" in fleet("transcript", tmp_path / "missing", code=1)


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_bom_crlf_and_no_last_line_end_change_nothing(tmp_path, runtime):
    sample = SAMPLES / f"{runtime}.jsonl"
    saved = tmp_path / "saved.jsonl"
    saved.write_bytes(b"\xef\xbb\xbf" + sample.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip())
    assert vars(Read(runtime, saved)) == vars(Read(runtime, sample))


def test_hooks_do_not_pay_for_loading_the_readers():
    code = "import sys; from fleet.terminal import runtimes; runtimes.every(); print(*sys.modules)"
    assert b"transcript" not in subprocess.check_output([sys.executable, "-c", code])


def test_an_image_is_left_out_and_memory_does_not_grow_with_the_file(tmp_path):
    file = ClaudeFile(tmp_path / "long.jsonl")
    image = {"type": "image", "source": {"type": "base64", "data": "A" * 10_000_000}}
    for _ in range(8):
        file.prompt([{"type": "text", "text": "Look."}, image])
    with file.path.open("ab") as raw:
        raw.write(b"x" * 3 * stores.LONGEST_LINE + b"\n")
    file.answer("Seen.")
    tracemalloc.start()
    read = Read("claude", file.path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ([entry.text for entry in read.entries], read.skipped) == (["Look."] * 8 + ["Seen."], 1)
    assert peak < 100_000_000


ODD_VALUES = [None, True, -1, 10**30, 1.5, "", "\0\ud800", "0001-01-01T00:00+01:00", "../*"]
ODD_VALUES += [[], [None, [], "a"], [{}], {}, {"type": [], "id": {}, "text": 1}]


def places_in(value):
    if isinstance(value, dict | list):
        for place in value if isinstance(value, dict) else range(len(value)):
            yield value, place
            yield from places_in(value[place])


def spoiled(record, chance):
    record = copy.deepcopy(record)
    holder, place = chance.choice(list(places_in(record)))
    holder[place] = chance.choice(ODD_VALUES)
    line = json.dumps(record).encode()
    if chance.random() < 0.05:
        return line[: chance.randrange(len(line))] + chance.choice([b"", b"\xff", b"[" * 5000])
    return line


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_whatever_a_line_holds_the_rest_is_read_and_can_be_stored(tmp_path, runtime):
    chance = random.Random(7)
    sample, path = (SAMPLES / f"{runtime}.jsonl").read_bytes(), tmp_path / "spoiled.jsonl"
    older = {"claude": [], "codex": older_codex(), "gemini": [older_gemini()]}[runtime]
    records = records_of(runtime) + records_of(f"{runtime}-subagent") + older
    records += records_of(f"remarks/{runtime}")
    lines = [spoiled(record, chance) for _ in range(40) for record in records]
    path.write_bytes(sample + b"\n".join(lines) + b"\n" + sample)
    read = Read(runtime, path)
    assert read.skipped > 0
    assert Read(runtime, SAMPLES / f"{runtime}.jsonl").keys <= read.keys
    for entry in read.entries:
        stored = json.dumps(fit_to_keep(entry), default=as_json, ensure_ascii=False).encode()
        assert b"\\u0000" not in stored


def as_json(value):
    return getattr(value, "__dict__", None) or str(value)


def test_claude_code_of_a_year_ago_does_not_say_whose_a_line_is(fleet, tmp_path):
    file = ClaudeFile(append(tmp_path / "old.jsonl", {"type": "summary", "leafUuid": "1"}))
    file.user("Caveat: The messages below were generated by the user", isMeta=True)
    file.user("<command-name>/model</command-name>\n<command-args></command-args>")
    file.user("<local-command-stdout>Set model</local-command-stdout>")
    file.user("Fix <b>the</b> cart.")
    file.user(
        "<command-message>review</command-message>\n<command-name>/review</command-name>\n"
        "<command-args>the cart</command-args>"
    )
    changes = [{"old_string": "a", "new_string": "b"}, {"old_string": "c", "new_string": "d"}]
    file.tool("MultiEdit", {"file_path": "cart.py", "edits": changes}, "No match", failed=True)
    file.tool("TodoWrite", {"todos": [{"content": "Add tax", "status": "pending"}]})
    file.tool("Task", {"prompt": "Count."}, "Three.", toolUseResult={"agentId": "a1b2"})
    ClaudeFile(tmp_path / "agent-a1b2.jsonl").user("Count.", isSidechain=True, agentId="a1b2")

    read = Read("claude", file.path)
    assert read.texts("prompt") == ["Fix <b>the</b> cart.", "/review the cart"]
    assert read.of("tool")[0].edits == [Edit("cart.py", "a", "b"), Edit("cart.py", "c", "d")]
    assert read.of("tool")[1].plan == [PlanItem("Add tax", "pending")]
    assert [result.failed for result in read.of("result")] == [True, False, False]
    assert fleet("transcript", file.path, "--json")["entries"][-1]["subagent"] is True


def test_claude_codes_queued_prompts_and_changes_to_single_tasks(tmp_path):
    file = ClaudeFile(tmp_path / "new.jsonl")
    for id in "123":
        file.tool("TaskCreate", {}, toolUseResult={"task": {"id": id, "subject": f"Step {id}"}})
    file.tool("TaskUpdate", {"taskId": "1", "status": "completed"})
    file.tool("TaskUpdate", {"taskId": "2", "status": "deleted"})
    for origin in ("human", "task-notification"):
        queued = {"type": "queued_command", "prompt": f"From {origin}", "origin": {"kind": origin}}
        file.line("attachment", attachment=queued)

    read = Read("claude", file.path)
    plan = latest_plan(entry.plan for entry in read.entries if entry.plan)
    assert plan == [("Step 1", "completed"), ("Step 3", "pending")]
    assert read.texts("prompt") == ["From human"]


def codex_line(line_type, at=AT, **payload):
    return {"timestamp": at, "type": line_type, "payload": payload}


def older_codex(at=AT):
    def item(type, **fields):
        return codex_line("response_item", at, type=type, **fields)

    def event(type, **fields):
        return codex_line("event_msg", at, type=type, **fields)

    def message(role, text):
        return item("message", role=role, content=[{"type": "input_text", "text": text}])

    def count(calls):
        usage = {"input_tokens": 100, "cached_input_tokens": 60, "output_tokens": 10}
        total = {name: calls * tokens for name, tokens in usage.items()}
        return event("token_count", info={"last_token_usage": usage, "total_token_usage": total})

    arguments = json.dumps({"command": ["bash", "-lc", "make test"]})
    output = json.dumps({"output": "1 failed", "metadata": {"exit_code": 2}})
    return [
        codex_line("session_meta", at, id="first", cwd="/home/user/shop"),
        message("user", "<environment_context>bash</environment_context>"),
        message("user", "Go on."),
        event("user_message", message="Go on."),
        codex_line("turn_context", at, model="gpt-5-codex"),
        event("token_count", info=None),
        item("function_call", name="shell", arguments=arguments, call_id="c1"),
        item("function_call_output", call_id="c1", output=output),
        count(1),
        count(1),
        item("custom_tool_call", name="apply_patch", input=PATCH, call_id="c2"),
        item("custom_tool_call_output", call_id="c2", output="Success. Updated cart.py"),
        event("agent_message", message="Done."),
        message("assistant", "Done."),
        count(2),
        message("user", "Go on."),
        event("user_message", message="Go on."),
    ]


def test_codex_of_a_year_ago_has_no_ids_and_copies_history_into_a_fork(tmp_path):
    read = Read("codex", append(tmp_path / "first.jsonl", *older_codex()))
    assert (read.texts("prompt"), read.texts("answer")) == (["Go on.", "Go on."], ["Done."])
    assert read.tokens == Tokens(input=80, output=20, cache_read=120)
    shell, patch = read.of("tool")
    assert shell.command == "make test"
    assert patch.edits == [Edit("cart.py", "a\nb", "a\nc"), Edit("new.py", "", "d")]
    assert [result.failed for result in read.of("result")] == [True, False]

    heading = codex_line("session_meta", id="second")
    fork = append(tmp_path / "fork.jsonl", heading, *older_codex("2025-12-02T10:00:00.000Z"))
    assert Read("codex", fork).keys == read.keys


def test_what_a_codex_script_ran_and_edited_are_calls_of_their_own(tmp_path):
    def shown(**item):
        return codex_line("event_msg", type="item_completed", item=item)

    update = {"type": "update", "unified_diff": "@@ -1,2 +1,2 @@\n a\n-b\n+c\n"}
    path = append(
        tmp_path / "script.jsonl",
        codex_line("response_item", type="custom_tool_call", name="exec", input="…", call_id="c"),
        shown(type="CommandExecution", id="1", command=["sh", "-c", "make"], exit_code=2),
        shown(type="FileChange", id="2", changes={"cart.py": update}, status="completed"),
    )
    read = Read("codex", path)
    _, command, change = read.of("tool")
    assert (command.command, change.edits) == ("make", [Edit("cart.py", "a\nb", "a\nc")])
    assert [result.failed for result in read.of("result")] == [True, False]


def older_gemini():
    response = {"functionResponse": {"response": {"error": "No match."}}}
    arguments = {"file_path": "cart.py", "old_string": "a", "new_string": "b"}
    call = {
        "id": "c",
        "name": "replace",
        "args": arguments,
        "status": "error",
        "result": [response],
    }
    tokens = {"input": 100, "cached": 60, "output": 10, "thoughts": 5}
    answer = {"type": "gemini", "content": "Trying.", "toolCalls": [call], "tokens": tokens}
    messages = [{"id": "1", "type": "user", "content": "Fix it."}, {"id": "2", **answer}]
    return {"sessionId": "s", "projectHash": "h", "startTime": AT, "messages": messages}


def test_gemini_of_a_year_ago_wrote_one_document(tmp_path):
    path = tmp_path / "session-old.json"
    path.write_text(json.dumps(older_gemini(), indent=2))
    read = Read("gemini", path)
    assert (read.texts("prompt"), read.texts("answer")) == (["Fix it."], ["Trying."])
    assert read.of("tool")[0].edits == [Edit("cart.py", "a", "b")]
    assert [(result.text, result.failed) for result in read.of("result")] == [("No match.", True)]
    assert read.tokens == Tokens(input=40, output=15, cache_read=60)


def test_a_prompt_that_gemini_drops_after_an_error_was_still_asked(tmp_path):
    failed = {"id": "3", "type": "user", "content": [{"text": "Go on."}]}
    path = append(tmp_path / "session.jsonl", older_gemini(), failed, {"$rewindTo": "3"})
    read = Read("gemini", path)
    assert (read.texts("prompt"), read.rewinds) == (["Fix it.", "Go on."], [])


def test_geminis_later_lines_edit_and_rewind_earlier_ones(fleet, tmp_path):
    path = append(
        tmp_path / "session.jsonl",
        older_gemini(),
        {"$rewindTo": "1"},
        {"$patch": {"updates": [{"id": "2", "content": [{"text": "Tried."}]}]}},
        {"$set": {"sessionId": "s"}},
        {"id": "3", "type": "user", "content": [{"text": "After a resume."}]},
        {"$set": {"lastUpdated": AT}},
    )
    entries = fleet("transcript", path, "--json")["entries"]
    said = [entry["text"] for entry in entries if entry["kind"] in ("prompt", "answer")]
    assert said == ["Fix it.", "Tried.", "After a resume."]
    read = Read("gemini", path)
    assert [rewind.key for rewind in read.rewinds] == [read.entries[0].key]
