"""Reading Copilot CLI's screen."""

import re

from fleet.terminal.composer import MARGIN, between_rules, read_composer
from fleet.terminal.menus import Menu, Option, read_menu
from fleet.terminal.runtime import Runtime
from fleet.terminal.screen import PaneState, Reading, Screen

WORKING = re.compile(r"^ [●◉◎○∙] \w|esc esc |Loading")
COMPACTING = re.compile(r"\S Compacting conversation")  # at the left edge, where no message begins
COMPACTION_ENDED = re.compile(r" \S Compaction (completed|Failed)")
MESSAGE = re.compile(r" \S ")
HINTED_COMMAND = re.compile(r"(/\S+) [\[<].*", re.DOTALL)
OFFERED = re.compile(r"  ❯ (/\S+)")
OPTION = re.compile(r" (❯?) {0,2}(\d+\.) +(.*)")
KEY_HINT = re.compile(r"(?i)\besc (to )?(cancel|close)|enter (to )?(select|confirm|accept)")
SCROLLBAR_AND_CLOCK = re.compile(r"( +\d\d:\d\d)? *┃?$")
TALLEST_SHARE = 1 / 3  # of the screen. A taller draft can scroll, with no mark.
LONGEST_PASTE = 19_000  # bytes. Of a longer one, the model gets only the path of a file.


class CopilotScreen(Runtime):
    compacted = r"^ ● Compaction completed"
    compact_failed = r"^ \S Compaction (Failed|cancell?ed)"
    banner = r"^ ● Started a fresh session"
    longest_text = LONGEST_PASTE
    refused_text = {
        r"(?:^|\s)(@\S*|#\d*)\Z": "ends in @word or #number, so Enter would pick a completion",
        r"\\\Z": "ends in a backslash, so Enter would add a line",
        r"\t": "holds a tab, which would arrive as spaces",
    }

    def read(self, screen: Screen) -> Reading:
        frame = between_rules(screen, "❯!")
        if not frame:
            return read_without_composer(screen)
        top, bottom = frame
        footer = screen.filled(bottom + 1)
        if not has_folder_or_menu(screen, top) or not footer:
            return Reading(PaneState.UNKNOWN)
        reading = with_menu(screen, top, read_composer(screen, top, bottom, right_margin=6))
        may_have_scrolled = bottom - top - 1 >= TALLEST_SHARE * len(screen.lines)
        reading = reading._replace(clipped=may_have_scrolled)
        if WORKING.search(footer[0]) or is_compacting(reading.transcript):
            return reading._replace(state=PaneState.BUSY)
        return reading

    def menu(self, screen: Screen) -> Menu | None:
        lines = self.read(screen).dialog.splitlines()
        inside = [line[1:].removesuffix("│").rstrip() for line in lines if line.startswith("│")]
        return read_menu(with_hanging_labels(inside[:-1]), pointer=r" ❯")  # the last names the keys

    def key_that_picks(self, option: Option) -> str:
        """Under the pointer its refusal becomes a text field, which takes no Enter while empty."""
        return "Escape" if option.label.startswith("No, and tell") else "Enter"

    def erasing(self, composer: str) -> tuple[str, int]:
        return "C-u", 1  # it ignores many keys that come at once

    def folds_to(self, composer: str, text: str) -> bool:
        placeholder = re.fullmatch(r"\[Paste#\d+-(\d+)lines?\]", composer)
        return placeholder is not None and int(placeholder[1]) == text.count("\n") + 1

    def outcome(self, action: str, before: Reading, after: Reading) -> tuple[bool, str] | None:
        """After a clear its banner is the first message, whatever was there before."""
        if action != "clear":
            return super().outcome(action, before, after)
        messages = [line for line in after.transcript if MESSAGE.match(line)]
        is_fresh = bool(messages) and bool(re.match(self.banner, messages[0]))
        has_prompts = any(message.startswith(" ❯") for message in messages)
        if after.state == PaneState.READY and is_fresh and not has_prompts:
            return True, "the screen shows a new conversation"
        return None


def with_hanging_labels(lines: list[str]) -> list[str]:
    """As other CLIs draw a list. Here an option that wraps moves left, and goes on below its number."""
    first = next((y for y, line in enumerate(lines) if OPTION.match(line)), len(lines))
    return lines[:first] + [in_its_column(line) for line in lines[first:]]


def in_its_column(line: str) -> str:
    option = OPTION.match(line)
    if option:
        return f" {option[1]:2}{option[2]} {option[3]}"
    return f"      {line.strip()}"


def has_folder_or_menu(screen: Screen, top: int) -> bool:
    """Other CLIs draw the same composer, but not this above it."""
    has_folder = top > 0 and re.match(r" [/~…]", screen.lines[top - 1])
    has_tabs = "[Current]" in screen.lines[0]
    return bool(has_folder or has_tabs or any(map(OFFERED.match, screen.lines[:top])))


def read_without_composer(screen: Screen) -> Reading:
    lines = screen.filled()
    last_words = " ".join(" ".join(lines[-3:]).replace("│", "").split())
    if not KEY_HINT.search(last_words):
        return Reading(PaneState.UNKNOWN)
    start = max((y for y, line in enumerate(lines) if line.startswith("╭")), default=0)
    return Reading(PaneState.DIALOG, dialog="\n".join(lines[start:]))


def with_menu(screen: Screen, top: int, reading: Reading) -> Reading:
    """A command is followed by a hint in the draft's own style, and the cursor stands before it."""
    composer = reading.composer
    hinted = HINTED_COMMAND.fullmatch(composer)
    if hinted and (not screen.cursor or screen.cursor.x <= MARGIN + len(hinted[1]) + 1):
        composer = hinted[1]
    lines = [SCROLLBAR_AND_CLOCK.sub("", line) for line in screen.lines[: top - 1]]
    offers = [(y, found[1]) for y, line in enumerate(lines) if (found := OFFERED.match(line))]
    menu_top, offered = offers[-1] if offers and composer.startswith("/") else (top, "")
    is_bare_command = bool(re.fullmatch(r"/\S+", composer))
    return reading._replace(
        composer=composer,
        transcript=tuple(filter(None, lines[:menu_top])),
        menu_astray=is_bare_command and bool(offered) and not is_same_command(composer, offered),
    )


def is_same_command(typed: str, offered: str) -> bool:
    """The menu cuts a long name short."""
    if offered.endswith("…"):
        return typed.startswith(offered.removesuffix("…"))
    return offered == typed or (typed, offered) == ("/quit", "/exit")


def is_compacting(transcript: tuple[str, ...]) -> bool:
    """The footer looks idle meanwhile. Now and then the line stays after the end."""
    if not any(map(COMPACTING.match, transcript[-2:])):
        return False
    messages = [line for line in transcript if MESSAGE.match(line)]
    return not (messages and COMPACTION_ENDED.match(messages[-1]))
