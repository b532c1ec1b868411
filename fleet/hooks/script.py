"""Putting `hook.sh` where a runtime's settings name it."""

import os
import shlex
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from fleet.home import fleet_command, fleet_program, home, write_file
from fleet.terminal import SHELLS, runtimes
from fleet.terminal.runtime import Event, Runtime

SILENT = (Event.TURN_END, Event.COMPACTED, Event.END)  # they print nothing, so they do not wait
ROUTINE = (Event.TOOL, Event.TOOL_DONE, Event.STATUS)  # these are left out of a full mailbox
MOST_EVENTS = 5000  # for one agent


def path() -> Path:
    """It has the name of the `fleet` command, and takes the same words as `fleet hook`."""
    return home() / "hooks" / "fleet"


def pattern_for(is_wanted: Callable[[Runtime, Event], bool]) -> str:
    """A shell pattern that matches `RUNTIME:HOOK`."""
    hooks = (
        f"{runtime.name}:{hook}"
        for runtime in runtimes.every()
        for hook, event in {**runtime.events, "status": Event.STATUS}.items()
        if is_wanted(runtime, event)
    )
    return " | ".join(map(shlex.quote, sorted(hooks)))


def text() -> str:
    script = Path(__file__).with_name("hook.sh").read_text()
    for name, value in {
        "briefing_hooks": pattern_for(lambda each, event: event in (Event.START, each.briefs_on)),
        "silent_hooks": pattern_for(lambda _, event: event in SILENT),
        "routine_hooks": pattern_for(lambda _, event: event in ROUTINE),
        "shells": " | ".join(SHELLS),
        "most_events": str(MOST_EVENTS),
    }.items():
        script = script.replace(f"@{name}@", value)
    hosted = [f"${each.hosted_variable}" for each in runtimes.built_in() if each.hosted_variable]
    script = script.replace("@hosted@", "".join(hosted))
    return script.replace("@fleet@", fleet_command())


def write() -> None:
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    (home() / "events").mkdir(mode=0o700, exist_ok=True)
    write_if_changed(path(), text(), 0o700)
    for runtime in runtimes.every():
        for name, source in runtime.hook_files.items():
            write_if_changed(path().with_name(name), source.read_text(), 0o600)


def write_if_changed(file: Path, content: str, mode: int) -> None:
    with suppress(FileNotFoundError):
        if file.read_text() == content:
            return
    write_file(file, content, mode)


def program() -> str:
    """What settings should name: the script, unless its folder lets no program run."""
    write()
    return str(path()) if os.access(path(), os.X_OK) else fleet_program()
