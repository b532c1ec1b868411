"""What the rest of the product asks of a runtime. The defaults suit what most CLIs do.

Each runtime answers in its own folder under `runtimes/`.
"""

from typing import TYPE_CHECKING

from fleet.terminal.payloads import Json
from fleet.terminal.runtime.hooks import Event, Farewell, Stop, Usage
from fleet.terminal.runtime.installing import (
    MCP_SERVER,
    MCP_WAIT_SECONDS,
    BaseInstalling,
    Obstacle,
    Skill,
)
from fleet.terminal.runtime.launching import BaseLaunching, Conversation
from fleet.terminal.runtime.screen import AS_STARTED, UNKNOWN_MODE, BaseScreen

if TYPE_CHECKING:
    from fleet.terminal.transcripts.reader import Reader

__all__ = [
    "AS_STARTED",
    "MCP_SERVER",
    "MCP_WAIT_SECONDS",
    "UNKNOWN_MODE",
    "Conversation",
    "Event",
    "Farewell",
    "Json",
    "Obstacle",
    "Runtime",
    "Skill",
    "Stop",
    "Usage",
]


class Runtime(BaseScreen, BaseInstalling, BaseLaunching):
    name: str
    label: str
    tested_version = ""  # the newest that the suite of behaviour has passed on

    @property
    def transcript_reader(self) -> "type[Reader] | None":
        """Import it here, since hooks load a runtime too, and must start quickly."""
        return None
