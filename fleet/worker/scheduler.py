"""Getting each message to its agent's owner, and finding the work of messages that were lost."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from django.conf import settings
from django.db.models import Q

from fleet import agents, clock
from fleet.attention.probes import only_if_any
from fleet.background import survive
from fleet.hooks import mailbox
from fleet.jobs import PaneJob
from fleet.models import Agent, Binding, Job, Revision, Worker
from fleet.presence import here
from fleet.service import jobs
from fleet.service.state import AgentState
from fleet.terminal import runtimes
from fleet.worker import inbox
from fleet.worker.following import Follower
from fleet.worker.lanes import Errand, Lanes
from fleet.worker.owner import Follow, Hooks, Look, Owner, RunJob, this_thread
from handoffs.models import Transfer


class Scheduler:
    """It is also the `dispatch.LocalWorker` that the features call."""

    def __init__(self, lanes: Lanes) -> None:
        self.lanes = lanes
        self.lock = threading.Lock()
        self.owners: dict[int, Owner] = {}  # by agent
        self.by_process: dict[str, Owner] = {}

    def owner_of(self, agent_id: int, socket_path: str | None = None) -> Owner:
        if agent_id not in self.owners:
            if socket_path is None:
                row = Agent.objects.filter(pk=agent_id).values_list("socket__path", flat=True)
                socket_path = row.first() or ""
            with self.lock:
                self.owners.setdefault(agent_id, Owner(agent_id, socket_path, self.lanes))
        return self.owners[agent_id]

    # Messages

    def look(self, agent_id: int, socket_path: str | None = None) -> None:
        self.owner_of(agent_id, socket_path).post(Look())

    def run_job(self, job: Job) -> None:
        if issubclass(jobs.declaration_of(job), PaneJob):
            self.owner_of(job.arguments["agent_id"]).post(RunJob(job.pk, job.socket_path))
        else:
            self.lanes.add(Errand(job.socket_path, run_job, job.pk))

    def hear(self, process_key: str) -> None:
        """A hook of this process has left an event."""
        owner = self.by_process.get(process_key)
        if not owner or owner.process_key != process_key:
            process = mailbox.process_with(process_key)
            bound = Binding.objects.filter(
                pid=process.pid, pid_started=process.started, ended_at=None
            )
            rows = bound.values_list("agent__host", "agent")
            found = max(rows, key=lambda row: row[0] == settings.FLEET_HOST, default=None)
            if not found:
                self.by_process.pop(process_key, None)
                mailbox.turn_away(process_key)
                return
            owner = self.by_process[process_key] = self.owner_of(found[1])
        owner.post(Hooks(process_key))

    def answer_hook_bell(self) -> None:
        for process_key in mailbox.rings():
            self.hear(process_key)

    # What the features ask of their worker

    def serves(self, agent: Agent) -> bool:
        return here.serves(agent.host, agent.socket_path)

    def look_again(self, agent: Agent, seconds: float) -> None:
        self.owner_of(agent.pk, agent.socket_path).look_again(seconds)

    def current(self, agent_id: int) -> Agent:
        owner = this_thread.owner
        if owner and owner.state.agent_id == agent_id:
            owner.catch_up()
            return agents.everyone().get(pk=agent_id)
        state = AgentState(agent_id)  # its owner may be busy, so stand in as a second worker would
        binding = state.agent.binding
        if binding and inbox.has_events(binding):
            inbox.read(state, Follower(state), binding.process_key)
        return agents.everyone().get(pk=agent_id)

    def pause(self, seconds: float) -> None:
        (this_thread.owner.pause if this_thread.owner else time.sleep)(seconds)

    # Sweeps

    def tick(self) -> None:
        for sweep in (self.sweep_timers, self.sweep_revisions, self.sweep_jobs, self.sweep_mail):
            survive(sweep)

    def sweep_timers(self) -> None:
        for owner in list(self.owners.values()):
            owner.tick()

    def sweep_jobs(self) -> None:
        for job in due_jobs():
            if here.serves(job.host, job.socket_path) and not self.holds(job):
                self.run_job(job)

    def sweep_mail(self) -> None:
        for process_key in mailbox.processes_with_mail():
            self.hear(process_key)

    def sweep_revisions(self) -> None:
        """Each stays until a look has acted on it, so a lost message costs a second."""
        spent = []
        for pk, agent_id, socket_path in waiting_revisions():
            if here.serves(settings.FLEET_HOST, socket_path):
                owner = self.owner_of(agent_id, socket_path)
                if pk in owner.acted_on:
                    spent.append(pk)
                else:
                    owner.post(Look())
        if spent:
            Revision.objects.filter(pk__in=spent).delete()

    def take_over(self) -> None:
        """Take on the agents that no live worker owns, as at the start or when another has died."""
        live = Transfer.objects.live()
        may_have_work = Q(retired_at=None) & ~Q(runtime=runtimes.MANUAL)
        may_have_work |= Q(pk__in=live.values("giver")) | Q(pk__in=live.values("taker"))
        ownerless = Agent.objects.filter(may_have_work, host=settings.FLEET_HOST).exclude(
            owner__in=Worker.alive()
        )
        for agent_id, socket_path in ownerless.values_list("pk", "socket__path"):
            if here.serves(settings.FLEET_HOST, socket_path or ""):
                self.look(agent_id, socket_path or "")

    def take_back_interrupted_jobs(self) -> None:
        """Those of dead workers, and those of ours whose outcome the database did not take."""
        ours = Job.objects.filter(state=Job.State.RUNNING, claimed_by=here.worker)
        for job in (ours | jobs.abandoned()).filter(host=settings.FLEET_HOST):
            if not self.holds(job):
                jobs.take_back(job)

    def holds(self, job: Job) -> bool:
        owner = self.owners.get(job.arguments.get("agent_id"))
        if owner:
            with owner.arrival:
                if RunJob(job.pk, job.socket_path) in (owner.current, *owner.inbox):
                    return True
        return self.lanes.holds(Errand(job.socket_path, run_job, job.pk))

    def stop(self) -> None:
        """Leave every fallback current, since hooks go by those from now on."""
        self.lanes.close()
        for owner in self.owners.values():
            with suppress(Agent.DoesNotExist):
                owner.follower.rests_until = 0
                if owner.state.refresh(here.worker, False) and owner.follower.is_due():
                    owner.handle(Follow())


@only_if_any(lambda: Job.objects.filter(state=Job.State.PENDING))
def due_jobs() -> Iterable[Job]:
    return Job.due().filter(host=settings.FLEET_HOST)


@only_if_any(Revision.objects.all)
def waiting_revisions() -> Iterator[tuple[int, int, str]]:
    """Of the agents that we own or may take over: each one's id, agent and socket's path."""
    rows = Revision.objects.filter(agent__host=settings.FLEET_HOST).values_list(
        "pk", "agent", "agent__socket__path", "agent__owner", "agent__owner__seen_at"
    )
    lost = clock.ago(settings.FLEET_WORKER_LOST_SECONDS)
    for pk, agent, socket_path, owner, seen_at in rows:
        if owner in (here.worker.pk, None) or seen_at < lost:
            yield pk, agent, socket_path or ""


def run_job(job_id: int) -> None:
    jobs.run(job_id, here.worker)
