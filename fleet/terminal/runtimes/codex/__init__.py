"""Codex."""

from typing import TYPE_CHECKING

from fleet.terminal.runtimes.codex.examining import CodexExamining
from fleet.terminal.runtimes.codex.hooks import CodexHooks
from fleet.terminal.runtimes.codex.install import CodexInstall
from fleet.terminal.runtimes.codex.launch import CodexLaunch
from fleet.terminal.runtimes.codex.modes import CodexModes
from fleet.terminal.runtimes.codex.screen import CodexScreen
from fleet.terminal.runtimes.codex.stops import CodexStops

if TYPE_CHECKING:
    from fleet.terminal.transcripts.reader import Reader


class Codex(
    CodexScreen, CodexHooks, CodexInstall, CodexExamining, CodexLaunch, CodexModes, CodexStops
):
    name = "codex"
    label = "Codex"
    tested_version = "0.177.3"

    @property
    def transcript_reader(self) -> "type[Reader]":
        from fleet.terminal.runtimes.codex.transcript import CodexReader

        return CodexReader


RUNTIME = Codex()
