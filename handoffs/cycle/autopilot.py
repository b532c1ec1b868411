"""Watching how full each context is, and acting on it before the runtime does."""

from datetime import datetime

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q

from fleet.errors import Problem
from fleet.hooks.reports import HookEvent
from fleet.models import Agent, Session
from fleet.terminal import runtimes
from fleet.terminal.runtime import Event
from handoffs.actions import Action
from handoffs.cycle import beginning, hooks, policies
from handoffs.formats import findings, skills
from handoffs.models import Autopilot, Handoff
from handoffs.models.cycle import LIVE, STAGES

Mode = Autopilot.Mode
LOOP = 3  # automatic handoffs in a row with no progress


def is_full(session: Session | None, setting: Autopilot) -> bool:
    if not session:
        return False
    if is_full_in_tokens(session, setting):
        return True
    return not setting.threshold_tokens and (session.context_percent or 0) >= setting.threshold


def is_full_in_tokens(session: Session, setting: Autopilot) -> bool:
    most = setting.threshold_tokens or setting.sooner_at_tokens
    return most is not None and (session.context_tokens or 0) >= most


def hands_off(setting: Autopilot) -> bool:
    return setting.mode == Mode.HANDOFF and not setting.paused


def on_event(agent: Agent, event: HookEvent, setting: Autopilot) -> str:
    """Returns what the hook should say, if the context is full."""
    session = agent.session
    if not session or setting.mode == Mode.OFF or not is_full(session, setting):
        return ""
    if not hands_off(setting):
        return advise(agent, session, event, setting)
    handoff = start(agent, setting)
    if handoff and event.event == Event.TOOL_DONE:
        return hooks.during_the_turn(event, handoff)
    return ""


def advise(agent: Agent, session: Session, event: HookEvent, setting: Autopilot) -> str:
    """Once in a session, at a moment when the agent reads what a hook says."""
    if event.event not in (Event.PROMPT, Event.TOOL_DONE) or session.advised or not event.is_heard:
        return ""
    if Handoff.live(agent) or not session.change({"advised": False}, advised=True):
        return ""
    skill = (
        f"{skills.skill_name(setting.action)} skill ({setting.action}, in the {setting.form} form)"
    )
    fact = hooks.how_full(session)
    if is_full_in_tokens(session, setting):
        fact = f"Your context holds {session.context_tokens:,} tokens"
    afterwards = "The work goes on afterwards, so do not hurry it or cut it short."
    if Action.of(setting.action).leaves_asleep:
        afterwards = "The work goes on when you are woken, so do not hurry it or cut it short."
    return (
        f"{skills.SIGNED} {fact}, past the point at which the service advises a handoff. "
        "Finish the step in hand. If work is then left, "
        f"hand off with the {skill} at the next good stopping point. "
        f"{afterwards}"
    )


def has_room() -> bool:
    moving = Handoff.objects.filter(automatic=True, state__in=STAGES)
    return moving.count() < settings.FLEET_AUTOPILOT_AT_ONCE


def start_waiting() -> None:
    """Start the handoffs that had to wait for the cap. One that cannot start holds up no other."""
    rows = list(Autopilot.objects.all())
    if not any(row.mode == Mode.HANDOFF for row in rows) or not has_room():
        return
    lowest = min(row.threshold for row in [*rows, Autopilot()])
    may_be_full = Q(session__context_percent__gte=lowest)
    for runtime in runtimes.every():
        if limit := runtime.compacts_itself_at:
            sooner = policies.percent_ahead_of(limit)
            may_be_full |= Q(runtime=runtime.name, session__context_percent__gte=sooner)
    thresholds = [row.threshold_tokens for row in rows]
    thresholds += map(policies.tokens_ahead_of, runtimes.every())
    if in_tokens := [tokens for tokens in thresholds if tokens]:
        may_be_full |= Q(session__context_tokens__gte=min(in_tokens))
    has_had_its_attempt = Exists(
        Handoff.objects.filter(session=OuterRef("session"), automatic=True)
    )
    is_handing_off = Exists(Handoff.objects.filter(agent=OuterRef("pk"), state__in=LIVE))
    running = beginning.running_agents().filter(session__ended_at=None).defer("binding__capture")
    candidates = running.filter(may_be_full, ~has_had_its_attempt, ~is_handing_off)

    fullest = F("session__context_percent").desc(nulls_last=True)
    for agent in candidates.order_by(fullest, "-session__context_tokens"):
        setting = policies.in_force(agent, rows)
        if agent.is_as_restored or not hands_off(setting) or not is_full(agent.session, setting):
            continue
        start(agent, setting)
        if not has_room():
            return


def start_if_full(agent: Agent, setting: Autopilot) -> None:
    if hands_off(setting) and is_full(agent.session, setting):
        start(agent, setting)


def start(agent: Agent, setting: Autopilot) -> Handoff | None:
    """One attempt for each session: a handoff that a person cancelled is not started again."""
    if not agent.has_live_pane or Handoff.live(agent):
        return None
    with transaction.atomic():
        agent.lock()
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
