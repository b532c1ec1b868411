"""Reading Gemini CLI's screen, and the approval mode that it shows above its composer."""

import re
from textwrap import dedent

from fleet.terminal.menus import Menu, read_menu
from fleet.terminal.runtime import Runtime
from fleet.terminal.runtime.screen import LAST_BACKSLASH, LAST_MENTION
from fleet.terminal.screen import PaneState, Reading, Screen, unwrap, utf16_length

SPINNER = r"^ ?[\u2800-\u28ff] "
TIMER = r"\(esc to cancel, \d"
PLACEHOLDERS = (
    "  Type your message or @path/to/file",
    "  Type your shell command",
    "  Press 'i' for INSERT mode.",
    "  Press 'Esc' for NORMAL mode.",
)
BACKGROUND_SHELL = "A background command's panel has the keys. Close it with Ctrl+B."
SESSION_PICKER = re.compile(r" Navigate: ↑/↓ +Resume: Enter")
QUEUED = "  Queued (press ↑"
ALIASES = {"compact": "compress", "summarize": "compress", "new": "clear", "exit": "quit"}
MARGIN = 3  # the prompt sign, between two spaces
MOST_ROWS = 10  # a longer draft scrolls
LABELS = {
    r" Shift\+Tab to ": "default",
    r" auto-accept edits\b": "auto_edit",
    r" plan\b": "plan",
    r" YOLO\b": "yolo",
}


