"""Codex's process and command line."""

from fleet.terminal.runtime import Runtime


class CodexLaunch(Runtime):
    program = "codex"
    process_names: tuple[str, ...] = ("codex",)
    required_flags = ("--no-daemon",)
    flags_reason = "its shared background server reports one pane for all agents"
