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
from typing import Any, NamedTuple

import libtmux
from libtmux._internal.query_list import QueryList
from libtmux.common import raise_if_stderr
from libtmux.exc import LibTmuxException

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
# With the time of its window's last output, these show whether a pane can have changed.
SIGNS = (
    "#{pid}.#{pane_pid}.#{pane_width}.#{pane_height}."
    "#{pane_dead}#{pane_in_mode}#{pane_synchronized}#{pane_input_off}"
)
SESSION_FIELDS = ("session_id", "session_name")
PANE_FIELDS = (
    *SESSION_FIELDS,
    "window_id",
    "window_name",
    "pane_id",
    "pane_pid",
    "pane_dead",
    "pane_current_command",
    "pane_current_path",
    "pane_start_command",
)
TAG_OPTION = "@fleet-launch"
PLACEHOLDER = "sleep 300"
DOLLAR = "$x"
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
        cursor = Cursor(
            x=int(self.fields["cursor_x"]),
            y=int(self.fields["cursor_y"]),
            visible=self.flag("cursor_flag"),
        )
        return Screen(self.capture, self.fields["pane_title"], cursor)


class Signs(NamedTuple):
    """What is cheap to ask of every pane."""

    last_output: int  # in whole seconds since 1970
    others: str


def quote(text: str) -> str:
    """One word of a tmux script. Octal escapes leave nothing for the parser to act on."""
    escaped = re.sub(rb"[^\w ]", lambda byte: b"\\%03o" % byte[0][0], os.fsencode(text))
    return f'"{escaped.decode()}"'


def literal(text: str) -> str:
    """A text as a tmux format that expands to it. Before `[`, tmux leaves any `#` as it is."""
    return re.sub(r"#(?!#*\[)|[,}]", r"#\g<0>", text)


def as_stored(printed: str, printed_dollar: str) -> str:
    """tmux 3.4 prints `$word` with a backslash in front. `DOLLAR` shows whether this one does."""
    if printed_dollar == DOLLAR:
        return printed
    return re.sub(r"\\(?=\$[A-Za-z_{])", "", printed)


