"""A runtime runs one status line. Where the user has their own, one command runs ours and theirs."""

import re

from fleet.install import hook_lines
from fleet.terminal.runtime import Json

BORROWED = " # the line in brackets is a copy from another settings file"
BOTH = re.compile(
    r"""fleet_input=\$\(cat\); printf %s "\$fleet_input" \| (?P<ours>.*?) >/dev/null 2>&1; """
    r"""printf '%s\\n' "\$fleet_input" \| \( (?P<theirs>.*)\n\)"""
    rf"(?P<borrowed>{BORROWED})?",
    re.DOTALL,
)


def is_usable(line: object) -> bool:
    return isinstance(line, dict) and bool(line.get("command"))


def shared(ours: Json, theirs: Json, is_borrowed: bool = False) -> Json:
    return theirs | {"command": joined(ours["command"], theirs["command"], is_borrowed)}


def joined(ours: str, theirs: str, is_borrowed: bool) -> str:
    """Each gets the whole input, and ours goes first, so that neither can fail the other."""
    return (
        "fleet_input=$(cat); "
        f"""printf %s "$fleet_input" | {ours} >/dev/null 2>&1; """
        f"""printf '%s\\n' "$fleet_input" | ( {theirs}\n)"""
    ) + (BORROWED if is_borrowed else "")


def without_ours(command: str) -> str:
    """What stood in this file before we came, or has been put round ours since."""
    both = BOTH.fullmatch(command)
    if not both:
        return "" if hook_lines.may_be_removed(command) else command
    theirs = without_ours(both["theirs"])
    if hook_lines.may_be_removed(both["ours"]):
        return "" if both["borrowed"] else theirs
    return joined(both["ours"], theirs, bool(both["borrowed"])) if theirs else both["ours"]
