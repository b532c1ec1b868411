"""Hard directives that deny shell commands. They guard against mistakes, not a hostile agent."""

import json
import time
from contextlib import suppress

from django.db import IntegrityError, transaction

from fleet.access import Caller
from fleet.attention import causes
from fleet.errors import Problem
from fleet.home import write_file
from fleet.hooks.reports import HookEvent
from fleet.jobs import Describe
from fleet.models import Agent, AuditEntry, Episode, Job, Worker
from fleet.terminal import patterns
from fleet.terminal.gates import Rule, denial, gates_file, matching_gates
from fleet.terminal.transcripts import masking
from fleet.text import some
from handoffs import jobs
from handoffs.models import Directive, Gate, GateCopy

LONGEST_PATTERN = 500
HOST_ANSWERS_WITHIN = 3  # seconds


def active(agent: Agent) -> list[Gate]:
    binding = Directive.objects.filter(Directive.binding(agent, agent.repository), retired_at=None)
    rows = Gate.objects.filter(directive__in=binding)
    return list(rows.select_related("directive").order_by("pk"))


def rules_of(agent: Agent) -> list[Rule]:
    return [gate.as_rule() for gate in active(agent)]


def changed(agent: Agent) -> None:
    jobs.WriteGates(agent.pk).start(agent.host)


def changed_for_all(directive: Directive) -> None:
    for agent in directive.bound_agents():
        changed(agent)


def write_local(agent_id: int) -> None:
    """The copy that the hook falls back on. It is always locked: unlocking needs the server."""
    agent = Agent.objects.get(pk=agent_id)
    written = None
    # Jobs run side by side, so ours may have overwritten what a later one wrote.
    while (rules := rules_of(agent)) != written:
        write_file(gates_file(agent.name), json.dumps(rules))
        written = rules
    ids = [rule["id"] for rule in rules]
    copies = GateCopy.objects.filter(agent=agent)
    left_behind = copies.exclude(gate__directive__repository__in=("", agent.repository))
    if left_behind.exists():
        left_behind.delete()
    if ids:
        # If one has been removed meanwhile, its removal has this done again.
        with suppress(IntegrityError), transaction.atomic():
            new = [GateCopy(gate_id=pk, agent=agent) for pk in ids]
            GateCopy.objects.bulk_create(new, ignore_conflicts=True)


def copy_again() -> None:
    """After a restore. A backup lacks the hosts' files, which may be gone or of another time."""
    GateCopy.objects.all().delete()
    for agent in Agent.objects.filter(retired_at=None):
        if active(agent):
            changed(agent)


def why_not_in_force(gate: Gate, agent: Agent | None = None) -> str:
    """For that agent, or else for any that it binds."""
    bound = gate.directive.bound_agents().select_related("binding").defer("binding__capture")
    bound = bound.order_by("name")
    silences = Episode.objects.filter(detail=causes.SILENT_HOOKS, cause_stands=True)
    silent = set(silences.values_list("agent", flat=True))
    copied = set(gate.copies.values_list("agent", flat=True))
    doubts = {}
    for each in [agent] if agent else bound:
        if each.is_manual and not each.event_at:
            doubts[each] = f"{each} runs outside tmux, and no hook of its has reported."
        elif each.has_live_pane and each.binding and each.binding.unprotected:
            doubts[each] = each.binding.get_unprotected_display()
        elif each.pk in silent:
            doubts[each] = "Its hooks are silent."
        elif each.pk not in copied:
            doubts[each] = f"The worker on {each.host} has not taken it up yet."
    first = next(iter(doubts.values()), "")
    if agent or not gate.directive.is_shared:
        return first
    if not first:
        return doubt_of_reach(gate.directive, len(bound))
    names = some([each.name for each in doubts], 5)
    return f"That is so for {len(doubts)} of its {len(bound)} agents ({names}). {first}"


def doubt_of_reach(directive: Directive, reach: int) -> str:
    """Whether a shared one may miss agents for whom it is meant."""
    if directive.repository:
        unfinished = (Job.State.PENDING, Job.State.RUNNING)
        reading = Job.objects.filter(kind=Describe.kind, state__in=unfinished)
        ids = [job.arguments["agent_id"] for job in reading]
        if unread := Agent.objects.filter(pk__in=ids, repository="", retired_at=None).first():
            return f"The worker on {unread.host} has not yet read which repository {unread} is in."
    return "" if reach else f"No agent works for {directive.whom} at present."


def await_hosts(gate: Gate) -> None:
    """So that whoever added it can be told that it holds. Not inside a transaction."""
    waiting = gate.directive.bound_agents().exclude(pk__in=gate.copies.values("agent"))
    deadline = time.monotonic() + HOST_ANSWERS_WITHIN
    while time.monotonic() < deadline:
        agent = waiting.filter(host__in=Worker.alive().values("host")).order_by("pk").last()
        if not agent:
            return
        jobs.WriteGates(agent.pk).start_and_wait(agent.host, wait=deadline - time.monotonic())
        waiting = waiting.exclude(pk=agent.pk)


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
    caller.audit("add gate", directive.whom, f"gate {gate.pk}: {pattern}")
    changed_for_all(directive)
    return gate


@transaction.atomic
def unlock(caller: Caller, gate: Gate) -> bool:
    """False if it was unlocked already. Unlocks do not add up."""
    if not gate.change({"unlocked": False}, unlocked=True):
        return False
    caller.audit("unlock gate", gate.directive.whom, f"gate {gate.pk}: {gate.pattern}")
    return True


@transaction.atomic
def remove(caller: Caller, gate: Gate) -> None:
    caller.audit("remove gate", gate.directive.whom, f"gate {gate.pk}: {gate.pattern}")
    gate.delete()
    changed_for_all(gate.directive)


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
        "gate denied": gates.filter(copies__agent=agent, copies__created_at__lte=event.at),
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
