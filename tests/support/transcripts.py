"""Transcripts for tests: the lab's samples, lines as Claude Code writes them, and their reading."""

import json
import shutil
import uuid
from datetime import UTC, datetime

from django.conf import settings

from fleet import agents
from fleet.hooks.reports import HookEvent
from fleet.service import events
from fleet.terminal.runtimes.claude.remarks import REFUSED
from tests.support import LAB, rows
from tests.support.worker import InlineWorker

SAMPLES = LAB / "transcripts"


def records_of(name):
    return [json.loads(line) for line in (SAMPLES / f"{name}.jsonl").read_bytes().splitlines()]


def lay_out(runtime, home):
    """Copy a sample and its subagent's to where the runtime keeps them. Returns the parent's."""
    parent, child = records_of(runtime)[0], records_of(f"{runtime}-subagent")[0]
    if runtime == "claude":
        path = home / f".claude/projects/-home-user-shop/{parent['sessionId']}.jsonl"
        subagent = path.with_suffix("") / f"subagents/agent-{child['agentId']}.jsonl"
    elif runtime == "codex":
        path = home / f".codex/sessions/2026/12/25/rollout-T-{parent['payload']['id']}.jsonl"
        subagent = home / f".codex/sessions/2026/12/26/rollout-T-{child['payload']['id']}.jsonl"
    else:
        path = home / f".gemini/tmp/shop/chats/session-T-{parent['sessionId'][:8]}.jsonl"
        subagent = path.parent / f"{parent['sessionId']}/{child['sessionId']}.jsonl"
    for name, target in ((runtime, path), (f"{runtime}-subagent", subagent)):
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SAMPLES / f"{name}.jsonl", target)
    return path


def append(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


class ClaudeFile:
    """Each method appends what Claude Code would, dated now, and returns the last line."""

    def __init__(self, path):
        self.path = path
        self.last = None

    def line(self, type, **fields):
        record = {
            "type": type,
            "uuid": str(uuid.uuid4()),
            "parentUuid": self.last,
            "sessionId": self.path.stem,
            "cwd": "/home/user/shop",
            "timestamp": datetime.now(UTC).isoformat(),
            **fields,
        }
        self.last = record["uuid"]
        append(self.path, record)
        return record

    def user(self, content, **fields):
        return self.line("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, block, usage=None, model="claude-opus-5-6", **fields):
        usage = usage or {"input_tokens": 100, "output_tokens": 10}
        message = {"id": uuid.uuid4().hex, "model": model, "content": [block], "usage": usage}
        return self.line("assistant", message=message, **fields)

    def prompt(self, text, **fields):
        return self.user(text, origin={"kind": "human"}, **fields)

    def answer(self, text, **fields):
        return self.assistant({"type": "text", "text": text}, **fields)

    def tool(self, name, arguments, result="", failed=False, **fields):
        id = uuid.uuid4().hex
        self.assistant({"type": "tool_use", "id": id, "name": name, "input": arguments})
        block = {"type": "tool_result", "tool_use_id": id, "content": result, "is_error": failed}
        return self.user([block], **fields)

    def refusal(self, command, words):
        marks = {"toolDenialKind": "user-rejected", "userFeedback": words}
        return self.tool("Bash", {"command": command}, REFUSED + words, failed=True, **marks)

    def hook_context(self, text):
        attachment = {"type": "hook_additional_context", "content": [text]}
        return self.line("attachment", attachment=attachment)

    def compaction(self, summary="The work so far."):
        self.line("system", subtype="compact_boundary", parentUuid=None)
        return self.user(summary, isCompactSummary=True)


def agent_here(name="", runtime="claude", **fields):
    return rows.bound_agent(name, runtime, host=settings.FLEET_HOST, **fields)


def name_file(agent, path, event="turn-end", **fields):
    report = HookEvent(event=event, transcript_path=str(path), **fields)
    events.receive(agents.find(agent.name), report)


def follow(agent, path):
    """A hook names the file, and it is read. Returns all of the agent's entries."""
    name_file(agent, path)
    catch_up(agent)
    return list(agent.entries.all())


def catch_up(agent):
    """As its owner does before a context ends."""
    with InlineWorker() as worker:
        worker.scheduler.owner_of(agent.pk).follower.catch_up()
