"""A stand-in for `fleet.terminal.machine`, with a clock that only the test moves.

Its panes draw what Claude Code would, and the service reads them as it reads any other. Each touch
of a pane or a process is a moment at which the test may let something else happen.
"""

import subprocess
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from unittest import mock

from fleet import clock
from fleet.terminal import machine
from fleet.terminal.processes import Process
from fleet.terminal.tmux import FIELDS, Pane

FIRST_PID = 5_000_000  # no real process has one so high


class FakeProcess(Process):
    machine = None

    def find(self):
        return None  # there is nothing more to read of it

    def is_alive(self):
        return self in self.machine.living

    takes_input = is_alive

    def signal(self, _number):
        self.machine.living.pop(self, lambda: None)()

    def stop(self):
        for terminal in self.machine.terminals.values():
            if terminal.process == self:
                terminal.stop()
        return True


def probe(worktree, *more, real=machine.probe):
    """git is asked only where a test has made a repository."""
    return real(worktree, *more) if (worktree / ".git").exists() else {"failed": {"git": "None."}}


class FakeMachine:
    def __init__(self):
        self.time = datetime(2030, 1, 1, tzinfo=UTC)
        self.terminals = {}  # by the id of their pane
        self.living = {}  # each process, with what it does when a signal ends it
        self.processes = 0
        self.patches = ExitStack()
        for owner, name, stand_in in [
            (machine, "tmux", lambda path, timeout=0: FakeTmux(self, path)),
            (machine, "process", FakeProcess),
            (machine, "runtime_below", self.runtime_below),
            (machine, "repository", lambda worktree: "shop"),
            (machine, "probe", probe),
            (FakeProcess, "machine", self),
            (clock, "connection", SimpleNamespace(vendor="sqlite")),
            (clock, "timezone", self),
            (subprocess, "time", SimpleNamespace(sleep=time.sleep)),  # it waits for real ones
            (time, "time", lambda: self.time.timestamp()),
            (time, "monotonic", lambda: self.time.timestamp()),
            (time, "sleep", self.sleep),
        ]:
            self.patches.enter_context(mock.patch.object(owner, name, stand_in))

    def now(self):
        self.time += timedelta(milliseconds=1)
        return self.time

    def sleep(self, seconds):
        """Whoever polls gets few looks, as on a slow host."""
        self.time += timedelta(seconds=max(seconds, 0.8))

    def new_process(self, at_a_signal=lambda: None):
        self.processes += 1
        process = FakeProcess(FIRST_PID + self.processes, self.processes + id(self) % 10**9)
        self.living[process] = at_a_signal
        return process

    def runtime_below(self, pane_pid, _runtime):
        found = [each for each in self.living if each.pid == pane_pid]
        return (found[0], ["claude"]) if found else None


class FakeTmux:
    def __init__(self, machine, socket_path):
        self.terminals = machine.terminals
        self.socket_path = socket_path

    def look(self, ids):
        for pane in ids:
            self.terminals[pane].at_each_touch("look")
        return {pane: drawn(pane, self.terminals[pane]) for pane in ids}

    def paste(self, pane, text):
        terminal = self.terminals[pane.id]
        terminal.before_paste()
        return self.is_unchanged(pane) and terminal.paste(text)

    def press(self, pane, key, times=1, any_title=False):
        terminal = self.terminals[pane.id]
        terminal.at_each_touch("enter")
        return self.is_unchanged(pane) and terminal.press(key, times)

    def is_unchanged(self, pane):
        return pane == drawn(pane.id, self.terminals[pane.id])

    def run(self, script):
        """Options, which only matter to people."""
        for pane, terminal in self.terminals.items():
            if script.endswith("remain-on-exit on") and pane[1:] + '"' in script:
                terminal.at_each_touch("make way")
        return ""

    def tagged(self, tag):
        tagged = (pane for pane, each in self.terminals.items() if each.tag == tag and each.running)
        return next(tagged, None)

    def start(self, name, _folder, _argv, _env, tag, _reuse):
        [pane] = [pane for pane, each in self.terminals.items() if each.name == name]
        self.terminals[pane].launch(tag)
        return pane


def drawn(pane, terminal):
    rows = [f"  {line}" for text in terminal.submitted[-4:] for line in text.splitlines()]
    rows.append(f"  {len(terminal.submitted)} prompts so far")
    if terminal.limit_notice == "menu":
        rows += ["▔" * 40, "  What do you want to do?", "  ❯ 1. Stop and wait for limit to reset"]
        rows += ["    2. Switch to usage credits", "  enter to confirm · esc to cancel"]
        cursor = 0
    elif terminal.dialog:
        rows += ["─" * 40, " Do you want to proceed?", " ❯ 1. Yes", " Esc to cancel"]
        cursor = 0
    else:
        first, *rest = terminal.composer.split("\n")
        rule = "─" * (max(map(len, [first, *rest])) + 40)
        rows += [rule, f"❯ {first}", *(f"  {line}" for line in rest), rule]
        cursor = len(rows) - 2
        if terminal.limit_notice:
            rows.append("    Continuing automatically at 7:14am · esc to cancel")
        rows.append("  esc to interrupt" if terminal.is_busy else "  ? for shortcuts")
    fields = dict.fromkeys(FIELDS, "0") | {
        "pane_id": pane,
        "pid": "1",
        "start_time": "1",
        "pane_pid": str(terminal.process.pid),
        "pane_dead": str(int(not terminal.running)),
        "cursor_x": "2",
        "cursor_y": str(cursor),
    }
    return Pane(fields, "\n".join(rows))
