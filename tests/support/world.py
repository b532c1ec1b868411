"""A pane, a process and a clock in memory, for tests that interleave thousands of steps.

The service's own code runs unchanged. Only what touches the host is replaced, and each touch is
a moment at which the test may let something else happen.
"""

import re
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from unittest import mock

from fleet import agents, clock, dispatch, events, sends
from fleet.access import Caller
from fleet.dispatch import result_of
from fleet.models import Send, Worker
from fleet.repo import staging
from fleet.reports import HostEvent
from fleet.terminal.screen import PaneState, Reading
from fleet.terminal.tmux import Pane
from fleet.worker import delivery, inbox, launching, panes, recipes
from handoffs.briefing import grounding
from handoffs.worker import process, steps
from tests.support import rows
from tests.support.documents import snapshot


class Killed(BaseException):
    """The worker dies."""


def nothing(*_):
    return None


def without_waiting(job, wait):
    """No worker takes jobs here, and each look at one would move the clock on."""
    return result_of(job, 0)


class World:
    def __init__(self, at_each_touch=nothing, at_each_loss=nothing):
        self.at_each_touch = at_each_touch  # is given "look", "paste", "enter", "stop" or "launch"
        self.at_each_loss = at_each_loss  # is called as a context is destroyed
        self.time = datetime(2030, 1, 1, tzinfo=UTC)
        self.composer = ""
        self.dialog = False
        self.pasted = []  # ids of sends
        self.submitted = []
        self.work_done = 0
        self.staged = None
        self.unreported = []  # hook events that wait in the mailbox
        self.patches = ExitStack()
        for owner, name, stand_in in self.stand_ins():
            self.patches.enter_context(mock.patch.object(owner, name, stand_in))
        self.name = rows.bound_agent(worktree="/shop", launch_commands={"claude": ["sh"]}).name
        self.running = self.agent.binding
        self.agent_id = self.running.agent_id
        self.worker = Worker.objects.create(pid=1, pid_started=1)

    def stand_ins(self):
        return [
            (clock, "connection", SimpleNamespace(vendor="sqlite")),
            (clock, "timezone", self),
            (panes, "look", self.look),
            (panes, "tmux_of", lambda _: self),
            (panes, "process_of", self.process_of),
            (panes, "TURN_SHOWS_WITHIN", 0),
            (delivery, "polls", lambda _: range(2)),
            (delivery.time, "sleep", nothing),
            (dispatch, "result_of", without_waiting),
            (launching, "launch", self.launch),
            (launching, "make_way", lambda old: None),
            (recipes, "remember", nothing),
            (recipes, "check_surroundings", nothing),
            (recipes, "need_folders", nothing),
            (inbox, "catch_up", lambda _: self.report(len(self.unreported))),
            (staging, "read", self.read_staged),
            (staging, "prepare", nothing),
            (grounding, "ground", nothing),
            (steps, "write_briefing", nothing),
            *((module, "prepare_briefing", nothing) for module in (steps, process)),
        ]

    @property
    def agent(self):
        return agents.find(self.name)

    def send(self, text):
        return sends.submit(Caller("operator", "operator"), self.agent, text)

    def die_at(self, fatal):
        def die(moment):
            if moment == fatal:
                raise Killed

        self.at_each_touch = die

    # The clock

    def now(self):
        self.time += timedelta(milliseconds=1)
        return self.time

    def wait(self, seconds):
        self.time += timedelta(seconds=seconds)

    def age_of(self, moment):
        return (self.now() - moment).total_seconds()

    # The agent

    def hook(self, event, **fields):
        self.unreported.append(HostEvent(event=event, happened_at=self.now(), **fields))
        self.wait(0.05)

    def report(self, count):
        while self.unreported and count:
            events.receive(self.agent, self.unreported.pop(0))
            count -= 1

    def read_staged(self, *_):
        if not self.staged:
            return None
        content, written = self.staged
        return staging.Staged(content, self.age_of(written))

    def take(self, text):
        self.submitted.append(text)
        if text in ("/compact", "/clear"):
            self.at_each_loss()
            self.hook("start", source=text[1:])
            if text == "/compact":
                self.hook("compacted", source="manual")
            return
        self.hook("prompt", prompt=text)
        asked = re.search(r"snapshot-nonce: (\w+)", text)
        if asked:
            content = snapshot(asked[1], big_picture=f"Work done: {self.work_done}.")
            self.staged = content.encode(), self.now()
            self.wait(0.05)
        elif not text.startswith("[fleet]"):
            self.work_done += 1
            self.hook("tool")
        self.hook("turn-end")

    # Its pane

    def appearance(self):
        return self.dialog, self.composer, len(self.submitted)

    def look(self, bound):
        self.at_each_touch("look")
        if bound != self.running:
            return panes.Sight(Reading(PaneState.EXITED), Pane({}))
        if self.dialog:
            state = PaneState.DIALOG
        else:
            state = PaneState.DRAFT if self.composer else PaneState.READY
        reading = Reading(state, self.composer, transcript=tuple(self.submitted))
        capture = "\n".join([*self.submitted, "───", f"❯ {self.composer}", "───"])
        return panes.Sight(reading, Pane({"seen": self.appearance()}, capture))

    def paste(self, pane, text):
        send = Send.objects.get(agent=self.agent_id, state="sending")
        self.at_each_touch("paste")
        if not self.running or pane.fields["seen"] != self.appearance():
            return False
        self.pasted.append(send.pk)
        self.composer = text
        self.at_each_touch("pasted")
        return True

    def press(self, pane, _key):
        self.at_each_touch("enter")
        if not self.running or pane.fields["seen"] != self.appearance():
            return False
        text, self.composer = self.composer, ""
        self.take(text)
        self.at_each_touch("entered")
        return True

    # Its process

    def process_of(self, bound):
        return SimpleNamespace(find=lambda: bound == self.running or None, stop=self.stop)

    def stop(self):
        self.at_each_touch("stop")
        if self.running:
            self.at_each_loss()
        self.exit()
        self.at_each_touch("stopped")
        return True

    def exit(self):
        self.running = None
        self.composer = ""
        self.dialog = False

    def launch(self, *_, **__):
        self.at_each_touch("launch")
        self.start_process()
        self.at_each_touch("launched")

    def start_process(self):
        agent = self.agent
        agents.unbind(agent, "The agent was bound to another process.")
        self.running = agent.bindings.create(
            socket=agent.socket,
            runtime="claude",
            state="ready",
            pane="%0",
            server_pid=1,
            server_started=1,
            pid=agent.pk,
            pid_started=agent.bindings.count() + 1,
        )
        agent.change(binding=self.running, asleep=False)
        self.unreported = []


def run_worker(world, rounds=20, hooks_are_late=False):
    with suppress(Killed):
        for _ in range(rounds):
            if not hooks_are_late:
                world.report(len(world.unreported))
            agent = world.agent
            if not steps.attend(agent):
                delivery.deliver_next(agent, world.worker)
