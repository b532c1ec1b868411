"""Telling subagents apart in older versions, which write them all into one file and name none.

A subagent's first line repeats the prompt of its call, and each later line names its parent line.
"""

from fleet.terminal.payloads import Json, as_object
from fleet.terminal.transcripts.reader import REMEMBERED_SUBAGENTS, Memory, key_of
from fleet.terminal.transcripts.values import as_name, as_text, text_of

SUBAGENT_TOOLS = ("Task", "Agent")
REMEMBERED_LINES = 30  # of each. Parallel calls name a line that is not the last.
UNKNOWN = "sidechain"
AWAITED = "awaited "  # with a call's id, among the memory's own. The value is its prompt's key.
BEGUN = "begun "


def note_call(memory: Memory, call_id: str, tool: str, arguments: Json) -> None:
    if tool in SUBAGENT_TOOLS:
        memory.own[AWAITED + call_id] = key_of(as_text(arguments.get("prompt")).strip())


def ended_by(memory: Memory, call_id: str) -> str:
    """The subagent that this call started, if its lines were here."""
    memory.own.pop(AWAITED + call_id, None)
    name = memory.own.pop(BEGUN + call_id, "")
    memory.threads.pop(name, None)
    return name


def subagent_of(memory: Memory, record: Json) -> str:
    line, parent = as_name(record.get("uuid")), as_name(record.get("parentUuid"))
    threads = memory.threads
    if parent:
        name = next((name for name, lines in threads.items() if parent in lines), UNKNOWN)
    else:
        name = begin(memory, line, record)
    if name not in threads and len(threads) >= REMEMBERED_SUBAGENTS:
        del threads[next(iter(threads))]
    threads[name] = [*threads.get(name, []), line][-REMEMBERED_LINES:]
    return name


def begin(memory: Memory, line: str, first: Json) -> str:
    name = f"{UNKNOWN}-{key_of(line)[:8]}"
    prompt = key_of(text_of(as_object(first.get("message")).get("content")).strip())
    for call, its_prompt in memory.own.items():
        if call.startswith(AWAITED) and its_prompt == prompt:
            del memory.own[call]
            memory.own[BEGUN + call.removeprefix(AWAITED)] = name
            break
    return name
