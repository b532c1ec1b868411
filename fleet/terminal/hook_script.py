"""Putting `hook.sh` where a runtime's settings name it."""

import os
import shlex
from contextlib import suppress
from pathlib import Path

from fleet.home import fleet_program, home, write_file
from fleet.terminal import runtimes
from fleet.terminal.runtime import Event


def path() -> Path:
    """It has the name of the `fleet` command, and takes the same words as `fleet hook`."""
    return home() / "hooks" / "fleet"


def briefing_hooks() -> list[str]:
    """The hooks whose answer may be a briefing, which is worth a longer wait."""
    return sorted(
        {
            hook
            for runtime in runtimes.every()
            for hook, event in runtime.events.items()
            if event in (Event.START, runtime.briefs_on)
        }
    )


def text() -> str:
    template = Path(__file__).with_name("hook.sh").read_text()
    patterns = " | ".join(map(shlex.quote, briefing_hooks()))
    script = template.replace("@briefing_hooks@", patterns)
    hosted = [f"${each.hosted_variable}" for each in runtimes.built_in() if each.hosted_variable]
    script = script.replace("@hosted@", "".join(hosted))
    return script.replace("@fleet@", shlex.quote(fleet_program()))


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
