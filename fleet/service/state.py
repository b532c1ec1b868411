"""The facts about one agent that its events are decided from. Each is read once, and then cached.

Triggers add a `Revision` for every write that could change one, and name the fact in it
(`REVISED` in `fleet/changes/sources.py`). `refresh` looks for those in a single query. What an
ordinary event writes raises none, since only the holder of the agent's lease writes that.
"""

from django.db import connection
from django.db.models import Q, QuerySet
from django.utils.functional import cached_property  # Python 3.11's has one lock for all agents

from adepts.atlas import Atlas
from fleet import agents, clock, sends
from fleet.agents import turns
from fleet.models import (
    Agent,
    Binding,
    Episode,
    PurgedSecret,
    QuotaWindow,
    Revision,
    Send,
    Turn,
    Worker,
)
from fleet.prepared import prepared
from fleet.quota import recording
from fleet.terminal.gates import Rule
from fleet.terminal.quota import QuotaReading
from fleet.terminal.screen import PaneState
from fleet.terminal.secrets.masker import Masker
from handoffs import queue, tasks
from handoffs.cycle import early_snapshot, policies, readings
from handoffs.domains import upkeep
from handoffs.domains.visits import Visits
from handoffs.memory import gates
from handoffs.models import (
    Ask,
    Autopilot,
    ContextReading,
    DomainVisit,
    EarlySnapshot,
    Handoff,
    Note,
    Stint,
    Task,
    Transcript,
    TranscriptPause,
    Transfer,
)
from handoffs.review import stints
from handoffs.transcripts import naming, pauses

# Every event asks this, and the ORM would take ten times as long over it.
LEASE_AND_REVISIONS = """
    SELECT agent.owner_id, revision.id, revision.fact
    FROM fleet_agent agent LEFT JOIN fleet_revision revision ON revision.agent_id = agent.id
    WHERE agent.id = %s
"""
NOT_IN_A_BRIEFING = {
    "nudge",
    "turn",
    "task",  # the fallback reads that again by itself
    "has_queue",
    "stint",
    "visits",
    "pane",
    "sends",
    "asks",
    "episodes",
    "gates",
    "autopilot",
    "transcripts",
    "quota_shares",
    "unsaved_windows",
    "early_snapshot",
}


@prepared
def agent_rows(pk: int) -> QuerySet[Agent]:
    return agents.everyone().defer("binding__capture").filter(pk=pk)


@prepared
def binding_rows(pk: int) -> QuerySet[Binding]:
    return Binding.objects.defer("capture").filter(pk=pk)


@prepared
def open_asks(agent_id: int) -> QuerySet[Ask]:
    return Ask.objects.filter(agent=agent_id, state=Ask.State.OPEN).only("pk")[:1]


@prepared
def notes_for_a_prompt(agent_id: int) -> QuerySet[Note]:
    return Note.objects.filter(agent=agent_id, for_prompt=True).only("pk").order_by()[:1]


