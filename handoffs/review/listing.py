"""The finished tasks, in the order in which to review them."""

from django.db.models import OuterRef, Subquery, Sum

from handoffs.models import FileDiff, Task
from handoffs.review import evidence
from handoffs.review.evidence import Evidence

MOST = 100  # of the newest. Tasks that began at a pane may pile up unread.


def finished() -> list[tuple[Task, Evidence]]:
    """Those that need a look first, and otherwise in the order in which they were asked for."""
    rows = Task.objects.filter(state=Task.State.FINISHED).select_related("agent")
    files = (
        FileDiff.objects.filter(task=OuterRef("pk"), view=FileDiff.ALL).order_by().values("task")
    )
    sums = {
        name: Subquery(files.annotate(n=Sum(name)).values("n")) for name in ("added", "removed")
    }
    newest: list[Task] = list(rows.annotate(**sums).order_by("-changed_at")[:MOST])
    found = evidence.of_all(newest)
    newest.sort(key=lambda task: (found[task.pk].rank, task.pk))
    return [(task, found[task.pk]) for task in newest]


def after(task: Task) -> Task | None:
    """After the last comes the first."""
    order = [each for each, _ in finished()]
    place = order.index(task) if task in order else 0
    return next((each for each in order[place:] + order[:place] if each != task), None)
