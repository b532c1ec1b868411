"""Files that a host's worker and its agents' hooks share, besides the events in `mailbox`."""

import json
import time
from contextlib import suppress
from pathlib import Path

from fleet.home import home, write_file
from fleet.terminal.runtime import Event


def identity_file(process_key: str) -> Path:
    return home() / "identities" / f"{process_key}.json"


def write_identity(process_key: str, **identity: object) -> None:
    write_file(identity_file(process_key), json.dumps(identity))


def forget(process_key: str) -> None:
    """Remove what belonged to a process that has ended."""
    identity_file(process_key).unlink(missing_ok=True)
    remove_parts(process_key)
    for mark in (home() / "trails").glob(f"{process_key}.*"):
        mark.unlink(missing_ok=True)


def leave_trail(process_key: str, event: Event) -> None:
    """Where `hook.sh` cannot run, note an event as a file's time. The server may not hear of it."""
    folder = home() / "trails"
    with suppress(OSError):
        folder.mkdir(exist_ok=True)
        (folder / f"{process_key}.{event}").touch()
        if event == Event.PROMPT:  # keeps the time of the last turn end that a turn followed
            (folder / f"{process_key}.{Event.TURN_END}").replace(folder / f"{process_key}.followed")


def trail_age(process_key: str, mark: str) -> float | None:
    """Seconds since `leave_trail` noted an event, or `followed`."""
    with suppress(OSError):
        return time.time() - (home() / "trails" / f"{process_key}.{mark}").stat().st_mtime
    return None


def write_parts(process_key: str, outputs: list[str]) -> None:
    """While a handoff is under way, what each of the briefing's hooks should print."""
    for part, output in enumerate(outputs, 1):
        write_file(home() / "briefings" / f"{process_key}.{part}", output)


def prepared_part(process_key: str, part: int) -> str:
    with suppress(FileNotFoundError):
        return (home() / "briefings" / f"{process_key}.{part}").read_text()
    return ""


def first_part(process_key: str) -> str:
    return prepared_part(process_key, 1)


def remove_parts(process_key: str) -> None:
    for path in (home() / "briefings").glob(f"{process_key}.*"):
        path.unlink(missing_ok=True)


def standby_file(agent: str) -> Path:
    return home() / "standby" / f"{agent}.json"


def write_standby(agent: str, parts: list[str]) -> None:
    """What each of the briefing's hooks should say, if the context ends and no worker answers."""
    write_file(standby_file(agent), json.dumps(parts))


def standby_part(process_key: str, part: int) -> str:
    with suppress(FileNotFoundError, IndexError):
        agent = json.loads(identity_file(process_key).read_text())["agent"]
        return str(json.loads(standby_file(agent).read_text())[part - 1])
    return ""


def remove_standby(agent: str) -> None:
    standby_file(agent).unlink(missing_ok=True)


def unarchived_file(agent: str) -> Path:
    """Its last snapshot that no handoff took."""
    return home() / "unarchived" / f"{agent}.md"


def unbriefed_mark(process_key: str) -> Path:
    """Says that a context has ended, for a runtime that can be briefed only with a prompt."""
    return home() / "trails" / f"{process_key}.unbriefed"


def mark_unbriefed(process_key: str) -> None:
    write_file(unbriefed_mark(process_key), "")


def take_unbriefed_mark(process_key: str) -> bool:
    try:
        unbriefed_mark(process_key).unlink()
    except FileNotFoundError:
        return False
    return True
