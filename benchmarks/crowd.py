"""Many bound agents in one tmux server. `crowd.sh` is each one's process."""

import csv
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from tests.support import LAB
from tests.support.documents import repository

SCRIPT = Path(__file__).with_name("crowd.sh")
SCREENS = {"ready": "claude/idle-empty-fresh-w80", "busy": "claude/busy-streaming-w80"}


def drawing_of(name):
    """A captured screen, and the escape that puts the cursor where it stood."""
    with (LAB / "screens/index.tsv").open() as index:
        rows = csv.DictReader(index, delimiter="\t", quoting=csv.QUOTE_NONE)
        row = next(row for row in rows if row["file"] == f"{name}.txt")
    text = (LAB / f"screens/{name}.ansi").read_text().rstrip("\n")
    return f"{text}\x1b[{int(row['cursor_y']) + 1};{int(row['cursor_x']) + 1}H"


class Crowd:
    def __init__(self, service, name="crowd", host=None):
        self.service = service
        self.name = name
        self.host = {"host": host["FLEET_HOST"]} if host else {}
        self.home = host["FLEET_HOME"] if host else service.home
        self.folder = service.folder / name
        self.worktree = repository(service.folder / f"{name}-tree")
        self.socket = service.folder / f"{name}.sock"
        self.panes = {}  # by the agent's name
        self.folder.mkdir()
        service.sockets.add(self.socket)
        for state, screen in SCREENS.items():
            (self.folder / state).write_text(drawing_of(screen))

    def tmux(self, *words):
        command = ["tmux", "-u", "-S", self.socket, "-f", "/dev/null", *map(str, words)]
        return subprocess.check_output(command, env=self.service.env, text=True).strip()

    def server(self):
        return psutil.Process(int(self.tmux("display", "-p", "#{pid}")))

    def start(self, modes):
        for mode in modes:
            name = f"{self.name}-{len(self.panes)}"
            hook = shlex.join([f"{self.home}/hooks/fleet", "hook", str(self.home), "stand-in"])
            words = [SCRIPT, mode, self.folder, hook, self.folder / f"{name}.jsonl"]
            command = ["bash", "-c", 'exec -a fleet-stand-in bash "$@"', "-", *words]
            where = ["-x", 80, "-y", 30, "-c", self.worktree]
            self.panes[name] = self.tmux("new", "-dP", "-F", "#{pane_id}", *where, *command)

    def bind(self):
        def bind_one(name):
            body = {"name": name, "runtime": "stand-in", "worktree": str(self.worktree)}
            self.service.api.post("/agents", body | self.host)
            pane = {"socket": str(self.socket), "pane": self.panes[name]}
            self.service.api.post(f"/agents/{name}/bind", pane)

        with ThreadPoolExecutor(3) as pool:
            list(pool.map(bind_one, self.panes))

    def begin_turns(self):
        (self.folder / "go").touch()

    def events_so_far(self):
        """The hooks that agents of the mode `tools` have run."""
        return (self.folder / "events").stat().st_size
