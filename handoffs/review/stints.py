"""On the host: marking the worktree when an agent takes a task up, and reading it when it stops."""

import secrets
import shutil
import time
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import Max, QuerySet

from fleet import clock, dispatch
from fleet.models import Agent, PurgedSecret
from fleet.prepared import prepared
from fleet.repo import changes, git, marks, scratch
from fleet.repo.changes import Change, Work
from fleet.repo.git import ProbeFailed
from fleet.repo.marks import Mark
from fleet.terminal.secrets.masker import Masker
from fleet.text import one_line, some
from handoffs import tasks
from handoffs.models import FileDiff, Stint, Task
from handoffs.review import folding, neighbours

Result = TypeVar("Result")
State = Task.State
HOOK_GAP_SECONDS = 0.005
STRAY_SECONDS = 3600  # a new mark is on disk before its row is


@prepared
def open_rows(agent_id: int) -> QuerySet[Stint]:
    return Stint.objects.filter(agent=agent_id, ended_at=None).defer("changes")


@prepared
def last_rows(agent_id: int) -> QuerySet[Stint]:
    rows = Stint.objects.filter(agent=agent_id).only("task", "ended_at", "worktree")
    return rows.order_by("-pk")[:1]


def is_over(stint: Stint, agent: Agent, task: Task | None, is_in_turn: bool) -> bool:
    """An agent may say that it is done, and commit after that."""
    if not task or task.pk != stint.task_id or stint.worktree != agent.worktree:
        return True
    return task.state != State.WORKING and (not is_in_turn or not agent.has_live_pane)


def is_wanted(last: Stint | None, agent: Agent, task: Task | None) -> bool:
    """Also for a task that began and stopped between two looks."""
    if agent.is_manual or not task or task.state not in (*Task.OPEN, State.FINISHED):
        return False
    seen = last.ended_at if last and last.task_id == task.pk else None
    was_missed = task.changed_at > (seen or task.created_at) and bool(
        agent.prompted_at and agent.prompted_at >= (seen or task.begun_at or task.created_at)
    )
    is_at_work = task.state == State.WORKING or was_missed
    return is_at_work and marks.is_in_a_repository(agent.worktree)


def is_due(last: Stint | None, agent: Agent, task: Task | None, is_in_turn: bool) -> bool:
    """It makes no query."""
    if last and not last.ended_at:
        return is_over(last, agent, task, is_in_turn)
    return is_wanted(last, agent, task)


def attend(agent: Agent) -> bool:
    """The owner's step. It comes before a send, so a task's prompt waits for its mark."""
    task, last = tasks.current(agent), last_rows.first(agent.pk)
    if not is_due(last, agent, task, bool(agent.open_turn())):
        return False
    if stint := open_rows.first(agent.pk):
        end(stint)
    elif task:
        for givers in task.stints.filter(ended_at=None, host=agent.host):
            end(givers)
        begin(agent, task, taken_up_at(agent, task))
    return True


def taken_up_at(agent: Agent, task: Task) -> datetime:
    moments = (
        task.stints.aggregate(at=Max("ended_at")),
        task.transfers.aggregate(at=Max("handed_at")),
    )
    stopped, handed = (each["at"] for each in moments)
    began = task.changed_at
    if task.state != State.WORKING:
        began = (agent.prompted_at if stopped else task.begun_at) or began
    return max(filter(None, [began, stopped, handed]))


def answering_hooks(work: Callable[[], Result]) -> Result:
    """git runs in a thread of its own, so that no hook waits for it."""
    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(work)
        while wait([future], HOOK_GAP_SECONDS).not_done:
            dispatch.pause(0)
        return future.result()


def folder_of(stint: Stint) -> Path:
    return Path(settings.FLEET_HOME, "marks", stint.folder)


def begin(agent: Agent, task: Task, at: datetime) -> None:
    stint = Stint(task=task, agent=agent, host=agent.host, worktree=agent.worktree, created_at=at)
    stint.folder = secrets.token_hex(8)
    as_of = time.time() - (clock.now() - at).total_seconds()

    def mark() -> tuple[Mark, list[str]]:
        with scratch.beside(git.root(Path(agent.worktree))) as repository:
            taken = marks.take(repository, as_of)
            marks.keep(repository, folder_of(stint))
        return taken

    try:
        start, late = answering_hooks(mark)
    except (ProbeFailed, OSError) as failure:
        stint.doubt = f"What {agent} changed is left out, since its start was not read: {failure}."
    else:
        stint.outline = start._asdict()
        if late:
            stint.doubt = (
                f"{agent} had changed {some(late, 5)} before we marked its start, so what was "
                "uncommitted there before may show too."
            )
    stint.doubt = PurgedSecret.masker().output(stint.doubt)
    try:
        with transaction.atomic():
            stint.save()
    except IntegrityError:  # another thread has begun one, or the task was taken back
        shutil.rmtree(folder_of(stint), ignore_errors=True)


def end(stint: Stint) -> None:
    while not read(stint.pk, is_the_end=True):
        pass
    shutil.rmtree(folder_of(stint), ignore_errors=True)
    remove_stray_marks()


