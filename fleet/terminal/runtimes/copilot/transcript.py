"""Copilot CLI's transcript. Subagents write to the same file, and their lines name them."""

import json
from dataclasses import astuple
from operator import sub

from fleet.terminal.payloads import Json, as_object
from fleet.terminal.runtimes.copilot.hooks import (
    CopilotHooks,
    as_typed,
    is_of_the_conversation,
    stop_in,
)
from fleet.terminal.transcripts import patches
from fleet.terminal.transcripts.entries import (
    THE_PLAN,
    Edit,
    Ending,
    Kind,
    Occasion,
    ReadRemark,
    Tokens,
)
from fleet.terminal.transcripts.reader import Reader, key_of
from fleet.terminal.transcripts.values import as_count, as_name, as_text, call_in_short, spelled_out

OBJECTIVE = "Autopilot objective: "
AFTER_THE_TIME = "</current_datetime>\n\n"
DENIED = "The user rejected"
HUMAN = "human_response"
NOTHING = (0, 0, 0, 0, 0)  # of `sum_in`


class CopilotReader(Reader):
    patterns = ("events.jsonl",)
    compaction_marks = (b'"session.compaction_complete"',)

    @classmethod
    def recognises(cls, record: Json) -> bool:
        data = as_object(record.get("data"))
        return record.get("type") == "session.start" and "sessionId" in data

    def read(self, record: Json) -> None:
        self.note_time(record.get("timestamp"))
        self.memory.subagent = as_name(record.get("agentId"))
        key = key_of(record.get("id"))
        data = as_object(record.get("data"))
        match record.get("type"):
            case "session.start":
                self.memory.conversation = as_name(data.get("sessionId"))
                self.memory.folder = as_text(as_object(data.get("context")).get("cwd"))
            case "user.message" if is_a_goal(data):
                typed = f"/goal {as_text(data['content']).removeprefix(OBJECTIVE)}"
                self.add(key, Kind.NOTICE, typed)
                self.add_remarks(key, [ReadRemark(Occasion.GOAL, typed)])
            case "user.message" if data.get("source") == "autopilot":
                # Its hook reports these words as a prompt. The notice shows whose they are.
                words = as_text(data.get("transformedContent")).split(AFTER_THE_TIME, 1)[-1]
                self.add(key, Kind.NOTICE, as_text(data.get("content")) or words)
            # A message with a source was written by the CLI, or by an agent for its subagent.
            case "user.message" if data.get("source") and not self.memory.subagent:
                self.add(key, Kind.NOTICE, as_text(data.get("content")))
            case "user.message" if data.get("delivery") == "steering" and not self.memory.subagent:
                self.add_remarks(key, [ReadRemark(Occasion.DURING, as_text(data.get("content")))])
            case "user.message":
                self.add_prompt(key, as_typed(as_text(data.get("content"))))
            case "human_response.recorded" if data.get("actor") == HUMAN:
                remarks = remarks_in(as_object(data.get("response")))
                self.add_remarks(key, remarks, as_name(data.get("toolCallId")))
            case "permission.completed" if data.get("decisionSource", HUMAN) == HUMAN:
                self.read_decision(
                    key, as_name(data.get("toolCallId")), as_object(data.get("result"))
                )
            case "assistant.message":
                self.add(key, Kind.ANSWER, as_text(data.get("content")))
                self.memory.own["messages"] = str(int(self.memory.own.get("messages", "0")) + 1)
            case "tool.execution_start":
                self.read_call(key, data)
            case "subagent.started":
                self.memory.own[as_name(data.get("toolCallId"))] = self.memory.subagent
            case "tool.execution_complete":
                self.read_result(key, data)
            case "session.usage_record":
                self.memory.own["usage"] = "recorded"
                self.read_usage(key, as_object(data.get("usage")))
            case "session.shutdown":
                self.read_totals(key, as_object(data.get("modelMetrics")))
            case "session.compaction_complete" if data.get("success"):
                self.read_usage(key, as_object(data.get("compactionTokensUsed")))
                if focus := as_text(data.get("customInstructions")):
                    self.add_remarks(key, [ReadRemark(Occasion.NONE, f"/compact {focus}")])
                self.add(key, Kind.COMPACTION, as_text(data.get("summaryContent")))
            case "session.error":
                stop = stop_in(data)
                self.add_trouble(key, stop.message, stop.is_limit)
        self.memory.subagent = ""  # the file itself is the main agent's

    def read_call(self, key: str, data: Json) -> None:
        tool = as_name(data.get("toolName"))
        self.mark_line(as_name(data.get("toolCallId")))
        given = data.get("arguments")
        arguments = given if isinstance(given, dict) else {"input": given}
        self.add_call(
            key,
            tool,
            arguments,
            as_text(arguments.get("command")) if tool in CopilotHooks.command_tools else "",
            call_id=as_name(data.get("toolCallId")),
            edits=edits_of(tool, arguments),
        )

    def read_decision(self, key: str, call_id: str, decision: Json) -> None:
        if decision.get("kind") == "denied-interactively-by-user":
            call = as_object(self.marked_line(call_id).get("data"))
            about = call_in_short(as_name(call.get("toolName")), as_object(call.get("arguments")))
            words = as_text(decision.get("feedback"))
            self.add_remarks(key, [ReadRemark(Occasion.REFUSAL, words, about)], call_id)

    def read_result(self, key: str, data: Json) -> None:
        call_id = as_name(data.get("toolCallId"))
        self.unmark_line(call_id)
        output = as_object(data.get("result")).get("content")
        error = as_object(data.get("error")).get("message")
        exit_code = as_object(data.get("shellExecution")).get("exitCode")
        ending = Ending.UNSEEN if exit_code is None else Ending.PLAIN
        if as_text(error).startswith(DENIED):
            ending = Ending.DENIED
        self.add(
            key,
            Kind.RESULT,
            as_text(output or error),
            call_id=call_id,
            failed=not data.get("success") or bool(exit_code),
            ending=ending,
            started=self.memory.own.pop(call_id, ""),
        )

    def read_usage(self, key: str, usage: Json) -> None:
        if not usage:
            return
        self.memory.model = as_name(usage.get("model")) or self.memory.model
        if is_of_the_conversation(usage):
            self.note_window(usage.get("maxPromptTokens"))
        self.add_reply(key, tokens_in(usage))

    def read_totals(self, key: str, by_model: Json) -> None:
        """All that older versions have. Most count from the last resume, but some from the start."""
        own = self.memory.own
        totals = {as_name(name): sum_in(as_object(each)) for name, each in by_model.items()}
        if not totals:
            return
        before: dict[str, list[int]] = json.loads(own.get("totals", "{}"))
        own["totals"] = json.dumps(totals)
        messages = int(own.pop("messages", "0"))
        if "usage" in own:  # each reply has been counted
            return
        added = {
            model: list(map(sub, totals.get(model, NOTHING), before.get(model, NOTHING)))
            for model in totals | before
        }
        has_only_grown = all(min(figures) >= 0 for figures in added.values())
        includes_earlier = has_only_grown and sum(calls for calls, *_ in added.values()) >= messages
        for model, (calls, *counts) in (added if includes_earlier else totals).items():
            if any(counts):
                self.add_reply(key_of(key, model), Tokens(*counts), model=model, calls=calls or 1)


