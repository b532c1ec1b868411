"""What is wrong with the service, for `fleet doctor`, the console and monitoring."""

import shlex
from collections.abc import Callable, Iterator
from typing import Any

from django.conf import settings
from django.db.models import Count, QuerySet
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from fleet import agents, dispatch, extensions, sends
from fleet.errors import Problem
from fleet.models import Agent, Alert, Binding, Send, Socket, Worker
from fleet.terminal.screen import PaneState


def troubled_sockets() -> list[Socket]:
    in_use = Binding.objects.filter(ended_at=None).exclude(state__in=["gone", "exited"])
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


def check(subject: str, problem: str = "", mend: str = "") -> dict[str, Any]:
    return {"subject": subject, "ok": not problem, "problem": problem, "mend": problem and mend}


def examine() -> Iterator[dict[str, Any]]:
    hosts = set(Worker.alive().values_list("host", flat=True))
    fleet = agents.everyone().filter(retired_at=None, asleep=False).exclude(runtime="manual")
    for host in sorted(hosts | {agent.host for agent in fleet}) or [settings.FLEET_HOST]:
        lost = "" if host in hosts else "No worker is running."
        yield check(f"worker on {host}", lost, "Run `fleet up` or `fleet worker` on that host.")
    for agent in fleet:
        if not agent.has_live_pane:
            launch = f"--runtime {agent.runtime} --worktree {shlex.quote(agent.worktree)}"
            mend = f"fleet launch {agent} {launch}, or adopt a pane with fleet agent bind"
            yield check(f"agent {agent}", f"It is {agent.state}.", mend)
        elif agent.state == PaneState.UNKNOWN:
            problem = agent.trouble or "Its screen cannot be read."
            yield check(f"agent {agent}", problem, f"Look at it: fleet attach {agent}")
        else:
            try:
                yield check(f"agent {agent}", *dispatch.ask_about(agent, "examine", 5))
            except Problem as failure:
                yield check(f"agent {agent}", failure.detail, "Look at the worker's log.")
    if failed := Alert.objects.exclude(webhook_error="").order_by("-pk").first():
        yield check(
            "webhook", f"A post failed: {failed.webhook_error}.", "Check FLEET_WEBHOOK_URL."
        )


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
