"""The one object in a worker that does all the work for an agent, one message at a time.

Its inbox is in order, except that hooks go first: an agent waits for them. So a step that has to
wait for the pane answers hooks meanwhile, in `pause`.
"""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from fleet import agents
from fleet.agents import protection, recipes, turns, worktrees
from fleet.background import survive
from fleet.models import Agent, Alert, Send
from fleet.presence import here
from fleet.quota import accounts
from fleet.recovery import crash_detection, holding, tries
from fleet.sends import delivery
from fleet.service import jobs
from fleet.service.state import AgentState
from fleet.sqlite import urgently
from fleet.terminal.screen import IDLE
from fleet.worker import inbox
from fleet.worker.following import Follower
from fleet.worker.lanes import HOOKS, TRANSCRIPTS, Errand, Lanes
from handoffs.briefing import tidying
from handoffs.cycle import safety, steps
from handoffs.queue import taking
from handoffs.review import stints
from handoffs.teams import answering
from handoffs.transfers import steps as transfer_steps

logger = logging.getLogger(__name__)
MOST_MOVES = 20  # in one look, so that a busy agent lets the others in
OPEN_WORK_SECONDS = 10  # between looks at work that waits, in case nothing wakes it
LONGEST_REST_SECONDS = 60


@dataclass(frozen=True)
class Hooks:
    """Events wait in the mailbox of this process."""

    process_key: str


@dataclass(frozen=True)
class Look:
    """Something may have changed: Celery, the watcher, a revision or a timer says so."""


@dataclass(frozen=True)
class Follow:
    """A transcript has grown, or the fallback is out of date."""


@dataclass(frozen=True)
class RunJob:
    job_id: int
    socket_path: str


Message = Hooks | Look | Follow | RunJob


class Rest(NamedTuple):
    """The pause that a step takes after it has raised."""

    seconds: float
    ends: float  # by `time.monotonic`


class ThisThread(threading.local):
    owner: "Owner | None" = None


this_thread = ThisThread()


