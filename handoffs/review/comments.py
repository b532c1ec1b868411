"""Comments on lines, which go back to the agent together."""

from django.db import transaction

from fleet.access import Caller
from fleet.errors import Problem
from fleet.models import PurgedSecret
from fleet.terminal import pasting
from fleet.text import inert, one_line
from handoffs import queue, tasks
from handoffs.models import Comment, Task

MOST = 100
LONGEST_QUOTE = 200


def add(
    caller: Caller, task: Task, name: str, line: int, is_removed: bool, quote: str, text: str
) -> Comment:
    if task.comments.count() >= MOST:
        raise Problem("too-many", f"At most {MOST} comments wait. Send these back first.", 409)
    if not task.file_diffs.filter(name=name).exists():
        raise Problem("not-found", "That file is no longer in the diff. Load the page again.", 404)
    return task.comments.create(
        author=caller.name,
        name=name,
        line=line,
        is_removed=is_removed,
        quote=PurgedSecret.masker().output(inert(quote).strip())[:LONGEST_QUOTE],
        text=pasting.plain(tasks.kept(text)),
    )


def as_told(comment: Comment, sender: str) -> str:
    place = f"{one_line(comment.name)}:{comment.line}"
    if comment.is_removed:
        place += " (a line that you removed, as it was numbered before)"
    if comment.author != sender:
        place += f", from {comment.author}"
    return f"{place}\n> {comment.quote}\n{comment.text}"


@transaction.atomic
def send_back(caller: Caller, task: Task, text: str) -> None:
    """As one prompt. From then on they are among the task's words."""
    waiting = list(task.comments.all())
    parts = [text.strip(), *(as_told(comment, caller.name) for comment in waiting)]
    if not any(parts):
        raise Problem("bad-text", "Comment on a line, or say here what should change.")
    queue.send_back(caller, task, "\n\n".join(filter(None, parts)))
    task.comments.filter(pk__in=[comment.pk for comment in waiting]).delete()
