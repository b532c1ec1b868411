"""The one gateway to tmux: an explicit socket, UTF-8, a time limit and checked exit codes.

Commands travel as a script on standard input. That keeps text and tokens out of the process
list, and a server that wakes after we gave up finds no script to run.
"""

import os
import re
import secrets
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import libtmux

from fleet.errors import Problem
from fleet.terminal.screen import Cursor, Screen

FIELDS = [
    "pane_id",
    "pid",
    "start_time",
    "pane_pid",
    "pane_dead",
    "pane_in_mode",
    "pane_synchronized",
    "pane_input_off",
    "cursor_x",
    "cursor_y",
    "cursor_flag",
    "pane_current_command",
    "pane_title",
]
# The service's own settings must not reach the agents of a tmux server that we start.
PRIVATE = re.compile(r"FLEET_|DJANGO_|CELERY_|DATABASE_URL$|REDIS_URL$|TMUX$|TMUX_PANE$")


class TmuxError(Problem):
    """tmux gave no usable answer. That says nothing about the panes."""

    def __init__(self, detail: str) -> None:
        super().__init__("tmux-failed", detail, 502)


class NoServer(TmuxError):
    """Nothing listens on the socket, so its panes are gone."""


@dataclass(frozen=True)
class Pane:
    """One look at a pane."""

    fields: Mapping[str, str]
    capture: str = ""

    @property
    def id(self) -> str:
        return self.fields["pane_id"]

    @property
    def pid(self) -> int:
        return int(self.fields["pane_pid"])

    @property
    def server(self) -> tuple[int, int]:
        return int(self.fields["pid"]), int(self.fields["start_time"])

    def flag(self, name: str) -> bool:
        return self.fields[name] not in ("", "0")

    def screen(self) -> Screen:
        x, y = int(self.fields["cursor_x"]), int(self.fields["cursor_y"])
        return Screen(
            self.capture, self.fields["pane_title"], Cursor(x, y, self.flag("cursor_flag"))
        )


def quote(text: str) -> str:
    """One word of a tmux script. Octal escapes leave nothing for the parser to act on."""
    escaped = re.sub(rb"[^\w ]", lambda byte: b"\\%03o" % byte[0][0], os.fsencode(text))
    return f'"{escaped.decode()}"'


