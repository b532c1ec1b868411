import json
import sys
import threading
from importlib import import_module

import pytest

from fleet.client.transcript_transfer import export_transcripts, import_all
from fleet.errors import Problem
from fleet.models import Agent, Session
from handoffs.models import Entry, EntryWords, ModelReply
from tests.support import rows
from tests.support.transcripts import ClaudeFile, agent_here, append, follow, lay_out

pytestmark = [pytest.mark.both_stacks, pytest.mark.django_db]


class InThisProcess:
    """The client's `Api`, answered by Django's test client."""

    def __init__(self, caller):
        self.caller = caller

    def get(self, path, **query):
        return self.caller.read(path, **query)

    def post(self, path, body, **query):
        answer = self.caller.post(f"/api/v1{path}", body, "application/json", query_params=query)
        if answer.status_code != 200:
            raise Problem.from_json(answer.json())
        return answer.json()


class NoThread:
    """Another thread would not see this test's transaction."""

    def __init__(self, _):
        pass

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def submit(self, action, *arguments):
        action(*arguments)
        return self

    def result(self):
        pass


@pytest.fixture
def bring(operator, monkeypatch):
    monkeypatch.setattr("fleet.client.transcript_transfer.ThreadPoolExecutor", NoThread)

    def run(path, agent="", dry_run=False):
        return import_all(InThisProcess(operator), path, agent, dry_run)

    return run


def test_remarks_and_the_longest_prompt_come_in_whole(bring, operator, tmp_path):
    file = ClaudeFile(tmp_path / "long.jsonl")
    longest = "é\x1b" * 349_000
    file.prompt(longest)
    file.refusal("git push", "Rebase first.")
    assert bring(file.path)["added"] == 1

    prompt, *_, remark = operator.read("/agents/imported-shop/transcript")["items"]
    assert prompt["text"] == longest
    assert (remark["kind"], remark["by_person"]) == ("remark", True)
    assert (remark["occasion"], remark["about"]) == ("refusal", "Bash git push")
    assert Session.objects.get().prompts == 1


def counts():
    return [model.objects.count() for model in (Agent, Session, Entry, EntryWords, ModelReply)]


@pytest.mark.parametrize(("runtime", "prompts"), [("claude", 4), ("codex", 4), ("gemini", 7)])
def test_a_runtimes_folder_comes_in_once(bring, operator, tmp_path, runtime, prompts):
    path = lay_out(runtime, tmp_path)
    (path.parent / "history.jsonl").write_text('{"display": "not a transcript"}\n')
    assert bring(tmp_path, dry_run=True)["added"] == 2
    assert counts() == [0, 0, 0, 0, 0]

    done = bring(tmp_path)
    assert (done["added"], done["known"], done["failed"]) == (2, 0, [])
    agent = Agent.objects.get()
    assert done["agents"] == [agent.name]
    first, second = agent.sessions.order_by("created_at")
    assert first.prompts + second.prompts == prompts
    assert first.ended_at <= second.created_at == second.entries.get(kind="compaction").at
    assert first.entries.exclude(subagent="").exists()
    assert operator.read("/transcripts", q='"check the cart"')["items"][0]["kind"] == "prompt"

    before = counts()
    for dry_run in (True, False):
        again = bring(tmp_path, dry_run=dry_run)
        assert (again["added"], again["known"]) == (0, 2)
    assert counts() == before


def test_a_followed_file_stays_with_its_agent(bring, tmp_path):
    cart, file = agent_here("cart"), ClaudeFile(tmp_path / "one.jsonl")
    file.prompt("one")
    follow(cart, file.path)
    file.answer("two")
    assert bring(tmp_path, agent="other")["agents"] == ["cart"]
    assert [entry.text for entry in follow(cart, file.path)] == ["one", "two"]
    assert counts() == [1, 1, 2, 2, 1]


def test_an_imported_conversation_moves_to_whoever_is_named_or_resumes_it(bring, tmp_path):
    file = ClaudeFile(tmp_path / "one.jsonl")
    file.prompt("one")
    file.answer("two")
    assert bring(tmp_path)["agents"] == ["imported-shop"]
    bring(file.path, agent="past")
    assert {entry.agent.name for entry in Entry.objects.all()} == {"past"}

    file.prompt("three")
    cart = agent_here("cart")
    assert [entry.text for entry in follow(cart, file.path)] == ["one", "two", "three"]
    assert (Entry.objects.count(), ModelReply.objects.get().agent) == (3, cart)
    assert {entry.session.agent for entry in Entry.objects.all()} == {cart}


def test_long_texts_come_in_masked_and_cut_in_requests_that_the_server_takes(bring, tmp_path):
    file = ClaudeFile(tmp_path / "one.jsonl")
    file.prompt("Use sk-" + "a1" * 20)
    for _ in range(10):
        file.tool("Write", {"file_path": "a", "content": "é" * 300_000}, "ok")
    assert bring(tmp_path)["added"] == 1
    assert Entry.objects.first().text == "Use [masked]"
    assert Entry.objects.count() == 21
    assert max(len(entry.text.encode()) for entry in Entry.objects.all()) < 66_000