def tokens_in(usage: Json) -> Tokens:
    names = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
    return Tokens.of_whole_input(*(as_count(usage.get(name)) for name in names))


def sum_in(metrics: Json) -> list[int]:
    """A model's calls, and then its tokens."""
    calls = as_count(as_object(metrics.get("requests")).get("count"))
    return [calls, *astuple(tokens_in(as_object(metrics.get("usage"))))]


def is_a_goal(message: Json) -> bool:
    is_marked = message.get("source") == "autopilot-objective"
    return is_marked and as_text(message.get("content")).startswith(OBJECTIVE)


def remarks_in(response: Json) -> list[ReadRemark]:
    if response.get("responseKind") == "exit_plan_mode":
        feedback = as_text(response.get("feedback"))
        if not response.get("approved"):
            return [ReadRemark(Occasion.REFUSAL, feedback, THE_PLAN)]
        plan = as_text(response.get("planContent") or response.get("summary"))
        return [ReadRemark(Occasion.PLAN, plan), ReadRemark(Occasion.APPROVAL, feedback, THE_PLAN)]
    if "answer" in response:
        return [
            ReadRemark(
                Occasion.ANSWER, as_text(response["answer"]), as_text(response.get("question"))
            )
        ]
    fields = as_object(as_object(response.get("requestedSchema")).get("properties"))
    remarks = []
    for name, value in as_object(response.get("content")).items():
        title = as_text(as_object(fields.get(name)).get("title") or name)
        question = f"{as_text(response.get('message'))} {title}".strip()
        remarks.append(ReadRemark(Occasion.ANSWER, spelled_out(value), question))
    return remarks


def edits_of(tool: str, arguments: Json) -> list[Edit]:
    path = as_text(arguments.get("path"))
    if tool == "create":
        return [Edit(path, new=as_text(arguments.get("file_text")))]
    if tool == "edit":
        return [Edit(path, as_text(arguments.get("old_str")), as_text(arguments.get("new_str")))]
    if tool == "apply_patch":
        return patches.edits_in(as_text(arguments.get("input")))
    return []