class Tmux(libtmux.Server):
    def __init__(self, socket: str, timeout: float = 3.0) -> None:
        if not socket.startswith("/"):  # libtmux would take an empty path for the user's server
            raise TmuxError(f"The tmux socket must be an absolute path, not {socket!r}.")
        super().__init__(socket_path=socket)
        self.timeout = timeout

    # The runner

    def call(self, *words: str, script: str = "") -> subprocess.CompletedProcess[str]:
        """Run a tmux client. libtmux's own runner has no time limit and no standard input."""
        argv = ["tmux", "-u", "-S", str(self.socket_path), *words]
        env = {name: os.environ[name] for name in os.environ if not PRIVATE.match(name)}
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

    def source(self, script: str, start: bool = False) -> subprocess.CompletedProcess[str]:
        """After the script's own output, a new server may print the errors in its config file."""
        first = ["start-server", ";"] if start else []
        return self.call(*first, "source-file", "-", script=script + "\n")

    def run(self, script: str, start: bool = False) -> str:
        done = self.source(script, start)
        if done.returncode:
            raise TmuxError(f"tmux refused: {(done.stderr or done.stdout).strip()[:300]}")
        return done.stdout

    # libtmux's objects, over that runner

    def cmd(self, cmd: str, *args: Any, target: str | int | None = None) -> Any:
        """Every method of a session, a window or a pane ends here."""
        words = [cmd] if target is None else [cmd, "-t", target]
        script = " ".join(quote(str(word)) for word in [*words, *args])
        done = self.source(script, start=cmd == "new-session")
        return SimpleNamespace(
            cmd=done.args,
            returncode=done.returncode,
            stdout=done.stdout.splitlines(),
            stderr=done.stderr.splitlines(),
        )

    @property
    def sessions(self) -> QueryList[libtmux.Session]:
        rows = self.listing("list-sessions", SESSION_FIELDS)
        return QueryList(libtmux.Session(server=self, **row) for row in rows)

    @property
    def panes(self) -> QueryList[libtmux.Pane]:
        return self.panes_where("1")

    def panes_where(self, condition: str) -> QueryList[libtmux.Pane]:
        if not self.sessions:  # tmux takes it for an error to list the panes of none
            return QueryList([])
        rows = self.listing(f"list-panes -a -f {quote(condition)}", PANE_FIELDS)
        return QueryList(libtmux.Pane(server=self, **row) for row in rows)

    def listing(self, command: str, fields: tuple[str, ...]) -> list[dict[str, Any]]:
        """libtmux makes its own listings without `cmd`, and so without a time limit."""
        mark = secrets.token_hex(8)
        template = "".join(f"#{{{field}}}{mark}" for field in fields) + DOLLAR + mark
        try:
            printed = self.run(f"{command} -F {quote(template)}")
        except NoServer:
            return []
        rows = []
        for line in printed.split(mark + "\n")[:-1]:
            *values, dollar = line.split(mark)
            stored = [as_stored(value, dollar) for value in values]
            rows.append(dict(zip(fields, stored, strict=True)))
        return rows

    def has_session(self, target_session: str, exact: bool = True) -> bool:
        try:
            return super().has_session(target_session, exact)
        except NoServer:
            return False

    # Looking and typing

    def signs(self) -> dict[str, Signs]:
        """Of all panes, by id."""
        done = self.source(f"list-panes -a -F '#{{pane_id}} #{{window_activity}} {SIGNS}'")
        rows = re.findall(r"^(%\d+) (\d+) (.*)", done.stdout, re.MULTILINE)
        return {pane: Signs(int(last_output), others) for pane, last_output, others in rows}

    def look(self, ids: Iterable[str]) -> dict[str, Pane]:
        """Capture many panes in one call. A pane that does not exist is left out."""
        mark = secrets.token_hex(8)  # nothing on a screen can pass for a separator
        header = mark + "\t".join(f"#{{{field}}}" for field in FIELDS)
        lines = [
            f"capture-pane -p -e -t {quote(pane)} ; display -p -t {quote(pane)} '{header}'"
            for pane in ids
        ]
        done = self.source("\n".join([*lines, f"display -p '{mark}{DOLLAR}'"]))
        pieces = re.split(rf"{mark}(.*)\n", done.stdout)[:-1]
        faults = [line for line in done.stderr.splitlines() if "can't find pane" not in line]
        is_whole = bool(pieces) and pieces[-1].removeprefix("\\") == DOLLAR
        if faults or not is_whole:
            raise TmuxError(f"tmux could not list its panes: {' '.join(faults)[:300]}")
        panes = []
        for capture, printed in zip(pieces[:-2:2], pieces[1:-2:2], strict=True):
            values = as_stored(printed, pieces[-1]).split("\t", len(FIELDS) - 1)
            panes.append(Pane(dict(zip(FIELDS, values, strict=True)), capture))
        return {pane.id: pane for pane in panes}

    def paste(self, pane: Pane, text: str, any_title: bool = False) -> bool:
        name = f"fleet-{secrets.token_hex(8)}"
        paste = f"set-buffer -b {name} -- {quote(text)} ; paste-buffer -p -d -b {name} -t {pane.id}"
        return self.if_unchanged(pane, paste, any_title)

    def press(self, pane: Pane, key: str, times: int = 1, any_title: bool = False) -> bool:
        keys = f"send-keys -t {pane.id} -N {times} -- {quote(key)}"
        return self.if_unchanged(pane, keys, any_title)

    def if_unchanged(self, pane: Pane, commands: str, any_title: bool = False) -> bool:
        """Check and act in one step of the server, with no pane output in between.

        Dialogs, turns and a person's keys all move the cursor or change the title.
        """
        fields = [field for field in FIELDS if not (any_title and field == "pane_title")]
        now = "|".join(f"#{{{field}}}" for field in fields)
        then = literal("|".join(pane.fields[field] for field in fields))
        condition = quote(f"#{{==:{now},{then}}}")
        script = f"if -F -t {pane.id} {condition} {{ {commands} ; display -p acted }}"
        return self.run(script).startswith("acted\n")

    # Starting

    def variable_names(self, pane_id: str) -> list[str]:
        """Of those that the server, or this pane's session, gives a new process."""
        of_session = f" ; show-environment -t {quote(pane_id)}" if pane_id else ""
        try:
            printed = self.run(f"show-environment -g{of_session}")
        except NoServer:
            return []
        return re.findall(r"^([^\s=-][^\s=]*)=", printed, re.MULTILINE)

    def tagged(self, tag: str) -> str | None:
        """The live pane that `start` opened with this tag, if there is one."""
        for pane in self.panes_where(f"#{{==:#{{{TAG_OPTION}}},{literal(tag)}}}"):
            was_started = str(pane.pane_start_command).strip('"') != PLACEHOLDER
            if was_started and pane.pane_dead == "0":
                return pane.pane_id
        return None

    def start(
        self, name: str, folder: str, argv: list[str], env: Mapping[str, str], tag: str, reuse: str
    ) -> str:
        """Run `argv` in the dead pane `reuse`, or else in a new session. Returns the pane's id."""
        try:
            pane = self.dead_pane(reuse) if reuse else self.new_pane(name, folder, env)
            pane.set_option("remain-on-exit", "on")
            pane.set_option(TAG_OPTION, tag)
            respawn(pane, folder, argv, env, kill=not reuse)
        except (LibTmuxException, ValueError) as error:
            raise TmuxError(f"tmux refused: {error}") from error
        return str(pane.pane_id)

    def dead_pane(self, pane_id: str) -> libtmux.Pane:
        found = self.panes.filter(pane_id=pane_id, pane_dead="1")
        if not found:
            raise TmuxError(f"Pane {pane_id} is gone, or still active.")
        return found[0]

    def new_pane(self, name: str, folder: str, env: Mapping[str, str]) -> libtmux.Pane:
        """A session's only pane. It holds a placeholder, so it can be set up before the agent runs."""
        if self.has_session(name):
            name += f"-{secrets.token_hex(2)}"
        # Windows that a person opens in this session later are not the agent.
        shared = {key: value for key, value in env.items() if key != "FLEET_TOKEN"}
        session = self.new_session(
            name,
            start_directory=literal(folder),
            window_command=PLACEHOLDER,
            x=120,
            y=40,
            environment=shared,
        )
        session.remove_environment("FLEET_TOKEN")
        return self.panes.filter(session_id=session.session_id)[0]


def respawn(
    pane: libtmux.Pane, folder: str, argv: list[str], env: Mapping[str, str], kill: bool
) -> None:
    """libtmux's own `respawn` takes the command as one text, which the user's shell would read."""
    options = ["-c", literal(folder), *(f"-e{key}={value}" for key, value in env.items())]
    if kill:
        options.append("-k")
    # With `env` in front there are always two words, so tmux starts no shell.
    path = [f"PATH={env['PATH']}"] if "PATH" in env else []
    raise_if_stderr(pane.cmd("respawn-pane", *options, "--", "env", *path, *argv), "respawn-pane")
