"""Where a host keeps its state, and how files get there whole."""

import os
import sys
from pathlib import Path


def home() -> Path:
    if chosen := os.environ.get("FLEET_HOME"):
        return Path(chosen).expanduser().absolute()
    default = "Library/Application Support" if sys.platform == "darwin" else ".local/share"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / default, "fleet-handoffs")


def host_name() -> str:
    return os.environ.get("FLEET_HOST") or os.uname().nodename


def fleet_program() -> str:
    """The absolute path of the `fleet` command that belongs to this installation."""
    import sysconfig

    user = sysconfig.get_preferred_scheme("user")
    usual = Path(sysconfig.get_path("scripts"), "fleet")
    return str(usual if usual.exists() else Path(sysconfig.get_path("scripts", user), "fleet"))


def write_file(path: Path, content: str | bytes, mode: int = 0o600) -> None:
    """Replace a file in one step. Readers see the old content or the new, never a part."""
    import tempfile

    private = mode == 0o600
    for folder in reversed([parent for parent in path.parents if not parent.exists()]):
        folder.mkdir(mode=0o700 if private else 0o777, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".writing-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            os.fchmod(descriptor, mode)
            file.write(content.encode() if isinstance(content, str) else content)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
