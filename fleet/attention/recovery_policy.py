"""The settings that say what follows a stop. `fleet.recovery` plans the tries, and takes them."""

from django.db import transaction
from django.db.models import Q

from fleet import agents, dispatch
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent, Episode, RecoveryPolicy
from fleet.terminal import runtimes

Mode = RecoveryPolicy.Mode
INHERIT = "inherit"
NO_FALLBACK = ""
MOST_FALLBACK_MINUTES = 7 * 24 * 60


def policy_of(agent: Agent | None) -> RecoveryPolicy:
    """The agent's own settings, or else the fleet's. Nobody is their own fallback."""
    rows = RecoveryPolicy.objects.filter(Q(agent=agent) | Q(agent=None)).select_related("fallback")
    by_agent = {row.agent_id: row for row in rows.order_by("pk")}
    own = by_agent.get(agent.pk) if agent else None
    policy = own or by_agent.get(None) or RecoveryPolicy()
    if policy.fallback and (policy.fallback == agent or policy.fallback.retired_at):
        policy.fallback = None
    if agent and policy.fallback_runtime == agent.runtime:  # it would meet the same limit
        policy.fallback_runtime = ""
    return policy


@transaction.atomic
def configure(
    caller: Caller,
    agent: Agent | None,
    mode: str,
    fallback: str | None = None,
    fallback_minutes: int | None = None,
    fallback_runtime: str | None = None,
) -> RecoveryPolicy:
    """Change what is named, and nothing else. `inherit` returns an agent to the fleet's settings."""
    if mode not in (*Mode.values, INHERIT):
        raise Problem("bad-setting", "The mode is alert, auto or inherit.")
    if mode == INHERIT and not agent:
        raise Problem("bad-setting", "Only an agent can inherit. Name one with --agent.")
    if mode != Mode.AUTO and (fallback or fallback_runtime or fallback_minutes is not None):
        raise Problem("bad-setting", "A fallback takes over only under auto.")
    if fallback and fallback_runtime:
        raise Problem("bad-setting", "Name a fallback, or the runtime of a new one, but not both.")
    if fallback_runtime:
        runtimes.get(fallback_runtime)
    if agent and fallback_runtime == agent.runtime:
        raise Problem("bad-setting", f"A new {agent.terminal.label} would share {agent}'s limit.")
    if agent and fallback == agent.name:
        raise Problem("bad-setting", f"{agent} cannot be its own fallback.")
    if agent and agents.in_service(agent).is_manual:
        raise Problem("manual-agent", f"{agent} runs outside tmux, so we cannot recover it.")
    before = settings_of(agent)
    if mode == INHERIT:
        RecoveryPolicy.objects.filter(agent=agent).delete()
    else:
        override(agent, mode, fallback, fallback_runtime, fallback_minutes)
    caller.audit_settings("recovery", agent or "fleet", before, settings_of(agent))
    for episode in Episode.open().filter(kind__in=Episode.RECOVERABLE).select_related("agent"):
        dispatch.nudge(episode.agent)
    return policy_of(agent)


def settings_of(agent: Agent | None) -> dict[str, object]:
    """As the audit log tells of them."""
    policy = policy_of(agent)
    is_inherited = agent and policy.agent_id != agent.pk
    new_agent = policy.fallback_runtime and f"a new {policy.fallback_runtime}"
    return {
        "mode": f"the fleet's {policy.mode}" if is_inherited else policy.mode,
        "fallback": policy.fallback or new_agent or "none",
        "long limit": f"{policy.fallback_minutes} min",
    }


def override(
    agent: Agent | None, mode: str, fallback: str | None, runtime: str | None, minutes: int | None
) -> None:
    """An agent's first settings of its own begin as the fleet's."""
    policy = policy_of(agent)
    if agent and policy.agent_id != agent.pk:
        policy.pk, policy.agent = None, agent
    policy.mode = mode
    if fallback == NO_FALLBACK or runtime:
        policy.fallback = None
    if fallback is not None or runtime is not None:
        policy.fallback_runtime = runtime or ""
    if fallback:
        taker = agents.in_service(agents.find(fallback))
        if taker.is_manual:
            raise Problem("manual-agent", f"{taker} runs outside tmux, so we cannot give it work.")
        policy.fallback = taker
    if minutes is not None:
        policy.fallback_minutes = minutes
    policy.save()
