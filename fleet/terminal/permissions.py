"""The commands that our skills tell an agent to run, and so that it may run without a dialog."""

import re

from fleet.home import fleet_command
from fleet.terminal.housekeeping import HANDOFF_STEPS

# None directs other agents. In a session that is no agent of ours, the server is not asked at all.
SKILL_STEPS = (
    *HANDOFF_STEPS,
    "adepts brief",
    "adepts found",
    "adepts handoff",
    "adepts journal",
    "adepts lint",
    "adepts pack",
    "adepts who",
    "roster",
    "search",
    "spool list",
    "spool resume",
    "task ask",
    "task done",
    "task keep",
    "task show",
    "transfers fetch",
)
PLAIN_ARGUMENTS = re.compile(r"""(?>( ++(?>([\w./:=,@%+-]|'[^']*+'|"[^"$`\\!]*+")*))*)""")


def typed_steps() -> list[str]:
    """How each begins on a command line. Skills give the program's path, and prompts its name."""
    programs = (fleet_command(), "fleet")
    return [f"{program} {step}" for program in programs for step in SKILL_STEPS]


def is_step(command: str) -> bool:
    """Whether this is one of `typed_steps`, wherever the program was installed at the time."""
    typed = re.fullmatch(r"(?:'?/.*/)?fleet'? (.+)", command)
    return typed is not None and typed[1] in SKILL_STEPS


def runs_only_a_step(command: str) -> bool:
    """Whether a whole command line is one of `typed_steps`, with arguments that are plain words."""
    for step in typed_steps():
        if command.startswith(step):
            return bool(PLAIN_ARGUMENTS.fullmatch(command, len(step)))
    return False
