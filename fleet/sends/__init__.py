"""Accepting sends, and settling them on a hook's word. The worker does the typing."""

from datetime import datetime

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet

from fleet import agents, clock, dispatch
from fleet.access import Caller, lead_prompts
from fleet.errors import Problem
from fleet.install.skills import all_skills
from fleet.models import Agent, Binding, Send
from fleet.prepared import prepared
from fleet.terminal import pasting as texts
from fleet.terminal.screen import squeeze

LATEST_HOOK_SECONDS = 3600  # after this, a settled send's hook is taken as lost
LONG_PASTE = 200  # characters from which a runtime may wrap a paste in words of its own


def submit(
    caller: Caller, agent: Agent, text: str, force: bool = False, expires_in: int | None = None
) -> Send:
    caller.may_direct(agent)
    lead = caller.agent
    bare = text.removeprefix("\ufeff")
    if lead and (force or texts.is_command(bare) or texts.skill_invoked(bare)):
        detail = (
            "A lead sends only prompts: no --force, and no command or skill. "
            "To compact or clear an agent, use `fleet handoff request`."
        )
        raise Problem("forbidden", detail, 403)
    if len(text.encode(errors="replace")) > settings.FLEET_SEND_BYTES:
        limit = f"{settings.FLEET_SEND_BYTES} bytes (FLEET_SEND_BYTES)"
        raise Problem("send-too-large", f"A send is at most {limit}. Point to a file.", 413)
    if not next_binding(agents.in_service(agent)):
        raise no_pane(agent)
    if not force and invokes_unknown_skill(text):
        names = ", ".join(sorted(skill.name for skill in all_skills()))
        detail = f"That is no skill of ours. Use one of these: {names}."
        raise Problem("unknown-skill", f"{detail} To type it anyway, add --force.")
    text = texts.pasteable(text, agent.terminal, force)
    forced = texts.is_command(text) or invokes_unknown_skill(text)
    with transaction.atomic():
        if lead:
            text = lead_prompts.signed(lead, text)
            lead_prompts.count(lead, agent)
        send = enqueue(agent, text, caller.name, expires_in=expires_in)
        caller.audit("force send" if forced else "send", agent, f"send {send.pk}")
    return send


def invokes_unknown_skill(text: str) -> bool:
    name = texts.skill_invoked(text)
    return bool(name) and all(skill.name != name for skill in all_skills())


def no_pane(agent: Agent) -> Problem:
    detail = f"{agent} has no live pane: it is {agent.state}."
    if agent.is_manual:
        return Problem("no-pane", detail, 409)
    mend = f"fleet wake {agent}" if agent.asleep else f"fleet agent bind {agent}, or fleet launch"
    return Problem("no-pane", f"{detail} Use: {mend}", 409)


def next_binding(agent: Agent) -> Binding | None:
    """What a new send is filed under. During a restart, that is the process that has ended."""
    if agent.binding or agent.asleep:
        return agent.binding
    return agent.bindings.order_by("pk").last()


def enqueue(
    agent: Agent, text: str, author: str, urgent: bool = False, expires_in: int | None = None
) -> Send:
    binding = next_binding(agent)
    if not binding:
        raise no_pane(agent)
    send = Send(
        agent=agent,
        binding=binding,
        text=text,
        author=author,
        urgent=urgent,
        expires_at=clock.after(expires_in) if expires_in else None,
    )
    if not agent.binding and not send.suits_a_successor:
        raise no_pane(agent)
    send.save()
    send.steps.create(what=Send.State.QUEUED, by=author)
    dispatch.nudge(agent)
    return send


def listing() -> QuerySet[Send]:
    return Send.objects.select_related("agent", "binding__socket").order_by("-pk")


def stuck() -> QuerySet[Send]:
    """Sends that are held or unconfirmed, or that have no worker or no process to go to."""
    unserved = Q(binding__socket__seen_at__lt=clock.ago(settings.FLEET_WORKER_LOST_SECONDS))
    blocked = Q(state__in=Send.STUCK) | unserved | Q(agent__binding=None)
    return listing().filter(blocked, state__in=Send.OPEN).order_by("pk")


@prepared
def open_or_unreported(agent_id: int, since: datetime) -> QuerySet[Send]:
    maybe_submitted = Q(state=Send.State.DELIVERED) | Q(entered_at__isnull=False)
    unreported = Q(reported=False, changed_at__gt=since)
    rows = Send.objects.filter(Q(state__in=Send.OPEN) | (maybe_submitted & unreported))
    return rows.filter(agent=agent_id).order_by("changed_at")


def unsettled(agent: Agent) -> list[Send]:
    """Its sends that are open, and those that the screen settled before any hook reported them."""
    sends = open_or_unreported(agent.pk, clock.ago(LATEST_HOOK_SECONDS))
    for send in sends:
        send.agent = agent
    return sends


def confirm(agent: Agent, candidates: list[Send], prompt: str, evidence: str) -> Send | None:
    """Count a hook's report of `prompt` for one send: the oldest that it could be about.

    That send may be settled already, by the screen. Then the report proves nothing about a later
    send of the same text.
    """
    lately = clock.ago(LATEST_HOOK_SECONDS)
    for send in candidates:
        is_awaited = send.typed and not send.reported and send.binding_id == agent.binding_id
        if not is_awaited or not is_report_of(send, prompt):
            continue
        if send.is_open and send.move(Send.State.DELIVERED, detail=evidence, reported=True):
            dispatch.nudge(agent)
            return send
        if send.is_open:  # someone moved it first
            return confirm(agent, unsettled(agent), prompt, evidence)
        if send.changed_at > lately and send.change({"reported": False}, reported=True):
            return send
    return None


def is_report_of(send: Send, prompt: str) -> bool:
    ours = squeeze(send.text)
    theirs = squeeze(prompt)
    if send.agent.terminal.wraps_paste(prompt) or len(ours) > LONG_PASTE:
        return ours in theirs
    return ours == theirs