class AgentState:
    def __init__(self, agent_id: int, is_the_owners: bool = False) -> None:
        self.agent_id = agent_id
        self.is_the_owners = is_the_owners  # else its events must tell the owner to load again
        self.revisions: set[int] = set()  # those that have been taken in
        self.has_changed_briefing = True
        self.has_changed_task = False
        self.has_other_transcripts = True

    def refresh(self, worker: Worker, take_lease: bool = True) -> bool:
        """Drop the facts that have changed. False if another worker keeps the lease."""
        with connection.cursor() as cursor:
            cursor.execute(LEASE_AND_REVISIONS, [self.agent_id])
            rows = cursor.fetchall()
        if not rows:  # its first launch failed, and it was withdrawn
            raise Agent.DoesNotExist
        changed = {fact for _, pk, fact in rows if pk and pk not in self.revisions}
        self.revisions = {pk for _, pk, _ in rows}
        if rows[0][0] != worker.pk:
            self.forget()
            if not take_lease:
                return False
            Agent.objects.filter(pk=self.agent_id).update(owner=worker)
        if Revision.EVERYTHING in changed or not self.is_the_owners:  # whose events raise none
            self.forget()
        elif changed:
            self.forget(*changed)
        if "pane" in changed and (agent := vars(self).get("agent")) and agent.binding_id:
            agent.binding = binding_rows.first(agent.binding_id)
        if self.agent.is_manual:  # its rows raise no revisions
            self.forget()
        elif self.agent.socket:  # nor does the heartbeat, which is our own
            self.agent.socket.seen_at = clock.now()
        return True

    def forget(self, *facts: str) -> None:
        """All of them, if none is named."""
        every = [name for name, each in vars(AgentState).items() if type(each) is cached_property]
        for fact in facts or every:
            vars(self).pop(fact, None)
            if fact == "atlas":
                vars(self).pop("visits", None)
            if fact == "sends" and vars(self).get("handoff"):  # it holds its send
                del self.handoff
            self.has_changed_briefing |= fact not in NOT_IN_A_BRIEFING
            self.has_changed_task |= fact == "task"
            self.has_other_transcripts |= fact == "transcripts"

    @cached_property
    def agent(self) -> Agent:
        """With its binding, session and socket."""
        agent = agent_rows.first(self.agent_id)
        if not agent:
            raise Agent.DoesNotExist
        return agent

    @cached_property
    def turn(self) -> Turn | None:
        """Its latest, which may have ended."""
        return turns.last_of(self.agent)

    @cached_property
    def task(self) -> Task | None:
        return tasks.current(self.agent)

    @cached_property
    def stint(self) -> Stint | None:
        """Its latest, which may have ended."""
        return stints.last_rows.first(self.agent_id)

    @cached_property
    def has_queue(self) -> bool:
        """Whether a task waits that it could take."""
        return queue.open_to(self.agent).exists()

    @cached_property
    def sends(self) -> list[Send]:
        """Those that are open, or that a hook may yet report."""
        return sends.unsettled(self.agent)

    @cached_property
    def handoff(self) -> Handoff | None:
        return Handoff.live(self.agent)

    @cached_property
    def transfers(self) -> list[Transfer]:
        """Those under way, and any that took its work without its having been told."""
        untold = Q(giver=self.agent_id, handed_at__isnull=False, giver_told_at=None, spool=None)
        live = Q(pk__in=Transfer.objects.live().involving(self.agent))
        return list(Transfer.objects.filter(live | untold).only("state", "halted"))

    @cached_property
    def episodes(self) -> list[Episode]:
        """Of the kinds that recovery attends to."""
        recoverable = self.agent.episodes.filter(kind__in=Episode.RECOVERABLE)
        return list(recoverable.filter(Q(cause_stands=True) | Q(resolved_at=None)).order_by("pk"))

    @cached_property
    def asks(self) -> bool:
        """Whether a lead waits for its answer."""
        return bool(open_asks(self.agent_id))

    @cached_property
    def notes(self) -> bool:
        """Whether any wait for its next prompt."""
        return bool(notes_for_a_prompt(self.agent_id))

    @cached_property
    def gates(self) -> list[Rule]:
        return gates.rules_of(self.agent)

    @cached_property
    def autopilot(self) -> Autopilot:
        return policies.policy(self.agent)

    @cached_property
    def reading(self) -> ContextReading | None:
        """The runtime's latest word on how full the context is."""
        return readings.last_by_runtime(self.agent)

    @cached_property
    def quota_shares(self) -> recording.Shares:
        """With what it last reported of each window."""
        return recording.latest_shares(self.agent)

    @cached_property
    def unsaved_windows(self) -> list[QuotaWindow]:
        """Those for which it is yet to be asked for a snapshot."""
        return early_snapshot.unsaved_windows(self.agent)

    @cached_property
    def early_snapshot(self) -> EarlySnapshot | None:
        return early_snapshot.awaited(self.agent)

    @cached_property
    def transcripts(self) -> list[Transcript]:
        return naming.in_use_by(self.agent)

    @cached_property
    def pauses(self) -> list[TranscriptPause]:
        return list(pauses.of(self.agent))

    @cached_property
    def atlas(self) -> Atlas | None:
        """The adepts' domains in its worktree."""
        return Atlas.of(self.agent_id)

    @cached_property
    def visits(self) -> Visits | None:
        """None where there is no domain."""
        return Visits(self.agent, self.atlas) if self.atlas and self.atlas.domains else None

    @cached_property
    def masker(self) -> Masker:
        return PurgedSecret.masker()

    def quota_news(self, heard: list[QuotaReading]) -> list[QuotaReading]:
        return recording.news_in(heard, self.agent, self.quota_shares) if heard else []

    @property
    def stop(self) -> Episode | None:
        """The usage limit or API error that stands."""
        stopped = (each for each in self.episodes if each.kind in Episode.STOPPED)
        return next((each for each in stopped if each.cause_stands), None)

    @property
    def notes_due(self) -> list[DomainVisit]:
        """Where its finished task changed a domain, and it is yet to be asked for the notes."""
        if not self.visits or not self.visits.owes_notes:
            return []
        return upkeep.due(self.agent, self.visits.rows, self.task)

    @property
    def has_open_sends(self) -> bool:
        return any(send.is_open for send in self.sends)

    @property
    def has_live_transfers(self) -> bool:
        return any(transfer.is_live for transfer in self.transfers)

    @property
    def needs_a_mark(self) -> bool:
        """Whether it has taken a task up or put one down, and its worktree is yet to be read."""
        is_in_turn = self.turn is not None and self.turn.is_open
        return stints.is_due(self.stint, self.agent, self.task, is_in_turn)

    @property
    def awaits_the_queue(self) -> bool:
        """Whether it may be due a task, or to be asked whether its task is done."""
        if (
            not self.agent.binding
            or self.agent.binding.state == PaneState.BUSY
            or self.has_open_sends
        ):
            return False
        task = self.task
        is_at_one = (
            task and task.state == Task.State.WORKING and (task.requested_by or task.send_id)
        )
        return bool(is_at_one) or self.has_queue