class GeminiScreen(Runtime):
    enter_pause = 0.06  # an earlier Enter is taken as part of the paste
    commands = {"compact": "/compress", "clear": "/clear"}
    compacted = r"^✦ Chat history compressed"
    compact_failed = (
        r"^✕ |^✦ (Compression was not|Nothing to compress|Could not compress"
        r"|Chat history compression (did not|failed))"
    )
    banner = r"Gemini CLI v\d|Tips for getting started"
    refused_text = LAST_MENTION | LAST_BACKSLASH

    def read(self, screen: Screen) -> Reading:
        ends_in_box = "".join(screen.filled()[-1:]).startswith(("╰", " ╰"))
        needs_action = "Action Required" in screen.title
        if ends_in_box or needs_action:
            tops = [y for y, line in enumerate(screen.lines) if line.startswith(("╭", " ╭"))]
            box = dedent("\n".join(screen.filled(max(tops, default=0))))
            # Its farewell is a box too, and stands for as long as the process takes to end.
            if needs_action or not re.search(self.parting_words, box):
                return Reading(PaneState.DIALOG, dialog=box)
        span = self.composer_rows(screen)
        if not span:
            is_picker = any(map(SESSION_PICKER.match, screen.lines))
            dialog = "\n".join(screen.filled()) if is_picker else ""
            return Reading(PaneState.DIALOG if dialog else PaneState.UNKNOWN, dialog=dialog)

        rule = screen.rules[-1]
        rows = screen.rows[span.start : span.stop]
        lines = [row.text[MARGIN:].rstrip() for row in rows]
        has_cursor = any(style.inverse for row in rows for style in row.styles)
        if has_shell_panel(screen) and not has_cursor:
            return Reading.of_view(BACKGROUND_SHELL)
        # A placeholder follows the drawn cursor, and a draft of the same words does not. In a
        # terminal that has lost the focus no cursor is drawn, and the colour has to tell.
        has_its_words = len(lines[0]) > 8 and any(
            each.startswith(lines[0]) for each in PLACEHOLDERS
        )
        styles = rows[0].styles[MARGIN:]
        shows_placeholder = has_its_words and (styles[0].inverse or styles[2].grey)
        composer = "!" if rows[0].text[1] == "!" else ""
        if not shows_placeholder:
            composer += unwrap(lines, len(screen.lines[rule]) - 2 * MARGIN).rstrip("\n")
        transcript = tuple(screen.filled(0, rule))
        state = PaneState.READY if shows_placeholder and not composer else PaneState.DRAFT
        return Reading(
            PaneState.BUSY if is_working(screen, transcript) else state,
            composer,
            transcript=transcript,
            clipped=len(rows) >= MOST_ROWS,
            menu_astray=self.menu_astray(composer, screen.filled(span.stop)),
        )

    def menu(self, screen: Screen) -> Menu | None:
        box = self.read(screen).dialog.splitlines()
        inside = [line.strip("│").rstrip() for line in box if line.startswith("│")]
        width = max(map(len, box), default=0) - 2
        return read_menu([line.ljust(width) for line in inside], pointer=" +●")

    def menu_astray(self, composer: str, below: list[str]) -> bool:
        """After a paste, the menu lists every command for a moment, and Enter runs /clear."""
        command = re.fullmatch(r"/([\w:-]+)", composer)
        if not command:
            return False
        entries = [line.split() for line in below if line.startswith(" ")]
        offered = entries[0][0] if entries else ""
        if len(entries) > 1 and len(entries[1]) == 1:  # its name is wrapped
            offered += entries[1][0]
        return offered != ALIASES.get(command[1], command[1])

    def composer_rows(self, screen: Screen) -> range | None:
        """Past prompts look the same, so the composer is the one below the last rule."""
        if not screen.rules:
            return None
        below = range(screen.rules[-1] + 1, len(screen.lines))
        start = next((y for y in below[:5] if re.match(r" [>!*]( |$)", screen.lines[y])), None)
        if start is None:
            return None
        if any(line[0] not in " ▀▄" for line in screen.filled(below.start)):
            return None
        if screen.cursor is not None and screen.cursor.y < start:
            return None

        shade = screen.rows[start].styles[1].background
        stop = start + 1
        for text, styles in screen.rows[stop:]:
            is_indented = text.rstrip()[:MARGIN] in ("", " " * MARGIN)
            is_shaded = not styles or shade in (styles[0].background, styles[-1].background)
            if not (is_indented and is_shaded):
                break
            stop += 1
        while stop > start + 1 and not screen.lines[stop - 1]:
            stop -= 1
        return range(start, stop)

    def folds_to(self, composer: str, text: str) -> bool:
        lines = text.count("\n") + 1
        return composer in (f"[PastedText:{lines}lines]", f"[PastedText:{utf16_length(text)}chars]")

    # Modes

    mode_flags: tuple[str, ...] = ("--approval-mode", "-y", "--yolo")

    def mode_shown(self, screen: Screen) -> str:
        below = screen.filled(screen.rules[-1] + 1) if screen.rules else []
        line = "".join(below[:1])
        return next((mode for label, mode in LABELS.items() if re.match(label, line)), "")

    def with_mode(self, arguments: list[str], mode: str, resumes: bool) -> list[str] | None:
        if mode not in LABELS.values():
            return None
        flag = ["--yolo"] if mode == "yolo" else ["--approval-mode", mode]
        return self.flags.setting(self.mode_flags, [flag], arguments)


def has_shell_panel(screen: Screen) -> bool:
    """Of all the boxes at the left edge, only this one has square corners."""
    return any(line.startswith("└─") for line in screen.filled(0, screen.rules[-1])[-4:])


def is_working(screen: Screen, transcript: tuple[str, ...]) -> bool:
    if any(re.match(SPINNER, line) for line in transcript[-3:]):
        return True
    # While it starts up it looks idle, but queues prompts, and joins them into one.
    if any(line.startswith(QUEUED) for line in transcript[-7:]):
        return True
    # A resize during a turn can leave the title at "Working" for good, so it needs a second sign.
    # That is anything in the place of the spinner, which a user can hide.
    above_rule = screen.lines[screen.rules[-1] - 1].strip()
    has_timer = any(re.search(TIMER, line) for line in transcript[-3:])
    return screen.title.startswith("✦") and (has_timer or above_rule not in ("", "? for shortcuts"))
