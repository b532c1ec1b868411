from django.db import models
from django.db.models import Q

from fleet.models import Agent
from fleet.models.base import Record
from handoffs.models.tasks import Task


class Stint(Record):
    """A time in which one agent was at one task, and what changed in its worktree meanwhile."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="stints")
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="stints")
    host = models.CharField(max_length=255)
    worktree = models.TextField()
    ended_at = models.DateTimeField(null=True)

    # Until it ends: the `Mark` of its start, and the folder on its host that has the mark's files
    outline = models.JSONField(null=True)
    folder = models.TextField(default="")

    read_at = models.DateTimeField(null=True)
    changes = models.JSONField(default=list)  # each a masked `Change`, with the file's whole text
    commits = models.JSONField(default=list)  # the hash and the subject of each
    doubt = models.TextField(default="")  # about its start
    notes = models.JSONField(default=list)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                name="one_open_stint", fields=["agent"], condition=Q(ended_at=None)
            )
        ]


class FileDiff(models.Model):
    """One file in one view of a task's changes. It is masked."""

    ALL, SINCE, UNCOMMITTED = "all", "since", "uncommitted"

    task = models.ForeignKey(Task, models.CASCADE, related_name="file_diffs", db_index=False)
    view = models.CharField(max_length=64)  # one of those three, or a commit's hash
    name = models.TextField()
    old_name = models.TextField()
    old_mode = models.CharField(max_length=6)  # empty for a new file
    new_mode = models.CharField(max_length=6)
    patch = models.TextField()  # its hunks
    added = models.PositiveIntegerField()
    removed = models.PositiveIntegerField()
    left_out = models.TextField()  # why it has no hunks
    note = models.TextField()

    class Meta:
        ordering = ["pk"]
        indexes = [models.Index(fields=["task", "view"], name="file_diffs_by_view")]

    @property
    def status(self) -> str:
        if not self.old_mode or not self.new_mode:
            return "deleted" if self.old_mode else "added"
        return "changed" if self.old_name == self.name else "renamed"


class Comment(Record):
    """What a reviewer says of a line. It waits here until the task is sent back, with it."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="comments")
    author = models.CharField(max_length=64)
    name = models.TextField()  # of the file
    line = models.PositiveIntegerField()
    is_removed = models.BooleanField()  # then `line` counts in the file as it was
    quote = models.TextField()
    text = models.TextField()

    class Meta:
        ordering = ["name", "line", "pk"]
