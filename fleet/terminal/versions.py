"""Which version of a runtime is installed here, beside the one that we have tested."""

import re
import shutil
import subprocess

from fleet.terminal.runtime import Runtime

VERSION = re.compile(r"\d+(\.\d+)+")
LONGEST_WAIT = 30  # seconds


def installed(runtime: Runtime) -> str | None:
    """None if it is not on the PATH, and empty if it does not say."""
    program = shutil.which(runtime.program)
    if not program:
        return None
    try:
        printed = subprocess.check_output(
            [program, "--version"],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=LONGEST_WAIT,
            errors="replace",
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    version = VERSION.search(printed)
    return version[0] if version else ""


def is_newer(version: str, than: str) -> bool:
    return list(map(int, version.split("."))) > list(map(int, than.split(".")))
