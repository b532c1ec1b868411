"""Steps, cancels, retries, late hooks and crashes, in any order and in the middle of each other."""

import random
from collections import Counter
from contextlib import suppress
from itertools import product

import pytest

from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Send
from fleet.sends import console
from handoffs.actions import Action
from handoffs.cycle import beginning, settling, workflows
from handoffs.models import Handoff, HandoffMove
from handoffs.models.cycle import Move
from tests.support.world import Killed, World, run_worker

pytestmark = pytest.mark.django_db
OPERATOR = Caller("operator", "operator")
STEPS = 16
MISHAPS = {
    "the_worker_dies": 4,
    "someone_cancels": 1,
    "a_person_gives_work": 1,
    "late_hooks_arrive": 3,
    "a_dialog_opens": 1,
    "the_process_exits": 0.3,
}
EVENTS = {
    "the_worker_runs": 16,
    "an_operator_puts_things_right": 4,
    "someone_requests_a_handoff": 2,
    "late_hooks_arrive": 2,
    "someone_sends": 1,
    "time_passes": 1,
    "a_person_gives_work": 0.5,
}


class Night:
    """One agent, and all that can happen to it, in an order that the seed decides.

    Chance alone seldom finds the last moment before a context is destroyed, so each night has one
    mishap that waits for it.
    """

    def __init__(self, action, last_minute_mishap):
        self.chance = random.Random(f"{action} {last_minute_mishap}")
        self.action = action
        self.last_minute_mishap = last_minute_mishap
        self.world = World(self.interfere, self.note_loss)
        self.losses = []

    def live(self):
        return Handoff.live(self.world.agent)

    def pick(self, weights):
        return self.chance.choices(list(weights), list(weights.values()))[0]

    def happen(self, name):
        print(name)
        getattr(self, name)()

    def is_last_minute(self, moment):
        if not self.action.keeps_process:
            acting = Handoff.objects.filter(agent=self.world.agent_id, state="acting")
            return moment == "look" and acting.exists()
        # Work is noticed if it comes before the paste; a cancel is decided at Enter.
        critical = "paste" if self.last_minute_mishap == "a_person_gives_work" else "enter"
        command = Send.objects.filter(
            agent=self.world.agent_id, state="sending", text=f"/{self.action}"
        )
        return moment == critical and command.exists()

    def interfere(self, moment):
        """While the worker is touching the host."""
        if self.last_minute_mishap and self.is_last_minute(moment):
            mishap, self.last_minute_mishap = self.last_minute_mishap, None
            self.happen(mishap)
        elif self.chance.random() < 0.12:
            mishap = self.pick(MISHAPS)
            # No check can come between the decision to end a process and the signal itself.
            if (mishap, moment) != ("a_person_gives_work", "stop"):
                self.happen(mishap)

    def the_worker_runs(self):
        hooks_are_late = self.chance.random() < 0.4
        run_worker(self.world, self.chance.randint(1, 3), hooks_are_late)

    def the_process_exits(self):
        self.world.exit()

    def the_worker_dies(self):
        raise Killed

    def someone_requests_a_handoff(self):
        agent = self.world.agent
        with suppress(Problem):
            if agent.asleep:
                beginning.wake(OPERATOR, agent)
            else:
                beginning.request_as(OPERATOR, agent, self.action)

    def someone_cancels(self):
        if self.live():
            with suppress(Problem):
                settling.cancel(OPERATOR, self.live())

    def someone_sends(self):
        with suppress(Problem):
            self.world.send(f"Text {self.world.agent.sends.count():03}.")

    def a_person_gives_work(self):
        world = self.world
        if world.running and not world.composer and not world.dialog:
            world.take("A person's prompt.")

    def a_dialog_opens(self):
        self.world.dialog = True

    def late_hooks_arrive(self):
        self.world.report()

    def time_passes(self):
        self.world.wait(self.chance.choice([5, 70, 1000]))
        workflows.enforce_deadlines()

    def an_operator_puts_things_right(self):
        world = self.world
        world.dialog = False
        for send in world.agent.sends.filter(state__in=Send.STUCK).exclude(step="waiting"):
            console.act(OPERATOR, send, "cancel")
        if not world.agent.sends.filter(state="sending").exists():
            world.composer = ""
        if not world.running and not world.agent.asleep and not self.live():
            world.start_process()
        if self.live() and self.chance.random() < 0.5:
            with suppress(Problem):
                settling.retry(OPERATOR, self.live())

    def note_loss(self):
        """At the very moment of a compact, a clear or the end of a process.

        It asserts nothing, since a step would catch that and hold its handoff.
        """
        self.losses.append((self.live(), self.world.work_done))

    def check_that_nothing_is_lost(self):
        """Guarantee 1."""
        for handoff, work_done in self.losses:
            assert handoff, "The context was destroyed for a handoff that is over."
            assert handoff.snapshot.agent_id == self.world.agent_id
            assert handoff.nonce in handoff.snapshot.document.nonces
            assert handoff.snapshot.big_picture == f"Work done: {work_done}."
        assert not HandoffMove.objects.filter(reason="step-failed").exists()

    def check_that_nothing_is_typed_twice_or_dropped(self):
        """Guarantee 3."""
        world = self.world
        assert len(world.pasted) == len(set(world.pasted))
        everything = list(Send.objects.filter(agent=world.agent_id))
        delivered = Counter(send.text for send in everything if send.state == "delivered")
        assert delivered <= Counter(world.submitted)
        for send in everything:
            assert send.typed or send.pk not in world.pasted
            assert send.reason or send.state in ("queued", "sending", "delivered")
            if send.author == OPERATOR.name:
                assert send.state != "failed" or send.typed, "An untyped send was dropped."

    def check_that_each_handoff_acts_and_resumes_once(self):
        moves = HandoffMove.objects.filter(handoff__agent__name=self.world.name)
        made = Counter(moves.values_list("move", flat=True))
        commands = [text for text in self.world.submitted if text.startswith("/")]
        resumes = [text for text in self.world.submitted if "resume plan" in text]
        assert len(commands) <= made[Move.VERIFY] + made[Move.REPEAT_ACTION]
        assert len(resumes) <= made[Move.RESUME] + made[Move.RETRY]

    def check_that_each_history_ends_where_its_handoff_stands(self):
        for handoff in self.world.agent.handoffs.all():
            history = list(handoff.moves.all())
            assert len(history) == handoff.version + 1
            assert history[-1].state == handoff.state


@pytest.mark.guarantee(1, 3)
def test_no_interleaving_loses_a_context_or_types_twice():
    last_minutes = Counter()
    for action, mishap in product(Action.requestable(), MISHAPS):
        print(f"A {action}, and at the last minute {mishap}")
        night = Night(action, mishap)
        with night.world.patches:
            night.happen("someone_requests_a_handoff")
            for _ in range(STEPS):
                night.happen(night.pick(EVENTS))
                night.check_that_nothing_is_lost()
                night.check_that_nothing_is_typed_twice_or_dropped()
                night.check_that_each_handoff_acts_and_resumes_once()
            night.check_that_each_history_ends_where_its_handoff_stands()
        last_minutes[mishap] += night.last_minute_mishap is None

    assert min(last_minutes.values()) >= 2, last_minutes
    made = set(HandoffMove.objects.values_list("move", flat=True))
    assert made >= {Move.FINISH, Move.FALL_ASLEEP, Move.LAUNCH, Move.CANCEL, Move.FAIL, Move.RETRY}
