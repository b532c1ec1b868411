"""Which texts may be pasted into a runtime. A text arrives unchanged or is refused by name."""

import re

from fleet.errors import Problem
from fleet.terminal.runtime import Runtime
from fleet.text import CONTROL

# Menus complete `/compac`, and aliases abound, so every slash command but our skills counts.
OWN_PROMPT = "[fleet]"  # opens every prompt that the service writes itself
SIGNATURE = f"{OWN_PROMPT} Fleet Handoffs:"  # so that a model knows whose words follow
FROM_LEAD = "[from your lead, the agent "  # with its name and a bracket, opens a lead's
COMMAND = re.compile(r"(?i)!|/(?!fleet-[a-z-]+(\s|\Z))|(exit|quit|:w?q!?)\Z")
SKILL = re.compile(r"(?i)[/$](fleet-[\w-]*)")


def is_command(text: str) -> bool:
    return bool(COMMAND.match(text.strip()))


def skill_invoked(text: str) -> str:
    """The name in a leading `/fleet-NAME` or `$fleet-NAME`, whether or not there is such a skill."""
    found = SKILL.match(text.removeprefix("\ufeff").strip())
    return found[1] if found else ""


def plain(text: str) -> str:
    """`text` with plain line ends and no trailing white space, if no terminal would act on it."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").rstrip()
    if not text:
        raise Problem("text-empty", "There is no text to send.")
    control = re.search(CONTROL, text)
    if control:
        raise Problem(
            "control-character",
            f"The text holds the control character U+{ord(control[0]):04X}, which a terminal "
            "would act on. Remove it.",
        )
    return text


def pasteable(text: str, runtime: Runtime, force: bool) -> str:
    text = plain(text)
    if is_command(text) and not force:
        raise Problem(
            "needs-force",
            f"{runtime.label} would run this as a command, with no snapshot and no dialog. "
            "Request a handoff instead. To send it anyway, add --force.",
        )
    if runtime.longest_text and len(text.encode()) > runtime.longest_text:
        raise Problem(
            "text-unsafe",
            f"{runtime.label} would give its model only the path of a file, for a text of more than "
            f"{runtime.longest_text:,} bytes. Shorten it, or send it in parts.",
        )
    if text[0] in runtime.skill_signs_with_a_menu and text[1:] == skill_invoked(text):
        return f"{text} "  # the space closes the completion menu of a skill's name
    for pattern, reason in runtime.refused_text.items():
        if re.search(pattern, text):
            raise Problem("text-unsafe", f"For {runtime.label}, the text {reason}. Reword it.")
    return text
