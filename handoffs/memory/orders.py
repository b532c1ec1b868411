"""Standing orders, which every briefing repeats word for word."""

from django.db import transaction
from django.db.models import QuerySet

from fleet import clock
from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import Agent
from handoffs.memory import gates
from handoffs.memory.limits import checked, make_room
from handoffs.models import Directive, Snapshot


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
