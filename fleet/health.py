"""What is wrong with the service, for `fleet doctor`, the console and monitoring."""

import shlex
import time
from collections.abc import Callable, Iterator
from typing import Any

from django.conf import settings
from django.db.models import Count, QuerySet

from fleet import agents, dispatch, extensions, jobs, needs
from fleet.alerts import checking
from fleet.diagnosis import Check, check, summed_up
from fleet.errors import Problem
from fleet.models import Agent, Binding, Job, Send, Worker
from fleet.terminal import runtimes
from fleet.terminal.screen import PaneState

AGENTS_IN_A_JOB = 10  # a host's jobs run side by side
ANSWER_WITHIN = 10  # seconds, for all hosts together


def needing_a_person() -> int:
    return len(needs.present()) + sum(count() for count in extensions.needing_a_person)


def examine() -> Iterator[Check]:
    awake = agents.everyone().filter(retired_at=None, asleep=False)
    in_tmux = list(awake.exclude(runtime=runtimes.MANUAL).defer("binding__capture"))
    served = set(Worker.alive().values_list("host", flat=True))
    yield from examine_workers(served, {agent.host for agent in in_tmux})
    yield from examine_agents(served, in_tmux)
    yield from checking.examine()


def examine_workers(served: set[str], hosts_with_agents: set[str]) -> Iterator[Check]:
    hosts = sorted(served | hosts_with_agents) or [settings.FLEET_HOST]
    for host in hosts:
        problem = "" if host in served else "No worker is running."
        yield check(f"worker on {host}", problem, "Run `fleet up` or `fleet worker` on that host.")


def examine_agents(served: set[str], in_tmux: list[Agent]) -> list[Check]:
    checks = {agent: out_of_reach(agent, served) for agent in in_tmux}
    checks |= ask_hosts([agent for agent in in_tmux if not checks[agent]])
    return list(filter(None, checks.values()))


def subject_of(agent: Agent) -> str:
    return f"agent {agent}"


def out_of_reach(agent: Agent, served: set[str]) -> Check | None:
    subject = subject_of(agent)
    if not agent.binding or not agent.has_live_pane:
        flags = f"--runtime {agent.runtime} --worktree {shlex.quote(agent.worktree)}"
        mend = f"fleet launch {agent} {flags}, or adopt a pane with fleet agent bind"
        return check(subject, f"It is {agent.state}.", mend)
    if agent.host not in served:
        return check(subject, "No worker watches it.", f"Start the worker on {agent.host}.")
    if agent.socket and agent.socket.error:
        server = f"process {agent.binding.server_pid} on {agent.host}"
        mend = f"See that its tmux server, {server}, runs and is not suspended."
        return check(subject, agent.socket.error, mend)
    if agent.state == PaneState.UNKNOWN:
        problem = agent.trouble or "Its screen cannot be read."
        return check(subject, problem, f"Look at it: fleet attach {agent}")
    return None


def ask_hosts(reachable: list[Agent]) -> dict[Agent, Check]:
    """Every job starts before any is awaited, and none waits in line for a tmux socket."""
    deadline = time.monotonic() + ANSWER_WITHIN
    started = []
    for batch in batches(reachable):
        job = jobs.Examine([agent.pk for agent in batch]).start(batch[0].host)
        started.append((batch, job))
    checks: dict[Agent, Check] = {}
    for batch, job in started:
        checks |= answers_to(job, batch, deadline)
    return checks


def batches(reachable: list[Agent]) -> Iterator[list[Agent]]:
    for host in {agent.host for agent in reachable}:
        on_host = [agent for agent in reachable if agent.host == host]
        for start in range(0, len(on_host), AGENTS_IN_A_JOB):
            yield on_host[start : start + AGENTS_IN_A_JOB]


def answers_to(job: Job, batch: list[Agent], deadline: float) -> dict[Agent, Check]:
    job.refresh_from_db()  # it may have ended while another used up the time
    try:
        findings = dispatch.result_of(job, wait=deadline - time.monotonic())
    except Problem as failure:
        mend = "Look at the worker's log."
        return {agent: check(subject_of(agent), failure.detail, mend) for agent in batch}
    return {agent: summed_up(subject_of(agent), findings[agent.name]) for agent in batch}


def metrics() -> bytes:
    from prometheus_client import CollectorRegistry, Gauge, generate_latest  # few ever ask

    registry = CollectorRegistry()
    own: dict[str, Callable[[], QuerySet[Any]]] = {
        "sends": Send.objects.all,
        "panes": lambda: Binding.objects.filter(ended_at=None),
    }
    for name, rows in (own | extensions.gauges).items():
        gauge = Gauge(f"fleet_{name}", f"The {name}, by state", ["state"], registry=registry)
        for state, count in rows().values_list("state").annotate(count=Count("pk")):
            gauge.labels(state).set(count)
    Gauge("fleet_workers", "Live workers", registry=registry).set(Worker.alive().count())
    Gauge("fleet_needs_person", "Items on the console", registry=registry).set(needing_a_person())
    return generate_latest(registry)
