"""Which texts may be pasted into a runtime. A text arrives unchanged or is refused by name."""

import re

from fleet.errors import Problem
from fleet.terminal.runtime import Runtime

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
# Menus complete `/compac`, and aliases abound, so every slash command but our skills counts.
COMMAND = re.compile(r"(?i)!|/(?!fleet-[a-z-]+(\s|\Z))|(exit|quit|:w?q!?)\Z")


def is_command(text: str) -> bool:
    return bool(COMMAND.match(text.strip()))


def pasteable(text: str, runtime: Runtime, force: bool) -> str:
    """`text` with plain line ends and no trailing white space, if it is safe to paste."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").rstrip()
    if not text:
        raise Problem("text-empty", "There is no text to send.")
    if found := CONTROL.search(text):
        raise Problem(
            "control-character",
            f"The text holds the control character U+{ord(found[0]):04X}, which a terminal "
            "would act on. Remove it.",
        )
    if is_command(text) and not force:
        raise Problem(
            "needs-force",
            f"{runtime.label} would run this as a command, with no snapshot and no dialog. "
            "Request a handoff, or send it with --force.",
        )
    for pattern, reason in runtime.refused_text.items():
        if re.search(pattern, text) and not re.fullmatch(r"\$fleet-[a-z-]+", text):
            raise Problem("text-unsafe", f"For {runtime.label}, the text {reason}. Reword it.")
    # The space closes the completion menu of a skill's name.
    return text + " " if text.startswith("$fleet-") and " " not in text else text


def one_line(text: str, limit: int = 300) -> str:
    """Someone else's words, made fit to quote inside a prompt of ours."""
    return " ".join(CONTROL.sub(" ", text).split())[:limit]
