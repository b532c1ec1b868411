"""What any runtime is asked about its screen, and about the mode that a person has chosen."""

import re
from typing import TYPE_CHECKING

from fleet.terminal.composer import new_line
from fleet.terminal.menus import Menu, Option
from fleet.terminal.screen import PaneState, Reading, Screen, squeeze

if TYPE_CHECKING:
    from fleet.terminal.processes import Process

UNKNOWN_MODE = "unknown"
AS_STARTED = "as-started"  # the mode of one whose flags and settings still decide
# For `refused_text`
LAST_MENTION = {r"(?:^|\s)@\S*\Z": "ends in @word, so Enter would pick a completion"}
LAST_BACKSLASH = {r"\\\Z": "ends in a backslash, so Enter would add a line"}
ANY_TAB = {r"\t": "holds a tab, which would arrive as spaces"}


class BaseScreen:
    enter_pause = 0.0
    turn_lag = 0.0  # seconds that it may take, beyond the usual, to draw a turn that has begun
    commands = {"compact": "/compact", "clear": "/clear"}
    compacted: str  # patterns for a line of the transcript
    compact_failed: str
    banner: str
    skill_signs_with_a_menu = "$"  # a skill's name alone, after one of these, opens a menu
    longest_text: int | None = None  # in bytes, if a longer paste would not reach the model
    refused_text = {
        r"(?:^|\s)[@$]\S*\Z": "ends in @word or $word, so Enter would pick a completion"
    }

    def read(self, screen: Screen) -> Reading:
        raise NotImplementedError

    def lookalike_view(self, screen: Screen, process: "Process", transcript_path: str) -> str:
        """As `Reading.view`, where only its files tell a screen from its own conversation's."""
        return ""

    def menu(self, screen: Screen) -> Menu | None:
        """The options of the dialog that is open, if it has any and keys would reach them."""
        return None

    own_words_option = ""  # a pattern for the label of the option that takes a typed answer
    key_that_opens_a_field = ""  # at that option, unless it is a field itself

    def option_for_own_words(self, menu: Menu) -> Option | None:
        """A model's own options come first, and may be worded alike."""
        if not self.own_words_option:
            return None
        alike = [each for each in menu.options if re.match(self.own_words_option, each.label)]
        return alike[-1] if alike else None

    def dialog_field(self, screen: Screen) -> str | None:
        """What a dialog's text field holds. None unless keys would surely go into one."""
        return None

    def key_that_picks(self, option: Option) -> str:
        """The key for an option that the pointer is at."""
        return "Enter"

    def erasing(self, composer: str) -> tuple[str, int]:
        """A key that deletes what the composer shows, or its last line, and how often to press it."""
        return "BSpace", len(composer)

    def folds_to(self, composer: str, text: str) -> bool:
        """Whether the composer is the one placeholder that pasting `text` would leave."""
        raise NotImplementedError

    def shows(self, reading: Reading, text: str) -> bool:
        """Whether the composer holds `text` and nothing else."""
        seen = squeeze(reading.composer)
        ours = squeeze(text)
        if reading.clipped and len(seen) > 20 and ours.endswith(seen):
            return True
        return seen == ours or self.folds_to(seen, text)

    def outcome(self, action: str, before: Reading, after: Reading) -> tuple[bool, str] | None:
        """How the screen says that an action ended: (succeeded, the line), or None so far."""
        if after.state not in (PaneState.READY, PaneState.DRAFT):
            return None
        if action == "clear":
            if self.began_afresh(before.transcript, after.transcript):
                return True, "the screen shows a new conversation"
            return None
        for succeeded, pattern in ((False, self.compact_failed), (True, self.compacted)):
            line = new_line(pattern, before.transcript, after.transcript)
            if line:
                return succeeded, line
        return None

    def began_afresh(self, before: tuple[str, ...], after: tuple[str, ...]) -> bool:
        was_redrawn = len(after) < len(before) or after[:1] != before[:1]
        return was_redrawn and any(re.search(self.banner, line) for line in after)

    # The mode that a person chooses in a session. It is named in the runtime's own words.

    mode_flags: tuple[str, ...] = ()  # those that set it. A runtime with none has no modes.
    mode_file = ""  # a pattern for its transcript's path, if that tells and the screen does not

    def mode_shown(self, screen: Screen) -> str:
        """Nothing, if this screen does not say."""
        return ""

    def mode_written(self, transcript_path: str) -> str:
        return ""

    def with_mode(self, arguments: list[str], mode: str, resumes: bool) -> list[str] | None:
        """The arguments that start it in this mode. None if there are none."""
        return None
