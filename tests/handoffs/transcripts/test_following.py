import json
import os
from collections import Counter

import pytest

from fleet import agents, clock
from fleet.hooks.reports import HookEvent
from fleet.terminal.transcripts import files
from handoffs.models import Transcript
from handoffs.transcripts import following, storing
from tests.support import rows
from tests.support.carried import latest_plan
from tests.support.transcripts import (
    ClaudeFile,
    agent_here,
    append,
    follow,
    lay_out,
    name_file,
    records_of,
)

pytestmark = [pytest.mark.both_stacks(nightly=True), pytest.mark.django_db]


@pytest.fixture
def cart():
    return agent_here("cart")


@pytest.fixture
def file(tmp_path):
    return ClaudeFile(tmp_path / "first.jsonl")


def texts(agent):
    return [entry.text for entry in agent.entries.all()]


@pytest.mark.parametrize(
    ("runtime", "prompts", "calls", "replies"),
    [("claude", 4, 4, 9), ("codex", 4, 3, 8), ("gemini", 7, 4, 9)],
)
def test_a_file_and_its_subagent_are_kept_once(tmp_path, runtime, prompts, calls, replies):
    agent = agent_here(runtime=runtime)
    path = lay_out(runtime, tmp_path)
    entries = follow(agent, path)

    kinds = Counter(entry.kind for entry in entries)
    assert (kinds["tool"], kinds["result"], kinds["compaction"]) == (calls, calls, 1)
    assert sum(entry.by_person for entry in entries) == prompts
    assert agent.replies.count() == replies
    [started] = {entry.started for entry in entries} - {""}
    assert {entry.subagent for entry in entries} == {"", started}
    planning = agent.entries.filter(plan__isnull=False, subagent="", rewound=False)
    assert [text for text, _ in latest_plan(entry.plan_items for entry in planning)] == [
        "Fix the total"
    ]
    assert [entry.trouble for entry in entries if entry.trouble] == ["limit"]

    Transcript.objects.update(offset=0, seal="", memory={})
    assert follow(agent, path) == entries
    assert agent.replies.count() == replies


def test_reading_subagents_loads_rows_in_proportion_to_their_number(tmp_path, monkeypatch):
    loaded = []
    from_db = Transcript.from_db
    monkeypatch.setattr(Transcript, "from_db", lambda *row: loaded.append(row) or from_db(*row))

    def rows_loaded(count):
        parent = ClaudeFile(tmp_path / f"with-{count}.jsonl")
        for name in (f"a{count}-{number}" for number in range(count)):
            parent.tool("Agent", {"prompt": "Look."}, "Done.", toolUseResult={"agentId": name})
            child = ClaudeFile(parent.path.with_suffix("") / f"subagents/agent-{name}.jsonl")
            child.answer("Seen.", agentId=name, isSidechain=True, sessionId=parent.path.stem)
        loaded.clear()
        assert len(follow(agent_here(), parent.path)) == 3 * count
        return len(loaded)

    assert rows_loaded(20) <= 10 * rows_loaded(2)


@pytest.mark.parametrize("runtime", ["claude", "codex", "gemini"])
def test_a_file_read_as_it_grows_gives_what_it_gives_whole(tmp_path, runtime):
    path = lay_out(runtime, tmp_path)
    whole, growing = agent_here(runtime=runtime), agent_here(runtime=runtime)
    follow(whole, path)
    copy = lay_out(runtime, tmp_path / "growing")
    copy.write_bytes(b"")
    name_file(growing, copy)
    for line in path.read_bytes().splitlines(keepends=True):
        with copy.open("ab") as file:
            file.write(line)
        following.catch_up(growing)

    def kept(agent):
        return sorted(agent.entries.values_list("key", "kind", "text", "at", "subagent", "failed"))

    assert kept(growing) == kept(whole)


def test_a_cut_line_is_counted_and_an_unfinished_one_is_read_when_whole(cart, file):
    file.prompt("one")
    with file.path.open("a") as raw:
        raw.write('{"type": "user", "mess\n')
    last = json.dumps(file.prompt("two") | {"uuid": "3", "parentUuid": "2"}).replace("two", "three")
    with file.path.open("a", buffering=1) as raw:
        raw.write(last[:40])
        raw.flush()
        follow(cart, file.path)
        assert texts(cart) == ["one", "two"]
        raw.write(last[40:] + "\n")
    follow(cart, file.path)
    assert texts(cart) == ["one", "two", "three"]
    assert cart.transcripts.get().skipped == 1


