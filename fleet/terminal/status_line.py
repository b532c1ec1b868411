"""A runtime runs one status line. Where the user has their own, one command runs ours and theirs."""

import re

from fleet.terminal.runtime import Json

BORROWED = " # the line in brackets is a copy from another settings file"
BOTH = re.compile(
    r"""fleet_input=\$\(cat\); printf %s "\$fleet_input" \| .*? >/dev/null 2>&1; """
    r"""printf '%s\\n' "\$fleet_input" \| \( (?P<theirs>.*)\n\)"""
    rf"(?P<borrowed>{BORROWED})?",
    re.DOTALL,
)
# As the released version joined them
SHARED_STATUS = re.compile(r"^.*? status-tee \| \( (?P<theirs>.*) \)$", re.DOTALL)


def is_usable(line: object) -> bool:
    return isinstance(line, dict) and bool(line.get("command"))


def shared(ours: Json, theirs: Json, is_borrowed: bool = False) -> Json:
    """Each gets the whole input, and ours goes first, so that neither can fail the other."""
    command = (
        "fleet_input=$(cat); "
        f"""printf %s "$fleet_input" | {ours["command"]} >/dev/null 2>&1; """
        f"""printf '%s\\n' "$fleet_input" | ( {theirs["command"]}\n)"""
    )
    if is_borrowed:
        command += BORROWED
    return theirs | {"command": command}


def own_command(command: str) -> str:
    """The command that stood in this file before we shared it, if one did."""
    both = BOTH.fullmatch(command)
    if both:
        return "" if both["borrowed"] else both["theirs"]
    piped = SHARED_STATUS.match(command)
    return piped["theirs"] if piped else ""
