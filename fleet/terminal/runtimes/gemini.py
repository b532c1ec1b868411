"""Gemini CLI."""

import re

from fleet.terminal.runtime import Event, Json, Runtime, Skill, Usage, transcript_tail
from fleet.terminal.screen import PaneState, Reading, Screen, unwrap

SPINNER = r"^ ?[\u2800-\u28ff] "
PLACEHOLDER = "  Type your message or @path/to/file"
QUEUED = "  Queued (press ↑"
ALIASES = {"compact": "compress", "summarize": "compress", "new": "clear", "exit": "quit"}


class Gemini(Runtime):
    name = "gemini"
    label = "Gemini CLI"
    program = "gemini"
    process_names = ("gemini",)

    enter_pause = 0.06  # an earlier Enter is taken as part of the paste
    commands = {"compact": "/compress", "clear": "/clear"}
    compacted = r"^✦ Chat history compressed"
    compact_failed = (
        r"^✕ |^✦ (Compression was not|Nothing to compress|Could not compress"
        r"|Chat history compression (did not|failed))"
    )
    banner = r"Gemini CLI v\d|Tips for getting started"
    refused_text = {
        r"(?:^|\s)@\S*\Z": "ends in @word, so Enter would pick a completion",
        r"\\\Z": "ends in a backslash, so Enter would add a line",
    }

    events = {
        "SessionStart": Event.START,
        "BeforeAgent": Event.PROMPT,
        "BeforeTool": Event.TOOL,
        "AfterTool": Event.TOOL_DONE,
        "AfterAgent": Event.TURN_END,
    }
    briefs_on = Event.PROMPT  # what SessionStart prints after a clear never reaches the model
    settings_file = user_settings_file = ".gemini/settings.json"
    skills_folder = ".gemini/commands"
    hook_options = {"timeout": 10_000}

    def read(self, screen: Screen) -> Reading:
        filled = screen.filled()
        if "Action Required" in screen.title or any(line[0] == "╰" for line in filled[-1:]):
            start = max((y for y, line in enumerate(screen.lines) if line[:1] == "╭"), default=0)
            return Reading(PaneState.DIALOG, dialog="\n".join(screen.filled(start)))
        if not (span := self.composer_rows(screen)):
            return Reading(PaneState.UNKNOWN)
        rule, rows = screen.rules[-1], screen.rows[span.start : span.stop]
        first = rows[0]
        # The placeholder follows the drawn cursor and a space; a draft of the same words does not.
        shown = first.text[3:].rstrip()
        empty = len(shown) > 8 and PLACEHOLDER.startswith(shown) and first.styles[3].inverse
        lines = [row.text[3:].rstrip() for row in rows]
        composer = "" if empty else unwrap(lines, len(screen.lines[rule]) - 6).rstrip("\n")
        if first.text[1] == "!":
            composer = "!" + composer
        transcript = tuple(screen.filled(0, rule))
        spinning = any(re.match(SPINNER, line) for line in transcript[-3:])
        # While it starts up it looks idle, but queues prompts, and joins them into one.
        queued = any(line.startswith(QUEUED) for line in transcript[-7:])
        if screen.title.startswith("✦") or spinning or queued:
            state = PaneState.BUSY
        else:
            state = PaneState.READY if empty and not composer else PaneState.DRAFT
        clipped, astray = len(rows) >= 10, self.menu_astray(composer, screen.filled(span.stop))
        return Reading(state, composer, transcript=transcript, clipped=clipped, menu_astray=astray)

    def menu_astray(self, composer: str, below: list[str]) -> bool:
        """After a paste, the menu lists every command for a moment, and Enter runs /clear."""
        if not (command := re.fullmatch(r"/([\w:-]+)", composer)):
            return False
        first, second, *_ = [line.split() for line in below if line[0] == " "] + [[""], [""]]
        wrapped = second[0] if len(second) == 1 else ""
        return first[0] + wrapped != ALIASES.get(command[1], command[1])

    def composer_rows(self, screen: Screen) -> range | None:
        """Past prompts look the same, so the composer is the one below the last rule."""
        if not screen.rules:
            return None
        below = range(screen.rules[-1] + 1, len(screen.lines))
        start = next((y for y in below[:5] if re.match(r" [>!*]( |$)", screen.lines[y])), None)
        if start is None or any(line[0] not in " ▀▄" for line in screen.filled(below.start)):
            return None
        if screen.cursor is not None and screen.cursor.y < start:
            return None
        stop, shade = start + 1, screen.rows[start].styles[1].background
        while stop < len(screen.rows) and screen.lines[stop][:3] in ("", "   "):
            styles = screen.rows[stop].styles
            if styles and styles[-1].background != shade and styles[0].background != shade:
                break
            stop += 1
        while stop > start + 1 and not screen.lines[stop - 1]:
            stop -= 1
        return range(start, stop)

    def folds_to(self, composer: str, text: str) -> bool:
        lines, characters = text.count("\n") + 1, len(text.encode("utf-16-le")) // 2
        return composer in (f"[PastedText:{lines}lines]", f"[PastedText:{characters}chars]")

    def usage(self, payload: Json) -> Usage | None:
        # Gemini records tokens but not the size of its window, so the share stays unknown.
        for record in transcript_tail(payload, b'"tokens"'):
            if tokens := (record.get("tokens") or {}).get("total"):
                return Usage(f"{record.get('id')}:{tokens}", None, tokens)
        return None

    def denial_output(self, hook: str, reason: str) -> Json:
        return {"decision": "deny", "reason": reason}

    def skill_file(self, skill: Skill) -> tuple[str, str]:
        # The prompt hook sees the expanded command, so the text starts with the skill's name.
        prompt = f"Skill: {skill.name}\n\n{skill.body}"
        text = f"description = '''{skill.description}'''\nprompt = '''\n{prompt}'''\n"
        return f"{self.skills_folder}/{skill.name}.toml", text


RUNTIME = Gemini()
