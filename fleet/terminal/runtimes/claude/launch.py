"""Claude Code's process and command line."""

from fleet.terminal.runtime import Runtime


class ClaudeLaunch(Runtime):
    program = "claude"
    process_names: tuple[str, ...] = ("claude",)
