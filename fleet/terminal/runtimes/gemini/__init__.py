"""Gemini CLI."""

from typing import TYPE_CHECKING

from fleet.terminal.runtimes.gemini.examining import GeminiExamining
from fleet.terminal.runtimes.gemini.hooks import GeminiHooks
from fleet.terminal.runtimes.gemini.install import GeminiInstall
from fleet.terminal.runtimes.gemini.launch import GeminiLaunch
from fleet.terminal.runtimes.gemini.modes import GeminiModes
from fleet.terminal.runtimes.gemini.screen import GeminiScreen
from fleet.terminal.runtimes.gemini.stops import GeminiStops

if TYPE_CHECKING:
    from fleet.terminal.transcripts.reader import Reader


class Gemini(
    GeminiScreen,
    GeminiHooks,
    GeminiInstall,
    GeminiExamining,
    GeminiLaunch,
    GeminiModes,
    GeminiStops,
):
    name = "gemini"
    label = "Gemini CLI"
    tested_version = "0.72.0"

    @property
    def transcript_reader(self) -> "type[Reader]":
        from fleet.terminal.runtimes.gemini.transcript import GeminiReader

        return GeminiReader


RUNTIME = Gemini()