def test_odd_characters_are_one_entry(cart, file, operator):
    file.prompt("nul\0 half\ud83d line\u2028break <b>\x1b[2J")
    file.tool("Write", {"file_path": "a\0\udc80", "content": "\0\ud800"})
    follow(cart, file.path)
    prompt, call, _ = operator.read("/agents/cart/transcript")["items"]
    assert prompt["text"] == "nul half? line\u2028break <b>\x1b[2J"
    assert call["edits"] == [{"path": "a?", "old": "", "new": "?"}]


def test_a_replaced_shortened_or_deleted_file_doubles_and_loses_nothing(cart, file, tmp_path):
    first = file.prompt("one")
    file.answer("two")
    follow(cart, file.path)

    file.path.unlink()
    following.catch_up(cart)
    append(file.path, first)
    following.catch_up(cart)
    assert texts(cart) == ["one", "two"]

    file.path.write_text("")
    file.answer("three, which is long enough to reach past the old offset " * 20)
    following.catch_up(cart)
    ClaudeFile(tmp_path / "second.jsonl").prompt("four")
    follow(cart, tmp_path / "second.jsonl")
    assert [text[:5] for text in texts(cart)] == ["one", "two", "three", "four"]


def test_a_fork_shows_and_counts_its_parents_history_once(cart, file, tmp_path):
    prompt, answer = file.prompt("one"), file.answer("two")
    follow(cart, file.path)
    answer["message"]["usage"] = {"input_tokens": 0, "output_tokens": 12}
    fork = ClaudeFile(append(tmp_path / "fork.jsonl", prompt, answer))
    fork.prompt("three")
    follow(cart, fork.path)
    assert texts(cart) == ["one", "two", "three"]
    assert list(cart.replies.values_list("input", "output")) == [(100, 12)]


def test_a_batch_is_stored_with_seven_queries_and_returned(cart, file, django_assert_num_queries):
    file.prompt("Fix the cart.")
    follow(cart, file.path)
    file.tool("Bash", {"command": "make"}, "ok")
    file.answer("Done.")
    transcript = cart.transcripts.select_related("agent").get()
    bookmark = files.Bookmark(transcript.offset, transcript.seal, transcript.memory)
    batch = files.read_on(file.path, cart.terminal.transcript_reader, bookmark).batch

    with django_assert_num_queries(7):
        stored = storing.store(transcript, storing.prepare(batch), storing.live_timeline)

    assert stored == list(cart.entries.all())[1:]
    assert [entry.kind for entry in stored] == ["tool", "result", "answer"]
    assert storing.store(transcript, storing.prepare(batch), storing.live_timeline) == []


def test_one_file_spans_sessions(cart, file):
    file.prompt("before")
    name_file(cart, file.path, "prompt")
    name_file(cart, file.path, "compacted", source="auto")
    file.compaction()
    file.prompt("after")
    follow(cart, file.path)
    first, second = cart.sessions.order_by("pk")
    assert texts(first) == ["before"]
    assert texts(second) == ["The work so far.", "after"]


def test_entries_move_to_a_session_whose_hook_came_late(cart, file, monkeypatch):
    file.prompt("before")
    name_file(cart, file.path, "prompt")
    compacted_at = clock.now()
    file.answer("after")
    follow(cart, file.path)
    monkeypatch.setattr(HookEvent, "at", compacted_at)
    name_file(cart, file.path, "compacted", source="auto")
    first, second = cart.sessions.order_by("pk")
    assert (texts(first), texts(second), second.replies.count()) == (["before"], ["after"], 1)


def test_only_what_a_person_typed_and_left_standing_is_theirs(cart, file):
    file.prompt("Fix the cart.")
    fork_point = file.answer("Done.")["uuid"]
    file.prompt("Delete it all.")
    file.answer("Deleted.")
    follow(cart, file.path)
    file.prompt("Keep it.", parentUuid=fork_point)
    file.prompt("[fleet] Write a snapshot.")
    file.hook_context("Briefing for cart")
    file.user("[Request interrupted by user]")
    follow(cart, file.path)
    asked = cart.entries.filter(by_person=True, rewound=False)
    assert [entry.text for entry in asked] == ["Fix the cart.", "Keep it."]
    assert [e.text for e in cart.entries.filter(rewound=True)] == ["Delete it all.", "Deleted."]


def test_codex_rewinds_by_beginning_a_file_on_part_of_another(tmp_path):
    agent, path = agent_here(runtime="codex"), lay_out("codex", tmp_path)
    follow(agent, path)
    heading = records_of("codex")[0] | {"timestamp": "2026-12-26T07:00:00Z"}
    first_turn = path.read_bytes().splitlines(keepends=True)[:25]
    base = {"thread_id": heading["payload"]["id"], "end_byte_offset": sum(map(len, first_turn))}
    heading["payload"]["history_base"] = base
    follow(agent, append(path.with_stem(f"{path.stem}_second"), heading))
    prompts = agent.entries.filter(by_person=True)
    assert [prompt.rewound for prompt in prompts] == [False, True, True, True]


