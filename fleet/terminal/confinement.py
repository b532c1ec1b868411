"""What the kernel holds a process to. A sandbox that has left no process of its own shows here."""

import ctypes
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

import psutil

NAMESPACES = ("cgroup", "ipc", "mnt", "net", "pid", "user", "uts")
LIMITS = re.compile(r"^(?:Groups|Cap(?:Bnd|Eff)|NoNewPrivs|Seccomp\w*):.*", re.MULTILINE)


def world(process: psutil.Process) -> list[object]:
    """Its user, and the files, network and processes that it can see."""
    seen: list[object] = [process.uids().real]
    for name in ("root", *(f"ns/{each}" for each in NAMESPACES)):
        with suppress(FileNotFoundError):
            seen.append(os.readlink(f"/proc/{process.pid}/{name}"))  # noqa: PTH115
    return seen


def restrictions(process: psutil.Process) -> list[object]:
    """What it may do there."""
    if sys.platform == "darwin":
        sandbox_check = getattr(ctypes.CDLL(None), "sandbox_check", None)
        return [sandbox_check and sandbox_check(process.pid, None, 0)]
    return [*LIMITS.findall(proc_file(process, "status")), proc_file(process, "attr/current")]


def can_write_and_be_seen(process: psutil.Process, folder: Path) -> bool:
    """Whether it may write to a folder of ours, and knows processes by the ids that we do."""
    own = Path("/proc", str(process.pid))
    if not (own / "ns/pid").exists() or not folder.is_dir():
        return True
    has_our_ids = (own / "ns/pid").samefile("/proc/self/ns/pid")
    return has_our_ids and os.access(f"{own}/root{folder}", os.W_OK)


def proc_file(process: psutil.Process, name: str) -> str:
    with suppress(OSError):
        return Path(f"/proc/{process.pid}/{name}").read_text(errors="replace")
    return ""
