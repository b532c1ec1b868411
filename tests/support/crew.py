"""Several agents of a `World`, on one clock, with all that a worker does for each."""

from contextlib import suppress
from pathlib import Path
from unittest import mock

from django.conf import settings
from django.db import connections, transaction

from fleet import agents, clock, events
from fleet.access import Caller
from fleet.models import Agent, Socket, Worker
from fleet.repo import staging
from fleet.terminal.runtime import Stop
from fleet.worker import delivery, inbox, launching, panes, recovering
from handoffs.attention import review
from handoffs.cycle import beginning as handoffs
from handoffs.models import Transfer
from handoffs.transfers import beginning, settling
from handoffs.worker import steps, transfer_steps
from tests.support import rows
from tests.support.conversations import Conversation
from tests.support.world import Killed, World, nothing

OPERATOR = Caller("ana", "operator")


class Hand(World):
    """One agent of a crew. It keeps a transcript, and all that its model was told."""

    def __init__(self, crew, name, **fields):
        self.crew = crew
        self.at_each_loss = nothing
        self.at_each_prompt = nothing  # is given this hand and the text
        self.composer = ""
        self.dialog = False
        self.pasted, self.submitted, self.unreported, self.told = [], [], [], []
        self.work_done = 0
        self.staged = None
        self.limit = None  # the stop that ends each of its turns
        fields = {"host": settings.FLEET_HOST, "launch_commands": {"claude": ["sh"]}, **fields}
        self.name = rows.bound_agent(name, **fields).name
        self.running = self.agent.binding
        self.agent_id = self.running.agent_id
        self.api = rows.Caller(self.agent)

    def at_each_touch(self, moment):
        self.crew.at_each_touch(moment)

    def now(self):
        return self.crew.now()

    def wait(self, seconds):
        self.crew.wait(seconds)

    def report(self, count):
        while self.unreported and count:
            event = self.unreported[0]
            with transaction.atomic():  # as the inbox does, so that a death loses no event
                reply = events.receive(self.agent, event)
            self.unreported.remove(event)
            if event.event == "prompt":
                self.told.append(f"{event.prompt}\n{reply.context}")
            count -= 1

    def can_be_prompted(self):
        return self.running and not self.composer and not self.dialog

    def take(self, text):
        self.at_each_prompt(self, text)
        self.says("prompt", text, by_person=not text.startswith("[fleet]"))
        if self.limit:
            self.submitted.append(text)
            self.hook("prompt", prompt=text)
            self.hook("turn-end", stop=self.limit)
        else:
            super().take(text)

    def says(self, kind, text, **fields):
        with mock.patch.object(connections["default"], "execute_wrappers", []):  # no worker's write
            return Conversation(self.agent).add(kind, text, **fields)

    def is_asked(self, text):
        """By a person at its pane."""
        self.take(text)
        self.report(len(self.unreported))

    def meets_limit(self, text="Go on.", seconds=None):
        resets_at = self.now().timestamp() + seconds if seconds else None
        self.limit = Stop(is_limit=True, message="Usage limit reached", resets_at=resets_at)
        self.is_asked(text)

    def is_put_to_sleep(self):
        handoffs.request_as(OPERATOR, self.agent, "sleep")
        self.crew.run()
        assert self.agent.asleep

    def shows(self, state):
        self.agent.binding.change(state=state)

    def crashes(self):
        self.exit()
        self.shows("exited")


class Crew(World):
    def __init__(self):
        self.hands = {}
        super().__init__()
        Agent.objects.filter(pk=self.agent_id).update(retired_at=self.now())
        self.worker.change(host=settings.FLEET_HOST)

    def stand_ins(self):
        for_each_hand = [
            (panes, "look", lambda bound: self.hands[bound.agent_id].look(bound)),
            (panes, "tmux_of", lambda bound: self.hands[bound.agent_id]),
            (panes, "process_of", lambda bound: self.hands[bound.agent_id].process_of(bound)),
            (launching, "launch", lambda pk, *_, **__: self.hands[pk].launch()),
            (inbox, "catch_up", lambda agent: self.hands[agent.pk].report(10**6)),
            (staging, "read", lambda path, _: self.named(Path(path).stem).read_staged()),
            (clock, "from_host", self.from_host),
        ]
        return [*super().stand_ins(), *for_each_hand]

    def from_host(self, seconds):
        return self.time.fromtimestamp(seconds, self.time.tzinfo)

    def add(self, name, **fields):
        hand = Hand(self, name, **fields)
        self.hands[hand.agent_id] = hand
        return hand

    def named(self, name):
        return next(hand for hand in self.hands.values() if hand.name == name)

    def wait(self, seconds):
        super().wait(seconds)
        if seconds >= 1:
            Socket.objects.update(seen_at=self.time)
            Worker.objects.update(seen_at=self.time)

    def attend(self, hand, hooks_are_late=False):
        """One move for one agent, as `fleet.worker.attending` makes it."""
        if not hooks_are_late:
            hand.report(len(hand.unreported))
        agent = hand.agent
        attendants = (steps.attend, transfer_steps.attend, recovering.attend)
        moved = any(attend(agent) for attend in attendants)
        return moved or delivery.deliver_next(agent, self.worker) or bool(hand.unreported)

    def run(self, until=lambda: False):
        """Until nothing moves any more."""
        with suppress(Killed):
            for _ in range(60):
                begun = Transfer.objects.count()  # a fallback's begins without a move
                moves = [not until() and self.attend(hand) for hand in self.hands.values()]
                if not any(moves) and Transfer.objects.count() == begun:
                    return
            raise AssertionError("The crew does not come to rest.")

    def transfer(self, giver, taker, **more):
        return beginning.request(OPERATOR, giver.agent, taker.agent, **more)

    def finished(self, giver, taker, **more):
        transfer = self.transfer(giver, taker, **more)
        self.run()
        transfer.refresh_from_db()
        assert transfer.state == "done", (transfer.reason, transfer.detail)
        return transfer

    def time_passes(self, seconds):
        self.wait(seconds)
        settling.enforce_deadlines()
        self.run()
        review()

    def run_without_panes(self, *manual):
        with mock.patch.object(inbox, "catch_up", nothing):
            while any(transfer_steps.attend(agents.find(each.name)) for each in manual):
                pass
