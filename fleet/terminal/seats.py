"""Keeping an agent's pane for its successor, and leaving it as its owner expects.

No key is typed into a shell. An idle one is replaced by the runtime, and another like it starts
when the runtime exits. One with any job is left alone.
"""

import shlex
import shutil
from collections.abc import Mapping
from contextlib import suppress

import libtmux
import psutil

from fleet.terminal.command_lines import is_shell
from fleet.terminal.discovery import as_visitor
from fleet.terminal.processes import UNREADABLE
from fleet.terminal.tmux import PLACEHOLDER, TAG_OPTION, Tmux, literal, quote, respawn

KEPT_OPTION = "@fleet-kept"  # while a pane is kept: what its remain-on-exit was before
LAST_LINES = 8
THEN_A_SHELL = 'trap : INT QUIT; "$@"; unset FLEET_TOKEN FLEET_LAUNCHED; exec {shell}'
# Leave the alternate screen; no reports of the mouse, the focus or modified keys; a clean page.
PLAIN_TERMINAL = (
    b"\x1b[?1049l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l\x1b[?2004l\x1b[>4m"
    b"\x1b[?25h\x1b[r\x1b[0m\x1b[H\x1b[2J"
)


class Seat:
    def __init__(self, tmux: Tmux, pane_id: str) -> None:
        self.tmux = tmux
        self.pane_id = pane_id
        self.target = f"-t {quote(pane_id)}"

    def value_of(self, name: str) -> str:
        return self.tmux.run(f"display -p {self.target} '#{{{name}}}'").strip()

    @property
    def is_kept(self) -> bool:
        return bool(self.value_of(KEPT_OPTION))

    def keep(self) -> None:
        """Or a pane whose own command is the runtime would close, and perhaps its session too."""
        if not self.is_kept:
            self.tmux.run(f"set -pF {self.target} {KEPT_OPTION} '#{{remain-on-exit}}'")
        self.tmux.run(f"set -p {self.target} remain-on-exit on")

    def give_back(self) -> None:
        before = self.value_of(KEPT_OPTION)
        if before:
            restore = f"set -p {self.target} remain-on-exit {quote(before)}"
            self.tmux.run(f"{restore} ; set -pu {self.target} {KEPT_OPTION}")

    def wipe(self) -> None:
        """A runtime that is ended does not undo what it did to the terminal. This is output."""
        terminal = self.value_of("pane_tty")
        with suppress(OSError), open(terminal, "wb", 0, opener=as_visitor) as device:
            device.write(PLAIN_TERMINAL)

    def run(self, folder: str, argv: list[str], env: Mapping[str, str], tag: str) -> None:
        """In the place of whatever the pane holds."""
        self.keep()
        self.tmux.run(f"set -p {self.target} {TAG_OPTION} {quote(tag)}")
        respawn(libtmux.Pane(server=self.tmux, pane_id=self.pane_id), folder, argv, env, kill=True)

    def next_door(self, name: str) -> "Seat":
        """A new window after this one, to which nobody is switched."""
        where = f"-a -t {quote(self.value_of('window_id'))} -n {quote(literal(name))}"
        printed = self.tmux.run(f"new-window -d {where} -P -F '#{{pane_id}}' {quote(PLACEHOLDER)}")
        return Seat(self.tmux, printed.strip())

    def last_words(self) -> str:
        """When a pane dies, tmux writes a line of its own, and may scroll the first one away."""
        printed = self.tmux.run(f"capture-pane -p -J -S -{LAST_LINES} {self.target}")
        lines = [line.strip() for line in printed.splitlines() if line.strip()]
        return " ".join(lines[-LAST_LINES:])

    def untag(self) -> None:
        self.tmux.run(f"set -pu {self.target} {TAG_OPTION}")

    def close(self) -> None:
        self.tmux.run(f"kill-pane {self.target}")


def idle_shell(pid: int) -> list[str]:
    """The command for another shell like this process, if it is one with nothing to do."""
    with suppress(*UNREADABLE, ValueError):
        process = psutil.Process(pid)
        name, *arguments = process.cmdline()
        runs_a_script = not all(word.startswith("-") for word in arguments)
        if is_shell([name]) and not runs_a_script and not process.children():
            login = ["-l"] if name.startswith("-") else []
            return [shutil.which(name.lstrip("-")) or process.exe(), *arguments, *login]
    return []


def then_a_shell(argv: list[str], shell: list[str]) -> list[str]:
    return ["sh", "-c", THEN_A_SHELL.format(shell=shlex.join(shell)), "sh", *argv]