def test_an_entry_that_a_later_part_changes_is_found_by_its_last_words(
    bring, operator, tmp_path, monkeypatch
):
    monkeypatch.setattr("fleet.terminal.transcripts.files.BATCH_BYTES", 1)
    file = ClaudeFile(tmp_path / "one.jsonl")
    draft = file.prompt("a draft")
    append(file.path, draft | {"message": {"role": "user", "content": "the final"}})
    file.compaction("its summary")
    file.answer("an answer")
    bring(tmp_path)
    words = ("draft", "final", "summary", "answer")
    assert [len(operator.read("/transcripts", q=word)["items"]) for word in words] == [0, 1, 1, 1]


def test_requests_overlap_unless_they_share_a_line(tmp_path, monkeypatch):
    monkeypatch.setattr("fleet.client.transcript_transfer.FIRST_REQUEST_BYTES", 0)
    first, other = ClaudeFile(tmp_path / "a.jsonl"), ClaudeFile(tmp_path / "b.jsonl")
    first.prompt("first")
    other.prompt("other")
    fork = tmp_path / "c.jsonl"
    lines = [json.loads(line) for line in other.path.read_text().splitlines()]
    fork.write_text("".join(json.dumps(line | {"sessionId": "fork"}) + "\n" for line in lines))
    together, fork_came, ended = threading.Barrier(2, timeout=20), threading.Event(), []

    class Server:
        def post(self, path, body, **_):
            name = json.loads(body)["parts"][0]["conversation"]
            if name == "fork":
                fork_came.set()
            else:
                together.wait()
                fork_came.wait(0.3 if b"other" in body else 0)
            ended.append(name)
            return {"items": [{"agent": "any", "new": 1, "refused": ""}]}

    assert import_all(Server(), tmp_path, "", dry_run=False)["added"] == 3
    assert ended[-1] == "fork"


def test_nothing_comes_in_while_transcripts_are_off(bring, operator, tmp_path):
    ClaudeFile(tmp_path / "one.jsonl").prompt("one")
    agent_here("cart")
    operator.call("/transcripts/keeping", {"on": False, "agent": "cart"})
    assert bring(tmp_path, agent="cart")["failed"][0]["detail"] == "Transcripts are off for cart."
    operator.call("/transcripts/keeping", {"on": False})
    with pytest.raises(Problem, match="off for the fleet"):
        bring(tmp_path)
    assert not Entry.objects.exists()


def test_only_an_operator_imports_and_only_what_a_reader_could_give(operator, coordinator):
    entry = {"key": "a" * 32, "kind": "prompt", "text": "a\0", "at": "2026-01-01T00:00:00Z"}

    def body(**changes):
        names = dict.fromkeys(["conversation", "subagent", "folder", "project"], "x")
        batch = {"entries": {"any": entry | changes}}
        return {"parts": [{"runtime": "claude", **names, "batch": batch}]}

    coordinator.call("/transcripts/imports", body(), 403)
    operator.call("/transcripts/imports", body(key="a" * 99), 422)
    operator.call("/transcripts/imports", body(at="2026-01-01T00:00:00"), 422)
    operator.call("/transcripts/imports", body())
    assert Entry.objects.get().text == "a"


def test_an_export_has_what_the_caller_may_read_and_loses_what_was_purged(operator, tmp_path):
    for name in ("cart", "search"):
        file = ClaudeFile(tmp_path / f"{name}.jsonl")
        file.prompt(f"for {name}")
        file.answer("done")
        first, _ = follow(agent_here(name), file.path)

    def exported(caller, folder):
        export_transcripts(InThisProcess(caller), folder, "")
        lines = {file.stem: file.read_text().splitlines() for file in folder.iterdir()}
        return {name: [json.loads(line)["text"] for line in lines[name]] for name in lines}

    own = {"search": ["for search", "done"]}
    assert exported(rows.Caller(first.agent), tmp_path / "own") == own
    assert exported(operator, tmp_path / "all") == own | {"cart": ["for cart", "done"]}
    operator.call(f"/transcripts/{first.pk}/purge", {"reason": "a secret"})
    assert exported(operator, tmp_path / "all")["search"] == ["done"]


def test_compressed_files_are_read_and_each_that_is_not_is_named(bring, fleet, tmp_path):
    zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    folder = tmp_path / "sessions"
    main = lay_out("codex", folder)
    as_plain = fleet("replay", folder, "--json")["ends"], fleet("transcript", main, "--json")
    files = list(folder.rglob("*.jsonl"))
    for file in files:
        file.with_suffix(".jsonl.zst").write_bytes(zstd.compress(file.read_bytes()))
        file.unlink()
    packed = main.with_suffix(".jsonl.zst")
    cut, other = folder / "rollout-cut.jsonl.zst", folder / "rollout-other.jsonl.gz"
    cut.write_bytes(packed.read_bytes()[:-20])
    other.write_bytes(b"\x1f\x8b")

    found = bring(folder)
    assert found["added"] == len(files)
    assert [each["file"] for each in found["failed"]] == [str(cut)]
    assert [each["file"] for each in found["passed_over"]] == [str(other)]
    assert bring(cut)["failed"] == found["failed"]
    replayed = fleet("replay", folder, "--json")
    assert [end["briefing"] for end in replayed["ends"]] == [end["briefing"] for end in as_plain[0]]
    assert replayed["ends"]
    assert {each["file"] for each in replayed["passed_over"]} == {str(cut), str(other)}
    assert fleet("transcript", packed, "--json") == as_plain[1]
