"""Where a host keeps its state, and how files get there whole."""

import os
import sys
from pathlib import Path


def home() -> Path:
    chosen = os.environ.get("FLEET_HOME")
    if chosen:
        return Path(chosen).expanduser().absolute()
    default = "Library/Application Support" if sys.platform == "darwin" else ".local/share"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / default, "fleet-handoffs")


def host_name() -> str:
    chosen = os.environ.get("FLEET_HOST")
    if chosen:
        return chosen
    return first_host_name() if sys.platform == "darwin" else os.uname().nodename


def first_host_name() -> str:
    """A Mac takes its name from the network that it is on, so we keep the first that we saw."""
    kept = home() / "host-name"
    if kept.exists():
        return kept.read_text().strip()
    name = os.uname().nodename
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
