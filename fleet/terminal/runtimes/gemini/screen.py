"""Reading Gemini CLI's screen."""

import re

from fleet.terminal.menus import Menu, read_menu
from fleet.terminal.runtime import Runtime
from fleet.terminal.screen import PaneState, Reading, Row, Screen, unwrap, utf16_length

SPINNER = r"^ ?[\u2800-\u28ff] "
TIMER = r"\(esc to cancel, \d"
PLACEHOLDER = "  Type your message or @path/to/file"
QUEUED = "  Queued (press ↑"
ALIASES = {"compact": "compress", "summarize": "compress", "new": "clear", "exit": "quit"}
MARGIN = 3  # the prompt sign, between two spaces
MOST_ROWS = 10  # a longer draft scrolls


class GeminiScreen(Runtime):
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

    def read(self, screen: Screen) -> Reading:
        if "Action Required" in screen.title or self.ends_in_dialog(screen):
            return Reading(PaneState.DIALOG, dialog=last_box(screen))
        span = self.composer_rows(screen)
        if not span:
            return Reading(PaneState.UNKNOWN)
        rule = screen.rules[-1]
        rows = screen.rows[span.start : span.stop]
        composer = draft_in(rows, width=len(screen.lines[rule]) - 2 * MARGIN)
        transcript = tuple(screen.filled(0, rule))
        if is_working(screen, transcript):
            state = PaneState.BUSY
        elif shows_placeholder(rows[0]) and not composer:
            state = PaneState.READY
        else:
            state = PaneState.DRAFT
        return Reading(
            state,
            composer,
            transcript=transcript,
            clipped=len(rows) >= MOST_ROWS,
            menu_astray=self.menu_astray(composer, screen.filled(span.stop)),
        )

    def ends_in_dialog(self, screen: Screen) -> bool:
        """Its farewell is a box too, and stands for as long as the process takes to end."""
        return ends_in_box(screen) and not re.search(self.parting_words, last_box(screen))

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
        return first_in_menu(below) != ALIASES.get(command[1], command[1])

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
        return range(start, end_of_composer(screen, start))

    def folds_to(self, composer: str, text: str) -> bool:
        lines = text.count("\n") + 1
        return composer in (f"[PastedText:{lines}lines]", f"[PastedText:{utf16_length(text)}chars]")


def ends_in_box(screen: Screen) -> bool:
    filled = screen.filled()
    return bool(filled) and filled[-1].startswith("╰")


def last_box(screen: Screen) -> str:
    tops = [y for y, line in enumerate(screen.lines) if line.startswith("╭")]
    return "\n".join(screen.filled(max(tops, default=0)))


def end_of_composer(screen: Screen, start: int) -> int:
    shade = screen.rows[start].styles[1].background
    stop = start + 1
    while stop < len(screen.rows) and continues_composer(screen.rows[stop], shade):
        stop += 1
    while stop > start + 1 and not screen.lines[stop - 1]:
        stop -= 1
    return stop


def continues_composer(row: Row, shade: str) -> bool:
    if row.text.rstrip()[:MARGIN] not in ("", " " * MARGIN):
        return False
    return not row.styles or shade in (row.styles[0].background, row.styles[-1].background)


def shows_placeholder(row: Row) -> bool:
    """The placeholder follows the drawn cursor and a space; a draft of the same words does not."""
    shown = row.text[MARGIN:].rstrip()
    return len(shown) > 8 and PLACEHOLDER.startswith(shown) and row.styles[MARGIN].inverse


def draft_in(rows: list[Row], width: int) -> str:
    shell_sign = "!" if rows[0].text[1] == "!" else ""
    if shows_placeholder(rows[0]):
        return shell_sign
    lines = [row.text[MARGIN:].rstrip() for row in rows]
    return shell_sign + unwrap(lines, width).rstrip("\n")


def is_working(screen: Screen, transcript: tuple[str, ...]) -> bool:
    if any(re.match(SPINNER, line) for line in transcript[-3:]):
        return True
    # While it starts up it looks idle, but queues prompts, and joins them into one.
    if any(line.startswith(QUEUED) for line in transcript[-7:]):
        return True
    # A resize during a turn can leave the title at "Working" for good, so it needs a second sign.
    return screen.title.startswith("✦") and has_status(screen, transcript)


def has_status(screen: Screen, transcript: tuple[str, ...]) -> bool:
    """Whether the place of the spinner holds anything. A user can hide the spinner itself."""
    above_rule = screen.lines[screen.rules[-1] - 1].strip()
    has_timer = any(re.search(TIMER, line) for line in transcript[-3:])
    return has_timer or above_rule not in ("", "? for shortcuts")


def first_in_menu(below: list[str]) -> str:
    entries = [line.split() for line in below if line.startswith(" ")]
    if not entries:
        return ""
    name = entries[0][0]
    name_is_wrapped = len(entries) > 1 and len(entries[1]) == 1
    return name + entries[1][0] if name_is_wrapped else name
