"""Reading a captured screen, for whoever adds a runtime or reports a misreading."""

import json
import re
from pathlib import Path

from fleet.client.calling import call
from fleet.client.commands.agents import RUNTIME
from fleet.client.commands.sends import plain_screen
from fleet.client.output import Options, read_input, show
from fleet.client.parser import arg, command, flag
from fleet.errors import Problem
from fleet.terminal import runtimes
from fleet.terminal.command_lines import is_shell

LAUNCHER = r"node|bun|[\d.]+"  # an interpreter, or a program that is named after its version


@command(
    "screen",
    arg(
        "file",
        complete="file",
        help="the output of `tmux capture-pane -p -e`, - for standard input, or a .json file "
        "from `fleet agent report`",
    ),
    arg("--runtime", default="", help=RUNTIME),
    arg("--title", default=""),
    arg("--command", default="", help="the pane's current command"),
    arg("--cursor", metavar="X,Y,FLAG"),
    flag("--explain", "say which rows and facts decide the state"),
)
def screen(options: Options) -> None:
    """Read a captured screen, as the worker would. Needs no server."""
    from fleet.terminal.explaining import explain
    from fleet.terminal.screen import Cursor, PaneState, Reading, Screen

    given = screen_given(options)
    runtime = runtimes.get(given["runtime"])
    cursor = None
    if numbers := re.fullmatch(r"(\d+), *(\d+), *([01])", given["cursor"]):
        cursor = Cursor(int(numbers[1]), int(numbers[2]), numbers[3] == "1")
    elif given["cursor"]:
        raise Problem("bad-cursor", "Give the cursor as X,Y,FLAG, such as 2,27,0.")
    captured = Screen(given["capture"], given["title"], cursor)
    running = options.command or runtime.program
    if running.startswith(runtime.program) or re.fullmatch(LAUNCHER, running):
        reading = runtime.read(captured)
        why = explain(runtime, captured) if options.explain else []
    else:
        reading = Reading(PaneState.EXITED if is_shell([running]) else PaneState.UNKNOWN)
        why = [f"The pane runs {running}, and not {runtime.label}."]
    found = {"state": reading.state, "composer": reading.composer}
    if not options.explain:
        show(options, found)
        return
    lines = [f"state: {reading.state}", f"composer: {reading.composer}", *why]
    show(options, found | {"why": why}, text="\n".join(lines))


def screen_given(options: Options) -> dict[str, str]:
    """What the command line says counts before what a report says."""
    from fleet.terminal.transcripts.values import as_text, parsed

    text = read_input(options.file).decode("utf-8-sig", errors="replace")
    report = parsed(text) if options.file.lower().endswith(".json") else {"capture": text}
    if not report or "capture" not in report:
        raise Problem("file-error", f"{options.file} is not a file from `fleet agent report`.")
    names = ("runtime", "title", "cursor", "capture")
    given = {name: vars(options).get(name) or as_text(report.get(name)) for name in names}
    if not given["runtime"]:
        raise Problem("unknown-runtime", f"Say whose screen it is with --runtime: {RUNTIME}.")
    return given


@command(
    "agent report", arg("--output", type=Path, complete="file", help="by default, NAME-screen.json")
)
def save_report(options: Options) -> None:
    """Save an agent's screen for a bug report, masked. `fleet screen FILE` reads it again."""
    from fleet import version

    found = call(options)
    found["fleet"] = version.current()
    path = options.output or Path(f"{options.name}-screen.json")
    path.write_text(json.dumps(found, indent=2) + "\n")
    told = (
        f"{plain_screen(found['capture'])}\n\nSaved that in {path}. Known shapes of secret, mail "
        "addresses and home folders are masked. Look for anything else before you share it."
    )
    show(options, {"file": str(path)}, text=told)
