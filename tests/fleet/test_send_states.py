"""The delivery steps against a pane that changes, and a worker that dies, at any moment."""

from contextlib import suppress
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from fleet import agents, console, sends
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Send, Worker
from fleet.terminal.screen import PaneState, Reading
from fleet.terminal.tmux import Pane, TmuxError
from fleet.worker import delivery, panes
from tests.support.rows import bound_agent

pytestmark = [pytest.mark.django_db, pytest.mark.both_stacks(nightly=True)]
OPERATOR = Caller("operator", "operator")
FAULTS = st.sampled_from(["", "", "", "", "die-before", "die-after", "timeout", "late", "dialog"])


class Killed(BaseException):
    pass


class Delivery(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.agent = bound_agent()
        self.worker = Worker.objects.create(pid=1, pid_started=1)
        self.dialog = False
        self.composer = ""
        self.faults = []
        self.pasted = []
        self.submitted = []
        self.ended = {}
        self.patches = [
            mock.patch.object(panes, "look", self.look),
            mock.patch.object(panes, "tmux_of", lambda _: self),
            mock.patch.object(panes, "TURN_SHOWS_WITHIN", 0),
            mock.patch.object(delivery, "polls", lambda _: range(2)),
            mock.patch.object(delivery.time, "sleep"),
        ]
        for patch in self.patches:
            patch.start()

    def teardown(self):
        for patch in self.patches:
            patch.stop()

    def pane_state(self):
        if self.dialog:
            return PaneState.DIALOG
        return PaneState.DRAFT if self.composer else PaneState.READY

    def look(self, _):
        capture = "\n".join([*self.submitted, "───", f"❯ {self.composer}", "───"])
        visible = "" if self.dialog else self.composer
        reading = Reading(self.pane_state(), visible, transcript=tuple(self.submitted))
        return panes.Sight(reading, Pane({"seen": (self.dialog, self.composer)}, capture))

    def call(self, pane, act):
        fault = self.faults.pop() if self.faults else ""
        if fault == "die-before":
            raise Killed
        if fault == "timeout":
            raise TmuxError("slow")
        if fault == "dialog":
            self.dialog = True
        if pane.fields["seen"] != (self.dialog, self.composer):
            return False
        assert not self.dialog
        act()
        if fault == "die-after":
            raise Killed
        if fault == "late":
            raise TmuxError("slow")
        return True

    def paste(self, pane, text):
        def act():
            assert not self.composer
            self.pasted.append(text)
            self.composer = text

        return self.call(pane, act)

    def press(self, pane, key):
        def act():
            assert self.composer in self.pasted
            self.submitted.append(self.composer)
            self.composer = ""

        return self.call(pane, act)

    @rule(faults=st.lists(FAULTS, max_size=2))
    def queue(self, faults):
        sends.submit(OPERATOR, self.agent, f"text {self.agent.sends.count():03}.")
        self.work(faults)

    @rule(faults=st.lists(FAULTS, max_size=2))
    def work(self, faults):
        self.faults = faults
        with suppress(Killed):
            delivery.deliver_next(agents.find(self.agent.name), self.worker)

    @rule(act=st.sampled_from(["type", "wipe", "wipe", "dialog", "answer", "answer"]))
    def person(self, act):
        if act == "type":
            self.composer += "mine"
        elif act == "wipe":
            self.composer = ""
        else:
            self.dialog = act == "dialog"

    @rule()
    def cancel(self):
        with suppress(Problem):
            for send in self.agent.sends.filter(state__in=Send.STUCK)[:1]:
                console.act(OPERATOR, send, "cancel")

    @invariant()
    def never_twice_never_out_of_order_never_silently_lost(self):
        assert self.pasted == sorted(set(self.pasted))
        assert self.submitted == sorted(set(self.submitted))
        for send in self.agent.sends.all():
            assert send.typed or send.text not in self.pasted
            assert send.state != "delivered" or send.text in self.submitted
            assert send.reason or send.state in ("queued", "sending", "delivered")
            if not send.is_open or send.pk in self.ended:
                assert self.ended.setdefault(send.pk, send.state) == send.state


def test_no_sequence_of_faults_breaks_the_guarantees():
    chosen = settings(max_examples=40, stateful_step_count=40, derandomize=True, deadline=None)
    run_state_machine_as_test(Delivery, settings=chosen)
    reached = set(Send.objects.values_list("state", flat=True))
    assert {"delivered", "held", "unconfirmed", "cancelled"} <= reached
