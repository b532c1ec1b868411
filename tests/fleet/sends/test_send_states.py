"""The delivery steps against a pane that changes, and a worker that dies, at any moment."""

from contextlib import suppress

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Send, SendStep
from fleet.sends import console
from fleet.terminal.tmux import TmuxError
from tests.support.worker import Killed
from tests.support.world import World, run_worker

pytestmark = [pytest.mark.django_db, pytest.mark.both_stacks(nightly=True)]
OPERATOR = Caller("operator", "operator")
FAULTS = st.sampled_from(["", "", "", "", "die-before", "die-after", "timeout", "late", "dialog"])


class Delivery(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.world = World(self.strike)
        self.world.hook = lambda *_, **__: None  # so that only the screen gives evidence
        self.agent = self.world.agent
        self.faults = []
        self.fault = ""
        self.met_a_dialog = False
        self.ended = {}

    def teardown(self):
        self.world.patches.close()

    def strike(self, moment):
        if moment in ("paste", "enter"):
            self.fault = self.faults.pop() if self.faults else ""
            self.world.dialog |= self.fault == "dialog"
            if self.fault == "die-before":
                raise Killed
            if self.fault == "timeout":
                raise TmuxError("slow")
        elif moment in ("pasted", "entered"):
            self.met_a_dialog |= self.world.dialog
            if self.fault == "die-after":
                raise Killed
            if self.fault == "late":
                raise TmuxError("slow")

    @rule(faults=st.lists(FAULTS, max_size=2))
    def queue(self, faults):
        self.world.send(f"text {self.agent.sends.count():03}.")
        self.work(faults)

    @rule(faults=st.lists(FAULTS, max_size=2))
    def work(self, faults):
        self.faults = faults
        run_worker(self.world, 1)

    @rule(act=st.sampled_from(["type", "wipe", "wipe", "dialog", "answer", "answer"]))
    def person(self, act):
        if act == "type":
            self.world.composer += "mine"
        elif act == "wipe":
            self.world.composer = ""
        else:
            self.world.dialog = act == "dialog"

    @rule()
    def cancel(self):
        with suppress(Problem):
            for send in self.agent.sends.filter(state__in=Send.STUCK)[:1]:
                console.act(OPERATOR, send, "cancel")

    @invariant()
    def never_twice_never_out_of_order_never_silently_lost(self):
        pasted, submitted = self.world.pasted, self.world.submitted
        assert not self.met_a_dialog
        assert pasted == sorted(set(pasted))
        assert submitted == sorted(set(submitted))
        texts = {send.text for send in self.agent.sends.filter(pk__in=pasted)}
        assert set(submitted) <= texts
        for send in self.agent.sends.all():
            assert send.typed or send.pk not in pasted
            assert send.state != "delivered" or send.text in submitted
            assert send.reason or send.state in ("queued", "sending", "delivered")
            if not send.is_open or send.pk in self.ended:
                assert self.ended.setdefault(send.pk, send.state) == send.state


def test_no_sequence_of_faults_breaks_the_guarantees():
    chosen = settings(max_examples=40, stateful_step_count=40, derandomize=True, deadline=None)
    run_state_machine_as_test(Delivery, settings=chosen)
    reached = set(SendStep.objects.values_list("what", flat=True))
    assert {"delivered", "held", "unconfirmed", "cancelled"} <= reached
