"""OpenCode."""

from typing import TYPE_CHECKING

from fleet.terminal.runtimes.opencode.hooks import OpenCodeHooks
from fleet.terminal.runtimes.opencode.install import OpenCodeInstall
from fleet.terminal.runtimes.opencode.launch import OpenCodeLaunch
from fleet.terminal.runtimes.opencode.modes import OpenCodeModes
from fleet.terminal.runtimes.opencode.screen import OpenCodeScreen
from fleet.terminal.runtimes.opencode.stops import OpenCodeStops

if TYPE_CHECKING:
    from fleet.terminal.transcripts.reader import Reader


class OpenCode(
    OpenCodeScreen, OpenCodeHooks, OpenCodeInstall, OpenCodeLaunch, OpenCodeModes, OpenCodeStops
):
    name = "opencode"
    label = "OpenCode"
    tested_version = "1.19.5"

    @property
    def transcript_reader(self) -> "type[Reader]":
        from fleet.terminal.runtimes.opencode.transcript import OpenCodeReader

        return OpenCodeReader


RUNTIME = OpenCode()
