"""Hard directives that deny shell commands. They guard against mistakes, not a hostile agent."""

import json

from django.db import transaction

from fleet.access import Caller
from fleet.errors import Problem
from fleet.home import write_file
from fleet.models import Agent, AuditEntry
from fleet.reports import HookEvent, Reply
from fleet.terminal import patterns
from fleet.terminal.gates import Rule, denial, gates_file, matching_gates
from handoffs import jobs
from handoffs.models import Directive, Gate
from handoffs.transcripts import masking

LONGEST_PATTERN = 500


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
    write_file(gates_file(agent.name), json.dumps(rules_of(agent)))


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


def may_deny(agent: Agent, event: HookEvent) -> bool:
    return bool(event.command and matching_gates(rules_of(agent), event.command))


def on_event(agent: Agent, event: HookEvent) -> Reply | None:
    if not event.command:
        return None
    tripped = matching_gates(rules_of(agent), event.command)
    if not tripped:
        return None
    # A hook that did not wait for us went by its file, in which every gate is locked.
    locked = spend_unlocks(tripped) if event.is_heard else tripped
    if locked:
        audit(agent, "gate denied", locked[0], event.command)
        return Reply(deny=denial(locked[0]))
    audit(agent, "gate passed once", tripped[0], event.command)
    return None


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
    if rule.get("undecided"):
        detail += ". Its pattern took too long to match."
    AuditEntry.objects.create(
        who=agent.name,
        what=what,
        subject=agent.name,
        detail=detail,
        quote=masking.fit_text(command),
    )
