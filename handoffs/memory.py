"""What belongs to an agent rather than to a session: directives, state and to-dos."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from fleet import clock
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent
from handoffs import gates
from handoffs.models import Directive, Proposal, Snapshot, StateValue, Todo

LONGEST_TEXT = 4000
MOST_ENTRIES = 200


def checked(text: str) -> str:
    text = text.replace("\r\n", "\n").strip()
    if not 0 < len(text) <= LONGEST_TEXT:
        raise Problem("bad-text", f"Write between 1 and {LONGEST_TEXT} characters.")
    return text


def make_room(rows: QuerySet[Any], what: str) -> None:
    if rows.count() >= MOST_ENTRIES:
        detail = f"An agent has at most {MOST_ENTRIES} {what}. Finish or retire some first."
        raise Problem("too-many", detail, 409)


def directives(agent: Agent) -> QuerySet[Directive]:
    return agent.directives.filter(retired_at=None)


def add_directive(
    agent: Agent, text: str, tag: str | None, author: str, source: Snapshot | None = None
) -> Directive:
    """An untagged order is one to confirm. A file that repeats a retired one does not revive it."""
    tag = (tag or "confirm").removesuffix("候補")
    if tag not in Directive.Tag.values:
        raise Problem("bad-tag", "Tag a directive auto, confirm or hard.")
    if not source:  # what was archived is never refused in part
        text = checked(text)
    if known := (agent.directives if source else directives(agent)).filter(text=text).first():
        if Directive.Tag.values.index(tag) > Directive.Tag.values.index(known.tag):
            known.change(tag=tag)
        return known
    if not source:
        make_room(directives(agent), "directives")
    return agent.directives.create(text=text, tag=tag, author=author, source=source)


@transaction.atomic
def retire_directive(caller: Caller, directive: Directive) -> None:
    caller.may_act_for(directive.agent)
    if directive.gates.exists() and caller.role != "operator":
        raise Problem("forbidden", "Only an operator retires a directive that is a gate.", 403)
    if caller.agent and (directive.author or directive.tag == Directive.Tag.HARD):
        raise Problem("forbidden", "Only a person retires a hard directive, or a person's.", 403)
    directive.change(retired_at=clock.now())
    caller.audit("retire directive", directive.agent, f"directive {directive.pk}")
    gates.changed(directive.agent)


def set_value(agent: Agent, key: str, value: str, author: str) -> None:
    """An empty value removes the key."""
    others = agent.values.exclude(key=key)
    if not value:
        agent.values.filter(key=key).delete()
        return
    make_room(others, "state values")
    fields = {"value": checked(value), "author": author, "created_at": clock.now()}
    StateValue.objects.update_or_create(agent=agent, key=key, defaults=fields)


def todos(agent: Agent) -> QuerySet[Todo]:
    return agent.todos.exclude(status=Todo.Status.DONE)


def save_todo(agent: Agent, text: str, status: str, author: str) -> Todo:
    if known := todos(agent).filter(text=checked(text)).first():
        known.change(status=status)
        return known
    make_room(todos(agent), "open to-dos")
    return agent.todos.create(text=checked(text), status=status, author=author)


def open_proposals() -> QuerySet[Proposal]:
    return Proposal.objects.filter(closed_by="").select_related("agent").order_by("pk")


def propose(agent: Agent, text: str) -> Proposal:
    make_room(open_proposals().filter(agent=agent), "open proposals")
    return agent.proposals.create(text=checked(text))
