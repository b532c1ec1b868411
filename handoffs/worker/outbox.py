"""Spools, directives and to-dos that a sandboxed agent leaves as files at the end of its turn."""

import re
from collections.abc import Callable

from django.conf import settings
from django.db import transaction

from fleet.errors import Problem
from fleet.markup.lines import list_items
from fleet.models import Agent
from fleet.repo import staging
from handoffs.archive import snapshots
from handoffs.briefing import grounding
from handoffs.formats.document import tagged_items
from handoffs.memory import orders, spools, todo_list

BOXES = {"x": "done", "~": "in_progress", "!": "blocked"}


def take_spool(agent: Agent, content: bytes) -> str:
    place = spools.Place(agent, agent.worktree, grounding.probe_job)
    return f"Your spool is saved as {spools.create('', place, content, []).name}."


@transaction.atomic
def take_directives(agent: Agent, content: bytes) -> str:
    document = snapshots.read(content)
    if not (items := document.directives or tagged_items(document.scanned.lines)):
        raise Problem("no-items", "It has no list items. Start each with `- [auto]` or the like.")
    for tag, text in items:
        orders.add_directive(agent, text, tag, "")
    return ""


@transaction.atomic
def take_todos(agent: Agent, content: bytes) -> str:
    if not (items := list_items(snapshots.read(content).scanned.lines)):
        raise Problem("no-items", "It has no list items. Start each with `- [ ]`.")
    for _, item in items:
        box = re.match(r"\[(.?)\]\s*", item)
        status = BOXES.get(box[1].lower(), "pending") if box else "pending"
        todo_list.save_todo(agent, item[box.end() :] if box else item, status, "")
    return ""


KINDS: dict[str, Callable[[Agent, bytes], str]] = {
    "spool": take_spool,
    "directives": take_directives,
    "todos": take_todos,
}


def collect(agent_id: int) -> None:
    """A file that was taken is removed. A refused one stays, and the next prompt says why."""
    agent = Agent.objects.get(pk=agent_id)
    for kind, take in KINDS.items():
        path = staging.staged_path(agent.worktree, agent.name, kind)
        try:
            if not (staged := staging.read(path, settings.FLEET_SNAPSHOT_BYTES)):
                continue
            answer = take(agent, staged.content)
            path.unlink(missing_ok=True)
        except Problem as problem:
            answer = f"{path} was not taken. Mend or delete it. {problem.detail}"
        if answer:
            agent.notes.update_or_create(author="fleet", text=answer, defaults={"for_prompt": True})
