"""Our status segment and keys, beside a user's own tmux settings.

Their file gets one line, which loads ours from FLEET_HOME. That may be loaded any number of times.
"""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fleet.errors import Problem
from fleet.home import fleet_program, home, write_file
from fleet.terminal import discovery, surroundings
from fleet.terminal.tmux import Tmux, TmuxError, quote

NEXT_KEY = "N"
STATUS_KEY = "S"
KEY = re.compile(r"([CM]-)?[A-Za-z0-9]|F([1-9]|1[0-2])")
SEGMENT = """\
set -g @fleet-script {script}
set -g @fleet-segment '#(sh #{{q:@fleet-script}} segment)'
if -F '#{{m:*@fleet-segment*,#{{status-left}}#{{status-right}}}}' '' {{
    set -gF status-right '##{{E:@fleet-segment}}#{{status-right}}'
    set -goqF @fleet-length '#{{status-right-length}}'
    set -gF status-right-length '#{{?#{{@fleet-length}},#{{e|+:#{{@fleet-length}},24}},0}}'
}}
"""
BINDING = """\
if 'tmux list-keys -T prefix {key} 2>/dev/null | grep -q .' '' {{
    bind -N '{does}' {key} {command}
}}
"""
NEXT = "run-shell -b 'sh #{q:@fleet-script} next #{q:client_name}'"
POPUP = (
    """display-popup -E -w 90% -h 80% "sh -c 'sh \\"\\$(tmux show -gv @fleet-script)\\" popup'\""""
)
UNDO = """\
set -gF status-right '#{s/....@fleet-segment.//:status-right}'
if -F '#{@fleet-length}' { set -gF status-right-length '#{@fleet-length}' }
set -gu @fleet-length ; set -gu @fleet-segment ; set -gu @fleet-script
"""


def folder() -> Path:
    return home() / "tmux"


def status_file() -> Path:
    return folder() / "status"


def our_file() -> Path:
    return folder() / "fleet.conf"


def users_files() -> list[Path]:
    """In the order in which tmux loads them."""
    settings = [os.environ.get("XDG_CONFIG_HOME"), Path.home() / ".config"]
    in_folders = [Path(each, "tmux/tmux.conf") for each in settings if each]
    return [Path.home() / ".tmux.conf", *in_folders]


def our_line() -> str:
    pattern = re.sub(r"[][*?\\]", r"\\\g<0>", str(our_file()))
    return f"source-file -q {readable(pattern)} # from `fleet tmux install`"


def readable(word: str) -> str:
    return f"'{word}'" if word.isprintable() and "'" not in word else quote(word)


def is_installed() -> bool:
    return our_file().exists()


def install(next_key: str = NEXT_KEY, status_key: str = STATUS_KEY, edit: bool = True) -> list[str]:
    """Without `edit`, the user adds our line, as to a file that another program writes."""
    keys = {
        next_key: ("Go to the agent that most needs you", NEXT),
        status_key: ("Show the status of your agents", POPUP),
    }
    if len(keys) < 2 or not all(map(KEY.fullmatch, keys)):
        raise Problem("bad-request", "Give two different keys, such as N, C-n, M-n or F5.")
    if not edit:
        write_our_files(keys)
        return [our_line()]
    path = next(filter(Path.exists, reversed(users_files())), users_files()[0])
    add_our_line(path)
    write_our_files(keys)

    taken = set()
    for server in running_servers():
        undo(server)
        server.run(our_line())
        taken |= keys.keys() - our_keys_in(server)
    notes = [f"Added one line to {path}. The status line says how many agents need you."]
    for key, (does, _) in keys.items():
        if key in taken:
            notes.append(f"Prefix {key} is yours, and stays so. For another: fleet tmux install -h")
        else:
            notes.append(f"Prefix {key}: {does.lower()}.")
    return notes


def write_our_files(keys: dict[str, tuple[str, str]]) -> None:
    values = {"@home@": str(home()), "@fleet@": fleet_program()}
    template = Path(__file__).with_name("tmux.sh").read_text()
    script = folder() / "fleet.sh"
    write_file(script, re.sub("|".join(values), lambda at: shlex.quote(values[at[0]]), template))
    bindings = [
        BINDING.format(key=key, does=does, command=run) for key, (does, run) in keys.items()
    ]
    write_file(our_file(), SEGMENT.format(script=readable(str(script))) + "".join(bindings))


def add_our_line(path: Path) -> None:
    """After an empty line, unless the file is new. `remove_our_line` knows them apart by that."""
    line = os.fsencode(our_line())
    if not path.exists():
        path.write_bytes(line + b"\n")
    elif line not in path.read_bytes():
        if not os.access(path, os.W_OK):
            detail = f"{path} is read-only. Add the line that `fleet tmux install --print` gives."
            raise Problem("file-error", detail)
        with path.open("ab") as file:
            file.write(b"\n" + line + b"\n")


def remove_our_line(path: Path) -> bool:
    line = re.escape(os.fsencode(our_line()))
    found = re.fullmatch(rb"(.*?)(\r?\n)?%b(?:\r?\n|\Z)(.*)" % line, path.read_bytes(), re.DOTALL)
    if not found:
        return False
    before, gap, after = found.groups(b"")
    if not (before or gap or after or path.is_symlink()):
        path.unlink()
        return True
    if after and before and not before.endswith(b"\n"):
        before += gap
    write_file(path.resolve(), before + after, path.stat().st_mode & 0o777)
    return True


def uninstall() -> list[str]:
    notes = []
    for path in filter(Path.exists, users_files()):
        try:
            if remove_our_line(path):
                notes.append(f"Removed our line from {path}.")
        except PermissionError:
            notes.append(f"{path} is read-only. Our line in it now does nothing.")
    if is_installed():
        for server in running_servers():
            undo(server)
        our_file().unlink()  # first, since the service writes here while that exists
        shutil.rmtree(folder(), ignore_errors=True)
        notes.append("Removed the status segment and the keys from tmux.")
    return notes


def running_servers() -> Iterator[Tmux]:
    usual = discovery.sockets_in(surroundings.socket_folder())
    for socket in filter(None, {*usual, str(home() / "tmux.sock"), surroundings.own_socket()}):
        with suppress(TmuxError):
            if (server := Tmux(socket, timeout=10)).sessions:
                yield server


def our_keys_in(server: Tmux) -> set[str]:
    return set(re.findall(r"-T prefix +(\S+) .*@fleet-script", server.run("list-keys -T prefix")))


def undo(server: Tmux) -> None:
    server.run(UNDO + "".join(f"unbind {quote(key)}\n" for key in our_keys_in(server)))
