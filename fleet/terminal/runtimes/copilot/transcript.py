"""Copilot CLI's transcript. Subagents write to the same file, and their lines name them."""

from fleet.terminal.payloads import Json, as_object
from fleet.terminal.runtimes.copilot.hooks import as_typed, is_of_the_conversation, stop_in
from fleet.terminal.transcripts import patches
from fleet.terminal.transcripts.entries import Edit, Kind, Tokens
from fleet.terminal.transcripts.reader import Reader, key_of
from fleet.terminal.transcripts.values import as_count, as_name, as_text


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
            # A message with a source was written by the CLI, or by an agent for its subagent.
            case "user.message" if data.get("source") and not self.memory.subagent:
                self.add(key, Kind.NOTICE, as_text(data.get("content")))
            case "user.message":
                self.add_prompt(key, as_typed(as_text(data.get("content"))))
            case "assistant.message":
                self.add(key, Kind.ANSWER, as_text(data.get("content")))
            case "tool.execution_start":
                self.read_call(key, data)
            case "subagent.started":
                self.memory.own[as_name(data.get("toolCallId"))] = self.memory.subagent
            case "tool.execution_complete":
                self.read_result(key, data)
            case "session.usage_record":
                self.read_usage(key, as_object(data.get("usage")))
            case "session.compaction_complete" if data.get("success"):
                self.read_usage(key, as_object(data.get("compactionTokensUsed")))
                self.add(key, Kind.COMPACTION, as_text(data.get("summaryContent")))
            case "session.error":
                stop = stop_in(data)
                self.add_trouble(key, stop.message, stop.is_limit)
        self.memory.subagent = ""  # the file itself is the main agent's

    def read_call(self, key: str, data: Json) -> None:
        tool = as_name(data.get("toolName"))
        given = data.get("arguments")
        arguments = given if isinstance(given, dict) else {"input": given}
        self.add_call(
            key,
            tool,
            arguments,
            as_text(arguments.get("command")) if tool in ("bash", "powershell") else "",
            call_id=as_name(data.get("toolCallId")),
            edits=edits_of(tool, arguments),
        )

    def read_result(self, key: str, data: Json) -> None:
        call_id = as_name(data.get("toolCallId"))
        output = as_object(data.get("result")).get("content")
        error = as_object(data.get("error")).get("message")
        exit_code = as_object(data.get("shellExecution")).get("exitCode")
        self.add(
            key,
            Kind.RESULT,
            as_text(output or error),
            call_id=call_id,
            failed=not data.get("success") or bool(exit_code),
            started=self.memory.own.pop(call_id, ""),
        )

    def read_usage(self, key: str, usage: Json) -> None:
        if not usage:
            return
        self.memory.model = as_name(usage.get("model")) or self.memory.model
        if is_of_the_conversation(usage):
            self.note_window(usage.get("maxPromptTokens"))
        cache_read = as_count(usage.get("cacheReadTokens"))
        cache_write = as_count(usage.get("cacheWriteTokens"))
        uncached = max(0, as_count(usage.get("inputTokens")) - cache_read - cache_write)
        output = as_count(usage.get("outputTokens"))
        self.add_reply(key, Tokens(uncached, output, cache_read, cache_write))


def edits_of(tool: str, arguments: Json) -> list[Edit]:
    path = as_text(arguments.get("path"))
    if tool == "create":
        return [Edit(path, new=as_text(arguments.get("file_text")))]
    if tool == "edit":
        return [Edit(path, as_text(arguments.get("old_str")), as_text(arguments.get("new_str")))]
    if tool == "apply_patch":
        return patches.edits_in(as_text(arguments.get("input")))
    return []
