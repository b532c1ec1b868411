"""Reading Copilot CLI's screen, and the mode and approval that its footer shows while idle."""

import re

from fleet.terminal.composer import MARGIN, between_rules, read_composer, side_with_composer
from fleet.terminal.menus import Menu, Option, read_menu
from fleet.terminal.runtime import Runtime
from fleet.terminal.runtime.screen import ANY_TAB, LAST_BACKSLASH
from fleet.terminal.screen import PaneState, Reading, Screen

WORKING = re.compile(r"^ [●◉◎○∙] \w|esc esc |Loading")
COMPACTING = re.compile(r"\S Compacting conversation")  # at the left edge, where no message begins
COMPACTION_ENDED = re.compile(r" \S Compaction (completed|Failed)")
MESSAGE = re.compile(r" \S ")
HINTED_COMMAND = re.compile(r"(/\S+) [\[<].*", re.DOTALL)
OFFERED = re.compile(r"  ❯ (/\S+)")
OPTION = re.compile(r" (❯?) {0,2}(\d+\.) +(.*)")
KEY_HINT = re.compile(
    r"(?i)\besc (to )?(cancel|close|dismiss|exit)|enter (to )?(select|confirm|accept)"
)
SUBAGENT = "A subagent's view is open. Press Esc until the conversation shows."
SIDEBAR = "The list of sessions has the keys. Press → for the conversation."
SEARCH = "A search of the conversation is open. Press Esc."
SHELL_PLACEHOLDER = "!Execute shell command"
SCROLLBAR_AND_CLOCK = re.compile(r"( +\d\d:\d\d)? *┃?$")
TALLEST_SHARE = 1 / 3  # of the screen. A taller draft can scroll, with no mark.
LABEL = re.compile(r"(?:^ |· )((?:Interactive|Plan|Autopilot) · [A-Z][\w ]+?) · ")
MODE = ("--mode", "--plan", "--autopilot")
ALLOW_ALL = ("--allow-all", "--yolo")
ALLOW_EACH = ("--allow-all-tools", "--allow-all-paths", "--allow-all-urls")
ASSISTED = "--assisted-approval"


