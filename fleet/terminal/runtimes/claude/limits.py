"""What Claude Code shows a subscriber at a usage limit, and what it says to itself afterwards."""

import re

from fleet.terminal.screen import Screen

COUNTDOWN = re.compile(r"Continuing (?:shortly|automatically [^·]{1,60}) · esc to cancel")
QUESTION = "What do you want to do?"
MENU = re.compile(
    rf"{re.escape(QUESTION)} (?=.*\d\. Stop and wait for limit to reset )"
    r"(?:❯ )?1\. .* [Ee]nter to confirm · [Ee]sc to cancel"
)
LONGEST_MENU = 20  # rows
GOES_ON = re.compile(
    r"(?:Your claude\.ai usage limit has reset|You can continue now)\. Continue the task you were "
    r"working on when the (?:usage )?limit was reached; do not repeat work that is already complete\."
)


def without_countdown(footer: str) -> str | None:
    """The rest of a footer that counts down to the reset. None for any other."""
    rest, found = COUNTDOWN.subn("", " ".join(footer.split()))
    return rest if found else None


def limit_menu(screen: Screen) -> str:
    """The menu's own rows, if it is what the screen ends with, below its rule."""
    rows = screen.filled()[-LONGEST_MENU:]
    rules = [y for y, row in enumerate(rows) if row.startswith(("▔▔▔", "───"))]
    menu = "\n".join(rows[rules[-1] + 1 :]) if rules else ""
    return menu if MENU.fullmatch(" ".join(menu.split())) else ""
