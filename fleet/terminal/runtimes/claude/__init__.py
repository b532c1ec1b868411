"""Claude Code."""

from typing import TYPE_CHECKING

from fleet.terminal.runtimes.claude.examining import ClaudeExamining
from fleet.terminal.runtimes.claude.hooks import ClaudeHooks
from fleet.terminal.runtimes.claude.install import ClaudeInstall
from fleet.terminal.runtimes.claude.launch import ClaudeLaunch
from fleet.terminal.runtimes.claude.modes import ClaudeModes
from fleet.terminal.runtimes.claude.screen import ClaudeScreen
from fleet.terminal.runtimes.claude.stops import ClaudeStops

if TYPE_CHECKING:
    from fleet.terminal.transcripts.reader import Reader


class Claude(
    ClaudeScreen,
    ClaudeHooks,
    ClaudeInstall,
    ClaudeExamining,
    ClaudeLaunch,
    ClaudeModes,
    ClaudeStops,
):
    name = "claude"
    label = "Claude Code"
    tested_version = "2.1.358"

    @property
    def transcript_reader(self) -> "type[Reader]":
        from fleet.terminal.runtimes.claude.transcript import ClaudeReader

        return ClaudeReader

    def as_typed(self, prompt: str) -> str:
        from fleet.terminal.runtimes.claude.transcript import PASTE_MARK

        return PASTE_MARK.sub("", prompt)


RUNTIME = Claude()
