"""One task goes round three agents, amid limits, cancels, handoffs and a worker that dies."""

import random
from collections import Counter
from contextlib import contextmanager, suppress

import pytest
from django.db import transaction

from fleet.attention import recovery_policy
from fleet.errors import Problem
from fleet.models import Binding, Episode, Send
from fleet.sends import console
from handoffs.board.episodes import review
from handoffs.cycle import beginning as handoffs
from handoffs.cycle import settling as handoff_settling
from handoffs.cycle import workflows
from handoffs.memory import directives
from handoffs.models import Handoff, HandoffMove, Question, Transfer, TransferMove
from handoffs.models.transfers import Move
from handoffs.transfers import settling
from tests.support.crew import OPERATOR, Crew, dying_at_write
from tests.support.documents import snapshot
from tests.support.world import Killed

pytestmark = pytest.mark.django_db
TASK = "Round the prices."
DIRECTIVE = "Never force a push."
LEAST_NIGHTS = 4
MOST_NIGHTS = 30
RARE_MOVES = {Move.FINISH, Move.UNPACK, Move.WAKE, Move.CANCEL, Move.RETRY, "fallback"}
STEPS = 30
MISHAPS = {
    "the_worker_dies": 4,
    "someone_cancels": 1,
    "late_hooks_arrive": 3,
    "a_dialog_opens": 1,
    "a_process_crashes": 0.3,
}
EVENTS = {
    "the_worker_runs": 14,
    "someone_transfers": 5,
    "an_operator_puts_things_right": 3,
    "a_person_gives_work": 2,
    "someone_cancels": 2,
    "time_passes": 1.5,
    "someone_requests_a_handoff": 1,
    "a_limit_stops_the_holder": 1,
    "someone_sends": 1,
    "a_process_crashes": 0.3,
}


