"""Hard directives that deny shell commands. They guard against mistakes, not a hostile agent."""

import json
import re

from django.db import transaction

from fleet.access import Caller
from fleet.errors import Problem
from fleet.home import write_file
from fleet.models import Agent, AuditEntry
from fleet.reports import HookEvent, Reply
from fleet.terminal.gates import denial, gates_file, matching_gates
from handoffs import jobs
from handoffs.models import Directive, Gate


def active(agent: Agent) -> list[Gate]:
    rows = Gate.objects.filter(directive__agent=agent, directive__retired_at=None)
    return list(rows.select_related("directive"))


def changed(agent: Agent) -> None:
    jobs.WriteGates(agent.pk).start(agent.host)


def write_local(agent_id: int) -> None:
    """The copy that the hook falls back on. It is always locked: unlocking needs the server."""
    agent = Agent.objects.get(pk=agent_id)
    write_file(gates_file(agent.name), json.dumps([gate.as_rule() for gate in active(agent)]))


@transaction.atomic
def promote(caller: Caller, directive: Directive, pattern: str, regex: bool) -> Gate:
    if directive.tag != Directive.Tag.HARD or directive.retired_at:
        raise Problem("not-hard", "Only a hard directive in force can become a gate.", 409)
    if not 0 < len(pattern.strip()) <= 500:
        raise Problem("bad-pattern", "Give 1 to 500 characters that the command must not contain.")
    try:
        re.compile(pattern if regex else "")
    except (re.error, OverflowError, RecursionError) as error:
        raise Problem("bad-pattern", f"That is not a regular expression: {error}.") from error
    gate = directive.gates.create(pattern=pattern.strip(), regex=regex)
    caller.audit("add gate", directive.agent, f"gate {gate.pk}: {pattern}")
    changed(directive.agent)
    return gate


def unlock(caller: Caller, gate: Gate) -> None:
    gate.change(unlocked=True)
    caller.audit("unlock gate", gate.directive.agent, f"gate {gate.pk}")


@transaction.atomic
def remove(caller: Caller, gate: Gate) -> None:
    caller.audit("remove gate", gate.directive.agent, f"gate {gate.pk}: {gate.pattern}")
    gate.delete()
    changed(gate.directive.agent)


def on_event(agent: Agent, event: HookEvent) -> Reply | None:
    if not event.command:
        return None
    if not (tripped := matching_gates((g.as_rule() for g in active(agent)), event.command)):
        return None
    with transaction.atomic():  # all the unlocks are spent, or none
        rows = Gate.objects.filter(unlocked=True)
        locked = [rule for rule in tripped if not rows.filter(pk=rule["id"]).update(unlocked=False)]
        transaction.set_rollback(bool(locked))
    what, named = "gate denied" if locked else "gate passed once", (locked or tripped)[0]
    AuditEntry.objects.create(who=agent.name, what=what, subject=f"gate {named['id']}")
    return Reply(deny=denial(named)) if locked else None
