"""GitHub Copilot CLI."""

from typing import TYPE_CHECKING

from fleet.terminal.runtimes.copilot.hooks import CopilotHooks
from fleet.terminal.runtimes.copilot.install import CopilotInstall
from fleet.terminal.runtimes.copilot.launch import CopilotLaunch
from fleet.terminal.runtimes.copilot.modes import CopilotModes
from fleet.terminal.runtimes.copilot.screen import CopilotScreen
from fleet.terminal.runtimes.copilot.stops import CopilotStops

if TYPE_CHECKING:
    from fleet.terminal.transcripts.reader import Reader


class Copilot(
    CopilotScreen, CopilotHooks, CopilotInstall, CopilotLaunch, CopilotModes, CopilotStops
):
    name = "copilot"
    label = "Copilot CLI"
    tested_version = "1.0.102"

    @property
    def transcript_reader(self) -> "type[Reader]":
        from fleet.terminal.runtimes.copilot.transcript import CopilotReader

        return CopilotReader


RUNTIME = Copilot()