class Owner:
    def __init__(self, agent_id: int, socket_path: str, lanes: Lanes) -> None:
        self.state = AgentState(agent_id, is_the_owners=True)
        self.follower = Follower(self.state)
        self.socket_path = socket_path
        self.process_key = ""  # of the process whose hooks come here
        self.lanes = lanes
        self.inbox: list[Message] = []
        self.arrival = threading.Condition()  # guards the inbox and the next three
        self.is_busy = False
        self.current: Message | None = None
        self.due: float | None = None  # of the next look, by `time.monotonic`
        self.acted_on: set[int] = set()  # revisions, which the scheduler may now delete
        self.rests: dict[Callable[[Agent], bool], Rest] = {}

    # The inbox

    def post(self, message: Message) -> None:
        with self.arrival:
            if message not in self.inbox:
                self.inbox.append(message)
            self.arrival.notify()
            if not self.is_busy:
                self.ask_for_a_thread(message)

    def ask_for_a_thread(self, message: Message) -> None:
        lane = self.lane_of(message)
        self.lanes.add(Errand(lane, self.work, lane))

    def lane_of(self, message: Message) -> str:
        match message:
            case Hooks():
                return HOOKS
            case Follow():
                return TRANSCRIPTS
            case RunJob(socket_path=socket_path):
                return socket_path
            case Look():
                return self.socket_path

    def take(self, lane: str) -> Message | None:
        with self.arrival:
            message = next((each for each in self.inbox if self.lane_of(each) == lane), None)
            if message:
                self.inbox.remove(message)
            return message

    def work(self, lane: str) -> None:
        """Handle the next message of a lane in which we have been given a thread."""
        with self.arrival:
            if self.is_busy:  # that thread asks for another when it is done
                return
            self.is_busy = True
            self.current = self.take(lane)
        this_thread.owner = self
        try:
            if self.current:
                self.handle(self.current)
        finally:
            this_thread.owner = None
            with self.arrival:
                self.is_busy, self.current = False, None
                for message in self.inbox:
                    self.ask_for_a_thread(message)

    def handle(self, message: Message) -> None:
        try:
            match message:
                case Hooks(process_key):
                    self.read_hooks(process_key)
                case Look():
                    self.look()
                case Follow():
                    self.follower.follow()
                case RunJob(job_id):
                    jobs.run(job_id, here.worker)
                    self.look()
        except Agent.DoesNotExist:  # its first launch failed, and it was withdrawn
            self.follower.rests_until = math.inf
        except Exception:
            self.state.forget()  # it may hold what was rolled back
            self.look_again(1)
            raise

    def pause(self, seconds: float) -> None:
        """Wait, but only until a hook has been answered."""
        with self.arrival:
            message = self.arrival.wait_for(lambda: self.take(HOOKS), seconds)
        if message:
            survive(self.handle, message)

    def look_again(self, seconds: float) -> None:
        """The earliest time wins. So whoever still waits for something after a look asks again."""
        moment = time.monotonic() + seconds
        with self.arrival:
            self.due = min(moment, self.due or moment)

    def tick(self) -> None:
        """The scheduler calls this once a second."""
        with self.arrival:
            is_due = self.due is not None and self.due <= time.monotonic()
            if is_due:
                self.due = None
        if is_due:
            self.post(Look())
        if self.follower.is_due():
            self.post(Follow())

    # Hooks

    def read_hooks(self, process_key: str) -> None:
        is_still_bound = inbox.read(self.state, self.follower, process_key)
        self.process_key = process_key if is_still_bound else ""
        if self.serves(self.state.agent) and self.state.needs_a_mark:
            self.post(Look())

    def catch_up(self) -> None:
        """Take in all that others have written, and all that the agent's hooks have said."""
        self.state.refresh(here.worker)
        binding = self.state.agent.binding
        if binding and inbox.has_events(binding):
            self.read_hooks(binding.process_key)
            self.state.refresh(here.worker)

    # A look

    def look(self) -> None:
        if all(self.move_once() for _ in range(MOST_MOVES)):
            self.post(Look())
        if not self.serves(self.state.agent):
            return
        if self.has_open_work():
            self.look_again(OPEN_WORK_SECONDS)
        if self.state.has_changed_briefing and not self.state.handoff:  # its steps write their own
            self.post(Follow())

    def serves(self, agent: Agent) -> bool:
        """If it is another worker's to serve, we give the lease back."""
        self.socket_path = agent.socket_path
        is_served = here.serves(agent.host, agent.socket_path)
        if not is_served:
            Agent.objects.filter(pk=agent.pk, owner=here.worker).update(owner=None)
        return is_served

    def move_once(self) -> bool:
        """Take the first step that moves anything. False if none does."""
        self.catch_up()
        state, take = self.state, self.take_step
        agent, revisions = state.agent, state.revisions
        if not self.serves(agent):
            return False
        if state.needs_a_mark and take(stints.attend):
            return True
        if state.handoff and take(steps.attend):
            return True
        if state.has_live_transfers and take(transfer_steps.attend):
            return True
        if agent.binding and take(self.follow_process, agent):
            return True
        if any(not episode.resolved_at for episode in state.episodes) and take(tries.attend):
            return True
        if state.has_open_sends and take(self.deliver, agent):
            return True
        if state.asks and take(answering.give_up_if_unanswered):
            return True
        if not state.handoff and state.awaits_the_queue and take(taking.attend):
            return True
        if not state.handoff:
            take(tidying.attend, agent)
        self.acted_on = revisions
        return False

    def take_step(self, step: Callable[[Agent], bool], cached: Agent | None = None) -> bool:
        """One that raises rests, for twice as long each time. The others carry on without it.

        Most get rows of their own, since they change them in transactions that may roll back.
        """
        rest = self.rests.get(step)
        if rest and rest.ends > time.monotonic():
            self.look_again(rest.ends - time.monotonic())
            return False
        agent = cached or agents.everyone().get(pk=self.state.agent_id)
        try:
            moved = step(agent)
        except Exception:
            seconds = min(2 * rest.seconds, LONGEST_REST_SECONDS) if rest else 1
            logger.exception("Attending to %s failed. The next try is in %g s.", agent, seconds)
            self.rests[step] = Rest(seconds, time.monotonic() + seconds)
            self.state.forget()
            self.look_again(seconds)
            if seconds == LONGEST_REST_SECONDS:
                said = f"The worker on {agent.host} keeps failing at work for {agent}. Its log says why."
                Alert.raise_once(
                    f"attend:{agent.pk}:{here.worker.pk}", said, agent.get_absolute_url()
                )
            return False
        self.rests.pop(step, None)
        return moved

    def follow_process(self, agent: Agent) -> bool:
        """What no hook tells of: an end of the process or of its turn, or that hooks are missing."""
        binding, turn = agent.binding, self.state.turn
        assert binding
        is_in_turn = turn is not None and turn.is_open
        if not binding.is_over:
            recipes.remember(agent, binding)
            accounts.identify_once(agent)
            protection.judge(agent)
            if worktrees.follow(agent):
                return True
        if binding.state in IDLE and (is_in_turn or self.follower.may_hide_a_stop()):
            stop = crash_detection.unreported_stop(agent, binding, turn)
            if stop:
                inbox.store(self.state, stop)
                return True
            self.look_again(2)
        if turn and is_in_turn and turns.end_if_over(agent, turn, here.watching_since):
            return True
        return binding.is_over and crash_detection.judge_ending(agent, binding)

    def deliver(self, agent: Agent) -> bool:
        with urgently():
            return delivery.deliver_next(agent, here.worker, self.why_it_waits)

    def why_it_waits(self, send: Send) -> str:
        """Asked just before the paste, and again just before Enter."""
        self.state.refresh(here.worker)
        why = safety.guard(send) if self.state.handoff else ""
        why = why or (transfer_steps.guard(send) if self.state.has_live_transfers else "")
        return why or holding.guard(send, self.state.episodes)

    def has_open_work(self) -> bool:
        state = self.state
        is_handing_off = state.handoff is not None and not state.handoff.halted
        is_recovering = any(not episode.resolved_at for episode in state.episodes)
        is_awaited = state.has_open_sends or state.has_live_transfers or state.asks
        return is_handing_off or is_recovering or is_awaited
