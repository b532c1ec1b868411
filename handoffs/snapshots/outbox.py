"""The files in which a sandboxed agent leaves spools, directives, to-dos and word of its task.

Each version of a file takes effect once, however often and by however many workers it is
collected: its receipt is written in the same transaction as its effect, and only then is it removed.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings

from fleet.errors import Problem
from fleet.models import Agent
from fleet.repo import staging
from fleet.text.lines import list_items
from handoffs import snapshots, tasks
from handoffs.formats.document import Document, tagged_items
from handoffs.limits import check_list, one_writer
from handoffs.memory import amending, directives, todo_list
from handoffs.models import Todo
from handoffs.snapshots import grounding, spools

BOX = re.compile(r"\[(?P<mark>.?)\]\s*")
BOXES = {"x": Todo.Status.DONE, "~": Todo.Status.IN_PROGRESS, "!": Todo.Status.BLOCKED}
MOST_ROUNDS = 3  # a file that keeps changing waits for the end of the turn that writes it


class AlreadyTaken(Exception):
    """Another worker has just taken this version."""


@contextmanager
def with_receipt(agent: Agent, version: str) -> Iterator[None]:
    with one_writer(agent):
        _, is_first = agent.receipts.get_or_create(version=version)
        if not is_first:
            raise AlreadyTaken
        yield


def take_spool(agent: Agent, content: bytes, version: str) -> None:
    place = spools.Place(agent, agent.worktree, grounding.probe_job)
    checked = spools.check_draft(place, content, resolve=[])
    with with_receipt(agent, version):
        spool = spools.save(checked, author="")
        tell(agent, f"Your spool is saved as {spool.name}.")


def take_directives(agent: Agent, content: bytes, version: str) -> None:
    _, document = snapshots.without_purged(content, snapshots.read(content))
    wanted = directives.listed(document.directives or tagged_items(document.scanned.lines))
    if not wanted and not amending.changes(document):
        raise Problem("no-items", "It has no list items. Start each with `- [auto]` or the like.")
    with with_receipt(agent, version):
        amend(agent, document)
        directives.add_all(agent, wanted, author="")


def take_todos(agent: Agent, content: bytes, version: str) -> None:
    document = snapshots.read(content)
    items = [item for _, item in list_items(document.scanned.lines) if item]
    if not items and not amending.changes(document):
        raise Problem("no-items", "It has no list items. Start each with `- [ ]`.")
    check_list(items, "to-dos")
    with with_receipt(agent, version):
        amend(agent, document)
        for item in items:
            box = BOX.match(item)
            text, mark = (item[box.end() :], box["mark"].lower()) if box else (item, "")
            todo_list.save_todo(agent, text, BOXES.get(mark, Todo.Status.PENDING), author="")


def amend(agent: Agent, document: Document) -> None:
    if refused := amending.apply(agent, document):
        tell(agent, " ".join(refused))


def take_task(agent: Agent, content: bytes, version: str) -> None:
    text = snapshots.read(content).text
    with with_receipt(agent, version):
        tasks.take_staged(agent, text)


def collect(agent_id: int) -> None:
    collect_from(Agent.objects.get(pk=agent_id))


def collect_from(agent: Agent) -> None:
    takers = {
        "spool": take_spool,
        "directives": take_directives,
        "todos": take_todos,
        "task": take_task,
    }
    for kind, take in takers.items():
        path = staging.staged_path(agent.worktree, agent.name, kind)
        for _ in range(MOST_ROUNDS):
            settled = [collect_file(agent, file, take) for file in staging.waiting(path)]
            if all(settled):
                break


def collect_word_of_the_task(agent: Agent) -> None:
    """In the middle of a turn, when the other files may be half written."""
    collect_file(agent, staging.staged_path(agent.worktree, agent.name, "task"), take_task)


def collect_file(agent: Agent, path: Path, take: Callable[[Agent, bytes, str], None]) -> bool:
    """False if the file was rewritten meanwhile, and so has a version still to take.

    A file that was taken is removed. A refused one stays, and the next prompt says why.
    """
    try:
        version = staging.read_version(path, settings.FLEET_SNAPSHOT_BYTES)
        if not version:
            return True
        if not agent.receipts.filter(version=version.key).exists():
            with suppress(AlreadyTaken):
                take(agent, version.content, version.key)
    except (Problem, PermissionError) as refusal:
        tell(agent, f"{path} was not taken. Mend or delete it. {refusal}")
        return True
    return staging.remove_if_unchanged(path, version.content)


def tell(agent: Agent, text: str) -> None:
    with one_writer(agent):
        told_before = agent.notes.filter(author="fleet", text=text).update(for_prompt=True)
        if not told_before:
            agent.notes.create(author="fleet", text=text, for_prompt=True)
