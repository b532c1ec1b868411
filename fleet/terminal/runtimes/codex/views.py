"""Codex's side chats and subagents. Their screens and hooks look much like the agent's own."""

import json
import mmap
import re
from contextlib import suppress
from pathlib import Path

from fleet.terminal.payloads import as_object
from fleet.terminal.screen import Row, Screen

SIDE_CHAT = "A side chat is open. Press Ctrl+/ for the main thread."
SUBAGENT = "A subagent's view is open. Press Alt+← until the footer says Main."
CUT_SHORT = "The footer is cut short, so a subagent's view may be open. Make the pane larger."
SIDE_PLACEHOLDER = "› Ask a follow-up question"
ITEM = re.compile(r"[^ ·]+(?: [^ ·]+)*")  # of the footer, between dots or gaps
THREAD = re.compile(r"([A-Z][a-z]+)( the( \d+\w\w)?)?( \[[\w -]+\]?)?|\[[\w -]+\]")
NO_THREADS = ("Main", "[default]", "Ready", "Starting", "Working", "Thinking", "Waiting")
LONGEST_HEAD = 1024 * 1024  # of a transcript: its first record holds the model's instructions


def view_of_composer(screen: Screen, top: int, bottom: int) -> str:
    footer = [name for row in screen.rows[bottom + 1 :] for name in plain_items(row)]
    prompt = screen.rows[top + 1]
    has_placeholder = prompt.text.startswith(SIDE_PLACEHOLDER) and prompt.styles[2].dim
    hints = " ".join(screen.filled(bottom + 1))
    if has_placeholder or "Side from main thread" in hints or "Agent" in footer:
        return SIDE_CHAT
    # Once there are several threads, the footer names the one that is open. With its colours
    # turned off, the conversation's name or the project's can look the same, but the title has those.
    threads = [found[1] or name for name in footer if (found := THREAD.fullmatch(name))]
    is_subagent = any(name not in NO_THREADS and name not in screen.title for name in threads)
    return SUBAGENT if is_subagent else ""


def plain_items(row: Row) -> list[str]:
    """What a person has chosen to see in the footer is coloured, and a thread's name is not."""
    return [item[0] for item in ITEM.finditer(row.text) if not row.styles[item.start()].colour]


def may_hide_a_subagent(footer: list[str], transcript_path: str) -> bool:
    """A thread's name comes last in the status line, so a small pane cuts it off."""
    if not any(line.endswith("…") for line in footer) or "[default]" in "".join(footer):
        return False
    with (
        suppress(OSError, ValueError),
        open(transcript_path, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text,
    ):
        return text.rfind(b'"name":"spawn_agent"') >= 0
    return False


def is_side_chat(transcript_path: str) -> bool:
    """Its hooks say only `fork`, as after `/fork`. Closing it moves its file to the archive."""
    path = Path(transcript_path)
    archives = [
        each.with_name("archived_sessions") for each in path.parents if each.name == "sessions"
    ]
    for each in (path, *(archive / path.name for archive in archives[:1])):
        with suppress(OSError, ValueError), each.open("rb") as file:
            head = as_object(json.loads(file.readline(LONGEST_HEAD)))
            return as_object(head.get("payload")).get("thread_source") == "tui_side_chat"
    return False
