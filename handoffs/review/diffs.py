"""Reading a task's diff, in any process."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from fleet import clock
from fleet.errors import Problem
from fleet.models import Worker
from fleet.terminal.secrets import MASK
from fleet.terminal.secrets.masker import PURGED
from fleet.text import on_disk
from handoffs.jobs import ReadStint
from handoffs.models import Comment, FileDiff, Stint, Task

READ_SECONDS = 15
EXPIRED = "Changes older than FLEET_RETENTION_DAYS are no longer kept."
NEEDS_QUOTES = re.compile(rb'[^ -~]|["\\]')


class View(NamedTuple):
    key: str
    label: str


@dataclass
class Diff:
    view: str
    views: list[View]  # that the task has
    files: list[FileDiff]
    notes: list[str]
    was_taken: bool

    @property
    def added(self) -> int:
        return sum(file.added for file in self.files)

    @property
    def removed(self) -> int:
        return sum(file.removed for file in self.files)

    @property
    def is_masked(self) -> bool:
        return any(MASK in file.patch or PURGED in file.patch for file in self.files)

    @property
    def text(self) -> str:
        return "".join(line for file in self.files if not file.left_out for line in unified(file))


def refresh(task: Task) -> list[str]:
    """Have the hosts read what is still under way. Returns a note for each that does not answer."""
    notes = []
    for stint in task.stints.filter(ended_at=None).only("host", "read_at", "task"):
        asked = clock.now()
        if Worker.alive().filter(host=stint.host).exists():
            with suppress(Problem):
                ReadStint(stint.pk).ask(stint.host, wait=READ_SECONDS)
        if not Stint.objects.filter(pk=stint.pk, read_at__gte=asked).exists():
            notes.append(f"No worker on {stint.host} has read its latest changes yet.")
    return notes


def of(task: Task, view: str = FileDiff.ALL, is_fresh: bool = True) -> Diff:
    """With no `view`, a task that has come back shows what changed since it was sent."""
    notes = refresh(task) if is_fresh else []
    stints = list(task.stints.defer("changes", "outline"))
    returned = task.returned_at
    views = [View(FileDiff.ALL, "All changes")]
    if returned and stints and stints[-1].created_at >= returned:
        views.insert(0, View(FileDiff.SINCE, "Since you sent it back"))
    commits = {sha: subject for stint in stints for sha, subject in stint.commits}
    views += [View(sha, f"{sha[:7]} {subject}") for sha, subject in commits.items()]
    if commits and task.file_diffs.filter(view=FileDiff.UNCOMMITTED).exists():
        views.append(View(FileDiff.UNCOMMITTED, "Not committed"))
    chosen = next((each.key for each in views if each.key.startswith(view)), None)
    if not chosen:
        known = ", ".join(each.key[:11] for each in views)
        raise Problem("not-found", f"Task {task.pk} has no such changes. It has: {known}.", 404)

    for stint in stints:
        if chosen != FileDiff.SINCE or (returned and stint.created_at >= returned):
            notes += filter(None, [stint.doubt, *stint.notes])
    if not stints:
        notes.append(why_none(task))
    files = list(task.file_diffs.filter(view=chosen))
    return Diff(chosen, views, files, list(dict.fromkeys(notes)), was_taken=bool(stints))


def why_none(task: Task) -> str:
    if not task.begun_at:
        return "No agent has begun it."
    if task.holder.is_manual:
        return f"No diff was taken, since {task.agent} runs outside tmux."
    return (
        f"No diff was taken: the worktree of {task.agent} is in no git repository, or no worker "
        "has seen the task under way."
    )


def expire(cutoff: datetime) -> None:
    old = Task.objects.filter(state__in=Task.SETTLED, changed_at__lt=cutoff)
    FileDiff.objects.filter(task__in=old).delete()
    Comment.objects.filter(task__in=old).delete()
    kept = Stint.objects.filter(task__in=old, ended_at__lt=cutoff).exclude(doubt=EXPIRED)
    kept.update(changes=[], commits=[], notes=[], doubt=EXPIRED)


def unified(file: FileDiff) -> Iterator[str]:
    old, new = quoted(f"a/{file.old_name}"), quoted(f"b/{file.name}")
    if file.status == "changed" and file.old_mode == file.new_mode and not file.patch:
        return
    yield f"diff --git {old} {new}\n"
    if file.status == "added":
        yield f"new file mode {file.new_mode}\n"
    elif file.status == "deleted":
        yield f"deleted file mode {file.old_mode}\n"
    elif file.old_mode != file.new_mode:
        yield f"old mode {file.old_mode}\nnew mode {file.new_mode}\n"
    if file.status == "renamed":
        yield f"rename from {quoted(file.old_name)}\nrename to {quoted(file.name)}\n"
    if file.patch:
        for sign, name, mode in (("---", old, file.old_mode), ("+++", new, file.new_mode)):
            shown = name if mode else "/dev/null"
            yield f"{sign} {shown}\t\n" if " " in shown else f"{sign} {shown}\n"
        yield file.patch


def quoted(name: str) -> str:
    """As git writes a name that is not plain ASCII."""
    plain = os.fsencode(on_disk(name))
    escaped = NEEDS_QUOTES.sub(lambda byte: b"\\%03o" % byte[0][0], plain)
    return name if escaped == plain else f'"{escaped.decode()}"'
