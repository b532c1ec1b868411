"""Steps, cancels, retries, late hooks and crashes, in any order and in the middle of each other."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from fleet import console
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Send
from handoffs.actions import Action
from handoffs.cycle import beginning, settling
from handoffs.cycle.moves import Move
from handoffs.models import Handoff, HandoffMove
from tests.support.world import Killed, World, run_worker

pytestmark = [pytest.mark.django_db, pytest.mark.both_stacks]
OPERATOR = Caller("operator", "operator")
SEEDS = range(12)
STEPS = 60


class Night:
    """One agent, and all that can happen to it, in an order that the seed decides."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.world = World(self.interfere, self.check_that_nothing_is_lost)

    def live(self):
        return Handoff.live(self.world.agent)

    def pick(self, weights):
        return self.chance.choices(list(weights), list(weights.values()))[0]

    def step(self):
        self.pick(
            {
                self.the_worker_runs: 12,
                self.someone_requests_a_handoff: 4,
                self.an_operator_puts_things_right: 4,
                self.late_hooks_arrive: 2,
                self.a_person_gives_work: 2,
                self.someone_sends: 1,
                self.someone_cancels: 0.3,
                self.time_passes: 1,
            }
        )()

    def interfere(self, moment):
        """While the worker is touching the host, and most often just before something is lost."""
        handoff = self.live()
        about_to_end_process = moment == "look" and handoff and handoff.stage == "acting"
        about_to_enter_command = moment == "enter" and self.world.composer.startswith("/")
        likelihood = 0.6 if about_to_end_process or about_to_enter_command else 0.12
        if self.chance.random() > likelihood:
            return
        happening = self.pick(
            {
                self.the_worker_dies: 4,
                self.someone_cancels: 3,
                self.a_person_gives_work: 2,
                self.late_hooks_arrive: 2,
                self.a_dialog_opens: 1,
                self.world.exit: 0.5,
            }
        )
        # No check can come between the decision to end a process and the signal itself.
        if (happening, moment) != (self.a_person_gives_work, "stop"):
            happening()

    def the_worker_runs(self):
        hooks_are_late = self.chance.random() < 0.4
        run_worker(self.world, self.chance.randint(1, 4), hooks_are_late)

    def the_worker_dies(self):
        raise Killed

    def someone_requests_a_handoff(self):
        agent = self.world.agent
        with suppress(Problem):
            if agent.asleep:
                beginning.wake(OPERATOR, agent)
            else:
                beginning.request_as(OPERATOR, agent, self.chance.choice(Action.requestable()))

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
        self.world.report(self.chance.randint(1, 4))

    def time_passes(self):
        self.world.wait(self.chance.choice([5, 70, 1000]))
        settling.enforce_deadlines()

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

    def check_that_nothing_is_lost(self):
        """Guarantee 1, at the very moment of a compact, a clear or the end of a process."""
        handoff = self.live()
        assert handoff, "The context was destroyed for a handoff that is over."
        assert handoff.snapshot.agent == self.world.agent
        assert handoff.nonce in handoff.snapshot.document.nonces
        assert handoff.snapshot.big_picture == f"Work done: {self.world.work_done}."

    def check_that_nothing_is_typed_twice_or_dropped(self):
        """Guarantee 3."""
        world = self.world
        assert len(world.pasted) == len(set(world.pasted))
        everything = list(world.agent.sends.all())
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

    def check_that_the_history_ends_where_the_handoff_stands(self):
        for handoff in self.world.agent.handoffs.order_by("-pk")[:2]:
            history = list(handoff.moves.all())
            assert len(history) == handoff.version + 1
            assert history[-1].state == handoff.state


def test_no_interleaving_loses_a_context_or_types_twice():
    for seed in SEEDS:
        night = Night(seed)
        with night.world.patches:
            for number in range(STEPS):
                print(f"Seed {seed}, step {number}")
                night.step()
                night.check_that_nothing_is_typed_twice_or_dropped()
                night.check_that_each_handoff_acts_and_resumes_once()
                night.check_that_the_history_ends_where_the_handoff_stands()

    made = set(HandoffMove.objects.values_list("move", flat=True))
    for_other_tests = {Move.LEAVE_TO_PERSON, Move.DISMISS, Move.REPEAT_ACTION, Move.REFUSE}
    assert made >= set(Move) - for_other_tests