def test_what_is_no_transcript_of_the_runtime_is_not_read(cart, tmp_path):
    os.mkfifo(tmp_path / "pipe.jsonl")
    other = append(tmp_path / "other.jsonl", {"type": "user", "message": {"content": "private"}})
    for path in (tmp_path / "pipe.jsonl", other, lay_out("codex", tmp_path), tmp_path, "relative"):
        assert follow(cart, path) == []
    assert not cart.transcripts.exclude(offset=0).exists()


def test_two_agents_in_one_folder_each_have_their_own(cart, file, tmp_path):
    search, theirs = agent_here("search"), ClaudeFile(tmp_path / "second.jsonl")
    file.prompt("for cart")
    theirs.prompt("for search")
    follow(cart, file.path)
    follow(search, theirs.path)
    file.prompt("still for cart")
    follow(search, file.path)
    following.catch_up(cart)
    assert texts(cart) == ["for cart", "still for cart"]
    assert texts(search) == ["for search"]

    agents.unbind(cart, "It exited.")
    file.prompt("resumed by search")
    follow(search, file.path)
    assert texts(search) == ["for search", "resumed by search"]


def test_an_agent_reads_and_searches_only_its_own(cart, file, tmp_path, coordinator):
    search, theirs = agent_here("search"), ClaudeFile(tmp_path / "second.jsonl")
    file.prompt("Round src/cart.py to cents")
    file.answer("I rounded the cents.")
    theirs.prompt("Index the cents")
    follow(cart, file.path)
    follow(search, theirs.path)

    def found(caller, **query):
        return [each["text"][:5] for each in caller.read("/transcripts", **query)["items"]]

    assert found(coordinator, q="CENTS") == ["Index", "I rou", "Round"]
    assert found(coordinator, q="src/cart.py", agent="cart") == ["Round"]
    own = rows.Caller(search)
    assert found(own, q="cents") == found(own) == ["Index"]
    own.read("/agents/cart/transcript", 403)
    own.read("/transcripts", 403, agent="cart")
    page = coordinator.read("/agents/cart/transcript", limit=1)
    assert page["next_page"] == 2
    assert (page["items"][0]["session"], page["items"][0]["subagent"]) == (cart.session_id, False)


@pytest.mark.parametrize("whose", ["cart", ""])
def test_what_is_said_while_transcripts_are_off_is_never_kept(cart, file, operator, whose):
    file.prompt("before")
    follow(cart, file.path)
    rows.Caller(cart).call("/transcripts/keeping", {"on": False, "agent": "cart"}, 403)
    operator.call("/transcripts/keeping", {"on": False, "agent": whose})
    assert operator.read("/transcripts/keeping", agent="cart")["on"] is False
    file.prompt("read while off")
    follow(cart, file.path)
    file.prompt("read afterwards")
    operator.call("/transcripts/keeping", {"on": True, "agent": whose})
    file.prompt("after")
    follow(cart, file.path)
    assert texts(cart) == ["before", "after"]


def test_turning_an_agents_off_counts_as_a_change_while_the_fleets_are_off(cart, operator):
    def changes(**asked):
        return operator.call("/transcripts/keeping", {"on": False, **asked})["changed"]

    assert [changes(), changes(agent="cart"), changes(agent="cart")] == [True, True, False]


def test_the_follower_asks_nothing_while_no_file_changes(
    cart, file, worker, django_assert_num_queries
):
    file.prompt("one")
    name_file(cart, file.path)
    follower = worker.follow(cart).follower
    with django_assert_num_queries(0):
        assert not follower.is_due()
        file.answer("two")
        assert follower.is_due()
    worker.follow(cart)
    assert texts(cart) == ["one", "two"]


def test_a_worker_that_was_long_away_reads_a_file_before_it_lets_it_go(cart, file, worker):
    file.prompt("one")
    name_file(cart, file.path)
    cart.transcripts.update(watched_until=clock.ago(60))
    worker.follow(cart)
    assert texts(cart) == ["one"]
    cart.transcripts.update(watched_until=clock.ago(60))
    assert not worker.follow(cart).follower.glances
    assert cart.transcripts.get().watched_until is None


def test_a_reader_that_was_overtaken_keeps_nothing_and_looks_again(cart, file):
    file.prompt("one")
    with file.path.open("a") as raw:
        raw.write("damaged\n")
    name_file(cart, file.path)
    overtaken = cart.transcripts.get()
    following.catch_up(cart)
    file.answer("two")
    assert following.read_batch(overtaken).has_more
    assert texts(cart) == ["one"]
    assert cart.transcripts.get().skipped == 1
