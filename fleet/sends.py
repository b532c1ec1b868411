"""Accepting sends, and settling them on a hook's word. The worker does the typing."""

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet

from fleet import agents, clock, dispatch
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent, Send
from fleet.terminal import text as texts
from fleet.terminal.screen import squeeze


def submit(
    caller: Caller, agent: Agent, text: str, force: bool = False, expires_in: int | None = None
) -> Send:
    if len(text.encode(errors="replace")) > settings.FLEET_SEND_BYTES:
        limit = f"{settings.FLEET_SEND_BYTES} bytes (FLEET_SEND_BYTES)"
        raise Problem("send-too-large", f"A send is at most {limit}. Point to a file.", 413)
    if not agents.in_service(agent).binding:
        raise no_pane(agent)
    text = texts.pasteable(text, agent.terminal, force)
    with transaction.atomic():
        send = enqueue(agent, text, caller.name, expires_in=expires_in)
        caller.audit("force send" if texts.is_command(text) else "send", agent, f"send {send.pk}")
    return send


def no_pane(agent: Agent) -> Problem:
    mend = f"fleet wake {agent}" if agent.asleep else f"fleet agent bind {agent}, or fleet launch"
    detail = f"{agent} has no live pane: it is {agent.state}."
    return Problem("no-pane", detail if agent.is_manual else f"{detail} Use: {mend}", 409)


def enqueue(
    agent: Agent, text: str, author: str, urgent: bool = False, expires_in: int | None = None
) -> Send:
    if not agent.binding:
        raise no_pane(agent)
    send = Send.objects.create(
        agent=agent,
        binding=agent.binding,
        text=text,
        author=author,
        urgent=urgent,
        expires_at=clock.after(expires_in or settings.FLEET_SEND_EXPIRY_SECONDS),
    )
    send.steps.create(what=Send.State.QUEUED, by=author)
    dispatch.nudge(agent)
    return send


def listing() -> QuerySet[Send]:
    return Send.objects.select_related("agent", "binding__socket").order_by("-pk")


def stuck() -> QuerySet[Send]:
    """Sends that wait for a person: held, unconfirmed, or on a socket that nobody serves."""
    lost = Q(binding__socket__seen_at__lt=clock.ago(settings.FLEET_WORKER_LOST_SECONDS))
    return listing().filter(Q(state__in=Send.STUCK) | lost, state__in=Send.OPEN).order_by("pk")


def in_the_composer(agent: Agent) -> Send | None:
    """The one send that was typed and is not settled yet."""
    return agent.sends.filter(state__in=Send.OPEN).exclude(step=Send.Step.WAITING).first()


def confirm(agent: Agent, prompt: str, evidence: str) -> None:
    """Settle the typed send if `prompt` is its text. This works however late it comes."""
    while send := in_the_composer(agent):
        ours, theirs = squeeze(send.text), squeeze(prompt)
        wrapped = agent.terminal.wraps_paste(prompt) or len(ours) > 200
        if not (ours in theirs if wrapped else ours == theirs):
            return
        if send.move(Send.State.DELIVERED, detail=evidence):
            dispatch.nudge(agent)
            return
