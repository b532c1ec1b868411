"""One agent on a fake machine, for tests that interleave thousands of steps.

The service's own code runs unchanged. The agent's hooks write the mailbox, its snapshots are
files, and its owner does the rest.
"""

import json
import os
import re
import tempfile
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from django.conf import settings

from fleet import agents, sends
from fleet.access import Caller
from fleet.agents import binding
from fleet.hooks import mailbox
from fleet.models import RecoveryPolicy, Send
from fleet.repo import staging
from fleet.worker.owner import Hooks, this_thread
from tests.support import rows
from tests.support.documents import snapshot
from tests.support.machine import FakeMachine, drawn
from tests.support.worker import InlineWorker, Killed

HOOKS = {
    "start": "SessionStart",
    "prompt": "UserPromptSubmit",
    "tool": "PreToolUse",
    "tool-done": "PostToolUse",
    "turn-end": "Stop",
    "compacted": "PostCompact",
}


def nothing(*_):
    return None


class Host:
    """The machine, the worker and a folder for worktrees. `patches` ends all three."""

    def __init__(self):
        self.machine = FakeMachine()
        self.patches = self.machine.patches
        self.worker = self.patches.enter_context(InlineWorker())
        self.folder = Path(self.patches.enter_context(tempfile.TemporaryDirectory()))
        self.hooks_are_late = False  # the worker hears no bell, and finds them when it looks
        RecoveryPolicy.objects.get_or_create(agent=None, defaults={"mode": "alert"})

    def now(self):
        return self.machine.now()

    def wait(self, seconds):
        self.machine.time += timedelta(seconds=seconds)


class World:
    def __init__(self, at_each_touch=nothing, at_each_loss=nothing, on=None, name="", **fields):
        self.host = on or Host()
        self.patches, self.now, self.wait = self.host.patches, self.host.now, self.host.wait
        self.at_each_touch = at_each_touch  # is given "look", "paste", "enter", "stop" or "launch"
        self.at_each_loss = at_each_loss  # is called as a context is destroyed
        self.composer = ""
        self.dialog = False
        self.limit_notice = ""  # countdown or menu
        self.keys_at_a_notice = []
        self.is_busy = False
        self.tag = ""
        self.pasted = []  # ids of sends
        self.submitted = []
        self.told = []  # each prompt, with what its hook said
        self.work_done = 0

        worktree = self.host.folder / fields.pop("worktree", "shop")  # unless that is absolute
        worktree.mkdir(exist_ok=True)
        fields = {
            "host": settings.FLEET_HOST,
            "launch_commands": {"claude": ["sh"]},
            "launch_env": {"HOME": str(self.host.folder)},
            "command_given_at": self.now(),
            **fields,
        }
        agent = rows.bound_agent(name, worktree=str(worktree), **fields)
        self.name, self.agent_id, self.pane = agent.name, agent.pk, f"%{agent.pk}"
        self.host.machine.terminals[self.pane] = self
        self.process = self.host.machine.new_process()
        agent.binding.change(pane=self.pane, pid=self.process.pid, pid_started=self.process.started)

    @property
    def agent(self):
        return agents.find(self.name)

    @property
    def running(self):
        return self.process.is_alive()

    def send(self, text):
        return sends.submit(Caller("operator", "operator"), self.agent, text)

    def die_at(self, fatal):
        def die(moment):
            if moment == fatal:
                raise Killed

        self.at_each_touch = die

    def move_once(self):
        return self.host.worker.move_once(self.agent_id)

    # The agent

    def hook(self, event, stop=None, **payload):
        """It waits for its answer, however long that takes."""
        hook = HOOKS[event]
        if event == "tool":
            payload |= {
                "tool_name": "Bash",
                "tool_input": {"command": payload.pop("command", "make")},
            }
        if stop:
            error = "authentication_failed" if stop.needs_a_person else "server_error"
            error = "rate_limit" if stop.is_limit else error
            hook, payload = "StopFailure", {"error": error, "last_assistant_message": stop.message}

        def print_answer():
            answer = Path(f"{letter}.answer")
            said = json.loads(answer.read_text())["hookSpecificOutput"] if answer.exists() else {}
            if event == "prompt":
                self.told.append(f"{payload['prompt']}\n{said.get('additionalContext', '')}")

        key = self.process.key
        letter = mailbox.folder() / f"{key}.{self.host.machine.new_process(print_answer).key}"
        self.write(letter, f"{json.dumps(payload)}\n#fleet claude {hook} 1 {key}\n")
        self.wait(0.05)
        if not self.host.hooks_are_late:
            self.host.worker.scheduler.owner_of(self.agent_id).post(Hooks(key))
        return letter

    def write(self, path, text):
        path.write_text(text)
        os.utime(path, 2 * (self.now().timestamp(),))

    @property
    def unreported(self):
        return mailbox.event_names(self.process.key)

    def report(self):
        """In the middle of its owner's step, that can only be a second worker's doing."""
        if this_thread.owner:
            owner, this_thread.owner = this_thread.owner, None
            try:
                self.host.worker.scheduler.current(self.agent_id)
            finally:
                this_thread.owner = owner
        else:
            with self.host.worker.as_owner_of(self.agent_id) as owner:
                owner.catch_up()

    def stage(self, text):
        worktree = self.agent.worktree
        staging.prepare(worktree)
        self.write(staging.staged_path(worktree, self.name), text)

    def take(self, text):
        self.submitted.append(text)
        if text in ("/compact", "/clear"):
            self.at_each_loss()
            self.hook("start", source=text[1:])
            if text == "/compact":
                self.hook("compacted", trigger="manual")
            return
        self.hook("prompt", prompt=text)
        asked = re.search(r"snapshot-nonce: (\w+)", text)
        if asked:
            self.stage(snapshot(asked[1], big_picture=f"Work done: {self.work_done}."))
            self.wait(0.05)
        elif not text.startswith("[fleet]"):
            self.work_done += 1
            self.hook("tool")
        self.hook("turn-end")

    # Its pane

    def before_paste(self):
        self.being_pasted = Send.objects.get(agent=self.agent_id, state="sending").pk
        self.at_each_touch("paste")

    def paste(self, text):
        self.pasted.append(self.being_pasted)
        self.composer = text
        self.at_each_touch("pasted")
        return True

    def press(self, key, times):
        notice, self.limit_notice = self.limit_notice, ""
        if notice == "menu" or (notice and not self.composer):
            self.keys_at_a_notice.append(key)
            return True
        if key == "BSpace":
            self.composer = self.composer[:-times]
            return True
        text, self.composer = self.composer, ""
        self.take(text)
        self.at_each_touch("entered")
        return True

    # Its process

    def stop(self):
        self.at_each_touch("stop")
        if self.running:
            self.at_each_loss()
        self.exit()
        self.at_each_touch("stopped")

    def exit(self):
        self.host.machine.living.pop(self.process, None)
        self.composer = ""
        self.dialog = False
        self.limit_notice = ""

    def launch(self, tag):
        self.at_each_touch("launch")
        self.exit()
        self.process, self.tag = self.host.machine.new_process(), tag
        self.hook("start", source="startup")
        self.at_each_touch("launched")

    def start_process(self):
        """A person does, and binds it."""
        self.exit()
        self.process, self.tag = self.host.machine.new_process(), ""
        agent = self.agent
        binding.attach(agent, agent.socket_path, drawn(self.pane, self), self.process, "")


def run_worker(world, rounds=20, hooks_are_late=False):
    world.host.hooks_are_late = hooks_are_late
    with suppress(Killed):
        for _ in range(rounds):
            world.move_once()
    world.host.hooks_are_late = False
