"""Watching how full each context is, and acting on it before the runtime does."""

from datetime import datetime

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from fleet.errors import Problem
from fleet.models import Agent, Session
from fleet.reports import HookEvent, Reply
from fleet.terminal.runtime import Event
from handoffs.cycle import beginning, contexts, hooks, policies
from handoffs.cycle.moves import STAGES
from handoffs.formats import findings, skills
from handoffs.models import Autopilot, ContextReading, Handoff

Mode = Autopilot.Mode
LOOP = 3  # automatic handoffs in a row with no progress


def record(agent: Agent, event: HookEvent) -> None:
    """A figure that we have seen, or one from before anything happened in this session, is old."""
    session = agent.session
    if not session or not contexts.has_been_used(agent, session):
        return
    _, is_new = agent.readings.get_or_create(
        key=event.usage_key, defaults={"percent": event.usage_percent}
    )
    if is_new:
        session.change(context_percent=event.usage_percent, context_tokens=event.usage_tokens)


def is_full(session: Session | None, setting: Autopilot) -> bool:
    if not session or session.context_percent is None:
        return False
    return session.context_percent >= setting.threshold


def hands_off(setting: Autopilot) -> bool:
    return setting.mode == Mode.HANDOFF and not setting.paused


def on_event(agent: Agent, event: HookEvent) -> Reply | None:
    if event.subagent:  # its figures are of its own context, and only the agent can hand off
        return None
    if event.usage_key:
        record(agent, event)
    session = agent.session
    if not session or session.context_percent is None or event.event == Event.START:
        return None
    setting = policies.policy(agent)
    if setting.mode == Mode.OFF or not is_full(session, setting):
        return None
    if not hands_off(setting):
        return advise(agent, session, event, setting)
    handoff = start(agent, setting)
    if handoff and event.event == Event.TOOL_DONE:
        return Reply(context=hooks.during_the_turn(agent, event, handoff))
    return None


def advise(agent: Agent, session: Session, event: HookEvent, setting: Autopilot) -> Reply | None:
    """Once in a session, at a moment when the agent reads what a hook says."""
    if event.event not in (Event.PROMPT, Event.TOOL_DONE) or agent.notice:
        return None
    if not event.is_heard or not session.change({"advised": False}, advised=True):
        return None
    skill = skills.skill_name(setting.action, setting.form)
    return Reply(
        context=f"Your context is {session.context_percent:.0f}% full. At the next good stopping "
        f"point, hand off with the {skill} skill."
    )


def has_room() -> bool:
    moving = Handoff.objects.filter(automatic=True, state__in=STAGES)
    return moving.count() < settings.FLEET_AUTOPILOT_AT_ONCE


def candidates(lowest_threshold: int) -> QuerySet[Agent]:
    """Running agents whose context may be full, and that have had no attempt. Fullest first."""
    attempts = Handoff.objects.filter(session=OuterRef("session"), automatic=True)
    full = beginning.running_agents().filter(
        ~Exists(attempts),
        session__context_percent__gte=lowest_threshold,
        session__ended_at=None,
        notice="",
    )
    return full.defer("binding__capture").order_by("-session__context_percent")


def start_waiting() -> None:
    """Start the handoffs that had to wait for the cap. One that cannot start holds up no other."""
    rows = list(Autopilot.objects.all())
    if not any(row.mode == Mode.HANDOFF for row in rows) or not has_room():
        return
    lowest = min(row.threshold for row in [*rows, Autopilot()])
    for agent in candidates(lowest):
        setting = policies.in_force(agent, rows)
        if not hands_off(setting) or not is_full(agent.session, setting):
            continue
        start(agent, setting)
        if not has_room():
            return


def start(agent: Agent, setting: Autopilot) -> Handoff | None:
    """One attempt for each session: a handoff that a person cancelled is not started again."""
    if not agent.has_live_pane or agent.notice:
        return None
    with transaction.atomic():
        list(Autopilot.objects.select_for_update().order_by("pk"))  # makes the cap exact
        if agent.handoffs.filter(session=agent.session_id, automatic=True).exists():
            return None
        if looping(agent, setting.changed_at):
            policies.pause(agent, f"{LOOP} handoffs in a row made no progress.")
            return None
        if not has_room():
            return None
        try:
            return beginning.request(
                "Autopilot", agent, setting.action, setting.form, automatic=True
            )
        except Problem as problem:
            if problem.code != "handoff-live":
                policies.pause(agent, problem.detail)
            return None


def looping(agent: Agent, since: datetime) -> bool:
    """Progress is a change in the repository, or a prompt from anyone but us."""
    recent = agent.handoffs.filter(created_at__gt=since).select_related("snapshot", "session")
    last = list(recent.order_by("-pk")[:LOOP])
    automatic = [handoff.snapshot for handoff in last if handoff.automatic and handoff.snapshot]
    if len(automatic) < LOOP:
        return False
    sessions = [agent.session, *(handoff.session for handoff in last[:-1])]
    if any(session and session.prompts > session.own_prompts for session in sessions):
        return False
    marks = [findings.work_mark(snapshot.anchors) for snapshot in automatic]
    return all(mark == marks[0] for mark in marks)


def forget_readings(cutoff: datetime) -> None:
    ContextReading.objects.filter(created_at__lt=cutoff).delete()
