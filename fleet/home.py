"""Where a host keeps its state and its settings, and how files get there whole."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SQLITE_FILE = "fleet.sqlite3"


def home() -> Path:
    chosen = os.environ.get("FLEET_HOME")
    if chosen:
        return Path(chosen).expanduser().absolute()
    return usual_home()


def usual_home() -> Path:
    default = "Library/Application Support" if sys.platform == "darwin" else ".local/share"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / default, "fleet-handoffs")


def make_private() -> None:
    """Make the home if it is missing, and shut other users out of it and of its database."""
    import stat

    from fleet.errors import Problem

    folder = home()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    found = folder.stat()
    is_ours = os.geteuid() in (0, found.st_uid)
    if found.st_mode & 0o077 and (found.st_mode & stat.S_ISVTX or not is_ours):
        detail = f"FLEET_HOME must be a folder of your own, and {folder} is shared with others."
        raise Problem("bad-environment", detail)
    for path in (folder, *folder.glob(f"{SQLITE_FILE}*")):
        with suppress(FileNotFoundError):  # SQLite's side files come and go
            mode = path.stat().st_mode
            if mode & 0o077:
                path.chmod(mode & 0o700)


def settings_file() -> Path:
    return home() / "settings.json"


def setting(name: str) -> str:
    """A variable wins over what is kept, unless it is empty."""
    return os.environ.get(name) or kept_settings().get(name, "")


def kept_settings() -> dict[str, str]:
    """They are never exported, or a child process would take them for the environment's."""
    if not settings_file().exists():
        return {}
    import json

    from fleet.errors import Problem

    with suppress(ValueError):
        match json.loads(settings_file().read_bytes()):
            case dict(found) if all(type(each) in (str, int) for each in found.values()):
                return {name: str(each) for name, each in found.items()}
    detail = f"{settings_file()} must be a JSON object of names and texts. Mend it, or delete it."
    raise Problem("bad-environment", detail)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """One holder at a time, among all threads and processes."""
    import fcntl

    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def changing_settings() -> Iterator[dict[str, str]]:
    """What the block leaves in the dictionary is kept, unless it raises."""
    import json

    make_private()
    with locked(settings_file().with_suffix(".lock")):
        settings = kept_settings()
        yield settings
        write_file(settings_file(), json.dumps(settings, indent=2, sort_keys=True) + "\n")


def host_name() -> str:
    chosen = setting("FLEET_HOST")
    if chosen:
        return chosen
    name = os.uname().nodename
    if sys.platform == "darwin":
        # A Mac takes its name from the network that it is on, so we keep the first that we saw.
        kept = home() / "host-name"
        if kept.exists():
            return kept.read_text().strip()
        if home().is_dir():
            write_file(kept, name + "\n")
    return name


def fleet_program() -> str:
    """The absolute path of the `fleet` command that belongs to this installation."""
    import sysconfig

    usual = Path(sysconfig.get_path("scripts"), "fleet")
    if usual.exists():
        return str(usual)
    for_user = sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))
    return str(Path(for_user, "fleet"))


def fleet_command() -> str:
    """For a shell. Runtimes allow it with no dialog only when it is spelled just so."""
    import shlex

    return shlex.quote(fleet_program())


def made_once(path: Path, proposal: str | bytes) -> bytes:
    """What the file holds. Of all threads and processes that find none, the first one's counts."""
    if not path.exists():
        draft = path.with_suffix(f".{os.urandom(8).hex()}")
        write_file(draft, proposal)
        with suppress(FileExistsError):
            path.hardlink_to(draft)
        draft.unlink()
    return path.read_bytes()


def write_file(path: Path, content: str | bytes, mode: int = 0o600) -> None:
    """Replace a file in one step. Readers see the old content or the new, never a part."""
    import tempfile

    folder_mode = 0o700 if mode == 0o600 else 0o777
    missing = [parent for parent in path.parents if not parent.exists()]
    for folder in reversed(missing):
        folder.mkdir(mode=folder_mode, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".writing-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            os.fchmod(descriptor, mode)
            file.write(content.encode() if isinstance(content, str) else content)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
