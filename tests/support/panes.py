"""Agents in real tmux panes: the lab's real CLIs, and a fake for faults that they cannot show."""

import json
import os
import secrets
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from fleet.client.http import Api
from fleet.terminal import processes, runtimes
from fleet.terminal.tmux import Tmux
from tests.support import need, until
from tests.support.clis import CLIS, as_options
from tests.support.documents import repository, snapshot

FAKE = Path(__file__).with_name("fleet-stand-in.py")


def lines_of(path):
    text = Path(path).read_text() if Path(path).exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]


class Agent:
    def __init__(self, service, runtime, socket=None, worktree=None, name="", **fields):
        need("tmux", "apt-get install tmux")
        self.service = service
        self.runtime = runtime
        self.name = name or f"{runtime}-{secrets.token_hex(3)}"
        self.worktree = worktree or repository(service.folder / f"{self.name} tree")
        self.socket = socket or service.folder / f"{self.name}.sock"
        service.sockets.add(self.socket)
        body = {"name": self.name, "runtime": runtime, "worktree": str(self.worktree), **fields}
        self.token = service.api.post("/agents", body)["token"]
        self.api = Api(service.url, self.token)

    def tmux(self, *words):
        command = ["tmux", "-u", "-S", self.socket, "-f", "/dev/null", *map(str, words)]
        done = subprocess.run(command, env=self.service.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def bind(self):
        body = {"socket": str(self.socket), "pane": self.pane}
        return self.service.api.post(f"/agents/{self.name}/bind", body)

    def refresh_pane(self):
        self.pane = self.service.api.get(f"/agents/{self.name}")["pane"]

    def reading(self):
        pane = Tmux(str(self.socket)).look([self.pane])[self.pane]
        return runtimes.get(self.runtime).read(pane.screen())

    def screen(self):
        return self.tmux("capture-pane", "-p", "-t", self.pane)

    def shows(self, *states):
        until(lambda: self.reading().state in states, 60, self.screen)

    def idle(self):
        """Wait until the hooks have reported the end of the last turn, and the screen agrees."""

        def ended():
            known = self.service.api.get(f"/agents/{self.name}")
            return (known["turn_ended_at"] or "") >= (known["prompted_at"] or "")

        until(ended, 30, self.screen)
        self.shows("ready")

    def seen_as(self, *states):
        return self.service.state_of(f"/agents/{self.name}", *states)

    def keys(self, *keys):
        self.tmux("send-keys", "-t", self.pane, *keys)

    def paste(self, text):
        file = self.service.folder / f"{self.name}.paste"
        file.write_text(text)
        self.tmux("load-buffer", "-b", self.name, file)
        self.tmux("paste-buffer", "-p", "-d", "-b", self.name, "-t", self.pane)

    def type(self, text, before_enter=lambda: None):
        """Submit a prompt as a person at the pane would, behind the service's back."""
        self.shows("ready")
        self.paste(text)
        self.shows("draft")

        def submitted():
            time.sleep(runtimes.get(self.runtime).enter_pause)
            before_enter()
            if self.may_enter():
                self.keys("Enter")
            try:
                return until(lambda: self.reading().state not in ("draft", "unknown"), 1)
            except AssertionError:
                return False

        until(submitted, 30, self.screen)

    def may_enter(self):
        """A person looks first: Enter would answer a dialog, or run a stale menu's command."""
        reading = self.reading()
        return reading.state not in ("dialog", "unknown") and not reading.menu_astray

    def send(self, text, **more):
        return self.service.api.post("/sends", {"agent": self.name, "text": text, **more})

    def say(self, text, **more):
        return self.service.send_is(self.send(text, **more), "delivered")

    def begin(self, action="compact", **more):
        return self.api.post("/handoffs", {"action": action, **more})

    def request(self, action="compact", **more):
        return self.service.api.post("/handoffs", {"agent": self.name, "action": action, **more})

    def submit(self, handoff, text=None):
        text = snapshot(handoff["nonce"]) if text is None else text
        return self.api.post(f"/handoffs/{handoff['id']}/snapshot", text.encode())

    def kill(self, sign=signal.SIGKILL):
        """End the runtime's process, as a crash would."""
        pane = Tmux(str(self.socket)).look([self.pane])[self.pane]
        process, _ = processes.below(pane.pid, runtimes.get(self.runtime))
        for each in [process.find(), *process.find().children(recursive=True)]:
            with suppress(psutil.Error):
                each.send_signal(sign)

    def quit(self):
        """As a person would. An Enter that comes too soon after the paste is not taken."""
        runtime = runtimes.get(self.runtime)
        pane = Tmux(str(self.socket)).look([self.pane])[self.pane]
        process, _ = processes.below(pane.pid, runtime)
        self.shows("ready")
        self.paste(CLIS[self.runtime].quit if self.runtime in CLIS else "/quit")
        self.shows("draft")

        def has_quit():
            time.sleep(runtime.enter_pause)
            if process.find() and self.reading().state == "draft" and self.may_enter():
                self.keys("Enter")
            return not process.find()

        until(has_quit, 60, self.screen)

    def attention(self):
        return self.service.api.get(f"/agents/{self.name}")["attention"]

    def needs(self, kind, seconds=30):
        """Wait for an open episode of this kind, and return it."""

        def found():
            episodes = self.service.api.get("/attention", agent=self.name)["items"]
            return next((each for each in episodes if each["kind"] == kind), None)

        return until(found, seconds, lambda: str(self.episodes()))

    def episodes(self):
        """All that it has had, oldest first."""
        return self.service.api.get("/attention", agent=self.name, all=True)["items"][::-1]

    def screen_token(self):
        return self.service.api.get(f"/agents/{self.name}/screen")["screen"]


class Fake(Agent):
    """It runs under a shell whose prompt is `❯`, and logs every key and every submitted text."""

    def __init__(self, service, *faults, hooks=False, size=(80, 30), session="", bind=True, **more):
        super().__init__(service, "stand-in", **more)
        self.log = service.folder / f"{self.name}.jsonl"
        self.argv = [sys.executable, str(FAKE), str(self.log), *faults]
        if hooks:
            service.fleet("install", "stand-in", "--project", self.worktree)
        shell = ["env", "PS1=❯ ", "bash", "--noprofile", "--norc"]
        where = ["-s", session or self.name, "-x", size[0], "-y", size[1], "-c", self.worktree]
        self.pane = self.tmux("new-session", "-d", "-P", "-F", "#{pane_id}", *where, *shell)
        self.keys(shlex.join(self.argv), "Enter")
        self.shows("ready")
        if bind:
            self.bind()

    def events(self, kind):
        return [event["value"] for event in lines_of(self.log) if event["kind"] == kind]

    def submitted(self):
        return self.events("submit")

    def briefing_file(self):
        """As it was when the last prompt pointed to it."""
        return self.events("briefing")[-1]

    def allow_restart(self):
        self.service.api.post(f"/agents/{self.name}/command", {"argv": self.argv})


class Real(Agent):
    """A real CLI from the lab, adopted where it runs. Its hooks come from `fleet install`."""

    def __init__(self, service, runtime, *options, hooks=True, size="100x40", bind=True, **more):
        if not os.environ.get("LOOPBACK_ONLY"):
            pytest.skip("real CLIs run only under tests/lab/loopback-only: use scripts/test")
        super().__init__(service, runtime, **more)
        if hooks:
            service.fleet("install", runtime, "--project", self.worktree)
        self.lab = self.start_lab(runtime, hooks, size, *options)
        self.pane = self.lab["pane"]
        if bind:
            self.bind()

    @property
    def cli(self):
        return CLIS[self.runtime]

    def start_lab(self, runtime, hooks, size, *options):
        session = f"{self.name}-{runtime}"
        command = [
            sys.executable,
            CLIS[runtime].starter,
            runtime,
            self.socket,
            session,
            self.worktree,
        ]
        command += ["--netns", "inherit", "--size", size]
        if hooks is True:
            command += as_options(CLIS[runtime].flags)
        command += [*options, "--env", f"FLEET_HOME={self.service.home}"]
        done = subprocess.run(command, capture_output=True, text=True)
        if "no network in here" in done.stderr:
            pytest.skip(f"{runtime} is missing: tests/lab/start-agent install {runtime}")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def requests(self, kind="turn", lab=None):
        return [each for each in lines_of((lab or self.lab)["requests"]) if each["kind"] == kind]

    def prompts(self):
        return [each["prompt"].strip() for each in self.requests()]

    def turn_with(self, words, lab=None):
        def turns():
            return [each for each in self.requests(lab=lab) if words in each["prompt"]]

        return until(turns, 60, self.screen)[-1]

    def result_of(self, prompt):
        """What the tool that a prompt calls for returns to the model."""
        count = len(self.requests("tool_result"))
        self.say(prompt)
        results = until(lambda: self.requests("tool_result")[count:], 90, self.screen)
        return "\n".join(results[0]["new"])

    def wait_for_our_tools(self):
        """A runtime starts its MCP servers in the background."""

        def are_offered():
            count = len(self.requests())
            self.say("hello")
            until(lambda: len(self.requests()) > count, 60, self.screen)
            self.idle()
            return any(name.endswith("read_briefing") for name in self.requests()[-1]["tools"])

        until(are_offered, 90, self.screen)

    def stream_until_stopped(self, prompt):
        """Start a turn too long to miss, and wait for its first words."""
        self.type(prompt)
        until(lambda: "of the work" in self.screen().rpartition(prompt)[2], 60, self.screen)

    def interrupt(self):
        """As a person would. A CLI that wants two forgets the first if the second comes late."""

        def has_stopped():
            return self.reading().state != "busy"

        def press_and_look():
            for _ in range(self.cli.escapes_to_interrupt - 1):  # two at once would be one key
                self.keys("Escape")
                until(
                    lambda: has_stopped() or "esc again" in self.screen().lower(), 30, self.screen
                )
            if not has_stopped():
                self.keys("Escape")
            with suppress(AssertionError):
                return until(has_stopped, 10)

        until(press_and_look, 60, self.screen)

    def control(self, **values):
        Path(self.lab["control"]).write_text(json.dumps(values))

    def meet_limit(self, seconds, window="five_hour"):
        """Returns its episode. A subscriber gets a menu if the reset is over a day away."""
        self.control(quota_window=window)
        self.type(f"LIMIT {seconds}")
        if Path(self.lab["home"], ".claude/.credentials.json").exists():
            until(lambda: self.reading().limit_notice or self.had_notice_closed(), 30, self.screen)
        return until(lambda: [each for each in self.episodes() if each["kind"] == "limit"])[-1]

    def had_notice_closed(self):
        """For a fallback, the service may close it before a test has looked."""
        return self.service.api.get("/audit", what="close limit notice", subject=self.name)["items"]

    def stage_and_end_turn(self, handoff, text=None):
        """The file is written last: one that lies for a while is taken without a turn."""
        text = snapshot(handoff["nonce"]) if text is None else text
        self.type("I have written it", lambda: Path(handoff["path"]).write_text(text))

    def launch_settings(self, lab=None, runtime=""):
        """The lab's scratch home, dummy key and mock, for a process that the service starts."""
        lab = lab or self.lab
        runtime = runtime or self.runtime
        exports = shlex.split(Path(lab["home"], "agent.env").read_text())
        env = dict(word.split("=", 1) for word in exports if "=" in word)
        env |= {"HOME": lab["home"], "PATH": f"{lab['state']}/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}
        argv = [runtimes.get(runtime).program, *CLIS[runtime].flags]
        return {"runtime": runtime, "argv": argv, "env": env}

    def allow_restart(self, lab=None, runtime=""):
        self.service.api.post(f"/agents/{self.name}/command", self.launch_settings(lab, runtime))