class Night:
    """People prompt only the agent that the service says has the work."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.crew = Crew()
        self.faults = []  # noted, since a step would catch an assertion and hold its transfer
        self.requests = [TASK]

    def begin(self):
        self.hands = [self.crew.add(name) for name in ("ann", "bob", "cy")]
        for hand in self.hands:
            hand.at_each_prompt = self.note_prompt
        ann = self.hands[0]
        ann.api.call("/snapshots", snapshot(s5="- Do refunds round too?"))
        ann.is_asked(TASK)
        directives.add_directive(ann.agent, DIRECTIVE, "hard", "ana").gates.create(
            pattern="--force"
        )

    def holder(self):
        last = Transfer.objects.handed().brief().last()
        return self.crew.hands[last.taker_id] if last else self.hands[0]

    def anyone(self):
        return self.chance.choice(self.hands)

    def happen(self, weights):
        [name] = self.chance.choices(list(weights), list(weights.values()))
        with suppress(Problem):
            getattr(self, name)()

    def interfere(self, _moment):
        if self.chance.random() < 0.06:
            self.happen(MISHAPS)

    # What can happen

    def the_worker_runs(self):
        with dying_at_write(self.chance.randint(1, 120)):
            for hand in self.chance.choices(self.hands, k=12):
                self.crew.attend(hand, hooks_are_late=self.chance.random() < 0.3)

    def the_worker_dies(self):
        raise Killed

    def someone_transfers(self):
        self.crew.transfer(self.holder(), self.anyone(), rescue=self.chance.random() < 0.2)

    def someone_cancels(self):
        for transfer in Transfer.objects.live():
            settling.cancel(OPERATOR, transfer)

    def someone_requests_a_handoff(self):
        action = self.chance.choice(["compact", "clear", "sleep"])
        handoffs.request_as(OPERATOR, self.anyone().agent, action)

    def someone_sends(self):
        if not Transfer.objects.live().exists():
            self.holder().send(f"Text {Send.objects.count():03}.")

    def a_person_gives_work(self):
        holder = self.holder()
        if holder.can_be_prompted() and not Transfer.objects.live().handed().exists():
            self.requests.append(f"Request {len(self.requests):03}.")
            holder.take(self.requests[-1])

    def a_limit_stops_the_holder(self):
        holder = self.holder()
        if holder.can_be_prompted() and not Transfer.objects.live().handed().exists():
            fallback = self.chance.choice([hand for hand in self.hands if hand != holder])
            recovery_policy.configure(OPERATOR, holder.agent, "auto", fallback.name)
            holder.meets_limit(seconds=3000)
            holder.limit = None

    def a_process_crashes(self):
        hand = self.anyone()
        if hand.running:
            hand.crashes()

    def a_dialog_opens(self):
        self.anyone().dialog = True

    def late_hooks_arrive(self):
        self.anyone().report()

    def time_passes(self):
        self.crew.wait(self.chance.choice([5, 1000, 4000]))
        workflows.enforce_deadlines()

    def an_operator_puts_things_right(self):
        for hand in self.hands:
            hand.dialog = False
        Binding.objects.filter(state="dialog").update(state="ready")  # as the watcher would
        for send in Send.objects.filter(state__in=Send.STUCK).exclude(step="waiting"):
            was_taken = send.text in self.crew.hands[send.agent_id].submitted
            console.act(OPERATOR, send, "confirm" if was_taken else "cancel")
        for hand in self.hands:
            if not hand.agent.sends.filter(state="sending").exists():
                hand.composer = ""
            if not hand.running and not hand.agent.asleep and not Handoff.live(hand.agent):
                hand.start_process()
        for handoff in Handoff.objects.filter(state="held", transfer=None):
            handoff_settling.cancel(OPERATOR, handoff)
        for transfer in Transfer.objects.filter(state="held"):
            settling.retry(OPERATOR, transfer)

    # What must hold

    def note_prompt(self, hand, text):
        """At the very moment that an agent reads it."""
        has_given = hand.agent.transfers_given.filter(state="done").exists()
        is_told_to_work = "snapshot-nonce" not in text and not text.startswith("/")
        if hand != self.holder() and is_told_to_work and (has_given or "hands you" in text):
            self.faults.append(f"{hand.name} lacks the work, but was told: {text}")
        if "hands you" in text:
            self.note_what_is_lacking(Transfer.objects.handed().last())

    def note_what_is_lacking(self, transfer):
        giver = self.crew.hands[transfer.giver_id]
        owed = [TASK, DIRECTIVE]
        if transfer.why_rescued:
            owed += [text for text in giver.submitted[-1:] if text in self.requests]
        else:
            owed.append(f"Work done: {giver.work_done}.")
        lacking = [words for words in owed if words not in transfer.briefing]
        self.faults += [f"The briefing of {transfer} lacks: {words}" for words in lacking]

    def check_that_one_agent_has_the_work_and_all_that_goes_with_it(self):
        assert self.faults == []
        holder = self.holder().agent
        assert directives.directives(holder).get(text=DIRECTIVE).gates.get().pattern == "--force"
        assert {each.agent for each in Question.objects.filter(is_open=True)} <= {holder}
        passed_to = self.hands[0].agent_id
        for transfer in Transfer.objects.handed().brief():
            assert transfer.giver_id == passed_to
            passed_to = transfer.taker_id
        for hand in self.hands[1:]:
            was_handed = hand.agent.transfers_taken.exclude(handed_at=None).exists()
            assert hand.agent.directives.count() == was_handed

    def check_that_no_taker_is_prompted_twice(self):
        prompts = Counter(text for hand in self.hands for text in hand.submitted)
        assert all(count == 1 for text, count in prompts.items() if "hands you" in text)
        for transfer in Transfer.objects.exclude(send=None).select_related("send"):
            if transfer.state in ("done", "cancelled"):
                assert prompts[transfer.send.text] == (transfer.state == "done")

    def check_that_a_held_transfer_shows(self):
        held = Transfer.objects.filter(state="held").first()
        if held:
            review()
            episode = Episode.open().get(path=held.get_absolute_url())
            assert f"The work is with {self.holder().name}." in episode.detail

    def check(self):
        self.check_that_one_agent_has_the_work_and_all_that_goes_with_it()
        self.check_that_no_taker_is_prompted_twice()
        self.check_that_a_held_transfer_shows()

    def check_that_every_transfer_ends_with_its_history(self):
        self.crew.at_each_touch = lambda moment: None
        for _ in range(4):
            if Transfer.objects.live().exists():
                self.crew.time_passes(1000)
                with suppress(Problem):
                    self.an_operator_puts_things_right()
                self.crew.run()
        self.check()
        assert list(Transfer.objects.live().values("stage", "reason", "detail")) == []
        for transfer in Transfer.objects.all():
            assert transfer.moves.last().state == transfer.state
        for history in (TransferMove, HandoffMove):
            assert not history.objects.filter(reason="step-failed").exists()


@contextmanager
def night_of(seed):
    with transaction.atomic():
        night = Night(seed)
        with night.crew.patches:
            night.begin()
            yield night
            night.check_that_every_transfer_ends_with_its_history()
        transaction.set_rollback(True)


def test_no_interleaving_leaves_the_work_with_two_agents_or_none():
    made = set()
    for seed in range(MOST_NIGHTS):
        if seed >= LEAST_NIGHTS and made >= RARE_MOVES:
            break
        print(f"Night {seed}")
        with night_of(seed) as night:
            if seed % 2:
                night.hands[1].is_put_to_sleep()
            night.crew.at_each_touch = night.interfere
            for _ in range(STEPS):
                night.happen(EVENTS)
                night.check()
            made |= set(TransferMove.objects.values_list("move", flat=True))
            made |= {"fallback" for each in Transfer.objects.handed() if each.automatic}

    assert made >= RARE_MOVES


def test_a_transfer_outlives_a_death_before_each_of_its_writes():
    """Each step is run again and again, and gets one write further each time."""
    deaths = 0
    with night_of(0) as night:
        ann, bob, _ = night.hands
        transfer = night.crew.transfer(ann, bob)
        fatal_write = 1
        while transfer.is_live:
            version = transfer.version
            with dying_at_write(fatal_write) as writes:
                night.crew.attend(ann) or night.crew.attend(bob)
            night.check()
            transfer.refresh_from_db()
            has_died = len(writes) >= fatal_write
            deaths += has_died
            fatal_write = fatal_write + 1 if has_died and transfer.version == version else 1
            assert deaths < 500

        assert (transfer.state, len(bob.told)) == ("done", 1)
    assert deaths > 30
