"""Work waits under a name. When the holder of that name loses its access, the work is cancelled.

Sends are cancelled in the transaction that ends the access. The apps above ask `why_revoked`
before each step of their own work.
"""

from datetime import datetime, timedelta

from django.db.models import Q

from fleet import dispatch
from fleet.access import teams
from fleet.models import Agent, AuditEntry, Role, Send, Token, User
from fleet.models.sends import FROM_LEAD, OWN_PROMPT

REASON = "access-ended"
SERVICE = "fleet"


def why_revoked(name: str, asked_at: datetime, agents: list[Agent], role: Role) -> str:
    """Nothing if `name` may still act on these agents, or is one of the service's own names.

    A user needs `role`. A user and an agent can share a name, and then either will do.
    """
    reasons = [why_user_may_not(user, asked_at, role) for user in User.objects.filter(name=name)]
    reasons += [
        why_lead_may_not(each, asked_at, agents) for each in Agent.objects.filter(name=name)
    ]
    return reasons[0] if reasons and all(reasons) else ""


def why_user_may_not(user: User, asked_at: datetime, role: Role) -> str:
    if not user.is_active:
        return f"{user.name} asked for it, and is disabled."
    if role == Role.OPERATOR and not user.is_operator:
        return f"{user.name} asked for it, and is no longer an operator."
    return why_token_ended(user, asked_at)


def why_lead_may_not(lead: Agent, asked_at: datetime, agents: list[Agent]) -> str:
    for agent in agents:
        if not teams.directs(lead, agent):
            return f"{lead} asked for it, and no longer leads {agent}."
    return why_token_ended(lead, asked_at)


def why_token_ended(holder: User | Agent, asked_at: datetime) -> str:
    """Work does not say which token it came with, so any that was in use at the time counts."""
    in_use = holder.tokens.filter(
        Q(binding=None) | Q(binding__ended_at=None),  # a pane's token also ends with each restart
        created_at__lte=asked_at,
        last_used_at__gte=asked_at - timedelta(seconds=Token.LAST_USE_SECONDS),
    )
    if in_use.filter(revoked_at__gte=asked_at).exists():
        return f"{holder} asked for it, and a token that it was using is revoked."
    return ""


def cancel_sends(holder: User | Agent, role: Role = Role.COORDINATOR) -> None:
    """Those that `holder` queued and may no longer send. A typed one is left to an operator."""
    waiting = Send.objects.filter(state__in=Send.OPEN, step=Send.Step.WAITING, author=holder.name)
    if holder.name == SERVICE:
        waiting = waiting.exclude(urgent=True).exclude(text__startswith=OWN_PROMPT)
    is_signed = Q(text__startswith=f"{FROM_LEAD}{holder.name}] ")
    if isinstance(holder, Agent):
        waiting = waiting.filter(is_signed)
    elif Agent.objects.filter(name=holder.name).exists():
        waiting = waiting.exclude(is_signed)

    for send in waiting.select_related("agent").select_for_update(of=["self"]).order_by("pk"):
        if isinstance(holder, Agent):
            why = why_lead_may_not(holder, send.created_at, [send.agent])
        else:
            why = why_user_may_not(holder, send.created_at, role)
        if why and send.move(Send.State.CANCELLED, REASON, why):
            audit("send", send.pk, send.agent, why)
            dispatch.nudge(send.agent)


def audit(kind: str, pk: int, subject: object, why: str) -> None:
    detail = f"{kind} {pk}: {why}"
    AuditEntry.objects.create(
        who=SERVICE, what=f"cancel {kind}", subject=str(subject), detail=detail
    )
