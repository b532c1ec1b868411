"""Real parts for tests and benchmarks: the service, tmux, the lab's CLIs, PostgreSQL and Redis."""

import shutil
import socket
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT / "tests/samples"
LAB = ROOT / "tests/lab"


def until(check, seconds=30, what=""):
    """Wait for a condition, and return its value. A refused connection counts as "not yet"."""
    deadline, last, pause = time.monotonic() + seconds, None, 0.03
    while time.monotonic() < deadline:
        try:
            if last := check():
                return last
        except ConnectionError as error:
            last = error
        time.sleep(pause)
        pause = min(pause * 1.25, 0.2)  # or waiting would take the processor from the awaited
    raise AssertionError(f"Still {last!r} after {seconds} s. {what() if callable(what) else what}")


def need(program, install):
    return shutil.which(program) or pytest.skip(f"{program} is missing: {install}")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
