"""What the suite of behaviour must know to drive each real CLI. A package can add its own."""

import json
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path

from tests.support import LAB

TRUST_HOOKS = "--dangerously-bypass-hook-trust"  # or Codex would ask a person to review them


@dataclass(frozen=True)
class Cli:
    conversations: str  # the folder of its home that holds them
    nearly_full: int  # the tokens at which it compacts by itself
    dialog_labels: tuple[str, ...]  # how they begin: refuse, allow once, allow from now on
    allowing_commands: tuple[str, ...]  # flags with which a shell command opens no dialog
    mcp_prefix: str  # what its model is shown before the name of a tool of ours
    starter: Path = LAB / "start-agent"
    quit: str = "/exit"
    skill_sign: str = "/"
    flags: tuple[str, ...] = ()  # that it needs to run our hooks with nobody there
    shell_call: str = "RUN {command}"  # a prompt on which the mock model runs a command
    dialog_options: int = 3
    escapes_to_interrupt: int = 1
    lacks: tuple[str, ...] = ()  # rows of the table in docs/reference/runtimes.md

    def run(self, command):
        return self.shell_call.format(command=command, quoted=json.dumps(command))


OURS = {
    "claude": Cli(
        conversations=".claude/projects",
        nearly_full=990_000,
        dialog_labels=("No", "Yes", "Yes, and don"),
        dialog_options=4,
        allowing_commands=("--allowedTools=Bash",),
        mcp_prefix="mcp__fleet__",
    ),
    "codex": Cli(
        conversations=".codex/sessions",
        nearly_full=195_000,
        dialog_labels=("No, and tell Codex", "Yes, proceed", "Yes, and don"),
        allowing_commands=("--sandbox=workspace-write",),
        mcp_prefix="mcp__fleet__",
        quit="/quit",
        skill_sign="$",
        flags=(TRUST_HOOKS,),
        shell_call='TOOL exec_command {{"cmd": {quoted}}}',
    ),
    "gemini": Cli(
        conversations=".gemini/tmp",
        nearly_full=600_000,
        dialog_labels=("No, suggest changes", "Allow once", "Allow for this session"),
        allowing_commands=("--yolo",),
        mcp_prefix="mcp_fleet_",
        lacks=("Context use", "Usage limits"),
        quit="/quit",
    ),
    "opencode": Cli(
        conversations=".local/share/opencode",
        nearly_full=197_000,
        dialog_labels=("Reject", "Allow once", "Allow always"),
        allowing_commands=("--auto",),
        mcp_prefix="fleet_",
        escapes_to_interrupt=2,
    ),
    "copilot": Cli(
        conversations=".copilot/session-state",
        nearly_full=197_000,
        dialog_labels=("No, and tell Copilot", "Yes", "Yes, and don"),
        allowing_commands=("--allow-all-tools",),
        mcp_prefix="fleet-",
        escapes_to_interrupt=2,
    ),
}
CLIS = OURS | {point.name: Cli(**point.load()) for point in entry_points(group="fleet.labs")}


def as_options(flags):
    """For the starter, which passes them on to the CLI."""
    return [f"--arg={flag}" for flag in flags]
