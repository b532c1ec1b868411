"""Files that a host's worker and its agents' hooks share, besides the events in `mailbox`."""

import json
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from fleet.home import home, locked, write_file

Stamp = tuple[int, int]


def identity_file(process_key: str) -> Path:
    return home() / "identities" / f"{process_key}.json"


def write_identity(process_key: str, **identity: object) -> None:
    write_file(identity_file(process_key), json.dumps(identity))


def forget(process_key: str) -> None:
    """Its process has ended."""
    identity_file(process_key).unlink(missing_ok=True)


def fallback_file(agent: str) -> Path:
    """The briefing that hooks print if no worker answers them."""
    return home() / "standby" / f"{agent}.json"


def fallback_lock(agent: str) -> AbstractContextManager[None]:
    """Held from reading to writing, so that nobody writes back words that a purge has removed."""
    path = fallback_file(agent).with_suffix(".lock")
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    return locked(path)


def fallback_stamp(agent: str) -> Stamp | None:
    with suppress(FileNotFoundError):
        status = fallback_file(agent).stat()
        return status.st_ino, status.st_mtime_ns
    return None


def write_fallback(agent: str, parts: list[str], is_due: bool) -> None:
    if read_fallback(agent) != (parts, is_due):
        write_file(fallback_file(agent), json.dumps({"parts": parts, "is_due": is_due}))


def read_fallback(agent: str) -> tuple[list[str], bool]:
    """The text for each of the briefing's hooks, and whether the next of those should print it."""
    with suppress(OSError, ValueError, TypeError, KeyError):
        stored = json.loads(fallback_file(agent).read_bytes())
        return stored["parts"], stored["is_due"]
    return [], False


def printed_fallback_file(agent: str) -> Path:
    """What a hook has printed of it, until the worker has made a receipt."""
    return fallback_file(agent).with_suffix(".printed")


def note_printed_fallback(agent: str, parts: list[str]) -> None:
    with suppress(OSError):
        write_file(printed_fallback_file(agent), json.dumps(parts))


def take_printed_fallback(agent: str) -> list[str]:
    path = printed_fallback_file(agent)
    with suppress(OSError, ValueError):
        parts: list[str] = json.loads(path.read_bytes())
        path.unlink()
        return parts
    return []


def unarchived_file(agent: str) -> Path:
    """Its last snapshot that no handoff took."""
    return home() / "unarchived" / f"{agent}.md"
