"""Reading a captured screen, for whoever adds a runtime or reports a misreading."""

import re
from typing import TYPE_CHECKING

from fleet.client.commands.agents import RUNTIME
from fleet.client.output import read_input, show
from fleet.client.parser import Options, arg, command
from fleet.errors import Problem
from fleet.terminal import runtimes

if TYPE_CHECKING:
    from fleet.terminal.screen import Cursor

SHELL = r"-?(ba|z|da|k|c|tc|fi|a)?sh|nu|pwsh"
LAUNCHER = r"node|bun|[\d.]+"  # an interpreter, or a program that is named after its version


def parse_cursor(given: str) -> "Cursor":
    from fleet.terminal.screen import Cursor

    numbers = re.fullmatch(r"(\d+), *(\d+), *([01])", given)
    if not numbers:
        raise Problem("bad-cursor", "Give the cursor as X,Y,FLAG, such as 2,27,0.")
    return Cursor(int(numbers[1]), int(numbers[2]), numbers[3] == "1")


@command(
    "screen",
    arg(
        "file",
        complete="file",
        help="the output of `tmux capture-pane -p -e`, or - for standard input",
    ),
    arg("--runtime", required=True, help=RUNTIME),
    arg("--title", default=""),
    arg("--command", default="", help="the pane's current command"),
    arg("--cursor", metavar="X,Y,FLAG"),
)
def screen(options: Options) -> None:
    """Read a captured screen, as the worker would. Needs no server."""
    from fleet.terminal.screen import PaneState, Reading, Screen

    runtime = runtimes.get(options.runtime)
    cursor = parse_cursor(options.cursor) if options.cursor else None
    capture = read_input(options.file).decode("utf-8-sig", errors="replace")
    running = options.command or runtime.program
    if re.fullmatch(SHELL, running):
        reading = Reading(PaneState.EXITED)
    elif running.startswith(runtime.program) or re.fullmatch(LAUNCHER, running):
        reading = runtime.read(Screen(capture, options.title, cursor))
    else:
        reading = Reading(PaneState.UNKNOWN)
    show(options, {"state": reading.state, "composer": reading.composer})
