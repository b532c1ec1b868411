"""Autopilot's settings: the fleet's, and those in which an agent differs."""

from collections.abc import Iterable
from copy import copy

from django.db import transaction
from django.db.models import Q, QuerySet

from fleet import clock
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent
from fleet.prepared import prepared
from fleet.terminal import runtimes
from fleet.terminal.runtime import Runtime
from handoffs.actions import Action
from handoffs.formats import structures
from handoffs.formats.thresholds import Threshold
from handoffs.models import Autopilot

INHERIT = "inherit"
AHEAD_OF_THE_RUNTIME = 10  # percent


def policy(agent: Agent | None) -> Autopilot:
    """The settings in force for an agent, or for the fleet."""
    return in_force(agent, own_and_fleets(agent.pk if agent else 0))


@prepared
def own_and_fleets(agent_id: int) -> QuerySet[Autopilot]:
    return Autopilot.objects.filter(Q(agent=agent_id) | Q(agent=None))


def in_force(agent: Agent | None, rows: Iterable[Autopilot]) -> Autopilot:
    by_agent = {row.agent_id: row for row in rows}
    fleet = by_agent.get(None) or Autopilot()
    own = by_agent.get(agent.pk) if agent else None
    if not own:
        return in_time_for(agent, copy(fleet))
    for name in own.inherited:
        setattr(own, name, getattr(fleet, name))
    if "threshold" in own.inherited:
        own.threshold_tokens = fleet.threshold_tokens
        return in_time_for(agent, own)
    return own


def in_time_for(agent: Agent | None, setting: Autopilot) -> Autopilot:
    """The fleet's threshold would never be reached by a runtime that compacts itself before it."""
    if not agent or agent.runtime not in runtimes.with_terminal():
        return setting
    if setting.threshold == Autopilot.DEFAULT_THRESHOLD and not setting.threshold_tokens:
        setting.sooner_at_tokens = tokens_ahead_of(agent.terminal)
    limit = agent.terminal.compacts_itself_at
    if limit and setting.threshold >= limit:
        setting.threshold = percent_ahead_of(limit)
    return setting


def percent_ahead_of(limit: int) -> int:
    """The threshold for a runtime that compacts itself at `limit` percent."""
    return limit - AHEAD_OF_THE_RUNTIME


def tokens_ahead_of(runtime: Runtime) -> int | None:
    """In a window of a million, our default share comes long after such a runtime's own point."""
    limit = runtime.compacts_when_idle_at
    return limit and limit * (100 - AHEAD_OF_THE_RUNTIME) // 100


def paused() -> QuerySet[Autopilot]:
    rows = Autopilot.objects.exclude(paused="").filter(agent__retired_at=None)
    return rows.select_related("agent")


@transaction.atomic
def configure(
    caller: Caller,
    agent: Agent | None,
    mode: str | None = None,
    threshold: int | None = None,
    action: str | None = None,
    form: str | None = None,
    threshold_tokens: int | None = None,
) -> Autopilot:
    """Change the settings that are named, and no other. Any change resets the loop breaker.

    The mode `inherit` returns an agent to the fleet's settings, in all that is not named.
    """
    if mode not in (*Autopilot.Mode.values, INHERIT, None):
        raise Problem("bad-setting", "The mode is off, advise, handoff or inherit.")
    Threshold(threshold, threshold_tokens).check()
    if action not in (*Action.requestable(), None):
        raise Problem("bad-setting", f"The action is one of: {', '.join(Action.requestable())}.")
    if form is not None:
        structures.form(form)
    given = {"mode": mode, "threshold": threshold, "action": action, "form": form}
    named: dict[str, object] = {name: value for name, value in given.items() if value is not None}
    if threshold or threshold_tokens:  # a percentage takes the place of tokens, too
        named["threshold_tokens"] = threshold_tokens
    if not named:
        raise Problem("bad-setting", "Name a mode, a threshold, an action or a form.")

    before = settings_of(agent)
    if mode == INHERIT:
        Autopilot.objects.filter(agent=agent).delete()
        del named["mode"]
    if named:
        row = own_row(agent)
        overridden = {name.removesuffix("_tokens") for name in named}
        inherited = [name for name in row.inherited if name not in overridden]
        row.change(None, **named, inherited=inherited, paused="", changed_at=clock.now())
    caller.audit_settings("autopilot", agent or "fleet", before, settings_of(agent))
    return policy(agent)


def settings_of(agent: Agent | None) -> dict[str, object]:
    """As the audit log tells of them."""
    now = policy(agent)
    values = {"mode": now.mode, "threshold": now.acts_at, "action": now.action, "form": now.form}
    own = own_settings(agent) if agent else Autopilot.SETTINGS
    return {
        name: value if name in own else f"the fleet's {value}" for name, value in values.items()
    }


@transaction.atomic
def inherit_mode(caller: Caller, agent: Agent) -> None:
    """Follow the fleet's mode again, and keep the agent's other settings."""
    before = settings_of(agent)
    row = Autopilot.objects.select_for_update().filter(agent=agent).first()
    if row:
        inherited = sorted({*row.inherited, "mode"})
        row.change(inherited=inherited, paused="", changed_at=clock.now())
    caller.audit_settings("autopilot", agent, before, settings_of(agent))


def own_settings(agent: Agent) -> list[str]:
    """Those in which it does not follow the fleet."""
    row = Autopilot.objects.filter(agent=agent).first()
    return [name for name in Autopilot.SETTINGS if name not in row.inherited] if row else []


def own_row(agent: Agent | None) -> Autopilot:
    """A new one follows the fleet in everything."""
    rows = Autopilot.objects.select_for_update().filter(agent=agent)
    inherited = list(Autopilot.SETTINGS) if agent else []
    return rows.order_by("pk").last() or Autopilot.objects.create(agent=agent, inherited=inherited)


@transaction.atomic
def pause(agent: Agent, why: str) -> None:
    """Stop for this agent alone. Its settings stay as they are."""
    own_row(agent).change(paused=why)