def remove_stray_marks() -> None:
    """Those of tasks that were taken back, or that a worker left when it died."""
    in_use = set(Stint.objects.filter(ended_at=None).values_list("folder", flat=True))
    for folder in Path(settings.FLEET_HOME, "marks").glob("*"):
        with suppress(OSError):
            if folder.name not in in_use and folder.stat().st_ctime < time.time() - STRAY_SECONDS:
                shutil.rmtree(folder)


def read_job(stint_id: int) -> None:
    read(stint_id, is_the_end=False)


def read(stint_id: int, is_the_end: bool) -> bool:
    """Store what it has changed, and its task's diff. False if someone else stored one meanwhile."""
    its_task = Stint.objects.filter(pk=stint_id, ended_at=None).values("task")
    stints = list(Stint.objects.filter(task__in=its_task).select_related("task", "agent"))
    if not stints:
        return True
    [stint] = [each for each in stints if each.pk == stint_id]
    task, masker, now = stint.task, PurgedSecret.masker(), clock.now()
    as_read = [(each.pk, each.read_at) for each in stints]
    beside = neighbours.of(stint, now)
    former_commits = [sha for sha, _ in stint.commits]

    def take_diff() -> dict[str, list[Change]]:
        work, top = work_in(stint, masker)
        stint.notes = [*work.notes, *beside.notes]
        stint.changes = [asdict(beside.judged(change, top)) for change in work.changes]
        stint.commits = [[each.sha, each.subject] for each in work.commits]
        by_commit = {each.sha: each.changes for each in work.commits}
        uncommitted = [beside.judged(change, top) for change in work.uncommitted]
        return by_commit | {FileDiff.UNCOMMITTED: uncommitted}

    def files_of_the_task() -> tuple[list[str], list[FileDiff]]:
        views: dict[str, list[Change]] = {}
        try:
            views = take_diff() if stint.outline else {}
        except (ProbeFailed, OSError) as failure:
            stint.notes = [unreadable(stint, masker.output(str(failure)))]
        stale = [*views, *(former_commits if views else [])]
        views |= folded(task, stints)
        return [*stale, *views], folding.file_diffs(task.pk, views)

    stale, files = answering_hooks(files_of_the_task)
    with transaction.atomic():
        list(Task.objects.select_for_update(no_key=True).filter(pk=task.pk).values("pk"))
        if list(task.stints.values_list("pk", "read_at")) != as_read:
            return False
        ending = {"ended_at": now, "outline": None} if is_the_end else {}
        found = {"changes": stint.changes, "commits": stint.commits, "notes": stint.notes}
        stint.change(None, read_at=now, **found, **ending)
        task.file_diffs.filter(view__in=stale).delete()
        FileDiff.objects.bulk_create(files, batch_size=200)
    return True


def work_in(stint: Stint, masker: Masker) -> tuple[Work, Path]:
    """Masked, and with the top of its repository."""
    with scratch.beside(git.root(Path(stint.worktree))) as repository:
        marks.bring_back(repository, folder_of(stint))
        work = changes.since(repository, Mark(**stint.outline or {}))
    notes = work.notes
    if more := len(work.changes[changes.MOST_FILES :]):
        notes.append(f"{more:,} more files changed, and are left out.")

    def masked(found: list[Change]) -> list[Change]:
        return [folding.masked(change, masker) for change in found[: changes.MOST_FILES]]

    commits = [
        each._replace(subject=one_line(masker.words(each.subject)), changes=masked(each.changes))
        for each in work.commits
    ]
    return Work(masked(work.changes), commits, masked(work.uncommitted), notes), repository.top


def unreadable(stint: Stint, failure: str) -> str:
    why = f"it could not be read: {failure}" if Path(stint.worktree).is_dir() else "it is gone"
    what = "changed last" if stint.changes else "changed"
    return f"What {stint.agent} {what} in {stint.worktree} is left out, since {why}."


def folded(task: Task, stints: list[Stint]) -> dict[str, list[Change]]:
    def fold(chosen: list[Stint]) -> list[Change]:
        return folding.fold([Change(**each) for each in stint.changes] for stint in chosen)

    returned = task.returned_at
    since = [stint for stint in stints if returned and stint.created_at >= returned]
    return {FileDiff.ALL: fold(stints), FileDiff.SINCE: fold(since)}


@contextmanager
def not_counting(agent_id: int) -> Iterator[None]:
    """What we ourselves write into its worktree, such as a transfer's files, is not its work."""
    stint = open_rows.first(agent_id)
    while stint and not read(stint.pk, is_the_end=False):
        pass
    try:
        yield
    finally:
        if stint:
            Stint.objects.filter(pk=stint.pk).update(ended_at=clock.now(), outline=None)
            shutil.rmtree(folder_of(stint), ignore_errors=True)
            begin(stint.agent, stint.task, clock.now())


def purge_marks() -> None:
    """A mark has copies of uncommitted files. One that has lost a copy names the file as left out."""
    masker = PurgedSecret.masker()
    for file in Path(settings.FLEET_HOME, "marks").glob("*/??/*"):
        with suppress(OSError, zlib.error):
            content = zlib.decompress(file.read_bytes())
            if content.startswith(b"blob") and masker.purged_spans(git.as_text(content)):
                file.unlink()
