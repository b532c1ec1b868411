"""What is wrong with the service, for `fleet doctor`, the console and monitoring."""

import shlex
from collections.abc import Callable, Iterator
from typing import Any, TypedDict

from django.conf import settings
from django.db.models import Count, QuerySet
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from fleet import agents, extensions, jobs, sends
from fleet.errors import Problem
from fleet.models import Agent, Alert, Binding, Send, Socket, Worker
from fleet.terminal import runtimes
from fleet.terminal.screen import PaneState


class Check(TypedDict):
    subject: str
    ok: bool
    problem: str
    mend: str


def troubled_sockets() -> list[Socket]:
    over = (PaneState.GONE, PaneState.EXITED)
    in_use = Binding.objects.filter(ended_at=None).exclude(state__in=over)
    sockets = Socket.objects.filter(pk__in=in_use.values("socket"))
    return [socket for socket in sockets if socket.trouble]


def waiting_agents() -> QuerySet[Agent]:
    """Agents at a dialog that no stuck send already shows."""
    shown = Send.objects.filter(state__in=Send.STUCK).values("agent")
    at_dialog = Binding.objects.filter(ended_at=None, state=PaneState.DIALOG).values("agent")
    return agents.everyone().filter(pk__in=at_dialog).exclude(pk__in=shown)


def needing_a_person() -> int:
    own = sends.stuck().count() + waiting_agents().count() + len(troubled_sockets())
    return own + sum(count() for count in extensions.needing_a_person)


def check(subject: str, problem: str = "", mend: str = "") -> Check:
    return Check(subject=subject, ok=not problem, problem=problem, mend=mend if problem else "")


def examine() -> Iterator[Check]:
    awake = agents.everyone().filter(retired_at=None, asleep=False)
    in_tmux = list(awake.exclude(runtime=runtimes.MANUAL))
    yield from examine_workers({agent.host for agent in in_tmux})
    for agent in in_tmux:
        yield examine_agent(agent)
    failed = Alert.objects.exclude(webhook_error="").order_by("-pk").first()
    if failed:
        problem = f"A post failed: {failed.webhook_error}."
        yield check("webhook", problem, "Check FLEET_WEBHOOK_URL.")


def examine_workers(hosts_with_agents: set[str]) -> Iterator[Check]:
    served = set(Worker.alive().values_list("host", flat=True))
    hosts = sorted(served | hosts_with_agents) or [settings.FLEET_HOST]
    for host in hosts:
        problem = "" if host in served else "No worker is running."
        yield check(f"worker on {host}", problem, "Run `fleet up` or `fleet worker` on that host.")


def examine_agent(agent: Agent) -> Check:
    subject = f"agent {agent}"
    if not agent.has_live_pane:
        flags = f"--runtime {agent.runtime} --worktree {shlex.quote(agent.worktree)}"
        mend = f"fleet launch {agent} {flags}, or adopt a pane with fleet agent bind"
        return check(subject, f"It is {agent.state}.", mend)
    if agent.state == PaneState.UNKNOWN:
        problem = agent.trouble or "Its screen cannot be read."
        return check(subject, problem, f"Look at it: fleet attach {agent}")
    try:
        problem, mend = jobs.Examine(agent.pk).ask_at_pane_of(agent, wait=5)
    except Problem as failure:
        return check(subject, failure.detail, "Look at the worker's log.")
    return check(subject, problem, mend)


def metrics() -> bytes:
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