class CopilotScreen(Runtime):
    compacted = r"^ ● Compaction completed"
    compact_failed = r"^ \S Compaction (Failed|cancell?ed)"
    banner = r"^ ● Started a fresh session"
    longest_text = 19_000  # of a longer paste, the model gets only the path of a file
    refused_text = {
        r"(?:^|\s)(@\S*|#\d*)\Z": "ends in @word or #number, so Enter would pick a completion",
        **LAST_BACKSLASH,
        **ANY_TAB,
    }

    def read(self, screen: Screen) -> Reading:
        whole, screen = screen, side_with_composer(screen, "❯!")
        frame = between_rules(screen, "❯!")
        if not frame:
            lines = screen.filled()
            last_words = " ".join(" ".join(lines[-3:]).replace("│", "").split())
            if not KEY_HINT.search(last_words):
                return Reading(PaneState.UNKNOWN)
            start = max((y for y, line in enumerate(lines) if line.startswith("╭")), default=0)
            return Reading(PaneState.DIALOG, dialog="\n".join(lines[start:]))

        top, bottom = frame
        footer = screen.filled(bottom + 1)
        if any(line.startswith(" Subagent ") for line in screen.filled(0, top)[-3:]):
            return Reading.of_view(SUBAGENT)
        if footer and footer[0].startswith(" search · "):
            return Reading.of_view(SEARCH)
        if screen is not whole and screen.cursor and not screen.cursor.visible:
            return Reading.of_view(SIDEBAR)
        # Other CLIs draw the same composer, but no folder, tabs or menu above it.
        has_folder = top > 0 and re.match(r" [/~…]", screen.lines[top - 1])
        has_tabs = "[Current]" in screen.lines[0]
        if not footer or not (
            has_folder or has_tabs or any(map(OFFERED.match, screen.lines[:top]))
        ):
            return Reading(PaneState.UNKNOWN)
        reading = with_menu(screen, top, read_composer(screen, top, bottom, right_margin=6))
        may_have_scrolled = bottom - top - 1 >= TALLEST_SHARE * len(screen.lines)
        reading = reading._replace(clipped=may_have_scrolled)
        if WORKING.search(footer[0]) or is_compacting(reading.transcript):
            return reading._replace(state=PaneState.BUSY)
        return reading

    def menu(self, screen: Screen) -> Menu | None:
        """An option that wraps moves left, and goes on below its number. We indent it as others do."""
        lines = self.read(screen).dialog.splitlines()
        inside = [line[1:].removesuffix("│").rstrip() for line in lines if line.startswith("│")]
        redrawn = []
        is_in_list = False
        for line in inside[:-1]:  # the last names the keys
            option = OPTION.match(line)
            if option:
                is_in_list = True
                redrawn.append(f" {option[1]:2}{option[2]} {option[3]}")
            else:
                redrawn.append(f"      {line.strip()}" if is_in_list else line)
        return read_menu(redrawn, pointer=r" ❯")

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

    # Modes

    mode_flags: tuple[str, ...] = (*MODE, *ALLOW_ALL, ASSISTED)

    def mode_shown(self, screen: Screen) -> str:
        frame = between_rules(screen, "❯!")
        label = LABEL.search("".join(screen.filled(frame[1] + 1)[:1])) if frame else None
        return label[1] if label else ""

    def with_mode(self, arguments: list[str], mode: str, resumes: bool) -> list[str] | None:
        kind, _, approval = mode.lower().partition(" · ")
        allowed_all = any(flag in arguments for flag in ALLOW_ALL)
        allowed_all |= all(flag in arguments for flag in ALLOW_EACH)
        if approval == "manual approval":
            dropped = (*self.mode_flags, *(ALLOW_EACH if allowed_all else ()))
            return self.flags.setting(dropped, [["--mode", kind]], arguments)
        if approval == "allow all":
            allowing = [] if allowed_all else [["--allow-all"]]
            return self.flags.setting((*MODE, ASSISTED), [["--mode", kind], *allowing], arguments)
        if approval.startswith("assisted"):
            return self.flags.setting(MODE, [["--mode", kind], [ASSISTED]], arguments)
        return None


def with_menu(screen: Screen, top: int, reading: Reading) -> Reading:
    """A command is followed by a hint in the draft's own style, and the cursor stands before it."""
    composer = "!" if reading.composer == SHELL_PLACEHOLDER else reading.composer
    hinted = HINTED_COMMAND.fullmatch(composer)
    if hinted and (not screen.cursor or screen.cursor.x <= MARGIN + len(hinted[1]) + 1):
        composer = hinted[1]
    lines = [SCROLLBAR_AND_CLOCK.sub("", line) for line in screen.lines[: top - 1]]
    offers = [(y, found[1]) for y, line in enumerate(lines) if (found := OFFERED.match(line))]
    menu_top, offered = offers[-1] if offers and composer.startswith("/") else (top, "")
    is_bare_command = bool(re.fullmatch(r"/\S+", composer))
    is_cut_short = offered.endswith("…") and composer.startswith(offered[:-1])
    is_the_same = is_cut_short or offered == composer or (composer, offered) == ("/quit", "/exit")
    return reading._replace(
        composer=composer,
        transcript=tuple(filter(None, lines[:menu_top])),
        menu_astray=is_bare_command and bool(offered) and not is_the_same,
    )


def is_compacting(transcript: tuple[str, ...]) -> bool:
    """The footer looks idle meanwhile. Now and then the line stays after the end."""
    if not any(map(COMPACTING.match, transcript[-2:])):
        return False
    messages = [line for line in transcript if MESSAGE.match(line)]
    return not (messages and COMPACTION_ENDED.match(messages[-1]))
