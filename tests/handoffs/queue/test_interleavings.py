"""Three agents share a queue, amid crashes, transfers, drops, returns and a worker that dies."""

import random
import re
from collections import Counter
from contextlib import suppress

import pytest
from django.db import transaction

from fleet.errors import Problem
from fleet.models import Send
from fleet.sends import console
from handoffs import queue, tasks
from handoffs.cycle import beginning as handoffs
from handoffs.cycle import settling as handoff_settling
from handoffs.models import Handoff, Task, Transfer
from handoffs.transfers import settling
from tests.support.crew import OPERATOR, Crew, dying_at_write
from tests.support.world import Killed

pytestmark = pytest.mark.django_db
NIGHTS = 5
STEPS = 40
ABOUT_A_TASK = re.compile(r"Task (\d+)( is yours now|, which you had)|whether task (\d+) is done")
MISHAPS = {
    "the_worker_dies": 4,
    "late_hooks_arrive": 3,
    "someone_drops": 0.5,
    "a_process_crashes": 0.5,
}
EVENTS = {
    "the_worker_runs": 14,
    "someone_adds": 5,
    "a_person_puts_things_right": 4,
    "time_passes": 3,
    "someone_reorders": 1,
    "someone_returns": 1.5,
    "someone_drops": 0.7,
    "someone_transfers": 1,
    "someone_requests_a_handoff": 1,
    "a_process_crashes": 1,
}


class Night:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.crew = Crew()
        self.faults = []  # noted, since a step would catch an assertion
        self.beginnings = Counter()
        self.is_calm = False

    def begin(self):
        self.hands = [self.crew.add(name, repository="shop") for name in ("ann", "bob", "cy")]
        for hand in self.hands:
            hand.at_each_prompt = self.take_prompt
        self.crew.at_each_touch = self.interfere

    def happen(self, weights):
        [name] = self.chance.choices(list(weights), list(weights.values()))
        with suppress(Problem):
            getattr(self, name)()

    def interfere(self, _moment):
        if not self.is_calm and self.chance.random() < 0.06:
            self.happen(MISHAPS)

    def anyone(self):
        return self.chance.choice(self.hands)

    def any_task(self, *states):
        found = list(Task.objects.filter(state__in=states))
        if not found:
            raise Problem("not-found", "None.")
        return self.chance.choice(found)

    def take_prompt(self, hand, text):
        if about := ABOUT_A_TASK.search(text):
            task = Task.objects.get(pk=about[1] or about[3])
            self.beginnings[task.pk] += about[2] == " is yours now"
            if task.agent_id != hand.agent_id:
                self.faults.append(f"{task.agent} holds {task}, but {hand.name} was told: {text}")
        word = (
            "done: Rounded."
            if self.is_calm
            else self.chance.choice(["done: Rounded.", "ask: How?", ""])
        )
        if word and tasks.current(hand.agent) and "snapshot-nonce" not in text and text[0] != "/":
            hand.leaves_word(word)

    # What can happen

    def the_worker_runs(self):
        with dying_at_write(self.chance.randint(1, 80)):
            for hand in self.chance.choices(self.hands, k=10):
                self.crew.attend(hand, hooks_are_late=self.chance.random() < 0.3)

    def the_worker_dies(self):
        raise Killed

    def someone_adds(self):
        agent = self.anyone().agent if self.chance.random() < 0.3 else None
        queue.add(OPERATOR, f"Round column {Task.objects.count()}.", agent)

    def someone_reorders(self):
        queue.move(OPERATOR, self.any_task("queued"), self.chance.randint(1, 4))

    def someone_drops(self):
        queue.drop(OPERATOR, self.any_task("queued", "working", "waiting"))

    def someone_returns(self):
        queue.send_back(OPERATOR, self.any_task("finished"), "Half to even.")

    def someone_transfers(self):
        self.crew.transfer(self.anyone(), self.anyone(), rescue=self.chance.random() < 0.5)

    def someone_requests_a_handoff(self):
        handoffs.request_as(OPERATOR, self.anyone().agent, self.chance.choice(["compact", "clear"]))

    def a_process_crashes(self):
        hand = self.anyone()
        if hand.running:
            hand.crashes()

    def late_hooks_arrive(self):
        self.anyone().report()

    def time_passes(self):
        self.crew.wait(self.chance.choice([5, 100]))

    def a_person_puts_things_right(self):
        for send in Send.objects.filter(state__in=Send.STUCK).exclude(step="waiting"):
            was_taken = send.text in self.crew.hands[send.agent_id].submitted
            console.act(OPERATOR, send, "confirm" if was_taken else "cancel")
        for hand in self.hands:
            if not hand.agent.sends.filter(state="sending").exists():
                hand.composer = ""
            if not hand.running:
                hand.start_process()
        for handoff in Handoff.objects.filter(state="held", transfer=None):
            handoff_settling.cancel(OPERATOR, handoff)
        for transfer in Transfer.objects.filter(state="held"):
            settling.retry(OPERATOR, transfer)
        for task in Task.objects.filter(state="waiting", is_current=True):
            if not queue.answer_on_its_way(task):
                queue.answer(OPERATOR, task, "ok")

    # What must hold

    def check(self):
        assert self.faults == []
        assert max(self.beginnings.values(), default=0) <= 1
        for task in Task.objects.filter(state__in=Task.OPEN):
            carriers = set(task.words.exclude(carrier=None).values_list("carrier", flat=True))
            assert carriers <= {task.agent_id}
            assert task.words.filter(occasion="queue").count() == bool(task.requested_by)

    def check_that_the_queue_runs_out(self):
        self.is_calm = True
        left = Task.objects.filter(state__in=("queued", *Task.OPEN))
        for _ in range(20):
            if left.exists():
                with suppress(Problem):
                    self.a_person_puts_things_right()
                self.crew.time_passes(700)
        self.check()
        assert list(left.values("pk", "state", "agent__name", "is_current")) == []


@pytest.mark.parametrize("seed", range(NIGHTS))
def test_through_any_crash_a_task_has_one_holder_and_is_begun_once(seed):
    night = Night(seed)
    with transaction.atomic(), night.crew.patches:
        night.begin()
        for _ in range(STEPS):
            night.happen(EVENTS)
            night.check()
        night.check_that_the_queue_runs_out()
    assert sum(night.beginnings.values()) >= 1


def test_taking_a_task_outlives_a_death_before_each_of_its_writes(crew, ann, bob):
    task = queue.add(OPERATOR, "Round the prices.")
    for fatal_write in range(1, 100):
        with dying_at_write(fatal_write):
            crew.attend(ann if fatal_write % 2 else bob)
        task.refresh_from_db()
        if task.state != "queued":
            break
        assert (task.agent, Send.objects.count(), task.words.count()) == (None, 0, 0)
    crew.run()
    assert fatal_write > 5
    assert len(ann.submitted + bob.submitted) == 1
