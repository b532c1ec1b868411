"""Hard directives that deny shell commands. They guard against mistakes, not a hostile agent."""

import json

from django.db import transaction

from fleet import clock
from fleet.access import Caller
from fleet.attention import causes
from fleet.errors import Problem
from fleet.home import write_file
from fleet.hooks.reports import HookEvent
from fleet.models import Agent, AuditEntry, Worker
from fleet.terminal import patterns
from fleet.terminal.gates import Rule, denial, gates_file, matching_gates
from fleet.terminal.transcripts import masking
from handoffs import jobs
from handoffs.models import Directive, Gate

LONGEST_PATTERN = 500
HOST_ANSWERS_WITHIN = 3  # seconds


def active(agent: Agent) -> list[Gate]:
    rows = Gate.objects.filter(directive__agent=agent, directive__retired_at=None)
    return list(rows.select_related("directive"))


def rules_of(agent: Agent) -> list[Rule]:
    return [gate.as_rule() for gate in active(agent)]


def changed(agent: Agent) -> None:
    jobs.WriteGates(agent.pk).start(agent.host)


def write_local(agent_id: int) -> None:
    """The copy that the hook falls back on. It is always locked: unlocking needs the server."""
    agent = Agent.objects.get(pk=agent_id)
    gates = active(agent)
    write_file(gates_file(agent.name), json.dumps([gate.as_rule() for gate in gates]))
    written = Gate.objects.filter(pk__in=[gate.pk for gate in gates])
    written.filter(on_host_at=None).update(on_host_at=clock.now())


def why_not_in_force(gate: Gate) -> str:
    agent = gate.directive.agent
    if agent.is_manual and not agent.event_at:
        return f"{agent} runs outside tmux, and no hook of its has reported."
    if agent.has_live_pane and agent.binding and agent.binding.unprotected:
        return agent.binding.get_unprotected_display()
    if agent.episodes.filter(detail=causes.SILENT_HOOKS, cause_stands=True).exists():
        return "Its hooks are silent."
    if not gate.on_host_at:
        return f"The worker on {agent.host} has not taken it up yet."
    return ""


def await_host(gate: Gate) -> None:
    """So that whoever added it can be told that it holds. Not inside a transaction."""
    agent = gate.directive.agent
    if not gate.on_host_at and Worker.alive().filter(host=agent.host).exists():
        jobs.WriteGates(agent.pk).start_and_wait(agent.host, wait=HOST_ANSWERS_WITHIN)
        gate.refresh_from_db(fields=["on_host_at"])


@transaction.atomic
def promote(caller: Caller, directive: Directive, pattern: str, regex: bool) -> Gate:
    if directive.tag != Directive.Tag.HARD or directive.retired_at:
        raise Problem("not-hard", "Only a hard directive in force can become a gate.", 409)
    pattern = pattern.strip()
    if not 0 < len(pattern) <= LONGEST_PATTERN:
        detail = f"Give 1 to {LONGEST_PATTERN} characters that the command must not contain."
        raise Problem("bad-pattern", detail)
    if regex:
        patterns.check(pattern)
    same = directive.gates.filter(pattern=pattern, regex=regex).first()
    if same:  # a twin would deny the command that an unlock of this one lets through
        return same
    gate = directive.gates.create(pattern=pattern, regex=regex)
    caller.audit("add gate", directive.agent, f"gate {gate.pk}: {pattern}")
    changed(directive.agent)
    return gate


@transaction.atomic
def unlock(caller: Caller, gate: Gate) -> bool:
    """False if it was unlocked already. Unlocks do not add up."""
    if not gate.change({"unlocked": False}, unlocked=True):
        return False
    caller.audit("unlock gate", gate.directive.agent, f"gate {gate.pk}: {gate.pattern}")
    return True


@transaction.atomic
def remove(caller: Caller, gate: Gate) -> None:
    caller.audit("remove gate", gate.directive.agent, f"gate {gate.pk}: {gate.pattern}")
    gate.delete()
    changed(gate.directive.agent)


def judge(agent: Agent, rules: list[Rule], event: HookEvent) -> str:
    """Why the event's command is denied, if it is."""
    tripped = matching_gates(rules, event.command)
    if not tripped:
        return ""
    if not event.is_heard:
        audit_afterwards(agent, tripped, event)
        return ""
    locked = spend_unlocks(tripped)
    if locked:
        audit(agent, "gate denied", locked[0], event.command)
        return denial(locked[0])
    audit(agent, "gate passed once", tripped[0], event.command)
    return ""


def audit_afterwards(agent: Agent, tripped: list[Rule], event: HookEvent) -> None:
    """The hook went by its host's file as that was then, in which every gate is locked."""
    gates = Gate.objects.filter(pk__in=[rule["id"] for rule in tripped])
    outcomes = {
        "gate denied": gates.filter(on_host_at__lte=event.at),
        "gate missed": gates.filter(created_at__lte=event.at),
    }
    for what, those in outcomes.items():
        ids = set(those.values_list("pk", flat=True))
        for rule in tripped:
            if rule["id"] in ids:
                audit(agent, what, rule, event.command)
                return


@transaction.atomic
def spend_unlocks(tripped: list[Rule]) -> list[Rule]:
    """The gates that are locked. If there is one, no unlock is spent."""
    locked = []
    for rule in tripped:
        was_unlocked = Gate.objects.filter(pk=rule["id"], unlocked=True).update(unlocked=False)
        if not was_unlocked:
            locked.append(rule)
    if locked:
        transaction.set_rollback(True)
    return locked


def audit(agent: Agent, what: str, rule: Rule, command: str) -> None:
    detail = f"gate {rule['id']}: {rule['pattern']}"
    if what == "gate missed":
        detail += ". It was not yet in force, so the command was let through."
    elif "undecided" in rule:
        detail += f". {rule['undecided']}."
    AuditEntry.objects.create(
        who=agent.name,
        what=what,
        subject=agent.name,
        detail=detail,
        quote=masking.fit_text(command),
    )
