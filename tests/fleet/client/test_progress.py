import io
import sys

import pytest

from fleet.client import progress
from tests.support import until


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def watch(monkeypatch):
    """Call it in the test, since pytest sets its own standard error after the fixtures."""

    def watch(stream, quiet_seconds=0):
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr(sys, "stderr", stream)
        monkeypatch.setattr(progress, "QUIET_SECONDS", quiet_seconds)
        return stream

    return watch


def test_long_work_shows_how_far_it_is_and_then_erases_that(watch):
    terminal = watch(Terminal())
    with progress.each("Copying [rows]", "abcd") as letters:
        for letter in letters:
            if letter == "c":
                until(lambda: "50%" in terminal.getvalue())
    assert "Copying [rows]" in terminal.getvalue()
    assert terminal.getvalue().endswith("\x1b[2K")


def test_quick_work_shows_nothing(watch):
    terminal = watch(Terminal(), quiet_seconds=60)
    with progress.working("Copying"):
        pass
    assert terminal.getvalue() == ""


def test_a_pipe_is_shown_nothing(watch):
    pipe = watch(io.StringIO())
    with progress.working("Copying"):
        assert not progress.terminal.locked()
    assert pipe.getvalue() == ""


def test_only_the_outermost_work_is_shown(watch):
    terminal = watch(Terminal())
    with progress.working("Exporting"), progress.working("Waiting"):
        until(lambda: terminal.getvalue().count("Exporting") > 2)
    assert "Waiting" not in terminal.getvalue()
