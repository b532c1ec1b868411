"""Watching how full each context is, and acting on it before the runtime does."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet

from fleet import agents, clock
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent, Alert
from fleet.reports import HookEvent, Reply
from fleet.terminal.runtime import Event
from handoffs.cycle import beginning, hooks, settling
from handoffs.formats import skills, structures
from handoffs.models import Autopilot, ContextReading, Handoff

Mode = Autopilot.Mode
LOOP = 3  # automatic handoffs in a row with no progress


def policy(agent: Agent | None) -> Autopilot:
    rows = Autopilot.objects.filter(Q(agent=agent) | Q(agent=None))
    return max(rows, key=lambda row: row.agent_id is not None, default=Autopilot())


def paused() -> QuerySet[Autopilot]:
    rows = Autopilot.objects.exclude(paused="").filter(agent__retired_at=None)
    return rows.select_related("agent")


@transaction.atomic
def configure(
    caller: Caller, agent: Agent | None, mode: str, threshold: int, action: str, form: str
) -> Autopilot:
    """`inherit` returns an agent to the fleet's setting. Any setting resets the loop breaker."""
    if (
        mode not in (*Mode.values, "inherit")
        or action not in skills.ACTIONS
        or not 0 < threshold <= 100
    ):
        detail = "Use off, advise, handoff or inherit; an action; and a threshold from 1 to 100."
        raise Problem("bad-setting", detail)
    structures.form(form)
    Autopilot.objects.filter(agent=agent).delete()
    if mode != "inherit":
        Autopilot.objects.create(
            agent=agent, mode=mode, threshold=threshold, action=action, form=form
        )
    caller.audit("autopilot", agent or "fleet", f"{mode} at {threshold}%")
    return policy(agent)


def record(agent: Agent, event: HookEvent) -> None:
    """A figure that we have seen, or one from before anything happened in this session, is old."""
    session = agent.session
    if not session or not (
        session.prompts or (agent.worked_at and agent.worked_at > session.created_at)
    ):
        return
    fields = {"percent": event.usage_percent}
    if agent.readings.get_or_create(key=event.usage_key, defaults=fields)[1]:
        session.change(context_percent=event.usage_percent, context_tokens=event.usage_tokens)


def on_event(agent: Agent, event: HookEvent) -> Reply | None:
    if event.usage_key:
        record(agent, event)
    session = agent.session
    if not session or session.context_percent is None or event.event == Event.START:
        return None
    setting = policy(agent)
    if setting.mode == Mode.OFF or session.context_percent < setting.threshold:
        return None
    if setting.mode == Mode.HANDOFF and not setting.paused:
        handoff = start(agent, setting)
        if handoff and event.event == Event.TOOL_DONE:
            return Reply(context=hooks.during_the_turn(agent, event, handoff))
    elif event.event in (Event.PROMPT, Event.TOOL_DONE) and not agent.notice:
        advice = (
            f"Your context is {session.context_percent:.0f}% full. At the next good stopping "
            f"point, hand off with the fleet-{setting.action} skill."
        )
        return Reply(context=advice) if session.change({"advised": False}, advised=True) else None
    return None


def start_waiting() -> None:
    """Start the handoffs that had to wait for the cap."""
    if not Autopilot.objects.filter(mode=Mode.HANDOFF).exists():
        return
    lowest = min(Autopilot.objects.filter(mode=Mode.HANDOFF).values_list("threshold", flat=True))
    full = agents.everyone().filter(session__context_percent__gte=lowest, session__ended_at=None)
    for agent in full.filter(notice="").order_by("-session__context_percent")[:50]:
        setting, percent = policy(agent), agent.session and agent.session.context_percent
        if (
            setting.mode == Mode.HANDOFF
            and not setting.paused
            and (percent or 0) >= setting.threshold
        ):
            start(agent, setting)


def start(agent: Agent, setting: Autopilot) -> Handoff | None:
    """One attempt for each session: a handoff that a person cancelled is not started again."""
    if not agent.has_live_pane or agent.notice:
        return None
    with suppress(Problem), transaction.atomic():
        list(Autopilot.objects.select_for_update().order_by("pk"))  # makes the cap exact
        if agent.handoffs.filter(session=agent.session_id, automatic=True).exists():
            return None
        if looping(agent, setting.changed_at):
            pause(agent, setting, f"{LOOP} handoffs in a row made no progress.")
            return None
        moving = Handoff.objects.filter(automatic=True, state__in=list(settling.WAITING_FOR))
        if moving.count() >= settings.FLEET_AUTOPILOT_AT_ONCE:
            return None
        try:
            return beginning.request(
                "Autopilot", agent, setting.action, setting.form, automatic=True
            )
        except Problem as problem:
            if problem.code != "handoff-live":
                pause(agent, setting, problem.detail)
    return None


def looping(agent: Agent, since: datetime) -> bool:
    """Progress is a change in the repository, or a prompt from anyone but us."""
    recent = agent.handoffs.filter(created_at__gt=since).select_related("snapshot", "session")
    last = list(recent.order_by("-pk")[:LOOP])
    if len(last) < LOOP or not all(handoff.automatic and handoff.snapshot for handoff in last):
        return False
    sessions = [agent.session, *(handoff.session for handoff in last[:-1])]
    if any(session and session.prompts > session.own_prompts for session in sessions):
        return False
    marks = [work_done(handoff.snapshot and handoff.snapshot.anchors) for handoff in last]
    return all(mark == marks[0] for mark in marks)


def work_done(anchors: Any) -> object:
    anchors = anchors or {}
    dirty = [(name, anchors.get("files", {}).get(name)) for name in anchors.get("dirty", [])]
    return anchors.get("tip"), dirty, anchors.get("items")


def pause(agent: Agent, setting: Autopilot, why: str) -> None:
    same = {name: getattr(setting, name) for name in ("mode", "threshold", "action", "form")}
    Autopilot.objects.update_or_create(agent=agent, defaults=same | {"paused": why})
    key = f"autopilot:{agent.pk}:{clock.now().timestamp():.0f}"
    Alert.raise_once(key, f"Autopilot stopped for {agent}. {why}", agent.get_absolute_url())


def forget_readings(cutoff: datetime) -> None:
    ContextReading.objects.filter(created_at__lt=cutoff).delete()