class Tmux(libtmux.Server):
    def __init__(self, socket: str, timeout: float = 3.0) -> None:
        if not socket.startswith("/"):  # libtmux would take an empty path for the user's server
            raise TmuxError(f"The tmux socket must be an absolute path, not {socket!r}.")
        super().__init__(socket_path=socket)
        self.timeout = timeout

    def call(self, *words: str, script: str = "") -> subprocess.CompletedProcess[str]:
        """Run a tmux client. libtmux's own runner has no time limit and no standard input."""
        argv = ["tmux", "-u", "-S", str(self.socket_path), *words]
        env = {name: value for name, value in os.environ.items() if not PRIVATE.match(name)}
        try:
            process = subprocess.Popen(
                argv,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=env,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            raise TmuxError(f"tmux did not start: {error}. Is it installed?") from error
        with process:
            try:
                output, errors = process.communicate(script, self.timeout)
            except subprocess.TimeoutExpired:
                process.kill()
                raise TmuxError(f"tmux did not answer within {self.timeout:g} s.") from None
        if re.match(r"no server running|error connecting to .*\(No such file", errors):
            raise NoServer(f"No tmux server runs on {self.socket_path}.")
        return subprocess.CompletedProcess(argv, process.returncode, output, errors)

    def cmd(self, cmd: str, *args: Any, target: str | int | None = None) -> Any:
        """Route libtmux's own methods through `call`."""
        done = self.call(cmd, *(["-t", str(target)] if target else []), *map(str, args))
        out, err = done.stdout.splitlines(), done.stderr.splitlines()
        return SimpleNamespace(cmd=done.args, returncode=done.returncode, stdout=out, stderr=err)

    def run(self, script: str, start: bool = False) -> str:
        done = self.call(*["start-server", ";"] * start, "source-file", "-", script=script + "\n")
        if done.returncode:
            raise TmuxError(f"tmux refused: {(done.stderr or done.stdout).strip()[:300]}")
        return done.stdout

    def look(self, ids: Iterable[str]) -> dict[str, Pane]:
        """Capture many panes in one call. A pane that does not exist is left out."""
        mark = secrets.token_hex(8)  # nothing on a screen can pass for a separator
        header = mark + "\t".join(f"#{{{field}}}" for field in FIELDS)
        lines = [
            f"capture-pane -p -e -t {quote(pane)} ; display -p -t {quote(pane)} '{header}'"
            for pane in ids
        ]
        script = "\n".join([*lines, f"display -p {mark}", ""])
        done = self.call("source-file", "-", script=script)
        *pieces, rest = re.split(rf"{mark}(.*)\n", done.stdout)
        faults = [line for line in done.stderr.splitlines() if "can't find pane" not in line]
        if faults or rest or not pieces or pieces[-1]:
            raise TmuxError(f"tmux could not list its panes: {' '.join(faults)[:300]}")
        panes = (
            Pane(dict(zip(FIELDS, values.split("\t", len(FIELDS) - 1), strict=True)), capture)
            for capture, values in zip(pieces[:-2:2], pieces[1:-2:2], strict=True)
        )
        return {pane.id: pane for pane in panes}

    def paste(self, pane: Pane, text: str) -> bool:
        name = f"fleet-{secrets.token_hex(8)}"
        paste = f"set-buffer -b {name} -- {quote(text)} ; paste-buffer -p -d -b {name} -t {pane.id}"
        return self.if_unchanged(pane, paste)

    def press(self, pane: Pane, key: str, times: int = 1, any_title: bool = False) -> bool:
        keys = f"send-keys -t {pane.id} -N {times} -- {quote(key)}"
        return self.if_unchanged(pane, keys, any_title)

    def if_unchanged(self, pane: Pane, commands: str, any_title: bool = False) -> bool:
        """Check and act in one step of the server, with no pane output in between.

        Dialogs, turns and a person's keys all move the cursor or change the title.
        """
        fields = [field for field in FIELDS if not (any_title and field == "pane_title")]
        now = "|".join(f"#{{{field}}}" for field in fields)
        then = re.sub(r"([#,}])", r"#\1", "|".join(pane.fields[field] for field in fields))
        condition = quote(f"#{{==:{now},{then}}}")
        script = f"if -F -t {pane.id} {condition} {{ {commands} ; display -p acted }}"
        return self.run(script).strip() == "acted"

    def tagged(self, tag: str) -> str | None:
        """The live pane that `start` opened with this tag, if there is one."""
        try:
            listing = self.run("list-panes -a -F '#{pane_id} #{pane_dead} #{@fleet-launch}'")
        except NoServer:
            return None
        rows = (line.split(" ", 1) for line in listing.splitlines())
        return next((pane for pane, rest in rows if rest == f"0 {tag}"), None)

    def start(
        self, name: str, folder: str, argv: list[str], env: Mapping[str, str], tag: str, reuse: str
    ) -> str:
        """Run `argv` in the dead pane `reuse`, or else in a new session. Returns the pane's id."""
        settings = " ".join(f"-e {quote(f'{key}={value}')}" for key, value in env.items())
        # With `env` in front there are always two words, so tmux starts no shell.
        path = [f"PATH={env['PATH']}"] if "PATH" in env else []
        command = " ".join(map(quote, ["env", *path, *argv]))
        what = f"-c {quote(folder.replace('#', '##'))} {settings} -- {command}"
        if reuse:
            target, steps = reuse, [f"respawn-pane -t {reuse} {what}"]
        else:
            try:
                taken = self.has_session(name)
            except NoServer:
                taken = False
            name += f"-{secrets.token_hex(2)}" * taken
            target = quote(f"={name}:")
            steps = [f"new-session -d -s {quote(name)} -x 120 -y 40 {what}"]
            # Windows that a person opens in this session later are not the agent.
            steps.append(f"set-environment -r -t {target} FLEET_TOKEN")
        steps += [
            f"set -p -t {target} remain-on-exit on",
            f"set -p -t {target} @fleet-launch {quote(tag)}",
            f"display -p -t {target} '#{{pane_id}}'",
        ]
        return self.run(" ; ".join(steps), start=True).strip()
