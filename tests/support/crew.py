"""Several agents of a `World`, on one clock, with all that a worker does for each."""

from contextlib import contextmanager, suppress
from unittest import mock

from django.db import connection, connections

from fleet import agents
from fleet.access import Caller
from fleet.models import Socket, Worker
from fleet.repo import staging
from fleet.terminal.runtime import Stop
from handoffs.board.episodes import review
from handoffs.cycle import beginning as handoffs
from handoffs.cycle import workflows
from handoffs.models import Transfer
from handoffs.transfers import beginning
from tests.support import rows
from tests.support.conversations import Conversation
from tests.support.documents import snapshot
from tests.support.world import Host, Killed, World, nothing

OPERATOR = Caller("ana", "operator")


@contextmanager
def dying_at_write(number):
    """The worker is killed just before it changes the database for that time."""
    writes = []

    def count(execute, sql, *rest):
        if sql.startswith(("INSERT", "UPDATE", "DELETE")):
            writes.append(sql)
            if len(writes) == number:
                raise Killed
        return execute(sql, *rest)

    with suppress(Killed), connection.execute_wrapper(count):
        yield writes
    connection.needs_rollback = False  # of the test's own transaction, which a worker lacks


class Hand(World):
    """One agent of a crew. It keeps a transcript."""

    def __init__(self, crew, name, **fields):
        super().__init__(lambda moment: crew.at_each_touch(moment), on=crew, name=name, **fields)
        self.crew = crew
        self.at_each_prompt = nothing  # is given this hand and the text
        self.limit = None  # the stop that ends each of its turns
        self.api = rows.Caller(self.agent)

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
        self.report()

    def leaves_word(self, text):
        """As from a sandbox. It is read at the end of its turn."""
        staging.prepare(self.agent.worktree)
        self.write(staging.staged_path(self.agent.worktree, self.name, "task"), text)

    def meets_limit(self, text="Go on.", seconds=None):
        self.limit = Stop(True, f"Try again in {seconds}s." if seconds else "Usage limit reached")
        self.is_asked(text)

    def hands_off(self, **sections):
        """With a snapshot that has these sections. Returns its resume prompt."""
        handoff = handoffs.begin_own(self.agent, "clear", "standard")
        self.stage(snapshot(handoff.nonce, **sections))
        self.crew.wait(0.1)
        self.hook("turn-end")
        self.crew.run()
        return self.submitted[-1]

    def is_put_to_sleep(self):
        handoffs.request_as(OPERATOR, self.agent, "sleep")
        self.crew.run()
        assert self.agent.asleep

    def shows(self, state):
        self.agent.binding.change(state=state)

    def crashes(self):
        self.exit()
        self.shows("exited")


class Crew(Host):
    def __init__(self):
        super().__init__()
        self.hands = {}
        self.at_each_touch = nothing

    def add(self, name, **fields):
        hand = Hand(self, name, **fields)
        self.hands[hand.agent_id] = hand
        return hand

    def wait(self, seconds):
        super().wait(seconds)
        if seconds >= 1:
            Socket.objects.update(seen_at=self.machine.time)
            Worker.objects.update(seen_at=self.machine.time)

    def attend(self, hand, hooks_are_late=False):
        """One move for one agent."""
        self.hooks_are_late = hooks_are_late
        try:
            return hand.move_once() or bool(hand.unreported)
        finally:
            self.hooks_are_late = False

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
        workflows.enforce_deadlines()
        self.run()
        review()

    def run_without_panes(self, *manual):
        while any(self.worker.move_once(agents.find(each.name).pk) for each in manual):
            pass
