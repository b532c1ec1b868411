"""Agents that a person has started in tmux, and of which the service knows nothing yet."""

import os
import secrets
import sys
from pathlib import Path

import psutil
import pytest

from fleet.client.http import Api
from fleet.terminal import processes, runtimes
from tests.support.documents import repository, snapshot
from tests.support.panes import Agent, Real

SHELL = ["env", "PS1=$ ", "bash", "--noprofile", "--norc"]
STAND_IN = f"""#!{sys.executable}
import sys
from fleet.client.demo.standin import StandIn

if "--unknown" in sys.argv:
    sys.exit("error: unknown option '--unknown'")
if "--print" in sys.argv:
    print("thinking")
    sys.stdin.read()
StandIn(pace=0).run()
"""


def path_with_stand_in(service):
    """A PATH on which the stand-in is installed, as a runtime would be."""
    program = service.folder / "bin/fleet-stand-in"
    if not program.exists():
        program.parent.mkdir(exist_ok=True)
        program.write_text(STAND_IN)
        program.chmod(0o755)
    return f"{program.parent}:{service.env['PATH']}"


def stand_in_launch(service, name):
    worktree = repository(service.folder / name)
    env = {"PATH": path_with_stand_in(service)}
    return {"name": name, "runtime": "stand-in", "worktree": str(worktree), "env": env}


class Unknown:
    """What both kinds of stray share."""

    def place(self, service, runtime, socket, worktree):
        self.service = service
        self.runtime = runtime
        self.name = f"stray-{secrets.token_hex(3)}"
        self.worktree = worktree or repository(service.folder / self.name)
        self.socket = socket or service.folder / f"{self.name}.sock"
        service.sockets.add(self.socket)

    def adopt(self, code=0):
        words = ("adopt", "--socket", self.socket, "--pane", self.pane, "--json")
        [found] = self.service.fleet(*words, code=code)["items"]
        self.name = found["name"]
        return found

    def value_of(self, name):
        return self.tmux("display", "-p", "-t", self.pane, f"#{{{name}}}")

    def process(self):
        first = psutil.Process(int(self.value_of("pane_pid")))
        family = [first, *first.children(recursive=True)]
        return next(each for each in family if each.name() not in ("sh", "bash", "sleep"))

    def runtime_process(self):
        found, _ = processes.below(int(self.value_of("pane_pid")), runtimes.get(self.runtime))
        return found.find()

    def take_a_token(self):
        body = {"name": self.name, "role": "agent"}
        self.api = Api(self.service.url, self.service.api.post("/tokens", body)["token"])

    def hand_off(self, action):
        self.take_a_token()
        handoff = self.begin(action)
        self.submit(handoff, snapshot(handoff["nonce"], big_picture="Before the restart."))
        return self.service.handoff_is(handoff, "done", seconds=60)


class Stray(Unknown, Agent):
    """The stand-in, typed into a shell or, without one, as its pane's own command."""

    def __init__(
        self, service, line="fleet-stand-in", socket=None, worktree=None, where=(), shell=True
    ):
        self.place(service, "stand-in", socket, worktree)
        path = ["env", f"PATH={path_with_stand_in(service)}"]
        command = [*path, *SHELL] if shell else [*path, *line.split()]
        printed = ["-P", "-F", "#{pane_id}"]
        self.pane = self.tmux("new-session", "-d", *printed, *where, "-c", self.worktree, *command)
        if shell:
            self.keys(line, "Enter")
        if "--print" not in line:
            self.shows("ready")


class RealStray(Unknown, Real):
    def __init__(self, service, runtime, *options, worktree=None, hooks=False):
        self.need_the_lab()
        self.place(service, runtime, None, worktree)
        if hooks:
            service.fleet("install", runtime, "--project", self.worktree)
        self.lab = self.start_lab(runtime, hooks, "100x40", *options)
        self.pane = self.lab["pane"]

    def need_the_lab(self):
        if not os.environ.get("LOOPBACK_ONLY"):
            pytest.skip("real CLIs run only under tests/lab/loopback-only: use scripts/test")


def usual_socket(service, name):
    """Where `tmux -L NAME` would put it, for the service's user."""
    folder = Path(service.env["TMUX_TMPDIR"], f"tmux-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder / name
