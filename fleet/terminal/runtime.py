"""What every runtime module provides. The hook imports this, so it stays light."""

import os
import re
from collections.abc import Iterator
from enum import StrEnum
from typing import Any, NamedTuple

from fleet.terminal.screen import PaneState, Reading, Screen, squeeze, unwrap

Json = dict[str, Any]


class Event(StrEnum):
    """Hook events, in words that all runtimes share."""

    START = "start"
    PROMPT = "prompt"
    TOOL = "tool"
    TOOL_DONE = "tool-done"
    TURN_END = "turn-end"
    COMPACTED = "compacted"
    STATUS = "status"


class Usage(NamedTuple):
    """A runtime's own figure for context use. `key` is equal when a figure is repeated."""

    key: str
    percent: float | None
    tokens: int | None


class Skill(NamedTuple):
    name: str
    description: str
    body: str


class Runtime:
    name: str
    label: str
    program: str
    process_names: tuple[str, ...]
    required_flags: tuple[str, ...] = ()
    flags_reason = ""

    enter_pause = 0.0
    commands = {"compact": "/compact", "clear": "/clear"}
    compacted: str  # patterns for a line of the transcript
    compact_failed: str
    banner: str
    refused_text = {
        r"(?:^|\s)[@$]\S*\Z": "ends in @word or $word, so Enter would pick a completion"
    }

    events: dict[str, Event]
    briefs_on = Event.START
    briefing_parts = 1
    settings_file: str
    user_settings_file: str
    skills_folder: str
    hook_options: Json = {"timeout": 10}

    # The screen

    def read(self, screen: Screen) -> Reading:
        raise NotImplementedError

    def folds_to(self, composer: str, text: str) -> bool:
        """Whether the composer is the one placeholder that pasting `text` would leave."""
        raise NotImplementedError

    def shows(self, reading: Reading, text: str) -> bool:
        """Whether the composer holds `text` and nothing else."""
        seen, ours = squeeze(reading.composer), squeeze(text)
        if reading.clipped and len(seen) > 20 and ours.endswith(seen):
            return True
        return seen == ours or self.folds_to(seen, text)

    def outcome(self, action: str, before: Reading, after: Reading) -> tuple[bool, str] | None:
        """How the screen says that an action ended: (succeeded, the line), or None so far."""
        if after.state not in (PaneState.READY, PaneState.DRAFT):
            return None
        if action == "clear":
            lines = after.transcript
            shorter = len(lines) < len(before.transcript) or lines[:1] != before.transcript[:1]
            fresh = shorter and any(re.search(self.banner, line) for line in lines)
            return (True, "the screen shows a new conversation") if fresh else None
        for succeeded, pattern in ((False, self.compact_failed), (True, self.compacted)):
            if line := new_line(pattern, before.transcript, after.transcript):
                return succeeded, line
        return None

    # The process

    def runs(self, argv: list[str]) -> bool:
        """Whether a command line is this runtime, directly or through an interpreter."""
        interpreted = argv and re.match(r"(?i)node|bun|python", argv[0].rpartition("/")[2])
        words = [word for word in argv if not word.startswith("-")][: 2 if interpreted else 1]
        names = (re.sub(r"\.(m?js|py|exe)$", "", word.rpartition("/")[2]) for word in words)
        return any(name in self.process_names for name in names)

    # Hooks and settings

    def usage(self, payload: Json) -> Usage | None:
        return None

    def context_output(self, hook: str, text: str) -> Json:
        return {"hookSpecificOutput": {"hookEventName": hook, "additionalContext": text}}

    def denial_output(self, hook: str, reason: str) -> Json:
        decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": hook, **decision}}

    def handler(self, hook: str, command: str) -> Json:
        return {"type": "command", "command": command, **self.hook_options}

    def settings(self, command: str) -> Json:
        """What to merge into the runtime's settings, given the command that runs our hook."""
        hooks = {}
        for hook, event in self.events.items():
            parts = range(2, self.briefing_parts + 1) if event == self.briefs_on else ()
            commands = [f"{command} {hook}", *(f"{command} {hook} {part}" for part in parts)]
            hooks[hook] = [{"hooks": [self.handler(hook, each) for each in commands]}]
        return {"hooks": hooks}

    def skill_file(self, skill: Skill) -> tuple[str, str]:
        head = f'---\nname: {skill.name}\ndescription: "{skill.description}"\n---\n\n'
        return f"{self.skills_folder}/{skill.name}/SKILL.md", head + skill.body


def new_line(pattern: str, before: tuple[str, ...], after: tuple[str, ...]) -> str:
    """A matching line that was not there before. Old ones stay on screen, but only move up."""
    old, new = (
        [height for height, line in enumerate(reversed(lines)) if re.search(pattern, line)]
        for lines in (before, after)
    )
    if new and (len(new) > len(old) or new[0] < old[0]):
        return after[-1 - new[0]].strip(" ⎿■•✦\xa0")
    return ""


def between_rules(screen: Screen, prompts: str) -> tuple[int, int] | None:
    """The last two rules, if a composer stands between them and only a footer below."""
    if len(screen.rules) < 2:
        return None
    top, bottom = screen.rules[-2:]
    first, *rest = screen.lines[top + 1 : bottom] or [""]
    indented = all(line[:1] == " " for line in [*rest, *screen.lines[bottom + 1 :]] if line)
    inside = screen.cursor is None or top < screen.cursor.y < bottom
    prompted = scrolled(screen, top) or (first and first[0] in prompts)
    return (top, bottom) if prompted and indented and inside else None


def scrolled(screen: Screen, rule: int) -> bool:
    """Whether the rule above a composer says that its first rows are out of sight."""
    return bool(re.match(r"─+ ↑ \d+ more", screen.lines[rule]))


def read_composer(screen: Screen, top: int, bottom: int) -> Reading:
    """The reading of an idle screen whose composer lies between two rules."""
    rows = screen.rows[top + 1 : bottom]
    styles = [
        style
        for row in rows
        for character, style in zip(row.text[2:], row.styles[2:], strict=True)
        if not character.isspace()
    ]
    # A suggestion or placeholder is dim, apart from a first letter under the drawn cursor.
    # Light themes use grey instead.
    under_cursor = len(styles) > 1 and styles[0].inverse
    faint = [style.dim or (under_cursor and style.grey) for style in styles[under_cursor:]]
    ghost = bool(faint) and all(faint)
    lines = [row.text[2:].rstrip() for row in rows]
    marked = len(rows) > 1 and lines[0].endswith(" ↑")
    if marked:
        lines[0] = lines[0].removesuffix("↑").rstrip()
    composer = "" if ghost else unwrap(lines, len(screen.lines[bottom]) - 4)
    if rows[0].text[:1] == "!":
        composer = "!" + composer
    spaces = not styles and screen.cursor is not None and screen.cursor.x > 2
    return Reading(
        PaneState.DRAFT if composer or spaces else PaneState.READY,
        composer,
        transcript=tuple(screen.filled(0, top)),
        clipped=marked or scrolled(screen, top),
    )


def transcript_tail(payload: Json, containing: bytes) -> Iterator[Json]:
    """Records near the end of the runtime's JSON-lines transcript, newest first."""
    import json

    try:
        with open(payload.get("transcript_path") or "", "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - 512 * 1024))
            lines = file.read().splitlines()
    except OSError:
        return
    for line in reversed(lines):
        if containing in line:
            try:
                yield json.loads(line)
            except ValueError:
                continue  # cut by the seek, or still being written
